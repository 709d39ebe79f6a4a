//! The steps from one state to the next.

use syclbin::interface::SymbolKind;
use syclbin::names::display_name;

use super::{Executable, Input, KernelBundle, Object, Shared, Source};
use crate::select::refusal;
use crate::{Error, ImageRef, Result};

/// Which code a [link](KernelBundle::link_with) takes where an object has both IR and native code.
/// Each mode falls back on the other kind, and native code links only on Level Zero and CUDA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LinkMode {
    /// Native code for a kernel, and for its imports code in the kernel's own format.
    #[default]
    Matching,
    /// Native code wherever there is any, which spares the compiler: SYCL's `fast_link`.
    Fast,
    /// IR for every kernel that imports, so that the compiler optimizes across modules. Intel's
    /// runtime does this without `fast_link`.
    Optimized,
}

impl<S> KernelBundle<S> {
    pub(super) fn advanced<Next>(&self) -> KernelBundle<Next> {
        KernelBundle::fresh(self.context(), self.devices(), self.shared.inventory.clone())
    }
}

impl KernelBundle<Source> {
    /// Makes it ready to be [linked](KernelBundle::link), which is when the driver sees it.
    pub fn compile(&self) -> KernelBundle<Object> {
        self.advanced()
    }

    /// Builds it now for every device. The error holds the compiler's log; so does
    /// [`build_log`](KernelBundle::build_log) on success.
    pub fn build(&self) -> Result<KernelBundle<Executable>> {
        let built: KernelBundle<Executable> = self.advanced();
        let shared = &*built.shared;
        shared.build_sources()?;
        for device in &shared.devices {
            // SYCL source gives images for each kind of device, and kernels that only some can run.
            let mut planner = shared.planner(device);
            let is_wanted = |image: &ImageRef| {
                matches!(image.file().state(), Ok(None))
                    || image.interface().kernels().next().is_some()
                        && planner.check_kernels(image).is_ok()
            };
            for image in shared.inventory.images().filter(is_wanted) {
                shared.program(device, &shared.plan_of(device, &image)?)?;
            }
        }
        Ok(built)
    }
}

impl KernelBundle<Input> {
    /// Makes it ready to be [linked](KernelBundle::link).
    pub fn compile(&self) -> KernelBundle<Object> {
        self.advanced()
    }

    /// Compiles it and links it with itself.
    pub fn build(&self) -> Result<KernelBundle<Executable>> {
        KernelBundle::link(&[&self.compile()])
    }
}

impl KernelBundle<Object> {
    /// Links bundles of the same context and devices.
    ///
    /// # Errors
    /// A kernel imports a function that none of them exports, two of them define one kernel or
    /// imported function differently, or OpenCL C among them does not build.
    pub fn link(objects: &[&Self]) -> Result<KernelBundle<Executable>> {
        Self::link_with(objects, LinkMode::default())
    }

    /// As [`link`](Self::link), with a choice between IR and native code.
    pub fn link_with(objects: &[&Self], mode: LinkMode) -> Result<KernelBundle<Executable>> {
        let (first, mut inventory) = Self::unite(objects)?;
        inventory.link_mode = mode;
        inventory.join_sources();
        let linked = KernelBundle::fresh(&first.context, &first.devices, inventory);
        linked.shared.check_symbols()?;
        linked.shared.build_sources()?;
        Ok(linked)
    }
}

impl Shared {
    /// Fails for a kernel that some device could run if only its symbols were in order, and none can.
    fn check_symbols(&self) -> Result<()> {
        let mut planners = self.planners();
        for name in self.kernels_at_risk() {
            let chosen: Vec<_> =
                planners.iter_mut().map(|planner| planner.link_kernel(&name)).collect();
            if chosen.iter().any(|(plan, _)| plan.is_some()) {
                continue;
            }
            for (device, (_, reasons)) in self.devices.iter().zip(chosen) {
                let error = refusal(&display_name(&name), device, &reasons);
                if matches!(error, Error::MissingSymbol { .. } | Error::DuplicateSymbol { .. }) {
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// The kernels that import something, or that several files hold. No other image is decoded.
    fn kernels_at_risk(&self) -> Vec<String> {
        let mut names = Vec::new();
        for image in self.inventory.images().filter(|image| image.image().may_import()) {
            names.extend(image.interface().kernels().map(str::to_owned));
        }
        if self.inventory.files.len() > 1 {
            let is_shared =
                |name: &&str| self.inventory.holders(SymbolKind::Kernel, name).len() > 1;
            let all = self.inventory.names(SymbolKind::Kernel).into_iter();
            names.extend(all.filter(is_shared).map(str::to_owned));
        }
        names
    }
}
