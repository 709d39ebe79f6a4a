//! Decides which pieces of which parts stay.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::links::Links;
use super::piece::{Piece, has_members};
use crate::payload::PayloadKind;
use crate::target::Arch;

/// One part, and which of its pieces stay.
pub(super) struct Candidate {
    pub(super) kind: PayloadKind,
    pub(super) links: Links,
    pub(super) pieces: Rc<[Piece]>,
    pub(super) kept: Vec<bool>,
}

impl Candidate {
    pub(super) fn stays(&self) -> bool {
        self.kept.contains(&true)
    }

    pub(super) fn kept_pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().zip(&self.kept).filter(|(_, kept)| **kept).map(|(piece, _)| piece)
    }

    /// Keeps the pieces that `wanted` accepts, beside those that it keeps already.
    pub(super) fn keep(&mut self, wanted: impl Fn(&Piece) -> bool) {
        self.kept.iter_mut().zip(&*self.pieces).for_each(|(kept, piece)| *kept |= wanted(piece));
    }

    fn is_portable(&self) -> bool {
        !has_members(self.kind) && self.pieces.iter().all(Piece::is_portable)
    }
}

/// Keeps the code for `archs`, and portable code, if it is `allowed`.
pub(super) fn keep_archs(all: &mut [Candidate], archs: &[Arch], allowed: impl Fn(&Piece) -> bool) {
    for arch in archs {
        let is_exact = |piece: &Piece| allowed(piece) && piece.is_for(arch);
        let covered = defined_by(all, |part| part.pieces.iter().any(is_exact));
        for part in all.iter_mut().filter(|part| !part.is_portable()) {
            if part.pieces.iter().any(is_exact) {
                part.keep(|piece| {
                    is_exact(piece) || allowed(piece) && piece.kind.is_ir() && piece.serves(arch)
                });
            } else if adds_to(&covered, part) {
                // Code for a related device stands in where there is none for this one.
                let stands_in = |piece: &Piece| allowed(piece) && piece.serves(arch);
                if part.pieces.iter().any(|piece| stands_in(piece) && !piece.is_portable()) {
                    part.keep(stands_in);
                }
            }
        }
    }
    // An archive's IR outlives its machine code only if the file has no other copy.
    let covered = defined_by(all, Candidate::is_portable);
    for part in all.iter_mut().filter(|part| part.is_portable() || adds_to(&covered, part)) {
        part.keep(|piece| allowed(piece) && piece.is_portable());
    }
}

fn defined_by(all: &[Candidate], counts: impl Fn(&Candidate) -> bool) -> HashSet<u64> {
    all.iter().filter(|part| counts(part)).flat_map(|part| part.links.defined()).collect()
}

/// Whether it may define something that is not `covered`.
fn adds_to(covered: &HashSet<u64>, part: &Candidate) -> bool {
    let mut defined = part.links.defined().peekable();
    defined.peek().is_none() || defined.any(|symbol| !covered.contains(&symbol))
}

/// Drops every part but the `roots` and those that they import from, however indirectly.
///
/// Portable code comes back where nothing else that stays could satisfy an import. Returns how
/// many parts did.
pub(super) fn keep_reachable(all: &mut [Candidate], is_root: impl Fn(&Candidate) -> bool) -> usize {
    let mut exporters: HashMap<u64, Vec<usize>> = HashMap::default();
    for (index, part) in all.iter().enumerate() {
        part.links.exports.iter().for_each(|&name| exporters.entry(name).or_default().push(index));
    }
    let mut reached: Vec<bool> = all.iter().map(|part| part.stays() && is_root(part)).collect();
    let mut pending: Vec<usize> = (0..all.len()).filter(|&index| reached[index]).collect();
    let (mut resolved, mut restored) = (HashSet::default(), 0);
    while let Some(importer) = pending.pop() {
        let devices: HashSet<Option<Arch>> =
            all[importer].kept_pieces().map(|piece| piece.arch.clone()).collect();
        for name in std::mem::take(&mut all[importer].links.imports) {
            let Some(sources) = exporters.get(&name) else { continue };
            for device in devices.iter().filter(|&device| resolved.insert((name, device.clone()))) {
                let serves = |piece: &Piece| device.as_ref().is_none_or(|arch| piece.serves(arch));
                let is_met = sources.iter().any(|&source| all[source].kept_pieces().any(serves));
                for &source in sources {
                    let part = &mut all[source];
                    if !is_met && part.is_portable() && !part.stays() {
                        part.keep(serves);
                        restored += usize::from(part.stays());
                    }
                    if part.kept_pieces().any(serves)
                        && !std::mem::replace(&mut reached[source], true)
                    {
                        pending.push(source);
                    }
                }
            }
        }
    }
    for (part, _) in all.iter_mut().zip(reached).filter(|(_, reached)| !reached) {
        part.kept.fill(false);
    }
    restored
}
