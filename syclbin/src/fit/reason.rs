//! Why code does not serve a device, or may not. Each displays as a sentence about "it", the image.

use std::fmt::{self, Display};

use crate::Error;
use crate::names::brief_name;
use crate::payload::{PayloadKind, Tie};
use crate::properties::Aspect;
use crate::target::{Arch, Family, InstructionSet, Triple};

/// Why an image does not serve a device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's sentence is right below")]
pub enum Unfit {
    Empty,
    Damaged(Error),
    Unread(PayloadKind),
    NeedsDeviceLink(PayloadKind),
    NotTaken(PayloadKind),
    OtherTarget(Triple),
    OtherFamily(Family, Vec<Arch>),
    OtherArch(Vec<Arch>),
    NotFoundByName(Box<str>),
    Legacy,
    Bindless,
    MatrixColumns {
        columns: u32,
        present: u32,
    },
    SpirvVersion {
        version: (u8, u8),
        newest: (u8, u8),
    },
    CodeObjectVersion(u8),
    Shader,
    LocalMemory {
        size: u32,
        most: usize,
    },
    CompileTarget(Arch),
    Aspects(Vec<Aspect>),
    Bfloat16,
    Instructions(InstructionSet),
    WorkGroup {
        items: u64,
        most: usize,
    },
    WorkGroupExtent {
        extent: u64,
        most: usize,
    },
    SubGroup {
        size: u32,
        present: Vec<u32>,
    },
    /// The kind and architectures of the member that the driver takes, if there are several.
    KernelAbsent(Option<(PayloadKind, Vec<Arch>)>),
    FunctionAbsent,
    NoLinker,
    LinksOnlyIr,
    OtherFormat,
    MixedArchs {
        own: Arch,
        other: Arch,
    },
    VirtualSet(String),
    OtherConstants,
    RefusedByDriver,
}

impl Unfit {
    /// Whether the image might serve the device after all, as it could not be read.
    pub fn is_uncertain(&self) -> bool {
        matches!(self, Self::Damaged(_) | Self::Unread(_))
    }
}

impl Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("it has no code"),
            Self::Damaged(error) => write!(f, "it is damaged: {error}"),
            Self::Unread(PayloadKind::Unknown) => f.write_str("its code is in no known format"),
            Self::Unread(kind) => write!(f, "it is {kind} code in a form that cannot be read"),
            Self::NeedsDeviceLink(kind) => {
                let name = if *kind == PayloadKind::CudaLtoIr { "CUDA LTO IR" } else { "LLVM IR" };
                write!(f, "it is {name}, which has yet to go through the device link")
            }
            Self::NotTaken(PayloadKind::Spirv) => {
                f.write_str("it is SPIR-V, which the device does not take")
            }
            Self::NotTaken(kind) => write!(f, "it is {kind}, which the driver does not take"),
            Self::OtherTarget(target) => write!(f, "it is SPIR-V for the target {target}"),
            Self::OtherFamily(family, archs) => {
                write!(f, "it is {family} code for {}", devices(archs))
            }
            Self::OtherArch(archs) => write!(f, "it is code for {}", devices(archs)),
            Self::NotFoundByName(name) => {
                write!(f, "its member {name} would run, but the driver does not look for that name")
            }
            Self::Legacy => {
                f.write_str("it is in the format before zebin, which the driver no longer runs")
            }
            Self::Bindless => f.write_str("it uses bindless surfaces, which OpenCL does not run"),
            Self::MatrixColumns { columns, present } => {
                write!(f, "its matrices have {columns} columns, and the device's have {present}")
            }
            Self::SpirvVersion { version, newest } => write!(
                f,
                "it is SPIR-V {}.{}, and this driver fails or crashes on versions after {}.{}",
                version.0, version.1, newest.0, newest.1
            ),
            Self::CodeObjectVersion(version) => {
                write!(
                    f,
                    "it is a code object of version {version}, which the driver does not load"
                )
            }
            Self::Shader => f.write_str("it is a shader, which only a graphics API takes"),
            Self::LocalMemory { size, most } => {
                write!(f, "it needs {size} bytes of local memory, and the device has {most}")
            }
            Self::CompileTarget(target) => write!(f, "its compile_target is {target}"),
            Self::Aspects(aspects) => {
                write!(f, "it needs {}, which the device lacks", joined(aspects, " and "))
            }
            Self::Bfloat16 => f.write_str("it needs bfloat16 instructions, which the device lacks"),
            Self::Instructions(set) => write!(f, "it needs {set}, which the processor lacks"),
            Self::WorkGroup { items, most } => {
                write!(f, "it needs work-groups of {items}, and the device allows {most}")
            }
            Self::WorkGroupExtent { extent, most } => write!(
                f,
                "it needs work-groups of {extent} in a dimension where the device allows {most}"
            ),
            Self::SubGroup { size, present } => {
                let present =
                    if present.is_empty() { "none".to_owned() } else { joined(present, ", ") };
                write!(f, "it needs sub-groups of {size}, and the device has {present}")
            }
            Self::KernelAbsent(None) => f.write_str("it lists the kernel, but its code lacks it"),
            Self::KernelAbsent(Some((kind, archs))) if archs.is_empty() => {
                write!(f, "the driver takes its {kind} member, which lacks the kernel")
            }
            Self::KernelAbsent(Some((kind, archs))) => {
                write!(
                    f,
                    "the driver takes its {kind} for {}, which lacks the kernel",
                    devices(archs)
                )
            }
            Self::FunctionAbsent => {
                f.write_str("it lists the function, but its code does not define it")
            }
            Self::NoLinker => f.write_str("it would have to be linked, which the driver cannot do"),
            Self::LinksOnlyIr => {
                f.write_str("linking it would involve native code, and the driver links only IR")
            }
            Self::OtherFormat => {
                f.write_str("Intel's runtime links it only with code in its own format")
            }
            Self::MixedArchs { own, other } => {
                write!(f, "it is code for {own}, to be linked with code for {other}")
            }
            Self::VirtualSet(set) => {
                write!(f, "it cannot be linked with any image of the virtual functions {set:?}")
            }
            Self::OtherConstants => {
                f.write_str("other values of its specialization constants are built into it")
            }
            Self::RefusedByDriver => f.write_str("the driver refused it"),
        }
    }
}

/// Why code that seems to serve a device may not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's sentence is right below")]
pub enum Doubt {
    Unread(PayloadKind),
    UnknownArch,
    Unchecked(Unchecked),
    Tied(Tie),
    LoweredFor(Arch),
    UnusualMode(Arch),
    Tegra(Arch),
    LocalMemory { size: u64, most: usize },
    HugeGlobal(String),
    UnlistedAspect(Aspect),
    UnlistedImport(String),
    OpenMpImport(String),
    Unordered,
}

impl Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unread(kind) => Unfit::Unread(*kind).fmt(f),
            Self::UnknownArch => {
                f.write_str("the architecture of its native code, or of the device, is not known")
            }
            Self::Unchecked(what) => write!(f, "it needs {what}, which the device may lack"),
            Self::Tied(tie) => write!(f, "its IR has {tie}, which only some devices can compile"),
            Self::LoweredFor(arch) => write!(f, "its IR was made for {arch}"),
            Self::UnusualMode(arch) => {
                write!(f, "it is code for {arch}, a mode that the GPU is not in by default")
            }
            Self::Tegra(arch) => {
                write!(f, "it is code for {arch}, which NVIDIA does not support on a Tegra")
            }
            Self::LocalMemory { size, most } => {
                write!(f, "its IR declares {size} bytes of local memory, and the device has {most}")
            }
            Self::HugeGlobal(name) => write!(
                f,
                "its global {} has 4 GiB or more, which Intel's GPU compiler may cut short",
                brief_name(name)
            ),
            Self::UnlistedAspect(aspect) => {
                write!(f, "some of its code uses {aspect}, which the device lacks")
            }
            Self::UnlistedImport(name) => {
                write!(f, "its code needs {}, which only the driver could supply", brief_name(name))
            }
            Self::OpenMpImport(name) => {
                write!(
                    f,
                    "it needs {}, which only an OpenMP runtime could supply",
                    brief_name(name)
                )
            }
            Self::Unordered => f.write_str(
                "Intel's runtime takes one of its several images, whatever GPU that is for",
            ),
        }
    }
}

/// A requirement that a device's profile cannot answer. It makes the verdict unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Unchecked {
    /// An aspect.
    Aspect(Aspect),
    /// Shapes or types of `joint_matrix` that the device is not known to have.
    MatrixShapes,
    /// Work-groups of this many items.
    WorkGroup(u64),
    /// Sub-groups of this size.
    SubGroup(u32),
}

impl Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Aspect(aspect) => aspect.fmt(f),
            Self::MatrixShapes => f.write_str("joint_matrix shapes"),
            Self::WorkGroup(items) => write!(f, "work-groups of {items}"),
            Self::SubGroup(size) => write!(f, "sub-groups of {size}"),
        }
    }
}

serialize_as_text!(Unchecked);

/// A sentence names no more than this, as each of an image's kernels may repeat it.
const MOST_NAMED: usize = 40;

fn joined(items: &[impl Display], separator: &str) -> String {
    let mut names = Vec::from_iter(items.iter().take(MOST_NAMED).map(ToString::to_string));
    names.extend((items.len() > MOST_NAMED).then(|| "…".to_owned()));
    names.join(separator)
}

fn devices(archs: &[Arch]) -> String {
    if archs.is_empty() { "another device".to_owned() } else { joined(archs, ", ") }
}
