//! Makes bundles from files and from source.

use std::path::Path;
use std::sync::Arc;

use syclbin::payload::Payload;
use syclbin::sycl::State;

use super::{Executable, FileState, KernelBundle, Shared, Source};
use crate::select::{Inventory, Reason, Text, refusal};
use crate::{CodeFile, Context, Device, Error, Result, SyclSource};

impl<S: FileState> KernelBundle<S> {
    /// [Reads](CodeFile::open) a file for all devices of `context`; see [`new`](Self::new).
    pub fn open(context: &Context, path: impl AsRef<Path>) -> Result<Self> {
        Self::new(context, &CodeFile::open(path)?)
    }

    /// A bundle of a file's code for all devices of `context`. Nothing is copied or built.
    ///
    /// # Errors
    /// The file is a SYCLBIN of another state, or has kernels of which none suits any device.
    pub fn new(context: &Context, file: &CodeFile) -> Result<Self> {
        if let Some(found) = state_of(file)?.filter(|&found| found != S::STATE) {
            let file = file.name().to_owned();
            return Err(Error::StateMismatch { file, found, wanted: S::STATE });
        }
        let bundle =
            Self::fresh(context, context.devices(), Inventory::of(std::slice::from_ref(file)));
        bundle.shared.check_any_kernel_suits(file).map(|()| bundle)
    }
}

impl KernelBundle<Executable> {
    /// Loads files of any states as one bundle, whose images may import from each other. Unlike
    /// [`link`](KernelBundle::link), it finds fault with a kernel only when that is asked for.
    pub fn from_files(context: &Context, files: &[CodeFile]) -> Result<Self> {
        files.iter().try_for_each(|file| state_of(file).map(drop))?;
        Ok(Self::fresh(context, context.devices(), Inventory::of(files)))
    }

    /// As [`from_files`](Self::from_files), with source bundles that are linked with the files.
    /// OpenCL C among them is built now.
    pub fn from_files_and_sources(
        context: &Context,
        files: &[CodeFile],
        sources: &[KernelBundle<Source>],
    ) -> Result<Self> {
        let files = Self::from_files(context, files)?;
        let sources = Vec::from_iter(sources.iter().map(KernelBundle::advanced));
        let (_, mut inventory) =
            Self::unite(&Vec::from_iter([&files].into_iter().chain(&sources)))?;
        inventory.join_sources();
        Self::fresh(context, context.devices(), inventory).with_sources_built()
    }
}

/// Only a SYCLBIN may be empty.
fn state_of(file: &CodeFile) -> Result<Option<State>> {
    match file.state()? {
        None if file.binary().images().len() == 0 => {
            Err(Error::NoDeviceCode { file: file.name().to_owned() })
        }
        state => Ok(state),
    }
}

impl KernelBundle<Source> {
    /// SYCL C++, which is [compiled](SyclSource::compile_for) now for all devices of `context`.
    pub fn sycl(context: &Context, source: &SyclSource) -> Result<Self> {
        let files = source.compile_for(context.devices().iter().map(Device::info))?;
        Ok(Self::fresh(context, context.devices(), Inventory::of(&files)))
    }

    /// OpenCL C, with options for the driver's compiler.
    pub fn opencl_c(context: &Context, source: impl Into<String>, options: &str) -> Self {
        let text = Arc::new(Text { source: source.into(), options: options.to_owned() });
        let inventory = Inventory { sources: vec![Arc::from([text])], ..Inventory::default() };
        Self::fresh(context, context.devices(), inventory)
    }

    /// A SPIR-V module, with options for the driver's compiler.
    pub fn spirv(
        context: &Context,
        module: impl AsRef<[u8]> + Send + Sync + 'static,
        options: &str,
    ) -> Result<Self> {
        if Payload::new(module.as_ref()).spirv_version().is_none() {
            return Err(Error::Invalid("the source does not start as SPIR-V does".to_owned()));
        }
        let file = CodeFile::with_options("the SPIR-V source".into(), module, options.to_owned())?;
        let bundle =
            Self::fresh(context, context.devices(), Inventory::of(std::slice::from_ref(&file)));
        bundle.shared.check_any_kernel_suits(&file).map(|()| bundle)
    }
}

impl Shared {
    /// Stops at the first image that has a kernel for a device, which is nearly always the first.
    fn check_any_kernel_suits(&self, file: &CodeFile) -> Result<()> {
        let mut planners = self.planners();
        let mut reasons: Vec<Reason> = Vec::new();
        for image in file.images() {
            let interface = image.interface();
            if interface.kernels().next().is_none() && interface.damage().next().is_none() {
                continue;
            }
            for planner in &mut planners {
                match planner.check_kernels(&image) {
                    Ok(()) => return Ok(()),
                    Err(reason) => reasons.push(reason),
                }
            }
        }
        if reasons.is_empty() {
            return Ok(());
        }
        let devices: Vec<String> = self.devices.iter().map(ToString::to_string).collect();
        let what = format!("the kernels of {}", file.name());
        Err(refusal(&what, &devices.join(" or "), &reasons))
    }
}
