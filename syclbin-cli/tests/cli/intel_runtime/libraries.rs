//! A host program gives the same results with a library that was rewritten.

use std::process::Command;
use std::sync::LazyLock;

use syclbin_tests::fixtures;

use super::{RUNTIMES, Runtime};
use crate::folder::Folder;
use crate::support::{Ran, run};

const RESULTS: &str = "plain 42\nmath -916\nchecked 916\nbfloat 916\nbundled 917\nconstant 30\n\
                       constant 70\nshared global 105\nown global 105\n";

const FILES: [&str; 4] = ["libkinds.so", "libkinds_relr.so", "kinds_pie", "kinds_fixed"];

static HOST: LazyLock<String> = LazyLock::new(|| {
    let host = concat!(env!("CARGO_TARGET_TMPDIR"), "/kinds-host");
    let mut compiler = Command::new("gcc");
    compiler.arg(fixtures::root().join("linked/src/host.c")).args(["-o", host]);
    run(compiler.env_remove("LD_LIBRARY_PATH"), &[]).exits(0);
    host.to_owned()
});

/// The release that the fixtures were compiled for.
fn runtime() -> &'static Runtime {
    &RUNTIMES[0]
}

/// A copy of a fixture, which is changed in place.
struct Subject {
    folder: Folder,
    name: &'static str,
}

impl Subject {
    fn of(name: &'static str) -> Self {
        let folder = Folder::new();
        folder.make(&format!("prune ../linked/{name} --keep-arch x86_64 -o @file"));
        Self { folder, name }
    }

    fn edit(&self, command: &str, options: &str) -> Ran {
        let mut command = self.folder.command(&format!("{command} @file {options} -o @file"));
        runtime().lend_driver(&mut command);
        run(&mut command, &[]).exits(0)
    }

    fn size(&self) -> usize {
        self.folder.read("file").len()
    }

    /// Runs a tool of `tests/install` or of the system on it.
    fn pass_through(&self, tool: &str, arguments: &[&str]) {
        let ran =
            run(Command::new(tool).args(arguments).arg(self.folder.path("file")), &[]).exits(0);
        assert_eq!(ran.stderr, "", "{tool} on {}", self.name);
    }

    /// What a library prints when the host runs its kernels.
    fn output(&self) -> String {
        let (mut host, file) = (Command::new(&*HOST), self.folder.path("file"));
        runtime().lend_driver(host.arg(file).env_remove("ONEAPI_DEVICE_SELECTOR"));
        run(&mut host, &[]).exits(0).text().to_owned()
    }

    /// Checks its results, and returns how many programs the driver had to compile.
    #[track_caller]
    fn compiles(&self) -> usize {
        let file = self.folder.path("file");
        let mut program =
            Command::new(if self.name.ends_with(".so") { HOST.as_ref() } else { file.as_path() });
        runtime().lend_driver(program.arg(&file).env_remove("ONEAPI_DEVICE_SELECTOR"));
        let ran = run(program.env("SYCL_UR_TRACE", "2"), &[]).exits(0);
        let is_result =
            |line: &&str| RESULTS.lines().any(|it| line.split(' ').next() == it.split(' ').next());
        let results = Vec::from_iter(ran.text().lines().filter(is_result));
        assert_eq!(results, Vec::from_iter(RESULTS.lines()), "{}", self.name);
        format!("{}{}", ran.text(), ran.stderr).matches("<--- urProgramCreateWithIL").count()
    }
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn compressed_precompiled_and_pruned_files_give_the_same_results() {
    for name in FILES {
        let (subject, original) =
            (Subject::of(name), fixtures::read(&format!("../linked/{name}")).len());
        subject.edit("prune", "--compress");
        assert!(subject.size() < original && subject.compiles() == 10, "{name}");

        let subject = Subject::of(name);
        let built = subject.edit("build", "--device opencl:cpu").says("native code to 7 images");
        built
            .says("left 1 image as IR: the host would write a device_image_scope")
            .says("the file now needs");
        // The image-scope global's kernel, and the one that reads a constant, with each value.
        assert_eq!(subject.compiles(), 3, "{name}");

        let before = subject.size();
        subject.edit("prune", "--drop-ir").says("specialization constants need it");
        assert!(subject.size() < before && subject.compiles() == 3, "{name}");
        subject.folder.make("validate --strict @file");
    }
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn the_compilers_own_native_code_or_its_spirv_can_go() {
    for (options, compiles) in [("--drop-ir", 0), ("--keep-arch spirv", 10)] {
        let subject = Subject::of("libkinds_aot.so");
        subject.edit("prune", options);
        assert_eq!(subject.compiles(), compiles, "{options}");
    }
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn host_code_can_still_build_its_kernel_bundle() {
    let subject = Subject::of("libbuilt.so");
    subject.edit("prune", "--drop-ir").says("builds kernel bundles");
    assert_eq!(subject.output(), "built 42\n");
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn the_headers_still_find_their_kernels() {
    let subject = Subject::of("libheaders.so");
    let kept = "--keep-kernel Named --keep-kernel Functor --keep-kernel Sum";
    subject.edit("prune", kept).says("dropped");
    assert_eq!(subject.output(), "last 64\nlast 4099\nsum 9\n");
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn an_image_with_a_kernel_and_an_export_is_precompiled() {
    let subject = Subject::of("libboth.so");
    subject.edit("build", "").says("added native code to 1 image");
    assert_eq!(subject.output(), "tripled 42\n");
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn rewritten_files_survive_other_tools_and_further_rewrites() {
    for name in FILES {
        let subject = Subject::of(name);
        subject.edit("build", "--device opencl:cpu");
        subject.pass_through("strip", &[]);
        subject.edit("prune", "--drop-ir");
        subject.pass_through("llvm-strip", &[]);
        subject.pass_through("patchelf", &["--set-rpath", "/a/path/that/needs/more/room"]);
        assert_eq!(subject.compiles(), 3, "{name}");
        subject.edit("prune", "--compress");
        subject.pass_through("readelf", &["--all"]);
        assert_eq!(subject.compiles(), 3, "{name}");
    }
}

/// As `auditwheel repair --strip` does. These tools break `kinds_fixed` as the linker wrote it.
#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn rewritten_files_survive_two_runs_of_patchelf_and_then_strip() {
    for name in FILES.into_iter().filter(|&name| name != "kinds_fixed") {
        let subject = Subject::of(name);
        subject.edit("build", "--device opencl:cpu");
        subject.edit("prune", "--compress");
        subject.pass_through("patchelf", &["--set-rpath", "/a/path/that/needs/more/room"]);
        subject.pass_through("patchelf", &["--add-needed", "libdl.so.2"]);
        subject.pass_through("strip", &[]);
        assert_eq!(subject.compiles(), 3, "{name}");
    }
}

#[test]
#[ignore = "needs Intel's SYCL runtimes"]
fn constants_keep_their_ir_where_another_tool_has_precompiled_it() {
    let subject = Subject::of("libkinds.so");
    subject.edit("build", "--device opencl:cpu");
    let mut file = subject.folder.read("file");
    let mark = b"specConstsReplacedWithDefault";
    let at = file.windows(mark.len()).position(|window| window == mark).unwrap();
    file[at] = b'x';
    subject.folder.write("file", &file);
    subject.edit("prune", "--drop-ir").says("specialization constants need it");
    assert_eq!(subject.compiles(), 3);
}
