//! The little that can be told about LLVM bitcode without decoding it.

use memchr::memmem;

use crate::payload::PayloadKind;
use crate::region::Region;
use crate::{ErrorKind, Result};

const MAGIC_SIZE: u64 = 4;
const BLOCK_HEADER_SIZE: u64 = 8;
const STRING_TABLE_BLOCK: u32 = 23;
const HOST_TRIPLES: [&str; 5] = ["x86_64-", "i686-", "aarch64-", "powerpc64le-", "riscv64-"];
/// The variable in which the new offload model keeps device code.
const EMBEDDED: &[u8] = b"llvm.embedded.object";

/// Whether `file` is a host's object for link-time optimisation, which names its triple in the
/// string table. It is an error if that holds device code, which would go unseen.
pub(crate) fn is_host_bitcode(file: Region<'_>) -> Result<bool> {
    let names = string_table(file).unwrap_or_default();
    let has = |name: &[u8]| memmem::find(names, name).is_some();
    let is_for_host = HOST_TRIPLES.iter().any(|triple| has(triple.as_bytes()));
    if is_for_host && has(EMBEDDED) {
        let message =
            "device code inside host bitcode is not read; link it, or build without -flto";
        return Err(file.error(ErrorKind::Unsupported, 0, message));
    }
    Ok(is_for_host)
}

fn string_table(file: Region<'_>) -> Option<&[u8]> {
    if PayloadKind::of(file.bytes) != PayloadKind::LlvmBitcode {
        return None;
    }
    let mut rest = file.tail(MAGIC_SIZE);
    loop {
        let (header, words) = (rest.read::<u32>(0, "").ok()?, rest.read::<u32>(4, "").ok()?);
        let block = rest.tail(BLOCK_HEADER_SIZE).head(u64::from(words) * 4);
        if header >> 2 & 0xff == STRING_TABLE_BLOCK {
            return Some(block.bytes);
        }
        rest = rest.tail(BLOCK_HEADER_SIZE + block.len());
    }
}
