//! Backend content, and bundles saved as files.

use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};

use syclbin::payload::PayloadKind;
use syclbin::validate;
use syclbin_runtime::{CodeFile, Input};

use super::*;

type Handle = *mut c_void;

/// Loads `binary` with nothing but the driver's C interface, and runs a kernel that takes one
/// pointer to an integer.
fn run_raw(binary: &[u8], kernel: &str) -> i32 {
    // SAFETY: these are OpenCL 2.0's signatures, and every pointer outlives its call.
    unsafe {
        let library = libloading::Library::new("libOpenCL.so.1").unwrap();
        macro_rules! cl {
            ($name:ident($($arg:expr => $type:ty),*) -> $result:ty) => {
                library.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name)).unwrap()($($arg),*)
            };
        }
        let (mut platform, mut device, mut status) = (null_mut(), null_mut(), -1);
        cl!(clGetPlatformIDs(1 => u32, &mut platform => *mut Handle, null_mut() => *mut u32) -> i32);
        cl!(clGetDeviceIDs(platform => Handle, 2 => u64, 1 => u32, &mut device => *mut Handle, null_mut() => *mut u32) -> i32);
        let context = cl!(clCreateContext(null() => *const isize, 1 => u32, &device => *const Handle, null_mut() => Handle, null_mut() => Handle, null_mut() => *mut i32) -> Handle);
        let program = cl!(clCreateProgramWithBinary(context => Handle, 1 => u32, &device => *const Handle, &binary.len() => *const usize, &binary.as_ptr() => *const *const u8, null_mut() => *mut i32, &mut status => *mut i32) -> Handle);
        assert_eq!(status, 0);
        assert_eq!(
            cl!(clBuildProgram(program => Handle, 0 => u32, null() => *const Handle, null() => *const c_char, null_mut() => Handle, null_mut() => Handle) -> i32),
            0
        );
        let name = CString::new(kernel).unwrap();
        let kernel = cl!(clCreateKernel(program => Handle, name.as_ptr() => *const c_char, null_mut() => *mut i32) -> Handle);
        let queue = cl!(clCreateCommandQueueWithProperties(context => Handle, device => Handle, null() => *const u64, null_mut() => *mut i32) -> Handle);
        let out = cl!(clSVMAlloc(context => Handle, 1 | 1 << 10 => u64, 4 => usize, 0 => u32) -> *mut i32);
        assert_eq!(
            cl!(clSetKernelArgSVMPointer(kernel => Handle, 0 => u32, out => *mut i32) -> i32),
            0
        );
        assert_eq!(
            cl!(clEnqueueNDRangeKernel(queue => Handle, kernel => Handle, 1 => u32, null() => *const usize, &1 => *const usize, null() => *const usize, 0 => u32, null_mut() => Handle, null_mut() => Handle) -> i32),
            0
        );
        cl!(clFinish(queue => Handle) -> i32);
        *out
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn native_code_from_a_syclbin_and_from_source_runs_on_the_raw_driver() {
    let context = context();
    let source = KernelBundle::opencl_c(&context, FILL, "-DVALUE=9").build().unwrap();
    for (bundle, kernel, result) in
        [(built(&context, "multi"), "__sycl_kernel_answer", 42), (source, "fill", 9)]
    {
        let code = bundle.images()[0].native_code().unwrap();
        assert_eq!(PayloadKind::of(&code), PayloadKind::OpenClCpu);
        assert_eq!(run_raw(&code, kernel), result);
        assert_eq!(code.as_ptr(), bundle.images()[0].native_code().unwrap().as_ptr());
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn stored_native_code_comes_back_untouched() {
    let image = &built(&context(), "iota_x86_64_spir64").images()[0];
    assert_eq!(*image.native_code().unwrap(), *image.stored().unwrap().image().stored());
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_sub_device_of_the_context_runs_kernels_and_returns_native_code() {
    let context = context();
    let part = cpu().sub_devices().unwrap().pop().unwrap();
    assert_eq!(part.parent(), Some(&cpu()));
    let bundle = built(&context, "multi");
    assert_eq!(
        results::<i32>(&context, &bundle.kernel_for("answer", &part).unwrap(), &[], 1),
        [42]
    );
    let code = bundle.images()[0].native_code_for(&part).unwrap();
    assert_eq!(run_raw(&code, "__sycl_kernel_answer"), 42);
    assert!(bundle.with_devices(&[part]).unwrap().kernel_for("answer", &cpu()).is_err());
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_saved_executable_keeps_its_true_labels_through_round_trips() {
    let context = context();
    let mut bundle = built(&context, "saxpy_pvc_dg2_spir64");
    let mut files = Vec::new();
    for _ in 0..3 {
        files.push(bundle.to_syclbin().unwrap());
        let file = CodeFile::from_bytes("saved", files.last().unwrap().clone()).unwrap();
        assert!(validate::check(file.binary()).is_empty());
        let labels = file.binary().images().map(|image| image.labels().unwrap());
        let targets =
            Vec::from_iter(labels.map(|labels| labels.target.unwrap().replace("-unknown", "")));
        assert_eq!(targets, ["spir64_gen", "spir64_gen", "spir64", "spir64_x86_64"]);
        bundle = KernelBundle::new(&context, &file).unwrap();
    }
    assert!(files[0] == files[1] && files[1] == files[2]);
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn bundles_of_every_state_can_be_saved() {
    let context = context();
    let reopen = |bytes: syclbin_runtime::Result<Vec<u8>>| {
        CodeFile::from_bytes("saved", bytes.unwrap()).unwrap()
    };
    let input: KernelBundle<Input> = load(&context, "multi_per_kernel");
    let answer = input.filter(|image| image.property_text().mentions("answer"));
    let object = KernelBundle::new(&context, &reopen(answer.compile().to_syclbin())).unwrap();
    let linked = KernelBundle::link(&[&object]).unwrap();
    assert_eq!((linked.kernel_names().len(), integers(&linked, "answer", 1)), (1, vec![42]));

    let source = KernelBundle::opencl_c(&context, FILL, "-DVALUE=9");
    assert!(source.compile().to_syclbin().is_err());
    let saved = reopen(source.build().unwrap().to_syclbin());
    assert_eq!(integers(&KernelBundle::new(&context, &saved).unwrap(), "fill", 1), [9]);
}
