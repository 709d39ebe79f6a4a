use serde_json::json;
use syclbin_tests::fixtures;

use crate::folder::Folder;
use crate::support::{Ran, syclbin};

const RELEASES: &str = "multi_per_kernel.syclbin multi_v2_per_kernel.syclbin";

#[test]
fn it_reports_exactly_the_five_cases() {
    insta::assert_snapshot!(syclbin(&format!("diff {RELEASES} --all")).exits(1).text(), @r"
    1 added, 1 removed, 2 changed, 1 unchanged

    ~ vec_mul: changed
        arguments        (global i32*, global i32*, global i32*)
                      -> (global i32*, global i32*, global i32*, i32)
        code          differs for spirv
    = vec_add: unchanged
    ~ answer: changed
        code          differs for spirv
    - blas::negate(int*): removed
        arguments     (global i32*)
        targets       spirv
    + vec_sqrt: added
        arguments     (global f64*)
        requirements  fp64
        targets       spirv
    ");
    assert!(!syclbin(&format!("diff {RELEASES}")).exits(1).text().contains("vec_add"));
}

#[test]
fn json_has_the_same() {
    let report = syclbin(&format!("diff {RELEASES} --json")).exits(1).json();
    assert_eq!(report["equal"], false);
    assert_eq!(report["counts"], json!({"added": 1, "removed": 1, "changed": 2, "unchanged": 1}));
    assert_eq!(
        report["kernels"][1],
        json!({
            "name": "answer", "symbol": "__sycl_kernel_answer", "role": "kernel", "status": "changed",
            "changes": [{"what": "code", "key": null, "old": null, "new": null, "targets": ["spirv"]}],
            "resources": [],
        })
    );
}

#[test]
fn equal_files_print_nothing() {
    for files in [
        "iota_input.syclbin iota_input_rebuild.syclbin",
        "aspects.syclbin aspects_kind7.syclbin",
        "dead_args.syclbin dead_args_resaved_2026.syclbin",
        "multi.syclbin multi_per_kernel.syclbin",
        "libk_old_stripped.so libk_old_compress.so",
        "mixed_plain.bundle mixed_compress_v3.bundle",
    ] {
        let ran = syclbin(&format!("diff {files}")).exits(0);
        assert_eq!((ran.text(), &*ran.stderr), ("", ""), "{files}");
        assert_eq!(syclbin(&format!("diff {files} --json")).exits(0).json()["equal"], true);
    }
}

#[test]
fn states_targets_and_properties_are_differences() {
    insta::assert_snapshot!(syclbin("diff iota_O0.syclbin iota_sm80_sm90_spir64.syclbin").exits(1).text(), @r"
    1 changed

    ~ the file
        state         input -> executable
    ~ iota: changed
        targets       spirv -> sm_80, sm_90, spirv
        code          differs for spirv
        property      SYCL/misc properties: optLevel
                      0 -> 2
    ");
    syclbin("diff iota_input.syclbin iota_object.syclbin").exits(1).prints("input -> object");
    syclbin("diff export.syclbin export_partial.syclbin").exits(1).prints("- export plus_one");
}

#[test]
fn long_signatures_wrap() {
    let ran = syclbin("diff dead_args.syclbin dead_args_kept.syclbin").exits(1);
    let ran = ran.prints("(_, global i32*, _, i32, _, i32)");
    assert!(ran.text().lines().all(|line| line.len() <= 80));
}

#[test]
fn files_that_cannot_be_read_are_never_equal() {
    let folder = Folder::new();
    folder.write("cut", &fixtures::read("aspects.syclbin")[..3000]);
    folder.syclbin("diff @cut @cut").exits(1).says("cut: ");
    folder.syclbin("diff aspects.syclbin @missing").exits(2).says("cannot read");
    folder.syclbin("diff - -").exits(2);
}

#[test]
fn neither_the_ids_of_static_names_nor_the_code_split_is_a_difference() {
    assert_ne!(fixtures::read("statics.syclbin"), fixtures::read("statics_rebuild.syclbin"));
    syclbin("diff statics.syclbin statics_rebuild.syclbin").exits(0);
    syclbin("diff statics.syclbin statics_per_kernel.syclbin").exits(0);
}

/// Compares a fixture with a copy that has other bytes in one place.
fn diff_with_patched(name: &str, old: &[u8], new: &[u8]) -> Ran {
    let (folder, bytes) = (Folder::new(), fixtures::read(name));
    let offset = bytes.windows(old.len()).position(|window| window == old).unwrap();
    folder.write("new", &[&bytes[..offset], new, &bytes[offset + new.len()..]].concat());
    folder.syclbin(&format!("diff {name} @new"))
}

#[test]
fn a_default_or_a_global_that_alone_changes_is_a_difference() {
    let ran = diff_with_patched("statics.syclbin", b"all=2|gAAAAAAAAAwB", b"all=2|gAAAAAAAAAAC");
    ran.exits(1).prints("default [07, 00, 00, 00] -> default [08, 00, 00, 00]");
    let ran = diff_with_patched("statics.syclbin", b"5total=", b"5tutal=");
    ran.exits(1).prints("SYCL/device globals: _ZL5tutal");
}

#[test]
fn build_options_are_compared_where_both_files_have_a_place_for_them() {
    let ran = diff_with_patched("libk_old.so", b"-ftarget-register", b"-ftarget-REGISTER");
    ran.exits(1).prints("options that change results");
    let folder = Folder::new();
    folder.make("pack libk_old.so -o @packed");
    folder.make("diff libk_old.so @packed");
}
