//! SYCL C++ and OpenCL C.

use syclbin_runtime::{
    Backend, CodeFile, Context, Device, Executable, KernelBundle, Launch, MemoryKind, Object,
    Queue, SyclSource,
};
use syclbin_tests::fixtures;

use super::{Project, SMALL_KERNEL, tool};
use crate::support::run;

const FEATURES: &str = r#"
#include <sycl/sycl.hpp>
#include <cmath>
#include "inner/factor.h"
namespace ext = sycl::ext::oneapi;
#define KERNEL SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((ext::experimental::nd_range_kernel<1>))
#define ID ext::this_work_item::get_nd_item<1>().get_global_linear_id()
ext::experimental::device_global<int> bias{5};
template <typename T> KERNEL void scale(T *p) { p[ID] = ID * FACTOR + OFFSET + bias.get(); }
extern "C" KERNEL void plain(int *p) { p[ID] = ID + std::exp(float(p[ID])); }
"#;

fn results(bundle: &KernelBundle<Executable>, name: &str) -> Vec<i32> {
    let kernel = bundle.kernel(name).unwrap();
    let queue = Queue::new(bundle.context(), kernel.device()).unwrap();
    let values = queue.alloc::<i32>(MemoryKind::Shared, 4).unwrap();
    // SAFETY: each work-item writes its own element.
    #[allow(unsafe_code, reason = "it launches a kernel")]
    unsafe { queue.launch(&kernel, &Launch::new(4).arg(&values)) }.unwrap();
    queue.read(&values).unwrap()
}

/// As [`results`], for native code and through OpenCL alone.
#[allow(unsafe_code, reason = "it launches a kernel")]
fn on_the_raw_driver(code: &[u8], symbol: &str) -> [i32; 4] {
    use opencl3::{command_queue, context, device, kernel, memory, program, types};
    let cpu = device::Device::new(device::get_all_devices(device::CL_DEVICE_TYPE_CPU).unwrap()[0]);
    let context = context::Context::from_device(&cpu).unwrap();
    let program = program::Program::create_and_build_from_binary(&context, &[code], "").unwrap();
    let kernel = kernel::Kernel::create(&program, symbol).unwrap();
    let queue = command_queue::CommandQueue::create_default(&context, 0).unwrap();
    let mut values = [0; 4];
    // SAFETY: the buffer is a copy of `values`, and each work-item writes its own element.
    unsafe {
        let (flags, start) = (memory::CL_MEM_COPY_HOST_PTR, values.as_mut_ptr().cast());
        let buffer = memory::Buffer::<i32>::create(&context, flags, 4, start).unwrap();
        let mut launch = kernel::ExecuteKernel::new(&kernel);
        launch.set_arg(&buffer).set_global_work_size(4).enqueue_nd_range(&queue).unwrap();
        queue.enqueue_read_buffer(&buffer, types::CL_BLOCKING, 0, &mut values, &[]).unwrap();
    }
    values
}

fn cpu() -> Context {
    let devices = Device::of(Backend::OpenCl).unwrap();
    Context::new(devices.iter().find(|it| it.info().kind().to_string() == "cpu").unwrap())
}

#[test]
#[ignore = "needs libsycl-jit"]
fn a_template_a_header_in_memory_and_a_global_compile_run_and_save() {
    let source =
        SyclSource::new("features.cpp", FEATURES).include("inner/factor.h", "#define FACTOR 3");
    let source = source.option("-DOFFSET=1").option("-std=c++20").register("scale<int>");
    let context = cpu();
    let built = KernelBundle::sycl(&context, &source).unwrap().build().unwrap();
    assert_eq!(built.kernel_names().len(), 2);
    let saved = CodeFile::from_bytes("saved", built.to_syclbin().unwrap()).unwrap();
    let reloaded = KernelBundle::<Executable>::new(&context, &saved).unwrap();
    for bundle in [&built, &reloaded] {
        assert_eq!(results(bundle, "plain"), [1, 2, 3, 4]);
        assert_eq!(results(bundle, "scale<int>"), [6, 9, 12, 15]);
    }
    let image = built.images().into_iter().find(|it| it.kernel_names().concat().contains("plain"));
    let code = image.unwrap().native_code().unwrap();
    assert_eq!(on_the_raw_driver(&code, "__sycl_kernel_plain"), [1, 2, 3, 4]);
}

#[test]
#[ignore = "needs libsycl-jit"]
fn source_links_with_a_syclbin_in_both_directions() {
    let context = cpu();
    for (source, file) in [("import", "export"), ("export", "import")] {
        let source = SyclSource::file(fixtures::root().join(format!("src/{source}.cpp")));
        let compiled = KernelBundle::sycl(&context, &source).unwrap().compile();
        let path = fixtures::path(&format!("{file}.syclbin"));
        let stored = KernelBundle::<Object>::open(&context, path).unwrap();
        assert_eq!(
            results(&KernelBundle::link(&[&compiled, &stored]).unwrap(), "cubes"),
            [1, 2, 9, 28]
        );
    }
}

#[test]
#[ignore = "needs libsycl-jit"]
fn errors_warnings_and_crashes_are_the_compilers_own() {
    let project = Project::new();
    let line = "run @k.cpp --kernel k --global 1 --arg i32[1]";
    project.write("k.cpp", SMALL_KERNEL);
    project.syclbin(line).exits(1).says("k.cpp:3:27: error: use of undeclared identifier 'VALUE'");
    project.write("k.cpp", &format!("#warning mind\n#define VALUE 2{SMALL_KERNEL}"));
    for _ in 0..2 {
        project.syclbin(line).exits(0).says("k.cpp:1:2: warning: mind").prints("arg0 = 2");
    }
    project.syclbin("build @k.cpp -o @k.cpp").exits(2);
    project.write("k.cpp", "#pragma clang __debug crash\n");
    project.syclbin(line).exits(1).says("crashed");
}

#[test]
#[ignore = "needs libsycl-jit"]
fn an_unknown_version_is_refused_by_name() {
    let project = Project::new();
    project.write("k.cpp", "");
    project.write("libsycl-jit.so.99.1", "");
    let with = |line: &str| {
        let library = project.files.path("libsycl-jit.so.99.1");
        run(project.command(line).env("SYCLBIN_SYCL_COMPILER", library), &[])
    };
    with("build @k.cpp -o @out").exits(1).says("not for 99.1").says("pip install intel-sycl-rt");
    with("devices").exits(0).prints("not for 99.1");
    let listed = &project.syclbin("devices --json").json()["compilers"][0];
    assert!(listed["name"] == "libsycl-jit" && listed["refusal"].is_null(), "{listed}");
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn opencl_c_finds_its_headers_and_links_with_a_syclbin() {
    let project = Project::new();
    let source = "#include \"a.h\"\n#include <b.h>\nint plus_one(int);\n\
        kernel void k(global int *out) { *out = plus_one(A + B + C); }";
    project.write("k.cl", source);
    project.write("more/b.h", "#define B 20");
    let line = "run @k.cl export.syclbin -I @more --kernel k --global 1 --arg i32[1]";
    for a in [1, 2] {
        project.write("a.h", &format!("#define A {a}00"));
        project.syclbin(&format!("{line} -D C=3")).exits(0).prints(&format!("arg0 = {a}24"));
    }
    project.syclbin(line).exits(1).says("k.cl:4:").says("undeclared identifier 'C'");
    project.write("UPPER.CL", source);
    project.syclbin(&format!("{} -D C=3", line.replace("k.cl", "UPPER.CL"))).prints("arg0 = 224");
}

#[test]
#[ignore = "needs libsycl-jit"]
fn intels_runtime_runs_a_file_that_was_built_from_source() {
    let project = Project::new();
    project.syclbin("build ../src/iota.cpp -o @iota.syclbin").exits(0);
    let mut compiler = std::process::Command::new("g++");
    compiler.current_dir(tool("sycl-2026.2")).env_remove("LD_LIBRARY_PATH");
    compiler.args(["-std=c++17", "-w", "-Iinclude", "-Wl,-rpath-link,lib", "-o"]);
    compiler
        .arg(project.files.path("intel"))
        .arg(fixtures::root().join("../benches/peers/intel.cpp"));
    run(compiler.arg("lib/libsycl.so"), &[]).exits(0);
    let mut intel = std::process::Command::new(project.files.path("intel"));
    intel.args(["first", "iota.syclbin", "iota"]).current_dir(project.files.path(""));
    run(intel.env("ONEAPI_DEVICE_SELECTOR", "opencl:cpu"), &[]).exits(0).prints("9.5");
}
