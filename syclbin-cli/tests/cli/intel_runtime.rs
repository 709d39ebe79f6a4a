//! Intel's own runtimes load and run the files that we write.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use syclbin_tests::fixtures;

use crate::folder::Folder;
use crate::support::{Ran, run};

/// One release of the runtime, and `tests/intel_loader.cpp` built against it.
struct Runtime {
    release: &'static str,
    root: PathBuf,
    loader: PathBuf,
}

static RUNTIMES: LazyLock<[Runtime; 2]> = LazyLock::new(|| ["2025.3", "2026.2"].map(Runtime::new));

/// A line for the loader, and the line that it must print.
type Launch = (String, String);

impl Runtime {
    fn new(release: &'static str) -> Self {
        let tools = env::var_os("SYCLBIN_TOOLS").expect("tests/run sets SYCLBIN_TOOLS");
        let root = Path::new(&tools).join(format!("sycl-{release}"));
        let loader = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("intel_loader-{release}"));
        let mut compiler = Command::new("g++");
        compiler.current_dir(&root).env_remove("LD_LIBRARY_PATH");
        compiler.args(["-std=c++17", "-w", "-Iinclude", "-Wl,-rpath-link,lib", "-o"]).arg(&loader);
        compiler.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/intel_loader.cpp"));
        run(compiler.args(["lib/libsycl.so", "lib/libOpenCL.so.1"]), &[]).exits(0);
        Self { release, root, loader }
    }

    fn load(&self, state: &str, file: &Path, launches: &[Launch]) -> Ran {
        let mut loader = Command::new(&self.loader);
        loader.arg(state).arg(file).env_remove("ONEAPI_DEVICE_SELECTOR");
        loader.env("LD_LIBRARY_PATH", self.root.join("lib"));
        loader.env("OCL_ICD_FILENAMES", self.root.join("lib/libintelocl.so"));
        let lines: String = launches.iter().map(|(line, _)| format!("{line}\n")).collect();
        run(&mut loader, lines.as_bytes())
    }
}

/// The launches of these fixtures that succeed in `expected.json`.
fn launches(names: &[&str]) -> Vec<Launch> {
    let expected = fixtures::expected();
    let runs = names
        .iter()
        .flat_map(|name| expected[&format!("{name}.syclbin")]["runs"].as_array().unwrap());
    let launch = |run: &Value| {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let arguments = Vec::from_iter(run["args"].as_array().unwrap().iter().map(text)).join(" ");
        let line = format!(
            "{} {} {} {arguments}",
            text(&run["kernel"]),
            run["global"][0],
            run["local"][0]
        );
        Some((line, run["output"].as_str()?.replace('\n', "; ")))
    };
    let launches = Vec::from_iter(runs.filter_map(launch));
    assert!(launches.len() >= names.len());
    launches
}

/// For each release, writes a file with `line` and has that release's runtime run it, and then ours.
#[track_caller]
fn check(folder: &Folder, line: &str, launches_of: &[&str]) {
    let launches = launches(launches_of);
    for runtime in &*RUNTIMES {
        folder.make(&format!("{line} --for {} -o @out", runtime.release));
        let report = folder.inspect("@out");
        let ran = runtime.load(report["state"].as_str().unwrap(), &folder.path("out"), &launches);
        let printed = Vec::from_iter(ran.text().lines());
        let wanted = Vec::from_iter(launches.iter().map(|(_, result)| result));
        assert_eq!(printed, wanted, "{line} in {}: {}", runtime.release, ran.stderr);
        ran.exits(0);
    }
    // Our own runtime must agree with them.
    for (launch, result) in &launches {
        let [kernel, global, local, arguments @ ..] =
            &Vec::from_iter(launch.split_whitespace())[..]
        else {
            panic!("{launch:?} is no launch");
        };
        let arguments =
            String::from_iter(arguments.iter().map(|argument| format!(" --arg {argument}")));
        let ran = folder.make(&format!(
            "run @out --device opencl:cpu --kernel {kernel} --global {global} --local {local}{arguments}"
        ));
        assert_eq!(&Vec::from_iter(ran.text().lines()).join("; "), result, "{line}");
    }
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn the_originals_are_refused() {
    let [old, new] = &*RUNTIMES;
    let load = |runtime: &Runtime, state, name, launches_of| {
        runtime.load(state, &fixtures::path(name), &launches(&[launches_of]))
    };
    load(old, "input", "aspects_kind7.syclbin", "aspects").exits(1).says("Unexpected image type");
    load(new, "input", "aspects.syclbin", "aspects").exits(1).says("Unexpected image type");
    load(old, "executable", "iota_x86_64.syclbin", "iota_cpu").exits(1).says("INVALID_BINARY");
    load(old, "input", "concatenated.syclbin", "saxpy_input").exits(1).says("not found");
    load(new, "input", "dead_args_resaved_2026.syclbin", "dead_args").exits(1);
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn files_convert_in_both_directions() {
    let folder = Folder::new();
    check(&folder, "convert aspects.syclbin", &["aspects"]);
    check(&folder, "convert aspects_kind7.syclbin", &["aspects"]);
    let launches = launches(&["aspects"]);
    folder.make("convert aspects.syclbin --for 2026.0 -o @out");
    RUNTIMES[1].load("input", &folder.path("out"), &launches).exits(0).prints("arg0 = 34359738396");
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn repaired_files_run() {
    let folder = Folder::new();
    check(&folder, "convert iota_x86_64.syclbin", &["iota_cpu"]);
    check(&folder, "convert iota_x86_64_spir64.syclbin", &["iota_cpu"]);
    check(&folder, "convert iota_sm80_sm90_spir64.syclbin", &["iota_executable"]);
    check(&folder, "convert dead_args_resaved_2026.syclbin", &["dead_args"]);
    check(&folder, "convert concatenated.syclbin", &["iota_input", "saxpy_input"]);
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn merged_files_run() {
    let folder = Folder::new();
    check(
        &folder,
        "merge aspects_kind7.syclbin multi.syclbin dead_args.syclbin",
        &["aspects", "multi", "dead_args"],
    );
    check(
        &folder,
        "merge iota_pvc.syclbin iota_cpu.syclbin saxpy_cpu.syclbin",
        &["iota_cpu", "saxpy_cpu"],
    );
    check(&folder, "merge import.syclbin export.syclbin", &["import"]);
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn pruned_files_run() {
    let folder = Folder::new();
    check(&folder, "prune multi_3gpu_spir64.syclbin --keep-arch pvc", &["multi_3gpu_spir64"]);
    check(
        &folder,
        "prune aspects_pvc_spir64.syclbin --keep-kernel needs_fp64",
        &["aspects_pvc_spir64"],
    );
    check(&folder, "prune iota_x86_64_spir64.syclbin --drop-ir", &["iota_cpu"]);
    check(&folder, "prune iota_gen_fat.syclbin --keep-arch spirv", &["iota_executable"]);
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn packed_files_run() {
    let folder = Folder::new();
    folder.extract("multi.syclbin", &[0], "spirv");
    folder.extract("saxpy_cpu.syclbin", &[0], "elf");
    check(&folder, "pack @spirv0 --state input", &["multi"]);
    check(&folder, "pack @elf0", &["saxpy_cpu"]);
    check(&folder, "pack libk_old_compress.so", &["from_objects"]);
    check(&folder, "pack app_new --state input", &["from_objects"]);
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn only_the_older_runtime_ignores_ir_beside_native_code() {
    let (folder, [old, new]) = (Folder::new(), &*RUNTIMES);
    let merge = "merge iota_cpu.syclbin saxpy_executable.syclbin -o @out --for";
    let saxpy = launches(&["saxpy_executable"]);
    folder.make(&format!("{merge} 2025.3")).says("warning: oneAPI 2025.3 will not find");
    old.load("executable", &folder.path("out"), &saxpy).exits(1).says("'saxpy' not found");
    assert!(!folder.make(&format!("{merge} 2026.2")).stderr.contains("warning"));
    new.load("executable", &folder.path("out"), &saxpy).exits(0).prints(&saxpy[0].1);
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn built_files_run() {
    let folder = Folder::new();
    for name in ["iota_input", "aspects", "dead_args"] {
        check(&folder, &format!("build {name}.syclbin --device opencl:cpu"), &[name]);
        // With the IR gone, only the driver's code can have given the results.
        folder.write("built", &folder.read("out"));
        check(&folder, "prune @built --drop-ir", &[name]);
    }
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn we_warn_of_exactly_the_executable_imports_that_they_refuse() {
    let (folder, cubes) = (Folder::new(), [("cubes 4 2 i32[4]".to_owned(), String::new())]);
    folder.make("build import.syclbin export.syclbin --device opencl:cpu -o @built");
    for (line, loads) in [
        ("pack import.syclbin export.syclbin --state executable", [false, false]),
        ("convert @built", [true, false]),
        ("prune @built --drop-ir", [true, true]),
    ] {
        for (runtime, loads) in RUNTIMES.iter().zip(loads) {
            let wrote = folder.make(&format!("{line} --for {} -o @out", runtime.release));
            assert_eq!(wrote.stderr.contains("will not load it"), !loads, "{line}");
            let status = i32::from(!loads);
            folder.syclbin(&format!("validate @out --for {}", runtime.release)).exits(status);
            let listed = folder.inspect("@out")["loads_in"].to_string();
            assert_eq!(listed.contains(runtime.release), loads, "{line}");
            runtime.load("executable", &folder.path("out"), &cubes).exits(status);
        }
    }
}
