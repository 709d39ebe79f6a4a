//! Threads, the order of drops, and memory over many cycles.

use std::any::Any;
use std::process::Command;
use std::sync::Barrier;
use std::{env, fs, thread};

use super::*;

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn threads_share_a_bundle_a_kernel_and_a_queue() {
    const THREADS: usize = 16;
    let context = context();
    let (bundle, queue) = (built(&context, "iota_input"), Queue::new(&context, &cpu()).unwrap());
    let start = Barrier::new(THREADS);
    let work = |number: usize| {
        start.wait();
        let kernel = bundle.kernel("iota").unwrap();
        let code = bundle.images()[0].native_code().unwrap();
        let out = queue.alloc::<f32>(MemoryKind::Device, 2).unwrap();
        for round in 0..200 {
            let first = (number * 1000 + round) as f32;
            // SAFETY: each work-item writes its own element.
            unsafe { queue.launch(&kernel, &Launch::new(2).arg(first).arg(&out)) }.unwrap();
            assert_eq!(queue.read(&out).unwrap(), [first, first + 1.0]);
        }
        code.as_ptr().addr()
    };
    let addresses: Vec<usize> = thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|number| scope.spawn(move || work(number))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!((addresses.clone(), programs(&bundle)), (vec![addresses[0]; THREADS], 1));
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn handles_drop_in_every_order_while_a_kernel_is_in_flight() {
    let file = variants::open("iota_cpu.syclbin");
    for mut order in 0..120 {
        let context = context();
        let bundle = KernelBundle::<Executable>::new(&context, &file).unwrap();
        let (kernel, queue) =
            (bundle.kernel("iota").unwrap(), Queue::new(&context, &cpu()).unwrap());
        let watcher = Queue::new(&context, &cpu()).unwrap();
        let [out, kept] = [0; 2].map(|_| queue.alloc::<f32>(MemoryKind::Device, 1 << 16).unwrap());
        for buffer in [&out, &kept] {
            // SAFETY: each work-item writes its own element.
            unsafe { queue.launch(&kernel, &Launch::new(1 << 16).arg(1_f32).arg(buffer)) }.unwrap();
        }
        let mut handles: Vec<Box<dyn Any>> = vec![
            Box::new(context),
            Box::new(bundle),
            Box::new(kernel),
            Box::new(queue),
            Box::new(out),
        ];
        while !handles.is_empty() {
            let count = handles.len();
            drop(handles.remove(order % count));
            order /= count;
        }
        assert_eq!(watcher.read(&kept).unwrap().last(), Some(&65536.0));
    }
}

fn resident_kib() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}

/// `SYCLBIN_CYCLES` sets the number of cycles.
#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn memory_stays_flat_over_load_launch_drop_cycles() {
    // Other tests would add their own memory, so this one runs again in a process of its own.
    if env::var_os("SYCLBIN_ISOLATED").is_none() {
        let mut again = Command::new(env::current_exe().unwrap());
        again.args(["--ignored", "--nocapture", "--exact", thread::current().name().unwrap()]);
        assert!(again.env("SYCLBIN_ISOLATED", "1").status().unwrap().success());
        return;
    }
    let cycles: usize = env::var("SYCLBIN_CYCLES").map_or(600, |text| text.parse().unwrap());
    let cycle = |_| check_iota(&built(&context(), "iota_cpu"));
    (0..100).for_each(cycle);
    let before = resident_kib();
    (0..cycles).for_each(cycle);
    let after = resident_kib();
    println!("{cycles} cycles: {before} KiB before, {after} KiB after");
    assert!(after < before + 2048, "it grew from {before} to {after} KiB");
}
