//! Device architectures under every name that the ecosystem gives them.

mod amd;
mod intel;

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

/// The instruction sets that device code is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Intel GPUs.
    IntelGpu,
    /// NVIDIA GPUs.
    NvidiaGpu,
    /// AMD GPUs.
    AmdGpu,
    /// x86-64 processors.
    Cpu,
}

impl Family {
    /// The family that a target triple is tied to. Portable `spir64` has none.
    pub fn of_triple(triple: &str) -> Option<Self> {
        match triple.split('-').next()? {
            "spir64_gen" | "spir64_gen_image" => Some(Self::IntelGpu),
            "nvptx" | "nvptx64" | "llvm_nvptx64" => Some(Self::NvidiaGpu),
            "amdgcn" | "llvm_amdgcn" => Some(Self::AmdGpu),
            "spir64_x86_64" | "spir64_x86_64_image" | "x86_64" => Some(Self::Cpu),
            _ => None,
        }
    }

    /// The triple under which SYCL compilers file this family's native code.
    pub fn triple(self) -> &'static str {
        match self {
            Self::IntelGpu => "spir64_gen-unknown-unknown",
            Self::NvidiaGpu => "nvptx64-nvidia-cuda",
            Self::AmdGpu => "amdgcn-amd-amdhsa",
            Self::Cpu => "spir64_x86_64-unknown-unknown",
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::IntelGpu => "Intel GPU",
            Self::NvidiaGpu => "NVIDIA GPU",
            Self::AmdGpu => "AMD GPU",
            Self::Cpu => "CPU",
        })
    }
}

/// A device architecture. It parses from any spelling and displays as the short one.
///
/// ```
/// use syclbin::target::Arch;
///
/// let dg2: Arch = "intel_gpu_dg2_g10".parse()?;
/// assert_eq!(dg2, "12.55.8".parse()?);
/// assert_eq!(dg2.to_string(), "acm_g10");
/// # Ok::<(), syclbin::target::UnknownArch>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    family: Option<Family>,
    processor: Cow<'static, str>,
    /// On, off or unstated, for each of [`AMD_FEATURES`].
    features: [Option<bool>; 2],
}

/// A name that is no architecture.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown architecture {0:?}; names look like pvc, dg2-g10, 12.60.7, sm_90 or gfx90a")]
pub struct UnknownArch(String);

const AMD_FEATURES: [&str; 2] = ["sramecc", "xnack"];

/// The first is any x86-64 processor; the rest are the names that `--offload-arch` takes.
#[rustfmt::skip]
const CPUS: [&str; 19] = [
    "x86_64", "corei7", "corei7_avx", "core_avx2", "westmere", "sandybridge", "ivybridge",
    "broadwell", "coffeelake", "alderlake", "skylake", "skylake_avx512", "skx", "cascadelake",
    "icelake_client", "icelake_server", "sapphirerapids", "graniterapids", "diamondrapids",
];

impl Arch {
    fn new(family: Family, processor: impl Into<Cow<'static, str>>) -> Self {
        Self { family: Some(family), processor: processor.into(), features: [None; 2] }
    }

    /// Reads a file's label, keeping a name that is not known. `generic` and the empty label
    /// name no architecture.
    pub fn from_label(label: &str) -> Option<Self> {
        if matches!(label, "" | "generic") {
            return None;
        }
        let unknown =
            |_| Self { family: None, processor: label.to_owned().into(), features: [None; 2] };
        Some(label.parse().unwrap_or_else(unknown))
    }

    /// The Intel GPU with this IP version: `major << 22 | minor << 14 | revision`. The revision
    /// is ignored, and a GPU that has no name yet is called `major.minor.0`.
    pub fn from_ip_version(version: u32) -> Self {
        Self::new(Family::IntelGpu, intel::name_of(version >> 22, (version >> 14) & 0xff))
    }

    /// The NVIDIA GPU with this compute capability.
    pub fn from_compute_capability(major: u32, minor: u32) -> Self {
        Self::new(Family::NvidiaGpu, format!("sm_{major}{minor}"))
    }

    /// Its family, unless the name is not known.
    pub fn family(&self) -> Option<Family> {
        self.family
    }

    /// The short name without AMD's features.
    pub fn processor(&self) -> &str {
        &self.processor
    }

    /// The name that `-fsycl-targets` and the `compile_target` property use: `intel_gpu_pvc`.
    pub fn long_name(&self) -> String {
        let processor = &self.processor;
        match self.family {
            Some(Family::IntelGpu) => format!("intel_gpu_{}", processor.replace('.', "_")),
            Some(Family::NvidiaGpu) => format!("nvidia_gpu_{processor}"),
            Some(Family::AmdGpu) => format!("amd_gpu_{processor}"),
            Some(Family::Cpu) => "spir64_x86_64".to_owned(),
            None => processor.to_string(),
        }
    }

    /// An Intel GPU's packed IP version, with the revision of the retail part.
    pub fn ip_version(&self) -> Option<u32> {
        self.processor_of(Family::IntelGpu).and_then(intel::ip_version)
    }

    /// An NVIDIA GPU's compute capability, as major and minor.
    pub fn compute_capability(&self) -> Option<(u32, u32)> {
        let digits = self.processor_of(Family::NvidiaGpu)?.strip_prefix("sm_")?;
        let number: u32 = digits.trim_end_matches(['a', 'f']).parse().ok()?;
        Some((number / 10, number % 10))
    }

    /// Whether machine code for this architecture runs on `device` as it is.
    pub fn runs_on(&self, device: &Self) -> bool {
        if self.family != device.family {
            return false;
        }
        match (self.family, self.compute_capability(), device.compute_capability()) {
            (Some(Family::IntelGpu), ..) => intel::runs_on(&self.processor, &device.processor),
            // The label does not say which extensions CPU code uses, so the driver decides.
            (Some(Family::Cpu), ..) => true,
            (_, Some(code), Some(gpu)) if self.processor.ends_with('a') => code == gpu,
            (_, Some(code), Some(gpu)) => code.0 == gpu.0 && code.1 <= gpu.1,
            (Some(Family::AmdGpu), ..) => {
                amd::runs_on(&self.processor, &device.processor) && self.features_agree(device)
            }
            _ => self.matches(device),
        }
    }

    /// Whether a user who asks for `filter` means this architecture: `gfx90a` finds
    /// `gfx90a:xnack-`, `dg2` finds `acm_g11`, `sm_90` finds `sm_90a`, and `x86_64` finds all
    /// CPU code.
    pub fn matches(&self, filter: &Self) -> bool {
        let (code, wanted) = (self.processor(), filter.processor());
        let named = match self.family {
            _ if code == wanted => true,
            Some(Family::IntelGpu) => intel::series_has(wanted, code),
            Some(Family::NvidiaGpu) => code.strip_suffix(['a', 'f']) == Some(wanted),
            Some(Family::Cpu) => wanted == CPUS[0],
            Some(Family::AmdGpu) | None => false,
        };
        self.family == filter.family && named && self.features_agree(filter)
    }

    fn features_agree(&self, other: &Self) -> bool {
        let mut pairs = self.features.iter().zip(other.features);
        pairs.all(|(ours, theirs)| ours.zip(theirs).is_none_or(|(ours, theirs)| ours == theirs))
    }

    fn processor_of(&self, family: Family) -> Option<&str> {
        (self.family == Some(family)).then_some(&self.processor)
    }

    fn parse_processor(name: &str) -> Option<Self> {
        let without = |prefix: &str| name.strip_prefix(prefix).unwrap_or(name);
        if let Some(gpu) = intel::parse(without("intel_gpu_")) {
            return Some(Self::new(Family::IntelGpu, gpu));
        }
        let nvidia = without("nvidia_gpu_");
        if let Some(number) = ["sm_", "sm", "compute_"].iter().find_map(|p| nvidia.strip_prefix(p))
        {
            let digits = number.strip_suffix(['a', 'f']).unwrap_or(number);
            let valid = matches!(
                digits.as_bytes(),
                [b'1'..=b'9', b'0'..=b'9'] | [b'1'..=b'9', b'0'..=b'9', b'0'..=b'9']
            );
            return valid.then(|| Self::new(Family::NvidiaGpu, format!("sm_{number}")));
        }
        if let Some(gpu) = amd::parse(without("amd_gpu_")) {
            return Some(Self::new(Family::AmdGpu, gpu));
        }
        let cpu = match without("intel_cpu_") {
            "cpu" | "spir64_x86_64" => CPUS[0],
            "spr" => "sapphirerapids",
            "gnr" => "graniterapids",
            "dmr" => "diamondrapids",
            other => CPUS.into_iter().find(|cpu| *cpu == other)?,
        };
        Some(Self::new(Family::Cpu, cpu))
    }

    fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        let mut parts = text.split(':');
        let mut arch = Self::parse_processor(&parts.next()?.replace('-', "_"))?;
        for feature in parts {
            arch.processor_of(Family::AmdGpu)?;
            let name = feature.strip_suffix(['+', '-'])?;
            let index = AMD_FEATURES.iter().position(|known| *known == name)?;
            arch.features[index] = Some(feature.ends_with('+'));
        }
        Some(arch)
    }
}

impl FromStr for Arch {
    type Err = UnknownArch;

    fn from_str(text: &str) -> Result<Self, UnknownArch> {
        Self::parse(text).ok_or_else(|| UnknownArch(text.to_owned()))
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Cow::from(self.processor());
        for (name, setting) in AMD_FEATURES.iter().zip(self.features) {
            if let Some(on) = setting {
                text.to_mut().extend([":", name, if on { "+" } else { "-" }]);
            }
        }
        f.pad(&text)
    }
}

serialize_as_text!(Arch);
