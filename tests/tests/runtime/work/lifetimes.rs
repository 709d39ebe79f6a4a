//! Dropping handles while kernels run.

use std::any::Any;

use super::*;

on_each_backend!(
    a_global_outlives_its_bundle_while_a_kernel_runs,
    a_buffer_outlives_the_kernels_that_point_to_it,
    handles_drop_in_every_order_while_kernels_reach_memory_indirectly,
);

/// Large enough that the C library gives it back to the system, so that a late read crashes.
const LARGE: usize = 10 << 20;

impl Bench {
    /// The turns of a loop that last about this many milliseconds.
    fn turns(&self, milliseconds: i64) -> i64 {
        milliseconds * if self.is_gpu() { 200_000 } else { 500_000 }
    }
}

fn a_global_outlives_its_bundle_while_a_kernel_runs(bench: &Bench) {
    let (queue, bundle) = (&bench.queue, bench.load_for_device(bench.context(), "global_256"));
    let out = queue.alloc::<i32>(MemoryKind::Device, 2).unwrap();
    queue.write_global(&bundle, "lut", &42_i32.to_le_bytes()).unwrap();
    let launch = Launch::new(1).arg(&out).arg(bench.turns(200));
    // SAFETY: it writes two integers.
    unsafe { queue.launch(&bundle.kernel("lookup").unwrap(), &launch) }.unwrap();
    drop(bundle);
    let _successors = [0; 8].map(|_| queue.alloc_from(MemoryKind::Device, &[7; 256]).unwrap());
    assert_eq!(queue.read(&out).unwrap()[0], 42);
}

fn a_buffer_outlives_the_kernels_that_point_to_it(bench: &Bench) {
    let (bundle, other) = (bench.load_for_device(bench.context(), "late"), bench.another_queue());
    for kind in [MemoryKind::Device, MemoryKind::Host, MemoryKind::Shared] {
        for name in ["direct", "in_struct", "in_table"] {
            let mut data = bench.queue.alloc::<i32>(kind, LARGE).unwrap();
            bench.queue.write(&mut data, &[42]).unwrap();
            let table = other.alloc_from(MemoryKind::Device, &[data.address()]).unwrap();
            let out = other.alloc::<i32>(MemoryKind::Device, 2).unwrap();
            let first = match name {
                "direct" => Arg::from(&data),
                "in_struct" => Arg::value(&[data.address(), 1]),
                _ => Arg::from(&table),
            };
            let launch = Launch::new(1).arg(first).arg(&out).arg(bench.turns(30));
            // SAFETY: it reads one integer and writes two.
            let ran =
                unsafe { other.launch_with_event(&bundle.kernel(name).unwrap(), &launch) }.unwrap();
            drop(launch);
            drop(data);
            assert!(ran.is_complete().unwrap(), "{name} in {kind:?} memory");
            assert_eq!(other.read(&out).unwrap()[0], 42);
        }
    }
}

/// Every order of six handles, while one kernel follows two pointers to data that a fill is still
/// writing. Only an event and the result are kept.
fn handles_drop_in_every_order_while_kernels_reach_memory_indirectly(bench: &Bench) {
    let built = bench.load_for_device(bench.context(), "late").to_syclbin().unwrap();
    let file = CodeFile::from_bytes("late", built).unwrap();
    // A GPU's driver takes milliseconds over each load and free.
    for mut order in (0..720).step_by(if bench.is_gpu() { 7 } else { 1 }) {
        let context = Context::new(&bench.device);
        let bundle = KernelBundle::<Executable>::new(&context, &file).unwrap();
        let kernel = bundle.kernel("in_table").unwrap();
        let [queue, filler] = [0; 2].map(|_| Queue::new(&context, &bench.device).unwrap());
        // SAFETY: the fill writes the element that is read.
        let mut data = unsafe { filler.alloc_uninit::<i32>(MemoryKind::Device, LARGE) }.unwrap();
        let table = filler.alloc_from(MemoryKind::Device, &[data.address()]).unwrap();
        let out = filler.alloc::<i32>(MemoryKind::Host, 2).unwrap();
        queue.wait_for(&filler.fill_async(&mut data.view_mut(..1).unwrap(), 42).unwrap()).unwrap();
        let launch = Launch::new(1).arg(&table).arg(&out).arg(bench.turns(2));
        // SAFETY: it reads one integer and writes two.
        let ran = unsafe { queue.launch_with_event(&kernel, &launch) }.unwrap();
        drop(launch);
        let mut handles: Vec<Box<dyn Any>> = vec![
            Box::new((context, filler)),
            Box::new(bundle),
            Box::new(kernel),
            Box::new(queue),
            Box::new(data),
            Box::new(table),
        ];
        while !handles.is_empty() {
            let count = handles.len();
            drop(handles.remove(order % count));
            order /= count;
        }
        assert_eq!(out.as_slice().unwrap()[0], 42);
        drop(out);
        ran.wait().unwrap();
    }
}
