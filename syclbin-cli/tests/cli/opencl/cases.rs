//! Launches on the OpenCL CPU driver that once gave a wrong answer.

use serde_json::json;

use crate::folder::Folder;
use crate::support::{Ran, command, run, syclbin};

/// Runs a file of `cases`.
fn case(line: &str) -> Ran {
    syclbin(&format!("run ../cases/{line}"))
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn ids_past_int_are_refused_unless_the_code_was_built_for_them() {
    let upper = "--kernel upper --local 512 --arg i32[1]:-1 --arg u64:2999999999";
    for range in ["--global 3000000000", "--global 512 --offset 2999999488"] {
        case(&format!("half.syclbin {upper} {range}"))
            .exits(1)
            .says("run to 3000000000")
            .says("--wide-ids");
        case(&format!("half_wide.syclbin {upper} {range} --wide-ids")).exits(0).prints("arg0 = 1");
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_missing_pointer_is_never_taken_for_a_kernel_handler() {
    let folder = Folder::new();
    folder.make("build ../cases/handler.syclbin -o @built");
    for file in ["../cases/handler.syclbin", "@built"] {
        for (kernel, element) in [("copyb", "u8"), ("copyi", "i32"), ("Copy", "i32")] {
            let line = format!("run {file} --kernel {kernel} --global 4 --arg {element}[4]");
            folder.syclbin(&line).exits(1).says("it takes 2 arguments");
        }
        folder
            .make(&format!("run {file} --kernel Uses --global 2 --arg i32[2]"))
            .prints("arg0 = 7 7");
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn the_caller_names_a_kernel_handler_that_the_file_does_not_show() {
    let line = |file: &str, kernel: &str| {
        format!("handler_or_bytes_{file}.syclbin --kernel {kernel} --global 1 --arg i32[1]")
    };
    for (file, kernel) in [("cpu", "Uses"), ("cpu", "Bytes"), ("fat", "Bytes")] {
        case(&line(file, kernel))
            .exits(1)
            .says("whether argument 1 is a kernel_handler")
            .says("--arg handler");
    }
    case(&(line("cpu", "Uses") + " --arg handler --spec gain=i32:5")).exits(0).prints("arg0 = 5");
    case(&(line("cpu", "Bytes") + " --arg i8[1]:9")).exits(0).prints("arg0 = 9");
    // The SPIR-V beside the native code shows it.
    let ran = case(&(line("fat", "Uses") + " --verbose")).exits(0).prints("arg0 = 7");
    assert!(!ran.stderr.contains("Compilation started"), "{}", ran.stderr);
    case("handler.syclbin --kernel copyb --global 1 --arg u8[1] --arg handler")
        .exits(1)
        .says("takes none there");
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_free_function_gets_its_constants_in_every_form() {
    let folder = Folder::new();
    folder.make("build ../cases/free_handler.syclbin -o @built");
    for file in ["../cases/free_handler.syclbin", "../cases/free_handler_cpu.syclbin", "@built"] {
        let line = format!("run {file} --kernel get_gain --global 1 --arg i32[1]");
        folder.make(&line).prints("arg0 = 3");
        folder.make(&format!("{line} --spec gain=i32:8")).prints("arg0 = 8");
        folder.syclbin(&format!("{line} --arg u64:0")).exits(1).says("is its kernel_handler");
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn recorded_options_reach_the_driver_in_its_own_words() {
    let tiny = "--kernel Tiny --global 1 --arg f32[1]:1e-30";
    assert_eq!(case(&format!("link_opt {tiny}")).exits(0).text(), "arg0 = 0\n");
    assert_eq!(case(&format!("prec_div {tiny}")).exits(0).text(), "arg0 = 1e-40\n");
    for (file, variable, value, result) in [
        ("link_opt", "SYCL_PROGRAM_LINK_OPTIONS", "", "arg0 = 1e-40\n"),
        ("prec_div", "SYCL_PROGRAM_APPEND_LINK_OPTIONS", "-cl-denorms-are-zero", "arg0 = 0\n"),
    ] {
        let line = format!("run ../cases/{file} {tiny}");
        assert_eq!(run(command(line.split(' ')).env(variable, value), &[]).exits(0).text(), result);
    }
    let linked = "run import.syclbin export.syclbin --kernel cubes --global 1 --arg i32[1]";
    run(command(linked.split(' ')).env("SYCL_PROGRAM_LINK_OPTIONS", "-no-such-option"), &[])
        .exits(1)
        .says("cannot build image 0 of import.syclbin, linked with")
        .says("clLinkProgram failed");
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn values_of_another_type_are_refused_unless_reinterpreted() {
    let iota = "run iota_input.syclbin --kernel iota --global 1 --arg f32:1";
    syclbin(&format!("{iota} --arg f64[8]"))
        .exits(1)
        .says("a pointer to a float of 64 bits")
        .says("--reinterpret");
    syclbin(&format!("{iota} --arg u32[1] --reinterpret")).exits(0).prints("arg1 = 1065353216");
    let spec =
        "run spec_const.syclbin --kernel SpecScalar --global 2 --arg i32[2] --spec gain=f32:3";
    syclbin(spec).exits(1).says("gain is an integer of 32 bits, not a float of 32 bits");
    syclbin(&format!("{spec} --reinterpret")).exits(0).prints("arg0 = 0 1077936128");
    syclbin("run iota_input.syclbin --kernel iota --global 0x10")
        .exits(2)
        .says("sizes are decimal");
    case("work.syclbin --kernel halves --global 1 --arg f16[1]:2 --arg bf16[1]:0.5 --arg f16:3 --arg f32[1]")
            .exits(0)
            .prints("arg1 = 0.5\narg3 = 6.5");
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_kernels_printf_stays_out_of_what_programs_read() {
    let line = "print.syclbin --kernel hello --global 1 --arg i32[1]";
    assert_eq!(
        case(&format!("{line} --json")).says("hello 0").json()["buffers"],
        json!({"0": [1]})
    );
    assert_eq!(case(&format!("{line} --save 0=-")).says("hello 0").stdout, [1, 0, 0, 0]);
    assert_eq!(case(line).text(), "hello 0\narg0 = 1\n");
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_buffer_has_stdout_to_itself() {
    let line = "../files/saxpy_executable.syclbin --kernel saxpy --global 1 --time";
    let ran =
        case(&format!("{line} --arg i32:1 --arg f32:2 --arg f32[1]:3 --arg f32[1] --save 3=-"));
    assert_eq!(ran.says("arg2 = 3\ntimes_ns = ").stdout, 6_f32.to_le_bytes());
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn each_launch_has_its_time() {
    let line = "work.syclbin --kernel add --global 4 --arg i32[4] --arg i32:1 --repeat 300";
    let report = case(&format!("{line} --time --json")).exits(0).json();
    let times = report["times_ns"].as_array().unwrap();
    assert!(times.len() == 300 && times.iter().all(|time| time.as_u64().unwrap() > 0));
    assert_eq!(report["buffers"]["0"][0], 300);
    case(&format!("{line} --time")).prints("\ntimes_ns = ");
    assert!(case(&format!("{line} --json")).json().get("times_ns").is_none());
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_global_that_nothing_describes_is_set_up_or_refused() {
    let folder = Folder::new();
    folder.write(
        "bare",
        syclbin_tests::variants::open("dg_usm.syclbin").binary().images().next().unwrap().stored(),
    );
    let ran = folder.syclbin("run @bare --kernel bump --global 1 --arg i32:5 --arg i32[1]");
    assert!(
        ran.text() == "arg1 = 5\n" || ran.stderr.contains("nothing records its size"),
        "{ran:?}"
    );
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs the OpenCL CPU driver"]
fn build_says_which_instructions_its_output_needs() {
    let folder = Folder::new();
    let ran = folder.make("build iota_input.syclbin -o @built").says("needs a processor with ");
    assert_eq!(ran.stderr.contains("with AVX"), is_x86_feature_detected!("avx"), "{}", ran.stderr);
    assert!(!folder.make("build @built -o @again").stderr.contains("needs a processor"));
}
