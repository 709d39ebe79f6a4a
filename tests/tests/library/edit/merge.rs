use syclbin::edit::{Draft, Error, Keep};
use syclbin::properties::{ByteArray, PropertySets};
use syclbin::sycl::{List, State, SyclbinWriter};
use syclbin::{Binary, Release};
use syclbin_tests::synthetic::code::{self, Outline};
use syclbin_tests::{fixtures, variants};

use super::{converted, differences, open, packed, try_write, written};

fn zebin(arch: &str, revision: u8) -> Vec<u8> {
    let contents = Outline { kernels: vec!["k"], revision, ..Outline::default() };
    code::native(&arch.parse().unwrap(), &contents)
}

fn merge(files: &[Binary<'_>]) -> Result<usize, Error> {
    let drafts = files.iter().map(|file| Draft::of(file).unwrap());
    Draft::merge(drafts.enumerate()).map(|merged| merged.parts().len())
}

#[test]
fn a_clash_needs_one_architecture_and_different_code() {
    assert_eq!(merge(&[packed([zebin("pvc", 0)]), packed([zebin("pvc", 0)])]).unwrap(), 1);
    assert_eq!(merge(&[packed([zebin("pvc", 0)]), packed([zebin("dg1", 1)])]).unwrap(), 2);
    let clash =
        merge(&[packed([zebin("pvc", 0)]), packed([zebin("dg1", 0)]), packed([zebin("pvc", 1)])]);
    assert_eq!(
        clash.unwrap_err().to_string(),
        "0 and 2 both define kernel \"k\" for pvc, with different code"
    );
}

#[test]
fn an_archive_clashes_member_by_member() {
    let contents = Outline { kernels: vec!["k"], ..Outline::default() };
    let archive = || {
        packed([code::ocloc_archive(
            &["pvc", "dg1"].map(|name| name.parse().unwrap()),
            true,
            &contents,
        )])
    };
    assert_eq!(merge(&[archive(), packed([zebin("dg1", 0)])]).unwrap(), 2);
    assert!(matches!(merge(&[archive(), packed([zebin("dg1", 1)])]), Err(Error::Clash { .. })));
}

/// `iota_gen_fat`, with a property of its own in the file, the module and the image.
fn annotated(value: &[u8]) -> Binary<'static> {
    let source = open("iota_gen_fat.syclbin");
    let image = source.images().next().unwrap();
    let global = source.containers().find_map(|container| container.as_syclbin()).unwrap();
    let [global, module, labels] =
        [global.properties().unwrap(), image.property_text(), image.filing().unwrap().1].map(
            |text| {
                let mut sets = text.decode().unwrap();
                sets.insert("vendor/notes", "key", ByteArray::new(value)).unwrap();
                sets.to_text()
            },
        );
    let mut writer = SyclbinWriter::with_properties(global);
    writer.module(module).image(List::Native, labels, image.stored());
    let mut bytes = Vec::new();
    writer.write_for(Release::V2025_3, &mut bytes).unwrap();
    Binary::open(bytes).unwrap()
}

#[test]
fn unknown_properties_survive_every_edit() {
    let (file, other) = (annotated(b"\0\xff"), open("saxpy_executable.syclbin"));
    let draft = || Draft::of(&file).unwrap();
    let pruned = |arch: &str| {
        let mut draft = draft();
        draft.prune(&Keep::all().archs([arch.parse().unwrap()])).unwrap();
        draft
    };
    let merged = Draft::merge([(0, draft()), (1, Draft::of(&other).unwrap())]).unwrap();
    for edited in [draft(), pruned("dg1"), pruned("pvc"), merged].iter().map(written) {
        let image = edited.images().next().unwrap();
        let global = edited.containers().find_map(|container| container.as_syclbin()).unwrap();
        for text in [global.properties().unwrap(), image.property_text(), image.filing().unwrap().1]
        {
            let sets: PropertySets<'_> = text.decode().unwrap();
            assert!(sets.get("vendor/notes", "key").unwrap().array().unwrap().bytes().eq([0, 255]));
        }
    }
}

#[test]
fn unknown_properties_are_differences() {
    let changed = differences(&annotated(b"one"), &converted(&annotated(b"two"), Release::V2026_2));
    assert_eq!(changed, ["file property", "iota property"]);
}

#[test]
fn a_draft_with_no_parts_is_a_file() {
    let empty = try_write(&Draft::new(State::Object), Release::V2026_2).unwrap();
    assert_eq!((empty.state().unwrap(), empty.images().len()), (Some(State::Object), 0));
    assert_eq!(merge(&[empty, open("import.syclbin")]).unwrap(), 1);
}

#[test]
fn the_same_code_with_other_constants_clashes() {
    let [seven, nine] = [7, 9].map(|value| {
        let mut draft = Draft::default();
        draft.extend(variants::with_first_default("spec_const_cpu.syclbin", value));
        written(&draft)
    });
    let error = merge(&[seven, nine]).unwrap_err().to_string();
    assert!(error.ends_with("with different constants"), "{error}");
}

#[test]
fn a_variable_that_another_part_imports_becomes_an_export() {
    let exports = |names: &[&str]| {
        let files = names.iter().map(|name| Binary::open(fixtures::case(name)).unwrap());
        let files = Vec::from_iter(files);
        let drafts = files.iter().map(|file| Draft::of(file).unwrap());
        let merged = Draft::merge(drafts.enumerate()).unwrap();
        Vec::from_iter(merged.parts()[0].properties().exports().map(String::from))
    };
    assert_eq!(exports(&["gain7.spv"]), [""; 0]);
    assert_eq!(exports(&["gain7.spv", "gain_user.spv"]), ["gain"]);
}
