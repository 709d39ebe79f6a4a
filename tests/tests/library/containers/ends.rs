//! Files that end too early, and code that has more code after its end.

use syclbin::validate::{self, Code};
use syclbin::{Binary, thin_archive_paths};
use syclbin_tests::assemble::{bundle, elf_with_data, offsets, patched, words};
use syclbin_tests::fixtures;

use super::{PVC, codes, salvage};

fn findings(file: Vec<u8>) -> Vec<Code> {
    validate::check(&salvage(file)).iter().map(|finding| finding.code()).collect()
}

#[test]
fn an_archive_that_ends_in_its_index_or_between_members_is_damaged() {
    let file = fixtures::read("lib_old.a");
    let objects = offsets(&file, b"`\n\x7fELF");
    assert!(objects.len() > 1);
    let headers = objects.iter().map(|end| end + 2 - 60);
    for size in headers.chain([68, 100, 1000]) {
        assert_eq!(findings(file[..size].to_vec()), [Code::OutOfBounds], "{size}");
    }
    let thin = fixtures::case("thin/thin-1.a");
    assert!(thin_archive_paths(&thin).unwrap().is_ok());
    assert!(thin_archive_paths(&thin[..70]).unwrap().is_err());
}

#[test]
fn spirv_that_ends_before_its_exports_is_damaged() {
    const OP_FUNCTION: [u8; 4] = [54, 0, 5, 0];
    let code = codes(&Binary::open(fixtures::read("export.syclbin")).unwrap()).remove(0);
    let first = offsets(&code, &OP_FUNCTION)[0];
    assert_eq!(findings(code[..first].to_vec()), [Code::OutOfBounds]);
}

#[test]
fn each_fatbin_of_a_bare_run_is_an_image() {
    let [first, second] = ["spills.fatbin", "rdc2.fatbin"].map(fixtures::case);
    let binary = Binary::open([&first[..], &[0; 8], &second].concat()).unwrap();
    assert!(codes(&binary) == [first, second]);
}

#[test]
fn code_after_the_end_of_an_image_is_damage() {
    let names =
        ["image.spv", "v2.zebin", "al.hsaco", "al_sm90.cubin", "omp_icx_aot.elf", "spills.fatbin"];
    for code in names.map(fixtures::case) {
        let in_bundle = |after: &[u8]| {
            let joined = [&code[..], after].concat();
            findings(bundle(&[(PVC, &joined)]))
        };
        assert!(in_bundle(&code).contains(&Code::Malformed));
        assert!(in_bundle(&[&[0; 12], &code[..]].concat()).contains(&Code::Malformed));
        assert!(!in_bundle(b"").contains(&Code::Malformed));
    }
}

#[test]
fn an_unregistered_cubin_ends_whatever_memory_it_declares() {
    const SHT_CUDA_GLOBAL: u32 = 0x7000_0007;
    let fatbin = fixtures::case("rdc2.fatbin");
    let members = syclbin::payload::Payload::new(&fatbin).members().unwrap();
    let cubin = members[1].bytes().unwrap().into_owned();
    let kind = *offsets(&cubin, &SHT_CUDA_GLOBAL.to_le_bytes()).last().unwrap();
    let cubin = patched(cubin, kind + 28, &words(&[1 << 20]));
    let binary = Binary::open(elf_with_data(&cubin)).unwrap().search();
    let [found] = &codes(&binary)[..] else { panic!("one image") };
    assert!(cubin.starts_with(found) && cubin[found.len()..].iter().all(|&byte| byte == 0));
}
