//! Finds the image for each import, and the images that share a set of virtual functions.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashSet;

use super::graph::{Edge, Node, Outcome};
use super::{Candidate, Cause, Images, Linked, Linker, Preference, Reason};
use crate::fit::{Doubt, Unfit};
use crate::interface::{Interface, SymbolKind};
use crate::properties::Aspect;
use crate::target::{Arch, CodeFormat};

/// How many of the images that export a missing name are kept as reasons.
const REASONS_KEPT: usize = 12;

/// What a program has so far, which decides what may join it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Context {
    /// That of its first image.
    format: CodeFormat,
    /// That of the first machine code in it.
    arch: Option<Arch>,
    is_linked_by_intel: bool,
}

impl Context {
    fn of<'a, C: Images<'a>>(root: &Candidate<'a, C::Image>, images: &C) -> Self {
        Self {
            format: root.fit.format,
            arch: root.fit.machine_arch().cloned(),
            is_linked_by_intel: images.is_linked_by_intel(&root.interface),
        }
    }

    fn with<Image>(&self, next: &Candidate<'_, Image>) -> Self {
        Self { arch: self.arch.clone().or_else(|| next.fit.machine_arch().cloned()), ..*self }
    }
}

/// What a node of the graph stands for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key<Image> {
    Image(Image),
    /// Its name, and whether it is wanted as IR.
    VirtualSet(Box<str>, bool),
}

/// The image for a name, or why each one that exports it was turned down.
pub(super) type Provider<'a, Image> = Result<Arc<Candidate<'a, Image>>, Arc<[Reason<Image>]>>;

/// The nodes that have yet to get their edges.
type Pending<Image> = Vec<(usize, Key<Image>, Context)>;

impl<'a, C: Images<'a>> Linker<'a, C> {
    /// An image with all that it needs, or why that cannot be had.
    pub fn link(
        &mut self,
        root: &Arc<Candidate<'a, C::Image>>,
    ) -> Result<Linked<'a, C::Image>, Cause<C::Image>> {
        self.resolve(root, Context::of(root, &self.images))
    }

    /// As [`link`](Self::link), for the image that gives OpenCL C a function, if there is one.
    pub fn link_for_source(
        &mut self,
        name: &str,
    ) -> Result<Option<Linked<'a, C::Image>>, Reason<C::Image>> {
        // OpenCL C is compiled to what SPIR-V links with.
        let context = Context { format: CodeFormat::Spirv, arch: None, is_linked_by_intel: false };
        match self.provider(name, &context) {
            Ok(exporter) => match self.resolve(&exporter, context.with(&exporter)) {
                Ok(linked) => Ok(Some(linked)),
                Err(cause) => Err(Reason { image: exporter.image.clone(), cause }),
            },
            Err(reasons) => duplicate(&reasons).cloned().map_or(Ok(None), Err),
        }
    }

    /// The image that gives `importer` a name, or why each one that exports it was turned down.
    pub(crate) fn exporter(
        &mut self,
        name: &str,
        importer: &Candidate<'a, C::Image>,
    ) -> Provider<'a, C::Image> {
        self.provider(name, &Context::of(importer, &self.images))
    }

    fn resolve(
        &mut self,
        root: &Arc<Candidate<'a, C::Image>>,
        context: Context,
    ) -> Result<Linked<'a, C::Image>, Cause<C::Image>> {
        let (first, mut pending) = (self.graph.nodes.len(), Vec::new());
        let node = self.image_node(root, context, &mut pending);
        while let Some((node, key, context)) = pending.pop() {
            match (self.graph.nodes[node].candidate.clone(), key) {
                (Some(importer), _) => self.add_imports(node, &importer, context, &mut pending),
                (None, Key::VirtualSet(set, is_jit)) => {
                    self.add_sharers(node, &set, is_jit, &context, &mut pending)
                }
                (None, Key::Image(_)) => {}
            }
        }
        self.graph.settle(first);
        self.graph.linked(node)
    }

    fn image_node(
        &mut self,
        candidate: &Arc<Candidate<'a, C::Image>>,
        context: Context,
        pending: &mut Pending<C::Image>,
    ) -> usize {
        self.node(Key::Image(candidate.image.clone()), Some(candidate), context, pending)
    }

    fn node(
        &mut self,
        key: Key<C::Image>,
        candidate: Option<&Arc<Candidate<'a, C::Image>>>,
        context: Context,
        pending: &mut Pending<C::Image>,
    ) -> usize {
        let nodes = &mut self.graph.nodes;
        *self.nodes.entry((key, context)).or_insert_with_key(|(key, context)| {
            let outcome = candidate.map(|candidate| Outcome::of(candidate)).unwrap_or_default();
            pending.push((nodes.len(), key.clone(), context.clone()));
            nodes.push(Node { candidate: candidate.cloned(), edges: Vec::new(), outcome });
            nodes.len() - 1
        })
    }

    fn add_imports(
        &mut self,
        node: usize,
        importer: &Candidate<'a, C::Image>,
        mut context: Context,
        pending: &mut Pending<C::Image>,
    ) {
        let (mut edges, mut missing) = (Vec::new(), Vec::new());
        let mut reasons: Vec<Reason<C::Image>> = Vec::new();
        for (name, is_certain) in importer.imports() {
            let turned_down = match self.provider(name, &context) {
                Ok(exporter) => {
                    context = context.with(&exporter);
                    let target = self.image_node(&exporter, context.clone(), pending);
                    edges.push(Edge::Import(name.into(), target));
                    if let Some(doubt) = exporter.doubt_as_exporter(&self.device) {
                        self.graph.nodes[node]
                            .outcome
                            .doubt
                            .get_or_insert((exporter.image.clone(), doubt));
                    }
                    continue;
                }
                Err(turned_down) => turned_down,
            };
            let outcome = &mut self.graph.nodes[node].outcome;
            if let Some(clash) = duplicate(&turned_down) {
                outcome.failure.get_or_insert(clash.cause.clone());
            } else if context.format == CodeFormat::Spirv && self.images.is_in_source(name) {
                outcome.is_jit = true;
                edges.push(Edge::Source(name.into()));
            } else if is_certain {
                missing.push(name.to_owned());
                for reason in turned_down.iter() {
                    if reasons.len() < REASONS_KEPT
                        && reasons.iter().all(|r| r.image != reason.image)
                    {
                        reasons.push(reason.clone());
                    }
                }
            } else {
                outcome.doubt.get_or_insert((
                    importer.image.clone(),
                    Doubt::UnlistedImport(name.to_owned()),
                ));
            }
        }
        for set in importer.interface.virtual_sets() {
            edges.push(Edge::Shared(self.node(
                Key::VirtualSet(set.into(), importer.fit.is_jit()),
                None,
                context.clone(),
                pending,
            )));
        }
        let node = &mut self.graph.nodes[node];
        node.edges = edges;
        if !missing.is_empty() {
            let (symbols, needed_by, reasons) =
                (missing.into(), importer.image.clone(), reasons.into());
            node.outcome.failure.get_or_insert(Cause::Missing { symbols, needed_by, reasons });
        }
    }

    /// Objects pass between the kernels that share a set, so they and its functions must be one
    /// program.
    fn add_sharers(
        &mut self,
        node: usize,
        set: &str,
        is_jit: bool,
        context: &Context,
        pending: &mut Pending<C::Image>,
    ) {
        let provides = |it: &Interface<'a>| it.defines_virtual_set(set);
        let holders = self.images.holders(SymbolKind::VirtualSet, set);
        // A class may have no virtual function that a device can call, and then nothing defines its set.
        let has_provider = holders.iter().any(|image| provides(&self.images.interface(image)));
        let (candidates, _) = self.candidates(holders);
        // A provider may list no names, so only its code tells that it is a copy.
        let mut seen = HashSet::default();
        let sharers = Vec::from_iter(candidates.iter().filter(|it| {
            let has_kernels = it.interface.kernels().next().is_some();
            it.fit.is_jit() == is_jit
                && self.admit(it, context).is_ok()
                && (has_kernels || seen.insert(self.original(&it.image)))
        }));
        if has_provider && !sharers.iter().any(|it| provides(&it.interface)) {
            self.graph.nodes[node].outcome.failure = Some(Unfit::VirtualSet(set.to_owned()).into());
        }
        for sharer in sharers {
            let target = self.image_node(sharer, context.with(sharer), pending);
            self.graph.nodes[node].edges.push(Edge::Shared(target));
        }
    }

    /// The first image that was seen with the same code. Each image's code is gone through once.
    fn original(&mut self, image: &C::Image) -> C::Image {
        let Self { images, originals, by_code, .. } = self;
        let find = || {
            let Some(code) = images.code(image) else { return image.clone() };
            let hash = by_code.hasher().hash_one(code);
            let first = by_code.entry(hash).or_insert_with(|| image.clone());
            Some(&*first).filter(|first| images.code(first) == Some(code)).unwrap_or(image).clone()
        };
        originals.entry(image.clone()).or_insert_with(find).clone()
    }

    fn provider(&mut self, name: &str, context: &Context) -> Provider<'a, C::Image> {
        let key = (Box::from(name), context.clone());
        if let Some(known) = self.providers.get(&key) {
            return known.clone();
        }
        let found = self.find_provider(name, context);
        self.providers.insert(key, found.clone());
        found
    }

    /// Code in the importer's own format links statically, so it goes before better code.
    fn find_provider(&mut self, name: &str, context: &Context) -> Provider<'a, C::Image> {
        let (holders, mut reasons) = (self.images.holders(SymbolKind::Export, name), Vec::new());
        let prefers_own_format = !self.images.links_fast() && !context.is_linked_by_intel;
        for is_strict in prefers_own_format.then_some(true).into_iter().chain([false]) {
            let found;
            (found, reasons) = self.best(
                SymbolKind::Export,
                name,
                holders.clone(),
                |_| None,
                |linker, it| {
                    if it.fit.format != context.format {
                        if context.is_linked_by_intel {
                            return Err(Unfit::OtherFormat.into());
                        } else if is_strict {
                            return Err(Cause::Outranked(Preference::SameFormat));
                        }
                    }
                    linker.admit(it, context)?;
                    it.check_export(name)?;
                    Ok(Arc::clone(it))
                },
            );
            if let Some(exporter) = found {
                return Ok(exporter);
            }
            if let Some(clash) = duplicate(&reasons) {
                return Err([clash.clone()].into());
            }
        }
        Err(reasons.into_iter().take(REASONS_KEPT).collect())
    }

    /// Whether the driver can link an image into a program.
    fn admit(&self, next: &Candidate<'a, C::Image>, context: &Context) -> Result<(), Unfit> {
        if self.device.has(Aspect::ONLINE_LINKER) == Some(false) {
            return Err(Unfit::NoLinker);
        }
        if !self.device.links_machine_code
            && [context.format, next.fit.format] != [CodeFormat::Spirv; 2]
        {
            return Err(Unfit::LinksOnlyIr);
        }
        match (next.fit.machine_arch(), &context.arch) {
            (Some(own), Some(other)) if own != other => {
                Err(Unfit::MixedArchs { own: own.clone(), other: other.clone() })
            }
            _ => Ok(()),
        }
    }
}

fn duplicate<Image>(reasons: &[Reason<Image>]) -> Option<&Reason<Image>> {
    reasons.iter().find(|reason| matches!(reason.cause, Cause::Duplicate { .. }))
}
