//! The structures on disk.

use binrw::{BinRead, BinWrite};

use crate::region::Record;

pub(crate) const MAGIC: [u8; 4] = *b"IBYS";
pub(super) const VERSION: u32 = 1;

/// A blob in the metadata table or the binary table.
#[derive(BinRead, BinWrite, Clone, Copy, Debug)]
pub(super) struct Blob {
    pub(super) offset: u64,
    pub(super) size: u64,
}

/// Consecutive headers of one list.
#[derive(BinRead, BinWrite, Clone, Copy, Debug)]
pub(super) struct Run {
    pub(super) count: u32,
    pub(super) first: u32,
}

#[derive(BinRead, BinWrite, Clone, Copy, Debug)]
pub(super) struct FileHeader {
    pub(super) magic: [u8; 4],
    pub(super) version: u32,
    pub(super) module_count: u32,
    /// By [`List`](super::List).
    pub(super) image_counts: [u32; 2],
    /// The compiler leaves garbage here.
    pub(super) padding: u32,
    pub(super) metadata_size: u64,
    pub(super) binary_size: u64,
    pub(super) global_metadata: Blob,
}

impl Record for FileHeader {
    const SIZE: u64 = 56;
}

#[derive(BinRead, BinWrite, Clone, Copy, Debug)]
pub(super) struct ModuleHeader {
    pub(super) metadata: Blob,
    /// By [`List`](super::List).
    pub(super) images: [Run; 2],
}

impl Record for ModuleHeader {
    const SIZE: u64 = 32;
}

#[derive(BinRead, BinWrite, Clone, Copy, Debug)]
pub(super) struct ImageHeader {
    pub(super) metadata: Blob,
    pub(super) payload: Blob,
}

impl Record for ImageHeader {
    const SIZE: u64 = 32;
}
