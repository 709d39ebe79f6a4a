//! AMD GPU code objects: ELF files whose kernels are described by a MessagePack note.

mod msgpack;

use foldhash::HashMap;

use self::msgpack::Reader;
use super::parameter::{Space, Value};
use super::{KernelCode, Parameter, Symbols, text};
use crate::Result;
use crate::elf::{self, Elf, Identity};
use crate::region::Region;
use crate::target::Arch;

const NOTE_METADATA: u32 = 32;

/// The ABI version of code object version 4, from which a feature can be on, off or either.
const ABI_VERSION_4: u8 = 2;

/// The processors from number 0x20 on, by the low byte of `e_flags`. Gaps are empty.
#[rustfmt::skip]
const PROCESSORS: [&str; 48] = [
    "600", "601", "700", "701", "702", "703", "704", "",
    "801", "802", "803", "810", "900", "902", "904", "906",
    "908", "909", "90c", "1010", "1011", "1012", "1030", "1031",
    "1032", "1033", "602", "705", "805", "1035", "1034", "90a",
    "940", "1100", "1013", "1150", "1103", "1036", "1101", "1102",
    "1200", "", "1151", "941", "942", "", "1201", "950",
];

pub(super) fn arch(code: Region<'_>) -> Result<Option<Arch>> {
    if let Some(arch) = Identity::of(code.bytes).and_then(arch_in_flags) {
        return Ok(Some(arch));
    }
    let target = text(metadata(&Elf::parse(code)?)?.target);
    Ok(target.split_once("--").and_then(|(_, target_id)| Arch::from_label(target_id)))
}

fn arch_in_flags(Identity { flags, abi_version, .. }: Identity) -> Option<Arch> {
    let processor = PROCESSORS.get(((flags & 0xff) as usize).checked_sub(0x20)?)?;
    let feature = |name: &str, shift: u32| match flags >> shift & 3 {
        2 if abi_version >= ABI_VERSION_4 => format!(":{name}-"),
        3 if abi_version >= ABI_VERSION_4 => format!(":{name}+"),
        _ => String::new(),
    };
    format!("gfx{processor}{}{}", feature("sramecc", 10), feature("xnack", 8)).parse().ok()
}

/// Each kernel has a descriptor, named as the kernel with `.kd` added.
pub(super) fn symbols(code: Region<'_>) -> Result<Symbols> {
    let elf = Elf::parse(code)?;
    let table = elf.symbols()?;
    let mut described = metadata(&elf)?.kernels;
    let defined = table.iter().filter(|symbol| symbol.is_defined);
    let kernels = defined.filter_map(|symbol| {
        let name = symbol.name.strip_suffix(b".kd")?;
        Some(described.remove(name).unwrap_or_else(|| KernelCode::new(name, None)))
    });
    Ok(Symbols::with_table(kernels.collect(), &table))
}

#[derive(Default)]
struct Metadata<'data> {
    target: &'data [u8],
    kernels: HashMap<&'data [u8], KernelCode>,
}

/// Empty if there is no note in the form of code object version 3 and later.
fn metadata<'data>(elf: &Elf<'data>) -> Result<Metadata<'data>> {
    let notes = elf::notes(elf.named(".note")?.unwrap_or_default())?;
    let mut metadata = Metadata::default();
    for note in notes.iter().filter(|note| note.owner == b"AMDGPU" && note.kind == NOTE_METADATA) {
        Reader(note.value.bytes).map(|reader, key| {
            match key {
                b"amdhsa.target" => metadata.target = reader.text()?,
                b"amdhsa.kernels" => metadata.kernels.extend(reader.array(kernel)?),
                _ => reader.skip()?,
            }
            Some(())
        });
    }
    Ok(metadata)
}

fn kernel<'data>(reader: &mut Reader<'data>) -> Option<(&'data [u8], KernelCode)> {
    let (mut name, mut arguments, mut extents) = (None, Vec::new(), Vec::new());
    let mut max_work_group_size = None;
    reader.map(|reader, key| {
        match key {
            b".name" => name = Some(reader.text()?),
            b".max_flat_workgroup_size" => max_work_group_size = reader.number()?.try_into().ok(),
            b".args" => arguments = reader.array(argument)?,
            b".reqd_workgroup_size" => extents = reader.array(|r| r.number()?.try_into().ok())?,
            _ => reader.skip()?,
        }
        Some(())
    })?;
    let kernel = KernelCode::new(name?, Some(arguments.into_iter().flatten().collect()));
    Some((
        name?,
        KernelCode { work_group_size: extents.try_into().ok(), max_work_group_size, ..kernel },
    ))
}

/// The inner `None` is an argument that the driver fills in.
fn argument(reader: &mut Reader<'_>) -> Option<Option<Parameter>> {
    let (mut name, mut kind, mut size, mut offset) = (None, None, None, None);
    reader.map(|reader, key| {
        match key {
            b".name" => name = Some(reader.text()?),
            b".value_kind" => kind = Some(reader.text()?),
            b".offset" => offset = Some(reader.number()?.try_into().ok()?),
            b".size" => size = Some(reader.number()?.try_into().ok()?),
            _ => reader.skip()?,
        }
        Some(())
    })?;
    let parameter = match kind? {
        b"by_value" => Parameter::by_value(Value::Untyped, size),
        b"global_buffer" => Parameter::pointer(Space::Global, Value::Untyped, size?),
        b"dynamic_shared_pointer" => Parameter::pointer(Space::Local, Value::Untyped, size?),
        hidden if hidden.starts_with(b"hidden_") => return Some(None),
        _ => Parameter::by_value(Value::Opaque("opaque"), size),
    };
    Some(Some(parameter.named(name).at(offset)))
}
