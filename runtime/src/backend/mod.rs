//! The seam between the portable runtime and the drivers. All FFI lives below it.
//!
//! Selection, argument checks and each target's calling convention stay above: a backend gets
//! code that suits its device and arguments that match the kernel. Every handle frees itself and
//! keeps alive whatever it was made from.

mod contents;
mod cuda;
mod ffi;
#[cfg(test)]
mod headers;
mod level_zero;
mod loader;
mod memory;
pub(crate) mod nvidia;
mod offload;
mod opencl;
mod queues;

use std::any::Any;
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

pub(crate) use ffi::lock;
use memory::Global;
pub(crate) use memory::Span;
use syclbin::properties::Aspect;
pub(crate) use syclbin::target::CodeFormat as Format;
use syclbin::target::Profile;

use crate::{Backend, DeviceInfo, DeviceKind, MemoryKind, Result};

/// The root devices of one backend, in the driver's order. The driver is loaded on first use.
pub(crate) fn devices(backend: Backend) -> Result<Vec<Arc<dyn RawDevice>>> {
    match backend {
        Backend::LevelZero => level_zero::devices(),
        Backend::Cuda => cuda::devices(),
        Backend::OpenCl => opencl::devices(),
        Backend::Offload => offload::devices(),
    }
}

/// `profile` for a device of this type, with the aspects that its driver reports.
fn with_aspects(
    mut profile: Profile,
    kind: DeviceKind,
    reported: impl IntoIterator<Item = (Aspect, bool)>,
) -> Profile {
    profile.set_kind(kind.aspect());
    profile.aspects.extend(reported);
    profile
}

pub(crate) trait RawDevice: Send + Sync {
    fn info(&self) -> &DeviceInfo;

    /// The device's parts; none if it cannot be divided.
    fn sub_devices(self: Arc<Self>) -> Result<Vec<Arc<dyn RawDevice>>>;

    /// A driver context that holds this device alone.
    fn open(self: Arc<Self>) -> Result<Arc<dyn RawContext>>;
}

pub(crate) trait RawContext: Send + Sync {
    /// `size` is never zero. The contents are unspecified.
    fn allocate(self: Arc<Self>, kind: MemoryKind, size: usize) -> Result<Box<dyn RawMemory>>;

    /// An in-order queue.
    fn queue(self: Arc<Self>) -> Result<Box<dyn RawQueue>>;

    /// Compiles one or more units and links them, with no symbol left unresolved.
    fn build(self: Arc<Self>, units: &[Unit<'_>]) -> Result<Arc<dyn RawProgram>>;
}

pub(crate) trait RawMemory: Send + Sync {
    /// The address that kernels use. The host may use it too, unless it is device memory.
    fn address(&self) -> NonNull<u8>;
}

pub(crate) trait RawProgram: Send + Sync {
    /// What the compiler and linker said.
    fn log(&self) -> &str;

    /// The kernels that the driver sees, for code that we cannot read ourselves.
    fn kernel_names(&self) -> Result<Vec<String>>;

    /// The kernel with this symbol, able to follow pointers to any memory of the context.
    fn kernel(self: Arc<Self>, symbol: &str) -> Result<Box<dyn RawKernel>>;

    /// The driver's machine code for unit `index`, never IR. Statically linked units share theirs.
    fn native_code(&self, index: usize) -> Result<Vec<u8>>;

    /// Each unit's copy of a global variable; none if the program has no such symbol.
    fn globals(&self, symbol: &str) -> Result<Vec<Global>>;
}

pub(crate) trait RawKernel: Any + Send + Sync {
    /// What the driver knows of each parameter, if it knows their number.
    fn parameters(&self) -> Option<Vec<Slot>>;

    /// The work-group size that the code demands, in backend order.
    fn required_work_group_size(&self) -> Option<[usize; 3]>;

    /// The most work-items that one group of this kernel may have.
    fn max_work_group_size(&self) -> usize;
}

/// Dropping a queue waits for its work.
pub(crate) trait RawQueue: Send + Sync {
    /// Submits a kernel of this queue's context, without waiting for it. Threads may launch one
    /// kernel at once.
    ///
    /// # Safety
    /// The arguments match the kernel, and all that it touches stays valid until it ends.
    unsafe fn launch(&self, kernel: &dyn RawKernel, launch: &RawLaunch<'_>) -> Result<()>;

    /// Copies after all earlier work, and waits. Either side may be ordinary host memory.
    ///
    /// # Safety
    /// Both ranges are valid for `size` bytes and do not overlap.
    unsafe fn copy(&self, to: Side, from: Side, size: usize) -> Result<()>;

    /// Waits for all submitted work.
    fn wait(&self) -> Result<()>;
}

/// One end of a copy.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Side {
    /// Ordinary memory of the process.
    Process(*mut u8),
    /// Inside a [`RawMemory`] of the context.
    Allocation(*mut u8),
}

impl Side {
    fn address(self) -> *mut c_void {
        let (Self::Process(address) | Self::Allocation(address)) = self;
        address.cast()
    }
}

/// One input of a build. `code` has any alignment and no closing NUL.
#[derive(Clone, Debug)]
pub(crate) struct Unit<'a> {
    pub(crate) format: Format,
    pub(crate) code: &'a [u8],
    /// Compiler options in this backend's spelling.
    pub(crate) options: String,
    /// SPIR-V `SpecId`s and their values. An id means nothing outside its unit.
    pub(crate) constants: Vec<(u32, &'a [u8])>,
}

/// A parameter, as far as the driver describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Unknown,
    Pointer,
    Local,
    /// On CUDA, a pointer too: the driver knows only sizes.
    Value {
        size: Option<usize>,
    },
}

/// An argument as the compiled kernel takes it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum RawArg<'a> {
    /// `align` is for backends that pack all arguments into one structure.
    Value { bytes: &'a [u8], align: usize },
    /// An address inside a [`RawMemory`], or 0.
    Pointer(usize),
    /// A size in bytes, never 0. Only for SPIR-V targets: others take offsets as values.
    Local(usize),
}

impl RawArg<'_> {
    /// Its bytes and their alignment, for a driver that takes every argument as a value.
    fn value(&self, backend: Backend) -> Result<(&[u8], usize)> {
        match self {
            Self::Value { bytes, align } => Ok((bytes, *align)),
            Self::Pointer(address) => Ok((bytemuck::bytes_of(address), align_of::<usize>())),
            Self::Local(_) => Err(ffi::unsupported(backend, "local memory as an argument")),
        }
    }
}

/// A launch in backend order: dimension 0 varies fastest, and unused ones have size 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RawLaunch<'a> {
    pub(crate) dimensions: u32,
    /// No size is 0.
    pub(crate) global: [usize; 3],
    /// Divides `global`. `None`, which leaves it to the driver, only on OpenCL and Level Zero.
    pub(crate) local: Option<[usize; 3]>,
    /// Zero on NVIDIA and AMD devices, where an offset is an argument of a twin kernel.
    pub(crate) offset: [usize; 3],
    /// Bytes of dynamic shared memory, on NVIDIA and AMD devices.
    pub(crate) shared_memory: usize,
    pub(crate) args: &'a [RawArg<'a>],
}

impl RawLaunch<'_> {
    /// The number of work-groups and their size, for a driver that knows no other form.
    fn grid(&self, backend: Backend) -> Result<([u32; 3], [u32; 3])> {
        let (Some(local), [0, 0, 0]) = (self.local, self.offset) else {
            return Err(ffi::unsupported(backend, "a range with an offset or no work-group size"));
        };
        let local = ffi::narrow(backend, "a work-group size", local)?;
        Ok((self.groups(backend, local)?, local))
    }

    /// How many work-groups of this size make up the range.
    fn groups(&self, backend: Backend, local: [u32; 3]) -> Result<[u32; 3]> {
        let mut counts = [0; 3];
        for ((count, global), local) in counts.iter_mut().zip(self.global).zip(local) {
            if !global.is_multiple_of(local as usize) {
                let feature = format!("a range of {global} in work-groups of {local}");
                return Err(ffi::unsupported(backend, feature));
            }
            *count = global / local as usize;
        }
        ffi::narrow(backend, "a number of work-groups", counts)
    }
}
