//! Decides which members of which parts stay.

mod archs;

use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::fit;
use crate::interface::{Interface, MemberInfo, SymbolKind, Unit};
use crate::link::{Candidate, Images, Linker, List};
use crate::target::{Arch, Profile};

/// A kernel or an export.
type Symbol<'l> = (SymbolKind, Option<Unit>, &'l str);

type Kernel<'l> = (Option<Unit>, &'l str);

/// The members that stay so far, by the positions of their parts.
pub(super) struct Choice<'l, 'a> {
    parts: &'l List<'a>,
    units: Vec<Option<Unit>>,
    drops_ir: Vec<bool>,
    pub(super) kept: Vec<Vec<Option<Users>>>,
    /// By device; that for portable code has none.
    linkers: HashMap<Option<Arch>, Linker<'a, &'l List<'a>>>,
}

/// The GPUs for which a member was chosen. None if it merely stays.
pub(super) type Users = Vec<Arch>;

impl<'l, 'a> Choice<'l, 'a> {
    /// Nothing stays yet.
    pub(super) fn new(parts: &'l List<'a>, units: Vec<Option<Unit>>, drops_ir: Vec<bool>) -> Self {
        let kept = parts.images().iter().map(|part| vec![None; part.members().len()]).collect();
        Self { parts, units, drops_ir, kept, linkers: HashMap::default() }
    }

    fn all(&self) -> impl Iterator<Item = (usize, &'l Interface<'a>)> + use<'l, 'a> {
        self.parts.images().iter().map(|part| &**part).enumerate()
    }

    pub(super) fn stays(&self, part: usize) -> bool {
        self.kept[part].iter().any(Option::is_some)
    }

    fn is_whole(&self, part: usize) -> bool {
        self.stays(part) && self.kept[part].iter().all(Option::is_some)
    }

    /// The kernels that stay, each as often as parts have it.
    pub(super) fn all_kernels(&self) -> impl Iterator<Item = Kernel<'l>> {
        self.all().flat_map(|(part, _)| self.kernels(part))
    }

    /// The kernels that no part has any more, in the order in which they were listed.
    pub(super) fn lost_kernels(&self) -> impl Iterator<Item = &'l str> {
        let cut = move || {
            self.all().filter(move |&(part, _)| !self.is_whole(part)).flat_map(
                move |(part, interface)| {
                    interface.kernels().map(move |name| (self.units[part], name))
                },
            )
        };
        let mut lost = without(HashSet::from_iter(cut()), self.all_kernels());
        cut().filter(move |kernel| lost.remove(kernel)).map(|(_, name)| name)
    }

    /// The members of a part that stay, each with the architectures that it is for.
    pub(super) fn members(
        &self,
        part: usize,
    ) -> impl Iterator<Item = (&'l MemberInfo, &'l [Arch])> {
        let members = self.parts.images()[part].labelled_members().zip(&self.kept[part]);
        members.filter(|(_, users)| users.is_some()).map(|(member, _)| member)
    }

    /// The kernels that a part still has.
    pub(super) fn kernels(&self, part: usize) -> Vec<Kernel<'l>> {
        let interface = &*self.parts.images()[part];
        if self.is_whole(part) {
            return interface.kernels().map(|name| (self.units[part], name)).collect();
        }
        let kept = self.members(part).map(|(member, _)| member);
        let mut gone = HashSet::from_iter(interface.kernels_outside(kept));
        // A kernel that is only listed has no member to lose.
        for name in interface.kernels_outside(interface.members()) {
            gone.remove(name);
        }
        let is_kept = |name: &&str| !gone.contains(name);
        let names = interface.kernels().filter(|_| self.stays(part)).filter(is_kept);
        names.map(|name| (self.units[part], name)).collect()
    }

    /// Keeps those members of a part that `wanted` accepts, unless they are IR that is to go.
    fn keep(&mut self, part: usize, wanted: impl Fn(&MemberInfo, &[Arch]) -> bool) {
        let members = self.parts.images()[part].labelled_members();
        for ((member, archs), users) in members.zip(&mut self.kept[part]) {
            if !(self.drops_ir[part] && member.kind.is_ir()) && wanted(member, archs) {
                users.get_or_insert_default();
            }
        }
    }

    /// Keeps the members that a device's driver takes.
    fn keep_taken(
        &mut self,
        Candidate { image, fit, .. }: &Candidate<'a, usize>,
        device: Option<&Arch>,
    ) {
        for &member in &fit.members {
            let users = self.kept[*image][member].get_or_insert_default();
            users.extend(device.filter(|device| !users.contains(device)).cloned());
        }
    }

    fn is_dropped(&self, candidate: &Candidate<'a, usize>) -> bool {
        self.drops_ir[candidate.image]
            && candidate.fit.taken(&candidate.interface).any(|member| member.kind.is_ir())
    }

    fn linker(&mut self, device: Option<&Arch>) -> &mut Linker<'a, &'l List<'a>> {
        let profile = || device.map_or_else(Profile::portable, Profile::typical);
        self.linkers.entry(device.cloned()).or_insert_with(|| Linker::new(self.parts, profile()))
    }

    fn symbols(&self, part: usize) -> impl Iterator<Item = Symbol<'l>> + use<'l, 'a> {
        let (interface, unit) = (&*self.parts.images()[part], self.units[part]);
        let kernels = interface.kernels().map(move |name| (SymbolKind::Kernel, unit, name));
        kernels.chain(interface.exports().map(|name| (SymbolKind::Export, None, name)))
    }

    pub(super) fn keep_all(&mut self) {
        self.all().for_each(|(part, _)| self.keep(part, |_, _| true));
    }

    /// Drops every part but the `roots`, which stay so far, and those that they import from,
    /// however indirectly.
    ///
    /// Code that was to go comes back where nothing else could satisfy an import. Returns how many
    /// parts of IR did.
    pub(super) fn keep_reachable(&mut self, archs: Option<&[Arch]>, roots: Vec<bool>) -> usize {
        let mut reached = roots;
        let mut pending = Vec::from_iter((0..reached.len()).filter(|&part| reached[part]));
        let (mut resolved, mut restored) = (HashSet::default(), 0);
        while let Some(part) = pending.pop() {
            let interface = &*self.parts.images()[part];
            let imports = interface.imports().map(|name| (SymbolKind::Export, name));
            let needs = Vec::from_iter(
                imports.chain(interface.virtual_sets().map(|set| (SymbolKind::VirtualSet, set))),
            );
            for device in if needs.is_empty() { Vec::new() } else { self.devices(part, archs) } {
                let importer = self.linker(device.as_ref()).judge(&part).ok();
                let format = importer.as_ref().map(|importer| importer.fit.format);
                for &(kind, name) in &needs {
                    if !resolved.insert((kind, name, device.clone(), format)) {
                        continue;
                    }
                    let mut sources = self.sources(kind, name, device.as_ref());
                    let exporter = importer.as_ref().filter(|_| kind == SymbolKind::Export);
                    if let Some(exporter) =
                        exporter.and_then(|it| self.exporter(name, it, device.as_ref()))
                        && (sources.is_empty() || !self.is_dropped(&exporter))
                    {
                        restored +=
                            usize::from(self.is_dropped(&exporter) && !self.stays(exporter.image));
                        self.keep_taken(&exporter, device.as_ref());
                        sources.push(exporter.image);
                    }
                    pending.extend(
                        sources
                            .into_iter()
                            .filter(|&it| !std::mem::replace(&mut reached[it], true)),
                    );
                }
            }
        }
        for (kept, _) in self.kept.iter_mut().zip(reached).filter(|(_, reached)| !reached) {
            kept.fill(None);
        }
        restored
    }

    fn exporter(
        &mut self,
        name: &str,
        importer: &Candidate<'a, usize>,
        device: Option<&Arch>,
    ) -> Option<Arc<Candidate<'a, usize>>> {
        self.linker(device).exporter(name, importer).ok()
    }

    /// The devices on which what stays of a part may run. None stands for any that takes SPIR-V.
    fn devices(&mut self, part: usize, wanted: Option<&[Arch]>) -> Vec<Option<Arch>> {
        let own = Vec::from_iter(self.members(part).flat_map(|(_, archs)| archs).cloned());
        let mut devices =
            Vec::from_iter(wanted.unwrap_or(&own).iter().flat_map(Arch::devices).map(Some));
        devices.retain(|device| self.serves(part, device.as_ref()) || wanted.is_none());
        if devices.is_empty() || self.members(part).any(|(_, archs)| archs.is_empty()) {
            devices.push(None);
        }
        devices
    }

    /// The parts that stay and could give a name to code on a device.
    fn sources(&mut self, kind: SymbolKind, name: &str, device: Option<&Arch>) -> Vec<usize> {
        let mut holders = self.parts.holders(kind, name);
        holders.retain(|&part| {
            (kind == SymbolKind::Export || self.parts.images()[part].defines_virtual_set(name))
                && self.serves(part, device)
        });
        holders
    }

    /// Whether a device may use what stays of a part.
    fn serves(&mut self, part: usize, device: Option<&Arch>) -> bool {
        device.map_or(self.stays(part), |device| !self.serving_in(part, device).is_empty())
    }

    /// The kernels that stay, but of which a device can run no code that stays.
    pub(super) fn kernels_lacking_on(&mut self, device: &Arch) -> HashSet<Kernel<'l>> {
        let mut doubtful = HashSet::default();
        for (part, _) in self.all() {
            // A name that is only listed has no code for any device, whatever is pruned.
            if self.usable_in(part, device, false).len() == self.members(part).count() {
                continue;
            }
            let staying = self.kernels(part);
            if staying != self.kernels_on(part, device) {
                doubtful.extend(staying);
            }
        }
        without(doubtful, self.all().flat_map(|(part, _)| self.kernels_on(part, device)))
    }

    /// The kernels in the members of a part that stay and that a device may use.
    fn kernels_on(&mut self, part: usize, device: &Arch) -> Vec<Kernel<'l>> {
        let (interface, unit) = (&*self.parts.images()[part], self.units[part]);
        let usable = self.usable_in(part, device, false).into_iter();
        usable.flat_map(|(member, _)| interface.kernels_in(member)).map(|it| (unit, it)).collect()
    }

    /// The members that stay and that a device may use, in any of its steppings.
    pub(super) fn serving(&mut self, device: &Arch) -> Vec<(&'l MemberInfo, &'l [Arch])> {
        self.all().flat_map(|(part, _)| self.serving_in(part, device)).collect()
    }

    fn serving_in(&mut self, part: usize, device: &Arch) -> Vec<(&'l MemberInfo, &'l [Arch])> {
        self.usable_in(part, device, true)
    }

    fn usable_in(
        &mut self,
        part: usize,
        device: &Arch,
        in_any_stepping: bool,
    ) -> Vec<(&'l MemberInfo, &'l [Arch])> {
        let mut members = Vec::from_iter(self.members(part));
        let linker = self.linker(Some(device));
        members.retain(|(member, archs)| {
            fit::may_serve(member, archs, linker.device())
                || in_any_stepping && archs.iter().any(|arch| arch.matches(device))
                || linker.judge(&part).is_ok_and(|it| !it.interface.kind().has_members())
        });
        members
    }
}

/// `some` without `others`. Those are often a great many, and `some` mostly none at all.
fn without<T: Eq + Hash>(mut some: HashSet<T>, mut others: impl Iterator<Item = T>) -> HashSet<T> {
    while !some.is_empty()
        && let Some(other) = others.next()
    {
        some.remove(&other);
    }
    some
}
