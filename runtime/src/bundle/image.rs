//! A bundle's chosen images, and their machine code.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use syclbin::interface::SymbolKind;
use syclbin::payload::PayloadKind;

use super::{Executable, FileState, KernelBundle};
use crate::select::Sources;
use crate::{Device, ImageRef, Result};

/// An image that was chosen for at least one device of a bundle, or the bundle's OpenCL C.
#[derive(Clone)]
pub struct DeviceImage<S> {
    bundle: KernelBundle<S>,
    origin: Origin,
    devices: Vec<Device>,
}

#[derive(Clone)]
enum Origin {
    Stored(ImageRef),
    Sources(Sources, Vec<String>),
}

impl<S: FileState> KernelBundle<S> {
    /// The images chosen for its kernels and exported functions, each with its own devices.
    pub fn images(&self) -> Vec<DeviceImage<S>> {
        let shared = &*self.shared;
        let mut chosen: IndexMap<ImageRef, Vec<Device>, RandomState> = IndexMap::default();
        for (device, mut planner) in shared.devices.iter().zip(shared.planners()) {
            for kind in [SymbolKind::Kernel, SymbolKind::Export] {
                for name in shared.inventory.names(kind) {
                    let linked = (kind == SymbolKind::Kernel && S::STATE == Executable::STATE)
                        .then(|| planner.kernel(name).0)
                        .flatten();
                    let picks = match linked {
                        Some(plan) => plan.picks.clone(),
                        None => Vec::from_iter(planner.definition(kind, name)),
                    };
                    for pick in picks.iter().filter(|p| !shared.inventory.hidden.contains(&p.image))
                    {
                        let devices = chosen.entry(pick.image.clone()).or_default();
                        if !devices.contains(device) {
                            devices.push(device.clone());
                        }
                    }
                }
            }
        }
        chosen.sort_by_key(|image, _| {
            (shared.inventory.files.get_index_of(image.file()), image.id())
        });
        let stored = chosen.into_iter().map(|(image, devices)| (Origin::Stored(image), devices));
        let sources = shared.built_sources().map(|(sources, kernels)| {
            (Origin::Sources(Arc::clone(sources), kernels.to_vec()), shared.devices.clone())
        });
        let image = |(origin, devices)| DeviceImage { bundle: self.clone(), origin, devices };
        stored.chain(sources).map(image).collect()
    }
}

impl<S> DeviceImage<S> {
    /// Where it lies in its file; none for OpenCL C.
    pub fn stored(&self) -> Option<&ImageRef> {
        match &self.origin {
            Origin::Stored(image) => Some(image),
            Origin::Sources(..) => None,
        }
    }

    /// The devices that it was chosen for.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// The symbols of its kernels.
    pub fn kernel_names(&self) -> Vec<String> {
        match &self.origin {
            Origin::Stored(image) => image.interface().kernels().map(str::to_owned).collect(),
            Origin::Sources(_, kernels) => kernels.clone(),
        }
    }
}

impl DeviceImage<Executable> {
    /// Its machine code for the first of its [devices](Self::devices).
    pub fn native_code(&self) -> Result<NativeCode> {
        self.native_code_for(&self.devices[0])
    }

    /// Its machine code for a device of the bundle or a part of one, never IR.
    ///
    /// Stored machine code comes back untouched, except that a CUDA fatbin gives up its cubin.
    /// Anything else is built with its imports, and fetched from the driver once.
    pub fn native_code_for(&self, device: &Device) -> Result<NativeCode> {
        let shared = &*self.bundle.shared;
        shared.check_has(device)?;
        let image = match &self.origin {
            Origin::Stored(image) => image,
            Origin::Sources(sources, _) => {
                let code = shared.source_program(device, sources)?.native_code(None)?;
                return Ok(NativeCode(Bytes::Built(code)));
            }
        };
        let is_stored = shared.planner(device).suits(image).is_ok_and(|pick| !pick.fit.is_jit());
        if is_stored && PayloadKind::of(image.code()?).is_native_form() {
            return Ok(NativeCode(Bytes::Stored(image.clone())));
        }
        let program = shared.program(device, &shared.plan_of(device, image)?)?;
        Ok(NativeCode(Bytes::Built(program.native_code(Some(image))?)))
    }
}

impl<S> fmt::Debug for DeviceImage<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceImage")
            .field("stored", &self.stored())
            .field("devices", &self.devices)
            .finish()
    }
}

/// A view of machine code that keeps it alive. `to_vec` makes a copy.
#[derive(Clone)]
pub struct NativeCode(Bytes);

#[derive(Clone)]
enum Bytes {
    Stored(ImageRef),
    Built(Arc<[u8]>),
}

impl Deref for NativeCode {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Bytes::Stored(image) => {
                image.code().expect("it was read before, and the file keeps it")
            }
            Bytes::Built(code) => code,
        }
    }
}

impl AsRef<[u8]> for NativeCode {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for NativeCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NativeCode({}, {} bytes)", PayloadKind::of(self), self.len())
    }
}
