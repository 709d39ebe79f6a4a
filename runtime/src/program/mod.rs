//! Turns plans into driver programs, each once.

mod options;
mod variables;

use std::borrow::Cow;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use syclbin::ImageId;
use syclbin::names::display_name;
use syclbin::payload::Payload;
use syclbin::target::CodeFormat;
use variables::Variables;
pub(crate) use variables::{Variable, check_one_owner};

use crate::backend::{BuildUnit, RawProgram, lock};
use crate::context::DeviceContext;
use crate::memory::Region;
use crate::queue::wait_for_all;
use crate::select::{Constants, Pick, Plan};
use crate::{DeviceInfo, Error, ImageRef, Result};

/// The programs and device globals of one bundle on one device.
pub(crate) struct Programs {
    context: Arc<DeviceContext>,
    constants: Constants,
    built: Mutex<HashMap<Key, Arc<Pending>>>,
    /// The programs in the order in which they were built.
    finished: Mutex<Vec<Arc<Program>>>,
    variables: Variables,
}

/// Threads that want the same program wait here, while others build theirs.
type Pending = OnceLock<Result<Arc<Program>>>;

/// The images and sources of a plan, in no particular order: kernels that reach each other share
/// a program.
type Key = Vec<(usize, Option<ImageId>)>;

pub(crate) struct Program {
    pub(crate) raw: Arc<dyn RawProgram>,
    pub(crate) plan: Arc<Plan>,
    pub(crate) context: Arc<DeviceContext>,
    pub(crate) constants: Constants,
    native_code: Vec<OnceLock<Result<Arc<[u8]>>>>,
    /// The memory that its device globals point to.
    _storage: Vec<Region>,
}

impl Programs {
    pub(crate) fn new(context: Arc<DeviceContext>, constants: Constants) -> Self {
        let (built, finished, variables) = Default::default();
        Self { context, constants, built, finished, variables }
    }

    pub(crate) fn context(&self) -> &Arc<DeviceContext> {
        &self.context
    }

    pub(crate) fn get(&self, plan: &Arc<Plan>) -> Result<Arc<Program>> {
        let images = plan.picks.iter().map(|pick| pick.image.identity());
        let sources = plan.sources.iter().map(|sources| (sources.as_ptr().addr(), None));
        let mut key: Key = images.map(|(file, id)| (file, Some(id))).chain(sources).collect();
        key.sort_unstable();
        let slot = Arc::clone(lock(&self.built).entry(key).or_default());
        slot.get_or_init(|| self.build(plan)).clone()
    }

    /// What the compiler and linker have said so far.
    pub(crate) fn log(&self) -> String {
        let finished = lock(&self.finished);
        let logs = finished.iter().flat_map(|program| program.raw.log().lines());
        logs.flat_map(|line| [line, "\n"]).collect()
    }

    /// A device global, if a program that has been built holds it.
    pub(crate) fn variable(&self, holder: &ImageRef, name: &str) -> Option<Arc<Variable>> {
        self.variables.get(holder, name)
    }

    fn build(&self, plan: &Arc<Plan>) -> Result<Arc<Program>> {
        variables::check_agree(plan)?;
        let device = self.context.device.info();
        let values: Vec<Vec<u8>> =
            plan.picks.iter().map(|pick| self.constants.laid_out(&pick.interface)).collect();
        let codes = plan.picks.iter().map(|pick| code(pick)).collect::<Result<Vec<_>>>()?;
        let (options, link_options) = options::of(plan, &self.context)?;
        let images = plan.picks.iter().zip(&codes).zip(&values).zip(options);
        let mut units = Vec::from_iter(images.map(|(((pick, code), values), options)| BuildUnit {
            options,
            ..unit(pick, code, values, device)
        }));
        let is_spirv = units.iter().all(|unit| unit.format == CodeFormat::Spirv);
        let unified;
        if is_spirv
            && plan.picks.iter().filter(|pick| !pick.interface.globals().is_empty()).count() > 1
        {
            unified = syclbin::payload::spirv::unify_globals(&Vec::from_iter(
                units.iter().map(|unit| unit.code),
            ));
            units.iter_mut().zip(&unified).for_each(|(unit, code)| unit.code = code);
        }
        units.extend(plan.sources.iter().flat_map(|sources| sources.iter()).map(|text| {
            BuildUnit {
                format: CodeFormat::OpenClC,
                code: text.source.as_bytes(),
                options: text.options.clone(),
                constants: Vec::new(),
            }
        }));
        let raw = Arc::clone(&self.context.raw).build(&units, &link_options);
        let raw = raw.map_err(|error| error.building(plan.picks.iter().map(|pick| &pick.image)))?;
        let program = Arc::new(Program {
            _storage: self.variables.attach(&self.context, &raw, plan)?,
            raw,
            plan: Arc::clone(plan),
            context: self.context.clone(),
            constants: self.constants.clone(),
            native_code: units.iter().map(|_| OnceLock::new()).collect(),
        });
        lock(&self.finished).push(Arc::clone(&program));
        Ok(program)
    }
}

/// What the driver gets of an image. It looks into an archive or a fatbin by itself, but does not
/// know OpenMP's wrapper.
fn code(Pick { image, interface, fit }: &Pick) -> Result<Cow<'_, [u8]>> {
    if let Some(global) = interface.unclear_globals().next() {
        return Err(Error::Invalid(format!(
            "{image} has the device global {}, but nothing records its size and scope; \
             load the file that the compiler wrote",
            display_name(global)
        )));
    }
    match &fit.members[..] {
        _ if !interface.kind().needs_unwrapping() => image.code().map(Cow::Borrowed),
        &[member] => {
            image.located(Payload::new(image.code()?).members().and_then(|all| all[member].bytes()))
        }
        _ => Err(Error::Invalid(format!("{image} wraps several modules; extract the one to run"))),
    }
}

/// A unit without its options.
fn unit<'a>(pick: &Pick, code: &'a [u8], values: &'a [u8], device: &DeviceInfo) -> BuildUnit<'a> {
    log::debug!("building {} for {}", pick.image, device.name);
    let mut unit =
        BuildUnit { format: pick.fit.format, code, options: String::new(), constants: Vec::new() };
    if unit.format != CodeFormat::Spirv {
        return unit;
    }
    if let (Some(version), Some(newest)) =
        (Payload::new(code).spirv_version(), device.spirv_version)
        && version > newest
    {
        let ((major, minor), name) = (version, &device.name);
        log::warn!(
            "{} is SPIR-V {major}.{minor}, but the driver of {name} declares only {}.{}",
            pick.image,
            newest.0,
            newest.1
        );
    }
    // A driver refuses the id of a leaf that was optimized away, so only changed ones are passed.
    let defaults = pick.interface.constant_defaults();
    for constant in pick.interface.constants() {
        for leaf in &constant.leaves {
            let start = constant.offset + leaf.offset;
            let range = start..start + leaf.size;
            let value =
                values.get(range.clone()).filter(|&value| Some(value) != defaults.get(range));
            unit.constants.extend(value.map(|value| (leaf.id, value)));
        }
    }
    unit
}

impl Program {
    /// The driver's machine code for one of its images, or for its sources. It is fetched once.
    pub(crate) fn native_code(&self, image: Option<&ImageRef>) -> Result<Arc<[u8]>> {
        let picks = &self.plan.picks;
        let index = picks.iter().position(|pick| Some(&pick.image) == image).unwrap_or(picks.len());
        self.native_code[index].get_or_init(|| self.raw.native_code(index).map(Arc::from)).clone()
    }
}

/// A kernel of another program may be running one of its functions.
impl Drop for Program {
    fn drop(&mut self) {
        wait_for_all(self.context.id);
    }
}
