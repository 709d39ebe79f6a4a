//! Chooses the members that some architectures need.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{Choice, Symbol};
use crate::fit::{self, Verdict};
use crate::interface::{MemberInfo, SymbolKind};
use crate::target::{Arch, Profile};

impl<'l> Choice<'l, '_> {
    /// Keeps the code for `archs`, and portable code.
    pub(crate) fn keep_archs(&mut self, archs: &[Arch]) {
        let mut holders: IndexMap<Symbol<'l>, Vec<usize>, RandomState> = IndexMap::default();
        let (portable, tied): (Vec<_>, Vec<_>) =
            self.all().partition(|(_, part)| part.is_portable());
        for &(part, _) in &tied {
            self.symbols(part).for_each(|symbol| holders.entry(symbol).or_default().push(part));
        }
        for device in archs.iter().flat_map(Arch::devices) {
            let profile = Profile::typical(&device);
            holders
                .iter()
                .for_each(|(symbol, parts)| self.keep_best(*symbol, parts.clone(), &device));
            for &(part, interface) in &tied {
                // No choice can be made for code that names nothing, or cannot be read.
                let is_blind =
                    self.symbols(part).next().is_none() || fit::unread(interface).is_some();
                self.keep(part, |member, own| {
                    own.iter().any(|own| archs.iter().any(|arch| own.matches(arch)))
                        || is_blind && !own.is_empty() && fit::may_serve(member, own, &profile)
                        || own.is_empty()
                            && !member.kind.is_ir()
                            && fit::may_serve(member, own, &profile)
                });
                if self.stays(part) {
                    self.keep(part, |member, own| {
                        member.kind.is_ir() && fit::may_serve(member, own, &profile)
                    });
                }
            }
        }
        portable.iter().for_each(|&(part, _)| self.keep(part, |_, _| true));
        let [portable, tied] =
            [portable, tied].map(|all| Vec::from_iter(all.iter().map(|it| it.0)));
        self.keep_ir_of_archives(tied, &portable, archs);
    }

    /// An archive's IR outlives its machine code unless the `portable` parts have a copy that
    /// serves `archs` as well.
    fn keep_ir_of_archives(&mut self, mut tied: Vec<usize>, portable: &[usize], archs: &[Arch]) {
        tied.retain(|&part| self.parts.images()[part].members().iter().any(|it| it.kind.is_ir()));
        if tied.is_empty() {
            return;
        }
        let mut copies = HashMap::<Symbol<'l>, Vec<usize>>::default();
        for &part in portable {
            self.symbols(part).for_each(|symbol| copies.entry(symbol).or_default().push(part));
        }
        let devices = Vec::from_iter(archs.iter().flat_map(Arch::devices));
        // By symbol and device, as many archives may hold one symbol.
        let mut of_copies = HashMap::default();
        for part in tied {
            let mut symbols = self.symbols(part).peekable();
            let is_nameless = symbols.peek().is_none();
            let is_needed = |symbol| {
                let Some(copies) = copies.get(&symbol) else { return true };
                devices.iter().any(|device| {
                    let of_copies = of_copies.entry((symbol, device));
                    let verdict =
                        *of_copies.or_insert_with(|| self.verdict(symbol, copies, device));
                    verdict > Verdict::Jit && self.verdict(symbol, &[part], device) == Verdict::Jit
                })
            };
            if is_nameless || symbols.any(is_needed) {
                self.keep(part, |member, own| member.kind.is_ir() && own.is_empty());
            }
        }
    }

    /// How a kernel or an export runs on a device from the best of `holders`.
    fn verdict(
        &mut self,
        (kind, _, name): Symbol<'l>,
        holders: &[usize],
        device: &Arch,
    ) -> Verdict {
        let linker = self.linker(Some(device));
        let verdict = match kind {
            SymbolKind::Kernel => linker.kernel(name, holders.to_vec()).0.map(|it| it.verdict),
            _ => {
                let candidates = linker.candidates(holders.to_vec()).0;
                candidates.iter().filter_map(|it| Some(linker.link(it).ok()?.verdict)).min()
            }
        };
        verdict.unwrap_or(Verdict::Unusable)
    }

    /// Keeps the code that `select` may choose for a symbol.
    fn keep_best(&mut self, (kind, _, name): Symbol<'l>, holders: Vec<usize>, device: &Arch) {
        let mut wanted = self.linker(Some(device)).candidates(holders).0;
        wanted.retain(|it| {
            !self.is_dropped(it) && !it.fit.taken(&it.interface).all(MemberInfo::is_portable)
        });
        for candidate in self.linker(Some(device)).contenders_among(kind, name, wanted) {
            self.keep_taken(&candidate, Some(device));
        }
    }
}
