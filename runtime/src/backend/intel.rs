//! Facts about Intel devices, for OpenCL and Level Zero alike.

use std::ops::RangeInclusive;

use syclbin::target::Arch;

/// PCI ids, for drivers that predate IP versions. Later GPUs need later drivers.
const PCI_IDS: [(&str, &[RangeInclusive<u32>]); 19] = [
    ("bdw", &[0x1602..=0x162e]),
    ("skl", &[0x1902..=0x193d]),
    ("kbl", &[0x5902..=0x593b]),
    ("cfl", &[0x3e90..=0x3e9c, 0x3ea5..=0x3ea9]),
    ("apl", &[0x5a84..=0x5a85]),
    ("glk", &[0x3184..=0x3185]),
    ("whl", &[0x3ea0..=0x3ea4]),
    ("cml", &[0x9b21..=0x9bf6]),
    ("icllp", &[0x8a50..=0x8a71]),
    ("tgllp", &[0x9a40..=0x9a78]),
    ("rkl", &[0x4c80..=0x4c9a]),
    ("adl_s", &[0x4680..=0x4693, 0xa780..=0xa78b]),
    ("adl_p", &[0x4626..=0x462a, 0x46a0..=0x46c3, 0xa720..=0xa721, 0xa7a0..=0xa7ad]),
    ("adl_n", &[0x46d0..=0x46d4]),
    ("dg1", &[0x4905..=0x4909]),
    ("acm_g10", &[0x4f80..=0x4f84, 0x5690..=0x5692, 0x56a0..=0x56a2, 0x56c0..=0x56c0]),
    (
        "acm_g11",
        &[0x4f87..=0x4f88, 0x5693..=0x5695, 0x56a5..=0x56a6, 0x56b0..=0x56b1, 0x56c1..=0x56c1],
    ),
    ("acm_g12", &[0x4f85..=0x4f86, 0x5696..=0x5697, 0x56a3..=0x56a4, 0x56b2..=0x56b3]),
    ("pvc", &[0x0bd0..=0x0bd0, 0x0bd5..=0x0bdb]),
];

/// The architecture by IP version. Old drivers report none, or pack it another way, which reads
/// as a generation below the first; then the PCI id decides.
pub(super) fn gpu_arch(ip_version: u32, pci_id: u32) -> Option<Arch> {
    if ip_version >> 22 >= 8 {
        return Some(Arch::from_ip_version(ip_version));
    }
    let (name, _) = PCI_IDS.iter().find(|(_, ids)| ids.iter().any(|ids| ids.contains(&pci_id)))?;
    name.parse().ok()
}

/// What an Intel GPU or CPU has, though its driver has no query for it.
pub(crate) fn aspects(arch: Option<&Arch>) -> impl Iterator<Item = (&'static str, bool)> {
    let matrix = arch.and_then(has_matrix).map(|has| ("ext_intel_matrix", has));
    COMPILER_ASPECTS.into_iter().map(|name| (name, true)).chain(matrix)
}

/// Whether a GPU or CPU has matrix hardware, if its architecture is known well enough to say.
fn has_matrix(arch: &Arch) -> Option<bool> {
    let name = arch.processor();
    let series = ["acm_", "bmg_", "ptl_"].iter().any(|series| name.starts_with(series));
    if series || name.ends_with("rapids") || matches!(name, "pvc" | "arl_h" | "lnl_m") {
        return Some(true);
    }
    arch.ip_version().is_none_or(|version| version >> 22 < 20).then_some(false)
}

/// The aspects that come with Intel's SPIR-V compilers, under their old and new names.
const COMPILER_ASPECTS: [&str; 8] = [
    "ext_oneapi_ballot_group",
    "ext_oneapi_fixed_size_group",
    "ext_oneapi_opportunistic_group",
    "ext_oneapi_tangle_group",
    "ext_oneapi_fragment",
    "ext_oneapi_chunk",
    "ext_oneapi_tangle",
    "ext_oneapi_private_alloca",
];

#[cfg(test)]
mod tests {
    use super::*;

    fn name(ip_version: u32, pci_id: u32) -> Option<String> {
        gpu_arch(ip_version, pci_id).map(|arch| arch.to_string())
    }

    #[test]
    fn an_ip_version_outranks_the_pci_id() {
        assert_eq!(name(12 << 22 | 60 << 14 | 7, 0x9a49).unwrap(), "pvc");
    }

    #[test]
    fn an_old_driver_is_read_by_pci_id() {
        assert_eq!(name(0xc0000, 0x9a49).unwrap(), "tgllp");
        assert_eq!(name(0, 0x56a5).unwrap(), "acm_g11");
        assert_eq!(name(0, 0xff20), None);
    }

    #[test]
    fn each_pci_id_has_one_architecture() {
        for (arch, ranges) in PCI_IDS {
            for id in ranges.iter().cloned().flatten() {
                assert_eq!(name(0, id).unwrap(), arch);
            }
        }
    }
}
