//! Views, copies, fills and allocation.

use std::mem;

use bytemuck::{Pod, Zeroable};

use super::*;

on_each_backend!(
    views_are_arguments_and_ends_of_copies,
    copies_go_between_all_kinds_of_memory_and_contexts,
    fills_take_any_pattern,
    nothing_that_starts_work_waits_for_the_queue,
    allocation_honours_any_alignment_and_the_devices_limit,
    our_own_objects_are_shared_through_their_handles,
);

const KINDS: [MemoryKind; 3] = [MemoryKind::Device, MemoryKind::Host, MemoryKind::Shared];

fn views_are_arguments_and_ends_of_copies(bench: &Bench) {
    let queue = &bench.queue;
    let mut buffer = queue.alloc::<i32>(MemoryKind::Device, 8).unwrap();
    queue.write(&mut buffer.view_mut(1..).unwrap(), &[1, 2, 3]).unwrap();
    bench.add(queue, &buffer.view(2..=3).unwrap(), 10);
    let (front, mut back) = buffer.split_at_mut(5).unwrap();
    queue.copy(&front.view(2..4).unwrap(), &mut back).unwrap();
    assert!(queue.copy(&front, &mut back).is_err());
    let mut values = [-1; 8];
    queue.read_into(&buffer.view(1..).unwrap(), &mut values).unwrap();
    assert_eq!(values, [1, 12, 13, 0, 12, 13, 0, -1]);
    assert_eq!(
        buffer.view(3..9).unwrap_err().to_string(),
        "the range 3..9 is not within 8 elements"
    );
    assert!(
        buffer.view(1..).unwrap().cast::<u64>().is_err()
            && queue.read_into(&buffer, &mut [0; 7]).is_err()
    );
}

fn copies_go_between_all_kinds_of_memory_and_contexts(bench: &Bench) {
    // On the GPU, CUDA and liboffload stand in for two devices that do not reach each other.
    let others = Selector::from_env()
        .unwrap()
        .devices()
        .into_iter()
        .filter(|device| device.info().cannot_launch().is_none());
    let far = others.map(|device| Queue::new(&Context::new(&device), &device).unwrap());
    let values = Vec::from_iter(0..5 << 20);
    for other in far.chain([bench.another_queue()]) {
        for (from_kind, to_kind) in KINDS.into_iter().flat_map(|from| KINDS.map(|to| (from, to))) {
            let from = bench.queue.alloc_from(from_kind, &values).unwrap();
            let mut to = other.alloc::<i32>(to_kind, values.len()).unwrap();
            bench.queue.copy_async(&from, &mut to).unwrap();
            drop(from);
            assert!(
                other.read(&to).unwrap() == values,
                "{from_kind:?} to {to_kind:?} on {other:?}"
            );
        }
    }
}

fn fills_take_any_pattern(bench: &Bench) {
    fn check<T: Pod + PartialEq>(queue: &Queue, value: T) {
        for kind in KINDS {
            let mut buffer = queue.alloc::<T>(kind, 1001).unwrap();
            queue.fill_async(&mut buffer.view_mut(1..1000).unwrap(), value).unwrap();
            let expected = [vec![T::zeroed()], vec![value; 999], vec![T::zeroed()]].concat();
            assert!(queue.read(&buffer).unwrap() == expected, "{} bytes, {kind:?}", size_of::<T>());
        }
    }
    check(&bench.queue, 7_u8);
    check(&bench.queue, 0x0102_u16);
    check(&bench.queue, 1.5_f32);
    check(&bench.queue, 0.1_f64);
    check(&bench.queue, [1_u8, 2, 3]);
    check(&bench.queue, std::array::from_fn::<u32, 64, _>(|index| index as u32));
}

fn nothing_that_starts_work_waits_for_the_queue(bench: &Bench) {
    let queue = &bench.queue;
    let [mut first, mut second, mut host] =
        [MemoryKind::Device, MemoryKind::Device, MemoryKind::Host]
            .map(|kind| queue.alloc::<i32>(kind, 1 << 20).unwrap());
    let gate = bench.gate(queue, &first);
    let made = (
        queue.alloc::<i32>(MemoryKind::Device, 2).unwrap(),
        queue.alloc_from(MemoryKind::Device, &[9]).unwrap(),
    );
    queue.fill_async(&mut first.view_mut(1..).unwrap(), 2).unwrap();
    queue.copy_async(&first, &mut second).unwrap();
    mem::forget(queue.copy_async(&second, &mut host).unwrap());
    let written = queue.write_async(&mut second, vec![3; 1 << 20]).unwrap();
    gate.open();
    assert_eq!(host.as_slice().unwrap()[..2], [1, 2]);
    assert_eq!(written.wait().unwrap().len(), 1 << 20);

    let (again, mut values) = (bench.gate(queue, &second), vec![0; 1 << 20]);
    queue.scope(|scope| scope.read_into(&second, &mut values).map(|_| again.open())).unwrap();
    assert_eq!(values[..2], [1, 3]);
    queue.scope(|scope| scope.write(&mut host, &values[1..])).unwrap();
    assert_eq!(host.as_slice().unwrap()[0], 3);
    assert_eq!((queue.read(&made.0).unwrap(), queue.read(&made.1).unwrap()), (vec![0, 0], vec![9]));
}

fn allocation_honours_any_alignment_and_the_devices_limit(bench: &Bench) {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C, align(4096))]
    struct Page([u8; 4096]);

    let (queue, info) = (&bench.queue, bench.device.info());
    for kind in KINDS {
        assert!(queue.alloc::<Page>(kind, 3).unwrap().address().is_multiple_of(4096));
        let wide = queue.alloc_aligned::<i32>(kind, 4, 1 << 22).unwrap();
        assert!(wide.address().is_multiple_of(1 << 22));
        bench.add(queue, &wide, 1);
        assert_eq!(queue.read(&wide).unwrap(), [1; 4]);
        assert_eq!(
            queue.alloc_aligned::<u8>(kind, 1, 3).unwrap_err().kind(),
            ErrorKind::InvalidInput
        );
    }
    let (largest, memory) = (info.max_allocation().unwrap(), info.memory_size().unwrap());
    assert!(1 << 20 < largest && largest as u64 <= memory && info.compute_units().unwrap() > 0);
    let error = queue.alloc::<u8>(MemoryKind::Device, largest + 1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
    if bench.is_gpu() {
        // The driver needs some of the memory for itself.
        let error = queue.alloc::<u8>(MemoryKind::Device, largest).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
    }
}

fn our_own_objects_are_shared_through_their_handles(bench: &Bench) {
    let device = Device::from_native(bench.device.backend(), bench.device.native_handle()).unwrap();
    assert_eq!(device, bench.device);
    let (lender, add) = (bench.another_queue(), bench.bundle.kernel("add").unwrap());
    let memory = lender.alloc_from(MemoryKind::Device, &[1, 2]).unwrap();
    // SAFETY: each handle's owner goes with it, and each work-item changes its own element.
    unsafe {
        let handle = bench.context().native_handle(&device).unwrap();
        let context = Context::from_native(&device, handle, bench.context().clone()).unwrap();
        let queue =
            Queue::from_native(&context, &device, lender.native_handle().unwrap(), lender).unwrap();
        let kernel = syclbin_runtime::Kernel::from_native(
            &context,
            &device,
            "add",
            add.native_handle(),
            add,
        )
        .unwrap();
        let buffer =
            Buffer::<i32>::from_native(&queue, MemoryKind::Device, memory.address(), 2, memory)
                .unwrap();
        queue.launch(&kernel, &Launch::new(2).arg(&buffer).arg(5)).unwrap();
        assert_eq!(queue.read(&buffer).unwrap(), [6, 7]);
    }
}
