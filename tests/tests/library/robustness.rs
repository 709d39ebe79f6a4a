//! Files at any address, cut anywhere, and of any shape.

use proptest::collection::vec;
use proptest::prelude::any;
use syclbin::offload::OffloadBinary;
use syclbin::sycl::Syclbin;
use syclbin::validate::{self, Severity};
use syclbin::{Binary, Limits};
use syclbin_tests::synthetic::Program;
use syclbin_tests::{checks, fixtures};

use crate::seeded;

#[test]
fn every_real_file_reads_the_same_at_any_alignment() {
    let read = |bytes: &[u8]| {
        let binary = Binary::open(bytes).unwrap();
        let images = binary
            .images()
            .map(|image| (image.offset(), image.archs(), image.members()[0].symbols().cloned()));
        (Vec::from_iter(images), validate::check(&binary))
    };
    for name in fixtures::ending_in("") {
        let bytes = fixtures::read(&name);
        let expected = read(&bytes);
        for shift in 1..8 {
            let shifted = [&[0; 8][..shift], &bytes].concat();
            assert_eq!(read(&shifted[shift..]), expected, "{name} at {shift}");
        }
    }
}

/// An envelope states its size, so no cut goes unnoticed.
fn assert_every_cut_is_an_error(bytes: &[u8]) {
    for length in 0..bytes.len() {
        let cut = &bytes[..length];
        assert!(OffloadBinary::parse(cut).is_err() && Syclbin::parse(cut).is_err());
        let error = Binary::open(cut).unwrap_err();
        assert!(error.offset() <= length as u64, "{error} in {length} bytes");
    }
}

#[test]
fn every_truncation_of_a_real_file_is_an_error() {
    for name in ["iota_gen_fat", "multi_per_kernel", "dead_args_resaved_2026", "empty"] {
        assert_every_cut_is_an_error(&fixtures::read(&format!("{name}.syclbin")));
    }
    assert_every_cut_is_an_error(&fixtures::read("one.offload"));
}

#[test]
fn every_truncation_of_a_generated_file_is_an_error() {
    seeded::check(16, seeded::generated::<Program>(), |program| {
        assert_every_cut_is_an_error(&program.to_bytes());
    });
}

#[test]
fn what_is_left_of_a_cut_file_can_be_walked() {
    let bytes = fixtures::read("export_pvc_dg2.syclbin");
    for length in 0..bytes.len() {
        checks::containers(&bytes[..length]);
    }
    let cut = Binary::salvage(&bytes[..bytes.len() - 100], Limits::default());
    assert_eq!((cut.damage().len(), cut.images().len()), (1, 1));
}

#[test]
fn every_truncation_of_real_code_is_read_or_refused() {
    for name in ["twice_sm_80.ptx", "twice_gfx90a.hsaco", "twice_cuda13.fatbin"] {
        let bytes = fixtures::read(name);
        (0..bytes.len()).for_each(|length| checks::payloads(&bytes[..length]));
    }
}

#[test]
fn generated_files_read_back_as_they_were_written() {
    // Small bytes make for short strings and so for more of them; odd ones continue a list.
    let byte = proptest::prop_oneof![any::<u8>(), (0..8_u8), (b'0'..b'~')];
    seeded::check(1000, vec(byte, 0..400), |bytes| checks::write_read(&bytes));
}

#[test]
fn generated_programs_have_no_errors() {
    seeded::check(300, seeded::generated::<Program>(), |program| {
        let findings = validate::check(&Binary::open(program.to_bytes()).unwrap());
        assert!(findings.iter().all(|found| found.severity() == Severity::Warning), "{findings:?}");
    });
}
