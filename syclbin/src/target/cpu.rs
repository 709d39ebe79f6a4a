//! x86-64 processors and their instruction sets.

use std::fmt;

use InstructionSet::{Amx, Avx, Avx2, Avx512, Sse42};

/// The vector instructions that CPU code uses. Each set includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum InstructionSet {
    /// SSE4.2.
    Sse42,
    /// AVX.
    Avx,
    /// AVX2.
    Avx2,
    /// AVX-512.
    Avx512,
    /// AVX-512, and the matrix instructions of Sapphire Rapids.
    Amx,
}

/// The name for any x86-64 processor. As a device, it is a common one.
pub(super) const ANY: &str = "x86_64";

/// The names that `--offload-arch` takes.
#[rustfmt::skip]
const CPUS: [(&str, InstructionSet); 19] = [
    (ANY, Avx2),
    ("corei7", Sse42), ("westmere", Sse42),
    ("corei7_avx", Avx), ("sandybridge", Avx), ("ivybridge", Avx),
    ("core_avx2", Avx2), ("broadwell", Avx2), ("coffeelake", Avx2), ("alderlake", Avx2), ("skylake", Avx2),
    ("skylake_avx512", Avx512), ("skx", Avx512), ("cascadelake", Avx512),
    ("icelake_client", Avx512), ("icelake_server", Avx512),
    ("sapphirerapids", Amx), ("graniterapids", Amx), ("diamondrapids", Amx),
];

pub(super) fn parse(text: &str) -> Option<&'static str> {
    match text {
        "cpu" | "spir64_x86_64" => Some(ANY),
        "spr" => Some("sapphirerapids"),
        "gnr" => Some("graniterapids"),
        "dmr" => Some("diamondrapids"),
        _ => CPUS.iter().map(|(name, _)| *name).find(|name| *name == text),
    }
}

pub(super) fn instruction_set(name: &str) -> Option<InstructionSet> {
    CPUS.iter().find(|(known, _)| *known == name).map(|(_, set)| *set)
}

impl InstructionSet {
    /// The best that this machine's processor has, up to AVX-512.
    #[doc(hidden)]
    pub fn of_host() -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        let present = [
            (Avx512, is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vl")),
            (Avx2, is_x86_feature_detected!("avx2")),
            (Avx, is_x86_feature_detected!("avx")),
            (Sse42, is_x86_feature_detected!("sse4.2")),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let present: [(Self, bool); 0] = [];
        present.into_iter().find_map(|(set, is_present)| is_present.then_some(set))
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Sse42 => "SSE4.2",
            Avx => "AVX",
            Avx2 => "AVX2",
            Avx512 => "AVX-512",
            Amx => "AMX",
        })
    }
}

serialize_as_text!(InstructionSet);
