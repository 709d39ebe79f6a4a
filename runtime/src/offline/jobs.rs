//! Runs the compilers, side by side and once for equal code.

use std::sync::Arc;

use indexmap::IndexMap;
use syclbin::interface::Interface;
use syclbin::names::brief_name;
use syclbin::options::{Api, BuildOptions, Driver};
use syclbin::payload::Payload;
use syclbin::target::{Arch, CodeFormat, Family};

use crate::backend::BuildUnit;
use crate::cache::{self, Digest, Key};
use crate::compiler::{ocloc, pool, ptxas};
use crate::program::with_units;
use crate::select::{Constants, Plan};
use crate::{Compiler, CompilerKind, DeviceInfo, Error, Result};

/// A GPU, and the compiler for it.
pub(super) struct Target {
    pub(super) arch: Arch,
    device: DeviceInfo,
    compiler: Compiler,
}

#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Plan(&'a Plan),
    /// The names of some OpenCL C, and its plan.
    OpenClC(&'a str, &'a Plan),
}

pub(super) struct Job<'a> {
    pub(super) target: &'a Target,
    pub(super) code: Subject<'a>,
}

pub(super) struct Native {
    /// Empty where only the verdict is wanted.
    pub(super) code: Vec<u8>,
    pub(super) kernels: Vec<String>,
    pub(super) log: String,
}

impl Target {
    pub(super) fn of(device: DeviceInfo) -> Result<Self> {
        let (arch, compiler) = match (&device.profile.arch, device.profile.family) {
            (Some(arch), Some(Family::IntelGpu)) => (arch.clone(), ocloc::find(arch)?),
            (Some(arch), Some(Family::NvidiaGpu)) => (arch.clone(), ptxas::find(arch)?),
            _ => {
                let reason =
                    "with no driver, code is compiled only for known Intel and NVIDIA GPUs";
                return Err(Error::NoCompiler {
                    work: device.name,
                    reasons: vec![reason.to_owned()],
                });
            }
        };
        Ok(Self { arch, device, compiler })
    }

    fn is_intel(&self) -> bool {
        self.compiler.kind() == CompilerKind::Ocloc
    }
}

/// The result of each job. If the code is wanted, a failure ends the run and leaves others undone.
pub(super) fn run(
    jobs: &[Job<'_>],
    progress: &(dyn Fn(usize, usize) + Sync),
    wants_code: bool,
) -> Vec<Option<Result<Arc<Native>>>> {
    let mut distinct = IndexMap::<_, &Job<'_>>::new();
    let mut place = |(position, job): (usize, _)| {
        // A job that cannot be described fails by itself.
        let entry = distinct.entry(Job::digest(job).map_err(|_| position));
        let place = entry.index();
        entry.or_insert(job);
        place
    };
    let places = Vec::from_iter(jobs.iter().enumerate().map(&mut place));
    let compile = |job: &&Job<'_>| job.compile(wants_code).map(Arc::new);
    let distinct = Vec::from_iter(distinct.into_values());
    let results = pool::run(&distinct, progress, compile, |result| result.is_err() && wants_code);
    places.into_iter().map(|place| results[place].clone()).collect()
}

impl Job<'_> {
    fn digest(&self) -> Result<Digest> {
        self.with_units(|units, options| {
            let mut key = Key::new(self.target.arch.processor());
            cache::describe(&mut key, units, options);
            Ok(key.digest())
        })
    }

    fn compile(&self, wants_code: bool) -> Result<Native> {
        let (Target { arch, compiler, .. }, what) = (self.target, self.description());
        log::debug!("compiling {what} with {compiler}");
        let (code, log) = self.with_units(|units, options| match self.target.is_intel() {
            true => ocloc::compile(compiler, &what, arch, units, options),
            false => ptxas::compile(compiler, &what, arch, units),
        })?;
        let fault = |breakdown: String| Error::Compile {
            what: what.clone(),
            compiler: compiler.to_string(),
            breakdown: Some(breakdown),
            log: log.clone(),
        };
        let interface = Interface::of_code(&code);
        let interface =
            interface.map_err(|error| fault(format!("wrote unreadable code ({error})")))?;
        // ocloc leaves that to a later link, which there will not be.
        if let Some(import) = interface.imports().next() {
            return Err(fault(format!("found no definition of {}", brief_name(import))));
        }
        let kernels = interface.kernels().map(str::to_owned).collect();
        drop(interface);
        Ok(Native { code: if wants_code { code } else { Vec::new() }, kernels, log })
    }

    /// Calls `build` with the units, and the options for generating their code.
    fn with_units<T>(&self, build: impl FnOnce(&[BuildUnit<'_>], &str) -> Result<T>) -> Result<T> {
        let Target { arch, device, .. } = self.target;
        let plan = match self.code {
            Subject::OpenClC(name, _) if !self.target.is_intel() => {
                return Err(Error::Invalid(format!(
                    "{name}: OpenCL C cannot be compiled for {arch}"
                )));
            }
            Subject::OpenClC(_, plan) | Subject::Plan(plan) => plan,
        };
        let api = self.target.is_intel().then_some(Api::OpenCl);
        with_units(plan, &Constants::default(), device, api, |units, link_options| {
            let Some(api) = api else { return build(units, "") };
            if let [source @ BuildUnit { format: CodeFormat::OpenClC, .. }] = units {
                return build(units, &source.options);
            }
            let driver = Driver::new(api, Some(arch));
            let units = units.iter().map(|unit| as_spirv(unit, driver));
            let units = units.collect::<Option<Vec<_>>>().ok_or_else(|| {
                Error::Invalid(format!("there is no SPIR-V for {}", self.description()))
            })?;
            // Code is generated once, after the link, so that step needs the options of all.
            let mut options = Vec::from_iter(units.iter().map(|unit| &*unit.options));
            options.extend((units.len() > 1).then_some(link_options));
            let options = BuildOptions::new(&options.join(" "), "", Default::default());
            build(&units, &options.for_build(driver))
        })
    }

    fn description(&self) -> String {
        const NAMED: usize = 3;
        let root = match self.code {
            Subject::OpenClC(name, _) => return format!("{name} for {}", self.target.arch),
            Subject::Plan(plan) => &plan.picks[0],
        };
        let mut names = Vec::from_iter(root.interface.kernels().take(NAMED).map(brief_name));
        let more = root.interface.kernels().count() - names.len();
        names.extend((more > 0).then(|| format!("and {more} more").into()));
        format!("{} ({}) for {}", names.join(", "), root.image, self.target.arch)
    }
}

/// Native code for another GPU gives the SPIR-V and the options that it was made from.
fn as_spirv<'a>(unit: &BuildUnit<'a>, driver: Driver<'_>) -> Option<BuildUnit<'a>> {
    if matches!(unit.format, CodeFormat::Spirv | CodeFormat::OpenClC) {
        return Some(unit.clone());
    }
    let (payload, format) = (Payload::new(unit.code), CodeFormat::Spirv);
    let members = payload.members().ok()?;
    let recorded = members.iter().find_map(|member| member.build_options()).unwrap_or_default();
    let options = BuildOptions::new(recorded, "", Default::default()).for_build(driver);
    Some(BuildUnit { format, code: payload.embedded_spirv()?, options, constants: Vec::new() })
}
