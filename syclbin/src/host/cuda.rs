//! The records through which a program hands its fatbins to CUDA's runtime.

use super::memory::{WORD, words};
use super::{HostFile, SectionKind};

/// Their section. PE files keep only the first eight bytes of a name.
const SECTIONS: [&[u8]; 2] = [b".nvFatBinSegment", b".nvFatBi"];
/// A record has a magic number and a version, its fatbin's address, and one more pointer.
const RECORD_SIZE: u64 = 3 * WORD;
/// The first word of the record that a device link writes: version 2.
const DEVICE_LINK: u64 = 2 << 32 | 0x4662_43b1;

impl HostFile<'_> {
    /// The offsets of the fatbins that a device link made. Nothing in a fatbin itself tells that.
    pub(crate) fn device_links(&self, is_object: bool) -> Vec<usize> {
        let file = self.memory.file;
        let Some(table) = self.sections.iter().find(|section| SECTIONS.contains(&section.name))
        else {
            return Vec::new();
        };
        let starts = words(table.remains(file).bytes).zip((0..).step_by(WORD as usize));
        let links = starts.filter(|&(word, _)| word == DEVICE_LINK);
        let fatbins = links.filter_map(|(_, offset)| {
            if is_object {
                // The pointer is not filled in yet, but the link's object has no other fatbin.
                let kind = SectionKind::Fatbins { is_relocatable: false };
                return Some(
                    self.section((table.size == RECORD_SIZE).then_some(kind)?)?.remains(file),
                );
            }
            let [_, address] = self.memory.peek(table.address.checked_add(offset)?)?;
            self.memory.from(address)
        });
        fatbins.map(|fatbin| fatbin.start).collect()
    }
}
