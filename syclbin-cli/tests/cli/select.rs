//! `select --arch`, and the other runtime commands where there is no driver.

use serde_json::{Value, json};
use syclbin::Release;
use syclbin::properties::Aspect;
use syclbin_runtime::{Device, DeviceInfo};

use crate::support::{command, run, syclbin};

/// Checks all that the profile of a device's architecture claims against the device.
pub(crate) fn check_profile(device: &Device) {
    let (real, profile) = (device.info(), DeviceInfo::profile(device.info().arch().unwrap()));
    for aspect in (0..128).map(|number| Aspect::from_number(number, Release::default())) {
        if let (Some(claimed), Some(actual)) = (profile.has(aspect), real.has(aspect)) {
            assert_eq!(claimed, actual, "{aspect} on {device}");
        }
    }
    assert_eq!(profile.sub_group_sizes(), real.sub_group_sizes());
    if real.max_work_group_size().is_some() {
        assert_eq!(profile.max_work_group_size(), real.max_work_group_size());
    }
}

fn kernel(line: &str, name: &str) -> Value {
    let report = syclbin(&format!("select {line} --json")).json();
    let kernels = report["kernels"].as_array().unwrap();
    kernels.iter().find(|kernel| kernel["display_name"] == name).unwrap().clone()
}

#[test]
fn each_kernel_has_a_verdict_an_image_and_reasons() {
    let fp64 = kernel("aspects_pvc_spir64.syclbin --arch dg2-g10", "needs_fp64");
    assert_eq!((&fp64["verdict"], &fp64["image"]), (&json!("unusable"), &Value::Null));
    assert_eq!(fp64["name"], "__sycl_kernel_needs_fp64");
    assert_eq!(
        fp64["reasons"],
        json!(["image 0: it is code for pvc", "image 4: it needs fp64, which the device lacks"])
    );
    let fp64 = kernel("aspects_pvc_spir64.syclbin --arch intel_gpu_pvc", "needs_fp64");
    assert_eq!((&fp64["verdict"], &fp64["image"]), (&json!("native"), &json!("0")));
}

#[test]
fn the_exit_status_says_whether_every_kernel_runs() {
    syclbin("select aspects_pvc_spir64.syclbin --arch dg2").exits(1).prints("it needs fp64");
    syclbin("select aspects_pvc_spir64.syclbin --arch bmg_g21").exits(0);
    syclbin("select aspects_pvc_spir64.syclbin --arch bmg_g21 --require-native").exits(1);
    syclbin("select aspects_pvc_spir64.syclbin --arch 12.60.7 --require-native").exits(0);
    syclbin("select empty.syclbin --arch pvc").exits(1).prints("0 kernels");
    syclbin("select host_only.o --arch pvc").exits(1).says("no device code");
    syclbin("select absent empty.syclbin --arch pvc").exits(2).prints("0 kernels");
    syclbin("select empty.syclbin --arch z80").exits(2).says("unknown architecture");
    syclbin("select empty.syclbin --arch pvc --device cuda:0").exits(2);
}

#[test]
fn each_file_has_its_own_report_and_imports_from_the_others() {
    syclbin("select import.syclbin --arch pvc").exits(1).prints("needs cube(int), plus_one");
    let ran = syclbin(
        "select import.syclbin export.syclbin iota_input.syclbin iota_O0.syclbin --arch pvc --json",
    );
    let reports = ran.text().lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let verdicts: Vec<Value> =
        reports.map(|report| report["kernels"][0]["verdict"].clone()).collect();
    assert_eq!(verdicts, [json!("jit"), Value::Null, json!("jit"), json!("jit")]);
}

#[test]
fn a_linked_library_is_selected_like_a_syclbin() {
    assert_eq!(kernel("libk_old_compress.so --arch pvc", "Scale")["verdict"], "native");
    assert_eq!(kernel("libk_new_stripped.so --arch bmg_g21", "Scale")["verdict"], "jit");
    assert_eq!(kernel("libk_old.so --arch sm_90", "Scale")["verdict"], "unusable");
}

#[test]
fn a_global_past_4_gib_is_unknown_on_an_intel_gpu() {
    let on = |arch: &str| format!("select ../cases/huge_global.syclbin --arch {arch}");
    for (arch, verdict) in [("pvc", "unknown"), ("x86_64", "jit")] {
        assert_eq!(syclbin(&(on(arch) + " --json")).json()["kernels"][0]["verdict"], verdict);
    }
    syclbin(&on("pvc")).exits(1).prints("its global huge has 4 GiB or more");
}

#[test]
fn what_a_profile_does_not_know_makes_the_verdict_unknown() {
    let unknown = kernel("aspects.syclbin --arch 40.0.0", "needs_fp64");
    assert_eq!(unknown["verdict"], "unknown");
    assert_eq!(unknown["unchecked"], json!(["fp64"]));
    assert_eq!(kernel("aspects.syclbin --arch 40.0.0", "needs_nothing")["verdict"], "jit");
    let ran = syclbin("select aspects.syclbin --arch 40.0.0").exits(1);
    ran.prints("it needs fp64, which the device may lack");
}

#[test]
fn a_compute_capability_is_not_taken_for_an_intel_gpu() {
    syclbin("select iota_input.syclbin --arch 9.0").exits(2).says("write sm_90");
    syclbin("select iota_input.syclbin --arch 12.0").exits(2).says("write sm_120");
    syclbin("select iota_input.syclbin --arch 12.0.0,12.60,20.1").exits(0).prints("tgllp");
}

#[test]
fn a_bare_zebin_for_another_gpu_is_compiled_from_the_spirv_inside() {
    let verdict = |file: &str, arch: &str| {
        let report = syclbin(&format!("select ../cases/{file} --arch {arch} --json")).json();
        report["kernels"][0]["verdict"].clone()
    };
    assert_eq!(verdict("saxpy_bmg_g21.zebin", "bmg_g21"), "native");
    assert_eq!(verdict("saxpy_bmg_g21.zebin", "pvc"), "jit");
    assert_eq!(verdict("saxpy_bmg_g21.zebin", "x86_64"), "unusable");
    assert_eq!(verdict("v1.zebin", "cri"), "jit");
    assert_eq!(verdict("v1_no_ir.zebin", "cri"), "unusable");
}

#[test]
fn the_report_fits_eighty_columns() {
    let ran = syclbin("select lambda.syclbin multi_3gpu_spir64.syclbin --arch sm_90");
    assert!(ran.text().lines().all(|line| line.chars().count() <= 80), "{}", ran.text());
}

#[test]
fn a_backend_is_either_listed_or_explained() {
    let report = syclbin("devices --json").exits(0).json();
    for backend in ["level_zero", "cuda", "opencl", "offload"] {
        let has =
            |list: &str| report[list].as_array().unwrap().iter().any(|e| e["backend"] == backend);
        assert_ne!(has("devices"), has("missing"), "{backend}: {report}");
    }
}

#[test]
fn a_bad_selector_or_argument_is_wrong_usage() {
    syclbin("devices --device opencl").exits(2).says("needs a backend and a device");
    run(command(["devices"]).env("ONEAPI_DEVICE_SELECTOR", "metal:0"), &[])
        .exits(2)
        .says("\"metal\"");
    let line = "run iota_input.syclbin --kernel iota --global";
    syclbin(&format!("{line} 8 --arg u8:300")).exits(2).says("\"300\" is no u8");
    syclbin(&format!("{line} 1x2x3x4")).exits(2).says("one to three sizes");
    syclbin(&format!("{line} 8 --device native_cpu:*")).exits(1).says("no device matches");
}
