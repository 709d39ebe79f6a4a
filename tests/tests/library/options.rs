//! Build options: their effect, and their spelling for each driver.

use syclbin::Binary;
use syclbin::options::{Api, BuildOptions, Driver};
use syclbin::properties::BuildHints;
use syclbin_tests::fixtures;

fn recorded(case: &str) -> BuildOptions {
    let binary = Binary::open(fixtures::case(case)).unwrap();
    let image = binary.images().next().unwrap();
    BuildOptions::of(image, &image.properties().unwrap()).unwrap()
}

fn typed(compile: &str) -> BuildOptions {
    BuildOptions::new(compile, "", BuildHints::default())
}

fn hinted(change: impl FnOnce(&mut BuildHints)) -> BuildOptions {
    let mut hints = BuildHints::default();
    change(&mut hints);
    BuildOptions::new("", "", hints)
}

fn on(options: &BuildOptions, api: Api, arch: &str) -> String {
    options.for_build(Driver::new(api, Some(&arch.parse().unwrap())))
}

#[test]
fn recorded_options_reach_the_driver_in_its_own_spelling() {
    let cpu = |case| on(&recorded(case), Api::OpenCl, "x86_64");
    assert_eq!(cpu("libdaz.so"), "-cl-denorms-are-zero");
    assert_eq!(cpu("link_opt"), "-cl-denorms-are-zero");
    assert_eq!(cpu("prec_div"), "-cl-fp32-correctly-rounded-divide-sqrt");
    assert_eq!(
        on(&recorded("prec_div"), Api::LevelZero, "pvc"),
        "-ze-intel-enable-auto-large-GRF-mode -ze-fp32-correctly-rounded-divide-sqrt -ze-opt-level=2"
    );
}

#[test]
fn options_for_other_tools_and_devices_are_left_out() {
    let options = typed(
        "-device pvc,dg2 -device_options dg2 '-doubleGRF -g' -options \"-cl-mad-enable -D N=2\" \
         -ftarget-compile-fast -options -cl-intel-greater-than-4GB-buffer-required",
    );
    assert_eq!(on(&options, Api::OpenCl, "x86_64"), "-cl-mad-enable -D N=2");
    assert_eq!(
        on(&options, Api::OpenCl, "acm_g11"),
        "-doubleGRF -g -cl-mad-enable -D N=2 -igc_opts 'PartitionUnit=1,SubroutineThreshold=50000' \
         -cl-intel-greater-than-4GB-buffer-required"
    );
}

#[test]
fn an_option_can_change_results_unless_it_is_known_to_only_tune() {
    assert!(recorded("link_opt").affecting_results().eq(["-cl-denorms-are-zero"]));
    assert!(recorded("link_opt").tuning().eq(["-ze-intel-enable-auto-large-GRF-mode"]));
    let options = typed("-g -device pvc -new-option 3 -ftarget-register-alloc-mode=pvc:-odd");
    assert!(options.affecting_results().eq(["-new-option 3", "-odd"]));
}

#[test]
fn hints_become_options() {
    let level = |api, level| on(&hinted(|hints| hints.opt_level = Some(level)), api, "pvc");
    assert_eq!([level(Api::OpenCl, 0), level(Api::OpenCl, 2)], ["-cl-opt-disable", ""]);
    assert_eq!(level(Api::LevelZero, 0), "-ze-opt-disable");
    assert_eq!(level(Api::LevelZero, 3), "-ze-opt-level=2");
    let large = hinted(|hints| hints.register_file_size = Some(256));
    assert_eq!(on(&large, Api::OpenCl, "pvc"), "-ze-opt-large-register-file");
    assert_eq!(on(&large, Api::OpenCl, "x86_64"), "");
    let esimd = hinted(|hints| {
        (hints.esimd, hints.opt_level, hints.register_file_size) = (true, Some(0), Some(256));
    });
    assert_eq!(on(&esimd, Api::LevelZero, "pvc"), "-vc-codegen -disable-finalizer-msg -doubleGRF");
}

#[test]
fn a_link_on_an_opencl_gpu_repeats_the_compile_options() {
    let images = [recorded("link_opt"), hinted(|hints| hints.register_file_size = Some(256))];
    let link = |api, arch: &str| {
        BuildOptions::for_link(&images, Driver::new(api, Some(&arch.parse().unwrap())))
    };
    assert_eq!(link(Api::OpenCl, "dg2"), "-cl-denorms-are-zero -ze-opt-large-register-file");
    assert_eq!(link(Api::OpenCl, "x86_64"), "-cl-denorms-are-zero");
    assert_eq!(link(Api::LevelZero, "dg2"), "");
}
