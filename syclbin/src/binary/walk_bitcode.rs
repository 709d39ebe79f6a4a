//! Indexes the objects that `-flto` makes.

use super::Format;
use super::index::{Origin, Span};
use super::walk::{Nesting, Walker};
use crate::host::{self, SectionKind};
use crate::payload::HostBitcode;
use crate::region::Region;
use crate::{ErrorKind, Result};

impl Walker {
    pub(super) fn bitcode_object(&mut self, file: Region<'_>, outer: &Nesting) -> Result<()> {
        let before = self.found();
        self.inside(Format::BitcodeObject, file, outer, |walker, nesting| {
            walker.spend(file.len(), file)?;
            walker.bitcode_sections(file, nesting)
        })?;
        if outer.container.is_some() || self.found() != before {
            return Ok(());
        }
        // Bitcode is usually given as device code, so say why this is none.
        self.index.containers.clear();
        let message = "not device code: this is LLVM bitcode for the host";
        Err(file.error(ErrorKind::UnknownFormat, 0, message))
    }

    fn bitcode_sections(&mut self, file: Region<'_>, outer: &Nesting) -> Result<()> {
        let is_unlinked = |name: &[u8]| SectionKind::of(name, false).holds_unlinked_code(true);
        // Images that are registered one by one are of no use without their descriptor.
        let is_wanted = |name: &[u8]| {
            is_unlinked(name).is_some()
                && !matches!(SectionKind::of(name, false), SectionKind::Entry(_))
        };
        let bitcode = HostBitcode::read(file, is_wanted, &mut self.budget)?;
        if bitcode.variables.is_empty() {
            return bitcode.names.into_iter().try_for_each(host::refuse_unread_registration);
        }
        for variable in bitcode.variables {
            let (name, stored) = (&variable.section, variable.stored);
            let mut nesting = self.enter(Format::Section, stored, &outer.naming(name))?;
            nesting.description.unlinked = is_unlinked(name) == Some(true);
            let origin = Origin { stored: Span::of(stored, outer.stream), is_compressed: false };
            let stream = self.add_stream(variable.bytes, origin);
            self.in_stream(stream, &nesting, |walker, contents, nesting| {
                let result = walker.section_run(SectionKind::of(name, false), contents, nesting);
                walker.note(result, nesting);
            });
        }
        Ok(())
    }
}
