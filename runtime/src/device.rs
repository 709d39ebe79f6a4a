//! The devices that the installed drivers offer.

use std::sync::{Arc, OnceLock};
use std::{fmt, iter, ptr};

use crate::backend::{self, RawDevice};
use crate::{Backend, CodeFile, DeviceInfo, Result, Selector};

/// A device or sub-device. Each is found once and lives as long as the process.
///
/// It displays as the selector that names it, and its name: `opencl:0 (Some CPU)`.
#[derive(Clone)]
pub struct Device(&'static Node);

struct Node {
    raw: Arc<dyn RawDevice>,
    backend: Backend,
    index: usize,
    parent: Option<Device>,
    parts: OnceLock<Result<Vec<Device>>>,
}

impl Device {
    /// The root devices of one backend, whatever `ONEAPI_DEVICE_SELECTOR` says.
    ///
    /// # Errors
    /// Its driver is missing or broken. That is remembered, and hides no other backend.
    pub fn of(backend: Backend) -> Result<Vec<Self>> {
        static FOUND: [OnceLock<Result<Vec<Device>>>; Backend::ALL.len()] =
            [const { OnceLock::new() }; Backend::ALL.len()];
        let find = || Ok(Self::adopt(backend::devices(backend)?, backend, None));
        FOUND[backend as usize].get_or_init(find).clone()
    }

    /// The best device for these files among those that `ONEAPI_DEVICE_SELECTOR` allows; see
    /// [`Selector::device_for`].
    pub fn best_for(files: &[CodeFile]) -> Result<Self> {
        Selector::from_env()?.device_for(files, None)
    }

    pub(crate) fn adopt(
        found: Vec<Arc<dyn RawDevice>>,
        backend: Backend,
        parent: Option<&Self>,
    ) -> Vec<Self> {
        let node = |(index, raw)| {
            let node =
                Node { raw, backend, index, parent: parent.cloned(), parts: OnceLock::new() };
            Self(Box::leak(Box::new(node)))
        };
        found.into_iter().enumerate().map(node).collect()
    }

    /// What is known of it.
    pub fn info(&self) -> &DeviceInfo {
        self.0.raw.info()
    }

    /// The interface that reaches it.
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// The selector that names it alone, such as `level_zero:0.1`.
    pub fn selector(&self) -> String {
        match self.parent() {
            Some(parent) => format!("{}.{}", parent.selector(), self.0.index),
            None => format!("{}:{}", self.backend(), self.0.index),
        }
    }

    /// Its parts; none if it cannot be divided.
    pub fn sub_devices(&self) -> Result<Vec<Self>> {
        let divide = || {
            let parts = Arc::clone(&self.0.raw).sub_devices()?;
            Ok(Self::adopt(parts, self.backend(), Some(self)))
        };
        self.0.parts.get_or_init(divide).clone()
    }

    /// The device that it is a part of.
    pub fn parent(&self) -> Option<&Self> {
        self.0.parent.as_ref()
    }

    /// Whether it is one of `devices`, or a part of one.
    pub(crate) fn is_within(&self, devices: &[Self]) -> bool {
        iter::successors(Some(self), |device| device.parent()).any(|own| devices.contains(own))
    }

    pub(crate) fn raw(&self) -> &Arc<dyn RawDevice> {
        &self.0.raw
    }
}

/// `devices` in order, each once.
pub(crate) fn distinct(devices: impl IntoIterator<Item = Device>) -> Vec<Device> {
    let mut kept = Vec::new();
    for device in devices {
        if !kept.contains(&device) {
            kept.push(device);
        }
    }
    kept
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.selector(), self.info().name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
