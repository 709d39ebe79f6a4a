//! Containers that no tool at hand writes, assembled from their specification and without the
//! library's writers.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;

/// The compression methods of a bundle, by their numbers.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// Method 0.
    Zlib,
    /// Method 1.
    Zstd,
}

/// The numbers as little-endian 64-bit words.
pub fn words(numbers: &[usize]) -> Vec<u8> {
    numbers.iter().flat_map(|&number| (number as u64).to_le_bytes()).collect()
}

/// `bytes`, with `new` written over them at `offset`.
pub fn patched(mut bytes: Vec<u8>, offset: usize, new: &[u8]) -> Vec<u8> {
    bytes[offset..][..new.len()].copy_from_slice(new);
    bytes
}

/// Every offset at which `wanted` lies in `bytes`.
pub fn offsets(bytes: &[u8], wanted: &[u8]) -> Vec<usize> {
    (0..bytes.len()).filter(|&offset| bytes[offset..].starts_with(wanted)).collect()
}

/// A binary bundle of these IDs and their code.
pub fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &words(&[entries.len()])].concat();
    let mut offset = bytes.len() + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    for (id, code) in entries {
        bytes.extend(words(&[offset, code.len(), id.len()]));
        bytes.extend(id.as_bytes());
        offset += code.len();
    }
    bytes.extend(entries.iter().flat_map(|(_, code)| *code));
    bytes
}

/// `bundle` under a `CCOB` header of version 1, 2 or 3, whose hash is zero.
pub fn compressed(version: u16, method: Method, bundle: &[u8]) -> Vec<u8> {
    let stream = match method {
        Method::Zstd => zstd::bulk::compress(bundle, 1),
        Method::Zlib => {
            let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
            encoder.write_all(bundle).and_then(|()| encoder.finish())
        }
    };
    let stream = stream.expect("compressing in memory");
    let narrow = |size: usize| (size as u32).to_le_bytes();
    let sizes = match version {
        1 => narrow(bundle.len()).to_vec(),
        2 => [narrow(24 + stream.len()), narrow(bundle.len())].concat(),
        _ => words(&[32 + stream.len(), bundle.len()]),
    };
    let method = (method as u16).to_le_bytes();
    [&b"CCOB"[..], &version.to_le_bytes(), &method, &sizes, &[0; 8], &stream].concat()
}

/// A version 1 OffloadBinary for SYCL around `image`, without strings.
pub fn offload_binary(image: &[u8]) -> Vec<u8> {
    let size = (80 + image.len()).next_multiple_of(8);
    let headers = words(&[size, 32, 40, 8 << 16, 72, 0, 80, image.len(), 0]);
    let mut bytes = [b"\x10\xff\x10\xad\x01\0\0\0", &headers[..], image].concat();
    bytes.resize(size, 0);
    bytes
}

/// A bare SYCLBIN in input state whose modules all point at one text and one piece of IR.
pub fn syclbin_of_repeats(modules: usize, properties: &str, code: &[u8]) -> Vec<u8> {
    let global = "[SYCLBIN/global metadata]\nstate=1|0\n";
    let labels = "[SYCLBIN/ir module metadata]\ntype=1|0\n";
    let text = [global, labels, properties].concat();
    let counts = [modules << 32 | modules, 0, text.len(), code.len(), 0, global.len()];
    let mut bytes = [&b"IBYS\x01\0\0\0"[..], &words(&counts)].concat();
    for index in 0..modules {
        bytes.extend(words(&[global.len() + labels.len(), properties.len(), index << 32 | 1, 0]));
    }
    bytes.extend(words(&[global.len(), labels.len(), 0, code.len()]).repeat(modules));
    for table in [text.as_bytes(), code] {
        bytes.extend(table);
        bytes.resize(bytes.len().next_multiple_of(8), 0);
    }
    bytes
}

/// An `ar` archive. Names must have fewer than 16 bytes.
pub fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, contents) in members {
        let name = format!("{name}/");
        let header =
            format!("{name:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, contents.len());
        bytes.extend([header.as_bytes(), contents].concat());
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}

/// An x86-64 ELF object with these sections, packed without alignment.
pub fn elf_object(sections: &[(&str, &[u8])]) -> Vec<u8> {
    const PROGBITS: usize = 1;
    const STRTAB: usize = 3;
    let (mut bytes, mut names, mut table) = (vec![0; 64], vec![0], vec![0; 64]);
    for (name, contents) in sections {
        table.extend(words(&[
            PROGBITS << 32 | names.len(),
            0,
            0,
            bytes.len(),
            contents.len(),
            0,
            1,
            0,
        ]));
        names.extend(name.bytes().chain([0]));
        bytes.extend(*contents);
    }
    table.extend(words(&[STRTAB << 32, 0, 0, bytes.len(), names.len(), 0, 1, 0]));
    bytes.extend(names);
    let count = sections.len() as u16 + 2;
    let identity = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x01\0\x3e\0\x01\0\0\0";
    let sizes = [0, 0, 64, 0, 0, 64, count, count - 1].map(u16::to_le_bytes);
    let header = [&identity[..], &words(&[0, 0, bytes.len()]), sizes.as_flattened()].concat();
    bytes.extend(table);
    patched(bytes, 0, &header)
}

/// An x86-64 ELF object whose one section is `data` that a program loads.
pub fn elf_with_data(data: &[u8]) -> Vec<u8> {
    const ALLOCATED: usize = 2;
    let object = elf_object(&[(".rodata", data)]);
    let flags = object.len() - 2 * 64 + 8;
    patched(object, flags, &words(&[ALLOCATED]))
}
