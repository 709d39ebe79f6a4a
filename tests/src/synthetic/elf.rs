//! Little-endian 64-bit ELF files that have sections and nothing else.

use super::words;

/// `st_info` of a global function.
pub const FUNCTION: u8 = 0x12;

/// An ELF file in the making.
#[derive(Default)]
pub struct Elf {
    /// `e_type`.
    pub file_type: u16,
    /// `e_machine`.
    pub machine: u16,
    /// `e_flags`.
    pub flags: u32,
    /// The ABI version in `e_ident`.
    pub abi_version: u8,
    /// The name, type and contents of each section.
    pub sections: Vec<(String, u32, Vec<u8>)>,
    /// The name, `st_info`, `st_other` and section of each symbol.
    pub symbols: Vec<(String, u8, u8, u16)>,
}

impl Elf {
    /// Appends a section.
    pub fn section(mut self, name: &str, kind: u32, contents: impl Into<Vec<u8>>) -> Self {
        self.sections.push((name.to_owned(), kind, contents.into()));
        self
    }

    /// The file. Section 1 holds the names of sections and symbols.
    pub fn build(mut self) -> Vec<u8> {
        let mut names = vec![0];
        let mut place = |name: &str| {
            names.extend(name.bytes().chain([0]));
            (names.len() - name.len() - 1) as u32
        };
        let mut table = vec![0; 24];
        for (name, info, other, section) in &self.symbols {
            let kind = u32::from(*info) | u32::from(*other) << 8 | u32::from(*section) << 16;
            table.extend(words(&[place(name), kind, 0, 0, 0, 0]));
        }
        self.sections.insert(0, (".strtab".to_owned(), 3, Vec::new()));
        self.sections.push((".symtab".to_owned(), 2, table));
        let places: Vec<u32> = self.sections.iter().map(|(name, ..)| place(name)).collect();
        self.sections[0].2 = names;

        let (mut body, mut headers) = (Vec::new(), vec![0; 64]);
        for ((_, kind, contents), name) in self.sections.iter().zip(places) {
            let (offset, size) = (64 + body.len() as u32, contents.len() as u32);
            headers.extend(words(&[name, *kind, 0, 0, 0, 0, offset, 0, size, 0, 1, 0, 1, 0, 0, 0]));
            body.extend(contents);
            body.resize(body.len().next_multiple_of(8), 0);
        }
        let identity = [0x464c_457f, 0x0001_0102, self.abi_version.into(), 0];
        let kind = u32::from(self.file_type) | u32::from(self.machine) << 16;
        let count = (self.sections.len() as u32 + 1) | 1 << 16;
        let rest =
            [kind, 1, 0, 0, 0, 0, 64 + body.len() as u32, 0, self.flags, 64, 64 << 16, count];
        [words(&identity), words(&rest), body, headers].concat()
    }
}

/// One record of a note section.
pub fn note(owner: &str, kind: u32, value: &[u8]) -> Vec<u8> {
    let mut note = words(&[owner.len() as u32 + 1, value.len() as u32, kind]);
    for part in [format!("{owner}\0").as_bytes(), value] {
        note.extend(part);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    note
}
