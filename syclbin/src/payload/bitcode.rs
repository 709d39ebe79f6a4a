//! The little that can be told about LLVM bitcode without decoding it.

use memchr::memmem;

use crate::region::Region;

const MAGIC_SIZE: u64 = 4;
const BLOCK_HEADER_SIZE: u64 = 8;
const STRING_TABLE_BLOCK: u32 = 23;
const HOST_TRIPLES: [&str; 5] = ["x86_64-", "i686-", "aarch64-", "powerpc64le-", "riscv64-"];

/// Whether it is a host's object for link-time optimisation, which names its triple in the
/// string table.
pub(super) fn is_for_host(code: Region<'_>) -> bool {
    let mut rest = code.tail(MAGIC_SIZE);
    while let (Ok(header), Ok(words)) = (rest.read::<u32>(0, ""), rest.read::<u32>(4, "")) {
        let block = rest.tail(BLOCK_HEADER_SIZE).head(u64::from(words) * 4);
        if header >> 2 & 0xff == STRING_TABLE_BLOCK {
            let names = |triple: &&str| memmem::find(block.bytes, triple.as_bytes()).is_some();
            return HOST_TRIPLES.iter().any(names);
        }
        rest = rest.tail(BLOCK_HEADER_SIZE + block.len());
    }
    false
}
