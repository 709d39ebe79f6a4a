use serde_json::json;
use syclbin_tests::fixtures;

use super::{objects, with_wheel, within};
use crate::support::syclbin;

#[test]
fn a_wheel_on_three_gpus_is_one_table() {
    let ran = within(&with_wheel(), "select app.whl --arch pvc,dg2-g10,ptl_h").exits(1);
    insta::assert_snapshot!(ran.text(), @"
    app.whl/app/
      File           Kernels     pvc   acm_g10  ptl_h
      libk.so              2  native    native    jit
      multi.syclbin        4  native    native    jit
      third.spv            1     jit  unusable    jit
      Total                7    pass    1 fail   pass

                      1  it needs fp64, which the device lacks
      A count is of the kernels with that worst verdict. --failing lists them.
    ");
}

#[test]
fn many_gpus_continue_in_another_table() {
    let archs = [
        "pvc", "acm_g10", "acm_g11", "mtl_h", "bmg_g21", "bmg_g31", "lnl_m", "ptl_h", "sm_90",
        "gfx90a",
    ];
    let ran = within(&with_wheel(), &format!("select app.whl --arch {}", archs.join(","))).exits(1);
    assert!(ran.text().lines().all(|line| line.chars().count() <= 80), "{}", ran.text());
    let headings = String::from_iter(ran.text().lines().filter(|line| line.contains("Kernels")));
    assert!(archs.iter().all(|arch| headings.contains(arch)), "{headings}");
}

#[test]
fn failing_lists_only_what_fails() {
    let folder = with_wheel();
    let ran = within(&folder, "select app.whl --arch pvc,acm_g10 --failing").exits(1);
    insta::assert_snapshot!(ran.text(), @"
    app.whl/app/third.spv on acm_g10
      1 unusable: it needs fp64, which the device lacks
        third
    ");
    assert_eq!(within(&folder, "select app.whl --arch pvc --failing").exits(0).text(), "");

    let ran = within(&folder, "select app.whl --arch pvc,acm_g10 --failing --json").exits(1);
    let kernels =
        |it: &serde_json::Value| json!([it["kernels"].as_array().unwrap().len(), it["passes"]]);
    let listed = Vec::from_iter(objects(&ran).iter().map(kernels));
    assert_eq!(listed[..5], [(); 5].map(|()| json!([0, true])));
    assert_eq!(listed[5], json!([1, false]));
}

#[test]
fn allow_excuses_the_kernels_that_it_names() {
    let folder = with_wheel();
    let select = |more: &str| within(&folder, &format!("select app.whl --arch pvc,acm_g10 {more}"));
    select("--allow third").exits(0).prints("1 allowed");
    select("--allow fourth").exits(1).says("no kernel needs to be allowed by \"fourth\"");
    select("--allow third --arch ptl_h --require-native").exits(1);
    select("--allow=").exits(2);
    let kernel = objects(&select("--allow th*d --json").exits(0))[5]["kernels"][0].take();
    assert_eq!((&kernel["verdict"], &kernel["allowed"]), (&json!("unusable"), &json!(true)));

    folder.write("known", b"# needs fp64\r\n\r\n  third \r\n");
    select("--allow-file known").exits(0);
    folder.write("known", b"\n# third\n \n");
    select("--allow-file known").exits(1);
    select("--allow-file absent").exits(2);
}

#[test]
fn no_report_says_that_a_damaged_file_passes() {
    let folder = with_wheel();
    let [whole, cut] = ["iota_pvc.syclbin", "saxpy_executable.syclbin"].map(fixtures::read);
    folder.write("cut", &[&whole, &cut[..1000]].concat());
    let report = within(&folder, "select cut --arch pvc --json").exits(1).json();
    assert_eq!(report["kernels"][0]["verdict"], "native");
    assert_eq!(report["passes"], false);
    assert!(report["errors"][0].as_str().unwrap().starts_with("truncated"));
    let ran = within(&folder, "select cut app.whl --arch pvc").exits(1);
    ran.prints("native, damaged").prints("incomplete");
    within(&folder, "select cut --arch pvc --failing").exits(1).prints("the file is damaged");
    within(&folder, "select absent app.whl --arch pvc").exits(2).prints("incomplete");
}

#[test]
fn nothing_excuses_code_that_was_not_read() {
    for case in ["ltoir-1.fatbin", "bad.cubin", "no-text-1.zebin", "hostlink-1.so"] {
        syclbin(&format!("select ../cases/{case} --arch sm_80,pvc --allow * --allow image"))
            .exits(1);
    }
    // The properties still list the kernel whose code is damaged.
    let (folder, mut file) = (with_wheel(), fixtures::read("iota_input.syclbin"));
    let spirv = file.windows(4).position(|magic| magic == b"\x03\x02\x23\x07").unwrap();
    file[spirv + 20..][..4].fill(0);
    folder.write("damaged", &file);
    within(&folder, "select damaged --arch pvc --allow iota").exits(1);
}
