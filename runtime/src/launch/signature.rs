//! Matches a launch's arguments to a compiled kernel's parameters.

use std::hint::cold_path;
use std::sync::Arc;

use smallvec::SmallVec;
use syclbin::payload::{Parameter, ParameterKind};
use syclbin::properties::{Argument, Supplier};

use super::arg::Kind;
use super::{Arg, Launch, Number, REINTERPRET};
use crate::backend::{RawArg, Slot};
use crate::context::DeviceContext;

/// CUDA's largest alignment of local memory.
const MAX_LOCAL_ALIGN: usize = 128;

const NO_SCRATCH: &str = "it uses scratch memory, and the launch gives no size for it";

/// Where a launch's arguments lie while it is submitted.
pub(crate) type Args<'a> = SmallVec<[RawArg<'a>; 16]>;

/// The offsets of a launch's local arrays, for a device that takes those as arguments.
pub(crate) type Offsets = SmallVec<[[u8; 4]; 8]>;

pub(crate) struct Signature {
    /// In source order, then in compiled order. `None` if nothing says how many there are.
    orders: Option<[Order; 2]>,
    pub(crate) parameters: Option<Vec<Parameter>>,
    pub(crate) needs_scratch: bool,
    has_flat_abi: bool,
    local_memory_size: usize,
    /// The address of the specialization constants' values, where the kernel may ask for them.
    pub(crate) constants: usize,
}

/// The arguments that a launch gives, with all that a check needs worked out beforehand.
struct Order {
    places: Vec<Place>,
    least: usize,
    most: usize,
}

struct Place {
    supplier: Supplier,
    given: Given,
    is_compiled: bool,
    expected: Option<Expected>,
}

/// Whether the caller gives an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Given {
    Always,
    Optionally,
    Never,
}

struct Expected {
    parameter: Parameter,
    kind: ParameterKind,
    size: Option<usize>,
    align: Option<usize>,
    /// The type of the number that it is or points to, if the code records that.
    number: Option<Number>,
}

/// The code's parameters. Where the driver counts them differently, the driver is right.
pub(crate) fn parameters(
    in_code: Option<&[Parameter]>,
    by_driver: Option<Vec<Slot>>,
) -> Option<Vec<Parameter>> {
    let parameter = |slot| match slot {
        Slot::Pointer => Parameter::global_pointer(),
        Slot::Local => Parameter::local_pointer(),
        Slot::Value { size } => Parameter::untyped(size),
        Slot::Unknown => Parameter::untyped(None),
    };
    match (in_code, by_driver) {
        (Some(code), Some(slots)) if code.len() == slots.len() => Some(code.to_vec()),
        (_, Some(slots)) => Some(slots.into_iter().map(parameter).collect()),
        (code, None) => code.map(<[Parameter]>::to_vec),
    }
}

impl Signature {
    pub(crate) fn new(
        arguments: Option<&[Argument]>,
        parameters: Option<Vec<Parameter>>,
        context: &DeviceContext,
    ) -> Self {
        let (device, known) = (context.device.info(), parameters.as_deref().unwrap_or_default());
        Self {
            orders: arguments
                .map(|all| [false, true].map(|compiled| Order::new(all, known, compiled))),
            parameters,
            needs_scratch: false,
            has_flat_abi: device.has_flat_abi(),
            local_memory_size: device.local_memory_size().unwrap_or(usize::MAX),
            constants: 0,
        }
    }

    pub(crate) fn may_take_constants(&self) -> bool {
        let mut places = self.orders.iter().flat_map(|[_, compiled]| &compiled.places);
        places.any(|place| matches!(place.supplier, Supplier::Constants | Supplier::MaybeConstants))
    }

    /// Lays out the local memory among `args`, and returns the dynamic shared memory.
    pub(crate) fn place_local_memory<'a>(
        &self,
        launch: &Launch<'_>,
        args: &mut [RawArg<'a>],
        offsets: &'a mut Offsets,
    ) -> Result<usize, String> {
        let mut local_memory = if self.has_flat_abi { launch.scratch } else { 0 };
        for arg in args.iter() {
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
        if self.has_flat_abi && !offsets.is_empty() {
            let locals = args.iter_mut().filter(|arg| matches!(arg, RawArg::Local(_)));
            locals.zip(&*offsets).for_each(|(arg, bytes)| *arg = RawArg::Value { bytes, align: 4 });
        }
        Ok(if self.has_flat_abi { local_memory } else { 0 })
    }

    /// Fills `args` as the compiled kernel takes them.
    #[inline(always)]
    pub(crate) fn bind<'a>(
        &'a self,
        context: &Arc<DeviceContext>,
        launch: &'a Launch<'_>,
        args: &mut Args<'a>,
    ) -> Result<(), String> {
        let mut given = launch.args.iter().enumerate();
        let Some(orders) = &self.orders else {
            cold_path();
            return given.try_for_each(|(at, arg)| {
                self.pass(context, at, arg, None).map(|raw| args.push(raw))
            });
        };
        let order = &orders[usize::from(launch.is_compiled_order)];
        if !(order.least..=order.most).contains(&launch.args.len()) {
            return Err(order.wrong_count(launch.args.len()));
        }
        let mut spare = launch.args.len() - order.least;
        for place in &order.places {
            let takes_spare = place.given == Given::Optionally && spare > 0;
            spare -= usize::from(takes_spare);
            let arg = if place.given == Given::Always || takes_spare { given.next() } else { None };
            if !place.is_compiled {
                continue;
            }
            let expected = place.expected.as_ref();
            args.push(match (arg, place.supplier) {
                (None, Supplier::Scratch) if launch.scratch == 0 => return Err(NO_SCRATCH.to_owned()),
                (None, Supplier::Scratch) => RawArg::Local(launch.scratch),
                (None, _)
                | (Some((_, Arg(Kind::Handler))), Supplier::Constants | Supplier::MaybeConstants) => {
                    pointer(&self.constants, expected)
                }
                (Some((position, arg)), Supplier::Constants) => {
                    return Err(format!(
                        "argument {position} is its kernel_handler, not {arg:?}; leave it out"
                    ));
                }
                (Some((position, arg)), _) => self.pass(context, position, arg, expected)?,
            });
        }
        if self.needs_scratch & self.has_flat_abi & (launch.scratch == 0) {
            cold_path();
            return Err(NO_SCRATCH.to_owned());
        }
        Ok(())
    }

    #[inline]
    fn pass<'a>(
        &self,
        context: &Arc<DeviceContext>,
        position: usize,
        arg: &'a Arg<'_>,
        expected: Option<&Expected>,
    ) -> Result<RawArg<'a>, String> {
        let refused = |what: &str| Err(format!("argument {position} {what}"));
        if let Some(expected) = expected.filter(|expected| !self.accepts(expected, &arg.0)) {
            return refused(&self.mismatch(arg, expected));
        }
        match &arg.0 {
            Kind::Value { bytes, .. } if bytes.is_empty() => refused("has no bytes"),
            Kind::Value { bytes, .. } => {
                let natural = || (1 << bytes.len().trailing_zeros()).min(8);
                let align = expected.and_then(|expected| expected.align).unwrap_or_else(natural);
                Ok(RawArg::Value { bytes, align })
            }
            Kind::Pointer { memory: Some(memory), .. }
                if !Arc::ptr_eq(&memory.context, context) =>
            {
                refused("is a buffer of another device or context")
            }
            Kind::Pointer { address, .. } => Ok(pointer(address, expected)),
            Kind::MemoryObject(handle) if context.capabilities.takes_memory_objects => {
                Ok(RawArg::MemoryObject(*handle))
            }
            Kind::MemoryObject(_) => refused("is a memory object, which only OpenCL has"),
            Kind::Local(0) => refused("asks for no local memory"),
            Kind::Local(size) => Ok(RawArg::Local(*size)),
            Kind::Handler => refused("is a kernel_handler, but the kernel takes none there"),
            Kind::Faulty(what) => refused(&format!("is {what}")),
        }
    }

    #[inline]
    fn accepts(&self, expected: &Expected, arg: &Kind<'_>) -> bool {
        use ParameterKind::{Float, Integer, LocalPointer, Other, Pointer, Struct, Untyped};
        let has_size = |size: usize| expected.size.is_none_or(|own| own == size);
        let has_type = |number: &Option<Number>| {
            number.zip(expected.number).is_none_or(|(number, recorded)| number.suits(recorded))
        };
        match (arg, expected.kind) {
            (Kind::Value { bytes, number }, Integer | Float | Struct | Untyped | Other) => {
                has_size(bytes.len()) && has_type(number)
            }
            (Kind::Pointer { element, .. }, Pointer) => has_type(element),
            (Kind::Pointer { .. }, Struct | Untyped) => has_size(size_of::<usize>()),
            (Kind::MemoryObject(_), Pointer | Untyped) | (Kind::Local(_), LocalPointer) => true,
            (Kind::Local(_), Integer | Untyped) if self.has_flat_abi => has_size(size_of::<u32>()),
            (Kind::Local(_), Untyped) => expected.size.is_none(),
            (Kind::Handler | Kind::Faulty(_), _) => true,
            _ => false,
        }
    }

    #[cold]
    fn mismatch(&self, arg: &Arg<'_>, expected: &Expected) -> String {
        let problem = format!("is {arg:?}, but the kernel takes {}", expected.parameter);
        let is_only_the_type = self.accepts(expected, &arg.clone().reinterpret().0);
        if is_only_the_type { format!("{problem}; {REINTERPRET}") } else { problem }
    }
}

/// A struct of one pointer, such as a free function's `kernel_handler`, is passed by value.
fn pointer<'a>(address: &'a usize, expected: Option<&Expected>) -> RawArg<'a> {
    match expected.map(|expected| expected.kind) {
        Some(ParameterKind::Struct) => {
            RawArg::Value { bytes: bytemuck::bytes_of(address), align: align_of::<usize>() }
        }
        _ => RawArg::Pointer(*address),
    }
}

impl Order {
    fn new(arguments: &[Argument], parameters: &[Parameter], only_compiled: bool) -> Self {
        let last = arguments.iter().rposition(|argument| argument.supplier != Supplier::Scratch);
        let place = |(position, &Argument { supplier, compiled, .. })| Place {
            supplier,
            given: match supplier {
                Supplier::Scratch if !only_compiled => Given::Never,
                Supplier::Scratch | Supplier::Constants => Given::Optionally,
                // Nothing is passed for it, whatever it was, and no other argument can slip.
                Supplier::MaybeConstants if compiled.is_none() && Some(position) == last => {
                    Given::Optionally
                }
                _ => Given::Always,
            },
            is_compiled: compiled.is_some(),
            expected: compiled.and_then(|index| parameters.get(index)).map(Expected::new),
        };
        let places = arguments
            .iter()
            .enumerate()
            .map(place)
            .filter(|place| place.is_compiled || !only_compiled);
        let places: Vec<Place> = places.collect();
        let count = |given| places.iter().filter(|place| place.given == given).count();
        let least = count(Given::Always);
        Self { least, most: least + count(Given::Optionally), places }
    }

    #[cold]
    fn wrong_count(&self, count: usize) -> String {
        let required = || self.places.iter().filter(|place| place.given == Given::Always);
        let types = required().map(|place| match &place.expected {
            Some(expected) => expected.parameter.to_string(),
            None => if place.is_compiled { "?" } else { "unused" }.to_owned(),
        });
        let (least, types) = (self.least, types.collect::<Vec<_>>().join(", "));
        let plural = if least == 1 { "" } else { "s" };
        let mut problem = format!("it takes {least} argument{plural} ({types}), not {count}");
        let doubtful =
            required().enumerate().filter(|(_, place)| place.supplier == Supplier::MaybeConstants);
        if let Some((position, _)) = doubtful.last().filter(|_| count + 1 == least) {
            problem += &format!(
                "; the file does not show whether argument {position} is a kernel_handler. \
                 If it is, pass one (`Arg::kernel_handler`, or `--arg handler`)"
            );
        }
        problem
    }
}

impl Expected {
    fn new(parameter: &Parameter) -> Self {
        let number = match parameter.pointee() {
            // Compilers write a pointer to bytes where they do not know the type.
            Some(pointee) => {
                Number::of_parameter(&pointee).filter(|&own| own != Number::Integer(1))
            }
            None => Number::of_parameter(parameter),
        };
        let (kind, size, align) = (parameter.kind(), parameter.size(), parameter.align());
        Self { parameter: parameter.clone(), kind, size, align, number }
    }
}
