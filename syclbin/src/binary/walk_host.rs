//! Indexes archives, objects, executables and libraries.

use std::iter;
use std::sync::Arc;

use foldhash::HashMap;

use super::Format;
use super::index::Description;
use super::walk::{Nesting, Reader, Walker, reader_for};
use crate::compression::{self, Codec, ZSTD_MAGIC};
use crate::host::{self, HostFile, Memory, Registration, Section, SectionKind};
use crate::payload::{self, PayloadKind, is_host_bitcode};
use crate::region::Region;
use crate::target::Family;
use crate::{ErrorKind, Result, archive};

/// A container's name is told again with each image and error inside it, so it is cut here.
const LONGEST_NAME: usize = 1024;

/// The kernels of an object's bundle entries, by ID.
type Kernels<'data> = HashMap<&'data [u8], Vec<&'data [u8]>>;

pub(super) fn host_reader_for(bytes: &[u8]) -> Option<Reader> {
    // ocloc's archives are device code, not libraries.
    let is_library = bytes.starts_with(archive::THIN_MAGIC)
        || bytes.starts_with(archive::MAGIC) && PayloadKind::of(bytes) == PayloadKind::Unknown;
    if is_library {
        Some(Walker::archive)
    } else if is_host_bitcode(bytes) {
        Some(Walker::bitcode_object)
    } else {
        host::format_of(bytes).and(Some(Walker::host_file))
    }
}

impl Walker {
    fn archive(&mut self, file: Region<'_>, outer: &Nesting) -> Result<()> {
        self.inside(Format::Archive, file, outer, |walker, nesting| {
            for member in archive::members(file)? {
                let archive::Member { name, contents } = member?;
                walker.spend(archive::HEADER_SIZE + name.len() as u64, contents)?;
                walker.count(contents)?;
                let nesting = nesting.naming(name);
                walker.run(reader_for(contents).unwrap_or(Self::bare_member), contents, &nesting);
            }
            Ok(())
        })
    }

    fn bare_member(&mut self, member: Region<'_>, nesting: &Nesting) -> Result<()> {
        if PayloadKind::of(member.bytes) == PayloadKind::Unknown {
            return Ok(());
        }
        self.bare_image(member, nesting)
    }

    fn host_file(&mut self, file: Region<'_>, outer: &Nesting) -> Result<()> {
        let Some(format) = host::format_of(file.bytes) else { return Ok(()) };
        self.inside(format, file, outer, |walker, nesting| {
            walker.spend(file.len(), file)?;
            let mut host = HostFile::parse(file, format);
            let images = host.registrations(&walker.budget);
            let mut nesting = nesting.clone();
            for error in host.damage.errors() {
                walker.note::<()>(Err(error.clone()), &nesting);
                nesting.cut |= error.kind() == ErrorKind::OutOfBounds;
            }
            let is_object = matches!(format, Format::ElfObject | Format::CoffObject);
            // A linked file with labels lies where an image is expected, so it is no host's.
            if is_object || nesting.description.labels.is_none() {
                walker.note(host.refuse_missing_code(is_object, &images), &nesting);
            }
            let links = host.device_links(is_object).into_iter();
            walker.index.device_links.extend(links.map(|start| (nesting.stream, start)));
            walker.sections(file, host, images, is_object, &nesting)
        })
    }

    fn sections<'data>(
        &mut self,
        file: Region<'data>,
        mut host: HostFile<'data>,
        images: Vec<Registration<'data>>,
        is_object: bool,
        outer: &Nesting,
    ) -> Result<()> {
        let mut kernels = Kernels::default();
        if let Some(list) = host.section(SectionKind::SymbolList).filter(|_| is_object) {
            let list = list.remains(file);
            self.spend_metadata(list.len(), list, outer)?;
            for (id, kernel) in host::listed_kernels(list.bytes) {
                kernels.entry(id).or_default().push(kernel);
            }
        }
        self.reserve(images.len());
        let mut images = images.into_iter().peekable();
        for section in &host.sections {
            let place = section.remains(file);
            let starts_before = |end: usize| move |image: &Registration<'_>| image.offset < end;
            let earlier = iter::from_fn(|| images.next_if(starts_before(place.start)));
            self.registered(earlier, &mut host.memory, outer)?;
            let is_within = starts_before(place.range().end);
            if images.peek().is_some_and(is_within) {
                let nesting = self.enter(Format::Section, place, &outer.naming(section.name))?;
                self.registered(
                    iter::from_fn(|| images.next_if(is_within)),
                    &mut host.memory,
                    &nesting,
                )?;
            } else {
                self.section(file, section, &mut kernels, is_object, outer)?;
            }
        }
        self.registered(images, &mut host.memory, outer)
    }

    /// Walks a section that frames its own code.
    fn section(
        &mut self,
        file: Region<'_>,
        section: &Section<'_>,
        kernels: &mut Kernels<'_>,
        is_object: bool,
        outer: &Nesting,
    ) -> Result<()> {
        let Some(unlinked) = section.kind.holds_unlinked_code(is_object) else { return Ok(()) };
        let place = section.remains(file);
        self.inside(Format::Section, place, &outer.naming(section.name), |walker, nesting| {
            let mut nesting = nesting.clone();
            nesting.description.unlinked = unlinked;
            let contents = section.contents(file);
            if let SectionKind::Entry(id) = section.kind {
                let names = kernels.remove(id).unwrap_or_default();
                walker.describe(&mut nesting, |text| text.kernel_names(names, place))?;
                return walker.bundle_entry(file.locate(id), contents, &nesting);
            }
            nesting.cut |= walker.note(contents, &nesting).is_none();
            walker.section_run(section.kind, place, &nesting)
        })
    }

    /// Walks the OffloadBinaries, bundles or fatbins that fill a section.
    pub(super) fn section_run(
        &mut self,
        kind: SectionKind<'_>,
        contents: Region<'_>,
        nesting: &Nesting,
    ) -> Result<()> {
        let run = self.skip_padding(contents)?;
        match kind {
            _ if run.bytes.is_empty() => Ok(()),
            SectionKind::Offloading => self.offload_run(run, nesting),
            SectionKind::Bundles => self.bundle_run(run, nesting),
            _ => self.padded_run(run, |walker, rest| {
                let fatbin = payload::first_fatbin(rest)?;
                walker.image(fatbin, nesting).map(|()| fatbin.len())
            }),
        }
    }

    fn registered<'data>(
        &mut self,
        images: impl Iterator<Item = Registration<'data>>,
        memory: &mut Memory<'data>,
        outer: &Nesting,
    ) -> Result<()> {
        for image in images {
            match self.registration(image, memory, outer) {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::LimitExceeded => return Err(error),
                Err(error) => {
                    let id = self.next_id();
                    self.note::<()>(Err(error.within(format_args!("image {id}"))), outer);
                }
            }
        }
        Ok(())
    }

    fn registration<'data>(
        &mut self,
        image: Registration<'data>,
        memory: &mut Memory<'data>,
        outer: &Nesting,
    ) -> Result<()> {
        let code = image.code?;
        let mut nesting = outer.clone();
        nesting.description = Description::default();
        let mut family = None;
        if let Some(record) = image.record {
            let labels = self.describe(&mut nesting, |text| record.describe(memory, text))?;
            family = labels.target.as_deref().and_then(Family::of_triple);
            nesting.description.labels = Some(Arc::new(labels));
            nesting.description.release = record.release;
        }
        if !code.bytes.starts_with(ZSTD_MAGIC) {
            return self.descend(code, &nesting);
        }
        let size = compression::zstd_size(code)?;
        if family != Some(Family::AmdGpu) {
            return self.stored_image(code, Some(Codec::Zstd), size, &nesting);
        }
        // AMD code comes in a bundle, whose entries cannot be listed without expanding it.
        let expand = || compression::expand_counting(Codec::Zstd, code, size);
        let nesting = self.enter(Format::CompressedImage, code, &nesting)?;
        self.expand(code, size, &nesting, Self::descend, expand).map(drop)
    }

    /// Records a container and walks it, with any failure as damage inside it.
    pub(super) fn inside(
        &mut self,
        format: Format,
        region: Region<'_>,
        outer: &Nesting,
        walk: impl FnOnce(&mut Self, &Nesting) -> Result<()>,
    ) -> Result<()> {
        let nesting = self.enter(format, region, outer)?;
        let result = walk(self, &nesting);
        self.note(result, &nesting);
        Ok(())
    }
}

impl Nesting {
    /// This nesting, with a name for the next container.
    pub(super) fn naming(&self, name: &[u8]) -> Self {
        let mut nesting = self.clone();
        let kept = String::from_utf8_lossy(&name[..name.len().min(LONGEST_NAME)]);
        nesting.name = Some(kept.into_owned() + if name.len() > LONGEST_NAME { "…" } else { "" });
        nesting
    }
}
