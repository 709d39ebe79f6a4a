//! Kernels. The library tells nothing of one, so its limits and argument offsets come from its code.

use std::ops::Range;

use smallvec::SmallVec;
use syclbin::payload::{KernelCode, Parameter, ParameterKind};

use super::BACKEND;
use super::device::Device;
use super::platform::Platform;
use crate::Result;
use crate::backend::ffi::{Handle, unsupported};
use crate::backend::{Foreign, Owner, RawDevice, RawKernel, RawLaunch, Slot};

/// The threads that a work-group can count on in any Intel GPU, with the largest register file.
const INTEL_THREADS: usize = 16;
/// The work-items that they give a kernel which is not ESIMD. GPUs with narrower code have more.
const INTEL_ITEMS: usize = 256;

/// The library puts AMD's hidden arguments right after ours, and the code wants them aligned.
const HIDDEN_ALIGN: usize = 8;
/// Enough for any type in local memory.
const LOCAL_ALIGN: usize = 128;
/// The most bytes of arguments. No driver takes as many, so only damaged code records more.
const MAX_ARGUMENTS: usize = 1 << 20;

pub(super) struct Kernel {
    handle: Handle,
    /// A symbol belongs to its program.
    _program: Owner,
    pub(super) platform: Platform,
    /// Unless it comes from another library.
    code: Option<KernelCode>,
    max_size: usize,
}

/// A launch's arguments, each at its place in the kernel's own layout.
pub(super) struct Arguments {
    pub(super) bytes: SmallVec<[u8; 512]>,
    pub(super) places: SmallVec<[Range<usize>; 16]>,
    pub(super) shared_memory: usize,
}

impl Kernel {
    pub(super) fn new(
        device: &Device,
        symbol: Foreign,
        code: Option<&KernelCode>,
        may_be_esimd: bool,
    ) -> Self {
        let own = code.and_then(KernelCode::max_work_group_size).map(|size| size as usize);
        // That plugin cuts too large a group down without a word, and runs fewer work-items. It
        // does not tell the limit, so only sizes that every kernel takes are allowed.
        let certain = (device.platform == Platform::LevelZero).then(|| {
            match code.and_then(KernelCode::required_work_group_size) {
                Some(sizes) => {
                    sizes.into_iter().map(|size| size as usize).fold(1, usize::saturating_mul)
                }
                None if may_be_esimd => INTEL_THREADS,
                None => INTEL_ITEMS,
            }
        });
        let limits = [device.info().max_work_group_size(), own, certain];
        Self {
            handle: symbol.handle,
            _program: symbol.owner,
            platform: device.platform,
            code: code.cloned(),
            max_size: limits.into_iter().flatten().min().unwrap_or(usize::MAX),
        }
    }

    /// Where the code records no offset, as IR does not, an argument follows at its alignment.
    pub(super) fn lay_out(&self, launch: &RawLaunch<'_>) -> Result<Arguments> {
        let parameters = self.code.as_ref().and_then(KernelCode::parameters).unwrap_or_default();
        let (bytes, places) = Default::default();
        let mut all = Arguments { bytes, places, shared_memory: launch.shared_memory };
        for (position, arg) in launch.args.iter().enumerate() {
            let (value, align) = arg.value(BACKEND)?;
            let parameter = parameters.get(position);
            let next = || all.bytes.len().next_multiple_of(align.max(1));
            let start = parameter.and_then(Parameter::offset).unwrap_or_else(next);
            if start > MAX_ARGUMENTS {
                return Err(unsupported(BACKEND, format!("an argument at offset {start}")));
            }
            let place = start..start + value.len();
            all.bytes.resize(all.bytes.len().max(place.end), 0);
            all.bytes[place.clone()].copy_from_slice(value);
            // A pointer to local memory is an address, and the kernel's own variables come first.
            if parameter.is_some_and(|own| own.kind() == ParameterKind::LocalPointer)
                && let (Platform::Amd, Ok(offset)) = (self.platform, value.try_into())
            {
                let fixed = self.code.as_ref().and_then(|code| code.resources().local);
                let fixed = fixed.unwrap_or(0) as usize;
                let base = fixed.next_multiple_of(LOCAL_ALIGN);
                let address = u32::from_ne_bytes(offset).saturating_add(base as u32);
                all.bytes[place.clone()].copy_from_slice(&address.to_ne_bytes());
                all.shared_memory = launch.shared_memory + base - fixed;
            }
            all.places.push(place);
        }
        if self.platform == Platform::Amd {
            all.bytes.resize(all.bytes.len().next_multiple_of(HIDDEN_ALIGN), 0);
        }
        Ok(all)
    }
}

impl RawKernel for Kernel {
    fn parameters(&self) -> Option<Vec<Slot>> {
        None
    }

    fn required_work_group_size(&self) -> Option<[usize; 3]> {
        Some(self.code.as_ref()?.required_work_group_size()?.map(|size| size as usize))
    }

    fn max_work_group_size(&self) -> usize {
        self.max_size
    }

    fn native(&self) -> Handle {
        self.handle
    }
}
