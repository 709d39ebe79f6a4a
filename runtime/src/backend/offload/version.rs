//! The calls whose signatures change between versions of LLVM, under the same names.

use std::ffi::c_void;
use std::ptr;

use smallvec::SmallVec;

use super::BACKEND;
use super::kernel::{Arguments, Kernel};
use super::platform::Platform;
use super::sys::{self, Llvm22, Llvm23};
use crate::Result;
use crate::backend::ffi::{Handle, call, fetch, unsupported};
use crate::backend::loader::Library;
use crate::backend::{RawKernel, RawLaunch};

const LLVM_22: &str = "libLLVMOffload.so.22.1";
const LLVM_23: &str = "libLLVMOffload.so.23.1";

/// The versions whose interfaces are known, best first.
pub(super) const SONAMES: [&str; 2] = [LLVM_23, LLVM_22];

const NO_SIZES: &str = "kernel launches on Level Zero, whose plugin needs argument sizes that \
    LLVM 22 cannot pass; use LLVM 23 or the level_zero backend";

pub(super) enum Version {
    Llvm22(Llvm22),
    Llvm23(Llvm23),
}

impl Version {
    /// Starts a library that was opened by one of the `SONAMES`.
    pub(super) fn start(library: &Library) -> Result<Self> {
        // SAFETY: the soname fixes the signatures, the library stays loaded, and this is its first
        // call.
        let (started, version) = unsafe {
            if library.name() == LLVM_23 {
                let api = Llvm23::load(|name| library.find(name))?;
                (call!(api, olInit(Handle::NULL)), Self::Llvm23(api))
            } else {
                let api = Llvm22::load(|name| library.find(name))?;
                (call!(api, olInit()), Self::Llvm22(api))
            }
        };
        started.map(|()| version).map_err(|error| library.failed_to_start(error))
    }

    /// Why a platform's devices cannot launch kernels, if so.
    pub(super) fn cannot_launch(&self, platform: Platform) -> Option<String> {
        let cannot = matches!((self, platform), (Self::Llvm22(_), Platform::LevelZero));
        cannot.then(|| format!("liboffload does not support {NO_SIZES}"))
    }

    pub(super) fn has_timestamps(&self, platform: Platform) -> bool {
        matches!(self, Self::Llvm23(_)) && platform != Platform::LevelZero
    }

    /// A new event at the end of a queue.
    ///
    /// # Safety
    /// The queue is alive.
    pub(super) unsafe fn create_event(&self, queue: Handle, is_timed: bool) -> Result<Handle> {
        let flags = if is_timed { sys::OL_EVENT_FLAGS_ENABLE_PROFILING } else { 0 };
        // SAFETY: the caller vouches for the queue.
        unsafe {
            match self {
                Self::Llvm22(api) => fetch!(api, olCreateEvent(queue)),
                Self::Llvm23(api) => fetch!(api, olCreateEvent(queue, flags)),
            }
        }
    }

    /// The milliseconds between two complete, timed events.
    ///
    /// # Safety
    /// Both are alive.
    pub(super) unsafe fn elapsed(&self, from: Handle, to: Handle) -> Result<f32> {
        match self {
            Self::Llvm22(_) => Err(unsupported(BACKEND, "timestamps")),
            // SAFETY: the caller vouches for the events.
            Self::Llvm23(api) => unsafe { fetch!(api, olGetEventElapsedTime(from, to)) },
        }
    }

    /// # Safety
    /// The queue and the kernel are the device's, and the arguments match the kernel.
    pub(super) unsafe fn launch(
        &self,
        [queue, device]: [Handle; 2],
        kernel: &Kernel,
        launch: &RawLaunch<'_>,
    ) -> Result<()> {
        if let (Self::Llvm22(_), Platform::LevelZero) = (self, kernel.platform) {
            return Err(unsupported(BACKEND, NO_SIZES));
        }
        let (groups, local) = launch.grid(BACKEND)?;
        let Arguments { bytes, places, shared_memory } = kernel.lay_out(launch)?;
        let sizes = sys::ol_kernel_launch_size_args_t {
            Dimensions: launch.dimensions as usize,
            NumGroups: groups,
            GroupSize: local,
            // The library keeps only the low 32 bits.
            DynSharedMemory: shared_memory.min(u32::MAX as usize),
        };
        let kernel = kernel.native();
        match self {
            // SAFETY: the caller vouches for the arguments, which the library copies.
            Self::Llvm22(api) => unsafe {
                let (start, size) = (start_of(&bytes).cast(), bytes.len());
                call!(api, olLaunchKernel(queue, device, kernel, start, size, &sizes))
            },
            Self::Llvm23(api) => {
                let (values, lengths): (SmallVec<[_; 16]>, SmallVec<[_; 16]>) = places
                    .into_iter()
                    .map(|place| (bytes[place.clone()].as_ptr().cast::<c_void>(), place.len()))
                    .unzip();
                let (count, values, lengths) =
                    (values.len(), start_of(&values), start_of(&lengths));
                // SAFETY: as above. There are no properties.
                unsafe {
                    let none = Handle::NULL;
                    call!(
                        api,
                        olLaunchKernel(queue, device, kernel, &sizes, none, count, values, lengths)
                    )
                }
            }
        }
    }
}

/// The library wants null for an empty list.
fn start_of<T>(items: &[T]) -> *const T {
    if items.is_empty() { ptr::null() } else { items.as_ptr() }
}
