//! Turns the library's choices into plans for one bundle and device.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use syclbin::fit::Unfit;
use syclbin::interface::SymbolKind;
use syclbin::link::{self, Cause, Closure, Linked, Linker};
use syclbin::names::display_name;

use super::images::InventoryImages;
use super::plan::uses_function_pointers;
use super::{Candidate, Inventory, Plan, Reason, Sources, refusal};
use crate::{DeviceInfo, Error, ImageRef, LinkMode};

/// Selection for one inventory and device. It remembers what it has judged.
pub(crate) struct Planner<'a> {
    linker: Linker<'static, InventoryImages<'a>>,
    /// By the node of the first image.
    plans: HashMap<usize, Arc<Plan>>,
}

/// What was chosen, if anything, and why the rest was not.
type Chosen<T> = (Option<T>, Vec<Reason>);

impl<'a> Planner<'a> {
    pub(crate) fn new(inventory: &'a Inventory, device: &'a DeviceInfo) -> Self {
        let linker =
            Linker::new(InventoryImages::new(inventory, device, false), device.profile.clone());
        Self { linker, plans: HashMap::default() }
    }

    fn inventory(&self) -> &'a Inventory {
        self.linker.images().inventory
    }

    /// The image for a kernel, with all that it needs.
    pub(crate) fn kernel(&mut self, symbol: &str) -> Chosen<Arc<Plan>> {
        let (linked, mut reasons) = self.link_kernel(symbol);
        let plan = linked.map(|linked| self.plan(&linked));
        (plan.and_then(|plan| plan.map_err(|reason| reasons.push(reason)).ok()), reasons)
    }

    /// As [`kernel`](Self::kernel), without collecting the images.
    pub(crate) fn link_kernel(&mut self, symbol: &str) -> Chosen<Linked<'static, ImageRef>> {
        let holders = self.inventory().holders(SymbolKind::Kernel, symbol);
        if let Some(images) = in_two_units(symbol, &holders) {
            let (image, symbol) = (images[0].clone(), symbol.to_owned());
            return (
                None,
                vec![link::Reason { image, cause: Cause::Duplicate { symbol, images } }.into()],
            );
        }
        let (mut linked, reasons) = self.linker.kernel(symbol, holders);
        if self.inventory().link_mode == LinkMode::Optimized
            && linked.as_ref().is_some_and(|linked| self.linker.graph().has_edges(linked.node))
        {
            let (picks, _) = self.candidates(SymbolKind::Kernel, symbol);
            let ir = picks.iter().filter(|pick| pick.fit.is_jit()).map(|pick| pick.image.clone());
            linked = self.linker.kernel(symbol, ir.collect()).0.or(linked);
        }
        (linked, Reason::in_file_order(reasons))
    }

    /// The image for a kernel or function, whether or not its imports can be met yet.
    pub(crate) fn definition(&mut self, kind: SymbolKind, symbol: &str) -> Option<Arc<Candidate>> {
        self.linker.definition(kind, symbol).0
    }

    /// One given image, with all that it needs.
    pub(crate) fn image(&mut self, image: &ImageRef) -> Result<Arc<Plan>, Reason> {
        let pick = self.suits(image)?;
        let linked = self.linker.link(&pick).map_err(|cause| reason(image, cause))?;
        self.plan(&linked)
    }

    /// One given image, whether or not its imports can be met.
    pub(crate) fn suits(&mut self, image: &ImageRef) -> Result<Arc<Candidate>, Reason> {
        Ok(self.linker.judge(image)?)
    }

    /// Whether an image suits the device with at least one of its kernels.
    pub(crate) fn check_kernels(&mut self, image: &ImageRef) -> Result<(), Reason> {
        let Candidate { interface, fit, .. } = &*self.suits(image)?;
        let mut verdict = Ok(());
        for kernel in interface.kernels() {
            verdict = fit.check_kernel(interface, kernel, self.linker.device());
            if verdict.is_ok() {
                break;
            }
        }
        verdict.map_err(|unfit| reason(image, unfit.into()))
    }

    /// Turns down from now on an image that the driver refused.
    pub(crate) fn exclude(&mut self, image: &ImageRef) {
        self.linker.exclude(image, Unfit::RefusedByDriver);
    }

    /// The images that hold a name and suit the device, best first.
    pub(crate) fn candidates(
        &mut self,
        kind: SymbolKind,
        name: &str,
    ) -> (Vec<Arc<Candidate>>, Vec<Reason>) {
        let (picks, reasons) = self.linker.candidates(self.inventory().holders(kind, name));
        (picks, Reason::in_file_order(reasons))
    }

    /// OpenCL C, with the images whose functions it mentions.
    pub(crate) fn sources(&mut self, sources: &Sources) -> Result<Plan, Error> {
        let plan = self.complete(Closure::default(), vec![Arc::clone(sources)]);
        let device = &self.linker.images().device.name;
        let plan = plan.map_err(|reason| refusal("the source", device, &[reason]))?;
        Ok(Plan { is_for_sources: true, ..plan })
    }

    fn plan(&mut self, linked: &Linked<'static, ImageRef>) -> Result<Arc<Plan>, Reason> {
        if let Some(known) = self.plans.get(&linked.node) {
            return Ok(Arc::clone(known));
        }
        let mut closure = self.closure(linked.node);
        if shares_addresses(&closure) {
            closure = self.pointer_program(&linked.root).unwrap_or(closure);
        }
        let plan = Arc::new(self.complete(closure, Vec::new())?);
        self.plans.insert(linked.node, Arc::clone(&plan));
        Ok(plan)
    }

    fn closure(&self, node: usize) -> Closure<'static, ImageRef> {
        let mut closure = Closure::default();
        self.linker.graph().collect(node, &mut closure);
        closure
    }

    /// A function's address is valid only within its program, and any kernel may pass one to any
    /// other. So all the kernels that use function pointers are one program, here with `root` first.
    fn pointer_program(&mut self, root: &Candidate) -> Option<Closure<'static, ImageRef>> {
        let (mut all, mut seen) = (Closure::default(), HashSet::default());
        for symbol in self.inventory().names(SymbolKind::Kernel) {
            let linked = self.link_kernel(symbol).0.filter(|linked| seen.insert(linked.node));
            let Some(Linked { node, root, .. }) = linked else { continue };
            // Two builds of one kernel would clash.
            if shares_addresses(&self.closure(node))
                && !root.interface.kernels().any(|name| all.defines(SymbolKind::Kernel, name))
            {
                self.linker.graph().collect(node, &mut all);
            }
        }
        let position = all.images.iter().position(|pick| pick.image == root.image)?;
        all.put_first(position);
        Some(all)
    }

    /// Adds the OpenCL C that images import from, and the images that it calls in turn.
    fn complete(
        &mut self,
        mut closure: Closure<'static, ImageRef>,
        mut sources: Vec<Sources>,
    ) -> Result<Plan, Reason> {
        for done in 0.. {
            for name in std::mem::take(&mut closure.from_source) {
                if !sources.iter().flat_map(|texts| texts.iter()).any(|text| text.mentions(&name)) {
                    sources.extend(self.inventory().source_of(&name).cloned());
                }
            }
            let Some(texts) = sources.get(done).cloned() else { break };
            // Only the driver can tell a call from any other word, so none of them is missing.
            for word in texts.iter().flat_map(|text| text.identifiers()) {
                let linked = self.linker.link_for_source(word)?;
                if let Some(linked) = linked.filter(|_| !closure.defines(SymbolKind::Export, word))
                {
                    self.linker.graph().collect(linked.node, &mut closure);
                }
            }
        }
        Ok(Plan { picks: closure.images, sources, is_for_sources: false })
    }
}

fn shares_addresses(closure: &Closure<'static, ImageRef>) -> bool {
    closure.images.iter().all(|pick| pick.fit.is_jit())
        && closure.images.iter().any(|pick| uses_function_pointers(pick))
}

fn reason(image: &ImageRef, cause: Cause<ImageRef>) -> Reason {
    link::Reason { image: image.clone(), cause }.into()
}

/// Two images of one file that mean different kernels by `symbol`, as each has it `static`. The
/// instances of a template are the same kernel in every unit.
fn in_two_units(symbol: &str, holders: &[ImageRef]) -> Option<[ImageRef; 2]> {
    let [first, others @ ..] = holders else { return None };
    let unit = others.first().and_then(|_| first.image().unit())?;
    let is_other = |image: &&ImageRef| {
        image.file() == first.file() && image.image().unit().is_some_and(|other| other != unit)
    };
    let other = others.iter().find(is_other).filter(|_| !display_name(symbol).contains('<'))?;
    Some([first.clone(), other.clone()])
}
