//! Native code for GPUs that are not there: Intel's through `ocloc`, NVIDIA's through `ptxas`.
//!
//! ```no_run
//! use syclbin_runtime::{CodeFile, offline::Offline, syclbin::Release};
//!
//! let files = [CodeFile::open("kernels.syclbin")?];
//! let mut built = Offline::new(&files).build(&["bmg_g21".parse()?, "pvc".parse()?])?;
//! built.draft.adapt_to(Release::V2026_2)?;
//! built.draft.write_for(Release::V2026_2, std::fs::File::create("native.syclbin")?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod jobs;
mod verdicts;

use std::fmt;
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexSet;
use jobs::{Job, Subject, Target};
use syclbin::edit::{Draft, Part};
use syclbin::interface::SymbolKind;
use syclbin::names::display_name;
use syclbin::sycl::State;
use syclbin::target::Arch;

use crate::bundle::{built_part, stands_alone_once_built, stored_draft};
use crate::select::{Inventory, Plan, Planner, Sources, Text, refusal};
use crate::{CodeFile, DeviceInfo, Error, Result};

/// Files to be compiled with no device. They may import from each other.
///
/// Equal code is compiled once, and there is a compiler's process for each core.
pub struct Offline<'a> {
    files: &'a [CodeFile],
    sources: Vec<(String, Arc<Text>)>,
    progress: Box<dyn Fn(usize, usize) + Sync + 'a>,
}

/// What [`Offline::build`] gives.
#[derive(Debug)]
#[non_exhaustive]
pub struct Built<'a> {
    /// The files' code and the new native code, in executable state.
    pub draft: Draft<'a>,
    /// The symbols of the kernels that an architecture cannot run.
    pub unusable: Vec<(Arch, Vec<String>)>,
    /// The symbols of the kernels that only a driver can build, such as those with virtual functions.
    pub left_to_driver: Vec<String>,
    /// What the compilers said.
    pub log: String,
}

/// What is to be done for one architecture.
#[derive(Default)]
struct Work {
    plans: Vec<Arc<Plan>>,
    unusable: Vec<String>,
    left_to_driver: Vec<String>,
}

impl<'a> Offline<'a> {
    /// Nothing is compiled yet.
    pub fn new(files: &'a [CodeFile]) -> Self {
        Self { files, sources: Vec::new(), progress: Box::new(|_, _| ()) }
    }

    /// Adds OpenCL C for Intel GPUs. It is linked with the other sources, and with the files.
    #[must_use]
    pub fn opencl_c(
        mut self,
        name: impl Into<String>,
        source: impl Into<String>,
        options: &str,
    ) -> Self {
        let text = Text { source: source.into(), options: options.to_owned() };
        self.sources.push((name.into(), Arc::new(text)));
        self
    }

    /// Tells `report`, from any thread, how many compilations have ended and how many there are.
    #[must_use]
    pub fn progress(self, report: impl Fn(usize, usize) + Sync + 'a) -> Self {
        Self { progress: Box::new(report), ..self }
    }

    /// Compiles every kernel that has no native code for one of `archs`. A series or family stands
    /// for each of its GPUs.
    ///
    /// # Errors
    /// A compiler is missing, fails or crashes, an import is not met, or an architecture can run
    /// none of the kernels.
    pub fn build(&self, archs: &[Arch]) -> Result<Built<'a>> {
        let mut inventory = Inventory::of(self.files);
        let texts = Sources::from_iter(self.sources.iter().map(|(_, text)| Arc::clone(text)));
        inventory.sources.extend((!texts.is_empty()).then_some(texts));
        let source_names = Vec::from_iter(self.sources.iter().map(|(name, _)| &**name)).join(", ");
        let mut draft = stored_draft(&inventory, self.files, State::Executable)?;
        let (mut unusable, mut left_to_driver) = (Vec::new(), IndexSet::<String>::new());
        let mut targets = Vec::new();
        for arch in IndexSet::<Arch>::from_iter(archs.iter().flat_map(Arch::devices)) {
            let device = DeviceInfo::profile(&arch);
            let work = self.work(&inventory, &device)?;
            left_to_driver.extend(work.left_to_driver);
            unusable.extend((!work.unusable.is_empty()).then_some((arch, work.unusable)));
            if !work.plans.is_empty() {
                targets.push((Target::of(device)?, work.plans));
            }
        }
        let mut jobs = Vec::new();
        for (target, plans) in &targets {
            let code = |plan| match Plan::root(plan) {
                Some(_) => Subject::Plan(plan),
                None => Subject::OpenClC(&source_names, plan),
            };
            jobs.extend(plans.iter().map(|plan| Job { target, code: code(plan) }));
        }
        let results = jobs::run(&jobs, &*self.progress, true);
        let mut logs = IndexSet::<&str>::new();
        if let Some(error) = results.iter().flatten().find_map(|result| result.as_ref().err()) {
            return Err(error.clone());
        }
        for (job, native) in jobs.iter().zip(results.iter().flatten().flatten()) {
            let (code, arch) = (native.code.clone(), Some(job.target.arch.clone()));
            logs.insert(&native.log);
            draft.push(match job.code {
                Subject::OpenClC(_, plan) => {
                    // The images that it imports from bring their own kernels along.
                    let mut kernels = native.kernels.clone();
                    kernels.retain(|it| !plan.picks.iter().any(|p| p.interface.has_kernel(it)));
                    if kernels.is_empty() && !self.files.is_empty() {
                        continue;
                    }
                    Part::built_from_source(code, arch, &kernels)?
                }
                Subject::Plan(plan) => {
                    let root = &plan.picks[0];
                    let file = self.files.iter().find(|file| *file == root.image.file());
                    let file = file.expect("it came from these files");
                    built_part(file, root, plan, code, arch, &inventory.constants)?
                }
            });
        }
        let (left_to_driver, log) =
            (left_to_driver.into_iter().collect(), logs.into_iter().collect());
        Ok(Built { draft, unusable, left_to_driver, log })
    }

    fn work(&self, inventory: &Inventory, device: &DeviceInfo) -> Result<Work> {
        let (mut planner, mut work) = (Planner::new(inventory, device), Work::default());
        let (names, mut seen) = (inventory.names(SymbolKind::Kernel), HashSet::default());
        let is_kernel = |name: &&str| !inventory.holders(SymbolKind::Kernel, name).is_empty();
        let names = Vec::from_iter(names.into_iter().filter(is_kernel));
        for &name in &names {
            match planner.kernel(name) {
                (Some(plan), _) if stands_alone_once_built(&plan) => {
                    work.plans.extend(seen.insert(plan.picks[0].image.clone()).then_some(plan));
                }
                (Some(plan), _) if plan.picks.iter().any(|pick| pick.fit.is_jit()) => {
                    work.left_to_driver.push(name.to_owned());
                }
                (Some(_), _) => {}
                (None, reasons) => {
                    work.unusable.push(name.to_owned());
                    let is_last = work.unusable.len() == names.len() && self.sources.is_empty();
                    match refusal(&display_name(name), &device.name, &reasons) {
                        Error::NoUsableImage { .. } if !is_last => {}
                        error => return Err(error),
                    }
                }
            }
        }
        for sources in &inventory.sources {
            work.plans.push(Arc::new(planner.sources(sources)?));
        }
        Ok(work)
    }
}

impl fmt::Debug for Offline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Offline").field("files", &self.files).finish_non_exhaustive()
    }
}
