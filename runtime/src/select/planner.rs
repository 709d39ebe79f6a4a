//! The one rule by which an image is chosen, whatever it is wanted for.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::fit::{Form, Unfit, fit, unfit};
use super::reason::Cause;
use super::{Catalog, Pick, Plan, Reason, needs};
use crate::file::{Facts, Role};
use crate::{CodeFile, DeviceInfo, ImageRef};

/// Selection for one catalog and device. It remembers what it has judged.
pub(crate) struct Planner<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) device: &'a DeviceInfo,
    picks: HashMap<ImageRef, Result<Arc<Pick>, Cause>>,
    plans: HashMap<ImageRef, Result<Arc<Plan>, Cause>>,
}

/// What was chosen, if anything, and why the rest was not.
type Chosen<T> = (Option<T>, Vec<Reason>);

impl From<Unfit> for Cause {
    fn from(unfit: Unfit) -> Self {
        Self::Unfit(unfit.0)
    }
}

impl<'a> Planner<'a> {
    pub(crate) fn new(catalog: &'a Catalog, device: &'a DeviceInfo) -> Self {
        Self { catalog, device, picks: HashMap::default(), plans: HashMap::default() }
    }

    /// The image for a kernel, with all that it needs.
    pub(crate) fn kernel(&mut self, symbol: &str) -> Chosen<Arc<Plan>> {
        self.best(Role::Kernel, symbol, |planner, pick| {
            planner.admit_kernel(pick, symbol)?;
            planner.complete(pick)
        })
    }

    /// The image for a kernel or function, whether or not its imports can be met yet.
    pub(crate) fn definition(&mut self, role: Role, symbol: &str) -> Chosen<Arc<Pick>> {
        self.best(role, symbol, |planner, pick| {
            if role == Role::Kernel {
                planner.admit_kernel(pick, symbol)?;
            }
            Ok(Arc::clone(pick))
        })
    }

    /// One given image, with all that it needs.
    pub(crate) fn image(&mut self, image: &ImageRef) -> Result<Arc<Plan>, Reason> {
        let plan = self.pick(image).and_then(|pick| self.complete(&pick));
        plan.map_err(|cause| Reason { image: image.clone(), cause })
    }

    /// One given image, whether or not its imports can be met.
    pub(crate) fn suits(&mut self, image: &ImageRef) -> Result<Arc<Pick>, Reason> {
        self.pick(image).map_err(|cause| Reason { image: image.clone(), cause })
    }

    /// Whether an image suits the device with at least one of its kernels.
    pub(crate) fn check_kernels(&mut self, image: &ImageRef) -> Result<(), Reason> {
        let pick = self.suits(image)?;
        let mut verdict = Ok(());
        for kernel in pick.image.properties().kernel_names() {
            verdict = self.admit_kernel(&pick, kernel);
            if verdict.is_ok() {
                break;
            }
        }
        verdict.map_err(|unfit| Reason { image: image.clone(), cause: unfit.into() })
    }

    /// Turns an image down from now on, such as one that the driver refused.
    pub(crate) fn exclude(&mut self, image: &ImageRef, why: String) {
        self.picks.insert(image.clone(), Err(Cause::Unfit(why)));
        self.plans.clear();
    }

    /// The images that hold a name and suit the device, best first.
    pub(crate) fn candidates(&mut self, role: Role, name: &str) -> (Vec<Arc<Pick>>, Vec<Reason>) {
        let (mut picks, mut reasons) = (Vec::new(), Vec::new());
        for image in self.catalog.holders(role, name) {
            match self.pick(&image) {
                Ok(pick) => picks.push(pick),
                Err(cause) => reasons.push(Reason { image, cause }),
            }
        }
        picks.sort_by(|a, b| a.compare(b));
        (picks, reasons)
    }

    /// The best candidate that `accept` takes, unless another file holds a rival as good.
    pub(super) fn best<T>(
        &mut self,
        role: Role,
        name: &str,
        mut accept: impl FnMut(&mut Self, &Arc<Pick>) -> Result<T, Cause>,
    ) -> Chosen<T> {
        let (picks, mut reasons) = self.candidates(role, name);
        let mut accepted = Vec::new();
        for pick in picks {
            match accept(self, &pick) {
                Ok(found) => accepted.push((pick, found)),
                Err(cause) => reasons.push(Reason { image: pick.image.clone(), cause }),
            }
        }
        let mut accepted = accepted.into_iter();
        let Some((winner, found)) = accepted.next() else { return (None, in_file_order(reasons)) };
        let losers: Vec<Arc<Pick>> = accepted.map(|(loser, _)| loser).collect();
        let rivals = rival_files(&winner, &losers);
        let mut clash = None;
        for loser in &losers {
            let cause = if rivals.contains(loser.image.file()) && loser.rank() == winner.rank() {
                let images = [winner.image.clone(), loser.image.clone()];
                clash.insert(Cause::Duplicate { symbol: name.to_owned(), images }).clone()
            } else {
                Cause::Outranked(loser.loses_to(&winner))
            };
            reasons.push(Reason { image: loser.image.clone(), cause });
        }
        let found = clash.is_none().then_some(found);
        reasons.extend(clash.map(|cause| Reason { image: winner.image.clone(), cause }));
        (found, in_file_order(reasons))
    }

    fn pick(&mut self, image: &ImageRef) -> Result<Arc<Pick>, Cause> {
        if let Some(known) = self.picks.get(image) {
            return known.clone();
        }
        let facts = image.facts().map_err(Cause::Unreadable);
        let pick = facts.and_then(|facts| Ok(Arc::new(self.judge(image, facts)?)));
        self.picks.insert(image.clone(), pick.clone());
        pick
    }

    fn judge(&self, image: &ImageRef, facts: Arc<Facts>) -> Result<Pick, Unfit> {
        let fit = fit(image, facts.requirements.compile_target.as_ref(), self.device)?;
        let mut unchecked = needs::of_image(&facts, self.device)?;
        if fit.form == Form::Unchecked {
            unchecked.push("the architecture of its native code".to_owned());
        }
        if self.catalog.constants.rule_out(image, &facts) {
            return unfit("other values of its specialization constants are built into it");
        }
        Ok(Pick { image: image.clone(), facts, fit, unchecked })
    }

    fn admit_kernel(&self, pick: &Pick, symbol: &str) -> Result<(), Unfit> {
        if !pick.facts.has_kernel_limits {
            return Ok(());
        }
        needs::of_kernel(&pick.image.properties().kernel_limits(symbol)?, self.device)
    }

    fn complete(&mut self, root: &Arc<Pick>) -> Result<Arc<Plan>, Cause> {
        if let Some(known) = self.plans.get(&root.image) {
            return known.clone();
        }
        let plan = self.link(Plan { picks: vec![Arc::clone(root)], ..Plan::default() });
        let plan = plan.map(Arc::new);
        self.plans.insert(root.image.clone(), plan.clone());
        plan
    }
}

/// The files that hold code as good as the winner's, but not that code. What one file holds twice
/// is its toolchain's doing, and each file brings its own bfloat16 library.
fn rival_files<'p>(winner: &Pick, losers: &'p [Arc<Pick>]) -> HashSet<&'p CodeFile> {
    let equals = losers.iter().filter(|loser| {
        loser.image.file() != winner.image.file()
            && loser.rank() == winner.rank()
            && winner.facts.bfloat16.is_none()
    });
    let mut files: HashSet<&CodeFile> = equals.clone().map(|loser| loser.image.file()).collect();
    for copy in equals.filter(|loser| winner.has_code_of(loser)) {
        files.remove(copy.image.file());
    }
    files
}

fn in_file_order(mut reasons: Vec<Reason>) -> Vec<Reason> {
    reasons.sort_by(|a, b| {
        (a.image.file().name(), a.image.id()).cmp(&(b.image.file().name(), b.image.id()))
    });
    reasons
}
