//! Work in flight on real drivers. Each check is a test on every backend that executes kernels here.
#![allow(unsafe_code, reason = "the tests launch kernels")]

mod events;
mod lifetimes;
mod memory;
mod values;

use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use syclbin_runtime::{
    Arg, Backend, Buffer, CodeFile, Context, Device, DeviceKind, ErrorKind, Event, Executable,
    KernelBundle, Launch, MemoryKind, Queue, Selector, Slice,
};
use syclbin_tests::fixtures;

/// Makes a test of each check, for the device that the selector names.
macro_rules! on_each_backend {
    ($($check:ident),+ $(,)?) => {
        on_each_backend!(@ opencl, "opencl:cpu", "needs the OpenCL CPU driver", $($check),+);
        on_each_backend!(@ cuda_on_nvidia, "cuda:0", "needs an NVIDIA GPU", $($check),+);
        on_each_backend!(@ offload_on_nvidia, "offload:gpu", "needs an NVIDIA GPU", $($check),+);
    };
    (@ $module:ident, $selector:literal, $why:literal, $($check:ident),+) => {
        mod $module {
            $(#[test]
            #[ignore = $why]
            fn $check() {
                super::$check(&super::Bench::on($selector));
            })+
        }
    };
}

use on_each_backend;

struct Bench {
    device: Device,
    /// That of `work.cpp`.
    bundle: KernelBundle<Executable>,
    queue: Queue,
    /// A kernel at a closed gate holds a whole core, so these tests take turns.
    _turn: MutexGuard<'static, ()>,
}

impl Bench {
    fn on(selector: &str) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let device = selector.parse::<Selector>().unwrap().device_for(&[], None).unwrap();
        let context = Context::new(&device);
        let queue = Queue::new(&context, &device).unwrap();
        Self { device, bundle: load(&context, "work"), queue, _turn: turn }
    }

    fn context(&self) -> &Context {
        self.queue.context()
    }

    fn is_gpu(&self) -> bool {
        self.device.info().kind() == DeviceKind::Gpu
    }

    /// A fixture that has one file for SPIR-V and one for NVIDIA's GPUs.
    fn load_for_device(&self, context: &Context, name: &str) -> KernelBundle<Executable> {
        load(context, &format!("{name}{}", if self.is_gpu() { "_sm90" } else { "" }))
    }

    fn another_queue(&self) -> Queue {
        Queue::new(self.context(), &self.device).unwrap()
    }

    fn add(&self, queue: &Queue, values: &Slice<i32>, amount: i32) -> Event {
        let launch = Launch::new(values.len()).arg(values).arg(amount);
        // SAFETY: each work-item changes its own element.
        unsafe { queue.launch_with_event(&self.bundle.kernel("add").unwrap(), &launch) }.unwrap()
    }

    /// Holds up `queue` until the gate is opened, which sets `out[0]` to 1.
    fn gate(&self, queue: &Queue, out: &Slice<i32>) -> Gate {
        // A driver may have to stop all kernels to load another.
        let ([gated, _], flag) = (
            ["gated", "add"].map(|name| self.bundle.kernel(name).unwrap()),
            queue.alloc::<i32>(MemoryKind::Host, 1).unwrap(),
        );
        let patience: i64 = if self.is_gpu() { 5_000_000 } else { 30_000_000_000 };
        let launch = Launch::new(1).arg(&flag).arg(out).arg(patience);
        // SAFETY: it reads one integer and writes another.
        let event = unsafe { queue.launch_with_event(&gated, &launch) }.unwrap();
        drop(launch);
        Gate { flag, event }
    }
}

struct Gate {
    flag: Buffer<i32>,
    event: Event,
}

impl Gate {
    /// Fails if the kernel has given up, as something must have waited for it.
    #[track_caller]
    fn open(&self) {
        assert!(!self.event.is_complete().unwrap(), "something waited for the queue");
        let flag = std::ptr::with_exposed_provenance_mut(self.flag.address());
        // SAFETY: it is an aligned integer in host memory, which the kernel only reads.
        unsafe { AtomicI32::from_ptr(flag) }.store(1, Ordering::SeqCst);
    }
}

fn load(context: &Context, name: &str) -> KernelBundle<Executable> {
    let file = CodeFile::from_bytes(name, fixtures::case(&format!("{name}.syclbin"))).unwrap();
    KernelBundle::from_files(context, &[file]).unwrap()
}
