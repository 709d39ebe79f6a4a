//! The smallest code of each format that names its architecture and its symbols.

use syclbin::target::{Arch, Family};

use super::elf::{Elf, FUNCTION, note};
use super::{spirv, words};
use crate::assemble::archive;

/// What some code defines and needs.
#[derive(Clone, Debug, Default)]
pub struct Outline<'a> {
    /// The symbols of its kernels.
    pub kernels: Vec<&'a str>,
    /// The functions that it defines.
    pub exports: Vec<&'a str>,
    /// The functions that it needs.
    pub imports: Vec<&'a str>,
    /// Tells apart code that is otherwise the same.
    pub revision: u8,
    /// Whether the second member of an archive or fatbin lacks the first kernel.
    pub is_uneven: bool,
}

/// Machine code for `arch`, in its family's format.
pub fn native(arch: &Arch, contents: &Outline<'_>) -> Vec<u8> {
    elf(arch, contents).section(".comment", 1, [contents.revision]).build()
}

/// The same, with its sections still to be changed.
pub fn elf(arch: &Arch, contents: &Outline<'_>) -> Elf {
    match arch.family().expect("a known architecture") {
        Family::IntelGpu => zebin(arch, contents),
        Family::NvidiaGpu => cubin(arch, contents),
        Family::AmdGpu => amdgpu(arch, contents),
        Family::Cpu => Elf { file_type: 0xff04, machine: 62, ..Elf::default() },
        other => panic!("no format for {other}"),
    }
}

fn linked(machine: u16, contents: &Outline<'_>) -> Elf {
    let exports = contents.exports.iter().map(|&name| (name.to_owned(), FUNCTION, 0, 1));
    let imports = contents.imports.iter().map(|&name| (name.to_owned(), FUNCTION, 0, 0));
    Elf { file_type: 1, machine, symbols: exports.chain(imports).collect(), ..Elf::default() }
}

fn zebin(arch: &Arch, contents: &Outline<'_>) -> Elf {
    let version = arch.ip_version().expect("one GPU");
    let kernels = contents.kernels.iter().map(|name| format!("  - name: {name}\n"));
    let with_code = |elf: Elf, name: &&str| elf.section(&format!(".text.{name}"), 1, [0; 8]);
    contents
        .kernels
        .iter()
        .fold(linked(205, contents), with_code)
        .section(".note.intelgt.compat", 7, note("IntelGT", 6, &words(&[version])))
        .section(".ze_info", 0xff00_0011, format!("kernels:\n{}", String::from_iter(kernels)))
}

fn sm(arch: &Arch) -> (u32, bool) {
    let (major, minor) = arch.compute_capability().expect("an NVIDIA GPU");
    (major * 10 + minor, arch.processor().ends_with('a'))
}

fn cubin(arch: &Arch, contents: &Outline<'_>) -> Elf {
    let (number, is_specific) = sm(arch);
    let flags = number | u32::from(is_specific) << 11;
    let mut elf = Elf { flags, abi_version: 7, ..linked(190, contents) };
    elf.symbols.extend(contents.kernels.iter().map(|&name| (name.to_owned(), FUNCTION, 0x10, 1)));
    elf
}

fn amdgpu(arch: &Arch, contents: &Outline<'_>) -> Elf {
    let target = format!("amdgcn-amd-amdhsa--{arch}");
    let map = [b"\x81\xadamdhsa.target\xd9", &[target.len() as u8][..], target.as_bytes()].concat();
    let mut elf = linked(224, contents).section(".note", 7, note("AMDGPU", 32, &map));
    elf.symbols.extend(contents.kernels.iter().map(|name| (format!("{name}.kd"), 0x11, 0, 1)));
    elf.symbols.extend(contents.kernels.iter().map(|&name| (name.to_owned(), FUNCTION, 0, 1)));
    elf
}

/// PTX for an NVIDIA GPU.
pub fn ptx(arch: &Arch, contents: &Outline<'_>) -> Vec<u8> {
    let mut text = format!("// {}\n.version 8.0\n.target {arch}\n", contents.revision);
    text.extend(contents.kernels.iter().map(|name| format!(".visible .entry {name}() {{}}\n")));
    text.extend(contents.exports.iter().map(|name| format!(".visible .func {name}() {{}}\n")));
    for (index, name) in contents.imports.iter().enumerate() {
        text += &format!(".extern .func {name}();\n.func use{index}() {{ call {name}; }}\n");
    }
    text.into_bytes()
}

/// An ocloc archive for Intel GPUs, perhaps with the SPIR-V too.
pub fn ocloc_archive(archs: &[Arch], with_ir: bool, contents: &Outline<'_>) -> Vec<u8> {
    let native = archs
        .iter()
        .enumerate()
        .map(|(at, arch)| (member_name(arch), native(arch, &in_member(contents, at))));
    let ir = with_ir.then(|| ("generic_ir".to_owned(), spirv::module(contents)));
    let members = Vec::from_iter(native.chain(ir));
    archive(&Vec::from_iter(members.iter().map(|(name, code)| (&name[..], &code[..]))))
}

/// The name that ocloc gives the code for one GPU.
fn member_name(arch: &Arch) -> String {
    let version = arch.ip_version().expect("one GPU");
    format!("64.{}.{}.{}", version >> 22, version >> 14 & 0xff, version & 0x3f)
}

/// What the member at `position` holds.
fn in_member<'a>(contents: &Outline<'a>, position: usize) -> Outline<'a> {
    let kernels = contents.kernels.iter().skip(usize::from(contents.is_uneven && position == 1));
    Outline { kernels: kernels.copied().collect(), ..contents.clone() }
}

/// A fatbin with a cubin for each NVIDIA GPU, and perhaps PTX for the first.
pub fn fatbin(archs: &[Arch], with_ir: bool, contents: &Outline<'_>) -> Vec<u8> {
    let member = |kind: u32, arch: &Arch, mut code: Vec<u8>| {
        code.resize(code.len().next_multiple_of(8), 0);
        let ((number, is_specific), size) = (sm(arch), code.len() as u32);
        let flags = u32::from(is_specific) << 20;
        [words(&[kind, 64, size, 0, 0, 0, 0, number, 0, 0, flags, 0, 0, 0, 0, 0]), code].concat()
    };
    let cubins = archs
        .iter()
        .enumerate()
        .map(|(at, arch)| member(2, arch, native(arch, &in_member(contents, at))));
    let ir = archs.first().filter(|_| with_ir).map(|arch| member(1, arch, ptx(arch, contents)));
    let body: Vec<u8> = cubins.chain(ir).flatten().collect();
    [words(&[0xba55_ed50, 16 << 16 | 1, body.len() as u32, 0]), body].concat()
}
