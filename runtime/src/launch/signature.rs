//! Matches a launch's arguments to a compiled kernel's parameters.

use smallvec::SmallVec;
use syclbin::payload::{Parameter, ParameterKind};
use syclbin::properties::{Argument, PropertySets, Role};

use super::arg::{Class, Kind};
use super::{Arg, Launch};
use crate::DeviceInfo;
use crate::backend::{RawArg, RawLaunch, Slot};
use crate::context::Site;

/// CUDA's largest alignment of local memory.
const MAX_LOCAL_ALIGN: usize = 128;

pub(crate) struct Signature {
    /// In source order. `None` if neither the code nor the driver says how many there are.
    arguments: Option<Vec<Argument>>,
    parameters: Vec<Parameter>,
    needs_scratch: bool,
    has_flat_abi: bool,
    local_memory_size: usize,
    /// The address of the specialization constants' values, where the kernel may ask for them.
    pub(crate) constants: usize,
}

impl Signature {
    /// Where the code and the driver disagree on the number of parameters, the driver is right.
    pub(crate) fn new(
        symbol: &str,
        properties: &PropertySets<'_>,
        in_code: Option<&[Parameter]>,
        by_driver: Option<Vec<Slot>>,
        device: &DeviceInfo,
    ) -> syclbin::Result<Self> {
        let parameters = match (in_code, by_driver) {
            (Some(code), Some(slots)) if code.len() == slots.len() => Some(code.to_vec()),
            (_, Some(slots)) => Some(slots.into_iter().map(parameter).collect()),
            (code, None) => code.map(<[Parameter]>::to_vec),
        };
        Ok(Self {
            arguments: properties.arguments(symbol, parameters.as_deref())?,
            parameters: parameters.unwrap_or_default(),
            needs_scratch: properties.needs_scratch(symbol),
            has_flat_abi: device.has_flat_abi(),
            local_memory_size: device.profile.local_memory_size.unwrap_or(usize::MAX),
            constants: 0,
        })
    }

    pub(crate) fn may_take_constants(&self) -> bool {
        let mut arguments = self.arguments.iter().flatten();
        arguments
            .any(|argument| argument.role == Role::MaybeConstants && argument.compiled.is_some())
    }

    /// Calls `submit` with the arguments as the compiled kernel takes them, then `last`.
    pub(crate) fn lower<T>(
        &self,
        site: &Site,
        launch: &Launch<'_>,
        ranges: RawLaunch<'_>,
        last: Option<RawArg<'_>>,
        submit: impl FnOnce(&RawLaunch<'_>) -> T,
    ) -> Result<T, String> {
        let mut offsets: SmallVec<[[u8; 4]; 8]> = SmallVec::new();
        let mut args: SmallVec<[RawArg<'_>; 16]> = SmallVec::new();
        self.bind(site, launch, |arg| args.push(arg))?;
        let mut local_memory = if self.has_flat_abi { launch.scratch } else { 0 };
        for arg in &args {
            let RawArg::Local(size) = *arg else { continue };
            let align = size.min(MAX_LOCAL_ALIGN).next_power_of_two();
            let align = if self.has_flat_abi { align } else { 1 };
            let start = local_memory.checked_next_multiple_of(align).unwrap_or(usize::MAX);
            offsets.push((start as u32).to_ne_bytes());
            local_memory = start.saturating_add(size);
        }
        if local_memory > self.local_memory_size {
            let most = self.local_memory_size;
            return Err(format!(
                "it asks for {local_memory} bytes of local memory, and the device has {most}"
            ));
        }
        args.extend(last);
        if self.has_flat_abi {
            let locals = args.iter_mut().filter(|arg| matches!(arg, RawArg::Local(_)));
            locals.zip(&offsets).for_each(|(arg, bytes)| *arg = RawArg::Value { bytes, align: 4 });
        }
        let shared_memory = if self.has_flat_abi { local_memory } else { 0 };
        Ok(submit(&RawLaunch { shared_memory, args: &args, ..ranges }))
    }

    fn bind<'a>(
        &self,
        site: &Site,
        launch: &'a Launch<'_>,
        mut push: impl FnMut(RawArg<'a>),
    ) -> Result<(), String> {
        let no_scratch =
            || "it uses scratch memory, and the launch gives no size for it".to_owned();
        let mut given = launch.args.iter().enumerate();
        let Some(arguments) = &self.arguments else {
            return given.try_for_each(|(at, arg)| self.pass(site, at, arg, None).map(&mut push));
        };
        let is_compiled = launch.is_compiled_order;
        let arguments = || arguments.iter().filter(|a| !is_compiled || a.compiled.is_some());
        let may_give = |role: Role| role == Role::MaybeConstants || is_compiled;
        let least = arguments().filter(|argument| argument.role == Role::Source).count();
        let most = arguments().filter(|a| a.role == Role::Source || may_give(a.role)).count();
        if !(least..=most).contains(&launch.args.len()) {
            return Err(self.wrong_count(least, launch));
        }
        let mut spare = launch.args.len() - least;
        for argument in arguments() {
            let is_optional = argument.role != Role::Source && may_give(argument.role) && spare > 0;
            spare -= usize::from(is_optional);
            let arg =
                (argument.role == Role::Source || is_optional).then(|| given.next()).flatten();
            let Some(index) = argument.compiled else { continue };
            push(match (arg, argument.role) {
                (Some((position, arg)), _) => {
                    self.pass(site, position, arg, self.parameters.get(index))?
                }
                (None, Role::Scratch) if launch.scratch == 0 => return Err(no_scratch()),
                (None, Role::Scratch) => RawArg::Local(launch.scratch),
                (None, _) => RawArg::Pointer(self.constants),
            });
        }
        if self.needs_scratch && self.has_flat_abi && launch.scratch == 0 {
            return Err(no_scratch());
        }
        Ok(())
    }

    fn pass<'a>(
        &self,
        site: &Site,
        position: usize,
        arg: &'a Arg<'_>,
        parameter: Option<&Parameter>,
    ) -> Result<RawArg<'a>, String> {
        if let Some(parameter) = parameter.filter(|parameter| !self.accepts(parameter, &arg.0)) {
            return Err(format!(
                "argument {position} is {arg:?}, but the kernel takes {parameter}"
            ));
        }
        match &arg.0 {
            Kind::Value { bytes, .. } if bytes.is_empty() => {
                Err(format!("argument {position} has no bytes"))
            }
            Kind::Value { bytes, .. } => {
                let natural = || (1 << bytes.len().trailing_zeros()).min(8);
                let align = parameter.and_then(Parameter::align).unwrap_or_else(natural);
                Ok(RawArg::Value { bytes, align })
            }
            Kind::Pointer { site: Some(home), .. } if *home != site => {
                Err(format!("argument {position} is a buffer of another device or context"))
            }
            // A struct of one pointer is passed by value.
            Kind::Pointer { address, .. }
                if parameter.is_some_and(|parameter| parameter.kind() == ParameterKind::Struct) =>
            {
                Ok(RawArg::Value { bytes: bytemuck::bytes_of(address), align: align_of::<usize>() })
            }
            Kind::Pointer { address, .. } => Ok(RawArg::Pointer(*address)),
            Kind::Local(0) => Err(format!("argument {position} asks for no local memory")),
            Kind::Local(size) => Ok(RawArg::Local(*size)),
        }
    }

    fn accepts(&self, parameter: &Parameter, arg: &Kind<'_>) -> bool {
        use ParameterKind::{Float, Integer, LocalPointer, Other, Pointer, Struct, Untyped};
        let has_size = |size: usize| parameter.size().is_none_or(|own| own == size);
        match (arg, parameter.kind()) {
            (Kind::Value { class: Class::Float, .. }, Integer) => false,
            (Kind::Value { class: Class::Integer, .. }, Float) => false,
            (Kind::Value { bytes, .. }, Integer | Float | Struct | Untyped | Other) => {
                has_size(bytes.len())
            }
            (Kind::Pointer { .. }, Pointer) | (Kind::Local(_), LocalPointer) => true,
            (Kind::Pointer { .. }, Struct | Untyped) => has_size(size_of::<usize>()),
            (Kind::Local(_), Integer | Untyped) if self.has_flat_abi => has_size(size_of::<u32>()),
            (Kind::Local(_), Untyped) => parameter.size().is_none(),
            _ => false,
        }
    }

    #[cold]
    fn wrong_count(&self, expected: usize, launch: &Launch<'_>) -> String {
        let shown = |argument: &Argument| match argument.compiled {
            _ if argument.role != Role::Source => None,
            Some(index) => {
                Some(self.parameters.get(index).map_or("?".into(), Parameter::to_string))
            }
            None => (!launch.is_compiled_order).then(|| "unused".to_owned()),
        };
        let types: Vec<String> = self.arguments.iter().flatten().filter_map(shown).collect();
        let plural = if expected == 1 { "" } else { "s" };
        format!(
            "it takes {expected} argument{plural} ({}), not {}",
            types.join(", "),
            launch.args.len()
        )
    }
}

fn parameter(slot: Slot) -> Parameter {
    match slot {
        Slot::Pointer => Parameter::global_pointer(),
        Slot::Local => Parameter::local_pointer(),
        Slot::Value { size } => Parameter::untyped(size),
        Slot::Unknown => Parameter::untyped(None),
    }
}
