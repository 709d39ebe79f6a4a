//! Whether an image serves a device: which of its members the driver takes, in what form, and
//! whether the device has what that code needs.

mod filter;
mod members;
mod needs;
mod reason;

use std::cmp::Reverse;
use std::fmt;

pub use filter::{CodeFilter, Match};
pub use members::ranked_for_nvidia;
pub(crate) use members::{is_spare, label_agrees, may_serve, names_for};
pub use reason::{Doubt, Unchecked, Unfit};

use crate::interface::{Interface, MemberInfo};
use crate::payload::{Parameter, PayloadKind, Symbols, Tie};
use crate::properties::Aspect;
use crate::target::{Arch, CodeFormat, Family, Profile};

/// How a kernel runs on a device, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// From machine code in the file.
    Native,
    /// After the driver has compiled it, or something that it imports.
    Jit,
    /// The file does not show whether it runs.
    Unknown,
    /// Not at all.
    Unusable,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Native => "native",
            Self::Jit => "jit",
            Self::Unknown => "unknown",
            Self::Unusable => "unusable",
        })
    }
}

serialize_as_text!(Verdict);

/// How well code suits a device, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// Machine code for this very architecture.
    Exact,
    /// Machine code for an architecture that this one can run.
    Compatible,
    /// IR for the driver to compile.
    Portable,
    /// Machine code of the right family, where either architecture is not known.
    UnknownArch,
}

/// How an image comes to the driver.
#[derive(Clone, Copy, Default)]
pub enum Delivery<'a> {
    /// As it is stored, and only if it is meant for the device. Bare code has no label that says
    /// what it is meant for, so that is delivered [as stored](Self::AsStored).
    #[default]
    Checked,
    /// As it is stored, where the driver does not tell its architecture but can be asked whether
    /// it runs the member at a position.
    Probed(&'a dyn Fn(usize) -> bool),
    /// Whatever it is for, as Intel's runtime does it. The driver then compiles the SPIR-V inside
    /// machine code for another GPU.
    AsStored,
    /// After an edit, which can file a member under any name.
    Repacked,
}

/// The way in which an image serves a device.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The positions of the members that the driver takes: one, except in an OpenMP wrapper.
    pub members: Vec<usize>,
    /// The form in which the image reaches the driver.
    pub format: CodeFormat,
    /// How well it suits the device.
    pub form: Form,
    /// Whether the driver gets machine code that it cannot run, and compiles the SPIR-V inside.
    pub is_recompiled: bool,
    /// The architecture of the code that would be used.
    pub arch: Option<Arch>,
    /// Why the driver passes over a better member.
    pub missed: Option<Unfit>,
    /// Why it may fail all the same.
    pub doubt: Option<Doubt>,
    /// What it asks for that is not known of the device.
    pub unchecked: Vec<Unchecked>,
}

/// How an image serves a device, or why it does not.
pub fn fit(image: &Interface<'_>, device: &Profile, delivery: Delivery<'_>) -> Result<Fit, Unfit> {
    if let Some(damage) = image.property_damage() {
        return Err(Unfit::Damaged(damage.clone()));
    }
    let mut fit = members::choose(image, device, delivery)?;
    if let Some(damage) = fit.taken(image).find_map(MemberInfo::damage) {
        return Err(Unfit::Damaged(damage.clone()));
    }
    fit.unchecked = needs::of_image(image, &fit, device)?;
    fit.doubt = fit.doubt.take().or_else(|| doubt(image, &fit, device));
    Ok(fit)
}

fn doubt(image: &Interface<'_>, fit: &Fit, device: &Profile) -> Option<Doubt> {
    if let Some(unread) = fit.taken(image).find(|member| member.symbols().is_none()) {
        return Some(Doubt::Unread(unread.kind));
    }
    if device.family == Some(Family::IntelGpu)
        && let Some(global) = image.globals().iter().find(|it| it.image_scope && it.is_huge())
    {
        return Some(Doubt::HugeGlobal(global.name.clone()));
    }
    match fit.form {
        Form::UnknownArch => Some(Doubt::UnknownArch),
        _ if !fit.unchecked.is_empty() => Some(Doubt::Unchecked(fit.unchecked[0])),
        Form::Portable => {
            let applies = |tie: &&Tie| device.arch.as_ref().is_none_or(|arch| tie.applies_to(arch));
            let tie = fit.code(image).flat_map(Symbols::ties).find(applies);
            let lacks = |aspect: &&Aspect| device.has(**aspect) == Some(false);
            let unlisted = || fit.code(image).flat_map(Symbols::aspects).find(lacks);
            let too_large = || {
                let size = fit.code(image).map(|code| code.local_memory).max()?;
                let most = device.local_memory_size.filter(|&most| size > most as u64)?;
                Some(Doubt::LocalMemory { size, most })
            };
            // Intel's driver lacks these, though an OpenMP runtime may bring them.
            let openmp = || {
                let mut code = fit.code(image).filter(|_| device.family == Some(Family::IntelGpu));
                code.find_map(|code| code.openmp_import.clone()).map(Doubt::OpenMpImport)
            };
            tie.cloned()
                .map(Doubt::Tied)
                .or_else(|| unlisted().copied().map(Doubt::UnlistedAspect))
                .or_else(too_large)
                .or_else(openmp)
        }
        Form::Exact | Form::Compatible => {
            let (code, gpu) = fit.arch.as_ref().zip(device.arch.as_ref())?;
            code.needs_unusual_mode(gpu).then(|| Doubt::UnusualMode(code.clone()))
        }
    }
}

/// Why the kernels of an image cannot all be known, if some of its code cannot be read.
pub fn unread(image: &Interface<'_>) -> Option<Unfit> {
    if let Some(damage) = image.damage().next() {
        return Some(Unfit::Damaged(damage.clone()));
    }
    let members = image.members();
    // No driver loads LTO IR, so it hides nothing where there is other code.
    let has_other = image.code.has_been_linked
        || members.iter().any(|member| member.kind != PayloadKind::CudaLtoIr);
    let mut unread = members.iter().filter(|member| member.symbols().is_none() && member.size > 0);
    unread.find_map(|member| match member.kind {
        PayloadKind::CudaLtoIr => (!has_other).then_some(Unfit::NeedsDeviceLink(member.kind)),
        kind => Some(Unfit::Unread(kind)),
    })
}

impl Fit {
    fn new(member: usize, format: CodeFormat, form: Form, arch: Option<Arch>) -> Self {
        Self {
            members: vec![member],
            format,
            form,
            is_recompiled: false,
            arch,
            missed: None,
            doubt: None,
            unchecked: Vec::new(),
        }
    }

    /// Lower is better. Among NVIDIA's compatible architectures, the latest is best.
    pub fn rank(&self) -> impl Ord + use<> {
        let newest = Reverse(self.arch.as_ref().map(members::nvidia_rank));
        (self.doubt.is_some(), self.form, self.is_recompiled, newest)
    }

    /// Whether the driver has to compile it.
    pub fn is_jit(&self) -> bool {
        self.form == Form::Portable
    }

    /// The architecture of its machine code, if it is that.
    pub(crate) fn machine_arch(&self) -> Option<&Arch> {
        self.arch.as_ref().filter(|_| !self.is_jit())
    }

    /// The members of `image` that the driver takes.
    pub fn taken<'i>(&self, image: &'i Interface<'_>) -> impl Iterator<Item = &'i MemberInfo> {
        self.members.iter().map(|&position| &image.members()[position])
    }

    /// What the code of those members says, where it can be read.
    pub fn code<'i>(&self, image: &'i Interface<'_>) -> impl Iterator<Item = &'i Symbols> {
        self.taken(image).filter_map(MemberInfo::symbols)
    }

    /// A kernel's compiled parameters in those members. Another member may know their types better,
    /// but counts only if it agrees on their sizes, as a kernel may differ between architectures.
    pub fn parameters<'i>(
        &self,
        image: &'i Interface<'_>,
        kernel: &str,
    ) -> Option<&'i [Parameter]> {
        let own = self.code(image).find_map(|code| code.kernel(kernel)?.parameters());
        let sizes = |all: &'i [Parameter]| all.iter().map(Parameter::size);
        let agrees = |best: &&'i [Parameter]| own.is_none_or(|own| sizes(own).eq(sizes(best)));
        image.parameters(kernel).filter(agrees).or(own)
    }

    /// Checks that the code which the driver takes holds a kernel, and that the device can launch
    /// it.
    pub fn check_kernel(
        &self,
        image: &Interface<'_>,
        kernel: &str,
        device: &Profile,
    ) -> Result<(), Unfit> {
        let code = self.code(image).find_map(|code| code.kernel(kernel));
        if code.is_none() && self.taken(image).all(|member| member.symbols().is_some()) {
            let member = self.taken(image).next().filter(|_| image.kind().has_members());
            return Err(Unfit::KernelAbsent(
                member.map(|member| (member.kind, member.archs.clone())),
            ));
        }
        needs::of_kernel(image, kernel, code, device)
    }
}
