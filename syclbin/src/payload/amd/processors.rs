//! The processor and the features that a code object's header names.

use crate::elf::Identity;
use crate::target::Arch;

/// The ABI version of code object version 4, from which a feature can be on, off or either.
const ABI_VERSION_4: u8 = 2;

/// The processors from number 0x20 on, by the low byte of `e_flags`. Gaps are empty.
#[rustfmt::skip]
const PROCESSORS: [&str; 64] = [
    "600", "601", "700", "701", "702", "703", "704", "",
    "801", "802", "803", "810", "900", "902", "904", "906",
    "908", "909", "90c", "1010", "1011", "1012", "1030", "1031",
    "1032", "1033", "602", "705", "805", "1035", "1034", "90a",
    "940", "1100", "1013", "1150", "1103", "1036", "1101", "1102",
    "1200", "1250", "1151", "941", "942", "", "1201", "950",
    "", "9-generic", "10-1-generic", "10-3-generic", "11-generic", "1152", "", "",
    "1153", "12-generic", "1251", "", "", "", "", "9-4-generic",
];

pub(super) fn arch(Identity { flags, abi_version, .. }: Identity) -> Option<Arch> {
    let processor = PROCESSORS.get(((flags & 0xff) as usize).checked_sub(0x20)?)?;
    let feature = |name: &str, shift: u32| match flags >> shift & 3 {
        2 if abi_version >= ABI_VERSION_4 => format!(":{name}-"),
        3 if abi_version >= ABI_VERSION_4 => format!(":{name}+"),
        _ => String::new(),
    };
    format!("gfx{processor}{}{}", feature("sramecc", 10), feature("xnack", 8)).parse().ok()
}
