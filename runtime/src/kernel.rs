//! A built kernel on one device.

use std::fmt;
use std::hint::cold_path;
use std::sync::{Arc, OnceLock};

use syclbin::interface::SymbolKind;
use syclbin::names::{OFFSET_SUFFIX, display_name, is_sycl_kernel};
use syclbin::payload::Parameter;
use syclbin::properties::{Argument, KernelLimits, PropertySets, Supplier};

use crate::backend::{Command, RawArg, RawKernel, RawLaunch};
use crate::context::DeviceContext;
use crate::launch::{self, Args, Geometry, Offsets, Signature};
use crate::memory::Region;
use crate::program::Program;
use crate::queue::wait_for_all;
use crate::select::Candidate;
use crate::{Device, Error, ImageRef, Launch, Range, Result};

/// A kernel that is ready for a [`Queue`](crate::Queue) of its device. It keeps its program alive,
/// and threads may launch it at once.
#[derive(Clone)]
pub struct Kernel(Arc<KernelParts>);

struct KernelParts {
    symbol: String,
    raw: Box<dyn RawKernel>,
    /// On NVIDIA and AMD devices, the variant that takes a global offset.
    offset_twin: OnceLock<Result<Option<Box<dyn RawKernel>>>>,
    arguments: Option<Vec<Argument>>,
    signature: Signature,
    geometry: Geometry,
    /// Unless it comes from OpenCL C or from another library.
    origin: Option<ImageRef>,
    program: Option<Arc<Program>>,
    _constants: Option<Region>,
    context: Arc<DeviceContext>,
}

impl Kernel {
    /// `pick` is the image of `program` that holds it, unless it comes from OpenCL C.
    pub(crate) fn new(
        program: Arc<Program>,
        pick: Option<&Candidate>,
        symbol: &str,
    ) -> Result<Self> {
        let context = Arc::clone(&program.context);
        let raw = Arc::clone(&program.raw).kernel(symbol)?;
        let Some(Candidate { image, interface, fit }) = pick else {
            return Ok(Self::bare(context, raw, symbol, Some(program)));
        };
        let (properties, code) = (interface.properties(), fit.code(interface).next());
        let parameters = launch::parameters(fit.parameters(interface, symbol), raw.parameters());
        let parameters_of = |name: &str| {
            if name == symbol { parameters.as_deref() } else { fit.parameters(interface, name) }
        };
        let mut arguments = image.located(properties.arguments_in(code, symbol, parameters_of))?;
        settle_handler(arguments.as_deref_mut().unwrap_or_default(), image, symbol);
        let mut signature = Signature::new(arguments.as_deref(), parameters, &context);
        signature.needs_scratch = properties.needs_scratch(symbol);
        let values = signature.may_take_constants().then(|| program.constants.laid_out(interface));
        let constants = values.map(|values| Region::holding(&context, &values)).transpose()?;
        signature.constants = constants.as_ref().map_or(0, |region| region.address);
        let own = image.located(properties.kernel_limits(symbol))?;
        Ok(Self(Arc::new(KernelParts {
            geometry: Geometry::new(
                Some(interface.requirements()),
                &own,
                &*raw,
                &context,
                is_sycl_kernel(symbol),
            ),
            symbol: symbol.to_owned(),
            raw,
            offset_twin: OnceLock::new(),
            arguments,
            signature,
            origin: Some(image.clone()),
            program: Some(program),
            _constants: constants,
            context,
        })))
    }

    /// A kernel of which only its driver knows anything.
    pub(crate) fn bare(
        context: Arc<DeviceContext>,
        raw: Box<dyn RawKernel>,
        symbol: &str,
        program: Option<Arc<Program>>,
    ) -> Self {
        let parameters = launch::parameters(None, raw.parameters());
        let arguments = PropertySets::new().arguments(symbol, parameters.as_deref());
        let arguments = arguments.expect("no properties, so none is damaged");
        Self(Arc::new(KernelParts {
            geometry: Geometry::new(
                None,
                &KernelLimits::default(),
                &*raw,
                &context,
                is_sycl_kernel(symbol),
            ),
            signature: Signature::new(arguments.as_deref(), parameters, &context),
            symbol: symbol.to_owned(),
            raw,
            offset_twin: OnceLock::new(),
            arguments,
            origin: None,
            program,
            _constants: None,
            context,
        }))
    }

    /// Its symbol, which [`display_name`] makes readable.
    pub fn symbol(&self) -> &str {
        &self.0.symbol
    }

    /// The device that it was built for.
    pub fn device(&self) -> &Device {
        &self.0.context.device
    }

    /// The image that it was built from; none for OpenCL C.
    pub fn image(&self) -> Option<&ImageRef> {
        self.0.origin.as_ref()
    }

    /// Its compiled parameters, if the code or the driver describes them.
    pub fn parameters(&self) -> Option<&[Parameter]> {
        self.0.signature.parameters.as_deref()
    }

    /// Its arguments in source order, each with who supplies it and which parameter it became.
    pub fn arguments(&self) -> Option<&[Argument]> {
        self.0.arguments.as_deref()
    }

    /// The most work-items that one of its groups may have on its device.
    pub fn max_work_group_size(&self) -> usize {
        self.0.geometry.max_items
    }

    /// The size of a work-group, if its code demands one.
    pub fn required_work_group_size(&self) -> Option<Range> {
        self.0.geometry.required(1)
    }

    pub(crate) fn raw(&self) -> &dyn RawKernel {
        &*self.0.raw
    }

    /// Checks a launch on a queue of `context` and hands it to `submit`, unless it has no
    /// work-items.
    ///
    /// A driver's call leaves little of our code in the processor's caches, so each jump and each
    /// copy of what has just been written is slow. The usual launch is therefore built in place,
    /// in one straight run of code, and all else is out of line.
    #[inline(always)]
    pub(crate) fn lower<T>(
        &self,
        context: &Arc<DeviceContext>,
        launch: &Launch<'_>,
        submit: impl FnOnce(Command<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let KernelParts { signature, geometry, .. } = &*self.0;
        if !Arc::ptr_eq(&self.0.context, context) {
            return Err(self.invalid("it was built for another device or context than the queue"));
        }
        let mut raw = RawLaunch::default();
        if !geometry.check(launch, &mut raw).map_err(|problem| self.invalid(problem))? {
            return Ok(None);
        }
        let mut args = Args::new();
        signature.bind(context, launch, &mut args).map_err(|problem| self.invalid(problem))?;
        raw.args = &args;
        if raw.has_offset() | launch.has_local_memory() {
            cold_path();
            return self.lower_offsets(launch, &raw, submit).map(Some);
        }
        Ok(Some(submit(Command::Launch(self.raw(), &raw))?))
    }

    /// NVIDIA and AMD devices take the global offset, and those of local arrays, as arguments.
    #[inline(never)]
    fn lower_offsets<T>(
        &self,
        launch: &Launch<'_>,
        raw: &RawLaunch<'_>,
        submit: impl FnOnce(Command<'_>) -> Result<T>,
    ) -> Result<T> {
        let (mut raw, mut kernel, mut offset) = (*raw, self.raw(), None);
        if raw.has_offset() && self.device().info().has_flat_abi() {
            let [Ok(x), Ok(y), Ok(z)] = raw.offset.map(u32::try_from) else {
                return Err(self.invalid("this device takes offsets below 2^32"));
            };
            raw.offset = [0; 3];
            if let Some(twin) = self.offset_twin()? {
                (kernel, offset) = (twin, Some([x, y, z]));
            }
        }
        let mut offsets = Offsets::new();
        let mut args = Args::from_slice(raw.args);
        let placed = self.0.signature.place_local_memory(launch, &mut args, &mut offsets);
        raw.shared_memory = placed.map_err(|problem| self.invalid(problem))?;
        if let Some(ids) = &offset {
            args.push(RawArg::Value { bytes: bytemuck::bytes_of(ids), align: 4 });
        }
        submit(Command::Launch(kernel, &RawLaunch { args: &args, ..raw }))
    }

    /// A SYCL kernel has no twin if it never reads its global ID.
    fn offset_twin(&self) -> Result<Option<&dyn RawKernel>> {
        let find =
            || {
                let name = format!("{}{OFFSET_SUFFIX}", self.symbol());
                let has_twin = |pick: &Arc<Candidate>| {
                    pick.fit.code(&pick.interface).any(|code| code.kernel(&name).is_some())
                };
                match &self.0.program {
                    Some(program) if program.plan.picks.iter().any(has_twin) => {
                        Arc::clone(&program.raw).kernel(&name).map(Some)
                    }
                    Some(_) if is_sycl_kernel(self.symbol()) => Ok(None),
                    _ => Err(self
                        .invalid("on this device, only SYCL kernels of a bundle take an offset")),
                }
            };
        self.0.offset_twin.get_or_init(find).as_ref().map(Option::as_deref).map_err(Error::clone)
    }

    #[cold]
    fn invalid(&self, problem: impl Into<String>) -> Error {
        let kernel = display_name(self.symbol()).into_owned();
        Error::InvalidLaunch { kernel, problem: problem.into() }
    }
}

/// Machine code seldom shows a `kernel_handler`, but the same kernel's IR in its file may.
fn settle_handler(arguments: &mut [Argument], image: &ImageRef, symbol: &str) {
    if arguments.iter().all(|argument| argument.supplier != Supplier::MaybeConstants) {
        return;
    }
    for other in image.file().holders(SymbolKind::Kernel, symbol) {
        let other = other.interface();
        if other.kind().is_ir()
            && other.has_spirv_constants()
            && let Ok(Some(in_ir)) = other.properties().arguments(symbol, other.parameters(symbol))
        {
            Argument::learn_from_spirv(arguments, &in_ir);
        }
    }
}

impl Drop for KernelParts {
    fn drop(&mut self) {
        wait_for_all(self.context.id);
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.symbol()).field(self.device()).finish()
    }
}
