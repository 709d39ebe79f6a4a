//! The images from which a symbol may come, where other files may yet join these.

use super::{Candidate, Images, Linker, Ranked};
use crate::interface::SymbolKind;

impl<'a, C: Images<'a>> Linker<'a, C> {
    /// Those of `holders` that the device may run a kernel from, best first. They are the one that
    /// [`kernel`](Self::kernel) or [`kernel_in_library`](Self::kernel_in_library) chooses, its
    /// equals, and all better ones that lack an import, as another file may have that.
    pub fn contenders(&mut self, symbol: &str, holders: Vec<C::Image>) -> Ranked<'a, C::Image> {
        let images = &self.images;
        if !holders.iter().all(|image| images.is_linked_by_intel(&images.interface(image))) {
            let (all, _) = self.candidates(holders);
            return self.contenders_among(SymbolKind::Kernel, symbol, all);
        }
        let (taken, _) = self.taken_from_library(holders);
        let (mut all, _) = self.candidates(taken);
        all.retain(|it| self.holds(it, SymbolKind::Kernel, symbol));
        all
    }

    /// The same for a kernel or an export outside a library.
    pub(crate) fn contenders_among(
        &mut self,
        kind: SymbolKind,
        name: &str,
        mut all: Ranked<'a, C::Image>,
    ) -> Ranked<'a, C::Image> {
        all.retain(|it| self.holds(it, kind, name));
        let certain =
            all.iter().filter_map(|it| self.link(it).ok()).filter(|it| it.doubt.is_none());
        if let Some(chosen) = certain.min_by_key(|it| it.verdict).map(|it| it.root.fit.rank()) {
            all.retain(|it| it.fit.rank() <= chosen);
        }
        all
    }

    fn holds(&self, candidate: &Candidate<'a, C::Image>, kind: SymbolKind, name: &str) -> bool {
        let Candidate { interface, fit, .. } = candidate;
        match kind {
            SymbolKind::Kernel => fit.check_kernel(interface, name, &self.device).is_ok(),
            _ => candidate.check_export(name).is_ok(),
        }
    }
}
