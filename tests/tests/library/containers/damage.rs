//! One damaged image hides no other, and changes no other's ID.

use syclbin::bundle::MAGIC;
use syclbin::{Binary, ErrorKind};
use syclbin_tests::assemble::{Method, archive, bundle, compressed, offsets, patched};
use syclbin_tests::fixtures;

use super::{DG2, PVC, codes, ids, salvage};

#[track_caller]
fn assert_survivors(file: Vec<u8>, expected: &[&str]) {
    let binary = salvage(file);
    assert_eq!(ids(&binary), expected);
    assert_eq!(binary.damage().len(), 1, "{:?}", binary.damage());
}

#[test]
fn in_a_bundle() {
    let file = bundle(&[(PVC, b"a"), (DG2, b"b"), (PVC, b"c")]);
    let second = 32 + 24 + PVC.len();
    assert_survivors(patched(file.clone(), second, &[0xff; 8]), &["0", "2"]);
    assert_survivors(patched(file, second + 24, b"\xff"), &["0", "2"]);
}

#[test]
fn in_a_run_of_compressed_bundles() {
    let packed = compressed(3, Method::Zstd, &bundle(&[(PVC, b"a")]));
    let binary = salvage([packed.clone(), patched(packed.clone(), 32, b"????"), packed].concat());
    assert_eq!(codes(&binary), [b"a"; 2]);
    assert_eq!(binary.damage()[0].kind(), ErrorKind::BadCompression);
}

#[test]
fn in_a_run_of_offload_binaries() {
    let file = fixtures::read("three.offload");
    let image_size = offsets(&file, b"\x10\xff\x10\xad")[1] + 32 + 32;
    assert_survivors(patched(file, image_size, &[0xff; 8]), &["0", "2"]);
}

#[test]
fn in_a_syclbin() {
    let payload_size = 80 + 56 + 4 * 32 + 32 + 24;
    let file = patched(fixtures::read("multi_per_kernel.syclbin"), payload_size, &[0xff; 8]);
    assert_survivors(file, &["0", "2", "3"]);
}

#[test]
fn in_an_archive() {
    let object = fixtures::read("main_old.o");
    let binary = salvage(archive(&[("a.o", &object), ("b.o", &object[..100]), ("c.o", &object)]));
    assert_eq!(binary.images().len(), 2);
    assert_eq!(binary.damage()[0].path(), ["archive", r#"ELF object "b.o""#]);
}

#[test]
fn in_a_librarys_property_sets() {
    let file = fixtures::read("libk.dll");
    let record = offsets(&file, b"\x02\0\x04\0\0\0\0\0")[0];
    assert_survivors(patched(file, record + 80, &[0xff; 8]), &["1"]);
}

#[test]
fn in_a_librarys_range_of_code() {
    let file = fixtures::read("libk.dll");
    let record = offsets(&file, b"\x02\0\x04\0\0\0\0\0")[0];
    assert_survivors(patched(file, record + 56, &[0xff; 8]), &["1"]);
}

#[test]
fn in_a_librarys_zstd_header() {
    let file = fixtures::read("libk_old_compress.so");
    let frame = Binary::open(&file).unwrap().images().nth(1).unwrap().offset() as usize;
    assert_survivors(patched(file, frame + 4, &[0xff]), &["0", "2"]);
}

#[test]
fn a_host_file_that_is_cut_short_is_damaged() {
    for name in ["lib_old.o", "libk_old_compress.so", "libk_lld.so", "libk.dll", "coff_wrapper.obj"]
    {
        let file = fixtures::read(name);
        let whole = Binary::open(&file).unwrap();
        for size in (0..file.len()).step_by(97) {
            let cut = salvage(file[..size].to_vec());
            assert!(!cut.damage().is_empty() || codes(&cut) == codes(&whole), "{name} at {size}");
        }
    }
}

#[test]
fn a_bad_id_in_a_sections_name_is_placed_in_that_name() {
    for (name, kind) in [("main_old.o", "sycl"), ("coff_hip_rdc.obj", "hip")] {
        let file = fixtures::read(name);
        let id = offsets(&file, format!("{MAGIC}{kind}-").as_bytes())[0] + MAGIC.len();
        let dash = id + kind.len();
        for (place, byte) in [(id, b"\xff"), (dash, b"\0")] {
            let binary = salvage(patched(file.clone(), place, byte));
            assert_eq!(binary.damage()[0].offset(), place as u64, "{name}");
        }
    }
}
