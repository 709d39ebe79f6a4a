//! Files that are damaged, foreign, hostile or too large.

use syclbin_tests::assemble::{self, Method, archive, bundle, compressed, elf_object, patched};
use syclbin_tests::fixtures;

use super::{extract, listing, piped};
use crate::support::{Ran, syclbin};

const REPORTS: [&str; 5] = ["inspect", "inspect --all", "dump", "validate", "kernels"];

/// Runs every command on `file`, with and without `--json`.
fn everything(options: &str, file: &[u8]) -> Vec<Ran> {
    let all = |json| {
        let reports = REPORTS.map(|report| piped(&format!("{report} - {options} {json}"), file));
        reports.into_iter().chain([extract(&format!("- {options} {json}"), file).0])
    };
    all("").chain(all("--json")).collect()
}

#[track_caller]
fn assert_all_refuse(options: &str, file: &[u8], cause: &str) {
    for ran in everything(options, file) {
        let ran = ran.exits(1);
        assert!(ran.stderr.contains(cause) || ran.text().contains(cause), "{cause}: {ran:?}");
    }
}

#[test]
fn a_file_of_another_kind_is_named() {
    for (file, kind) in [
        (&b""[..], "empty"),
        (b"int main() {}\n", "text file"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\0", "png"),
        (b"PK\x03\x04\0\0\0\0", "zip"),
        (b"\x01\x02\x03\x04\x05", "no known format starts with [01, 02, 03, 04]"),
    ] {
        assert_all_refuse("", file, kind);
    }
}

#[test]
fn a_file_without_device_code_says_so() {
    for line in ["inspect", "inspect --json", "dump", "kernels", "extract -o -"] {
        syclbin(&format!("{line} host_only.o")).exits(1).says("host_only.o: holds no device code");
    }
    syclbin("validate host_only.o").exits(0).prints("no device code");
}

#[test]
fn formats_of_the_future_are_refused_by_name() {
    let file = fixtures::read("iota_input.syclbin");
    assert_all_refuse("", &patched(file.clone(), 4, &[3]), "version 3");
    assert_all_refuse("", &patched(file, 84, &[2]), "SYCLBIN version 2");
}

#[test]
fn a_file_that_is_cut_short_gives_an_offset() {
    for name in ["saxpy_pvc_dg2_spir64.syclbin", "hip_compress.hipfb", "lib_new.a", "libk_old.so"] {
        let file = fixtures::read(name);
        for size in [30, file.len() / 2, file.len() - 9] {
            assert_all_refuse("", &file[..size], "offset");
        }
    }
}

#[test]
fn counts_that_the_file_cannot_hold_are_refused() {
    let file = fixtures::read("iota_input.syclbin");
    assert_all_refuse("", &patched(file, 88, &[0xff; 12]), "4294967295 abstract modules");
    assert_all_refuse("", &patched(bundle(&[]), 24, &[0xff; 8]), "bundle entries");
}

#[test]
fn names_from_a_file_reach_neither_the_terminal_nor_another_folder() {
    const NAME: &str = "../../x\x1b[2J\r\u{9b}\u{202e}/";
    let text =
        format!("[SYCL/kernel names]\n{NAME}=1|1\n[SYCL/imported symbols]\n{NAME}=1|1\n[{NAME}]\n");
    let ptx = fixtures::read("twice_sm_80.ptx");
    let id = format!("sycl-{NAME}-a-b-{NAME}");
    let object = elf_object(&[(&format!("__CLANG_OFFLOAD_BUNDLE__{id}"), b"code")]);
    let members = [
        ("..\x1b[1m", &assemble::syclbin_of_repeats(1, &text, &ptx)[..]),
        ("b", &object),
        ("c", &bundle(&[(&id, b"code")])),
        ("\x1b[2J", &object[..70]),
    ];
    let file = archive(&members);
    let unmatched =
        ["--arch x", "--kernel x"].map(|filter| extract(&format!("- {filter}"), &file).0);
    for ran in everything("", &file).into_iter().chain(unmatched) {
        let printed = format!("{}{}", ran.text(), ran.stderr);
        let is_active = |c: char| c != '\n' && c.is_control() || c == '\u{202e}';
        assert!(printed.contains("[2J") && !printed.contains(is_active), "{printed:?}");
    }
    let names = listing(&extract("-", &file).1);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    assert!(names.len() == 3 && names.concat().chars().all(is_plain), "{names:?}");
}

#[test]
fn output_stays_in_proportion_when_fifty_thousand_modules_share_a_blob() {
    let names = (0..20_000).map(|number| format!("kernel_number_{number}=1|1\n"));
    let text = format!(
        "[SYCL/device requirements]\naspects=2|AAAAAAAAAAA\n[SYCL/kernel names]\n{}",
        String::from_iter(names)
    );
    let file = assemble::syclbin_of_repeats(50_000, &text, &fixtures::read("twice_sm_80.ptx"));
    for line in ["inspect", "inspect --json", "dump", "validate", "kernels"] {
        let size = piped(&format!("{line} -"), &file).exits(0).stdout.len();
        assert!(size < 20 * file.len(), "{line} printed {size} bytes");
    }
    assert_eq!(listing(&extract("-", &file).1).len(), 1);
}

#[test]
fn limits_refuse_and_can_be_raised() {
    let ptx = fixtures::read("twice_sm_80.ptx");
    let deep = (0..20).fold(ptx.clone(), |inner, _| assemble::offload_binary(&inner));
    assert_all_refuse("", &deep, "limit of 16");
    piped("inspect -", &deep).says("--max-depth");
    piped("inspect - --max-depth 20", &deep).exits(0).prints("twice");
    piped("inspect - --max-depth 100000", &deep).exits(2).says("128");

    let packed = compressed(3, Method::Zstd, &bundle(&[("hip-nvptx64-nvidia-cuda--sm_80", &ptx)]));
    assert_all_refuse("--max-expanded 512", &packed, "past the limit of 512");
    piped("--max-expanded 1K inspect -", &packed).exits(0);
    assert_all_refuse("", &patched(packed, 16, &[0xff; 6]), "past the limit");
}

#[test]
fn host_bitcode_is_named_and_hides_no_device_code() {
    let (plain, fat) = (fixtures::read("../refused/host_lto.o"), fixtures::case("embedded_lto.o"));
    piped("inspect -", &plain).exits(1).says("this is LLVM bitcode for the host");
    piped("inspect -", &archive(&[("plain.o", &plain)])).exits(1).says("holds no device code");
    piped("inspect -", &fat).exits(0).prints("iota");
    piped("inspect -", &archive(&[("fat.o", &fat)])).exits(0).prints("iota");
}
