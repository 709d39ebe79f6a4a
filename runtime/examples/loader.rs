//! Runs `iota` from a file, on the device that suits it best.
#![allow(unsafe_code, reason = "a launch runs foreign code")]

use syclbin_runtime::{CodeFile, Context, Device, Executable, KernelBundle};
use syclbin_runtime::{Launch, MemoryKind, Queue};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: loader FILE")?;
    let file = CodeFile::open(path)?;
    let device = Device::best_for(std::slice::from_ref(&file))?;
    let context = Context::new(&device);
    let bundle = KernelBundle::<Executable>::new(&context, &file)?;

    let queue = Queue::new(&context, &device)?;
    let values = queue.alloc::<f32>(MemoryKind::Device, 8)?;
    let launch = Launch::new(values.len()).arg(3.0_f32).arg(&values);
    // SAFETY: each work-item of iota(float start, float *values) writes its own element.
    unsafe { queue.launch(&bundle.kernel("iota")?, &launch)? };
    println!("{:?}", queue.read(&values)?);
    Ok(())
}
