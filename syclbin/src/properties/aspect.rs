//! Optional device features, under both of their numberings.

use std::fmt;

use super::aspect_table::ASPECTS;
use crate::Release;

/// A `sycl::aspect`: a feature that code can require of a device.
///
/// oneAPI 2026 renumbered the aspects, so a number means nothing without its release.
///
/// ```
/// use syclbin::{Release, properties::Aspect};
///
/// let atomic64 = Aspect::from_number(28, Release::V2025_3);
/// assert_eq!(atomic64.name(), Some("atomic64"));
/// assert_eq!(atomic64.number(Release::V2026_0), Some(27));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Aspect(Id);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Id {
    Row(u8),
    Unknown { number: u32, renumbered: bool },
}

fn number_in(row: usize, release: Release) -> Option<u32> {
    let (_, old, new) = ASPECTS[row];
    if release.has_2026_aspects() { new } else { old }
}

/// Declares constants for the aspects that code asks about.
macro_rules! constants {
    ($($constant:ident = $name:literal,)+) => {$(
        #[doc = concat!("`", $name, "`.")]
        pub const $constant: Self = Self::named($name);
    )+};
}

impl Aspect {
    constants! {
        CPU = "cpu",
        GPU = "gpu",
        ACCELERATOR = "accelerator",
        FP16 = "fp16",
        FP64 = "fp64",
        ATOMIC64 = "atomic64",
        INT64_BASE_ATOMICS = "int64_base_atomics",
        INT64_EXTENDED_ATOMICS = "int64_extended_atomics",
        ONLINE_COMPILER = "online_compiler",
        ONLINE_LINKER = "online_linker",
        USM_DEVICE_ALLOCATIONS = "usm_device_allocations",
        USM_HOST_ALLOCATIONS = "usm_host_allocations",
        USM_SHARED_ALLOCATIONS = "usm_shared_allocations",
        USM_SYSTEM_ALLOCATIONS = "usm_system_allocations",
        USM_ATOMIC_HOST_ALLOCATIONS = "usm_atomic_host_allocations",
        USM_ATOMIC_SHARED_ALLOCATIONS = "usm_atomic_shared_allocations",
        NATIVE_ASSERT = "ext_oneapi_native_assert",
        ESIMD = "ext_intel_esimd",
        MATRIX = "ext_intel_matrix",
    }

    /// For constants, where a name that is not in the table stops the build.
    pub(crate) const fn named(name: &str) -> Self {
        let mut row = 0;
        while !ASPECTS[row].0.eq_ignore_ascii_case(name) {
            row += 1;
        }
        Self(Id::Row(row as u8))
    }

    /// The aspect that `release` gives this number. An unknown number is kept.
    pub fn from_number(number: u32, release: Release) -> Self {
        let row = (0..ASPECTS.len()).find(|&row| number_in(row, release) == Some(number));
        let unknown = Id::Unknown { number, renumbered: release.has_2026_aspects() };
        Self(row.map_or(unknown, |row| Id::Row(row as u8)))
    }

    /// The aspect with this name in `sycl::aspect`, such as `fp64`.
    pub fn from_name(name: &str) -> Option<Self> {
        ASPECTS.iter().position(|row| row.0 == name).map(|row| Self(Id::Row(row as u8)))
    }

    /// Its name in `sycl::aspect`, if it is known.
    pub fn name(self) -> Option<&'static str> {
        match self.0 {
            Id::Row(row) => Some(ASPECTS[usize::from(row)].0),
            Id::Unknown { .. } => None,
        }
    }

    /// Its number in `release`, or `None` if that release lacks it. An unknown aspect keeps its
    /// number within the numbering that it came from.
    pub fn number(self, release: Release) -> Option<u32> {
        match self.0 {
            Id::Row(row) => number_in(row.into(), release).filter(|n| *n <= release.last_aspect()),
            Id::Unknown { number, renumbered } => {
                (renumbered == release.has_2026_aspects()).then_some(number)
            }
        }
    }
}

impl fmt::Display for Aspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Id::Row(row) => f.pad(ASPECTS[usize::from(row)].0),
            Id::Unknown { number, .. } => f.pad(&format!("aspect_{number}")),
        }
    }
}

impl fmt::Debug for Aspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

serialize_as_text!(Aspect);
