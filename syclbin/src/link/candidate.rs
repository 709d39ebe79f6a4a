//! An image that serves a device, and how it ranks.

use std::sync::Arc;

use foldhash::HashSet;

use super::Preference;
use crate::fit::{Doubt, Fit, Form, Unfit};
use crate::interface::{Interface, MemberInfo};
use crate::properties::{Bfloat16Library, sets};
use crate::target::Profile;

/// An image that serves a device.
#[derive(Debug)]
pub struct Candidate<'a, Image> {
    /// Which it is.
    pub image: Image,
    /// What it defines and needs.
    pub interface: Arc<Interface<'a>>,
    /// How it serves the device.
    pub fit: Fit,
}

impl<Image> Candidate<'_, Image> {
    /// Lower is better.
    pub(super) fn rank(&self) -> impl Ord + use<Image> {
        let is_slow_bfloat16 = self.interface.bfloat16_library() == Some(Bfloat16Library::Fallback);
        (self.fit.rank(), is_slow_bfloat16, !self.interface.hints().constants_folded)
    }

    /// Why `self`, which ranks no better, gives way to `winner`.
    pub(super) fn loses_to(&self, winner: &Self) -> Preference {
        match (self.fit.form, winner.fit.form) {
            _ if self.fit.doubt.is_some() && winner.fit.doubt.is_none() => Preference::Certain,
            (Form::Portable, Form::Exact | Form::Compatible) => Preference::Native,
            _ if self.fit.rank() != winner.fit.rank() => Preference::Closer,
            _ if self.rank() != winner.rank() => Preference::Faster,
            _ => Preference::Equal,
        }
    }

    /// What the code that the driver takes needs from other images, and for each name whether it
    /// is certain that no driver supplies it.
    pub(crate) fn imports(&self) -> Vec<(&str, bool)> {
        let image = &*self.interface;
        let is_listed = |name: &str| image.properties().get(sets::IMPORTS, name).is_some();
        let in_code = self.fit.code(image).flat_map(|code| code.imports()).map(String::as_str);
        // Some drivers have the device libraries built in.
        let libraries =
            || self.fit.code(image).flat_map(|code| code.library_imports()).map(String::as_str);
        let in_code = in_code.filter(|name| !self.defines(name));
        if image.is_bare {
            return in_code
                .map(|name| (name, true))
                .chain(libraries().map(|name| (name, false)))
                .collect();
        }
        let optional = HashSet::from_iter(libraries().filter(|_| !image.is_from_compiler));
        let listed = image.imports().map(|name| (name, !optional.contains(name)));
        // Virtual functions are listed by their sets, and not by name.
        let has_sets = image.virtual_sets().next().is_some();
        let unlisted = in_code.filter(|name| !has_sets && !is_listed(name));
        listed.chain(unlisted.map(|name| (name, false))).collect()
    }

    /// The code shows what its exports use only as a whole, and not which of them uses what.
    pub(super) fn doubt_as_exporter(&self, device: &Profile) -> Option<Doubt> {
        let code = self
            .fit
            .code(&self.interface)
            .filter(|_| self.fit.is_jit() && !self.interface.is_from_compiler);
        let mut aspects = code.flat_map(|code| code.export_aspects()).copied();
        aspects.find(|&aspect| device.has(aspect) == Some(false)).map(Doubt::UnlistedAspect)
    }

    fn defines(&self, name: &str) -> bool {
        self.fit.code(&self.interface).any(|code| code.defines(name))
    }

    /// Without `-library-compilation`, Intel's GPU compiler drops functions that the properties
    /// list. And of bare code, only some members may define a function.
    pub(crate) fn check_export(&self, name: &str) -> Result<(), Unfit> {
        let is_unread = |member: &MemberInfo| member.symbols().is_none();
        let is_trusted = self.fit.is_jit() && !self.interface.is_bare;
        if is_trusted || self.defines(name) || self.fit.taken(&self.interface).any(is_unread) {
            return Ok(());
        }
        Err(Unfit::FunctionAbsent)
    }
}
