//! Decides which machine code gains a `compile_target`.
//!
//! Without one, Intel's runtime takes code for any GPU of its vendor. With one, it takes it for
//! the GPU of exactly that name, and not for the others that run it.

use foldhash::HashSet;

use crate::edit::model::CompileTarget;
use crate::edit::{Draft, Part};
use crate::fingerprint;
use crate::interface::Interface;
use crate::payload::{Payload, PayloadKind};
use crate::properties::{PropertySets, sets};
use crate::release::Module;
use crate::target::{Arch, Family};

/// A part as it will be written.
pub(super) struct Placed<'p, 'a> {
    pub(super) part: &'p Part<'a>,
    pub(super) target: CompileTarget<'p>,
}

impl<'a> Draft<'a> {
    pub(super) fn placed(&self) -> Vec<Placed<'_, 'a>> {
        let of =
            |family| self.parts.iter().filter(move |part| part.kind().family() == Some(family));
        let has_rivals = |family| {
            let mut archs = of(family).map(Part::archs);
            archs.next().is_some_and(|first| archs.any(|other| other != first))
        };
        let has_siblings = |part: &Part<'_>| part.archs().iter().any(Arch::has_siblings);
        let spirv = self.parts.iter().filter(|part| part.is_spirv());
        let mut portable = HashSet::default();
        if of(Family::IntelGpu).any(has_siblings) {
            let kernels = spirv.clone().flat_map(|part| part.keys(sets::KERNEL_NAMES));
            portable.extend(kernels.map(fingerprint::of));
        }
        let serves_other_gpus = has_rivals(Family::IntelGpu) || spirv.count() > 0;
        let pins_nvidia = has_rivals(Family::NvidiaGpu);
        let pins = |part: &Part<'_>| match part.kind().family() {
            // Its code also runs on later GPUs, so this pays only where there is a wrong choice.
            Some(Family::NvidiaGpu) => pins_nvidia,
            Some(Family::IntelGpu) if has_siblings(part) => {
                let mut kernels = part.keys(sets::KERNEL_NAMES).into_iter();
                // Code that a driver cannot rebuild would make the whole file fail on other GPUs.
                kernels.all(|kernel| portable.contains(&fingerprint::of(kernel)))
                    || serves_other_gpus && !carries_spirv(part)
            }
            family => family.is_some(),
        };
        let target = |part| CompileTarget { archs: Part::archs(part), add: pins(part) };
        self.parts.iter().map(|part| Placed { part, target: target(part) }).collect()
    }
}

fn carries_spirv(part: &Part<'_>) -> bool {
    part.code().is_ok_and(|code| Payload::new(&code).embedded_spirv().is_some())
}

impl Module for Placed<'_, '_> {
    fn kind(&self) -> PayloadKind {
        self.part.kind()
    }

    fn compile_target(&self) -> Option<Arch> {
        self.part.compile_target().or_else(|| self.target.to_add()?.parse().ok())
    }

    fn mentions(&self, text: &str) -> bool {
        self.part.mentions(text)
    }

    fn properties(&self) -> PropertySets<'_> {
        self.part.properties()
    }

    fn interface(&self) -> Option<Interface<'_>> {
        Module::interface(self.part)
    }
}
