use syclbin::{Binary, ErrorKind, Format};
use syclbin_tests::assemble::{archive, elf_object};
use syclbin_tests::fixtures;

use super::{codes, kernels, path};

fn open(name: &str) -> Binary<'static> {
    Binary::open(fixtures::read(name)).unwrap()
}

#[test]
fn an_image_names_its_member_and_section() {
    let old = r#"section "__CLANG_OFFLOAD_BUNDLE__sycl-spir64-unknown-unknown""#;
    let last = |name| path(open(name).images().last().unwrap());
    assert_eq!(last("lib_old.a"), ["archive", r#"ELF object "main_old.o""#, old]);
    assert_eq!(
        last("lib_new.a"),
        ["archive", r#"ELF object "main_new.o""#, r#"section ".llvm.offloading""#, "OffloadBinary"]
    );
}

#[test]
fn code_is_unlinked_until_the_device_link() {
    for (name, format, is_unlinked) in [
        ("lib_old.o", Format::ElfObject, true),
        ("lib_new.o", Format::ElfObject, true),
        ("coff_hip_rdc.obj", Format::CoffObject, true),
        ("coff_offloading.obj", Format::CoffObject, true),
        ("lib_linked.o", Format::ElfObject, false),
        ("coff_wrapper.obj", Format::CoffObject, false),
        ("hip_host.o", Format::ElfObject, false),
    ] {
        let binary = open(name);
        assert_eq!(binary.format(), Some(format), "{name}");
        assert_eq!(binary.images().next().unwrap().is_unlinked(), is_unlinked, "{name}");
    }
}

#[test]
fn members_are_read_at_any_alignment() {
    for name in
        ["lib_old.o", "lib_new.o", "lib_linked.o", "coff_offloading.obj", "coff_wrapper.obj"]
    {
        for shift in 0..8 {
            let filler = vec![b'x'; shift];
            let file =
                [&filler[..], &archive(&[("x", &filler), ("o", &fixtures::read(name))])].concat();
            assert!(codes(&Binary::open(&file[shift..]).unwrap()) == codes(&open(name)), "{name}");
        }
    }
}

#[test]
fn a_coff_object_holds_what_was_embedded() {
    assert_eq!(codes(&open("coff_offloading.obj")), codes(&open("three.offload")));
}

#[test]
fn padding_between_offload_binaries_is_skipped() {
    let one = fixtures::read("one.offload");
    let section = [&[][..], &one, &one, &[]].join(&[0; 24][..]);
    let binary = Binary::open(elf_object(&[(".llvm.offloading", &section)])).unwrap();
    assert_eq!(codes(&binary), ["twice_gfx90a.hsaco"; 2].map(fixtures::read));
}

#[test]
fn kernels_are_read_from_llvm_ir() {
    for (name, expected) in [
        ("lib_new.o", &["_ZTS5Scale", "_ZTS5Shift"][..]),
        ("coff_hip_rdc.obj", &["twice"]),
        ("twice_sm_80.bc", &["twice"]),
        ("hip_text.ll", &["twice"]),
    ] {
        assert_eq!(kernels(open(name).images().next().unwrap()), expected, "{name}");
    }
}

#[test]
fn bitcode_that_a_partial_link_joined_has_the_kernels_of_both() {
    let joined = ["lib_old.o", "main_old.o"].map(|name| codes(&open(name)).concat()).concat();
    let symbols = fixtures::symbols(&joined).unwrap().unwrap();
    let names = Vec::from_iter(symbols.kernels().iter().map(|kernel| kernel.name()));
    assert_eq!(names, ["_ZTS5Scale", "_ZTS5Shift", "_ZTS4Fill"]);
}

#[test]
fn bitcode_with_any_byte_changed_never_panics_and_is_sometimes_refused() {
    let code = fixtures::read("twice_sm_80.bc");
    let refused = (4..code.len()).filter(|&offset| {
        let mut changed = code.clone();
        changed[offset] ^= 0xff;
        fixtures::symbols(&changed).is_err()
    });
    assert!(refused.count() > 0);
}

#[test]
fn a_thin_archive_is_refused_with_advice() {
    let error = Binary::open(b"!<thin>\n").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.message().contains("open those files"), "{error}");
}
