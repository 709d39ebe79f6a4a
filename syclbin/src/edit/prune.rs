//! Drops the code that is not wanted.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::choice::{self, Candidate};
use super::links::{Links, kernel_print};
use super::piece::{Piece, has_members};
use super::{Draft, Error, Part, Result};
use crate::identical::Rereadable;
use crate::names;
use crate::payload::PayloadKind;
use crate::target::Arch;

/// How many architectures an error spells out.
const ARCHS_SHOWN: usize = 16;

/// What [`Draft::prune`] keeps. At first that is everything.
#[derive(Clone, Debug, Default)]
pub struct Keep {
    archs: Option<Vec<Arch>>,
    kernels: Option<Vec<String>>,
    drops_ir: bool,
}

impl Keep {
    /// Everything.
    pub fn all() -> Self {
        Self::default()
    }

    /// Only portable IR and the code for these architectures. Where a kernel has none for one of
    /// them, code for another that runs there stays instead.
    #[must_use]
    pub fn archs(self, archs: impl IntoIterator<Item = Arch>) -> Self {
        Self { archs: Some(archs.into_iter().collect()), ..self }
    }

    /// Only the parts that hold kernels with these [names](names::is_named).
    #[must_use]
    pub fn kernels(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { kernels: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// No SPIR-V, PTX or LLVM IR, unless it is the only source of an import.
    #[must_use]
    pub fn without_ir(self) -> Self {
        Self { drops_ir: true, ..self }
    }
}

/// What [`Draft::prune`] did that may come as a surprise.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruned {
    /// The symbols of the kernels that were to be kept, but have lost their last image.
    pub lost_kernels: Vec<String>,
    /// How many kernels that were not asked for stay, as an image cannot be split.
    pub other_kernels: usize,
    /// How many images of IR that was to be dropped stay, as other code imports from them.
    pub imported_ir: usize,
    /// The architectures that were to be kept, but have only portable IR.
    pub portable_only: Vec<Arch>,
}

impl Draft<'_> {
    /// Leaves what `keep` asks for, with all that it imports. ocloc archives and CUDA fatbins
    /// lose their other members.
    ///
    /// # Errors
    /// A kernel that is not there, an architecture that no code would be left for, and a result
    /// with no parts. The draft is then as it was.
    pub fn prune(&mut self, keep: &Keep) -> Result<Pruned> {
        let (mut all, wanted) = self.candidates(keep)?;
        let is_wanted = |kernel: &u64| wanted.as_ref().is_none_or(|wanted| wanted.contains(kernel));
        let allowed = |piece: &Piece| !(keep.drops_ir && piece.kind.is_ir());
        match &keep.archs {
            Some(archs) => choice::keep_archs(&mut all, archs, allowed),
            None => all.iter_mut().for_each(|part| part.keep(allowed)),
        }
        let imported_ir = choice::keep_reachable(&mut all, |part| {
            wanted.is_none() || part.links.kernels.iter().any(is_wanted)
        });
        let portable_only = check_archs(&all, keep.archs.as_deref().unwrap_or_default())?;
        let staying = all.iter().filter(|part| part.stays());
        if staying.clone().next().is_none() {
            return Err(Error::NothingLeft);
        }

        let mut told: HashSet<u64> =
            staying.flat_map(|part| &part.links.kernels).copied().collect();
        let other_kernels = told.iter().filter(|kernel| !is_wanted(kernel)).count();
        let mut lost_kernels = Vec::new();
        for (part, candidate) in self.parts.iter().zip(&all) {
            if candidate.links.kernels.iter().any(|print| is_wanted(print) && !told.contains(print))
            {
                let is_lost =
                    |name: &&str| is_wanted(&kernel_print(name)) && told.insert(kernel_print(name));
                lost_kernels
                    .extend(part.properties().kernel_names().filter(is_lost).map(str::to_owned));
            }
        }
        self.parts = cut(&self.parts, all)?;
        if wanted.is_some() {
            self.imageless.clear();
        }
        Ok(Pruned { lost_kernels, other_kernels, imported_ir, portable_only })
    }

    /// Every part with nothing kept yet, and the kernels that `keep` names.
    fn candidates(&self, keep: &Keep) -> Result<(Vec<Candidate>, Option<HashSet<u64>>)> {
        let queries = keep.kernels.iter().flatten();
        let mut found: HashMap<Vec<u8>, bool> =
            queries.clone().map(|name| (names::squeezed(name), false)).collect();
        let mut wanted = HashSet::default();
        let mut visit = |symbol: &str, print: u64| {
            if found.is_empty() {
                return;
            }
            for spelling in names::spellings(symbol) {
                if let Some(found) = found.get_mut(&spelling) {
                    *found = true;
                    wanted.insert(print);
                }
            }
        };
        let mut all = Vec::with_capacity(self.parts.len());
        for (part, pieces) in self.parts.iter().zip(Piece::of_all(&self.parts)?) {
            let (links, kept) = (Links::of(part, &mut visit)?, vec![false; pieces.len()]);
            all.push(Candidate { kind: part.kind(), links, pieces, kept });
        }
        match queries.into_iter().find(|name| !found[&names::squeezed(name)]) {
            Some(name) => Err(Error::NoSuchKernel(name.clone())),
            None => Ok((all, keep.kernels.is_some().then_some(wanted))),
        }
    }
}

/// Fails for an architecture that nothing serves. Returns those that only portable IR does.
fn check_archs(all: &[Candidate], archs: &[Arch]) -> Result<Vec<Arch>> {
    let mut portable_only = Vec::new();
    for arch in archs {
        let mut serving = all
            .iter()
            .flat_map(Candidate::kept_pieces)
            .filter(|piece| piece.serves(arch))
            .peekable();
        if serving.peek().is_none() {
            let name =
                |piece: &Piece| piece.arch.as_ref().map_or(piece.kind.to_string(), Arch::to_string);
            let there: IndexSet<String> =
                all.iter().flat_map(|part| &*part.pieces).map(name).collect();
            let there = Vec::from_iter(there.into_iter().take(ARCHS_SHOWN)).join(", ");
            return Err(Error::NoCodeFor { arch: arch.clone(), there });
        }
        if serving.all(Piece::is_portable) {
            portable_only.push(arch.clone());
        }
    }
    Ok(portable_only)
}

/// The parts that stay, with only the pieces that do.
fn cut<'a>(parts: &[Part<'a>], all: Vec<Candidate>) -> Result<Vec<Part<'a>>> {
    let mut left: Vec<Part<'a>> = Vec::new();
    // Parts that share their code go on sharing it.
    let mut trimmed: HashMap<_, usize> = HashMap::default();
    for (part, candidate) in parts.iter().zip(all).filter(|(_, candidate)| candidate.stays()) {
        let mut part = part.clone();
        if has_members(part.kind()) && candidate.kept.contains(&false) {
            let key = (&part.code).place().map(|place| (place, candidate.kept.clone()));
            if candidate.kept_pieces().all(|piece| piece.kind == PayloadKind::Spirv) {
                part.reduce_to_ir()?;
            } else if let Some(&twin) = key.as_ref().and_then(|key| trimmed.get(key)) {
                (part.code, part.archs) = (left[twin].code.clone(), left[twin].archs.clone());
            } else {
                part.trim(candidate.kept)?;
                trimmed.extend(key.map(|key| (key, left.len())));
            }
        }
        left.push(part);
    }
    Ok(left)
}
