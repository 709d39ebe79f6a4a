//! Which image a kernel gets among several architectures.

use syclbin::edit::Part;
use syclbin::properties::{ByteArray, sets};
use syclbin_runtime::select::{Choice, Verdict, choose};
use syclbin_runtime::{CodeFile, DeviceInfo, ImageRef};
use syclbin_tests::synthetic::words;
use syclbin_tests::variants::{bare, edited, file, open, parts};

pub(crate) fn choice(files: &[CodeFile], arch: &str, kernel: &str) -> Choice {
    let choices = choose(files, &DeviceInfo::profile(&arch.parse().unwrap()));
    choices.into_iter().find(|choice| choice.name.contains(kernel)).unwrap()
}

pub(crate) fn code(image: &ImageRef) -> String {
    let archs = image.image().archs().unwrap().into_iter().map(|arch| format!(" {arch}"));
    format!("{}{}", image.image().kind().unwrap(), archs.collect::<String>())
}

/// The verdict with the chosen code, or with the reasons.
pub(crate) fn outcome(files: &[CodeFile], arch: &str, kernel: &str) -> String {
    let choice = choice(files, arch, kernel);
    let details: Vec<String> = match &choice.image {
        Some(image) => [image].into_iter().chain(&choice.linked()).map(code).collect(),
        None => choice.reasons.iter().map(ToString::to_string).collect(),
    };
    format!("{}: {}", choice.verdict, details.join("; "))
}

#[track_caller]
fn check(file: CodeFile, kernel: &str, cases: &[(&str, &str)]) {
    for (arch, expected) in cases {
        assert_eq!(outcome(std::slice::from_ref(&file), arch, kernel), *expected, "on {arch}");
    }
}

#[test]
fn each_architecture_gets_its_own_code_and_the_rest_get_ir() {
    check(
        open("multi_3gpu_spir64.syclbin"),
        "vec_add",
        &[
            ("pvc", "native: zebin pvc"),
            ("tgllp", "native: zebin tgllp"),
            ("acm_g10", "native: zebin acm_g10"),
            ("acm_g12", "native: zebin acm_g10"),
            ("bmg_g21", "jit: spirv"),
            ("x86_64", "jit: spirv"),
        ],
    );
}

#[test]
fn one_image_is_chosen_across_modules_and_every_other_has_a_reason() {
    let choice = choice(&[open("multi_3gpu_spir64.syclbin")], "pvc", "vec_add");
    let mut reasons = Vec::from_iter(choice.reasons.iter().map(ToString::to_string));
    reasons.sort();
    assert_eq!(
        reasons,
        ["it is code for acm_g10", "it is code for tgllp", "native code is preferred"]
    );
}

#[test]
fn the_order_of_images_does_not_matter() {
    let mut all = parts("saxpy_pvc_dg2_spir64.syclbin");
    all.extend([bare("iota_input.syclbin"), bare("iota_O0.syclbin"), bare("iota_debug.syclbin")]);
    let chosen = |all: &[Part<'_>], arch, kernel| {
        choice(&[file(all.to_vec())], arch, kernel).image.unwrap().image().stored().to_vec()
    };
    let cases = [("pvc", "saxpy"), ("dg2", "saxpy"), ("tgllp", "saxpy"), ("pvc", "iota")];
    let first = cases.map(|(arch, kernel)| chosen(&all, arch, kernel));
    for turn in 0..2 * all.len() {
        if turn == all.len() {
            all.reverse()
        } else {
            all.rotate_left(1)
        }
        assert!(first == cases.map(|(arch, kernel)| chosen(&all, arch, kernel)), "turn {turn}");
    }
}

#[test]
fn content_outranks_the_list_and_the_labels() {
    let cases = [("x86_64", "native: opencl-cpu x86_64"), ("pvc", "jit: spirv")];
    check(open("iota_x86_64_spir64.syclbin"), "iota", &cases);
    check(open("iota_sm80_sm90_spir64.syclbin"), "iota", &[("pvc", "jit: spirv")]);
}

#[test]
fn an_ocloc_archive_serves_each_of_its_devices_and_others_by_its_ir() {
    let verdict = |arch| choice(&[open("iota_gen_fat.syclbin")], arch, "iota").verdict;
    assert_eq!(
        ["tgllp", "dg1", "pvc", "x86_64"].map(verdict),
        [Verdict::Native, Verdict::Native, Verdict::Jit, Verdict::Unusable]
    );
}

#[test]
fn nvidia_gets_the_closest_cubin_and_then_the_latest_ptx() {
    check(
        open("iota_sm80_sm90_spir64.syclbin"),
        "iota",
        &[
            ("sm_80", "native: cuda-fatbin sm_80"),
            ("sm_89", "native: cuda-fatbin sm_80"),
            ("sm_90", "native: cuda-fatbin sm_90"),
            ("sm_120", "jit: cuda-fatbin sm_90"),
        ],
    );
    check(open("saxpy_sm90.syclbin"), "saxpy", &[("sm_80", "unusable: it is code for sm_90")]);
}

#[test]
fn amd_code_needs_its_processor_and_features() {
    let verdict = |arch| choice(&[open("hip_plain.hipfb")], arch, "").verdict;
    assert_eq!(["gfx90a:xnack+", "gfx1100"].map(verdict), [Verdict::Native; 2]);
    assert_eq!(verdict("gfx90a"), Verdict::Unknown);
    assert_eq!(["gfx90a:xnack-", "gfx942", "pvc"].map(verdict), [Verdict::Unusable; 3]);
}

#[test]
fn a_compile_target_ties_even_ir_to_its_architecture() {
    let tied = edited(bare("iota_input.syclbin"), |properties| {
        properties.insert(sets::REQUIREMENTS, "compile_target", "intel_gpu_dg2").unwrap();
    });
    let cases = [("acm_g11", "jit: spirv"), ("pvc", "unusable: its compile_target is dg2")];
    check(file([tied]), "iota", &cases);
}

#[test]
fn aspects_count_under_both_numberings() {
    for name in ["aspects.syclbin", "aspects_kind7.syclbin"] {
        let lacks = "unusable: it needs fp64, which the device lacks";
        check(
            open(name),
            "needs_fp64",
            &[("dg2", lacks), ("tgllp", lacks), ("mtl_h", "jit: spirv")],
        );
        check(open(name), "needs_atomic64", &[("tgllp", "jit: spirv")]);
        let unchecked = choice(&[open(name)], "skl", "needs_atomic64").unchecked;
        assert_eq!(Vec::from_iter(unchecked.iter().map(ToString::to_string)), ["atomic64"]);
    }
    let lacks = "unusable: it needs gpu, which the device lacks";
    check(open("gpu_only.syclbin"), "NeedsGpu", &[("x86_64", lacks), ("pvc", "jit: spirv")]);
}

#[test]
fn the_cpu_may_build_a_module_with_a_sub_group_size_that_it_lacks() {
    let requiring = |size: u32| {
        let is_sg8 =
            |part: &Part<'_>| part.properties().kernel_names().any(|it| it.contains("Sg8"));
        let part = parts("reqd_size.syclbin").into_iter().find(is_sg8).unwrap();
        // The execution mode `SubgroupSize`. Without a code split, no property repeats it.
        let (mut code, mode) = (part.code().unwrap().into_owned(), words(&[35, 8]));
        let at = code.windows(8).position(|window| window == mode).unwrap();
        code[at + 4..][..4].copy_from_slice(&size.to_le_bytes());
        let part = edited(part.with_code(code, None).unwrap(), |properties| {
            properties.remove(sets::REQUIREMENTS, "reqd_sub_group_size").unwrap();
        });
        [file([part])]
    };
    for (size, arch, verdict) in [
        (128, "x86_64", Verdict::Unknown),
        (48, "x86_64", Verdict::Unusable),
        (128, "pvc", Verdict::Unusable),
    ] {
        assert_eq!(choice(&requiring(size), arch, "Sg8").verdict, verdict, "{size} on {arch}");
    }
}

#[test]
fn required_sizes_are_held_against_the_device() {
    let lacks = "unusable: it needs sub-groups of 8, and the device has 16, 32";
    check(open("reqd_size.syclbin"), "Sg8", &[("pvc", lacks), ("dg2", "jit: spirv")]);
    let needing = |size: [u32; 6]| {
        file([edited(bare("iota_input.syclbin"), |properties| {
            let size = ByteArray::new(&words(&size));
            properties.insert(sets::REQUIREMENTS, "reqd_work_group_size_uint64_t", size).unwrap();
        })])
    };
    let too_many = "unusable: it needs work-groups of 1024, and the device allows 512";
    check(needing([32, 0, 32, 0, 1, 0]), "iota", &[("tgllp", too_many), ("pvc", "jit: spirv")]);
    assert_eq!(choice(&[needing([0, 1, 0, 1, 1, 0])], "pvc", "iota").verdict, Verdict::Unusable);
}

#[test]
fn native_code_in_one_file_beats_ir_in_another_but_two_definitions_clash() {
    let files = [open("iota_input.syclbin"), open("iota_pvc.syclbin")];
    assert_eq!(outcome(&files, "pvc", "iota"), "native: zebin pvc");
    let same = [open("iota_input.syclbin"), open("iota_object.syclbin")];
    assert_eq!(outcome(&same, "pvc", "iota"), "jit: spirv");
    let different = [open("multi_per_kernel.syclbin"), open("multi_v2_per_kernel.syclbin")];
    assert!(outcome(&different, "pvc", "answer").contains("answer is defined twice"));
}

#[test]
fn a_damaged_image_is_passed_over() {
    let mut bytes = syclbin_tests::fixtures::read("saxpy_pvc_dg2_spir64.syclbin");
    let healthy = choice(&[open("saxpy_pvc_dg2_spir64.syclbin")], "pvc", "saxpy").image.unwrap();
    let text = healthy.image().property_text().text();
    let start = text.as_ptr().addr() - healthy.file().binary().bytes().as_ptr().addr();
    bytes[start] = b'?';
    let choice = choice(&[CodeFile::from_bytes("damaged", bytes).unwrap()], "pvc", "saxpy");
    assert_eq!(choice.verdict, Verdict::Jit);
    assert!(choice.reasons.iter().any(|reason| reason.to_string().starts_with("it is damaged")));
}
