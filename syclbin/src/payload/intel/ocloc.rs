//! ocloc's fat binaries: an `ar` archive with one member for each Intel GPU.

use std::io::{self, Write};

use super::zebin;
#[cfg(feature = "host")]
use super::{super::Payload, generic_ir};
use crate::payload::{Member, PayloadKind, text};
use crate::region::Region;
use crate::target::{Arch, Family};
use crate::{Result, archive};

const GENERIC_IR: &[u8] = b"generic_ir";
const PADDING_PREFIX: &[u8] = b"pad_";
const NAME_FIELD_SIZE: usize = 16;

/// Only the name of the first member tells it from a static library.
pub(in crate::payload) fn is_archive(bytes: &[u8]) -> bool {
    let field = bytes.strip_prefix(archive::MAGIC).and_then(|rest| rest.get(..NAME_FIELD_SIZE));
    let name = field.unwrap_or_default().trim_ascii_end();
    let name = name.strip_suffix(b"/").unwrap_or(name);
    is_padding(name) || name == GENERIC_IR || arch_in(name).is_some()
}

fn is_padding(name: &[u8]) -> bool {
    name.strip_prefix(PADDING_PREFIX).is_some_and(|number| number.iter().all(u8::is_ascii_digit))
}

/// Members are named by pointer width and device: `64.12.55.8`, `64.dg2` or `64.tgllp.0`.
fn arch_in(name: &[u8]) -> Option<Arch> {
    let device = text(name.strip_prefix(b"64.").or(name.strip_prefix(b"32."))?);
    let without_stepping = || Arch::parse(device.rsplit_once('.')?.0);
    let arch = Arch::parse(&device).or_else(without_stepping)?;
    (arch.family() == Some(Family::IntelGpu)).then_some(arch)
}

pub(in crate::payload) fn members(code: Region<'_>) -> Result<Vec<Member<'_>>> {
    let mut members = Vec::new();
    for member in archive::members(code)? {
        let archive::Member { name, contents } = member?;
        if is_padding(name) {
            continue;
        }
        // The IR is wrapped in an ELF file of its own.
        let unwrapped = (name == GENERIC_IR).then(|| zebin::embedded_spirv(contents));
        let contents = unwrapped.flatten().unwrap_or(contents);
        let kind = PayloadKind::of(contents.bytes);
        let member = match arch_in(name) {
            None => Member::plain(kind, contents)?,
            arch => Member { kind, name: None, arch, stored: contents, compression: None },
        };
        members.push(member.named(name));
    }
    Ok(members)
}

/// The name under which the driver looks for a GPU's code: its IP version, or a series' name.
fn name_for(arch: &Arch) -> String {
    match arch.ip_version() {
        Some(ip) => format!("64.{}.{}.{}", ip >> 22, ip >> 14 & 0xff, ip & 0x3f),
        None => format!("64.{arch}"),
    }
}

/// Writes the archive with the `kept` ones of its [`members`].
pub(in crate::payload) fn write_subset(
    code: Region<'_>,
    kept: &[(usize, Option<Arch>)],
    out: &mut dyn Write,
) -> io::Result<()> {
    let all = named_members(code)?;
    let kept = kept.iter().map(|(position, arch)| {
        let (name, contents) = all.get(*position)?;
        Some((arch.as_ref().map_or_else(|| name.clone(), |arch| name_for(arch).into()), *contents))
    });
    write(&kept.collect::<Option<Vec<_>>>().ok_or(io::ErrorKind::InvalidInput)?, out)
}

/// Writes an archive of `added` machine code and all that `code` has: its members, or itself and
/// its SPIR-V. A driver that compiles the SPIR-V does so with `options`.
#[cfg(feature = "host")]
pub(in crate::payload) fn write_with(
    code: Payload<'_>,
    added: &[(Arch, Vec<u8>)],
    options: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let name = |code: Region<'_>, arch: &Arch| {
        name_for(&zebin::ip_version(code).map_or_else(|| arch.clone(), Arch::stepping)).into()
    };
    // The driver takes the first member with a name that fits, so the new ones come first.
    let added = added.iter().map(|(arch, code)| (name(Region::new(code), arch), &code[..]));
    let mut members = Vec::from_iter(added);
    let ir;
    if code.kind == PayloadKind::OclocArchive {
        members.extend(named_members(code.code)?);
    } else {
        let archs = code.archs().map_err(io::Error::other)?;
        members.extend(archs.iter().map(|arch| (name(code.code, arch), code.bytes())));
        ir = generic_ir::wrap(code.embedded_spirv().unwrap_or(code.bytes()), options);
        members.push((GENERIC_IR.to_vec(), &ir));
    }
    write(&members, out)
}

/// The options with which a driver compiles the archive's SPIR-V, if they lie beside it.
#[cfg(feature = "host")]
pub(in crate::payload) fn ir_options(code: Region<'_>) -> Option<&str> {
    let mut members = archive::members(code).ok()?.flatten();
    generic_ir::options(members.find(|member| member.name == GENERIC_IR)?.contents)
}

fn named_members(code: Region<'_>) -> io::Result<Vec<(Vec<u8>, &[u8])>> {
    let all: Vec<archive::Member<'_>> =
        archive::members(code).and_then(Iterator::collect).map_err(io::Error::other)?;
    let all = all.into_iter().filter(|member| !is_padding(member.name));
    Ok(all.map(|member| (member.name.to_vec(), member.contents.bytes)).collect())
}

/// Writes an archive, aligned as ocloc does it.
fn write(members: &[(Vec<u8>, &[u8])], out: &mut dyn Write) -> io::Result<()> {
    const HEADER_SIZE: usize = 60;
    out.write_all(archive::MAGIC)?;
    let mut end = archive::MAGIC.len();
    for (index, (name, contents)) in members.iter().enumerate() {
        if !(end + HEADER_SIZE).is_multiple_of(8) {
            let filler = &[b' '; 8][(end + 2 * HEADER_SIZE) % 8..];
            end += HEADER_SIZE + write_member(format!("pad_{index}").as_bytes(), filler, out)?;
        }
        end += HEADER_SIZE + write_member(name, contents, out)?;
    }
    Ok(())
}

/// Returns the size of what follows the header.
fn write_member(name: &[u8], contents: &[u8], out: &mut dyn Write) -> io::Result<usize> {
    // ocloc cuts names to this length too, and the driver compares only their start.
    let name = &name[..name.len().min(NAME_FIELD_SIZE - 1)];
    out.write_all(name)?;
    let (room, size) = (NAME_FIELD_SIZE - name.len(), contents.len());
    writeln!(out, "{:room$}{:<12}{:<6}{:<6}{:<8}{size:<10}`", "/", 0, 0, 0, 644)?;
    out.write_all(contents)?;
    out.write_all(&b"\n"[..size % 2])?;
    Ok(size + size % 2)
}
