//! Launches and copies, beside the driver's own calls on the same queue, kernel and memory.

use std::time::Instant;

use syclbin_runtime::{Backend, CodeFile, Context, KernelBundle, Launch, MemoryKind, Queue};
use syclbin_tests::fixtures;

use crate::measure::median_pair;
use crate::raw::{self, Work};

const BATCH: usize = 1000;
const COPY_SIZE: usize = 256 << 20;

/// Prints our seconds and the raw driver's for a launch, a launch with an event, and a copy.
pub(crate) fn compare(context: &Context) {
    let is_cuda = context.devices()[0].backend() == Backend::Cuda;
    let name = if is_cuda { "dead_args_sm90.syclbin" } else { "dead_args.syclbin" };
    let file = CodeFile::open(fixtures::path(name)).unwrap();
    let kernel = KernelBundle::from_files(context, &[file]).unwrap().kernel("no_args").unwrap();
    let queue = Queue::new(context, kernel.device()).unwrap();
    let driver: Box<dyn Work> = match is_cuda {
        true => Box::new(raw::Cuda::on(&queue, &kernel)),
        false => Box::new(raw::OpenCl::on(&queue, &kernel)),
    };
    for with_event in [false, true] {
        let mut ours = || {
            for _ in 0..BATCH {
                // SAFETY: the kernel does nothing.
                unsafe {
                    match with_event {
                        true => drop(queue.launch_with_event(&kernel, &Launch::new(1)).unwrap()),
                        false => queue.launch(&kernel, &Launch::new(1)).unwrap(),
                    }
                }
            }
            queue.wait().unwrap();
        };
        print_median_round(601, BATCH, [&mut ours, &mut || driver.launch(1, BATCH, with_event)]);
    }
    let [from, mut to] = [MemoryKind::Host, MemoryKind::Device]
        .map(|kind| queue.alloc::<u8>(kind, COPY_SIZE).unwrap());
    let (source, target) = (from.address(), to.address());
    let mut ours = || queue.copy(&from, &mut to).unwrap();
    print_median_round(101, 1, [&mut ours, &mut || driver.copy(target, source, COPY_SIZE)]);
}

/// Prints the times of the round with the median ratio. The driver's own time drifts by a factor of
/// two within a run, so only times that were taken back to back can be compared.
///
/// The sides take turns at going first, and each does `count` things in a round.
fn print_median_round(rounds: usize, count: usize, sides: [&mut dyn FnMut(); 2]) {
    let mut times = vec![[0.0; 2]; rounds];
    for (round, times) in times.iter_mut().enumerate() {
        for side in [round % 2, 1 - round % 2] {
            let start = Instant::now();
            sides[side]();
            times[side] = start.elapsed().as_secs_f64() / count as f64;
        }
    }
    median_pair(&mut times).iter().for_each(|time| println!("{time:.6e}"));
}
