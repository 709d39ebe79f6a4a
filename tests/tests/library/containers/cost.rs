//! Small files that ask for much work are refused, by the name of the limit.

use allocation_counter::measure;
use syclbin::payload::Payload;
use syclbin::properties::{ByteArray, PropertySets, sets};
use syclbin::validate::{self, Code};
use syclbin::{Binary, ErrorKind, Limits, Release};
use syclbin_tests::assemble::{self, Method, bundle, compressed, patched, words};
use syclbin_tests::fixtures::case;
use syclbin_tests::synthetic::elf::Elf;

use super::{PVC, salvage};

/// The messages of a file that passes a limit, and whose check takes less than `memory` bytes.
#[track_caller]
fn refusal(file: &[u8], limits: Limits, memory: u64) -> String {
    let mut findings = Vec::new();
    let cost = measure(|| findings = validate::check(&Binary::salvage(file, limits)));
    assert!(cost.bytes_max < memory, "{cost:?}");
    findings.retain(|finding| finding.code() == Code::LimitExceeded);
    assert!(!findings.is_empty());
    findings.iter().map(|finding| finding.message()).collect()
}

fn packed(code: &[u8]) -> Vec<u8> {
    compressed(3, Method::Zstd, &bundle(&[(PVC, code)]))
}

#[test]
fn millions_of_entries_are_refused_before_any_is_read() {
    let (file, limits) = (case("entries.hipfb"), Limits::default());
    assert!(refusal(&file, limits, 1 << 20).contains("max-expanded"));
    assert!(refusal(&file, limits.with_expanded_size(1 << 30), 200 << 20).contains("max-entries"));
}

#[test]
fn the_entries_of_every_container_count() {
    const COUNT: usize = 20_000;
    let offload = assemble::offload_binary(b"code");
    for many in [
        bundle(&[(PVC, &b"code"[..]); COUNT]),
        offload.repeat(COUNT),
        assemble::syclbin_of_repeats(COUNT, "", b"code"),
        assemble::archive(&[("a.o", &b""[..]); COUNT]),
    ] {
        assert_eq!(salvage(many.clone()).damage(), []);
        let file = packed(&many);
        assert!(refusal(&file, Limits::default(), 16 << 20).contains("max-entries"));
        assert_eq!(Binary::salvage(&file, Limits::default().with_entries(100_000)).damage(), []);
    }
}

#[test]
fn a_small_bundle_may_not_expand_to_gigabytes() {
    let file = patched(packed(&[0; 1 << 20]), 16, &words(&[3 << 30]));
    assert!(refusal(&file, Limits::default(), 1 << 20).contains("max-expanded"));
}

#[test]
fn many_medium_bundles_share_what_the_file_may_expand_to() {
    let file = packed(&vec![0; 20 << 20]).repeat(20);
    assert!(refusal(&file, Limits::default(), 64 << 20).contains("max-expanded"));
}

#[test]
fn a_larger_file_may_expand_further_unless_a_size_is_set() {
    let limits = Limits::default();
    assert_eq!(limits.expanded_size_for(0), 32 << 20);
    assert_eq!(limits.expanded_size_for(4 << 20), (1024 + 32) << 20);
    assert_eq!(limits.expanded_size_for(u64::MAX), 16 << 30);
    assert_eq!(limits.with_expanded_size(3 << 30).expanded_size_for(0), 3 << 30);
}

#[test]
fn compressed_properties_count_as_entries() {
    let text = format!("[SYCL/kernel names]\n{}", "k=1|1\n".repeat(1 << 20));
    let file = packed(&assemble::syclbin_of_repeats(1, &text, b"code"));
    assert!(refusal(&file, Limits::default(), 16 << 20).contains("max-entries"));
}

#[test]
fn only_so_many_errors_are_listed() {
    let binary = salvage(bundle(&[("no ID", &b"code"[..]); 5000]));
    let (last, listed) = binary.damage().split_last().unwrap();
    assert_eq!((listed.len(), last.kind()), (1000, ErrorKind::LimitExceeded));
}

#[test]
fn many_findings_of_one_code_hide_none_of_another() {
    let mut entries = vec![(PVC, &b"mystery"[..]); 5000];
    entries.push((PVC, b"\x03\x02\x23\x07"));
    let findings = validate::check(&salvage(bundle(&entries)));
    let count = |code| findings.iter().filter(|finding| finding.code() == code).count();
    assert_eq!([Code::UnknownPayload, Code::OutOfBounds].map(count), [1001, 1]);
    assert!(findings[1000].message().contains("past the limit of 1000"));
}

const PTX: &str = ".version 8.0\n.target sm_80\n";

/// A fatbin of `count` members, each this PTX in a zstd stream.
fn fatbin(ptx: &str, count: usize) -> Vec<u8> {
    let stream = zstd::bulk::compress(ptx.as_bytes(), 1).unwrap();
    let padded = stream.len().next_multiple_of(8);
    let header = words(&[64 << 32 | 1, padded, stream.len(), 80 << 32, 0, 0x8000, 0, ptx.len()]);
    let member = [header, stream.clone(), vec![0; padded - stream.len()]].concat();
    [words(&[0x10_0001_ba55_ed50, member.len() * count]), member.repeat(count)].concat()
}

#[test]
fn the_members_of_all_fatbins_share_the_limits() {
    let ptx = PTX.to_owned() + &" ".repeat(1 << 20);
    let object = |fatbins: &[u8]| assemble::elf_object(&[(".nv_fatbin", fatbins)]);
    let limits = Limits::default().with_expanded_size(3 << 20);
    assert_eq!(validate::check(&Binary::salvage(fatbin(&ptx, 2), limits)), []);
    for file in [fatbin(&ptx, 3), object(&fatbin(&ptx, 1).repeat(3))] {
        assert!(refusal(&file, limits, 8 << 20).contains("max-expanded"));
        assert_eq!(validate::check(&salvage(file)), []);
    }
    let error = Payload::new(&fatbin(&ptx, 100)).members().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
}

#[test]
fn compressed_code_may_not_hold_millions_of_kernels() {
    let ptx = |size: usize| PTX.to_owned() + &".entry k() {}\n".repeat(size / 14);
    let named = |count| {
        PTX.to_owned() + &String::from_iter((0..count).map(|n| format!(".entry k{n}() {{}}\n")))
    };
    for code in [ptx(16 << 20), named(50_000)] {
        for file in [packed(code.as_bytes()), fatbin(&code, 1)] {
            let binary = salvage(file);
            let error = binary.images().next().unwrap().interface().unwrap_err();
            assert!(error.message().contains("max-entries"), "{error}");
        }
    }
}

#[test]
fn dense_yaml_counts_by_its_nodes() {
    let damage = |item: &str| {
        let text = format!("other: [{}]", item.repeat((4 << 20) / item.len()));
        let code = Elf { file_type: 1, machine: 205, ..Elf::default() };
        let binary = salvage(packed(&code.section(".ze_info", 0xff00_0011, text).build()));
        binary.images().next().unwrap().interface().err()
    };
    assert!(damage("a,").unwrap().message().contains("max-entries"));
    assert_eq!(damage(&("a".repeat(1000) + ",")), None);
}

#[test]
fn machine_code_that_compresses_well_is_read() {
    let code = Elf { file_type: 1, machine: 190, ..Elf::default() }.section(
        ".text.k",
        1,
        vec![1; 24 << 20],
    );
    let binary = salvage(packed(&code.build()));
    assert!(binary.images().next().unwrap().members()[0].symbols().is_some());
}

#[test]
fn what_every_kernel_of_an_image_is_shown_with_is_bounded() {
    let numbers = Vec::from_iter((100..400).map(|number| format!("sm_{number}")));
    for archs in [numbers.join(","), "x".repeat(5000)] {
        let binary = salvage(bundle(&[(&format!("hip-a-b-c--{archs}"), b"; ModuleID")]));
        assert_eq!(
            binary.images().next().unwrap().archs().unwrap_err().kind(),
            ErrorKind::LimitExceeded
        );
    }
    let mut sets = PropertySets::new();
    sets.insert(sets::REQUIREMENTS, "aspects", ByteArray::new(&[0; 4 * 257])).unwrap();
    assert_eq!(sets.requirements(Release::default()).unwrap_err().kind(), ErrorKind::LimitExceeded);
}
