//! OffloadBinary versions 1 and 2.

use syclbin::offload::{
    EntryWriter, ImageKind, OffloadBinary, OffloadKind, OffloadWriter, Version,
};
use syclbin::payload::PayloadKind;
use syclbin::{Binary, ErrorKind, Format, Limits};
use syclbin_tests::fixtures;
use syclbin_tests::rewrite::written;
use syclbin_tests::synthetic::words;

const PTX: &[u8] = b".version 8.0\n.target sm_90\n";

pub(crate) fn pack<'a>(
    version: Version,
    entries: impl IntoIterator<Item = EntryWriter<'a>>,
) -> Vec<u8> {
    let mut writer = OffloadWriter::new(version);
    entries.into_iter().fold(&mut writer, OffloadWriter::entry);
    written(|out| writer.write_to(out))
}

fn ptx() -> EntryWriter<'static> {
    EntryWriter::new(ImageKind::PTX, OffloadKind::CUDA, PTX)
}

/// Laid out by hand from the format's description: a metadata entry, then an image of 3 bytes.
fn version_2() -> Vec<u8> {
    let header = words(&[0xad10_ff10, 2, 152, 0, 32, 0, 2, 0]);
    let metadata = words(&[8 << 16, 1, 112, 0, 1, 0, 144, 0, 0, 0]);
    let image = words(&[900 << 16 | 800, 0x80, 0, 0, 0, 0, 144, 0, 3, 0]);
    let string = words(&[137, 0, 139, 0, 3, 0]);
    [&header[..], &metadata, &image, &string, b"\0k\0a\0b\0\0", b"xyz\0\0\0\0\0"].concat()
}

#[test]
fn version_2_has_several_entries_and_counted_values() {
    let bytes = version_2();
    let binary = OffloadBinary::parse(&bytes).unwrap();
    assert_eq!((binary.version(), binary.size()), (Version::V2, 152));
    let [metadata, image] = Vec::from_iter(binary.entries().flatten())[..] else { panic!() };
    assert!(metadata.is_metadata() && !image.is_metadata());
    assert_eq!(metadata.string("k"), Ok(Some(&b"a\0b"[..])));
    assert_eq!(image.image(), b"xyz");
    assert_eq!(Binary::open(&bytes).unwrap().images().len(), 1);
}

#[test]
fn unknown_kinds_and_flags_are_kept() {
    let bytes = version_2();
    let entry = OffloadBinary::parse(&bytes).unwrap().entries().nth(1).unwrap().unwrap();
    assert_eq!((entry.image_kind().0, entry.offload_kind().0, entry.flags()), (800, 900, 0x80));
    assert_eq!(entry.image_kind().to_string(), "800 (unknown)");
    assert_eq!(entry.offload_kind().name(""), None);
}

#[test]
fn numbers_with_two_meanings_go_by_content() {
    assert_eq!(ImageKind::SPIRV, ImageKind::SYCLBIN_2025);
    let syclbin = fixtures::read("iota_input.syclbin");
    let spirv = Binary::open(&syclbin).unwrap().images().next().unwrap().stored().to_vec();
    let entry = EntryWriter::new(ImageKind(6), OffloadKind::SYCL, spirv);
    for (bytes, format) in
        [(syclbin, Format::Syclbin), (pack(Version::V1, [entry]), Format::OffloadBinary)]
    {
        assert_eq!(bytes[32..34], [6, 0]);
        let binary = Binary::open(bytes).unwrap();
        assert_eq!(binary.format(), Some(format));
        assert_eq!(binary.images().next().unwrap().kind(), Ok(PayloadKind::Spirv));
    }
    let models =
        [(3, ""), (4, "amdgcn-amd-amdhsa"), (4, "spirv64-amd-amdhsa"), (4, "spir64"), (5, "")];
    let names = models.map(|(kind, triple)| OffloadKind(kind).name(triple).unwrap());
    assert_eq!(names, ["hip", "hip", "hip", "sycl", "sycl"]);
}

#[test]
fn the_last_of_two_equal_keys_wins() {
    for version in [Version::V1, Version::V2] {
        let bytes =
            pack(version, [ptx().string("arch", "a").string("arch", "b").string("arches", "c")]);
        let entry = OffloadBinary::parse(&bytes).unwrap().entries().next().unwrap().unwrap();
        assert_eq!(entry.string("arch"), Ok(Some(&b"b"[..])));
        assert_eq!(entry.string("arc"), Ok(None));
        assert_eq!(entry.strings().count(), 3);
    }
}

#[test]
fn a_run_may_mix_versions_and_hold_zeros() {
    let run = [pack(Version::V1, [ptx(), ptx()]), vec![0; 24], pack(Version::V2, [ptx(), ptx()])]
        .concat();
    let versions = OffloadBinary::parse_run(&run).map(|binary| binary.unwrap().version().number());
    assert_eq!(Vec::from_iter(versions), [1, 1, 2]);
    assert_eq!(Binary::open(&run).unwrap().images().len(), 4);

    let followed = [&run[..], b"something else"].concat();
    let error = OffloadBinary::parse_run(&followed).last().unwrap().unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Malformed, run.len() as u64));
}

#[test]
fn nesting_is_followed_down_to_the_limit() {
    let wrap =
        |inner, _| pack(Version::V2, [EntryWriter::new(ImageKind::NONE, OffloadKind::SYCL, inner)]);
    let nested = (0..4).fold(PTX.to_vec(), wrap);
    let open = |depth| Binary::salvage(&nested, Limits::default().with_depth(depth)).intact();
    assert_eq!(open(4).unwrap().images().next().unwrap().stored(), PTX);
    let error = open(3).unwrap_err();
    assert_eq!(
        (error.kind(), error.offset(), error.path().len()),
        (ErrorKind::LimitExceeded, 3 * 72, 3)
    );
}

#[test]
fn the_symbols_string_lists_kernels_in_either_form() {
    let counted = [words(&[2, 20, 1, 22, 2]), b"a\0bc\0".to_vec()].concat();
    for symbols in [counted, b"a\nbc\n".to_vec()] {
        let binary = Binary::open(pack(Version::V2, [ptx().string("symbols", symbols)])).unwrap();
        assert!(
            binary.images().next().unwrap().properties().unwrap().kernel_names().eq(["a", "bc"])
        );
    }
}

#[test]
fn damage_is_named_with_its_offset() {
    for (at, value, kind, offset, words) in [
        (8, 8, ErrorKind::Malformed, 8, "no room for the header"),
        (8, u64::MAX, ErrorKind::OutOfBounds, 152, "truncated"),
        (16, 8, ErrorKind::Malformed, 16, "overlap the header"),
        (24, u64::MAX, ErrorKind::OutOfBounds, 32, "entries"),
        (48, u64::MAX, ErrorKind::OutOfBounds, 32, "string list"),
        (96, u64::MAX, ErrorKind::OutOfBounds, 72, "the entry's image"),
        (112, 152, ErrorKind::OutOfBounds, 152, "a string's key"),
        (128, 99, ErrorKind::OutOfBounds, 112, "a string's value"),
    ] {
        let mut bytes = version_2();
        bytes[at..at + 8].copy_from_slice(&value.to_le_bytes());
        let error = Binary::open(bytes).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (kind, offset), "{error}");
        assert!(error.message().contains(words), "{error}");
    }
}

#[test]
fn version_3_is_refused_by_name() {
    let mut bytes = fixtures::read("one.offload");
    bytes[4] = 3;
    let error = Binary::open(&bytes).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Unsupported, 4));
    assert!(error.message().starts_with("OffloadBinary version 3 is not supported"));
}

#[test]
fn a_broken_list_of_symbols_is_blamed_where_it_lies() {
    let symbols = words(&[1, 12, 0xdead]);
    let bytes = pack(Version::V2, [ptx().string("symbols", &symbols[..])]);
    let start = syclbin_tests::assemble::offsets(&bytes, &symbols)[0];
    assert_eq!(Binary::open(bytes).unwrap_err().offset(), start as u64 + 12);
}
