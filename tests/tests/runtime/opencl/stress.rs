//! Threads, and memory over many cycles.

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
    // Nobody waits for these queues, or keeps their events.
    let context = context();
    let (queues, kernel) = (
        [0; 2].map(|_| Queue::new(&context, &cpu()).unwrap()),
        built(&context, "iota_cpu").kernel("iota").unwrap(),
    );
    let mut buffer = queues[0].alloc::<f32>(MemoryKind::Host, 1).unwrap();
    let mut step = |number: usize| {
        queues[0].wait_for(&queues[1].fill_async(&mut buffer, 1.0).unwrap()).unwrap();
        // SAFETY: it writes one element, after the fill.
        let ran = unsafe {
            queues[0].launch_with_event(&kernel, &Launch::new(1).arg(1_f32).arg(&buffer))
        }
        .unwrap();
        queues[1].wait_for(&ran).unwrap();
        while number.is_multiple_of(64) && !ran.is_complete().unwrap() {
            thread::yield_now();
        }
    };
    (0..1000).for_each(&mut step);
    (0..100).for_each(cycle);
    let before = resident_kib();
    (0..cycles).for_each(cycle);
    (0..cycles * 50).for_each(step);
    let after = resident_kib();
    println!("{cycles} cycles: {before} KiB before, {after} KiB after");
    assert!(after < before + 2048, "it grew from {before} to {after} KiB");
}
