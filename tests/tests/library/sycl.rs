//! SYCLBIN version 1, wrapped or bare, and the versions that are refused.

use syclbin::offload::{EntryWriter, ImageKind, OffloadKind, Version};
use syclbin::sycl::{List, State, Syclbin};
use syclbin::{Binary, ErrorKind, Format, Limits, Release};
use syclbin_tests::fixtures;

use crate::offload::pack;

/// A real file of one module and one IR image, without its envelope.
fn bare() -> Vec<u8> {
    fixtures::read("iota_input.syclbin").split_off(80)
}

#[test]
fn a_bare_file_reads_like_a_wrapped_one() {
    for bytes in [bare(), fixtures::read("iota_input.syclbin")] {
        let file = Syclbin::parse(&bytes).unwrap();
        assert_eq!((file.version(), file.state()), (1, Ok(State::Input)));
        let image = file.modules().next().unwrap().unwrap().images(List::Ir).next().unwrap();
        assert_eq!(image.unwrap().payload().unwrap().len(), 1148);

        let binary = Binary::open(&bytes).unwrap();
        assert_eq!(
            (binary.format(), binary.release()),
            (Some(Format::Syclbin), Some(Release::V2025_3))
        );
    }
}

#[test]
fn both_proposals_for_version_2_are_refused_by_name() {
    let entry = |kind| EntryWriter::new(kind, OffloadKind::SYCL, b"[set]\n");
    for (entry, proposal) in [
        (entry(ImageKind::SYCLBIN).string("role", "global_metadata"), "A"),
        (entry(ImageKind::SYCLBIN).string("sycl_format_version", "2"), "A"),
        (entry(ImageKind::NONE).flags(1).string("SYCLBIN/global metadata", ""), "B"),
        (entry(ImageKind::SPIRV).string("syclbin_abstract_module_id", "0"), "B"),
    ] {
        let bytes = pack(Version::V2, [entry.clone(), entry]);
        let binary = Binary::salvage(&bytes, Limits::default());
        assert_eq!(binary.damage().len(), 1);
        for error in [&binary.damage()[0], &Syclbin::parse(&bytes).unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(
                error.message().starts_with(&format!("SYCLBIN version 2, proposal {proposal}"))
            );
        }
    }
}

#[test]
fn damage_is_named_with_its_offset() {
    for (at, kind, offset, words) in [
        (4, ErrorKind::Unsupported, 4, "SYCLBIN version 4294967295"),
        (8, ErrorKind::OutOfBounds, 56, "abstract modules"),
        (12, ErrorKind::OutOfBounds, 88, "IR modules"),
        (16, ErrorKind::OutOfBounds, 120, "native images"),
        (24, ErrorKind::OutOfBounds, 120, "the metadata table"),
        (32, ErrorKind::OutOfBounds, 480, "the binary table"),
        (48, ErrorKind::OutOfBounds, 40, "a metadata blob"),
        (64, ErrorKind::OutOfBounds, 56, "a metadata blob"),
        (76, ErrorKind::OutOfBounds, 72, "names IR module 4294967295"),
        (80, ErrorKind::OutOfBounds, 80, "names native image"),
        (92, ErrorKind::OutOfBounds, 88, "a metadata blob"),
        (116, ErrorKind::OutOfBounds, 104, "a payload"),
    ] {
        let mut bytes = bare();
        bytes[at..at + 4].fill(0xff);
        for error in [Syclbin::parse(&bytes).unwrap_err(), Binary::open(&bytes).unwrap_err()] {
            assert_eq!((error.kind(), error.offset()), (kind, offset), "{error}");
            assert!(error.message().contains(words), "{error}");
        }
    }
}

#[test]
fn a_damaged_magic_is_not_taken_for_a_plain_image() {
    let mut bytes = fixtures::read("iota_input.syclbin");
    bytes[80] = b'X';
    let error = Binary::open(bytes).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Malformed, 80));
}

#[test]
fn a_damaged_image_hides_no_other() {
    let mut bytes = fixtures::read("saxpy_pvc_dg2_spir64.syclbin");
    let first_image = 80 + 56 + 3 * 32;
    bytes[first_image + 24..][..8].fill(0xff);
    let binary = Binary::salvage(bytes, Limits::default());
    assert_eq!((binary.damage().len(), binary.images().len()), (1, 2));
}

#[test]
fn other_files_are_named_as_what_they_are() {
    for (bytes, words) in [
        (&b""[..], "the file is empty"),
        (b"int main() {}\n", "a text file"),
        (b"\x89PNG\r\n\x1a\n", "a png file"),
        (b"\x01\x02\x03\x04\x05", "starts with [01, 02, 03, 04]"),
    ] {
        let error = Binary::open(bytes).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnknownFormat);
        assert!(error.message().contains(words), "{error}");
    }
}
