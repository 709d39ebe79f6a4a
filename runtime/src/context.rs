//! The devices whose memory, queues and bundles belong together.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use crate::backend::{Capabilities, Handle, RawContext, lock};
use crate::device::distinct;
use crate::queue::Stream;
use crate::{Backend, Device, Error, Result};

/// Some devices and their sub-devices, of any backends. Clones are the same context.
///
/// Each device gets a driver context when it is first used, so memory and kernels belong to one
/// device.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    id: u64,
    devices: Vec<Device>,
    opened: Mutex<Vec<Arc<DeviceContext>>>,
}

/// One device of one context, with the driver's context for it.
pub(crate) struct DeviceContext {
    pub(crate) device: Device,
    pub(crate) capabilities: Capabilities,
    pub(crate) id: ContextId,
    internal: OnceLock<Arc<Stream>>,
    pub(crate) raw: Arc<dyn RawContext>,
}

/// Tells which [`DeviceContext`] something belongs to, without keeping that alive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ContextId {
    context: u64,
    backend: Backend,
    native: Handle,
    reaches_other_contexts: bool,
}

impl Context {
    /// A context of one device.
    pub fn new(device: &Device) -> Self {
        Self::of(vec![device.clone()])
    }

    /// A context of one or more devices.
    pub fn with_devices(devices: &[Device]) -> Result<Self> {
        if devices.is_empty() {
            return Err(Error::Invalid("a context needs at least one device".to_owned()));
        }
        Ok(Self::of(distinct(devices.iter().cloned())))
    }

    fn of(devices: Vec<Device>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self(Arc::new(Shared { id, devices, opened: Mutex::default() }))
    }

    /// A context of one device, whose driver context exists already.
    pub(crate) fn around(device: &Device, raw: Arc<dyn RawContext>) -> Self {
        let context = Self::new(device);
        lock(&context.0.opened).push(context.attach(device, raw));
        context
    }

    /// Its devices, each once.
    pub fn devices(&self) -> &[Device] {
        &self.0.devices
    }

    /// Its part for one device.
    pub(crate) fn on(&self, device: &Device) -> Result<Arc<DeviceContext>> {
        if !device.is_within(self.devices()) {
            return Err(Error::Invalid(format!("{device} is not in the context")));
        }
        let mut opened = lock(&self.0.opened);
        if let Some(known) = opened.iter().find(|known| known.device == *device) {
            return Ok(Arc::clone(known));
        }
        let new = self.attach(device, Arc::clone(device.raw()).open()?);
        opened.push(Arc::clone(&new));
        Ok(new)
    }

    fn attach(&self, device: &Device, raw: Arc<dyn RawContext>) -> Arc<DeviceContext> {
        let capabilities = device.raw().capabilities();
        let id = ContextId {
            context: self.0.id,
            backend: device.backend(),
            native: raw.native(),
            reaches_other_contexts: capabilities.reaches_other_contexts,
        };
        let (device, internal) = (device.clone(), OnceLock::new());
        Arc::new(DeviceContext { device, capabilities, id, internal, raw })
    }
}

impl DeviceContext {
    /// A queue for our own work, such as zeroing new memory, so that it waits for no user's.
    /// Whoever submits to it also waits for it.
    pub(crate) fn internal_stream(&self) -> Result<&Arc<Stream>> {
        if let Some(stream) = self.internal.get() {
            return Ok(stream);
        }
        let raw = Arc::clone(&self.raw).queue(false)?;
        Ok(self.internal.get_or_init(|| Stream::new(self, raw)))
    }
}

impl ContextId {
    fn has_same_driver_context(self, other: Self) -> bool {
        (self.backend, self.native) == (other.backend, other.native)
    }

    /// Whether the driver lets a queue of this context use the memory and events of `other`.
    pub(crate) fn reaches(self, other: Self) -> bool {
        self.has_same_driver_context(other)
            || self.reaches_other_contexts && self.backend == other.backend
    }

    /// Whether a kernel of this context may follow a pointer into the memory or code of `other`.
    pub(crate) fn may_point_into(self, other: Self) -> bool {
        self.context == other.context || self.has_same_driver_context(other)
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.0.devices).finish()
    }
}
