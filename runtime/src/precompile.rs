//! Native code for the SYCL images of a linked library or program, which stays one.
//!
//! ```no_run
//! use syclbin_runtime::precompile::Precompile;
//! use syclbin_runtime::syclbin::{Binary, edit::Rewrite};
//!
//! let library = Binary::open(std::fs::read("libapp.so")?)?;
//! let mut rewrite = Rewrite::of(&library)?;
//! let report = Precompile::new(&mut rewrite).for_archs(&["bmg_g21".parse()?])?;
//! println!("{} images keep only their IR", report.left.len());
//! let mut bytes = Vec::new();
//! rewrite.write(&mut bytes)?.check(&bytes)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fmt;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use syclbin::ImageId;
use syclbin::edit::{Obstacle, Rewrite, Task};
use syclbin::options::{Api, Driver};
use syclbin::target::{Arch, CodeFormat, Family, Profile};

use crate::backend::BuildUnit;
use crate::compiler::{ocloc, pool};
use crate::context::DeviceContext;
use crate::{Compiler, Context, Device, Error, Result};

/// Compiles what a device would compile when the library runs, on all cores.
pub struct Precompile<'r, 'a> {
    library: &'r mut Rewrite<'a>,
    progress: Box<dyn Fn(usize, usize) + Sync + 'r>,
}

/// What has been added to a library, and what could not be.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Precompiled {
    /// How many images have gained native code.
    pub images: usize,
    /// The images that some device still has to compile, and why.
    pub left: Vec<(ImageId, Obstacle)>,
    /// The symbols of the kernels that an architecture cannot run.
    pub unusable: Vec<(Arch, Vec<String>)>,
    /// What the compilers said.
    pub log: String,
}

/// What makes the code for one device.
enum Builder {
    Driver(Arc<DeviceContext>),
    Ocloc(Compiler),
}

impl<'r, 'a> Precompile<'r, 'a> {
    /// Nothing is compiled yet.
    pub fn new(library: &'r mut Rewrite<'a>) -> Self {
        Self { library, progress: Box::new(|_, _| ()) }
    }

    /// Tells `report`, from any thread, how many compilations have ended and how many there are.
    #[must_use]
    pub fn progress(self, report: impl Fn(usize, usize) + Sync + 'r) -> Self {
        Self { progress: Box::new(report), ..self }
    }

    /// Adds what the driver of an Intel GPU or Intel's CPU driver builds.
    ///
    /// # Errors
    /// The device is another, or it builds none of the images. The library is then as it was.
    pub fn on(self, device: &Device) -> Result<Precompiled> {
        let context = Context::new(device).on(device)?;
        let profile = device.info().profile.clone();
        self.build(vec![profile], |_| Ok(Builder::Driver(Arc::clone(&context))))
    }

    /// Adds what `ocloc` builds for Intel GPUs. A series or family stands for each of its GPUs.
    ///
    /// # Errors
    /// There is no ocloc for one of them, it crashes, or it builds none of the images. The library
    /// is then as it was.
    pub fn for_archs(self, archs: &[Arch]) -> Result<Precompiled> {
        if let Some(cpu) = archs.iter().find(|arch| arch.family() == Some(Family::Cpu)) {
            let reasons = vec!["only its driver builds code for a CPU".to_owned()];
            return Err(Error::NoCompiler { work: cpu.to_string(), reasons });
        }
        let gpus = IndexSet::<Arch>::from_iter(archs.iter().flat_map(Arch::devices));
        self.build(gpus.iter().map(Profile::typical).collect(), |it| {
            ocloc::find(it).map(Builder::Ocloc)
        })
    }

    fn build(
        self,
        devices: Vec<Profile>,
        find: impl Fn(&Arch) -> Result<Builder>,
    ) -> Result<Precompiled> {
        let (mut report, mut left) = (Precompiled::default(), IndexMap::<ImageId, Obstacle>::new());
        let mut work = Vec::new();
        for device in devices {
            let tasks = self.library.tasks(&device)?;
            let arch = device.arch.expect("there are no tasks without one");
            left.extend(tasks.left);
            if !tasks.ready.is_empty() {
                work.push((find(&arch)?, tasks.ready));
            }
            report.unusable.extend((!tasks.unusable.is_empty()).then_some((arch, tasks.unusable)));
        }
        let jobs =
            work.iter().flat_map(|(builder, tasks)| tasks.iter().map(move |it| (builder, it)));
        let jobs = Vec::from_iter(jobs);
        let is_fatal = |result: &Result<_>| result.as_ref().is_err_and(|error| !is_refusal(error));
        let results =
            pool::run(&jobs, &*self.progress, |(builder, task)| builder.build(task), is_fatal);

        let (mut built, mut logs, mut refusal) = (Vec::new(), IndexSet::<String>::new(), None);
        for (&(_, task), result) in jobs.iter().zip(results) {
            match result {
                Some(Ok((code, log))) => {
                    built.push((task.clone(), code));
                    logs.insert(log);
                }
                Some(Err(error)) if is_refusal(&error) => {
                    left.insert(task.image().id(), Obstacle::Refused);
                    logs.insert(format!("{error}\n"));
                    refusal.get_or_insert(error);
                }
                Some(Err(error)) => return Err(error),
                None => {}
            }
        }
        if let Some(error) = refusal.filter(|_| built.is_empty()) {
            return Err(error);
        }
        report.images =
            IndexSet::<_>::from_iter(built.iter().map(|(task, _)| task.image().id())).len();
        self.library.add_native(built)?;
        Ok(Precompiled {
            left: left.into_iter().collect(),
            log: logs.into_iter().collect(),
            ..report
        })
    }
}

/// Whether the compiler turned the code down, as it would at run time. The other images may do.
fn is_refusal(error: &Error) -> bool {
    matches!(error, Error::Build { .. } | Error::Compile { breakdown: None, .. })
}

impl Builder {
    /// The native code, and the log.
    fn build(&self, task: &Task<'_>) -> Result<(Vec<u8>, String)> {
        let (arch, spirv) = (task.arch(), task.spirv()?);
        let what = format!("image {} for {arch}", task.image().id());
        log::debug!("compiling {what}");
        let api = match self {
            Self::Driver(context) => context.capabilities.options,
            Self::Ocloc(_) => None,
        };
        let options = task.options(Driver::new(api.unwrap_or(Api::OpenCl), Some(arch)))?;
        let units =
            [BuildUnit { format: CodeFormat::Spirv, code: &spirv, options, constants: Vec::new() }];
        let (code, log) = match self {
            Self::Driver(context) => {
                let program = Arc::clone(&context.raw).build(&units, "");
                let program = program.map_err(|error| error.building([&what].into_iter()))?;
                (program.native_code(0)?, program.log().to_owned())
            }
            Self::Ocloc(compiler) => {
                ocloc::compile(compiler, &what, arch, &units, &units[0].options)?
            }
        };
        task.check(&code)?;
        Ok((code, log))
    }
}

impl fmt::Debug for Precompile<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Precompile").field("library", &self.library).finish_non_exhaustive()
    }
}
