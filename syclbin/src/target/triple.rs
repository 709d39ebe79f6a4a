//! Target triples, as containers label their images.

use std::fmt;

use super::Family;

/// A target triple, or the first part of one, which is all that linked files keep.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Triple(Box<str>);

impl Triple {
    /// Takes any text.
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    /// Its first part, such as `spir64_gen`.
    pub fn short(&self) -> &str {
        self.0.split('-').next().unwrap_or_default()
    }

    /// The devices that it is tied to. Portable `spir64` has none.
    pub fn family(&self) -> Option<Family> {
        match self.short() {
            "spir64_gen" | "spir64_gen_image" => Some(Family::IntelGpu),
            "nvptx" | "nvptx64" | "llvm_nvptx64" => Some(Family::NvidiaGpu),
            "amdgcn" | "llvm_amdgcn" => Some(Family::AmdGpu),
            "spirv64" if self.0.contains("amdhsa") => Some(Family::AmdGpu),
            "spir64_x86_64" | "spir64_x86_64_image" | "x86_64" => Some(Family::Cpu),
            _ => None,
        }
    }

    /// Whether it is SYCL's target for code that any SPIR-V driver compiles.
    pub fn is_portable(&self) -> bool {
        self.short() == "spir64"
    }

    /// Whether it is for devices that no backend reaches: those with 32-bit addresses, and FPGAs.
    pub(crate) fn is_foreign(&self) -> bool {
        matches!(self.short(), "spir" | "spirv32" | "spir64_fpga")
    }
}

impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serialize_as_text!(Triple);
