use syclbin::bundle::{Bundle, BundleId, CompressedBundle};
use syclbin::{Binary, ErrorKind, Limits};
use syclbin_tests::assemble::{Method, bundle, compressed, elf_object, offsets, patched, words};
use syclbin_tests::fixtures;

use super::{DG2, PVC, codes, salvage};

fn forms() -> impl Iterator<Item = (u16, Method)> {
    (1..=3).flat_map(|version| [(version, Method::Zlib), (version, Method::Zstd)])
}

#[test]
fn the_bundlers_files_hold_the_code_that_went_in() {
    let inputs = ["twice_gfx90a.hsaco", "twice_sm_80.ptx"].map(fixtures::read);
    for name in fixtures::ending_in(".bundle") {
        assert_eq!(codes(&Binary::open(fixtures::read(&name)).unwrap()), inputs, "{name}");
    }
}

#[test]
fn real_compressed_bundles_expand_to_the_plain_one() {
    for version in [2, 3] {
        let file = fixtures::read(&format!("mixed_compress_v{version}.bundle"));
        let header = CompressedBundle::parse(&file).unwrap();
        assert_eq!((header.version(), header.size()), (version, Some(file.len() as u64)));
        assert_eq!(header.expand(Limits::default()).unwrap(), fixtures::read("mixed_plain.bundle"));
    }
}

#[test]
fn every_version_and_method_is_read() {
    let plain = fixtures::read("mixed_plain.bundle");
    let expected = codes(&Binary::open(&plain).unwrap());
    for (version, method) in forms() {
        let binary = Binary::open(compressed(version, method, &plain)).unwrap();
        assert_eq!(codes(&binary), expected, "version {version}, {method:?}");
        assert!(binary.images().all(|image| image.is_compressed()));
    }
}

#[test]
fn a_padded_run_is_stepped_by_sizes_though_the_magic_is_inside() {
    // Noise does not compress, so both codecs store it as it is.
    let mut state = 1_u64;
    let mut noise = Vec::from_iter((0..60_000).map(|_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    }));
    noise.splice(50_000..50_000, *b"CCOB\x03\0\x01\0");
    let plain = bundle(&[(PVC, &noise), (DG2, b"x__CLANG_OFFLOAD_BUNDLE__")]);
    for (version, method) in forms() {
        let packed = compressed(version, method, &plain);
        assert_eq!(offsets(&packed, b"CCOB").len(), 2, "version {version}, {method:?}");
        for padding in [0, 1, 4096] {
            let run = [&packed[..], &packed, &plain, &packed, &[]].join(&vec![0; padding][..]);
            let binary = Binary::open(elf_object(&[(".hip_fatbin", &run)])).unwrap();
            assert!(codes(&binary).chunks(2).map(|pair| &pair[0]).eq([&noise; 4]));
        }
    }
}

#[test]
fn a_stream_must_expand_to_the_size_in_its_header() {
    let plain = bundle(&[(PVC, b"code")]);
    for method in [Method::Zlib, Method::Zstd] {
        for size in [0, plain.len() - 1, plain.len() + 1, 16 << 20] {
            let file = patched(compressed(3, method, &plain), 16, &words(&[size]));
            let error = Binary::open(file).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::BadCompression, "{method:?}, {size}: {error}");
        }
    }
}

#[test]
fn an_unknown_version_or_method_is_refused_by_name() {
    let file = compressed(3, Method::Zstd, &bundle(&[]));
    for (offset, named) in [(4, "version 9"), (6, "method 9")] {
        let error = Binary::open(patched(file.clone(), offset, &[9])).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (ErrorKind::Unsupported, offset as u64));
        assert!(error.message().contains(named), "{error}");
    }
}

#[test]
fn a_bundle_that_is_cut_anywhere_is_damaged() {
    let plain = bundle(&[(PVC, b"one"), (DG2, b"two")]);
    for file in forms().map(|(v, method)| compressed(v, method, &plain)).chain([plain.clone()]) {
        for size in 0..file.len() {
            assert!(!salvage(file[..size].to_vec()).damage().is_empty(), "{size} of {file:?}");
        }
    }
}

#[test]
fn text_bundles_take_each_comment_mark() {
    for mark in ["//", ";", "#"] {
        let entry = |id: &str, code: &str| {
            let line = |end: &str| format!("\n{mark} __CLANG_OFFLOAD_BUNDLE____{end}__ {id}\n");
            [&line("START"), code, &line("END")].concat()
        };
        let text =
            entry("host-x86_64-unknown-linux-gnu-", "h") + &entry(PVC, "a\nb") + &entry(DG2, "");
        assert_eq!(codes(&Binary::open(&text).unwrap()), [&b"a\nb"[..], b""]);
        let cut = salvage(text.as_bytes()[..text.len() - DG2.len() - 20].to_vec());
        assert_eq!((cut.images().len(), cut.damage().len()), (1, 1));
    }
}

#[test]
fn each_architecture_gets_its_own_code() {
    let file = bundle(&[("sycl-spir64_gen-unknown-unknown", b"any"), (PVC, b"pvc"), (DG2, b"dg2")]);
    let bundle = Bundle::parse(&file).unwrap();
    let find = |id| bundle.find(&BundleId::parse(id).unwrap()).map(|entry| entry.bytes().unwrap());
    assert_eq!(find(PVC).unwrap(), b"pvc");
    assert_eq!(find(DG2).unwrap(), b"dg2");
    assert_eq!(find("sycl-spir64_gen-unknown-unknown-bmg_g21").unwrap(), b"any");
    assert_eq!(find("sycl-spir64-unknown-unknown"), None);
}
