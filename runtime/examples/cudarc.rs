//! Runs a SYCL kernel in `cudarc`'s context and streams, on its memory, and lets it read ours.
//! Give it `tests/fixtures/files/saxpy_sm90.syclbin`.
#![allow(unsafe_code, reason = "it shares a driver's handles, and launches foreign code")]

use std::sync::Arc;

use cudarc::driver::{CudaContext, DevicePtr, result};
use syclbin_runtime::{Arg, Backend, Context, Device, Executable, KernelBundle};
use syclbin_runtime::{Launch, MemoryKind, Queue};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: cudarc FILE")?;
    let theirs = CudaContext::new(0)?;
    let device = Device::from_native(Backend::Cuda, theirs.cu_device() as _)?;
    // SAFETY: it is that device's context, and its owner goes with it.
    let context =
        unsafe { Context::from_native(&device, theirs.cu_ctx().cast(), Arc::clone(&theirs)) }?;
    let saxpy = KernelBundle::<Executable>::open(&context, path)?.kernel("saxpy")?;

    for stream in [theirs.default_stream(), theirs.new_stream()?] {
        // SAFETY: it is a stream of that context, and its owner goes with it.
        let queue = unsafe {
            Queue::from_native(&context, &device, stream.cu_stream().cast(), Arc::clone(&stream))
        }?;
        let x = queue.alloc_from(MemoryKind::Device, &[1.0_f32, 2.0, 3.0])?;
        let y = stream.clone_htod(&[10.0_f32, 20.0, 30.0])?;
        let (address, in_use) = y.device_ptr(&stream);
        let launch = Launch::new(3).arg(3).arg(2.0_f32).arg(&x).arg(Arg::pointer(address as usize));
        // SAFETY: saxpy(int n, float a, float *x, float *y) stays within `n` elements.
        unsafe { queue.launch(&saxpy, &launch) }?;
        drop(in_use);

        // One stream keeps both libraries' work in order.
        let (sums, mut ours) = (stream.clone_dtoh(&y)?, [0.0_f32; 3]);
        // SAFETY: the buffer holds three floats.
        unsafe { result::memcpy_dtoh_sync(&mut ours, x.address() as u64) }?;
        assert_eq!((&sums[..], ours), (&[12.0, 24.0, 36.0][..], [1.0, 2.0, 3.0]));
        println!("{device}, stream {:?}: {sums:?}", stream.cu_stream());
    }
    Ok(())
}
