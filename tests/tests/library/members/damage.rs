use syclbin_tests::assemble::{offsets, patched};
use syclbin_tests::fixtures;
use syclbin_tests::synthetic::words;

use super::{case, members};

fn refusal(code: &[u8]) -> String {
    fixtures::symbols(code).unwrap_err().message().to_owned()
}

#[test]
fn a_section_past_the_end_is_refused_bare_and_in_a_fatbin() {
    let cubin = fixtures::case("bad.cubin");
    let size = cubin.len() as u32;
    let header = [0xba55_ed50, 16 << 16 | 1, size + 64, 0];
    let member = [2, 64, size, 0, 0, 0, 0, 80, 0, 0, 0, 0, 0, 0, 0, 0];
    for code in [[words(&header), words(&member), cubin.clone()].concat(), cubin] {
        assert!(refusal(&code).contains("needs 1073741824 bytes"));
    }
}

#[test]
fn a_segment_past_the_end_is_refused() {
    const FIRST_SEGMENTS_SIZE: usize = 64 + 32;
    let code = patched(case("al.hsaco"), FIRST_SEGMENTS_SIZE, &words(&[1 << 30]));
    assert!(refusal(&code).starts_with("segment 0 needs"));
}

#[test]
fn a_kernel_without_code_is_refused() {
    assert!(refusal(&fixtures::case("no-text-1.zebin")).ends_with("has no code"));
    let empty = fixtures::case("empty-zebin-1.zebin");
    assert!(members(&empty)[0].symbols().unwrap().unwrap().kernels().is_empty());
}

#[test]
fn code_without_its_section_table_is_refused() {
    for name in ["al.hsaco", "al_sm90.cubin", "v2.zebin"] {
        let code = patched(patched(fixtures::case(name), 40, &[0; 8]), 60, &[0; 4]);
        assert!(refusal(&code).contains("has no section table"), "{name}");
    }
}

#[test]
fn broken_amd_metadata_is_refused() {
    const NO_TAG: u8 = 0xc1;
    let code = fixtures::case("al.hsaco");
    let key = offsets(&code, b"amdhsa.kernels")[0];
    assert!(refusal(&patched(code, key - 1, &[NO_TAG])).ends_with("not whole MessagePack"));
}

#[test]
fn a_byte_order_mark_is_named() {
    assert!(refusal(&fixtures::case("bom.ptx")).contains("byte-order mark"));
}

#[test]
fn too_many_members_that_cannot_be_read_are_refused_together() {
    let damage = |count| {
        let archive = syclbin_tests::assemble::archive(&vec![("64.12.60.7", &b"xx"[..]); count]);
        let interface = syclbin::interface::Interface::of_code(&archive);
        interface.err().map(|error| error.kind())
    };
    assert_eq!([damage(256), damage(257)], [None, Some(syclbin::ErrorKind::LimitExceeded)]);
}
