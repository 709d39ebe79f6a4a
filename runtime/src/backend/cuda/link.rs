//! The driver's compiler and linker, which turn PTX and relocatable cubins into one cubin.

use std::borrow::Cow;
use std::ffi::c_void;
use std::{ptr, slice};

use syclbin::fit::ranked_for_nvidia;
use syclbin::payload::{Member, Payload, PayloadKind};
use syclbin::target::Arch;

use super::BACKEND;
use super::context::Context;
use super::sys::{self, Api};
use crate::Result;
use crate::backend::BuildUnit;
use crate::backend::ffi::{
    Handle, Owned, append_log, c_string, call, fetch, text, unreadable, unsupported, with_log,
};

/// The driver cuts a longer log short.
const LOG_SIZE: usize = 64 << 10;

/// The cubin and the build log.
pub(super) fn link(context: &Context, units: &[BuildUnit<'_>]) -> Result<(Vec<u8>, String)> {
    let inputs = units.iter().map(|unit| Input::new(unit, &context.device.arch));
    let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
    let (mut notes, mut errors) = (vec![0_u8; LOG_SIZE], vec![0_u8; LOG_SIZE]);
    let mut keys = [
        sys::CU_JIT_INFO_LOG_BUFFER,
        sys::CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
        sys::CU_JIT_ERROR_LOG_BUFFER,
        sys::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
    ];
    let size: *mut c_void = ptr::without_provenance_mut(LOG_SIZE);
    let mut values = [notes.as_mut_ptr().cast(), size, errors.as_mut_ptr().cast(), size];
    // SAFETY: the new linker is ours, and its options and their buffers outlive it.
    let cubin = context.enter(|api| unsafe {
        let count = keys.len() as u32;
        let linker = fetch!(api, cuLinkCreate_v2(count, keys.as_mut_ptr(), values.as_mut_ptr()))?;
        run(api, Owned::new(linker, api.cuLinkDestroy).get(), &mut inputs)
    });
    let mut log = text(&notes);
    append_log(&mut log, &text(&errors));
    Ok((cubin.map_err(|error| with_log(error, &log))?, log))
}

/// The cubin or the PTX in `code` that suits `device` best.
pub(super) fn best<'a>(
    code: &'a [u8],
    kind: PayloadKind,
    device: &Arch,
) -> Result<Option<Cow<'a, [u8]>>> {
    let ranked = ranked_for_nvidia(Payload::new(code), kind, Some(device));
    ranked.and_then(|all| all.first().map(Member::bytes).transpose()).map_err(unreadable(BACKEND))
}

struct Input {
    kind: u32,
    code: Vec<u8>,
}

impl Input {
    /// A fatbin gives its PTX if it can, as its cubins are seldom relocatable.
    fn new(unit: &BuildUnit<'_>, device: &Arch) -> Result<Self> {
        let best = |kind| best(unit.code, kind, device);
        if let Some(ptx) = best(PayloadKind::Ptx)? {
            return Ok(Self { kind: sys::CU_JIT_INPUT_PTX, code: [&*ptx, b"\0"].concat() });
        }
        let missing =
            || format!("{} code with no cubin or PTX for {device}", PayloadKind::of(unit.code));
        let cubin = best(PayloadKind::Cubin)?.ok_or_else(|| unsupported(BACKEND, missing()))?;
        Ok(Self { kind: sys::CU_JIT_INPUT_CUBIN, code: cubin.into_owned() })
    }
}

/// # Safety
/// `linker` is new, and its context is current.
unsafe fn run(api: &Api, linker: Handle, inputs: &mut [Input]) -> Result<Vec<u8>> {
    for (index, Input { kind, code }) in inputs.iter_mut().enumerate() {
        let name = c_string(BACKEND, &format!("unit {index}"))?;
        let (start, size, name) = (code.as_mut_ptr().cast(), code.len(), name.as_ptr());
        let (keys, values) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the code has this size, and there are no options.
        unsafe { call!(api, cuLinkAddData_v2(linker, *kind, start, size, name, 0, keys, values)) }?;
    }
    let (mut cubin, mut size) = (Handle::NULL, 0);
    // SAFETY: the cubin has this size, and lives as long as the linker.
    unsafe {
        call!(api, cuLinkComplete(linker, &mut cubin, &mut size))?;
        Ok(slice::from_raw_parts(cubin.0.cast::<u8>(), size).to_vec())
    }
}
