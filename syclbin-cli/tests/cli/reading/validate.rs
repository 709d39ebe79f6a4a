use serde_json::json;
use syclbin_tests::{assemble, fixtures};

use super::{column, piped};
use crate::support::syclbin;

#[test]
fn warnings_fail_only_when_strict() {
    syclbin("validate iota_gen_fat.syclbin")
        .exits(0)
        .prints("warning[wrong-arch]")
        .prints(": valid (1 warning)");
    syclbin("validate --strict iota_gen_fat.syclbin").exits(1).prints(": invalid (1 warning)");
    syclbin("validate --strict iota_input.syclbin").exits(0).prints("iota_input.syclbin: valid\n");
}

#[test]
fn exactly_the_files_with_defects_fail_when_strict() {
    let all = fixtures::ending_in("").join(" ");
    let ran = syclbin(&format!("validate --strict {all}")).exits(1);
    let failed =
        ran.text().lines().filter_map(|line| Some(line.split_once(".syclbin: invalid")?.0));
    assert_eq!(ran.text().matches(": invalid").count(), 10);
    assert_eq!(
        Vec::from_iter(failed).join(" "),
        "concatenated dead_args_resaved_2026 export_pvc export_pvc_dg2 import_executable \
         iota_gen_fat iota_sm80_sm90_spir64 iota_x86_64 iota_x86_64_spir64 spec_aligned"
    );
}

#[test]
fn a_release_that_would_refuse_the_file_fails_it() {
    syclbin("validate --for 2025.3 aspects.syclbin").exits(0);
    syclbin("validate --for 2026.0 aspects.syclbin").exits(1).prints("needs image kind 7, not 6");
    syclbin("validate --for 2026.1 dead_args_resaved_2026.syclbin").exits(1).prints("version 2");
    syclbin("validate --for 2024 aspects.syclbin").exits(2).says("2026.2");
}

#[test]
fn every_finding_is_listed_with_its_code_and_offset() {
    let sizes = [0, 2].map(|image| 80 + 56 + 4 * 32 + 32 * image + 24);
    let file = fixtures::read("multi_per_kernel.syclbin");
    let file = sizes.iter().fold(file, |file, &size| assemble::patched(file, size, &[0xff; 8]));
    let report = piped("validate --json -", &file).exits(1).json();
    let findings = &report["findings"];
    assert_eq!(report["valid"], false);
    assert_eq!(column(findings, "code"), json!(["out-of-bounds", "out-of-bounds"]));
    assert_eq!(column(findings, "severity"), json!(["error", "error"]));
    assert_eq!(column(findings, "offset"), json!(sizes.map(|size| size - 8)));
    assert!(findings[0]["message"].as_str().unwrap().contains("payload"));
}
