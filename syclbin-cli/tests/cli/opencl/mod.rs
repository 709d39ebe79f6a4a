//! `run`, `build`, `select` and `devices` on Intel's OpenCL CPU driver.

mod cases;

use serde_json::json;

use crate::folder::Folder;
use crate::launches::{Launch, check_all, recorded};
use crate::support::{command, run, syclbin};

const CPU: &str = "opencl:cpu";
const AVX512: &str = "iota_cpu_avx512.syclbin";

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn every_recorded_launch_gives_its_result() {
    check_all(&recorded(|name| name != AVX512), CPU);
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
#[cfg(target_arch = "x86_64")]
fn code_for_avx512_runs_only_where_the_processor_has_it() {
    let mut launches = recorded(|name| name == AVX512);
    if !is_x86_feature_detected!("avx512f") {
        launches[0].expected = Err("it needs AVX-512, which the processor lacks".to_owned());
        syclbin(&format!("select {AVX512} --device {CPU} --require-native")).exits(1);
    }
    check_all(&launches, CPU);
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn files_of_other_toolchains_give_the_results_of_their_sources() {
    for (source, file) in [
        ("dead_args", "dead_args_resaved_2026"),
        ("dead_args", "dead_args_plain_spirv"),
        ("aspects", "aspects_kind7"),
        ("iota_input", "iota_sm80_sm90_spir64"),
        ("spec_const", "spec_const_cpu"),
    ] {
        let mut launches = recorded(|name| name == format!("{source}.syclbin"));
        launches.iter_mut().for_each(|launch| launch.files = vec![format!("{file}.syclbin")]);
        if file == "spec_const_cpu" {
            launches.iter_mut().for_each(Launch::name_handler);
        }
        check_all(&launches, CPU);
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_built_file_gives_the_same_results_from_native_code_alone() {
    let folder = Folder::new();
    for source in
        ["multi_per_kernel", "dead_args", "scratch", "dg_usm", "dg_image", "bf16", "lambda"]
    {
        folder.make(&format!("build {source}.syclbin -o @both"));
        folder.make("validate @both --strict");
        folder.make("select @both --require-native");
        folder.make("prune @both --drop-ir -o @native");
        let mut launches = recorded(|name| name == format!("{source}.syclbin"));
        let native = folder.path("native").display().to_string();
        launches.iter_mut().for_each(|launch| launch.files = vec![native.clone()]);
        check_all(&launches, CPU);
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_built_file_skips_the_jit_until_a_constant_changes() {
    let folder = Folder::new();
    folder.make("build spec_const.syclbin -o @built");
    assert_eq!(folder.images("@built").iter().filter(|i| i.starts_with("opencl-cpu")).count(), 1);
    let line = "run @built --kernel SpecScalar --global 4 --arg i32[4] --verbose";
    let plain = folder.make(line).prints("arg0 = 0 7 14 21").says("building image 1");
    assert!(!plain.stderr.contains("Compilation started"), "{}", plain.stderr);
    let changed = folder.make(&format!("{line} --spec gain=i32:2")).prints("arg0 = 0 2 4 6");
    changed.says("building image 0").says("Compilation started");
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn build_links_its_files_and_says_what_it_cannot_build() {
    let folder = Folder::new();
    folder.make("build import.syclbin export.syclbin -o @linked");
    folder.make("run @linked --kernel cubes --global 4 --arg i32[4]").prints("arg0 = 1 2 9 28");
    folder.syclbin("build import.syclbin -o @none").exits(1).says("needs cube(int), plus_one");
    folder.syclbin("build iota_pvc.syclbin -o @none").exits(1).says("Intel GPU code for pvc");
    folder.make("build gpu_only.syclbin iota_input.syclbin -o @some").says("cannot run NeedsGpu");
    assert_eq!(folder.names(), ["linked", "some"]);
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn linked_libraries_and_programs_run_like_a_syclbin() {
    for file in
        ["libk_old_compress.so", "libk_old_stripped.so", "libk_new.so", "app_old", "app_new"]
    {
        let line = format!("run {file} --kernel Scale --global 4 --arg f32[4]:1,2,3,4 --arg f32:2");
        syclbin(&line).exits(0).prints("arg0 = 2 4 6 8");
    }
    syclbin("run lib_old.o --kernel Scale --global 1").exits(1).says("device link");
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn accessors_follow_the_source_signature() {
    let args = "local:16 u64:4 u64:4 u64:0 i32[8]:0,1,2,3,4,5,6,7 u64:8 u64:8 u64:0";
    let args = args.replace(' ', " --arg ");
    let line =
        format!("run lambda.syclbin --kernel demo::Reverse --global 8 --local 4 --arg {args}");
    syclbin(&line).exits(0).prints("arg4 = 3 2 1 0 7 6 5 4");
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn the_report_names_device_image_buffers_and_globals() {
    let line = "run dg_usm.syclbin --kernel bump --global 1 --arg i32:5 --arg i32[1] --json";
    let report = syclbin(&format!("{line} --get-global counter=i32 --get-global table=i32")).json();
    assert!(report["device"].as_str().unwrap().starts_with("opencl:0"));
    assert_eq!(report["image"], "0");
    assert_eq!(report["buffers"], json!({"1": [5]}));
    assert_eq!(report["globals"], json!({"counter": [5], "table": [0, 0, 0, 0]}));
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn buffers_come_from_and_go_to_raw_files() {
    let folder = Folder::new();
    folder.write("in", &[1_i32, -2].map(i32::to_le_bytes).concat());
    let (input, output) = (folder.path("in"), folder.path("out"));
    let line = |element: &str| {
        let (input, output) = (input.display(), output.display());
        format!(
            "run multi.syclbin --kernel blas::negate --global 2 --arg {element}@{input} --save 0={output}"
        )
    };
    assert_eq!(folder.make(&line("i32[]")).text(), "");
    assert_eq!(folder.read("out"), [-1_i32, 2].map(i32::to_le_bytes).concat());
    folder.syclbin(&line("i32[1]")).exits(2).says("has 8 bytes, and its buffer 4");
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn mistakes_are_named_before_the_driver_sees_them() {
    for (rest, message) in [
        ("--kernel itoa --global 8", "did you mean iota?"),
        ("--kernel iota --global 8 --arg f32:1", "it takes 2 arguments (f32, global f32*), not 1"),
        ("--kernel iota --global 8 --arg i32:1 --arg f32[8]", "0 is an integer of 32 bits, but"),
        ("--kernel iota --global 8 --arg f64:1 --arg f32[8]", "0 is a float of 64 bits, but"),
        ("--kernel iota --global 8 --arg f32:1 --arg u64:8", "but the kernel takes global f32*"),
        ("--kernel iota --global 8 --local 3", "work-groups of 3 do not divide the range 8"),
        ("--kernel iota --global 8 --local 2x4", "differ in dimensions"),
        ("--kernel iota --global 8 --spec gain=i32:1", "no specialization constant is named"),
        ("--kernel iota --global 8 --device opencl:7", "no device matches \"opencl:7\""),
    ] {
        syclbin(&format!("run iota_input.syclbin {rest}")).exits(1).says(message);
    }
    syclbin("run scratch.syclbin --kernel scratch_reverse --global 8 --arg i32[8]")
        .exits(1)
        .says("it uses scratch memory");
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn devices_lists_the_cpu_and_honours_the_environment() {
    let device = &syclbin("devices --device opencl:* --json").json()["devices"][0];
    assert_eq!((&device["backend"], &device["kind"]), (&json!("opencl"), &json!("cpu")));
    assert!(device["aspects"].as_array().unwrap().contains(&json!("fp64")));
    let listed = |selector: &str| {
        run(command(["devices", "--json"]).env("ONEAPI_DEVICE_SELECTOR", selector), &[]).json()
    };
    assert_eq!(listed("!opencl:cpu;opencl:*")["devices"], json!([]));
    assert_eq!(listed("OpenCL:CPU;")["devices"][0]["selector"], "opencl:0");
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn an_offset_moves_the_global_ids() {
    let line =
        "run lambda.syclbin --kernel demo::Triple --global 2 --offset 3 --arg i32[6] --arg i32:1";
    syclbin(line).exits(0).prints("= 0 0 0 1 1 0");
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn the_profile_agrees_with_the_driver() {
    let selector: syclbin_runtime::Selector = CPU.parse().unwrap();
    crate::select::check_profile(&selector.devices()[0]);
}
