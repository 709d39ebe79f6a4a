//! What a program's own code says of its kernels, for drivers that cannot be asked.

use syclbin::payload::{Payload, Symbols};

use super::ffi::unreadable;
use crate::{Backend, Result};

pub(super) struct Contents(Option<Symbols>);

impl Contents {
    pub(super) fn read(backend: Backend, code: &[u8]) -> Result<Self> {
        Payload::new(code).symbols().map(Self).map_err(unreadable(backend))
    }

    pub(super) fn kernel_names(&self) -> Vec<String> {
        self.0.iter().flat_map(Symbols::kernels).map(|kernel| kernel.name().to_owned()).collect()
    }

    pub(super) fn required_work_group_size(&self, symbol: &str) -> Option<[usize; 3]> {
        let sizes = self.0.as_ref()?.kernel(symbol)?.required_work_group_size()?;
        Some(sizes.map(|size| size as usize))
    }
}
