//! The fuzz targets' checks, on their seeds and on a fixed sample of mutations, and findings that
//! have no other home.

use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use syclbin::Binary;
use syclbin::sycl::{List, State, SyclbinWriter};
use syclbin_runtime::select::{self, Verdict};
use syclbin_runtime::{CodeFile, DeviceInfo};
use syclbin_tests::checks::TARGETS;
use syclbin_tests::rewrite::written;
use syclbin_tests::synthetic::code::Contents;
use syclbin_tests::synthetic::spirv;

use crate::seeded;

#[test]
fn every_check_holds_for_its_seeds_and_their_mutations() {
    for target in TARGETS {
        let seeds = (target.seeds)();
        assert!(!seeds.is_empty(), "{} has no seeds", target.name);
        seeds.iter().for_each(|seed| (target.check)(seed));

        let byte = prop_oneof![Just(0), Just(0xff), any::<u8>()];
        let mutations = (any::<Index>(), vec((any::<Index>(), byte), 1..8));
        seeded::check(200, mutations, |(seed, changes)| {
            let mut input = seed.get(&seeds).clone();
            input.resize(input.len().max(1), 0);
            for (place, byte) in changes {
                *place.get_mut(&mut input) = byte;
            }
            (target.check)(&input);
        });
    }
}

#[test]
fn every_check_has_a_fuzz_program() {
    let programs = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../fuzz/src/bin")).unwrap();
    let mut found = Vec::from_iter(programs.map(|file| file.unwrap().file_name()));
    let mut expected = Vec::from_iter(TARGETS.iter().map(|target| format!("{}.rs", target.name)));
    found.sort();
    expected.sort();
    assert_eq!(found, Vec::from_iter(expected.iter().map(String::as_str)));
}

#[test]
fn a_file_that_shares_the_chosen_code_is_no_rival_in_either_order() {
    let file = |revisions: &[u8]| {
        let mut writer = SyclbinWriter::new(State::Object);
        for &revision in revisions {
            let code =
                spirv::module(&Contents { kernels: vec!["k"], revision, ..Contents::default() });
            writer.module(b"[SYCL/kernel names]\nk=1|1\n").image(List::Ir, b"", code);
        }
        CodeFile::new("file", Binary::open(written(|out| writer.write_bare(out))).unwrap())
    };
    let device = DeviceInfo::profile(&"pvc".parse().unwrap());
    let verdict = |files: [&[u8]; 2]| select::choose(&files.map(file), &device)[0].verdict;
    assert_eq!([verdict([&[0], &[0, 1]]), verdict([&[0, 1], &[0]])], [Verdict::Jit; 2]);
    assert_eq!(verdict([&[0], &[1]]), Verdict::Unusable);
}
