//! What a program's own code says of its kernels, for drivers that cannot be asked.

use syclbin::payload::{KernelCode, Member, Payload, Symbols};
use syclbin::properties::Aspect;

use super::ffi::unreadable;
use crate::{Backend, Result};

pub(super) struct Kernels(Vec<Symbols>);

impl Kernels {
    /// It fails on code whose tables point past its end, which must not reach a driver that takes
    /// no length.
    pub(super) fn read(backend: Backend, code: &[u8]) -> Result<Self> {
        let members = Payload::new(code).members().map_err(unreadable(backend))?;
        let symbols = members.iter().map(Member::symbols).filter_map(Result::transpose);
        symbols.collect::<Result<_, _>>().map(Self).map_err(unreadable(backend))
    }

    pub(super) fn names(&self) -> Vec<String> {
        let mut names =
            Vec::from_iter(self.0.iter().flat_map(Symbols::kernels).map(KernelCode::name));
        names.sort_unstable();
        names.dedup();
        names.into_iter().map(str::to_owned).collect()
    }

    pub(super) fn uses_esimd(&self) -> bool {
        self.0.iter().any(|code| code.aspects().contains(&Aspect::ESIMD))
    }

    pub(super) fn get(&self, symbol: &str) -> Option<&KernelCode> {
        self.0.iter().find_map(|code| code.kernel(symbol))
    }

    pub(super) fn required_work_group_size(&self, symbol: &str) -> Option<[usize; 3]> {
        let sizes = self.get(symbol)?.required_work_group_size()?;
        Some(sizes.map(|size| size as usize))
    }
}
