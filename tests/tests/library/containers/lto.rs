//! Objects for link-time optimisation.

use syclbin::{Binary, ErrorKind, Format};
use syclbin_tests::assemble::archive;
use syclbin_tests::fixtures::{self, case};

use super::{codes, kernels, path, salvage};

fn all_kernels(binary: &Binary<'_>) -> Vec<String> {
    binary.images().flat_map(kernels).collect()
}

#[test]
fn the_device_code_of_each_model_is_read_from_bitcode() {
    for (name, section, kernel, is_unlinked) in [
        ("lto-hip-1.o", ".hip_fatbin", "_Z4fillPii", false),
        ("lto-thin-hip.o", ".hip_fatbin", "_Z4fillPii", false),
        ("lto-cuda.o", ".nv_fatbin", "twice", false),
        ("lto-embedded-1.o", ".llvm.offloading", "__omp_offloading_fe00_9f62d2_main_l2", true),
        ("lto-sycl.o", ".llvm.offloading", "_ZTS4Tiny", true),
    ] {
        let binary = Binary::open(case(name)).unwrap();
        assert_eq!(binary.format(), Some(Format::BitcodeObject), "{name}");
        assert_eq!(all_kernels(&binary), [kernel], "{name}");
        let image = binary.images().next().unwrap();
        assert_eq!(path(image)[1], format!("section {section:?}"));
        assert_eq!(image.is_unlinked(), is_unlinked, "{name}");
        assert_eq!(image.is_compressed(), name == "lto-thin-hip.o", "{name}");
    }
}

#[test]
fn the_code_is_what_the_compiler_was_given() {
    let binary = Binary::open(case("lto-cuda.o")).unwrap();
    assert_eq!(codes(&binary), [fixtures::read("twice_cuda13.fatbin")]);
}

#[test]
fn archives_and_joined_modules_hide_none() {
    let library = Binary::open(case("lto-hip-1.a")).unwrap();
    assert_eq!(all_kernels(&library), ["_Z4fillPii", "bump"]);
    assert_eq!(library.images().next().unwrap().archs().unwrap()[0].to_string(), "gfx90a");

    let joined = Binary::open([case("lto-cuda.o"), case("lto-hip-1.o")].concat()).unwrap();
    assert_eq!(all_kernels(&joined), ["twice", "_Z4fillPii"]);
}

#[test]
fn a_fat_object_has_its_code_once() {
    assert_eq!(all_kernels(&Binary::open(case("lto-fat-hip.o")).unwrap().search()), ["_Z4fillPii"]);
}

#[test]
fn device_code_that_cannot_be_read_is_an_error() {
    for (name, cause) in [
        ("gcc-offload.o", "GCC's own IR"),
        ("gcc-lto-asm.o", "__cudaRegisterFatBinary"),
        ("lto-asm.o", "__cudaRegisterFatBinary"),
    ] {
        for file in [case(name), archive(&[("a.o", &case(name))])] {
            let error = Binary::open(file).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.message().contains(cause), "{error}");
        }
    }
}

#[test]
fn a_cut_object_never_passes_for_one_without_device_code() {
    let object = case("lto-hip-1.o");
    for size in (100..object.len()).step_by(97) {
        let binary = salvage(archive(&[("a.o", &object[..size])]));
        let is_read = binary.images().any(|image| image.kernel_names(&Default::default()).is_ok());
        let is_refused = binary.images().any(|image| image.interface().is_err());
        assert!(is_read || is_refused || !binary.damage().is_empty(), "{size} bytes");
    }
}

#[test]
fn a_bundle_with_the_hosts_bitcode_is_an_object() {
    let unlinked =
        |file| Vec::from_iter(Binary::open(file).unwrap().images().map(|it| it.is_unlinked()));
    assert_eq!(unlinked(fixtures::case("lto-icx.o")), [true]);
    assert_eq!(unlinked(fixtures::read("hip_plain.hipfb")), [false; 2]);
}
