//! Kernels and what the driver knows of their parameters.

use std::sync::{Arc, Mutex};

use super::BACKEND;
use super::context::Context;
use super::program::Program;
use super::query::{Answer, ask};
use super::sys::{self, Api, Status, create};
use crate::Result;
use crate::backend::ffi::{Handle, Owned, c_string, call, check_belongs, lock};
use crate::backend::{Foreign, RawKernel, Slot};

const INDIRECT_ACCESS: [u32; 3] = [
    sys::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
    sys::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
    sys::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
];

pub(super) struct Kernel {
    /// Arguments are state of the kernel, so setting them and launching share one lock.
    pub(super) handle: Mutex<Owned<Status>>,
    context: Arc<Context>,
    describes_parameters: bool,
    required_size: Option<[usize; 3]>,
    max_size: usize,
}

impl Kernel {
    /// The driver keeps a program for as long as it has kernels.
    pub(super) fn new(program: &Program, symbol: &str) -> Result<Self> {
        let (api, name) = (program.context.api, c_string(BACKEND, symbol)?);
        // SAFETY: the program is built, and the new kernel is ours.
        let handle = unsafe {
            let kernel = create!(api, clCreateKernel(program.handle.get(), name.as_ptr()))?;
            Owned::new(kernel, api.clReleaseKernel)
        };
        Self::with(Arc::clone(&program.context), handle, program.describes_parameters)
    }

    /// # Safety
    /// `kernel` is an OpenCL kernel.
    pub(super) unsafe fn adopt(context: Arc<Context>, kernel: Foreign) -> Result<Self> {
        // SAFETY: the caller vouches for it.
        let own =
            unsafe { ask!(context.api, clGetKernelInfo(kernel.handle, sys::CL_KERNEL_CONTEXT)) }?;
        check_belongs(own.position_of(context.handle.get()).is_some(), "kernel", "context")?;
        Self::with(context, kernel.into(), false)
    }

    fn with(
        context: Arc<Context>,
        handle: Owned<Status>,
        describes_parameters: bool,
    ) -> Result<Self> {
        let (api, device) = (context.api, context.device.handle.get());
        if context.usm().is_ok() {
            let enabled = sys::CL_TRUE;
            let (size, value) = (size_of_val(&enabled), (&raw const enabled).cast());
            for key in INDIRECT_ACCESS {
                // SAFETY: each of these keys takes one `cl_bool`.
                unsafe { call!(api, clSetKernelExecInfo(handle.get(), key, size, value)) }?;
            }
        }
        // SAFETY: the kernel and its device are alive.
        let ask = |key| unsafe { ask!(api, clGetKernelWorkGroupInfo(handle.get(), device, key)) };
        let required: [usize; 3] = ask(sys::CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?.number();
        let max_size = ask(sys::CL_KERNEL_WORK_GROUP_SIZE)?.number();
        let required_size = (required[0] != 0).then_some(required);
        Ok(Self {
            handle: Mutex::new(handle),
            context,
            describes_parameters,
            required_size,
            max_size,
        })
    }
}

impl RawKernel for Kernel {
    fn parameters(&self) -> Option<Vec<Slot>> {
        let (api, kernel) = (self.context.api, lock(&self.handle));
        // SAFETY: the kernel is alive.
        let count = unsafe { ask!(api, clGetKernelInfo(kernel.get(), sys::CL_KERNEL_NUM_ARGS)) };
        let count: u32 = count.ok()?.number();
        if !self.describes_parameters {
            return Some(vec![Slot::Unknown; count as usize]);
        }
        Some((0..count).map(|index| slot(api, kernel.get(), index)).collect())
    }

    fn required_work_group_size(&self) -> Option<[usize; 3]> {
        self.required_size
    }

    fn max_work_group_size(&self) -> usize {
        self.max_size
    }

    fn native(&self) -> Handle {
        lock(&self.handle).get()
    }
}

fn slot(api: &Api, kernel: Handle, index: u32) -> Slot {
    // SAFETY: the caller holds the kernel.
    let ask = |key| unsafe { ask!(api, clGetKernelArgInfo(kernel, index, key)) }.ok();
    match ask(sys::CL_KERNEL_ARG_ADDRESS_QUALIFIER).map(Answer::number) {
        Some(sys::CL_KERNEL_ARG_ADDRESS_GLOBAL | sys::CL_KERNEL_ARG_ADDRESS_CONSTANT) => {
            Slot::Pointer
        }
        Some(sys::CL_KERNEL_ARG_ADDRESS_LOCAL) => Slot::Local,
        Some(sys::CL_KERNEL_ARG_ADDRESS_PRIVATE) => {
            let name = ask(sys::CL_KERNEL_ARG_TYPE_NAME);
            Slot::Value { size: name.and_then(|name| size_of_type(&name.text())) }
        }
        _ => Slot::Unknown,
    }
}

/// The size of one of OpenCL C's scalar or vector types.
fn size_of_type(name: &str) -> Option<usize> {
    let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let size = match scalar {
        "char" | "uchar" => 1,
        "short" | "ushort" | "half" => 2,
        "int" | "uint" | "float" => 4,
        "long" | "ulong" | "double" => 8,
        _ => return None,
    };
    let lanes = match &name[scalar.len()..] {
        "" => 1,
        "2" => 2,
        "3" | "4" => 4,
        "8" => 8,
        "16" => 16,
        _ => return None,
    };
    Some(size * lanes)
}

#[test]
fn only_built_in_types_have_a_size() {
    let sizes = ["uchar", "float3", "double16", "int32", "struct s"].map(size_of_type);
    assert_eq!(sizes, [Some(1), Some(16), Some(128), None, None]);
}
