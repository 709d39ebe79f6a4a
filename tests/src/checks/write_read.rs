//! Generated files of any shape, written and read back.

use arbitrary::Arbitrary;
use syclbin::offload::{
    EntryWriter, ImageKind, OffloadBinary, OffloadKind, OffloadWriter, Version,
};
use syclbin::properties::{Properties, PropertySets};
use syclbin::sycl::{List, State, Syclbin, SyclbinWriter};
use syclbin::{Binary, Release};

use super::{containers, generated, properties};
use crate::rewrite::written;

#[derive(Arbitrary, Debug)]
enum File<'a> {
    Offload(Version, Vec<Entry<'a>>),
    /// Without a release, it has no envelope.
    Syclbin(State, Option<Release>, Vec<Module<'a>>),
}

#[derive(Arbitrary, Debug, PartialEq)]
struct Entry<'a> {
    kinds: (ImageKind, OffloadKind),
    flags: u32,
    strings: Vec<(&'a [u8], &'a [u8])>,
    image: &'a [u8],
}

#[derive(Arbitrary, Debug)]
struct Module<'a> {
    images: Vec<(List, &'a [u8], PropertySets<'a>)>,
    properties: PropertySets<'a>,
}

/// The readers give back exactly what the writers were given.
pub fn write_read(bytes: &[u8]) {
    let file = match generated(bytes) {
        Some(File::Offload(version, entries)) => offload(version, &entries),
        Some(File::Syclbin(state, release, modules)) => syclbin(state, release, &modules),
        None => return,
    };
    assert_eq!(file.len() % 8, 0);
    containers::walk(&Binary::salvage(file, containers::limits()));
}

fn offload(version: Version, entries: &[Entry<'_>]) -> Vec<u8> {
    let mut writer = OffloadWriter::new(version);
    for Entry { kinds, flags, strings, image } in entries {
        let entry = EntryWriter::new(kinds.0, kinds.1, *image).flags(*flags);
        writer.entry(strings.iter().fold(entry, |entry, (key, value)| entry.string(*key, *value)));
    }
    let mut strings = entries.iter().flat_map(|entry| &entry.strings);
    let has_nul = strings
        .any(|(key, value)| key.contains(&0) || version == Version::V1 && value.contains(&0));
    let mut file = Vec::new();
    assert_eq!(writer.write_to(&mut file).is_err(), has_nul);
    if file.is_empty() {
        assert!(has_nul || entries.is_empty());
        return file;
    }
    let binaries = OffloadBinary::parse_run(&file).map(|binary| binary.expect("our own output"));
    let found = binaries.flat_map(|binary| binary.entries()).flatten().map(|entry| Entry {
        kinds: (entry.image_kind(), entry.offload_kind()),
        flags: entry.flags(),
        strings: entry.strings().flatten().collect(),
        image: entry.image(),
    });
    assert_eq!(Vec::from_iter(found), entries);
    file
}

fn syclbin(state: State, release: Option<Release>, modules: &[Module<'_>]) -> Vec<u8> {
    let mut writer = SyclbinWriter::new(state);
    for module in modules {
        properties::check_round_trip(&module.properties);
        let copy = writer.module(module.properties.to_text());
        for (list, code, labels) in &module.images {
            copy.image(*list, labels.to_text(), *code);
        }
    }
    let bytes = written(|out| match release {
        Some(release) => writer.write_for(release, out),
        None => writer.write_bare(out),
    });
    let file = Syclbin::parse(&bytes).expect("our own output");
    assert_eq!((file.state(), file.modules().len()), (Ok(state), modules.len()));
    for (found, module) in file.modules().flatten().zip(modules) {
        assert!(found.properties().map(Properties::text) == Ok(&module.properties.to_text()));
        for list in List::ALL {
            let given = Vec::from_iter(module.images.iter().filter(|image| image.0 == list));
            assert_eq!(found.images(list).len(), given.len());
            for (image, (_, code, labels)) in found.images(list).flatten().zip(given) {
                assert_eq!(image.payload(), Ok(*code));
                assert!(image.properties().map(Properties::text) == Ok(&labels.to_text()));
            }
        }
    }
    bytes
}
