//! Work that runs in a process of its own, so that its time and memory are its own.

use std::fs::{self, File};
use std::io::{BufWriter, Read};
use std::process;
use std::time::Instant;

use syclbin::Binary;
use syclbin_runtime::{
    CodeFile, Context, Executable, Input, KernelBundle, Launch, MemoryKind, Queue, Selector,
};
use syclbin_tests::shapes::SHAPES;
use syclbin_tests::{fixtures, large};

use crate::raw;

/// Runs the probe that `arguments` name, if they name one.
pub(crate) fn run(arguments: &[&str]) -> bool {
    let number = |text: &str| text.parse::<usize>().unwrap();
    match *arguments {
        ["make", path, state, modules, kernels, padding] => {
            let out = BufWriter::new(File::create(path).unwrap());
            large::write(
                out,
                state.parse().unwrap(),
                number(modules),
                number(kernels),
                number(padding),
            );
        }
        ["make-shape", folder, shape, count] => {
            fs::create_dir_all(folder).unwrap();
            for (name, file) in (SHAPES[number(shape)].files)(number(count)).iter().enumerate() {
                fs::write(format!("{folder}/{name}"), file).unwrap();
            }
        }
        ["load", path, kernel] => load(path, kernel),
        ["first", path, kernel] => first_result(path, kernel),
        ["first-raw", path, kernel] => {
            println!("{}", raw::OpenCl::new(&fs::read(path).unwrap(), kernel).iota());
            leave();
        }
        ["launch", selector] => launches(selector),
        ["read", path] => {
            let (mut file, mut block) = (File::open(path).unwrap(), vec![0; 1 << 17]);
            while file.read(&mut block).unwrap() > 0 {}
        }
        ["expand", path, folder] => expand(path, folder),
        _ => return false,
    }
    true
}

/// Ends the process as Intel's side does, with nothing taken apart.
fn leave() -> ! {
    // SAFETY: it only ends the process, whose output has been written.
    unsafe { libc::_exit(0) }
}

fn context(selector: &str) -> Context {
    match selector.parse::<Selector>().unwrap().device_for(&[], None) {
        Ok(device) => Context::new(&device),
        Err(_) => {
            println!("absent");
            process::exit(0)
        }
    }
}

/// Prints the seconds and the peak heap.
fn load(path: &str, kernel: &str) {
    let (context, mut seconds) = (context("opencl:cpu"), 0.0);
    let heap = allocation_counter::measure(|| {
        let start = Instant::now();
        let bundle = KernelBundle::<Input>::open(&context, path).unwrap();
        assert!(bundle.has_kernel(kernel));
        seconds = start.elapsed().as_secs_f64();
    });
    println!("{seconds} {}", heap.bytes_max);
}

fn first_result(path: &str, kernel: &str) {
    let context = context("opencl:cpu");
    let kernel = KernelBundle::<Executable>::open(&context, path).unwrap().kernel(kernel).unwrap();
    let queue = Queue::new(&context, kernel.device()).unwrap();
    let values = queue.alloc::<f32>(MemoryKind::Shared, 8).unwrap();
    // SAFETY: each work-item writes its own element.
    unsafe { queue.launch(&kernel, &Launch::new(8).arg(2.5_f32).arg(&values)) }.unwrap();
    println!("{}", queue.read(&values).unwrap()[7]);
    leave();
}

/// Prints the median seconds for each launch of an empty kernel: ours, then the raw driver's.
fn launches(selector: &str) {
    const KERNEL: &str = "__sycl_kernel_no_args";
    const BATCH: usize = 1000;
    let (context, is_cuda) = (context(selector), selector.starts_with("cuda"));
    let name = if is_cuda { "dead_args_sm90.syclbin" } else { "dead_args.syclbin" };
    let file = CodeFile::open(fixtures::path(name)).unwrap();
    let kernel = KernelBundle::from_files(&context, &[file]).unwrap().kernel(KERNEL).unwrap();
    let queue = Queue::new(&context, kernel.device()).unwrap();
    let ours = || {
        for _ in 0..BATCH {
            // SAFETY: the kernel does nothing.
            unsafe { queue.launch(&kernel, &Launch::new(1)) }.unwrap();
        }
        queue.wait().unwrap();
    };
    let code = kernel.image().unwrap().image().stored();
    let raw: Box<dyn Fn()> = if is_cuda {
        let driver = raw::Cuda::new(code, KERNEL);
        Box::new(move || driver.launch(BATCH))
    } else {
        let driver = raw::OpenCl::new(code, KERNEL);
        Box::new(move || driver.launch(1, BATCH))
    };
    let (sides, mut times): ([&dyn Fn(); 2], [Vec<f64>; 2]) = ([&ours, &raw], Default::default());
    for round in 0..601 {
        for side in [round % 2, 1 - round % 2] {
            let start = Instant::now();
            sides[side]();
            times[side].push(start.elapsed().as_secs_f64() / BATCH as f64);
        }
    }
    for mut times in times {
        times.sort_by(f64::total_cmp);
        println!("{}", times[times.len() / 2]);
    }
}

/// The least that extraction takes: expanding each image and writing it, on one thread.
fn expand(path: &str, folder: &str) {
    fs::create_dir_all(folder).unwrap();
    let file = CodeFile::open(path).unwrap();
    let binary: &Binary<'_> = file.binary();
    for image in binary.images() {
        fs::write(format!("{folder}/{}", image.id()), image.read().unwrap()).unwrap();
    }
}
