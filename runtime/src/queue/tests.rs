//! The order of work, on the recording backend. It runs a command only when that is waited for.

use std::pin::{Pin, pin};
use std::sync::mpsc;
use std::task::{self, Wake, Waker};
use std::{mem, panic, ptr};

use super::*;
use crate::backend::Capabilities;
use crate::backend::recording::{self, Log};
use crate::{Arg, Buffer, ErrorKind, MemoryKind};

struct Bench {
    queues: [Queue; 2],
    kernel: Kernel,
    log: Log,
}

fn bench_with(capabilities: Capabilities) -> Bench {
    let (device, log) = recording::device(capabilities);
    let context = Context::new(&device);
    // SAFETY: the recording backend ignores the handle.
    let kernel =
        unsafe { Kernel::from_native(&context, &device, "k", ptr::null_mut(), ()) }.unwrap();
    Bench { queues: [0; 2].map(|_| Queue::new(&context, &device).unwrap()), kernel, log }
}

fn bench() -> Bench {
    bench_with(Capabilities {
        max_fill_pattern: 4,
        copies_process_memory_async: true,
        ..Capabilities::default()
    })
}

impl Bench {
    /// A host buffer, with the log emptied.
    fn buffer(&self, values: &[i32]) -> Buffer<i32> {
        let buffer = self.queues[0].alloc_from(MemoryKind::Host, values).unwrap();
        self.log.take();
        buffer
    }

    fn launch<'a>(&self, queue: usize, arg: impl Into<Arg<'a>>) {
        // SAFETY: the kernel does nothing.
        unsafe { self.queues[queue].launch(&self.kernel, &Launch::new(1).arg(arg)) }.unwrap();
    }
}

#[test]
fn a_buffer_and_a_kernel_outlive_the_launches_of_every_queue() {
    let bench = bench();
    let buffer = bench.buffer(&[1]);
    bench.launch(1, Arg::value(&buffer.address()));
    drop(buffer);
    assert_eq!(bench.log.take(), ["launch", "free"]);
    bench.launch(1, 0);
    drop(bench.kernel);
    assert_eq!(bench.log.take(), ["launch", "release kernel"]);
}

#[test]
fn a_forgotten_queue_is_still_waited_for_and_another_context_is_not() {
    let (near, far) = (bench(), bench());
    let buffer = near.buffer(&[1]);
    near.launch(0, 0);
    far.launch(0, 0);
    mem::forget(near.queues);
    drop(buffer);
    assert_eq!((near.log.take(), far.log.take()), (vec!["launch", "free"], vec![]));
}

#[test]
fn allocation_does_not_wait_for_the_queue() {
    let bench = bench();
    bench.launch(0, 0);
    let zeros = bench.queues[0].alloc::<u16>(MemoryKind::Shared, 3).unwrap();
    let ones = bench.queues[0].alloc_from(MemoryKind::Shared, &[1_u8]).unwrap();
    assert_eq!((zeros.as_slice(), ones.as_slice()), (Some(&[0; 3][..]), Some(&[1][..])));
    assert_eq!(bench.log.take(), ["allocate", "fill", "allocate", "copy"]);
}

#[test]
fn a_slice_waits_for_just_the_work_that_would_race_with_it() {
    let bench = bench();
    let (mut from, mut to) = (bench.buffer(&[1, 2]), bench.buffer(&[0, 0]));
    mem::forget(bench.queues[0].copy_async(&from, &mut to).unwrap());
    bench.launch(0, 0);
    assert_eq!((from.as_slice().unwrap(), bench.log.take()), (&[1, 2][..], vec![]));
    from.as_mut_slice().unwrap().fill(9);
    assert_eq!((to.as_slice().unwrap(), bench.log.take()), (&[1, 2][..], vec!["copy"]));
    bench.queues[0].fill_async(&mut to, 7).unwrap();
    assert_eq!(to.as_slice().unwrap(), [7, 7]);
}

#[test]
fn a_slice_waits_for_a_kernel_that_was_given_the_buffer_or_its_address() {
    let bench = bench();
    let (given, hidden) = (bench.buffer(&[1]), bench.buffer(&[1]));
    bench.launch(1, given.view(..1).unwrap());
    given.as_slice();
    assert_eq!(bench.log.take(), ["launch"]);
    bench.launch(1, Arg::value(&hidden.address()));
    hidden.as_slice();
    assert_eq!(bench.log.take(), ["launch"]);
}

#[test]
fn a_slice_of_shared_memory_waits_for_any_kernel_where_kernels_hold_it_all() {
    for (kernels_hold_shared_memory, expected) in [(true, &["launch"][..]), (false, &[])] {
        let bench =
            bench_with(Capabilities { kernels_hold_shared_memory, ..Capabilities::default() });
        let shared = bench.queues[0].alloc_from(MemoryKind::Shared, &[1]).unwrap();
        let host = bench.buffer(&[1]);
        bench.launch(1, 0);
        assert_eq!((host.as_slice(), bench.log.take()), (Some(&[1][..]), vec![]));
        assert_eq!((shared.as_slice(), &bench.log.take()[..]), (Some(&[1][..]), expected));
    }
}

#[test]
fn copies_of_one_buffer_keep_their_order_across_queues() {
    let bench = bench();
    let ([first, second], mut buffer) = (&bench.queues, bench.buffer(&[0]));
    first.fill_async(&mut buffer, 1).unwrap();
    let one = second.read_async(&buffer).unwrap();
    first.fill_async(&mut buffer, 2).unwrap();
    assert_eq!(first.read(&buffer).unwrap(), [2]);
    assert_eq!(one.wait().unwrap(), [1]);
}

#[test]
fn a_queue_waits_for_an_event_of_another_queue_or_device() {
    let (near, far) = (bench(), bench());
    for (other, expected) in
        [(&near, &["launch", "marker", "wait for"][..]), (&far, &["launch", "marker"])]
    {
        other.launch(1, 0);
        near.queues[0].wait_for(&other.queues[1].event().unwrap()).unwrap();
        assert_eq!(other.log.take(), [""; 0]);
        near.queues[0].wait().unwrap();
        assert_eq!(other.log.take(), expected);
    }
}

#[test]
fn a_copy_between_devices_keeps_its_place_in_the_queue() {
    let (near, far) = (bench(), bench());
    let (mut from, mut to) = (near.buffer(&vec![0; 3 << 20]), far.buffer(&vec![0; 3 << 20]));
    near.queues[0].fill_async(&mut from, 5).unwrap();
    far.queues[0].copy_async(&from, &mut to).unwrap();
    near.queues[1].fill_async(&mut from, 6).unwrap();
    drop(from);
    assert!(far.queues[0].read(&to).unwrap().iter().all(|&value| value == 5));
    let error = bench().queues[0].copy(&near.buffer(&[1]), &mut to).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[test]
fn a_transfer_may_be_forgotten_and_a_scope_may_panic() {
    for bench in [bench(), bench_with(Capabilities::default())] {
        let (queue, mut buffer) = (&bench.queues[0], bench.buffer(&[0, 0]));
        mem::forget(queue.write_async(&mut buffer, vec![3, 4]).unwrap());
        mem::forget(queue.read_async(&buffer).unwrap());
        let mut values = [0; 2];
        let work = || {
            queue.scope(|scope| -> Result<()> {
                scope.read_into(&buffer, &mut values)?;
                panic::resume_unwind(Box::new(()))
            })
        };
        assert!(panic::catch_unwind(panic::AssertUnwindSafe(work)).is_err());
        assert_eq!(values, [3, 4]);
    }
}

#[test]
fn any_pattern_fills_any_range_on_any_backend() {
    for longest in [1, 4, 128] {
        let bench =
            bench_with(Capabilities { max_fill_pattern: longest, ..Capabilities::default() });
        let queue = &bench.queues[0];
        let mut bytes = queue.alloc::<u8>(MemoryKind::Host, 64).unwrap();
        for start in 0..9 {
            queue.fill(&mut bytes, 0).unwrap();
            let mut part = bytes.view_mut(start..start + 48).unwrap();
            queue.fill(&mut part.cast_mut().unwrap(), [1_u8, 2, 3]).unwrap();
            queue
                .fill(&mut part.view_mut(..24).unwrap().cast_mut().unwrap(), *b"abcdefgh")
                .unwrap();
            let expected =
                [vec![0; start], b"abcdefgh".repeat(3), [1, 2, 3].repeat(8), vec![0; 16 - start]];
            assert_eq!(bytes.as_slice().unwrap(), expected.concat());
        }
    }
}

#[test]
fn a_buffer_holds_on_to_a_bounded_number_of_events_and_queues() {
    let bench = bench();
    let (queue, mut buffer) = (&bench.queues[0], bench.buffer(&[0]));
    let passing = Queue::new(queue.context(), queue.device()).unwrap();
    passing.fill_async(&mut buffer, 1).unwrap();
    let stream = Arc::downgrade(&passing.stream);
    drop(passing);
    for value in 0..1000 {
        queue.fill_async(&mut buffer, value).unwrap();
        bench.launch(0, &buffer);
    }
    // The queue itself, the fill and its event, and the launch.
    assert_eq!((Arc::strong_count(&queue.stream), stream.strong_count()), (4, 0));
}

/// Waking it panics if nobody listens.
struct Task(mpsc::Sender<()>);

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.0.send(()).unwrap();
    }
}

#[test]
fn a_waker_that_panics_keeps_no_other_task_waiting() {
    let (bench, (sender, woken)) = (bench(), mpsc::channel());
    bench.launch(0, 0);
    let event = bench.queues[0].event().unwrap();
    let _futures = [mpsc::channel().0, sender].map(|sender| {
        let (waker, mut future) = (Waker::from(Arc::new(Task(sender))), (&event).into_future());
        assert!(Pin::new(&mut future).poll(&mut task::Context::from_waker(&waker)).is_pending());
        future
    });
    bench.queues[0].wait().unwrap();
    woken.recv().unwrap();
}

#[test]
fn an_awaited_event_wakes_its_task_when_the_work_ends() {
    let (bench, (sender, woken)) = (bench(), mpsc::channel());
    let waker = Waker::from(Arc::new(Task(sender)));
    let (buffer, mut context) = (bench.buffer(&[8]), task::Context::from_waker(&waker));
    let mut transfer = pin!(bench.queues[0].read_async(&buffer).unwrap());
    assert!(transfer.as_mut().poll(&mut context).is_pending() && woken.try_recv().is_err());
    bench.queues[0].wait().unwrap();
    woken.recv().unwrap();
    assert!(matches!(transfer.poll(&mut context), task::Poll::Ready(Ok(values)) if values == [8]));
}

#[test]
fn what_a_backend_cannot_do_is_refused_above_it() {
    let bench = bench();
    let queue = &bench.queues[0];
    assert_eq!(
        Queue::timed(queue.context(), queue.device()).unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    assert_eq!(queue.event().unwrap().times().unwrap_err().kind(), ErrorKind::InvalidInput);
    let launch = Launch::new(1).arg(Arg::memory_object(ptr::dangling_mut()));
    // SAFETY: the launch is refused.
    let refused = unsafe { queue.launch(&bench.kernel, &launch) };
    assert!(matches!(refused, Err(Error::InvalidLaunch { .. })));
}

#[test]
fn work_on_the_host_ends_after_the_queues_earlier_work_even_if_it_fails() {
    let bench = bench();
    let [first, second] = &bench.queues;
    let failed = second.stream.on_host(Vec::new(), || Err(Error::Invalid("no".into()))).unwrap();
    failed.wait().unwrap_err();
    bench.launch(0, 0);
    let following = first.stream.on_host(vec![failed], || Ok(())).unwrap();
    following.wait().unwrap_err();
    assert!(bench.log.take().contains(&"launch"));
}
