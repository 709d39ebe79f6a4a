//! Contexts, queues, kernels and memory of the `opencl3` crate, and ours in its hands.

use std::ptr;
use std::sync::Arc;

use opencl3::command_queue::{self as cl_queue, CommandQueue};
use opencl3::memory::CL_MEM_READ_WRITE;
use opencl3::types::CL_BLOCKING;
use syclbin_runtime::ErrorKind;

use super::*;

fn their_context(devices: &[Device]) -> Arc<opencl3::context::Context> {
    let ids = Vec::from_iter(devices.iter().map(Device::native_handle));
    Arc::new(opencl3::context::Context::from_devices(&ids, &[], None, ptr::null_mut()).unwrap())
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn our_kernel_runs_in_their_context_and_queue_on_their_memory() {
    let theirs = their_context(&[cpu()]);
    let profiling = cl_queue::CL_QUEUE_PROFILING_ENABLE;
    let their_queue = Arc::new(CommandQueue::create_default(&theirs, profiling).unwrap());
    let device = Device::from_native(Backend::OpenCl, theirs.default_device()).unwrap();
    let mut values = [0.0; 3];
    // SAFETY: each handle's owner goes with it, and each work-item writes its own element.
    unsafe {
        let context = Context::from_native(&device, theirs.get(), Arc::clone(&theirs)).unwrap();
        let queue =
            Queue::from_native(&context, &device, their_queue.get(), Arc::clone(&their_queue))
                .unwrap();
        let memory =
            opencl3::memory::Buffer::<f32>::create(&theirs, CL_MEM_READ_WRITE, 3, ptr::null_mut())
                .unwrap();
        let object = Arg::memory_object(opencl3::memory::ClMem::get(&memory));
        let kernel = built(&context, "iota_input").kernel("iota").unwrap();
        let event =
            queue.launch_with_event(&kernel, &Launch::new(3).arg(2.5_f32).arg(object)).unwrap();
        their_queue.enqueue_read_buffer(&memory, CL_BLOCKING, 0, &mut values, &[]).unwrap();
        assert!(!event.duration().unwrap().is_zero());
    }
    assert_eq!(values, [2.5, 3.5, 4.5]);
    assert_eq!((Arc::strong_count(&theirs), Arc::strong_count(&their_queue)), (1, 1));
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn their_kernel_runs_on_our_queue_and_ours_on_theirs() {
    let (theirs, device) = (their_context(&[cpu()]), cpu());
    let program =
        opencl3::program::Program::create_and_build_from_source(&theirs, FILL, "-DVALUE=7")
            .unwrap();
    let fill = opencl3::kernel::Kernel::create(&program, "fill").unwrap();
    let their_queue = CommandQueue::create_default(&theirs, 0).unwrap();
    // SAFETY: the handles outlive their use, and each work-item writes its own element.
    unsafe {
        let context = Context::from_native(&device, theirs.get(), ()).unwrap();
        let adopted = Kernel::from_native(&context, &device, "fill", fill.get(), ()).unwrap();
        assert_eq!(results::<i32>(&context, &adopted, &[], 2), [7, 7]);

        let ours = built(&context, "multi").kernel("answer").unwrap();
        let out =
            Queue::new(&context, &device).unwrap().alloc::<i32>(MemoryKind::Shared, 1).unwrap();
        opencl3::kernel::set_kernel_arg_svm_pointer(ours.native_handle(), 0, out.address() as _)
            .unwrap();
        let ran = their_queue.enqueue_nd_range_kernel(
            ours.native_handle(),
            1,
            ptr::null(),
            &1,
            ptr::null(),
            &[],
        );
        ran.unwrap().wait().unwrap();
        assert_eq!(out.as_slice().unwrap(), [42]);
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_context_of_several_devices_runs_kernels_but_gives_no_native_code() {
    let parts = cpu().sub_devices().unwrap();
    let (theirs, last) = (their_context(&parts), parts.last().unwrap());
    // SAFETY: its owner goes with the handle.
    let context = unsafe { Context::from_native(last, theirs.get(), theirs) }.unwrap();
    let bundle = built(&context, "iota_input");
    check_iota(&bundle);
    assert_eq!(bundle.images()[0].native_code().unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_queue_of_another_context_or_out_of_order_is_refused() {
    let (theirs, device) = (their_context(&[cpu()]), cpu());
    let [in_order, any_order] = [0, cl_queue::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE]
        .map(|flags| CommandQueue::create_default(&theirs, flags).unwrap());
    // SAFETY: the handles outlive their use.
    let errors = unsafe {
        let shared = Context::from_native(&device, theirs.get(), ()).unwrap();
        [(context(), &in_order), (shared, &any_order)].map(|(context, queue)| {
            Queue::from_native(&context, &device, queue.get(), ()).unwrap_err().kind()
        })
    };
    assert_eq!(errors, [ErrorKind::InvalidInput, ErrorKind::Unsupported]);
}
