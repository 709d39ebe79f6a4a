//! The image that Intel's runtime takes for a kernel of a linked library or program.
//!
//! It goes by labels alone, prefers native code, and never falls back from code that fails.

use std::cmp::Reverse;

use super::{Cause, Chosen, Images, Linked, Linker, Preference, Reason};
use crate::fit::{Doubt, Unfit, Verdict};
use crate::interface::Interface;
use crate::target::{Family, Profile, Triple};

/// Of the images that hold a kernel, Intel's runtime takes one with the lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct LibraryRank {
    is_portable: bool,
    /// The position of native code, on the devices for which the last is known to win.
    position: Reverse<Option<usize>>,
}

impl LibraryRank {
    /// That of the image at a `position` in its library, unless the runtime does not consider it.
    fn of(image: &Interface<'_>, position: usize, device: &Profile) -> Option<Self> {
        let is_portable = image.target().and_then(Triple::family).is_none();
        let position = Reverse(Some(position).filter(|_| !is_portable && takes_spirv(device)));
        is_labelled_for(image, device).then_some(Self { is_portable, position })
    }
}

impl<'a, C: Images<'a>> Linker<'a, C> {
    /// As [`kernel`](Self::kernel), for `holders` that are
    /// [registered with Intel's runtime](Interface::is_in_library), in the order of that.
    pub fn kernel_in_library(
        &mut self,
        symbol: &str,
        holders: Vec<C::Image>,
    ) -> Chosen<Linked<'a, C::Image>, C::Image> {
        let (taken, passed) = self.taken_from_library(holders);
        let (mut chosen, mut reasons) = self.kernel(symbol, taken.clone());
        // Its CUDA adapter does not look at the architecture either, in an order that is not known.
        if let Some(best) =
            chosen.as_mut().filter(|_| self.device.family == Some(Family::NvidiaGpu))
        {
            let mut alone = |image| self.kernel(symbol, vec![image]).0.map(|it| it.verdict);
            if taken.into_iter().any(|image| alone(image) != Some(best.verdict)) {
                best.verdict = Verdict::Unknown;
                best.doubt = Some((best.root.image.clone(), Doubt::Unordered));
            }
        }
        reasons.extend(passed);
        (chosen, reasons)
    }

    /// Those of `holders` of which Intel's runtime takes one, and why it passes over the others.
    pub(super) fn taken_from_library(
        &mut self,
        holders: Vec<C::Image>,
    ) -> (Vec<C::Image>, Vec<Reason<C::Image>>) {
        let (mut considered, mut passed) = (Vec::new(), Vec::new());
        for (position, image) in holders.into_iter().enumerate() {
            let interface = self.images.interface(&image);
            if let Some(rank) = LibraryRank::of(&interface, position, &self.device) {
                considered.push((rank, image));
                continue;
            }
            let label = interface.requirements().compile_target.clone().map(Unfit::CompileTarget);
            let cause = label.unwrap_or(Unfit::NotTaken(interface.kind())).into();
            passed.push(self.judge(&image).err().unwrap_or(Reason { image, cause }));
        }
        let (best, mut taken) = (considered.iter().map(|&(rank, _)| rank).min(), Vec::new());
        for (rank, image) in considered {
            let preference = if rank.is_portable { Preference::Native } else { Preference::Later };
            match Some(rank) == best {
                true => taken.push(image),
                false => passed.push(Reason { image, cause: Cause::Outranked(preference) }),
            }
        }
        (taken, passed)
    }
}

fn takes_spirv(device: &Profile) -> bool {
    matches!(device.family, Some(Family::IntelGpu | Family::Cpu))
}

/// A `compile_target` must be the device's own long name, or that of its series. Without one, the
/// triple decides.
fn is_labelled_for(image: &Interface<'_>, device: &Profile) -> bool {
    let family = image.target().and_then(Triple::family);
    let is_named = match (&image.requirements().compile_target, &device.arch) {
        (Some(target), Some(arch)) => {
            let is_series = target.devices().len() > 1;
            image.properties().compile_target_text() == Some(target.long_name())
                && (target.long_name() == arch.long_name() || is_series && target.runs_on(arch))
        }
        _ => true,
    };
    is_named && family.map_or(takes_spirv(device), |family| Some(family) == device.family)
}
