//! The resolved imports of all images, from which one program's images are collected.

use std::collections::{BTreeSet, VecDeque};
use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashSet;

use super::{Candidate, Cause};
use crate::fit::{Doubt, Unchecked, Unfit, Verdict};
use crate::interface::SymbolKind;
use crate::target::Arch;

/// Each one that is added is passed on to every importer, so their number is bounded.
const MOST_UNCHECKED: usize = 16;

/// Images, and for each the images that it is linked with directly.
#[derive(Debug)]
pub struct Graph<'a, Image> {
    pub(super) nodes: Vec<Node<'a, Image>>,
}

#[derive(Debug)]
pub(super) struct Node<'a, Image> {
    /// None for a set of virtual functions.
    pub(super) candidate: Option<Arc<Candidate<'a, Image>>>,
    pub(super) edges: Vec<Edge>,
    pub(super) outcome: Outcome<Image>,
}

#[derive(Debug)]
pub(super) enum Edge {
    /// To the image that exports a name.
    Import(Box<str>, usize),
    /// To a set of virtual functions, or from there to an image that shares it.
    Shared(usize),
    /// A function that source defines.
    Source(Box<str>),
}

impl Edge {
    fn target(&self) -> Option<usize> {
        match self {
            Self::Import(_, node) | Self::Shared(node) => Some(*node),
            Self::Source(_) => None,
        }
    }
}

/// What holds for a node together with all that it reaches.
#[derive(Clone, Debug)]
pub(super) struct Outcome<Image> {
    pub(super) failure: Option<Cause<Image>>,
    pub(super) doubt: Option<(Image, Doubt)>,
    pub(super) is_jit: bool,
    pub(super) arch: Option<Arch>,
    pub(super) unchecked: BTreeSet<Unchecked>,
}

impl<Image> Default for Outcome<Image> {
    fn default() -> Self {
        Self { failure: None, doubt: None, is_jit: false, arch: None, unchecked: BTreeSet::new() }
    }
}

impl<Image: Clone> Outcome<Image> {
    pub(super) fn of(Candidate { image, fit, .. }: &Candidate<'_, Image>) -> Self {
        Self {
            failure: None,
            doubt: fit.doubt.clone().map(|doubt| (image.clone(), doubt)),
            is_jit: fit.is_jit(),
            arch: fit.machine_arch().cloned(),
            unchecked: fit.unchecked.iter().copied().collect(),
        }
    }

    /// Takes in the outcome of something that it is linked with, and returns whether that was news.
    fn absorb(&mut self, other: &Self) -> bool {
        let state = |it: &Self| {
            (
                it.failure.is_some(),
                it.doubt.is_some(),
                it.is_jit,
                it.arch.is_some(),
                it.unchecked.len(),
            )
        };
        let before = state(self);
        let mixed = match (&other.arch, &self.arch) {
            (Some(own), Some(other)) if own != other => {
                Some(Unfit::MixedArchs { own: own.clone(), other: other.clone() }.into())
            }
            _ => None,
        };
        self.failure = self.failure.take().or_else(|| other.failure.clone()).or(mixed);
        self.doubt = self.doubt.take().or_else(|| other.doubt.clone());
        self.is_jit |= other.is_jit;
        self.arch = self.arch.take().or_else(|| other.arch.clone());
        let room = MOST_UNCHECKED.saturating_sub(self.unchecked.len());
        let new = Vec::from_iter(other.unchecked.difference(&self.unchecked).copied().take(room));
        self.unchecked.extend(new);
        state(self) != before
    }
}

/// An image whose imports can all be met.
#[derive(Debug)]
pub struct Linked<'a, Image> {
    /// The image itself.
    pub root: Arc<Candidate<'a, Image>>,
    /// Its place in the [`Graph`].
    pub node: usize,
    /// How it runs, with all that it is linked with.
    pub verdict: Verdict,
    /// The image that makes the verdict unknown, and why.
    pub doubt: Option<(Image, Doubt)>,
    /// What they ask for that is not known of the device.
    pub unchecked: Vec<Unchecked>,
}

/// The images of one program, as they are collected.
#[derive(Debug)]
pub struct Closure<'a, Image> {
    /// The first is the one that was asked for.
    pub images: Vec<Arc<Candidate<'a, Image>>>,
    /// The functions that source has to define.
    pub from_source: Vec<String>,
    visited: HashSet<usize>,
    included: HashSet<Image>,
    /// The names of the first `named` images.
    names: HashSet<(SymbolKind, Box<str>)>,
    named: usize,
}

impl<Image> Default for Closure<'_, Image> {
    fn default() -> Self {
        let (images, from_source, visited, included, names) = Default::default();
        Self { images, from_source, visited, included, names, named: 0 }
    }
}

impl<Image> Closure<'_, Image> {
    /// Whether one of its images has this name.
    pub fn defines(&mut self, kind: SymbolKind, name: &str) -> bool {
        for candidate in &self.images[self.named..] {
            for kind in [SymbolKind::Kernel, SymbolKind::Export] {
                self.names
                    .extend(candidate.interface.names(kind).into_iter().map(|n| (kind, n.into())));
            }
        }
        self.named = self.images.len();
        self.names.contains(&(kind, name.into()))
    }

    /// Makes the image at `position` the one that was asked for.
    pub fn put_first(&mut self, position: usize) {
        self.images.swap(0, position);
        self.named = 0;
    }

    /// Whether it holds a build of the same module, whose symbols would clash.
    fn has_variant_of(&mut self, candidate: &Candidate<'_, Image>) -> bool {
        [SymbolKind::Kernel, SymbolKind::Export].into_iter().any(|kind| {
            candidate.interface.names(kind).into_iter().any(|name| self.defines(kind, name))
        })
    }
}

impl<Image> Default for Graph<'_, Image> {
    fn default() -> Self {
        Self { nodes: Vec::new() }
    }
}

impl<'a, Image: Clone + Eq + Hash> Graph<'a, Image> {
    /// Whether the image at `node` is linked with anything.
    pub fn has_edges(&self, node: usize) -> bool {
        !self.nodes[node].edges.is_empty()
    }

    /// Adds the image at `node` to a program, with all that it needs and the program lacks.
    pub fn collect(&self, node: usize, closure: &mut Closure<'a, Image>) {
        let mut pending = VecDeque::from_iter(self.include(node, closure));
        while let Some(node) = pending.pop_front() {
            for edge in &self.nodes[node].edges {
                let is_needed = match edge {
                    Edge::Import(name, _) => !closure.defines(SymbolKind::Export, name),
                    Edge::Shared(node) => self.nodes[*node].candidate.as_ref().is_none_or(|it| {
                        !closure.included.contains(&it.image) && !closure.has_variant_of(it)
                    }),
                    Edge::Source(name) => {
                        closure.from_source.push(name.to_string());
                        false
                    }
                };
                let target = edge.target().filter(|_| is_needed);
                pending.extend(target.and_then(|node| self.include(node, closure)));
            }
        }
    }

    /// Returns the node if it is new to the program.
    fn include(&self, node: usize, closure: &mut Closure<'a, Image>) -> Option<usize> {
        let is_new = match &self.nodes[node].candidate {
            Some(candidate) => closure.included.insert(candidate.image.clone()),
            None => closure.visited.insert(node),
        };
        closure.images.extend(self.nodes[node].candidate.clone().filter(|_| is_new));
        is_new.then_some(node)
    }

    /// Passes outcomes back along the edges of the nodes from `first` on. Earlier nodes are
    /// settled, and an outcome changes only a few times, so this is linear even around cycles.
    pub(super) fn settle(&mut self, first: usize) {
        let mut importers = vec![Vec::new(); self.nodes.len() - first];
        let mut pending = Vec::new();
        for importer in first..self.nodes.len() {
            for target in self.nodes[importer].edges.iter().filter_map(Edge::target) {
                pending.push((importer, target));
                if let Some(new) = target.checked_sub(first) {
                    importers[new].push(importer);
                }
            }
        }
        while let Some((importer, target)) = pending.pop() {
            let Ok([node, target]) = self.nodes.get_disjoint_mut([importer, target]) else {
                continue;
            };
            if node.outcome.absorb(&target.outcome) {
                pending.extend(importers[importer - first].iter().map(|&next| (next, importer)));
            }
        }
    }

    pub(super) fn linked(&self, node: usize) -> Result<Linked<'a, Image>, Cause<Image>> {
        let Node { candidate, outcome, .. } = &self.nodes[node];
        if let Some(failure) = &outcome.failure {
            return Err(failure.clone());
        }
        Ok(Linked {
            root: Arc::clone(candidate.as_ref().expect("a root is an image")),
            node,
            verdict: match outcome {
                Outcome { doubt: Some(_), .. } => Verdict::Unknown,
                Outcome { is_jit: true, .. } => Verdict::Jit,
                _ => Verdict::Native,
            },
            doubt: outcome.doubt.clone(),
            unchecked: outcome.unchecked.iter().copied().collect(),
        })
    }
}
