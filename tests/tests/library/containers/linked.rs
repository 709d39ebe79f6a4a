use syclbin::{Binary, ErrorKind, Format, Release};
use syclbin_tests::assemble::{offsets, patched};
use syclbin_tests::fixtures;

use super::{codes, kernels, salvage};

fn open(name: &str) -> Binary<'static> {
    Binary::open(fixtures::read(name)).unwrap()
}

/// All that is recovered of each image.
fn recovered(binary: &Binary<'_>) -> Vec<String> {
    let images = binary.images().map(|image| {
        let text = String::from_utf8_lossy(image.property_text().text());
        format!("{:?} {:?} {text}", image.labels().unwrap(), image.read().unwrap())
    });
    images.collect()
}

#[test]
fn stripping_and_compression_lose_nothing() {
    for (plain, other) in [
        ("libk_old.so", "libk_old_stripped.so"),
        ("libk_old.so", "libk_old_compress.so"),
        ("libk_new.so", "libk_new_stripped.so"),
    ] {
        assert_eq!(open(other).images().len(), 3);
        assert!(recovered(&open(plain)) == recovered(&open(other)), "{other}");
    }
}

#[test]
fn images_outlive_the_section_table() {
    for name in ["libk_old_compress.so", "libk_new.so", "libk_lld.so", "app_old"] {
        let bare = patched(patched(fixtures::read(name), 40, &[0; 8]), 60, &[0; 4]);
        assert!(recovered(&Binary::open(bare).unwrap()) == recovered(&open(name)), "{name}");
    }
}

#[test]
fn addresses_that_are_only_in_relocations_are_followed() {
    let binary = open("libk_lld.so");
    assert_eq!(Vec::from_iter(binary.images().map(kernels)), [["_ZTS5Shift"], ["_ZTS5Scale"]]);
    for image in binary.images() {
        assert!(image.members()[0].symbols().unwrap().kernel(&kernels(image)[0]).is_some());
        assert!(image.labels().unwrap().compile_options.unwrap().contains("large-GRF"));
    }
}

#[test]
fn windows_files_hold_what_was_wrapped() {
    let source = codes(&open("libk_old.so"));
    for (name, format) in [("libk.dll", Format::Pe), ("coff_wrapper.obj", Format::CoffObject)] {
        let binary = open(name);
        assert_eq!(binary.format(), Some(format));
        assert!(codes(&binary).iter().eq([&source[2], &source[0]]), "{name}");
        let first = binary.images().next().unwrap();
        assert_eq!(kernels(first), ["_ZTS5Scale", "_ZTS5Shift"]);
        assert_eq!(first.labels().unwrap().compile_options.as_deref(), Some("-g"));
        let needs = first.requirements(&first.properties().unwrap()).unwrap();
        assert_eq!(needs.aspects[0].to_string(), "fp64");
    }
}

#[test]
fn version_3_records_read_like_version_2() {
    // A DLL's pointers are stored whole, so its records can simply move up.
    let mut file = fixtures::read("libk.dll");
    let [first, _] = offsets(&file, b"\x02\0\x04\0\0\0\0\0")[..] else { panic!("two records") };
    let shorten = |record: &[u8]| [&[3], &record[1..32], &record[48..]].concat();
    let records = Vec::from_iter(file[first..][..2 * 96].chunks(96).flat_map(shorten));
    file = patched(file, first, &records);
    let binary = Binary::open(file).unwrap();
    assert!(recovered(&binary) == recovered(&open("libk.dll")));
    assert_eq!(
        [open("libk.dll").release(), binary.release()],
        [Release::V2025_3, Release::V2026_0].map(Some)
    );
}

#[test]
fn without_a_descriptor_the_table_of_images_gives_the_code() {
    let mut file = fixtures::read("libk_old_compress.so");
    for record in offsets(&file, b"\x02\0\x04\x04\0\0\0\0") {
        file[record] = 9;
    }
    let binary = Binary::open(file).unwrap();
    assert!(codes(&binary) == codes(&open("libk_old.so")));
    assert!(binary.images().all(|image| image.property_text().text().is_empty()));
}

#[test]
fn a_link_that_keeps_one_models_code_may_drop_the_others() {
    for (name, lost) in
        [("hostlink-lost-omp.so", "__omp_offloading_"), ("hostlink-lost-sycl.so", "Scale, Shift")]
    {
        let binary = salvage(fixtures::case(name));
        let [error] = binary.damage() else { panic!("{name}: {:?}", binary.damage()) };
        assert_eq!(error.kind(), ErrorKind::DroppedCode);
        assert!(error.message().contains(&format!("the code of {lost}")), "{error}");
        assert_eq!(binary.images().len(), 1, "{name}");
    }
}
