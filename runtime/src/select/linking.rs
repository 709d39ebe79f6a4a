//! Adds to an image all that it imports, and the virtual functions that it can reach.

use std::sync::Arc;

use foldhash::HashSet;
use syclbin::properties::Aspect;
use syclbin::target::Arch;

use super::fit::{Unfit, unfit};
use super::reason::Cause;
use super::{Pick, Plan, Planner, Reason, Sources, refusal};
use crate::backend::Format;
use crate::file::Role;
use crate::{Backend, DeviceInfo, DeviceKind, Error, ImageRef};

/// A plan that is still growing.
struct Link {
    plan: Plan,
    included: HashSet<ImageRef>,
    /// That of the first machine code in it.
    arch: Option<Arch>,
}

impl Link {
    fn add(&mut self, pick: Arc<Pick>) {
        if self.included.insert(pick.image.clone()) {
            self.arch = self.arch.take().or_else(|| machine_arch(&pick).cloned());
            self.plan.picks.push(pick);
        }
    }

    /// OpenCL C is compiled to what SPIR-V links with.
    fn format(&self) -> Format {
        self.plan.root().map_or(Format::Spirv, |root| root.fit.format)
    }

    fn admit(&self, pick: &Pick, device: &DeviceInfo) -> Result<(), Unfit> {
        let can_link = Aspect::from_name("online_linker").and_then(|linker| device.has(linker));
        let links_machine_code = match device.backend {
            Some(backend) => matches!(backend, Backend::LevelZero | Backend::Cuda),
            None => device.kind == DeviceKind::Gpu,
        };
        if can_link == Some(false) {
            return unfit("it would have to be linked, which the driver cannot do");
        }
        if !links_machine_code && [self.format(), pick.fit.format] != [Format::Spirv; 2] {
            return unfit("linking it would involve native code, and the driver links only IR");
        }
        match (&self.arch, machine_arch(pick)) {
            (Some(ours), Some(theirs)) if ours != theirs => {
                unfit(format!("it is code for {theirs}, to be linked with code for {ours}"))
            }
            _ => Ok(()),
        }
    }
}

fn machine_arch(pick: &Pick) -> Option<&Arch> {
    pick.fit.arch.as_ref().filter(|_| !pick.fit.is_jit())
}

impl Planner<'_> {
    /// OpenCL C, with the images whose functions it mentions.
    pub(crate) fn sources(&mut self, sources: &Sources) -> Result<Plan, Error> {
        let sources = vec![Arc::clone(sources)];
        let plan = self.link(Plan { picks: Vec::new(), sources, is_for_sources: true });
        plan.map_err(|cause| {
            let image = match &cause {
                Cause::Missing { needed_by, .. } => needed_by.clone(),
                Cause::Duplicate { images, .. } => images[0].clone(),
                Cause::Unreadable(error) => return error.clone(),
                Cause::Unfit(why) => return Error::Invalid(why.clone()),
                Cause::Outranked(why) => return Error::Invalid((*why).to_owned()),
            };
            refusal("the source", &self.device.name, &[Reason { image, cause }])
        })
    }

    pub(super) fn link(&mut self, start: Plan) -> Result<Plan, Cause> {
        let plan = Plan { picks: Vec::new(), ..start };
        let mut link = Link { plan, included: HashSet::default(), arch: None };
        start.picks.into_iter().for_each(|pick| link.add(pick));
        let mut reached_sets = HashSet::default();
        let (mut picks_done, mut sources_done) = (0, 0);
        loop {
            if let Some(pick) = link.plan.picks.get(picks_done).cloned() {
                picks_done += 1;
                self.add_imports(&mut link, &pick)?;
                for set in pick.facts.virtual_sets() {
                    if reached_sets.insert(set.to_owned()) {
                        self.add_virtual_set(&mut link, set)?;
                    }
                }
            } else if let Some(sources) = link.plan.sources.get(sources_done).cloned() {
                sources_done += 1;
                // Only the driver can tell a call from any other word, so none of them is missing.
                for word in sources.iter().flat_map(|text| text.identifiers()) {
                    self.add_exporter(&mut link, word)?;
                }
            } else {
                return Ok(link.plan);
            }
        }
    }

    fn add_imports(&mut self, link: &mut Link, importer: &Pick) -> Result<(), Cause> {
        let (mut symbols, mut reasons) = (Vec::new(), Vec::<Reason>::new());
        for symbol in &importer.facts.imports {
            let Some(turned_down) = self.add_exporter(link, symbol)? else { continue };
            if self.add_source_of(link, symbol) || !importer.facts.is_described {
                continue;
            }
            symbols.push(symbol.to_owned());
            let is_new = |new: &Reason| reasons.iter().all(|known| known.image != new.image);
            let new: Vec<Reason> = turned_down.into_iter().filter(is_new).collect();
            reasons.extend(new);
        }
        if symbols.is_empty() {
            return Ok(());
        }
        Err(Cause::Missing { symbols, needed_by: importer.image.clone(), reasons })
    }

    /// If no image can be had, returns why each was turned down.
    fn add_exporter(
        &mut self,
        link: &mut Link,
        symbol: &str,
    ) -> Result<Option<Vec<Reason>>, Cause> {
        let holders = self.catalog.holders(Role::Export, symbol);
        let is_met = holders.iter().any(|image| link.included.contains(image));
        if is_met && holders.iter().all(|image| image.file() == holders[0].file()) {
            return Ok(None);
        }
        // Code in the importer's own format links statically, so it goes before better code.
        let mut reasons = Vec::new();
        for is_strict in [true, false] {
            let found;
            (found, reasons) = self.best(Role::Export, symbol, |planner, pick| {
                if is_strict && pick.fit.format != link.format() {
                    return Err(Cause::Outranked("code in the importer's format is preferred"));
                }
                link.admit(pick, planner.device)?;
                check_defines(pick, symbol)?;
                Ok(Arc::clone(pick))
            });
            if let Some(pick) = found {
                // With several files, the search is also what finds a second definition.
                if !is_met {
                    link.add(pick);
                }
                return Ok(None);
            }
            if let Some(clash) = reasons.iter().find(|r| matches!(r.cause, Cause::Duplicate { .. }))
            {
                return Err(clash.cause.clone());
            }
        }
        Ok((!is_met).then_some(reasons))
    }

    fn add_source_of(&self, link: &mut Link, symbol: &str) -> bool {
        let mentions = |sources: &&Sources| {
            sources.iter().any(|text| text.identifiers().any(|word| word == symbol))
        };
        if link.plan.sources.iter().any(|sources| mentions(&sources)) {
            return true;
        }
        let found = self.catalog.sources.iter().find(mentions);
        let found = found.filter(|_| link.format() == Format::Spirv);
        link.plan.sources.extend(found.cloned());
        found.is_some()
    }

    /// Objects pass between the kernels that share a set, so they and its functions must be one
    /// program.
    fn add_virtual_set(&mut self, link: &mut Link, set: &str) -> Result<(), Cause> {
        let provides = |pick: &Pick| pick.facts.virtual_sets_defined.iter().any(|name| name == set);
        let (candidates, _) = self.candidates(Role::VirtualSet, set);
        let has_provider = candidates.iter().any(|pick| provides(pick));
        // A provider may list no names, so only its code tells that it is a copy.
        let mut providers = HashSet::default();
        for pick in &candidates {
            if pick.fit.format == link.format()
                && link.admit(pick, self.device).is_ok()
                && (pick.facts.has_kernels || providers.insert(pick.image.code().ok()))
                && !self.has_variant_of(link, pick)
            {
                link.add(Arc::clone(pick));
            }
        }
        if has_provider && !link.plan.picks.iter().any(|pick| provides(pick)) {
            let why =
                format!("it cannot be linked with any image of the virtual functions {set:?}");
            return Err(Cause::Unfit(why));
        }
        Ok(())
    }

    /// Whether the link holds a build of the same module, whose symbols would clash.
    fn has_variant_of(&self, link: &Link, pick: &Pick) -> bool {
        let properties = pick.image.properties();
        let kernels = properties.kernel_names().map(|name| (Role::Kernel, name));
        let mut names = kernels.chain(properties.exports().map(|name| (Role::Export, name)));
        names.any(|(role, name)| {
            let mut holders = self.catalog.files.iter().flat_map(|file| file.holders(role, name));
            holders.any(|image| link.included.contains(&image))
        })
    }
}

/// Without `-library-compilation`, Intel's GPU compiler drops functions that the properties list.
fn check_defines(pick: &Pick, symbol: &str) -> Result<(), Unfit> {
    if pick.fit.is_jit() {
        return Ok(());
    }
    match pick.image.image().symbols()? {
        Some(symbols)
            if symbols.exports().binary_search_by(|name| name.as_str().cmp(symbol)).is_err() =>
        {
            unfit("it lists the function, but its code does not define it")
        }
        _ => Ok(()),
    }
}
