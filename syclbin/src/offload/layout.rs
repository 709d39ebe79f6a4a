//! The structures on disk. Offsets count from the magic of their own binary.

use binrw::{BinRead, BinWrite};

use crate::region::Record;

pub(crate) const MAGIC: [u8; 4] = [0x10, 0xff, 0x10, 0xad];

#[derive(BinRead, BinWrite, Clone, Copy, Debug)]
pub(super) struct Header {
    pub(super) magic: [u8; 4],
    pub(super) version: u32,
    pub(super) size: u64,
    pub(super) entries_offset: u64,
    /// The size of the only entry in version 1; the number of entries in version 2.
    pub(super) entries: u64,
}

impl Record for Header {
    const SIZE: u64 = 32;
}

#[derive(BinRead, BinWrite, Clone, Copy, Debug)]
pub(super) struct EntryHeader {
    pub(super) image_kind: u16,
    pub(super) offload_kind: u16,
    pub(super) flags: u32,
    pub(super) strings_offset: u64,
    pub(super) string_count: u64,
    pub(super) image_offset: u64,
    pub(super) image_size: u64,
}

impl Record for EntryHeader {
    const SIZE: u64 = 40;
}

/// Version 2 follows this with the value's size.
#[derive(BinRead, BinWrite, Clone, Copy, Debug)]
pub(super) struct StringHeader {
    pub(super) key_offset: u64,
    pub(super) value_offset: u64,
}

impl Record for StringHeader {
    const SIZE: u64 = 16;
}
