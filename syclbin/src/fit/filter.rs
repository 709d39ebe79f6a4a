//! The code that a user means by the name of an architecture, a target or a kind of code.

use crate::bundle::BundleId;
use crate::interface::MemberInfo;
use crate::payload::PayloadKind;
use crate::target::{Arch, Family, Triple};

/// An architecture in any spelling, a target, a kind of code, or a bundle ID that has one.
#[derive(Clone, Debug)]
pub struct CodeFilter<'a> {
    name: &'a str,
    arch: Option<Arch>,
}

/// How closely some code answers a [`CodeFilter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    /// It is what was named.
    Exact,
    /// It names only the series of the architecture, or only its family's target.
    General,
}

impl<'a> CodeFilter<'a> {
    /// Takes any text. One that means nothing matches nothing.
    pub fn new(text: &'a str) -> Self {
        let text = text.trim();
        let id = BundleId::parse(text).ok();
        let id = id.filter(|id| Family::of_triple(id.triple()).is_some() || id.kind() == "sycl");
        let name = id.and_then(|id| id.target_id().or(id.triple().split('-').next()));
        let name = name.unwrap_or(text);
        Self { name, arch: Arch::from_label(name) }
    }

    /// The architecture that it names, if that is a known one.
    pub fn arch(&self) -> Option<&Arch> {
        self.arch.as_ref().filter(|arch| arch.family().is_some())
    }

    /// For each member of an image of this `kind`, whether it is meant. Code for a whole series
    /// counts only if no member is for the very architecture.
    pub fn members<'m>(
        &self,
        kind: PayloadKind,
        target: Option<&Triple>,
        members: impl Iterator<Item = (&'m MemberInfo, &'m [Arch])>,
    ) -> Vec<bool> {
        // The image's own kind stands for all its members.
        let of_image = self.matches(kind, &[], None);
        let matches = Vec::from_iter(members.map(|(member, archs)| {
            // An archive's target is that of its machine code.
            let target = target.filter(|_| !kind.has_members() || !member.is_portable());
            of_image.or(self.matches(member.kind, archs, target))
        }));
        let best = matches.iter().flatten().min();
        matches.iter().map(|own| own.is_some() && own.as_ref() == best).collect()
    }

    /// How an image or a member answers it, if at all.
    pub fn matches(
        &self,
        kind: PayloadKind,
        archs: &[Arch],
        target: Option<&Triple>,
    ) -> Option<Match> {
        let is_name = |other: &str| !other.is_empty() && other.eq_ignore_ascii_case(self.name);
        let is_target = match target {
            Some(target) => is_name(target.short()) || is_name(&target.to_string()),
            None => kind == PayloadKind::Spirv && is_name("spir64"),
        };
        let is_arch = |wanted: &Arch| archs.iter().any(|arch| arch.matches(wanted));
        if is_target || is_name(kind.name()) || self.arch.as_ref().is_some_and(is_arch) {
            return Some(Match::Exact);
        }
        let wanted = self.arch()?;
        let is_general = match archs {
            [] => target.and_then(Triple::family) == wanted.family(),
            archs => archs.iter().any(|series| wanted.matches(series)),
        };
        is_general.then_some(Match::General)
    }
}
