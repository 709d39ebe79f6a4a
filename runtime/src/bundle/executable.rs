//! Finds kernels and device globals, building what holds them.

use std::sync::Arc;

use syclbin::interface::SymbolKind;
use syclbin::names::display_name;

use super::{Executable, KernelBundle, Shared};
use crate::backend::lock;
use crate::program::{Program, Variable, check_one_owner};
use crate::select::{Plan, Planner, refusal};
use crate::{Context, Device, Error, ImageRef, Kernel, Result};

impl KernelBundle<Executable> {
    /// A kernel on the first of its devices that can run it; see [`kernel_for`](Self::kernel_for).
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.shared.on_first_device(|device| self.kernel_for(name, device))
    }

    /// A kernel on one of its devices, or on a part of one. The first call builds its image.
    ///
    /// `name` is a free function's plain name (`iota`), a raw symbol, a registered name, or a
    /// demangled name with or without its parameters (`blas::scale`).
    pub fn kernel_for(&self, name: &str, device: &Device) -> Result<Kernel> {
        let shared = &*self.shared;
        let known = |(own, kernels): &(Device, foldhash::HashMap<String, Kernel>)| {
            kernels.get(name).filter(|_| own == device).cloned()
        };
        if let Some(kernel) = lock(&shared.kernels).iter().find_map(known) {
            return Ok(kernel);
        }
        shared.check_has(device)?;
        let kernel = shared.make_kernel(name, device)?;
        let mut kernels = lock(&shared.kernels);
        let position = kernels.iter().position(|(own, _)| own == device).unwrap_or_else(|| {
            kernels.push((device.clone(), Default::default()));
            kernels.len() - 1
        });
        Ok(kernels[position].1.entry(name.to_owned()).or_insert(kernel).clone())
    }

    /// The images that make up a kernel's program on one of its devices, its own first. Nothing
    /// is built.
    pub fn linked_images(&self, name: &str, device: &Device) -> Result<Vec<ImageRef>> {
        let shared = &*self.shared;
        shared.check_has(device)?;
        let symbol = shared.inventory.resolve(SymbolKind::Kernel, name, &[])?;
        match shared.planner(device).kernel(&symbol) {
            (Some(plan), _) => Ok(plan.picks.iter().map(|pick| pick.image.clone()).collect()),
            (None, reasons) => Err(refusal(&display_name(&symbol), device, &reasons)),
        }
    }

    /// What the compilers and drivers have said while building its code so far.
    pub fn build_log(&self) -> String {
        let compiled = self.shared.inventory.files.iter().map(|file| file.build_log().to_owned());
        compiled.chain(self.shared.builds.iter().map(|builds| builds.log())).collect()
    }

    /// The address of a `device_global` on one of its devices, valid while the bundle lives.
    ///
    /// # Errors
    /// It has `device_image_scope`, so it has no one address.
    pub fn global_address(&self, name: &str, device: &Device) -> Result<usize> {
        self.variable(self.context(), device, name)?.address(name)
    }

    /// A device global, after building an image that holds it if none has been.
    pub(crate) fn variable(
        &self,
        context: &Context,
        device: &Device,
        name: &str,
    ) -> Result<Arc<Variable>> {
        let shared = &*self.shared;
        if *context != shared.context {
            return Err(Error::Invalid("the queue and the bundle have different contexts".into()));
        }
        shared.check_has(device)?;
        let symbol = shared.inventory.resolve(SymbolKind::Global, name, &[])?;
        if device.info().lacks_globals {
            let feature = "device globals on this driver".to_owned();
            return Err(Error::Unsupported { backend: device.backend(), feature });
        }
        let mut planner = shared.planner(device);
        let (picks, mut reasons) = planner.candidates(SymbolKind::Global, &symbol);
        picks
            .iter()
            .try_for_each(|pick| check_one_owner(&symbol, [&picks[0].image, &pick.image]))?;
        let mut failure = None;
        for pick in picks {
            let plan = match planner.image(&pick.image) {
                Ok(plan) => plan,
                Err(reason) => {
                    reasons.push(reason);
                    continue;
                }
            };
            let programs = shared.programs(device, &plan)?;
            if programs.variable(&pick.image, &symbol).is_none() {
                failure = failure.or(programs.get(&plan).err());
            }
            if let Some(variable) = programs.variable(&pick.image, &symbol) {
                return Ok(variable);
            }
        }
        let name = display_name(&symbol);
        Err(failure.unwrap_or_else(|| match &reasons[..] {
            [] => Error::Invalid(format!("no kernel uses {name}, so the compiler removed it")),
            _ => refusal(&format!("the code that holds {name}"), device, &reasons),
        }))
    }
}

impl Shared {
    /// The first success, or else the first failure that is not merely an unsuitable device.
    pub(super) fn on_first_device<T>(
        &self,
        mut attempt: impl FnMut(&Device) -> Result<T>,
    ) -> Result<T> {
        let mut failures = Vec::new();
        for device in &self.devices {
            match attempt(device) {
                Ok(found) => return Ok(found),
                Err(error) => failures.push(error),
            }
        }
        let telling =
            failures.iter().position(|error| !matches!(error, Error::NoUsableImage { .. }));
        Err(failures.swap_remove(telling.unwrap_or(0)))
    }

    pub(super) fn plan_of(&self, device: &Device, image: &ImageRef) -> Result<Arc<Plan>> {
        let plan = self.planner(device).image(image);
        plan.map_err(|reason| refusal(&image.to_string(), device, &[reason]))
    }

    fn make_kernel(&self, name: &str, device: &Device) -> Result<Kernel> {
        let symbol = self.inventory.resolve(SymbolKind::Kernel, name, &self.source_kernels())?;
        if let Some((sources, _)) = self.built_sources().find(|(_, names)| names.contains(&symbol))
        {
            return Kernel::new(self.source_program(device, sources)?, None, &symbol);
        }
        let (plan, program) = self.build_kernel(&mut self.planner(device), device, &symbol)?;
        Kernel::new(program, plan.root(), &symbol)
    }

    /// Only its driver knows whether native code will load, so a refusal leads to the next choice.
    pub(super) fn build_kernel(
        &self,
        planner: &mut Planner<'_>,
        device: &Device,
        symbol: &str,
    ) -> Result<(Arc<Plan>, Arc<Program>)> {
        let mut refused: Option<Error> = None;
        loop {
            let (plan, reasons) = planner.kernel(symbol);
            let Some(plan) = plan else {
                return Err(
                    refused.unwrap_or_else(|| refusal(&display_name(symbol), device, &reasons))
                );
            };
            match (self.program(device, &plan), plan.root().filter(|root| !root.fit.is_jit())) {
                (Ok(program), _) => {
                    if let Some(error) = refused {
                        log::warn!(
                            "native code for {} was passed over: {error}",
                            display_name(symbol)
                        );
                    }
                    return Ok((plan, program));
                }
                (Err(error @ Error::Build { .. }), Some(root)) => {
                    planner.exclude(&root.image);
                    refused.get_or_insert(error);
                }
                (Err(error), _) => return Err(error),
            }
        }
    }
}
