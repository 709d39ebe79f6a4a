//! Made-up files, for cases that no real one has. Their code describes itself but cannot run.

pub mod code;
pub mod elf;
mod program;
pub mod spirv;

pub use program::{KERNELS, Program};

/// Little-endian words.
pub fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// An `ar` archive of these names and contents.
pub fn archive(members: impl IntoIterator<Item = (impl AsRef<str>, Vec<u8>)>) -> Vec<u8> {
    let mut archive = b"!<arch>\n".to_vec();
    for (name, contents) in members {
        archive.extend(
            format!("{:48}{:<10}`\n", format!("{}/", name.as_ref()), contents.len()).bytes(),
        );
        archive.extend(contents);
        archive.resize(archive.len().next_multiple_of(2), b'\n');
    }
    archive
}
