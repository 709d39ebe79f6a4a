//! The smallest amounts of code that pruning keeps or drops.

use std::rc::Rc;

use foldhash::HashMap;

use super::{Part, Result};
use crate::identical::Rereadable;
use crate::payload::{Payload, PayloadKind};
use crate::target::{Arch, Family};

/// Code of one kind for one architecture: a member of an archive or fatbin, or a whole part.
#[derive(Clone)]
pub(super) struct Piece {
    pub(super) kind: PayloadKind,
    pub(super) arch: Option<Arch>,
}

impl Piece {
    /// The pieces of each part.
    pub(super) fn of_all(parts: &[Part<'_>]) -> Result<Vec<Rc<[Self]>>> {
        let mut read: HashMap<_, Rc<[Self]>> = HashMap::default();
        let pieces = parts.iter().map(|part| {
            let kind = part.kind();
            if !has_members(kind) || part.archs().is_empty() {
                let archs = part.archs().iter().cloned().map(Some);
                let archs = archs.chain(part.archs().is_empty().then_some(None));
                return Ok(archs.map(|arch| Self { kind, arch }).collect());
            }
            let place = (&part.code).place();
            if let Some(known) = place.and_then(|place| read.get(&place)) {
                return Ok(Rc::clone(known));
            }
            let code = part.code()?;
            let members = Payload::new(&code).members()?.into_iter();
            let pieces: Rc<[Self]> = members
                .map(|member| Self { kind: member.kind(), arch: member.arch().cloned() })
                .collect();
            read.extend(place.map(|place| (place, Rc::clone(&pieces))));
            Ok(pieces)
        });
        pieces.collect()
    }

    pub(super) fn is_portable(&self) -> bool {
        self.kind.is_ir() && self.arch.is_none()
    }

    pub(super) fn is_for(&self, wanted: &Arch) -> bool {
        self.arch.as_ref().is_some_and(|arch| arch.matches(wanted))
    }

    /// Whether `device` can use it, although it may have been made for another.
    pub(super) fn serves(&self, device: &Arch) -> bool {
        let is_older = |arch: &Arch| {
            let capabilities = arch.compute_capability().zip(device.compute_capability());
            capabilities.is_some_and(|(code, gpu)| code <= gpu) && !arch.processor().ends_with('a')
        };
        match &self.arch {
            Some(arch) => {
                self.is_for(device)
                    || arch.runs_on(device)
                    || self.kind == PayloadKind::Ptx && is_older(arch)
            }
            None if self.kind == PayloadKind::Spirv => {
                matches!(device.family(), Some(Family::IntelGpu | Family::Cpu))
            }
            // Nothing says what it is for, so it may be for this.
            None => self.kind.family().is_none_or(|family| Some(family) == device.family()),
        }
    }
}

pub(super) fn has_members(kind: PayloadKind) -> bool {
    matches!(kind, PayloadKind::OclocArchive | PayloadKind::CudaFatbin)
}
