//! What ties IR to some hardware.

use std::fmt;

use crate::target::{Arch, extensions};

/// Something in IR that only some devices can compile, where the code does not say which.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Tie {
    /// Inline assembly.
    InlineAssembly,
    /// A call to this function of a vendor's compiler.
    Builtin(String),
    /// This SPIR-V instruction.
    Instruction(String),
    /// An instruction on an image.
    Images,
    /// The declaration of this SPIR-V extension.
    Extension(String),
}

impl Tie {
    /// Whether it leaves in doubt that code builds for `arch`. Three are known to build for
    /// some: images where the hardware has them, extensions where the compiler takes them, and
    /// ESIMD's plain `lsc_` memory accesses on every Intel GPU from DG2 on.
    pub fn applies_to(&self, arch: &Arch) -> bool {
        const DG2: u32 = 12 << 22 | 55 << 14;
        let name = match self {
            Self::Builtin(name) => name,
            Self::Images => return arch.lacks_images(),
            Self::Extension(name) => return extensions::may_be_refused(name, arch),
            _ => return true,
        };
        let is_plain_lsc = name.starts_with("llvm.genx.lsc.") && !name.contains("2d");
        !(is_plain_lsc && arch.ip_version().is_some_and(|version| version >= DG2))
    }
}

impl fmt::Display for Tie {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InlineAssembly => f.write_str("inline assembly"),
            Self::Images => f.write_str("image instructions"),
            Self::Builtin(name) => write!(f, "the builtin {name}"),
            Self::Extension(name) => write!(f, "the extension {name}"),
            Self::Instruction(name) => write!(f, "the instruction {name}"),
        }
    }
}

serialize_as_text!(Tie);
