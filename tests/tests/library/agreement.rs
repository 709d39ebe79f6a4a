//! The commands' answers about one file are those of one set of rules.

use syclbin::Binary;
use syclbin::target::Arch;
use syclbin_tests::checks::agreement;
use syclbin_tests::fixtures;
use syclbin_tests::synthetic::Program;

use crate::seeded;

/// A file's own architectures, where most is at stake, and `others`.
fn check(bytes: &[u8], others: &[Arch]) {
    let binary = Binary::open(bytes).unwrap();
    let mut archs = Vec::from_iter(binary.images().flat_map(|image| image.archs().unwrap()));
    archs.extend_from_slice(others);
    archs.sort();
    archs.dedup();
    archs.iter().for_each(|arch| agreement(bytes.to_vec(), arch));
}

#[test]
fn the_commands_agree_on_generated_files() {
    seeded::check(200, seeded::generated::<(Arch, Program)>(), |(other, program)| {
        check(&program.to_bytes(), &[other]);
    });
}

#[test]
fn the_commands_agree_on_real_files() {
    let others = ["acm_g11", "dg2", "bmg_g21", "sm_75", "sm_120", "x86_64"]
        .map(|name| name.parse().unwrap());
    let cases = [
        "fat2.syclbin",
        "ie.syclbin",
        "member-absent-1.o",
        "member-hidden-1.fatbin",
        "rdc2.fatbin",
        "rtc_features_object_2026.syclbin",
        "saxpy_ocloc26.ar",
        "sm_100f.ptx",
        "twin.ptx",
    ];
    let files = fixtures::ending_in(".syclbin").into_iter().map(|name| fixtures::read(&name));
    files.chain(cases.map(fixtures::case)).for_each(|bytes| check(&bytes, &others));
}
