//! Device code among a program's data.

use syclbin::payload::{Payload, PayloadKind};
use syclbin::{Binary, ErrorKind, Image, Limits};
use syclbin_tests::assemble::{archive, elf_with_data, patched};
use syclbin_tests::fixtures::{self, case};
use syclbin_tests::synthetic::words;

use super::{codes, ids, kernels, path};

fn searched(file: Vec<u8>) -> Binary<'static> {
    Binary::open(file).unwrap().search().intact().unwrap()
}

fn iota() -> Vec<u8> {
    codes(&Binary::open(fixtures::read("iota_input.syclbin")).unwrap()).remove(0)
}

fn payloads() -> Vec<Vec<u8>> {
    let cases = ["saxpy_bmg_g21.zebin", "saxpy_ocloc26.ar", "al.hsaco"].map(case);
    // No table of this file covers its last two bytes, which are padding.
    let legacy = case("legacy-1.bin")[..2662].to_vec();
    let fatbin = fixtures::read("twice_cuda13.fatbin");
    let members = Payload::new(&fatbin).members().unwrap();
    let cubin = members.iter().find(|member| member.kind() == PayloadKind::Cubin).unwrap();
    let cubin = cubin.bytes().unwrap().into_owned();
    cases.into_iter().chain([legacy, fatbin.clone(), cubin, iota()]).collect()
}

#[test]
fn each_format_is_found_to_the_byte_whatever_surrounds_it() {
    for filler in [&b""[..], b"\0", b"\xff\xff\xff", b"some text", &words(&[0x2_0011, 6])] {
        let data = [filler, &payloads().join(filler), filler].concat();
        let [found, wanted] = [codes(&searched(elf_with_data(&data))), payloads()];
        let sizes = |codes: &[Vec<u8>]| Vec::from_iter(codes.iter().map(Vec::len));
        assert_eq!(sizes(&found), sizes(&wanted), "between {filler:?}");
        assert!(found == wanted);
    }
}

#[test]
fn ptx_is_found_with_its_leading_comment() {
    let ptx = fixtures::read("twice_sm_80.ptx");
    let data = [b"other\0", &ptx[..], b"\0more"].concat();
    assert!(codes(&searched(elf_with_data(&data))) == [ptx]);
}

#[test]
fn containers_among_data_are_opened() {
    for name in ["hip_compress.hipfb", "mixed_plain.bundle", "iota_input.syclbin"] {
        let alone = Binary::open(fixtures::read(name)).unwrap();
        let found = searched(elf_with_data(&[b"abc", alone.bytes(), b"def"].concat()));
        assert!(codes(&found) == codes(&alone), "{name}");
        assert!(found.images().all(|image| !image.is_registered()));
    }
}

#[test]
fn the_offload_code_of_gcc_is_found() {
    assert_eq!(Binary::open(case("gcc-nvptx.so")).unwrap().images().len(), 0);
    let binary = searched(case("gcc-nvptx.so"));
    assert!(binary.images().all(|image| image.kind() == Ok(PayloadKind::Ptx)));
    assert_eq!(Vec::from_iter(binary.images().map(kernels)), [&["twice$_omp_fn$0"][..], &[]]);
}

#[test]
fn what_is_found_comes_last_and_once() {
    let library = fixtures::read("libk_old.so");
    let registered = Binary::open(&library).unwrap().images().len();
    let binary =
        searched(archive(&[("a.o", &elf_with_data(&iota())), ("b.so", &library)])).search();
    assert_eq!(ids(&binary), Vec::from_iter((0..=registered).map(|id| id.to_string())));
    let unregistered: Vec<Image<'_>> = binary.images().filter(|i| !i.is_registered()).collect();
    assert_eq!(unregistered[0].id().to_string(), registered.to_string());
    assert_eq!(path(unregistered[0]), ["archive", "ELF object \"a.o\"", "section \".rodata\""]);
}

#[test]
fn nothing_that_a_table_lists_is_found_again() {
    for name in fixtures::ending_in("") {
        let binary = searched(fixtures::read(&name));
        assert!(binary.images().all(|image| image.is_registered()), "{name}");
    }
}

#[test]
fn a_magic_number_or_a_part_is_no_find() {
    let starts =
        payloads().into_iter().flat_map(|code| [4, 8, 64, 200].map(|n| code[..n].to_vec()));
    let others = [
        fixtures::read("host_only.o"),
        archive(&[("a.o", &case("al.hsaco")[..64])]),
        b"__CLANG_OFFLOAD_BUNDLE__\0CCOB\0\x10\xff\x10\xad".to_vec(),
        b".version %d.%d\n.target %s\n.entry %s() {}".to_vec(),
        b".version 8.0\n.target sm_%d\n.entry k() {}".to_vec(),
        b".version 8.0\n.target sm_80\n.address_size 64\n".to_vec(),
        b".version 8.0\n.target sm_80\n.entry k() {".to_vec(),
    ];
    for data in starts.chain(others) {
        let binary = searched(elf_with_data(&[data.clone(), vec![0; 1 << 16]].concat()));
        assert_eq!(binary.images().len(), 0, "{:?}", String::from_utf8_lossy(&data[..4]));
    }
}

#[test]
fn shaders_and_empty_kernels_are_no_finds() {
    let module = |memory_model: u32, body: &[u32]| {
        let start = [0x0723_0203, 0x1_0000, 0, 9, 0, 0x2_0011, 6, 0x3_000e, 2, memory_model];
        let function = [0x5_0036, 1, 2, 0, 3, 0x2_00f8, 4];
        words(&[&start[..], &function, body, &[0x1_00fd, 0x1_0038]].concat())
    };
    let store = [0x3_003e, 5, 6];
    let modules = [module(2, &store), module(2, &[]), module(1, &store)];
    assert_eq!(modules.map(|code| searched(elf_with_data(&code)).images().len()), [1, 0, 0]);
}

#[test]
fn near_misses_that_each_read_far_meet_the_limit() {
    let header = [0x0723_0203, 0x1_0000, 0, 9, 0, 0x2_0011, 6];
    // Each header is an operand of an instruction that follows the one before.
    let spirv = words(&[&header[..], &[0x8_0000]].concat()).repeat(20_000);
    let fatbin = patched(fixtures::read("twice_cuda13.fatbin")[..16].to_vec(), 8, &[0, 0, 1, 0]);
    for data in [spirv, fatbin.repeat(20_000), b".version 1 ".repeat(20_000)] {
        let limits = Limits::default().with_reused_size(0);
        let error = Binary::salvage(elf_with_data(&data), limits).search().intact().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::LimitExceeded);
    }
}
