//! How LLVM 22 launches a kernel. Later versions take a list of arguments under the same name, so
//! each needs a module like this one.

use std::ptr;

use smallvec::SmallVec;

use super::BACKEND;
use super::device::Device;
use super::platform::Platform;
use super::sys::ol_kernel_launch_size_args_t;
use crate::Result;
use crate::backend::ffi::{Handle, call, unsupported};
use crate::backend::{RawArg, RawLaunch};

pub(super) const SONAME: &str = "libLLVMOffload.so.22.1";

const NO_SIZES: &str = "kernel launches on Level Zero, whose plugin needs argument sizes that \
    LLVM 22 cannot pass; use the level_zero backend";

/// Larger arguments go on the heap.
type Packed = SmallVec<[u8; 512]>;

/// Why a platform's devices cannot launch kernels, if so.
pub(super) fn cannot_launch(platform: Platform) -> Option<String> {
    (platform == Platform::LevelZero).then(|| format!("liboffload does not support {NO_SIZES}"))
}

/// # Safety
/// The queue and the kernel are the device's, and the arguments match the kernel.
pub(super) unsafe fn launch(
    device: &Device,
    queue: Handle,
    kernel: Handle,
    launch: &RawLaunch<'_>,
) -> Result<()> {
    if device.platform == Platform::LevelZero {
        return Err(unsupported(BACKEND, NO_SIZES));
    }
    let (groups, local) = launch.grid(BACKEND)?;
    let sizes = ol_kernel_launch_size_args_t {
        Dimensions: launch.dimensions as usize,
        NumGroups: groups,
        GroupSize: local,
        // The library keeps only the low 32 bits.
        DynSharedMemory: launch.shared_memory.min(u32::MAX as usize),
    };
    let packed = pack(launch.args)?;
    let args = if packed.is_empty() { ptr::null() } else { packed.as_ptr().cast() };
    // SAFETY: the caller vouches for the arguments, which the library copies.
    unsafe {
        call!(device.api, olLaunchKernel(queue, device.handle, kernel, args, packed.len(), &sizes))
    }
}

/// The arguments as a C structure, without padding at its end, which a kernel does not have.
fn pack(args: &[RawArg<'_>]) -> Result<Packed> {
    let mut packed = Packed::new();
    for arg in args {
        let (bytes, align) = arg.value(BACKEND)?;
        packed.resize(packed.len().next_multiple_of(align.max(1)), 0);
        packed.extend_from_slice(bytes);
    }
    Ok(packed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_argument_starts_at_its_own_alignment() {
        let value = |bytes, align| RawArg::Value { bytes, align };
        let args = [value(&[1], 1), value(&[2; 6], 2), value(&[3], 1), RawArg::Pointer(usize::MAX)];
        let padding = [0; size_of::<usize>() - 1];
        let expected = [&[1, 0, 2, 2, 2, 2, 2, 2, 3][..], &padding, &usize::MAX.to_ne_bytes()];
        assert_eq!(pack(&args).unwrap()[..], expected.concat());
        assert_eq!(pack(&[args[3], args[0]]).unwrap().len(), size_of::<usize>() + 1);
    }

    #[test]
    fn level_zero_devices_are_sent_to_our_own_backend() {
        assert!(cannot_launch(Platform::LevelZero).unwrap().ends_with("the level_zero backend"));
        assert_eq!([Platform::Cuda, Platform::Amd].map(cannot_launch), [None, None]);
    }
}
