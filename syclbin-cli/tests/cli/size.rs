use syclbin_tests::fixtures;

use crate::folder::Folder;
use crate::support::syclbin;

#[test]
fn the_table_has_bars_and_a_total() {
    insta::assert_snapshot!(syclbin("size multi_3gpu_spir64.syclbin").exits(0).text(), @r"
    multi_3gpu_spir64.syclbin
      Arch                 Bytes   Share
      acm_g10             19,882   28.7%  ████████████████████
      pvc                 19,074   27.6%  ███████████████████▎
      tgllp               18,794   27.2%  ███████████████████
      spirv                4,448    6.4%  ████▌
      properties           5,772    8.3%  █████▉
      container overhead   1,198    1.7%  █▎
      Total               69,168  100.0%
    ");
}

#[test]
fn debug_information_and_duplicates_are_called_out() {
    let ran = syclbin("size iota_debug.syclbin iota_sm80_sm90_spir64.syclbin --by payload");
    insta::assert_snapshot!(ran.exits(0).text(), @r"
    iota_debug.syclbin
      Payload               Bytes   Debug   Share
      spirv               101,772  93,180   99.4%  ████████████████████
      properties              321            0.3%  ▏
      container overhead      243            0.2%  ▏
      Total               102,336  93,180  100.0%

    iota_sm80_sm90_spir64.syclbin
      Payload              Bytes  Duplicate   Share
      cuda-fatbin         11,040              72.8%  ████████████████████
      spirv                2,296      1,148   15.1%  ████▎
      properties           1,404               9.3%  ██▋
      container overhead     428               2.8%  ▉
      Total               15,168      1,148  100.0%
    ");
}

#[test]
fn json_rows_add_up_to_the_file() {
    let report = syclbin("size lambda.syclbin --by kernel --json").exits(0).json();
    let rows = report["rows"].as_array().unwrap();
    assert_eq!(report["total"], fixtures::read("lambda.syclbin").len());
    assert_eq!(report["total"], rows.iter().map(|row| row["bytes"].as_u64().unwrap()).sum::<u64>());
    let triple = rows.iter().find(|row| row["name"] == "demo::Triple").unwrap();
    assert_eq!(triple["symbol"], "_ZTSN4demo6TripleE");
}

#[test]
fn many_long_names_fit_a_screen() {
    let folder = Folder::new();
    let kernel = |index| format!(".entry {}{index}() {{}}\n", "long_".repeat(30));
    let kernels: String = (0..100).map(kernel).collect();
    folder.write("ptx", format!(".version 8.0\n.target sm_90\n{kernels}").as_bytes());
    let ran = folder.make("size @ptx --by kernel").prints("84 more (--all)");
    assert!(ran.text().lines().count() <= 24);
    assert!(ran.text().lines().skip(1).all(|line| line.chars().count() <= 80), "{}", ran.text());
    let all = folder.make("size @ptx --by kernel --all");
    assert_eq!(all.text().matches(&"long_".repeat(30)).count(), 100);
}

#[test]
fn a_long_namespace_is_said_once() {
    let folder = Folder::new();
    let kernels =
        ["3Add", "3Mul"].map(|name| format!(".entry _ZTSN7library6detail{name}E() {{}}\n"));
    folder.write("ptx", format!(".version 8.0\n.target sm_90\n{}", kernels.concat()).as_bytes());
    folder
        .make("size @ptx --by kernel")
        .prints("~:: stands for library::detail::\n")
        .prints("  ~::Mul ");
}

#[test]
fn a_damaged_file_hides_no_other() {
    let folder = Folder::new();
    folder.write("cut", &fixtures::read("aspects.syclbin")[..3000]);
    folder.syclbin("size @cut iota_pvc.syclbin").exits(1).says("cut: ").prints("pvc");
}
