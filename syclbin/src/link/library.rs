//! The image that Intel's runtime takes for a kernel of a linked library or program.
//!
//! It goes by labels alone, prefers native code, and never falls back from code that fails.

use super::{Cause, Chosen, Images, Linked, Linker, Preference, Reason};
use crate::fit::{Doubt, Unfit, Verdict};
use crate::interface::Interface;
use crate::target::{Family, Profile, Triple};

impl<'a, C: Images<'a>> Linker<'a, C> {
    /// As [`kernel`](Self::kernel), for `holders` that are
    /// [registered with Intel's runtime](Interface::is_in_library), in the order of that.
    pub fn kernel_in_library(
        &mut self,
        symbol: &str,
        holders: Vec<C::Image>,
    ) -> Chosen<Linked<'a, C::Image>, C::Image> {
        let (mut native, mut portable, mut passed) = (Vec::new(), Vec::new(), Vec::new());
        for image in holders {
            let interface = self.images.interface(&image);
            match interface.target().and_then(Triple::family) {
                _ if !is_labelled_for(&interface, &self.device) => {
                    let label =
                        interface.requirements().compile_target.clone().map(Unfit::CompileTarget);
                    let cause = label.unwrap_or(Unfit::NotTaken(interface.kind())).into();
                    passed.push(self.judge(&image).err().unwrap_or(Reason { image, cause }));
                }
                Some(_) => native.push(image),
                None => portable.push(image),
            }
        }
        let mut pass = |images: Vec<C::Image>, preference| {
            let reason = |image| Reason { image, cause: Cause::Outranked(preference) };
            passed.extend(images.into_iter().map(reason));
        };
        if native.is_empty() {
            native = portable;
        } else {
            pass(portable, Preference::Native);
            if matches!(self.device.family, Some(Family::IntelGpu | Family::Cpu)) {
                let last = native.split_off(native.len() - 1);
                pass(std::mem::replace(&mut native, last), Preference::Later);
            }
        }
        let (mut chosen, mut reasons) = self.kernel(symbol, native.clone());
        // Its CUDA adapter does not look at the architecture either, in an order that is not known.
        if let Some(best) =
            chosen.as_mut().filter(|_| self.device.family == Some(Family::NvidiaGpu))
        {
            let mut alone = |image| self.kernel(symbol, vec![image]).0.map(|it| it.verdict);
            if native.into_iter().any(|image| alone(image) != Some(best.verdict)) {
                best.verdict = Verdict::Unknown;
                best.doubt = Some((best.root.image.clone(), Doubt::Unordered));
            }
        }
        reasons.extend(passed);
        (chosen, reasons)
    }
}

/// A `compile_target` must be the device's own long name, or that of its series. Without one, the
/// triple decides.
fn is_labelled_for(image: &Interface<'_>, device: &Profile) -> bool {
    let takes_spirv = matches!(device.family, Some(Family::IntelGpu | Family::Cpu));
    let family = image.target().and_then(Triple::family);
    let is_named = match (&image.requirements().compile_target, &device.arch) {
        (Some(target), Some(arch)) => {
            let is_series = target.devices().len() > 1;
            image.properties().compile_target_text() == Some(target.long_name())
                && (target.long_name() == arch.long_name() || is_series && target.runs_on(arch))
        }
        _ => true,
    };
    is_named && family.map_or(takes_spirv, |family| Some(family) == device.family)
}
