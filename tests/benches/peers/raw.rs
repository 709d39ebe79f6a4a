//! The drivers, called with nothing in between.

use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};

use libloading::Library;

type Handle = *mut c_void;

/// Calls a C function whose parameters have the types of these arguments.
macro_rules! call {
    ($library:expr, $name:ident($($arg:expr => $type:ty),*) -> $result:ty) => {
        $library.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name)).unwrap()($($arg),*)
    };
}

type Enqueue = unsafe extern "C" fn(
    Handle,
    Handle,
    u32,
    *const usize,
    *const usize,
    *const usize,
    u32,
    Handle,
    Handle,
) -> i32;

/// One kernel on the first OpenCL CPU device.
pub(crate) struct OpenCl {
    library: Library,
    context: Handle,
    queue: Handle,
    kernel: Handle,
}

impl OpenCl {
    pub(crate) fn new(spirv: &[u8], kernel: &str) -> Self {
        const CPU: u64 = 2;
        let name = CString::new(kernel).unwrap();
        // SAFETY: these are OpenCL 2.1's signatures, and every pointer outlives its call.
        unsafe {
            let cl = Library::new("libOpenCL.so.1").unwrap();
            let (mut platform, mut device, none) = (null_mut(), null_mut(), null_mut());
            call!(cl, clGetPlatformIDs(1 => u32, &mut platform => *mut Handle, none => Handle) -> i32);
            call!(cl, clGetDeviceIDs(platform => Handle, CPU => u64, 1 => u32, &mut device => *mut Handle, none => Handle) -> i32);
            let context = call!(cl, clCreateContext(none => Handle, 1 => u32, &device => *const Handle, none => Handle, none => Handle, none => Handle) -> Handle);
            let program = call!(cl, clCreateProgramWithIL(context => Handle, spirv.as_ptr() => *const u8, spirv.len() => usize, none => Handle) -> Handle);
            call!(cl, clBuildProgram(program => Handle, 0 => u32, none => Handle, none => Handle, none => Handle, none => Handle) -> i32);
            let kernel = call!(cl, clCreateKernel(program => Handle, name.as_ptr() => *const c_char, none => Handle) -> Handle);
            let queue = call!(cl, clCreateCommandQueueWithProperties(context => Handle, device => Handle, none => Handle, none => Handle) -> Handle);
            assert!(!kernel.is_null() && !queue.is_null());
            Self { library: cl, context, queue, kernel }
        }
    }

    /// Launches the kernel `count` times, and waits.
    pub(crate) fn launch(&self, size: usize, count: usize) {
        // SAFETY: as in `new`, and the arguments have been set.
        unsafe {
            let enqueue: Enqueue = *self.library.get("clEnqueueNDRangeKernel").unwrap();
            for _ in 0..count {
                let none = null_mut();
                assert_eq!(
                    enqueue(self.queue, self.kernel, 1, null(), &size, null(), 0, none, none),
                    0
                );
            }
            call!(self.library, clFinish(self.queue => Handle) -> i32);
        }
    }

    /// Runs `iota` on eight floats, and returns the last.
    pub(crate) fn iota(&self) -> f32 {
        const FINE_GRAINED: u64 = 1 | 1 << 10;
        // SAFETY: as in `new`, and the kernel writes eight floats.
        unsafe {
            let cl = &self.library;
            let out = call!(cl, clSVMAlloc(self.context => Handle, FINE_GRAINED => u64, 32 => usize, 0 => u32) -> *mut f32);
            call!(cl, clSetKernelArg(self.kernel => Handle, 0 => u32, 4 => usize, &2.5 => *const f32) -> i32);
            call!(cl, clSetKernelArgSVMPointer(self.kernel => Handle, 1 => u32, out => *mut f32) -> i32);
            self.launch(8, 1);
            *out.add(7)
        }
    }
}

type LaunchKernel =
    unsafe extern "C" fn(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, Handle, Handle) -> i32;

/// One kernel without parameters on the first CUDA device.
pub(crate) struct Cuda {
    library: Library,
    context: Handle,
    stream: Handle,
    kernel: Handle,
}

impl Cuda {
    pub(crate) fn new(fatbin: &[u8], kernel: &str) -> Self {
        const NON_BLOCKING: u32 = 1;
        let (name, aligned) = (CString::new(kernel).unwrap(), fatbin.to_vec());
        // SAFETY: these are the driver API's signatures, and every pointer outlives its call.
        unsafe {
            let cu = Library::new("libcuda.so.1").unwrap();
            let [mut context, mut module, mut kernel, mut stream] = [null_mut(); 4];
            let statuses = [
                call!(cu, cuInit(0 => u32) -> i32),
                call!(cu, cuDevicePrimaryCtxRetain(&mut context => *mut Handle, 0 => i32) -> i32),
                call!(cu, cuCtxSetCurrent(context => Handle) -> i32),
                call!(cu, cuModuleLoadData(&mut module => *mut Handle, aligned.as_ptr() => *const u8) -> i32),
                call!(cu, cuModuleGetFunction(&mut kernel => *mut Handle, module => Handle, name.as_ptr() => *const c_char) -> i32),
                call!(cu, cuStreamCreate(&mut stream => *mut Handle, NON_BLOCKING => u32) -> i32),
            ];
            assert_eq!(statuses, [0; 6]);
            Self { library: cu, context, stream, kernel }
        }
    }

    /// Launches one work-item `count` times, and waits. It leaves no context current, as the other
    /// side would have none.
    pub(crate) fn launch(&self, count: usize) {
        // SAFETY: as in `new`, and the kernel has no parameters.
        unsafe {
            let launch: LaunchKernel = *self.library.get("cuLaunchKernel").unwrap();
            call!(self.library, cuCtxSetCurrent(self.context => Handle) -> i32);
            for _ in 0..count {
                let none = null_mut();
                assert_eq!(launch(self.kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, none, none), 0);
            }
            call!(self.library, cuStreamSynchronize(self.stream => Handle) -> i32);
            call!(self.library, cuCtxSetCurrent(null_mut() => Handle) -> i32);
        }
    }
}
