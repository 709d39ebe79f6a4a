//! The drivers, called with nothing in between.

use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};

use libloading::Library;
use syclbin_runtime::{Kernel, Queue};

type Handle = *mut c_void;

/// Calls a C function whose parameters have the types of these arguments.
macro_rules! call {
    ($library:expr, $name:ident($($arg:expr => $type:ty),*) -> $result:ty) => {
        $library.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name)).unwrap()($($arg),*)
    };
}

/// What is compared with the runtime. Each call waits at its end.
pub(crate) trait Work {
    /// Launches `size` work-items `count` times.
    fn launch(&self, size: usize, count: usize, with_event: bool);

    fn copy(&self, to: usize, from: usize, size: usize);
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
    *mut Handle,
) -> i32;

/// One kernel on an OpenCL device.
pub(crate) struct OpenCl {
    library: Library,
    platform: Handle,
    context: Handle,
    queue: Handle,
    kernel: Handle,
}

impl OpenCl {
    /// Built from SPIR-V on the first CPU device.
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
            Self { library: cl, platform, context, queue, kernel }
        }
    }

    /// With the runtime's objects, which must outlive it.
    pub(crate) fn on(queue: &Queue, kernel: &Kernel) -> Self {
        const PLATFORM: u32 = 0x1031;
        let (device, mut platform) = (queue.device(), null_mut());
        // SAFETY: as in `new`.
        let library = unsafe {
            let cl = Library::new("libOpenCL.so.1").unwrap();
            call!(cl, clGetDeviceInfo(device.native_handle() => Handle, PLATFORM => u32, 8 => usize, &mut platform => *mut Handle, null_mut() => Handle) -> i32);
            cl
        };
        let context = queue.context().native_handle(device).unwrap();
        Self {
            library,
            platform,
            context,
            queue: queue.native_handle().unwrap(),
            kernel: kernel.native_handle(),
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
            self.launch(8, 1, false);
            *out.add(7)
        }
    }
}

impl Work for OpenCl {
    fn launch(&self, size: usize, count: usize, with_event: bool) {
        let (mut event, none) = (null_mut(), null_mut());
        // SAFETY: as in `new`, and the arguments have been set.
        unsafe {
            let enqueue: Enqueue = *self.library.get("clEnqueueNDRangeKernel").unwrap();
            let release: unsafe extern "C" fn(Handle) -> i32 =
                *self.library.get("clReleaseEvent").unwrap();
            for _ in 0..count {
                let place = if with_event { &raw mut event } else { null_mut() };
                assert_eq!(
                    enqueue(self.queue, self.kernel, 1, null(), &size, null(), 0, none, place),
                    0
                );
                if with_event {
                    release(event);
                }
            }
            call!(self.library, clFinish(self.queue => Handle) -> i32);
        }
    }

    fn copy(&self, to: usize, from: usize, size: usize) {
        type Copy =
            unsafe extern "C" fn(Handle, u32, usize, usize, usize, u32, Handle, Handle) -> i32;
        let name = c"clEnqueueMemcpyINTEL".as_ptr();
        // SAFETY: that is the extension's signature, and both buffers have this size.
        unsafe {
            let copy = call!(self.library, clGetExtensionFunctionAddressForPlatform(self.platform => Handle, name => *const c_char) -> Option<Copy>);
            assert_eq!(copy.unwrap()(self.queue, 1, to, from, size, 0, null_mut(), null_mut()), 0);
        }
    }
}

type LaunchKernel =
    unsafe extern "C" fn(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, Handle, Handle) -> i32;

/// One kernel without parameters on a CUDA device.
pub(crate) struct Cuda {
    library: Library,
    context: Handle,
    stream: Handle,
    kernel: Handle,
    /// The cheapest kind: made once, and without timing.
    event: Handle,
}

impl Cuda {
    /// With the runtime's objects, which must outlive it.
    pub(crate) fn on(queue: &Queue, kernel: &Kernel) -> Self {
        const NO_TIMING: u32 = 2;
        let (context, mut event) =
            (queue.context().native_handle(queue.device()).unwrap(), null_mut());
        // SAFETY: these are the driver API's signatures, and every pointer outlives its call.
        let library = unsafe {
            let cu = Library::new("libcuda.so.1").unwrap();
            call!(cu, cuCtxSetCurrent(context => Handle) -> i32);
            assert_eq!(
                call!(cu, cuEventCreate(&mut event => *mut Handle, NO_TIMING => u32) -> i32),
                0
            );
            call!(cu, cuCtxSetCurrent(null_mut() => Handle) -> i32);
            cu
        };
        Self {
            library,
            context,
            stream: queue.native_handle().unwrap(),
            kernel: kernel.native_handle(),
            event,
        }
    }

    /// Submits and waits. It leaves no context current, as the other side would have none.
    fn run(&self, submit: impl FnOnce()) {
        // SAFETY: as in `on`.
        unsafe {
            call!(self.library, cuCtxSetCurrent(self.context => Handle) -> i32);
            submit();
            call!(self.library, cuStreamSynchronize(self.stream => Handle) -> i32);
            call!(self.library, cuCtxSetCurrent(null_mut() => Handle) -> i32);
        }
    }
}

impl Work for Cuda {
    fn launch(&self, size: usize, count: usize, with_event: bool) {
        // SAFETY: as in `on`, and the kernel has no parameters.
        self.run(|| unsafe {
            let launch: LaunchKernel = *self.library.get("cuLaunchKernel").unwrap();
            let record: unsafe extern "C" fn(Handle, Handle) -> i32 =
                *self.library.get("cuEventRecord").unwrap();
            for _ in 0..count {
                let none = null_mut();
                assert_eq!(
                    launch(self.kernel, 1, 1, 1, size as u32, 1, 1, 0, self.stream, none, none),
                    0
                );
                assert!(!with_event || record(self.event, self.stream) == 0);
            }
        });
    }

    fn copy(&self, to: usize, from: usize, size: usize) {
        // SAFETY: as in `on`, and both buffers have this size.
        self.run(|| unsafe {
            let status = call!(self.library, cuMemcpyAsync(to => usize, from => usize, size => usize, self.stream => Handle) -> i32);
            assert_eq!(status, 0);
        });
    }
}
