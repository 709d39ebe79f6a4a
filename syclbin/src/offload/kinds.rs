//! The numbers that describe a binary and its entries.

use std::fmt;

use super::layout::StringHeader;
use crate::region::Record;

/// A version of the OffloadBinary format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
#[non_exhaustive]
pub enum Version {
    /// One entry per binary; strings end at a NUL.
    V1 = 1,
    /// Any number of entries; string values are counted.
    V2 = 2,
}

impl Version {
    /// The number in the header.
    pub fn number(self) -> u32 {
        self as u32
    }

    pub(super) fn string_header_size(self) -> u64 {
        match self {
            Self::V1 => StringHeader::SIZE,
            Self::V2 => StringHeader::SIZE + u64::SIZE,
        }
    }
}

/// What an entry claims its image to be. Any number is kept.
///
/// The claim is unreliable, and 6 has two meanings, so identify images with
/// [`PayloadKind::of`](crate::payload::PayloadKind::of).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
pub struct ImageKind(pub u16);

impl ImageKind {
    /// Not stated.
    pub const NONE: Self = Self(0);
    /// An object file.
    pub const OBJECT: Self = Self(1);
    /// LLVM bitcode.
    pub const BITCODE: Self = Self(2);
    /// An NVIDIA cubin.
    pub const CUBIN: Self = Self(3);
    /// A CUDA fat binary.
    pub const FATBINARY: Self = Self(4);
    /// PTX text.
    pub const PTX: Self = Self(5);
    /// SPIR-V, since LLVM 22 and oneAPI 2026.
    pub const SPIRV: Self = Self(6);
    /// A SYCLBIN in oneAPI 2025.3: the number that is now [`SPIRV`](Self::SPIRV).
    #[doc(alias = "IMG_SYCLBIN")]
    pub const SYCLBIN_2025: Self = Self(6);
    /// A SYCLBIN, since oneAPI 2026.
    #[doc(alias = "IMG_SYCLBIN")]
    pub const SYCLBIN: Self = Self(7);
}

impl fmt::Display for ImageKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match *self {
            Self::NONE => "none",
            Self::OBJECT => "object",
            Self::BITCODE => "bitcode",
            Self::CUBIN => "cubin",
            Self::FATBINARY => "fatbin",
            Self::PTX => "PTX",
            Self::SPIRV => "SPIR-V, or SYCLBIN in oneAPI 2025.3",
            Self::SYCLBIN => "SYCLBIN",
            _ => "unknown",
        };
        write!(f, "{} ({name})", self.0)
    }
}

/// The programming model that produced an entry. Any number is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "arbitrary", derive(arbitrary::Arbitrary))]
pub struct OffloadKind(pub u16);

impl OffloadKind {
    /// Not stated.
    pub const NONE: Self = Self(0);
    /// OpenMP.
    pub const OPENMP: Self = Self(1);
    /// CUDA.
    pub const CUDA: Self = Self(2);
    /// HIP, up to LLVM 20.
    pub const HIP_LEGACY: Self = Self(3);
    /// HIP, since LLVM 21.
    pub const HIP: Self = Self(4);
    /// SYCL in intel/llvm before April 2025: the number that is now [`HIP`](Self::HIP).
    pub const SYCL_LEGACY: Self = Self(4);
    /// SYCL, as unreleased builds of Intel's runtime wrote it.
    pub const SYCL_PRERELEASE: Self = Self(5);
    /// SYCL.
    pub const SYCL: Self = Self(8);

    /// The model's name. The entry's `triple` tells old SYCL from HIP.
    pub fn name(self, triple: &str) -> Option<&'static str> {
        match self {
            Self::OPENMP => Some("openmp"),
            Self::CUDA => Some("cuda"),
            Self::SYCL_LEGACY if triple.starts_with("spir") && !triple.contains("amd") => {
                Some("sycl")
            }
            Self::HIP | Self::HIP_LEGACY => Some("hip"),
            Self::SYCL | Self::SYCL_PRERELEASE => Some("sycl"),
            _ => None,
        }
    }
}
