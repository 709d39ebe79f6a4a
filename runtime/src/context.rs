//! The devices whose memory, queues and bundles belong together.

use std::fmt;
use std::sync::{Arc, Mutex};

use crate::backend::{RawContext, lock};
use crate::device::distinct;
use crate::{Device, Error, Result};

/// Some devices and their sub-devices, of any backends. Clones are the same context.
///
/// Each device gets a driver context when it is first used, so memory and kernels belong to one
/// device.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    devices: Vec<Device>,
    opened: Mutex<Vec<Site>>,
}

/// One device of one context, with the driver's context for it.
#[derive(Clone)]
pub(crate) struct Site {
    pub(crate) device: Device,
    pub(crate) raw: Arc<dyn RawContext>,
}

impl Context {
    /// A context of one device.
    pub fn new(device: &Device) -> Self {
        Self(Arc::new(Shared { devices: vec![device.clone()], opened: Mutex::default() }))
    }

    /// A context of one or more devices.
    pub fn with_devices(devices: &[Device]) -> Result<Self> {
        if devices.is_empty() {
            return Err(Error::Invalid("a context needs at least one device".to_owned()));
        }
        let devices = distinct(devices.iter().cloned());
        Ok(Self(Arc::new(Shared { devices, opened: Mutex::default() })))
    }

    /// Its devices, each once.
    pub fn devices(&self) -> &[Device] {
        &self.0.devices
    }

    pub(crate) fn site(&self, device: &Device) -> Result<Site> {
        if !device.is_within(self.devices()) {
            return Err(Error::Invalid(format!("{device} is not in the context")));
        }
        let mut opened = lock(&self.0.opened);
        if let Some(site) = opened.iter().find(|site| site.device == *device) {
            return Ok(site.clone());
        }
        let site = Site { device: device.clone(), raw: device.open()? };
        opened.push(site.clone());
        Ok(site)
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.raw, &other.raw)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.0.devices).finish()
    }
}
