//! How a kernel's source arguments relate to its compiled parameters.

use super::{PropertySets, sets};
use crate::Result;
use crate::payload::{Parameter, ParameterKind};

/// An argument as the kernel had it before the compiler removed any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// Who supplies it.
    pub role: Role,
    /// Its position among the compiled parameters; `None` if it was eliminated.
    pub compiled: Option<usize>,
}

/// Who supplies an [`Argument`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The caller.
    Source,
    /// The loader, with the values of the specialization constants, if the kernel takes a
    /// `kernel_handler`; otherwise the caller. No file records which.
    MaybeConstants,
    /// The loader, with the size of the scratch memory.
    Scratch,
}

impl PropertySets<'_> {
    /// A kernel's arguments in source order, given the `parameters` in its code if they are known.
    /// `None` if neither those nor a mask says how many there are.
    pub fn arguments(
        &self,
        kernel: &str,
        parameters: Option<&[Parameter]>,
    ) -> Result<Option<Vec<Argument>>> {
        let mask = self.argument_mask(kernel)?;
        if mask.is_none() && parameters.is_none() {
            return Ok(None);
        }
        let parameters = parameters.unwrap_or_default();
        let scratch = self.implicit_local_argument(kernel)?.map(|index| index as usize);
        let is_eliminated =
            |position: usize| mask.as_ref().is_some_and(|mask| mask.is_eliminated(position));
        let masked = mask.as_ref().map_or(0, |mask| mask.count());

        let (mut arguments, mut kept) = (Vec::new(), 0);
        while arguments.len() < masked || kept < parameters.len() {
            let compiled = (!is_eliminated(arguments.len())).then_some(kept);
            kept += usize::from(compiled.is_some());
            let role = if compiled.is_some() && compiled == scratch {
                Role::Scratch
            } else {
                Role::Source
            };
            arguments.push(Argument { role, compiled });
        }
        // A twin with the defaults folded in lists no constants, but keeps the parameter.
        let has_constants = self.set(sets::SPEC_CONSTANTS).next().is_some()
            || self.build_hints().is_ok_and(|hints| hints.constants_folded);
        if has_constants
            && let Some(last) = arguments.iter_mut().rfind(|argument| argument.role == Role::Source)
            && last.compiled.and_then(|index| parameters.get(index)).is_none_or(may_be_byte_pointer)
        {
            last.role = Role::MaybeConstants;
        }
        Ok(Some(arguments))
    }
}

fn may_be_byte_pointer(parameter: &Parameter) -> bool {
    match parameter.kind() {
        ParameterKind::Pointer => parameter.may_point_to_bytes(),
        ParameterKind::Untyped => parameter.size().is_none_or(|size| size == 8),
        _ => false,
    }
}
