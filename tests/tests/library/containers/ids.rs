use syclbin::bundle::BundleId;

use super::{DG2, PVC};

const ANY_GEN: &str = "sycl-spir64_gen-unknown-unknown";

fn id(text: &str) -> BundleId<'_> {
    BundleId::parse(text).unwrap()
}

#[test]
fn every_spelling_splits_into_triple_and_target_id() {
    let gen_triple = "spir64_gen-unknown-unknown";
    for (text, triple, target_id) in [
        ("sycl-spir64-unknown-unknown", "spir64-unknown-unknown", None),
        ("sycl-spir64-unknown-unknown-", "spir64-unknown-unknown", None),
        ("sycl-spir64-unknown-unknown--", "spir64-unknown-unknown", None),
        ("sycl-spir64-unknown-unknown-sycldevice", "spir64-unknown-unknown-sycldevice", None),
        (PVC, gen_triple, Some("pvc")),
        ("sycl-spir64_gen-unknown-unknown--pvc", gen_triple, Some("pvc")),
        ("sycl-spir64_gen-unknown-unknown-dg2-g10", gen_triple, Some("dg2-g10")),
        ("sycl-spir64_gen-unknown-unknown-12.60.7", gen_triple, Some("12.60.7")),
        ("sycl-spir64_gen-unknown-unknown-spir64_gen_image", gen_triple, Some("spir64_gen_image")),
        (
            "sycl-spir64_gen-unknown-unknown-unknown-pvc",
            "spir64_gen-unknown-unknown-unknown",
            Some("pvc"),
        ),
        ("sycl-nvptx64-nvidia-cuda-sm_80", "nvptx64-nvidia-cuda", Some("sm_80")),
        ("openmp-nvptx64-nvidia-cuda--sm_90a", "nvptx64-nvidia-cuda", Some("sm_90a")),
        ("hip-amdgcn-amd-amdhsa-gfx908", "amdgcn-amd-amdhsa", Some("gfx908")),
        ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", "amdgcn-amd-amdhsa", Some("gfx90a:xnack-")),
        (
            "hip-amdgcn-amd-amdhsa-gfx90a:sramecc-:xnack+",
            "amdgcn-amd-amdhsa",
            Some("gfx90a:sramecc-:xnack+"),
        ),
        ("hipv4-amdgcn-amd-amdhsa--gfx10-3-generic", "amdgcn-amd-amdhsa", Some("gfx10-3-generic")),
        ("host-x86_64-unknown-linux-gnu", "x86_64-unknown-linux-gnu", None),
        ("host-x86_64-pc-windows-msvc-", "x86_64-pc-windows-msvc", None),
    ] {
        assert_eq!((id(text).triple(), id(text).target_id()), (triple, target_id), "{text}");
    }
}

#[test]
fn text_that_is_no_id_is_refused() {
    for text in ["", "sycl", "-a-b-c", "sycl--b-c", "hip-a-b-c--gfx90a:xnack", "hip-a-b-c--:xnack+"]
    {
        assert!(BundleId::parse(text).is_err(), "{text}");
    }
}

#[test]
fn an_entry_serves_the_requests_that_agree_with_all_that_it_states() {
    let hip = |target: &str| format!("hipv4-amdgcn-amd-amdhsa--{target}");
    for (entry, request, serves) in [
        (PVC, PVC, true),
        (PVC, DG2, false),
        (PVC, "sycl-spir64_gen-unknown-unknown--intel_gpu_pvc", true),
        (DG2, "sycl-spir64_gen-unknown-unknown-unknown-dg2_g10", true),
        (ANY_GEN, PVC, true),
        (PVC, ANY_GEN, true),
        ("sycl-spir64-unknown-unknown", PVC, false),
        (PVC, "openmp-spir64_gen-unknown-unknown--pvc", false),
        ("sycl-nvptx64-nvidia-cuda-sm_80", "sycl-nvptx64-nvidia-cuda-sm_90", false),
        (&hip("gfx908"), "hip-amdgcn-amd-amdhsa-unknown-gfx908:xnack-", true),
        (&hip("gfx90a:xnack+"), &hip("gfx90a:sramecc+:xnack+"), true),
        (&hip("gfx90a:xnack+"), &hip("gfx90a"), false),
        (&hip("gfx90a:xnack+"), &hip("gfx90a:xnack-"), false),
        (&hip(""), &hip("gfx90a"), false),
    ] {
        assert_eq!(id(entry).serves(&id(request)), serves, "{entry} for {request}");
    }
}

#[test]
fn an_exact_match_wins_wherever_it_is_stored() {
    let mut entries = [ANY_GEN, PVC, DG2];
    for turn in 0..6 {
        entries.swap(turn % 2, turn % 2 + 1);
        let best = |request| entries[id(request).best_of(entries.map(id)).unwrap()];
        assert_eq!([ANY_GEN, PVC, DG2].map(best), [ANY_GEN, PVC, DG2]);
        assert_eq!(best("sycl-spir64_gen-unknown-unknown-bmg_g21"), ANY_GEN);
    }
    assert_eq!(id(ANY_GEN).best_of([DG2, PVC].map(id)), Some(0));
}
