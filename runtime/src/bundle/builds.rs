//! Finds or builds the program for a plan.

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashSet;
use syclbin::interface::SymbolKind;

use super::Shared;
use crate::backend::lock;
use crate::program::{Program, Programs};
use crate::select::{Candidate, Constants, Inventory, Plan, Sources};
use crate::{Device, Result};

/// What has been built from one inventory, on each device.
pub(super) struct Builds {
    pub(super) inventory: Inventory,
    by_device: Mutex<Vec<Arc<Programs>>>,
    /// The kernels of each of the inventory's sources, once a driver has named them.
    source_kernels: Vec<OnceLock<Vec<String>>>,
}

impl Builds {
    pub(super) fn new(inventory: &Inventory) -> Self {
        let source_kernels = inventory.sources.iter().map(|_| OnceLock::new()).collect();
        Self { inventory: inventory.clone(), by_device: Mutex::default(), source_kernels }
    }

    /// These builds, or fresh ones if `constants` sets one of theirs that they left alone.
    pub(super) fn with_constants(self: &Arc<Self>, constants: &Constants) -> Arc<Self> {
        let is_new = |name: &String| {
            !self.inventory.constants.0.contains_key(name)
                && !self.inventory.holders(SymbolKind::Constant, name).is_empty()
        };
        if !constants.0.keys().any(is_new) {
            return Arc::clone(self);
        }
        Arc::new(Self::new(&Inventory { constants: constants.clone(), ..self.inventory.clone() }))
    }

    pub(super) fn log(&self) -> String {
        lock(&self.by_device).iter().map(|programs| programs.log()).collect()
    }

    fn holds(&self, plan: &Plan) -> bool {
        let has = |pick: &Candidate| self.inventory.files.contains(pick.image.file());
        match plan.root() {
            // Its kernels must get one program, whichever of them is asked for.
            Some(_) if plan.passes_addresses() => plan.picks.iter().any(|pick| has(pick)),
            Some(root) => has(root),
            None => plan.sources.iter().any(|sources| self.inventory.has_sources(sources)),
        }
    }
}

impl Shared {
    /// The programs on `device` among which this plan's belongs.
    pub(super) fn programs(&self, device: &Device, plan: &Plan) -> Result<Arc<Programs>> {
        let builds = self.builds.iter().find(|builds| builds.holds(plan));
        let builds = builds.expect("a plan comes from the inventory, which the builds cover");
        let mut by_device = lock(&builds.by_device);
        if let Some(known) = by_device.iter().find(|programs| programs.context().device == *device)
        {
            return Ok(Arc::clone(known));
        }
        let constants = builds.inventory.constants.clone();
        let programs = Arc::new(Programs::new(self.context.on(device)?, constants));
        by_device.push(Arc::clone(&programs));
        Ok(programs)
    }

    pub(super) fn program(&self, device: &Device, plan: &Arc<Plan>) -> Result<Arc<Program>> {
        self.programs(device, plan)?.get(plan)
    }

    pub(super) fn source_program(
        &self,
        device: &Device,
        sources: &Sources,
    ) -> Result<Arc<Program>> {
        self.program(device, &Arc::new(self.planner(device).sources(sources)?))
    }

    /// Builds the OpenCL C for every device, and learns its kernels.
    pub(super) fn build_sources(&self) -> Result<()> {
        for builds in &self.builds {
            for (sources, kernels) in builds.inventory.sources.iter().zip(&builds.source_kernels) {
                for device in &self.devices {
                    let program = self.source_program(device, sources)?;
                    let mut names = program.raw.kernel_names()?;
                    names.retain(|name| {
                        !program.plan.picks.iter().any(|pick| pick.interface.has_kernel(name))
                    });
                    kernels.get_or_init(|| names);
                }
            }
        }
        Ok(())
    }

    /// Each unit of OpenCL C that has been built, with its kernels.
    pub(super) fn built_sources(&self) -> impl Iterator<Item = (&Sources, &[String])> {
        let builds = self.builds.iter();
        let all =
            builds.flat_map(|builds| builds.inventory.sources.iter().zip(&builds.source_kernels));
        let built = all.filter_map(|(sources, kernels)| Some((sources, &kernels.get()?[..])));
        let mut seen = HashSet::default();
        built.filter(move |(sources, _)| seen.insert(sources.as_ptr()))
    }

    pub(super) fn source_kernels(&self) -> Vec<String> {
        self.built_sources().flat_map(|(_, kernels)| kernels).cloned().collect()
    }
}
