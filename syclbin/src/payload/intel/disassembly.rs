//! What Intel's two disassemblers need for one kernel.

use object::{LittleEndian, elf, pod};

use super::zebin;
use crate::payload::Disassembler;
use crate::region::Region;
use crate::target::Arch;

const SECTION: &str = ".text.kernel";
const OCLOC_OUTPUT: &str = ".text.kernel.asm";

/// `notes` are a zebin's own, which tell ocloc the GPU.
pub(in crate::payload) fn tools(
    instructions: &[u8],
    notes: Option<Region<'_>>,
    arch: Option<&Arch>,
) -> Vec<Disassembler> {
    let notes = notes.map(|notes| notes.bytes.to_vec()).or_else(|| zebin::notes_for(arch?));
    let ocloc = notes.map(|notes| {
        let (zebin, options) =
            (lone_kernel(instructions, &notes), ["disasm", "-dump", ".", "-file"]);
        let mut ocloc = Disassembler::new("ocloc", "Intel's compute runtime", zebin, &options);
        ocloc.output = Some(OCLOC_OUTPUT);
        ocloc
    });
    let iga = arch.and_then(iga_platform).map(|platform| {
        let options = ["-d", &format!("-p={platform}")];
        Disassembler::new("iga64", "Intel's graphics compiler", instructions.into(), &options)
    });
    ocloc.into_iter().chain(iga).collect()
}

fn iga_platform(arch: &Arch) -> Option<&'static str> {
    let version = arch.version().or_else(|| arch.devices().first()?.version())?;
    Some(match version {
        [8, ..] => "8",
        [9, ..] => "9",
        [11, ..] => "11",
        [12, ..50, _] => "12p1",
        [12, 50, _] => "12p5",
        [12, 60 | 61, _] => "12p72",
        [12, ..] => "12p71",
        [20, ..] => "2",
        [30, ..] => "3",
        [35, 11, _] => "3pxpc",
        _ => return None,
    })
}

/// A zebin with only these instructions. ocloc writes a file for each section, under that
/// section's name, so it must not see the names from a real file.
fn lone_kernel(instructions: &[u8], notes: &[u8]) -> Vec<u8> {
    type Header = elf::FileHeader64<LittleEndian>;
    type Section = elf::SectionHeader64<LittleEndian>;
    const LE: LittleEndian = LittleEndian;
    let names = format!("\0{SECTION}\0{}\0.strtab\0", zebin::NOTES);
    let parts = [
        (SECTION, elf::SHT_PROGBITS, instructions),
        (zebin::NOTES, elf::SHT_NOTE, notes),
        (".strtab", elf::SHT_STRTAB, names.as_bytes()),
    ];
    let count = parts.len() + 1;
    let mut file = vec![0; size_of::<Header>() + count * size_of::<Section>()];
    let mut offset = file.len();
    let (header, rest) = pod::from_bytes_mut::<Header>(&mut file).expect("it has room");
    let (sections, _) = pod::slice_from_bytes_mut::<Section>(rest, count).expect("it has room");
    (header.e_ident.magic, header.e_ident.class) = (elf::ELFMAG, elf::ELFCLASS64);
    (header.e_ident.data, header.e_ident.version) = (elf::ELFDATA2LSB, elf::EV_CURRENT);
    header.e_type.set(LE, elf::ET_REL);
    header.e_machine.set(LE, elf::Machine(crate::payload::kind::EM_INTELGT));
    header.e_version.set(LE, 1);
    header.e_ehsize.set(LE, size_of::<Header>() as u16);
    header.e_shoff.set(LE, size_of::<Header>() as u64);
    header.e_shentsize.set(LE, size_of::<Section>() as u16);
    header.e_shnum.set(LE, count as u16);
    header.e_shstrndx.set(LE, elf::SymbolSection(count as u16 - 1));
    for (section, (name, kind, contents)) in sections[1..].iter_mut().zip(parts) {
        section.sh_name.set(LE, names.find(name).unwrap_or(0) as u32);
        section.sh_type.set(LE, kind);
        section.sh_offset.set(LE, offset as u64);
        section.sh_size.set(LE, contents.len() as u64);
        offset += contents.len();
    }
    parts.iter().for_each(|(.., contents)| file.extend_from_slice(contents));
    file
}
