//! ocloc's fat binaries: an `ar` archive with one member for each Intel GPU.

use std::io::{self, Write};

use super::zebin;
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
    let without_stepping = || device.rsplit_once('.')?.0.parse().ok();
    let arch: Arch = device.parse().ok().or_else(without_stepping)?;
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

/// Writes the archive with the `kept` ones of its [`members`], aligned as ocloc does it.
pub(in crate::payload) fn write_subset(
    code: Region<'_>,
    kept: &[(usize, Option<Arch>)],
    out: &mut dyn Write,
) -> io::Result<()> {
    const HEADER_SIZE: usize = 60;
    let mut all: Vec<archive::Member<'_>> =
        archive::members(code).and_then(Iterator::collect).map_err(io::Error::other)?;
    all.retain(|member| !is_padding(member.name));
    out.write_all(archive::MAGIC)?;
    let mut end = archive::MAGIC.len();
    for (index, (position, arch)) in kept.iter().enumerate() {
        let member = all.get(*position).ok_or(io::ErrorKind::InvalidInput)?;
        let renamed = arch.as_ref().map(name_for);
        let name = renamed.as_ref().map_or(member.name, String::as_bytes);
        if !(end + HEADER_SIZE).is_multiple_of(8) {
            let filler = &[b' '; 8][(end + 2 * HEADER_SIZE) % 8..];
            end += HEADER_SIZE + write_member(format!("pad_{index}").as_bytes(), filler, out)?;
        }
        end += HEADER_SIZE + write_member(name, member.contents.bytes, out)?;
    }
    Ok(())
}

/// Returns the size of what follows the header.
fn write_member(name: &[u8], contents: &[u8], out: &mut dyn Write) -> io::Result<usize> {
    // ocloc writes no longer name, and the driver compares only the start of one.
    let name = &name[..name.len().min(NAME_FIELD_SIZE - 1)];
    out.write_all(name)?;
    let (room, size) = (NAME_FIELD_SIZE - name.len(), contents.len());
    writeln!(out, "{:room$}{:<12}{:<6}{:<6}{:<8}{size:<10}`", "/", 0, 0, 0, 644)?;
    out.write_all(contents)?;
    out.write_all(&b"\n"[..size % 2])?;
    Ok(size + size % 2)
}
