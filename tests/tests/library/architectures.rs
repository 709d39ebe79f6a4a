//! Architectures under all their names, and which code runs where.

use syclbin::target::{Arch, Family};

fn arch(name: &str) -> Arch {
    name.parse().unwrap()
}

#[test]
fn every_spelling_leads_to_the_short_name() {
    for (short, long, family, spellings) in [
        (
            "pvc",
            "intel_gpu_pvc",
            Family::IntelGpu,
            &["PVC", "12.60.7", "12.60", "intel_gpu_12_60_7"][..],
        ),
        (
            "acm_g10",
            "intel_gpu_acm_g10",
            Family::IntelGpu,
            &["dg2-g10", "intel_gpu_dg2_g10", "12.55.8"],
        ),
        ("40.1.0", "intel_gpu_40_1_0", Family::IntelGpu, &["40.1.4"]),
        ("sm_90", "nvidia_gpu_sm_90", Family::NvidiaGpu, &["sm90", "SM-90", "compute_90"]),
        ("sm_120f", "nvidia_gpu_sm_120f", Family::NvidiaGpu, &[]),
        ("gfx90a", "amd_gpu_gfx90a", Family::AmdGpu, &["GFX90A"]),
        ("gfx10-3-generic", "amd_gpu_gfx10-3-generic", Family::AmdGpu, &["gfx10_3_generic"]),
        ("x86_64", "spir64_x86_64", Family::Cpu, &["x86-64", "cpu"]),
    ] {
        for spelling in spellings.iter().chain([&short, &long]) {
            let arch = arch(spelling);
            assert_eq!((&*arch.to_string(), &*arch.long_name()), (short, long), "{spelling}");
            assert_eq!(arch.family(), Some(family));
        }
    }
    assert_eq!(arch("gfx90a:xnack-:sramecc+").to_string(), "gfx90a:sramecc+:xnack-");
}

#[test]
fn other_names_are_refused_but_kept_as_labels() {
    let names =
        ["pcv", "sm_", "sm_009a", "gfx9", "gfx+9-generic", "pvc:xnack+", "gfx90a:xnack", "1.2.3"];
    for name in names {
        assert!(name.parse::<Arch>().unwrap_err().to_string().contains(name));
        let kept = Arch::from_label(name).unwrap();
        assert_eq!((kept.processor(), kept.family()), (name, None));
    }
    assert_eq!(["", "generic"].map(Arch::from_label), [None, None]);
}

#[test]
fn numbers_and_names_agree() {
    let pvc = 12 << 22 | 60 << 14 | 7;
    assert_eq!(arch("pvc").ip_version(), Some(pvc));
    assert_eq!(Arch::from_ip_version(pvc - 4), arch("pvc"));
    assert_eq!(arch("sm_120a").compute_capability(), Some((12, 0)));
    assert_eq!(Arch::from_compute_capability(8, 6), arch("sm_86"));
    assert_eq!((arch("dg2").ip_version(), arch("pvc").compute_capability()), (None, None));
}

#[test]
fn machine_code_runs_on_its_own_kind() {
    for (code, runs, fails) in [
        ("pvc", "pvc", "pvc_vg"),
        ("acm_g10", "acm_g11", "pvc"),
        ("acm_g11", "acm_g11", "acm_g10"),
        ("bmg", "lnl_m", "ptl_h"),
        ("sm_80", "sm_86", "sm_90"),
        ("sm_86", "sm_89", "sm_80"),
        ("sm_100a", "sm_100", "sm_103"),
        ("gfx90a", "gfx90a:xnack+", "gfx908"),
        ("gfx90a:xnack-", "gfx90a:sramecc+:xnack-", "gfx90a:xnack+"),
        ("gfx11-generic", "gfx1151", "gfx1200"),
        ("corei7", "x86_64", "pvc"),
    ] {
        assert!(arch(code).runs_on(&arch(runs)), "{code} on {runs}");
        assert!(!arch(code).runs_on(&arch(fails)), "{code} on {fails}");
    }
}

#[test]
fn a_general_name_finds_a_particular_one_and_not_the_reverse() {
    for (general, particular) in [("dg2", "acm_g11"), ("sm_90", "sm_90a"), ("x86_64", "skylake")] {
        assert!(arch(particular).matches(&arch(general)));
        assert!(!arch(general).matches(&arch(particular)));
    }
    assert!(arch("gfx90a:xnack-").matches(&arch("gfx90a")));
}
