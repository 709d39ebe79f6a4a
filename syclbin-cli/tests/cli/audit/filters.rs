//! `size` and `diff`: families, filters, and the summary.

use serde_json::{Value, json};
use syclbin_tests::fixtures;

use super::{objects, with_wheel, within, zipped};
use crate::folder::Folder;
use crate::support::syclbin;

/// The name and the bytes of each row, which must add up to the file.
fn sizes(report: &Value) -> Vec<(&str, u64)> {
    let rows = report["rows"].as_array().unwrap().iter();
    let rows = Vec::from_iter(
        rows.map(|row| (row["name"].as_str().unwrap(), row["bytes"].as_u64().unwrap())),
    );
    assert_eq!(report["total"], rows.iter().map(|(_, bytes)| bytes).sum::<u64>());
    rows
}

#[test]
fn a_family_has_the_bytes_of_its_instances() {
    let folder = Folder::new();
    let kernels =
        ["3AddIfE", "3AddIdE", "3Mul"].map(|name| format!(".entry _ZTSN3lib{name}E() {{}}\n"));
    folder.write("ptx", format!(".version 8.0\n.target sm_90\n{}", kernels.concat()).as_bytes());
    let [kernels, families] = ["kernel", "family"]
        .map(|by| within(&folder, &format!("size ptx --json --by {by}")).json());
    let instances = sizes(&kernels).into_iter().filter(|(name, _)| name.starts_with("lib::Add<"));
    assert_eq!(sizes(&families)[0], ("lib::Add", instances.map(|(_, bytes)| bytes).sum()));
    assert_eq!(sizes(&families).len(), 2);
}

#[test]
fn size_puts_all_that_filters_leave_out_in_one_row() {
    let size = |more: &str| {
        syclbin(&format!("size multi_3gpu_spir64.syclbin --json {more}")).exits(0).json()
    };
    let (pvc, answer, kernels) =
        (size("--arch pvc"), size("--kernel answer"), size("--by kernel --kernel answer"));
    assert_eq!(sizes(&pvc), [("pvc", 19_074), ("the rest of the file", 69_168 - 19_074)]);
    assert_eq!(sizes(&answer).len(), 5);
    assert_eq!(sizes(&answer).last(), sizes(&kernels).last());
    assert_eq!(sizes(&kernels)[0].0, "answer");
    syclbin("size multi.syclbin --arch sm_90").exits(1).says("there is code for: spirv");
    assert_eq!(
        objects(&within(&with_wheel(), "size app.whl --kernel third --json").exits(0)).len(),
        1
    );
}

/// `spills.ar`, and a copy whose kernel takes more registers and spills less on one GPU.
fn with_releases() -> Folder {
    let (folder, mut archive) = (Folder::new(), fixtures::case("spills.ar"));
    folder.write("old", &archive);
    let spill = archive.windows(4).position(|text| text == b"8640").unwrap();
    let registers = archive[..spill].windows(3).rposition(|text| text == b"128").unwrap();
    archive[spill..][..4].copy_from_slice(b"1024");
    archive[registers..][..3].copy_from_slice(b"256");
    folder.write("new", &archive);
    folder
}

#[test]
fn diff_opens_with_the_largest_changes() {
    let folder = with_releases();
    insta::assert_snapshot!(within(&folder, "diff old new").exits(1).text(), @"
    1 changed, 1 unchanged

      Largest in  Arch       Old    New  Kernel
      registers   acm_g10    128    256  spills
      spill       acm_g10  8,640  1,024  spills

    ~ spills: changed
        code          differs for acm_g10
    ");
    let report = within(&folder, "diff old new --kernel spills --json").exits(1).json();
    let spill = json!({"figure": "spill", "target": "acm_g10", "old": 8640, "new": 1024});
    assert_eq!(report["kernels"][0]["resources"][1], spill);
    let ran =
        syclbin("diff ../cases/v1.zebin ../cases/v2.zebin --summary").exits(1).prints("changed");
    assert!(!ran.text().contains("differs for"));
}

#[test]
fn diff_compares_only_what_passes_its_filters() {
    let folder = with_releases();
    within(&folder, "diff old new --arch tgllp").exits(0);
    within(&folder, "diff old new --arch dg2").exits(1).prints("spills: changed");
    within(&folder, "diff old old --arch pvc").exits(1).says("no code is for pvc");
    let releases = "diff multi_per_kernel.syclbin multi_v2_per_kernel.syclbin";
    syclbin(&format!("{releases} --kernel vec_add")).exits(0);
    syclbin(&format!("{releases} --kernel sqrt")).exits(1).prints("1 added\n");
}

#[test]
fn filters_that_match_only_apart_fail() {
    let folder = with_wheel();
    // That kernel has only SPIR-V.
    for report in ["diff app.whl", "size", "resources"] {
        let ran = within(&folder, &format!("{report} app.whl --kernel third --arch pvc"));
        ran.exits(1).says("no kernel matches \"third\"");
    }
}

#[test]
fn an_image_for_a_series_stays_if_it_holds_other_kernels() {
    let folder = Folder::new();
    let exact = folder.make("extract ../cases/spills.ar --members --arch acm_g10 -o -");
    folder.write("exact", &exact.stdout);
    folder.extract("libk_new.so", &[0], "series");
    folder.make("pack @exact @series0 -o @both");
    assert!(folder.images("@both")[1].starts_with("zebin dg2: "));
    let all = folder.make("kernels @both");
    assert_eq!(folder.make("kernels @both --arch acm_g10").text(), all.text());
    assert_eq!(folder.make("extract @both --arch acm_g10 -o @out").text().lines().count(), 2);
}

#[test]
fn a_summary_tells_why_files_with_equal_kernels_differ() {
    let ran = syclbin("diff iota_input.syclbin iota_executable.syclbin --summary");
    ran.exits(1).prints("input -> executable");
}

#[test]
fn the_state_is_compared_for_files_with_code_that_passes_the_filters() {
    for filter in ["--arch spirv", "--kernel iota"] {
        let ran = syclbin(&format!("diff iota_input.syclbin iota_object.syclbin {filter}"));
        ran.exits(1).prints("input -> object");
    }
    let (folder, multi) = (Folder::new(), fixtures::read("multi.syclbin"));
    for state in ["input", "object"] {
        let iota = fixtures::read(&format!("iota_{state}.syclbin"));
        folder.write(state, &zipped(&[("iota", &iota), ("multi", &multi)]));
    }
    within(&folder, "diff input object --kernel vec_add").exits(0);
}

#[test]
fn a_wheel_equals_the_folder_that_it_unpacks_to() {
    let (folder, iota) = (Folder::new(), fixtures::read("iota_input.syclbin"));
    folder.write("app.whl", &zipped(&[("app/a", &iota), ("app/b", &iota)]));
    std::fs::create_dir_all(folder.path("out/app")).unwrap();
    folder.write("out/app/a", &iota);
    folder.write("out/app/b", &iota);
    within(&folder, "diff app.whl out").exits(0);
}

#[test]
fn diff_pairs_the_files_of_two_wheels() {
    let folder = Folder::new();
    let [one, two, iota] = ["multi_per_kernel", "multi_v2_per_kernel", "iota_input"]
        .map(|name| fixtures::read(&format!("{name}.syclbin")));
    folder.write("1.whl", &zipped(&[("multi", &one), ("same", &iota), ("gone", &iota)]));
    folder.write("2.whl", &zipped(&[("multi", &two), ("same", &iota)]));
    insta::assert_snapshot!(within(&folder, "diff 1.whl 2.whl --summary").exits(1).text(), @"
    1 added, 2 removed, 2 changed, 2 unchanged

      File   Added  Removed  Changed  Unchanged
      gone       0        1        0          0
      multi      1        1        2          1
    ");
    let reports = objects(&within(&folder, "diff 1.whl 2.whl --json").exits(1));
    assert_eq!((&reports[0]["old"], &reports[0]["new"]), (&json!("1.whl/gone"), &Value::Null));
    assert_eq!(within(&folder, "diff 2.whl 2.whl").exits(0).text(), "");
}
