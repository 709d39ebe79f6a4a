//! What an image must be linked with on a device.
//!
//! One rule picks the image for a kernel, an imported function, a set of virtual functions or a
//! device global. A [`Linker`] applies it to some [`Images`] and remembers what it has
//! judged, so that all the kernels of a file cost no more than its images and imports.

mod candidate;
mod cause;
mod contenders;
mod graph;
mod library;
mod list;
mod missing;
mod resolve;

use std::hash::Hash;
use std::sync::Arc;

pub use candidate::Candidate;
pub use cause::{Cause, Preference, Reason};
use foldhash::{HashMap, HashSet};
pub use graph::{Closure, Graph, Linked};
pub use list::List;
pub(crate) use missing::missing_imports;
use resolve::{Context, Key};

use crate::fit::{Fit, Unfit, Verdict};
use crate::interface::{Interface, SymbolKind};
use crate::target::Profile;

/// The images that a [`Linker`] may choose from.
pub trait Images<'a> {
    /// Names one image.
    type Image: Clone + Eq + Hash;

    /// The images that may hold a name, in file order.
    fn holders(&self, kind: SymbolKind, name: &str) -> Vec<Self::Image>;

    /// What an image defines and needs.
    fn interface(&self, image: &Self::Image) -> Arc<Interface<'a>>;

    /// How it serves the device: [`fit`](crate::fit::fit), as these images are delivered.
    fn fit(
        &self,
        image: &Self::Image,
        interface: &Interface<'a>,
        device: &Profile,
    ) -> Result<Fit, Unfit>;

    /// Tells files apart. Two of them may not define one name differently.
    fn file(&self, _image: &Self::Image) -> usize {
        0
    }

    /// Its stored code and properties, which settle a tie so that the order never matters.
    fn stored<'s>(&self, _image: &'s Self::Image) -> [&'s [u8]; 2] {
        [&[]; 2]
    }

    /// Its expanded code, by which copies are known.
    fn code<'s>(&self, _image: &'s Self::Image) -> Option<&'s [u8]> {
        None
    }

    /// Whether an import takes the best code, and not first that in the importer's own format.
    fn links_fast(&self) -> bool {
        false
    }

    /// Whether Intel's runtime finds this image's imports, which it does only in the same format.
    fn is_linked_by_intel(&self, _interface: &Interface<'a>) -> bool {
        false
    }

    /// Whether source that is compiled along with SPIR-V may define this function.
    fn is_in_source(&self, _name: &str) -> bool {
        false
    }
}

/// What was chosen, if anything, and why the rest was not.
pub type Chosen<T, Image> = (Option<T>, Vec<Reason<Image>>);

/// Images that serve a device, best first.
pub type Ranked<'a, Image> = Vec<Arc<Candidate<'a, Image>>>;

type Judged<'a, Image> = Result<Arc<Candidate<'a, Image>>, Cause<Image>>;

/// Chooses and links some images for one device.
pub struct Linker<'a, C: Images<'a>> {
    images: C,
    device: Profile,
    judged: HashMap<C::Image, Judged<'a, C::Image>>,
    providers: HashMap<(Box<str>, Context), resolve::Provider<'a, C::Image>>,
    nodes: HashMap<(Key<C::Image>, Context), usize>,
    graph: Graph<'a, C::Image>,
    /// For each image, the first that was seen with its code; and those by the hash of that.
    originals: HashMap<C::Image, C::Image>,
    by_code: HashMap<u64, C::Image>,
}

impl<'a, C: Images<'a>> Linker<'a, C> {
    /// A linker that has judged nothing yet.
    pub fn new(images: C, device: Profile) -> Self {
        let (judged, providers, nodes, graph, originals, by_code) = Default::default();
        Self { images, device, judged, providers, nodes, graph, originals, by_code }
    }

    /// What it chooses from.
    pub fn images(&self) -> &C {
        &self.images
    }

    /// Its device.
    pub fn device(&self) -> &Profile {
        &self.device
    }

    /// The imports that it has resolved.
    pub fn graph(&self) -> &Graph<'a, C::Image> {
        &self.graph
    }

    /// Gives up all but the [graph](Self::graph).
    pub fn into_graph(self) -> Graph<'a, C::Image> {
        self.graph
    }

    /// The best of `holders` for a kernel, with all that it needs.
    pub fn kernel(
        &mut self,
        symbol: &str,
        holders: Vec<C::Image>,
    ) -> Chosen<Linked<'a, C::Image>, C::Image> {
        let verdict = |linked: &Linked<'a, C::Image>| Some(linked.verdict);
        self.best(SymbolKind::Kernel, symbol, holders, verdict, |linker, candidate| {
            candidate.fit.check_kernel(&candidate.interface, symbol, &linker.device)?;
            linker.link(candidate)
        })
    }

    /// The image for a kernel or function, whether or not its imports can be met yet.
    pub fn definition(
        &mut self,
        kind: SymbolKind,
        symbol: &str,
    ) -> Chosen<Arc<Candidate<'a, C::Image>>, C::Image> {
        self.best(
            kind,
            symbol,
            self.images.holders(kind, symbol),
            |_| None,
            |linker, candidate| {
                if kind == SymbolKind::Kernel {
                    candidate.fit.check_kernel(&candidate.interface, symbol, &linker.device)?;
                }
                Ok(Arc::clone(candidate))
            },
        )
    }

    /// One image, if it serves the device, whether or not its imports can be met.
    pub fn judge(
        &mut self,
        image: &C::Image,
    ) -> Result<Arc<Candidate<'a, C::Image>>, Reason<C::Image>> {
        let judged = self.judged.entry(image.clone()).or_insert_with(|| {
            let interface = self.images.interface(image);
            let fit = self.images.fit(image, &interface, &self.device)?;
            Ok(Arc::new(Candidate { image: image.clone(), interface, fit }))
        });
        judged.clone().map_err(|cause| Reason { image: image.clone(), cause })
    }

    /// Turns an image down from now on, such as one that the driver refused.
    pub fn exclude(&mut self, image: &C::Image, why: Unfit) {
        self.judged.insert(image.clone(), Err(why.into()));
        self.providers.clear();
        self.nodes.clear();
    }

    /// Those of `holders` that serve the device, best first.
    pub fn candidates(
        &mut self,
        holders: Vec<C::Image>,
    ) -> (Ranked<'a, C::Image>, Vec<Reason<C::Image>>) {
        let (mut candidates, mut reasons) = (Vec::new(), Vec::new());
        for image in holders {
            match self.judge(&image) {
                Ok(candidate) => candidates.push(candidate),
                Err(reason) => reasons.push(reason),
            }
        }
        let stored = |candidate| Self::stored(&self.images, candidate);
        let mut order = Vec::from_iter(&candidates);
        order.sort_by(|a, b| a.rank().cmp(&b.rank()).then_with(|| stored(a).cmp(&stored(b))));
        (order.into_iter().cloned().collect(), reasons)
    }

    fn stored<'s>(images: &C, candidate: &'s Arc<Candidate<'a, C::Image>>) -> [&'s [u8]; 2] {
        images.stored(&candidate.image)
    }

    /// The best candidate that `accept` takes, unless another file holds a rival as good. Where
    /// results have a `verdict`, that counts before their rank.
    fn best<T>(
        &mut self,
        kind: SymbolKind,
        name: &str,
        holders: Vec<C::Image>,
        verdict: impl Fn(&T) -> Option<Verdict>,
        mut accept: impl FnMut(&mut Self, &Arc<Candidate<'a, C::Image>>) -> Result<T, Cause<C::Image>>,
    ) -> Chosen<T, C::Image> {
        let (mut candidates, mut reasons) = self.candidates(holders);
        // A compiler's list may hold false names.
        candidates.retain(|it| kind != SymbolKind::Kernel || it.interface.has_kernel(name));
        let (mut best, mut losers, mut verdicts) = (None, Vec::new(), Vec::new());
        for candidate in candidates {
            match accept(self, &candidate) {
                Ok(found) => {
                    verdicts.push(verdict(&found));
                    if best.as_ref().is_none_or(|(_, best)| verdict(&found) < verdict(best)) {
                        best = Some((losers.len(), found));
                    }
                    losers.push(candidate);
                }
                Err(cause) => reasons.push(Reason { image: candidate.image.clone(), cause }),
            }
        }
        let Some((position, found)) = best else { return (None, reasons) };
        let winner = losers.remove(position);
        let rivals = self.rival_files(&winner, &losers);
        let mut clash = None;
        for (index, loser) in losers.iter().enumerate() {
            let is_rival =
                loser.rank() == winner.rank() && rivals.contains(&self.images.file(&loser.image));
            let cause = if is_rival {
                let images = [winner.image.clone(), loser.image.clone()];
                clash.insert(Cause::Duplicate { symbol: name.to_owned(), images }).clone()
            } else if index < position {
                let is_jit = verdicts[index] == Some(Verdict::Jit);
                Cause::Outranked(if is_jit { Preference::Native } else { Preference::Certain })
            } else {
                Cause::Outranked(loser.loses_to(&winner))
            };
            reasons.push(Reason { image: loser.image.clone(), cause });
        }
        let found = clash.is_none().then_some(found);
        reasons.extend(clash.map(|cause| Reason { image: winner.image.clone(), cause }));
        (found, reasons)
    }

    /// The files that hold code as good as the winner's, but not that code. What one file holds
    /// twice is its toolchain's doing, and each file brings its own bfloat16 library.
    fn rival_files(
        &self,
        winner: &Candidate<'a, C::Image>,
        losers: &[Arc<Candidate<'a, C::Image>>],
    ) -> HashSet<usize> {
        let images = &self.images;
        let equals = losers.iter().filter(|loser| {
            images.file(&loser.image) != images.file(&winner.image)
                && loser.rank() == winner.rank()
                && winner.interface.bfloat16_library().is_none()
        });
        let has_same_code = |image: &C::Image| {
            images.stored(image)[0] == images.stored(&winner.image)[0]
                || images.code(image).is_some_and(|code| Some(code) == images.code(&winner.image))
        };
        let is_copy = |loser: &&Arc<Candidate<'a, C::Image>>| {
            loser.interface.constant_values() == winner.interface.constant_values()
                && has_same_code(&loser.image)
        };
        let mut files = HashSet::from_iter(equals.clone().map(|loser| images.file(&loser.image)));
        for copy in equals.filter(is_copy) {
            files.remove(&images.file(&copy.image));
        }
        files
    }
}
