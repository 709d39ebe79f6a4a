//! Whether a device can take an image's code, and in what form.

use syclbin::Image;
use syclbin::payload::PayloadKind;
use syclbin::target::{Arch, Family};

use crate::backend::{Format, nvidia};
use crate::{DeviceInfo, ImageRef};

/// How well code suits a device, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    /// Machine code for this very architecture.
    Exact,
    /// Machine code for an architecture that this one can run.
    Compatible,
    /// IR for the driver to compile.
    Portable,
    /// Machine code of the right family, where either architecture is not known.
    Unchecked,
}

#[derive(Clone, Debug)]
pub(crate) struct Fit {
    pub(crate) format: Format,
    pub(crate) form: Form,
    /// The architecture of the code that would be used.
    pub(crate) arch: Option<Arch>,
}

/// Why an image is turned down, in words that follow "image 3:".
pub(super) struct Unfit(pub(super) String);

impl From<syclbin::Error> for Unfit {
    fn from(error: syclbin::Error) -> Self {
        Self(format!("it is damaged: {error}"))
    }
}

pub(super) fn unfit<T>(why: impl Into<String>) -> Result<T, Unfit> {
    Err(Unfit(why.into()))
}

pub(super) fn fit(
    stored: &ImageRef,
    compile_target: Option<&Arch>,
    device: &DeviceInfo,
) -> Result<Fit, Unfit> {
    let image = stored.image();
    let fit = match image.kind()? {
        _ if image.size() == 0 => unfit("it has no code"),
        PayloadKind::Spirv => spirv(image, device),
        PayloadKind::LlvmBitcode | PayloadKind::LlvmText => {
            unfit("it is LLVM IR, which has yet to go through the device link")
        }
        kind => match kind.family() {
            None => unfit("its code is in no known format"),
            Some(family) if Some(family) != device.profile.family => {
                unfit(format!("it is {family} code{}", for_archs(&image.archs()?)))
            }
            Some(_) => machine_code(image, kind, device),
        },
    }?;
    // One label cannot speak for the several architectures of an archive.
    if let (Some(target), Some(arch)) = (compile_target, &device.profile.arch)
        && image.archs()?.len() <= 1
        && !target.runs_on(arch)
        && !(target.family() == Some(Family::NvidiaGpu) && nvidia::compiles(target, arch))
    {
        return unfit(format!("its compile_target is {target}"));
    }
    Ok(fit)
}

fn spirv(image: Image<'_>, device: &DeviceInfo) -> Result<Fit, Unfit> {
    if !device.profile.formats.contains(&Format::Spirv) {
        return unfit("it is SPIR-V, which the device does not take");
    }
    let target = image.labels()?.target.unwrap_or_default();
    let is_narrow = matches!(target.split('-').next(), Some("spir" | "spirv32"));
    let is_foreign =
        Family::of_triple(&target).is_some_and(|tie| Some(tie) != device.profile.family);
    if is_narrow || is_foreign || target.contains("amdhsa") {
        return unfit(format!("it is SPIR-V for the target {target}"));
    }
    Ok(Fit { format: Format::Spirv, form: Form::Portable, arch: None })
}

/// Code of the device's own family, or PTX.
fn machine_code(image: Image<'_>, kind: PayloadKind, device: &DeviceInfo) -> Result<Fit, Unfit> {
    let format = if kind == PayloadKind::Ptx { Format::Ptx } else { Format::Native };
    if !device.profile.formats.contains(&format) {
        return unfit(format!("it is {kind}, which the driver does not take"));
    }
    let archs = image.archs()?;
    let is_collection = matches!(kind, PayloadKind::CudaFatbin | PayloadKind::OclocArchive);
    let members: Vec<(PayloadKind, Option<Arch>)> = if is_collection {
        let code = image.read()?;
        let members = syclbin::payload::Payload::new(&code).members()?;
        members.iter().map(|member| (member.kind(), member.arch().cloned())).collect()
    } else if archs.is_empty() {
        vec![(kind, None)]
    } else {
        archs.iter().map(|arch| (kind, Some(arch.clone()))).collect()
    };
    let accepted = match (&device.profile.arch, &device.probe) {
        (None, Some(probe)) => Some(probe.0(image.payload()?.bytes())),
        _ => None,
    };
    let judge = |(kind, arch): (PayloadKind, Option<Arch>)| {
        let both = arch.as_ref().zip(device.profile.arch.as_ref());
        let form = match (kind, both, accepted) {
            (PayloadKind::Ptx, Some((code, gpu)), _) if !nvidia::compiles(code, gpu) => {
                return None;
            }
            (PayloadKind::Ptx | PayloadKind::Spirv, ..) => Form::Portable,
            (_, _, Some(false)) => return None,
            _ if kind.family().is_none() => return None,
            (_, _, Some(true)) => Form::Compatible,
            (_, Some((code, gpu)), _) if !code.runs_on(gpu) => return None,
            (_, Some((code, gpu)), _) if code.matches(gpu) => Form::Exact,
            (_, Some(_), _) => Form::Compatible,
            (_, None, _) => Form::Unchecked,
        };
        Some(Fit { format, form, arch })
    };
    let best = members.into_iter().filter_map(judge).min_by_key(Fit::rank);
    best.ok_or_else(|| Unfit(format!("it is code{}", for_archs(&archs))))
}

impl Fit {
    /// Lower is better. Among NVIDIA's compatible architectures, the latest is best.
    pub(super) fn rank(&self) -> (Form, std::cmp::Reverse<Option<(u32, u32)>>) {
        (self.form, std::cmp::Reverse(self.arch.as_ref().and_then(Arch::compute_capability)))
    }

    pub(crate) fn is_jit(&self) -> bool {
        self.form == Form::Portable
    }
}

fn for_archs(archs: &[Arch]) -> String {
    let names: Vec<String> = archs.iter().map(Arch::to_string).collect();
    if names.is_empty() {
        " for another device".to_owned()
    } else {
        format!(" for {}", names.join(", "))
    }
}
