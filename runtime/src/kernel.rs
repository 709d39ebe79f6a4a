//! A built kernel on one device.

use std::fmt;
use std::sync::{Arc, OnceLock};

use syclbin::names::{OFFSET_SUFFIX, display_name};
use syclbin::payload::Parameter;
use syclbin::properties::{KernelLimits, PropertySets};

use crate::backend::{RawArg, RawKernel, RawLaunch, Span};
use crate::context::Site;
use crate::launch::{Limits, Signature};
use crate::program::Program;
use crate::select::Pick;
use crate::{Device, Error, ImageRef, Launch, MemoryKind, Result};

/// A kernel that is ready for a [`Queue`](crate::Queue) of its device. It keeps its program alive,
/// and threads may launch it at once.
#[derive(Clone)]
pub struct Kernel(Arc<Built>);

struct Built {
    symbol: String,
    raw: Box<dyn RawKernel>,
    /// On NVIDIA and AMD devices, the variant that takes a global offset.
    offset_twin: OnceLock<Result<Option<Box<dyn RawKernel>>>>,
    signature: Signature,
    limits: Limits,
    image: Option<ImageRef>,
    program: Arc<Program>,
    _constants: Option<Span>,
}

impl Kernel {
    /// `pick` is the image of `program` that holds it, unless it comes from OpenCL C.
    pub(crate) fn new(program: Arc<Program>, pick: Option<&Pick>, symbol: &str) -> Result<Self> {
        let (site, device) = (&program.site, program.site.device.info());
        let raw = Arc::clone(&program.raw).kernel(symbol)?;
        let describe = |properties: &PropertySets<'_>, in_code: Option<&[Parameter]>| {
            let signature = Signature::new(symbol, properties, in_code, raw.parameters(), device)?;
            Ok((signature, properties.kernel_limits(symbol)?))
        };
        let (mut signature, own): (Signature, KernelLimits) = match pick {
            Some(Pick { image, interface, fit }) => image
                .located(describe(interface.properties(), fit.parameters(interface, symbol)))?,
            None => {
                describe(&PropertySets::new(), None).expect("no properties, so none is damaged")
            }
        };
        let mut constants = None;
        if let Some(pick) = pick.filter(|_| signature.may_take_constants()) {
            let values = program.constants.laid_out(&pick.interface);
            let memory = Span::allocate(&site.raw, MemoryKind::Device, values.len())?;
            memory.write(&*Arc::clone(&site.raw).queue()?, 0, &values)?;
            signature.constants = memory.address();
            constants = Some(memory);
        }
        Ok(Self(Arc::new(Built {
            symbol: symbol.to_owned(),
            limits: Limits::new(pick.map(|pick| &*pick.interface), &own, &*raw, device),
            raw,
            offset_twin: OnceLock::new(),
            signature,
            image: pick.map(|pick| pick.image.clone()),
            program,
            _constants: constants,
        })))
    }

    /// Its symbol, which [`display_name`] makes readable.
    pub fn symbol(&self) -> &str {
        &self.0.symbol
    }

    /// The device that it was built for.
    pub fn device(&self) -> &Device {
        &self.0.program.site.device
    }

    /// The image that it was built from; none for OpenCL C.
    pub fn image(&self) -> Option<&ImageRef> {
        self.0.image.as_ref()
    }

    /// Checks a launch on `site` and hands it to `submit`, unless it has no work-items.
    pub(crate) fn lower(
        &self,
        site: &Site,
        launch: &Launch<'_>,
        submit: impl FnOnce(&dyn RawKernel, &RawLaunch<'_>) -> Result<()>,
    ) -> Result<()> {
        let Built { signature, limits, program, .. } = &*self.0;
        if program.site != *site {
            return Err(self.invalid("it was built for another device or context than the queue"));
        }
        let Some(mut ranges) = limits.check(launch).map_err(|problem| self.invalid(problem))?
        else {
            return Ok(());
        };
        let (mut kernel, mut offset) = (&*self.0.raw, None);
        if ranges.offset != [0; 3] && site.device.info().has_flat_abi() {
            let [Ok(x), Ok(y), Ok(z)] = ranges.offset.map(u32::try_from) else {
                return Err(self.invalid("this device takes offsets below 2^32"));
            };
            ranges.offset = [0; 3];
            if let Some(twin) = self.offset_twin()? {
                (kernel, offset) = (twin, Some([x, y, z]));
            }
        }
        let last =
            offset.as_ref().map(|ids| RawArg::Value { bytes: bytemuck::bytes_of(ids), align: 4 });
        let lowered = signature.lower(site, launch, ranges, last, |raw| submit(kernel, raw));
        lowered.map_err(|problem| self.invalid(problem))?
    }

    /// A SYCL kernel has no twin if it never reads its global ID.
    fn offset_twin(&self) -> Result<Option<&dyn RawKernel>> {
        let find = || {
            let name = format!("{}{OFFSET_SUFFIX}", self.symbol());
            let Some(Pick { interface, fit, .. }) = self.0.program.plan.root() else {
                return Ok(None);
            };
            if fit.code(interface).next().is_some_and(|code| code.kernel(&name).is_none()) {
                return Ok(None);
            }
            Arc::clone(&self.0.program.raw).kernel(&name).map(Some)
        };
        self.0.offset_twin.get_or_init(find).as_ref().map(Option::as_deref).map_err(Error::clone)
    }

    #[cold]
    fn invalid(&self, problem: impl Into<String>) -> Error {
        let kernel = display_name(self.symbol()).into_owned();
        Error::InvalidLaunch { kernel, problem: problem.into() }
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.symbol()).field(self.device()).finish()
    }
}
