//! Every fixture, against `expected.json`, the fixtures' README and the recorded tool output.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use syclbin_tests::fixtures;

use super::{column, extract, images, listing};
use crate::support::syclbin;

const LIB: &str = "_ZTS5Scale _ZTS5Shift";
const APP: &str = "_ZTS4Fill _ZTS5Scale _ZTS5Shift";
const IR_FOR_GPUS: &str = "llvm-bitcode:pvc llvm-bitcode:acm_g10";
const HIP: &str = "amdgpu:gfx1100 amdgpu:gfx90a:xnack+";
const THREE: &str = "amdgpu:gfx90a ptx:sm_80 llvm-bitcode:sm_80";

/// What the README says of the files that are no SYCLBINs: their format, images and kernels.
/// The new offload model records no more of a linked DG2 than its series.
#[rustfmt::skip]
const CONTAINERS: &[(&str, &str, &str, &str)] = &[
    ("lib_old_pvc_dg2.o lib_old_compress.o", "elf-object", IR_FOR_GPUS, LIB),
    ("lib_new_pvc_dg2.o", "elf-object", "llvm-bitcode:acm_g10 llvm-bitcode:pvc", LIB),
    ("lib_old.o lib_new.o", "elf-object", "llvm-bitcode:", LIB),
    ("main_old.o main_new.o", "elf-object", "llvm-bitcode:", "_ZTS4Fill"),
    ("lib_linked.o", "elf-object", "spirv:", LIB),
    ("lib_old.a", "archive", "llvm-bitcode:pvc llvm-bitcode:acm_g10 llvm-bitcode:", APP),
    ("lib_new.a", "archive", "llvm-bitcode:acm_g10 llvm-bitcode:pvc llvm-bitcode:", APP),
    ("app_old app_new", "elf-linked", "spirv: spirv:", APP),
    ("app_old_compress", "elf-linked", "spirv: spirv: spirv:", APP),
    ("libk_old.so libk_old_compress.so libk_old_stripped.so", "elf-linked", "zebin:pvc zebin:acm_g10 spirv:", LIB),
    ("libk_new.so libk_new_stripped.so", "elf-linked", "zebin:dg2 zebin:pvc spirv:", LIB),
    ("libk_lld.so", "elf-linked", "spirv: spirv:", LIB),
    ("libk.dll", "pe", "spirv: zebin:pvc", LIB),
    ("coff_wrapper.obj", "coff-object", "spirv: zebin:pvc", LIB),
    ("coff_offloading.obj", "coff-object", THREE, "twice"),
    ("coff_hip_rdc.obj", "coff-object", "llvm-bitcode:gfx1100 llvm-bitcode:gfx90a:xnack+", "twice"),
    ("one.offload", "offload-binary", "amdgpu:gfx90a", "twice"),
    ("three.offload", "offload-binary", THREE, "twice"),
    ("dpcpp_packager.offload", "offload-binary", "llvm-bitcode:sm_80 amdgpu:gfx90a", "twice"),
    ("hip_plain.hipfb", "bundle", HIP, "twice"),
    ("hip_compress.hipfb", "compressed-bundle", HIP, "twice"),
    ("hip_host.o", "elf-object", HIP, "twice"),
    ("hip_text.ll", "text-bundle", "llvm-text:gfx1100 llvm-text:gfx90a:xnack+", "twice"),
    ("mixed_plain.bundle", "bundle", "amdgpu:gfx90a ptx:sm_80", "twice"),
    ("mixed_compress_v2.bundle mixed_compress_v3.bundle", "compressed-bundle", "amdgpu:gfx90a ptx:sm_80", "twice"),
    ("omp_new.o", "elf-object", "llvm-bitcode:gfx90a llvm-bitcode:sm_52", "__omp_offloading_fe00_e88f3_twice_l2"),
    ("twice_gfx90a.hsaco", "payload", "amdgpu:gfx90a", "twice"),
    ("twice_sm_80.ptx", "payload", "ptx:sm_80", "twice"),
    ("twice_sm_80.bc", "payload", "llvm-bitcode:", "twice"),
];

fn rows(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn words(list: &Value) -> Vec<&str> {
    rows(list).iter().map(|word| word.as_str().unwrap()).collect()
}

fn text<'a>(row: &'a Value, key: &str) -> &'a str {
    row[key].as_str().unwrap()
}

#[test]
fn every_fixture_goes_through_every_command() {
    for name in fixtures::ending_in("").into_iter().filter(|name| name != "host_only.o") {
        for command in ["inspect", "inspect --all", "dump", "validate"] {
            let ran = syclbin(&format!("{command} {name}")).exits(0);
            assert!(ran.stderr.is_empty() && !ran.stdout.is_empty(), "{command} {name}: {ran:?}");
        }
        let images = images(&name);
        let dump = syclbin(&format!("dump --json {name}")).exits(0).json();
        assert_eq!(column(&dump["images"], "size"), column(&images, "size"), "{name}");

        let listed = syclbin(&format!("kernels --json {name}")).exits(0).json();
        let in_images = rows(&images).iter().flat_map(|image| words(&image["kernels"]));
        let symbols = column(&listed["kernels"], "symbol");
        assert_eq!(BTreeSet::from_iter(words(&symbols)), in_images.collect(), "{name}");

        let (ran, folder) = extract(&format!("{name} --json"), &[]);
        let files = ran.exits(0).json()["files"].take();
        let size = |row: &Value| json!(fs::metadata(text(row, "file")).unwrap().len());
        assert_eq!(Value::from_iter(rows(&files).iter().map(size)), column(&images, "size"));
        assert_eq!(listing(&folder).len(), rows(&images).len(), "{name}");
    }
}

#[test]
fn syclbins_agree_with_expected_json() {
    for (name, expected) in fixtures::expected() {
        let report = syclbin(&format!("inspect --json {name}")).exits(0).json();
        assert_eq!([&report["format"], &report["state"]], [&json!("syclbin"), &expected["state"]]);
        let (ran, _folder) = extract(&format!("{name} --json"), &[]);
        let files = ran.exits(0).json()["files"].take();
        // `expected.json` describes only the first half of the concatenation.
        let unlisted = usize::from(name == "concatenated.syclbin");
        assert_eq!(rows(&files).len(), rows(&expected["modules"]).len() + unlisted, "{name}");

        for (position, module) in rows(&expected["modules"]).iter().enumerate() {
            let (image, stored) = (&report["images"][position], &module["images"][0]);
            for key in ["kernels", "aspects", "imports", "exports"] {
                assert_eq!(words(&image[key]), words(&module[key]), "{key} of {name}");
            }
            assert_eq!([&image["size"], &image["target"]], [&stored["size"], &stored["target"]]);
            assert_eq!(image["sub_group_size"], module["reqd_sub_group_size"], "{name}");
            assert_eq!(image["work_group_size"], module["reqd_work_group_size_sycl_order"]);
            if stored["table"] == "native" {
                assert_eq!(image["archs"][0], stored["arch"], "{name}");
            }
            let hash = Sha256::digest(fs::read(text(&files[position], "file")).unwrap());
            let hash = String::from_iter(hash.iter().map(|byte| format!("{byte:02x}")));
            assert_eq!(hash, stored["sha256"], "{name}");
        }
    }
}

#[test]
fn containers_hold_what_the_readme_says() {
    for &(names, format, code, kernels) in CONTAINERS {
        for name in names.split(' ') {
            let report = syclbin(&format!("inspect --json {name}")).exits(0).json();
            assert_eq!([&report["format"], &report["state"]], [&json!(format), &Value::Null]);
            let images = rows(&report["images"]);
            let found = images
                .iter()
                .map(|row| format!("{}:{}", text(row, "payload"), words(&row["archs"]).join(",")));
            assert_eq!(Vec::from_iter(found).join(" "), code, "{name}");
            let found = BTreeSet::from_iter(images.iter().flat_map(|row| words(&row["kernels"])));
            assert_eq!(Vec::from_iter(found).join(" "), kernels, "{name}");
            syclbin(&format!("validate --strict {name}")).exits(0);
        }
    }
}

#[test]
fn containers_agree_with_the_lists_of_llvms_tools() {
    let mut compared = 0;
    for name in CONTAINERS.iter().flat_map(|(names, ..)| names.split(' ')) {
        let Ok(list) = fs::read_to_string(fixtures::path(&format!("{name}.list.txt"))) else {
            continue;
        };
        // Intel's extractor fails on compressed files and on those of the new offload model.
        if list.starts_with("error") {
            continue;
        }
        let images = images(name);
        let ours = |key| column(&images, key);
        if list.contains("OFFLOADING IMAGE") {
            let theirs = |key: &str| {
                Value::from_iter(
                    list.lines().filter_map(|line| Some(line.strip_prefix(key)?.trim())),
                )
            };
            assert_eq!([ours("target"), ours("producer")], ["triple", "producer"].map(theirs));
            let arch = |row: &Value| row["archs"][0].as_str().unwrap_or("generic").to_owned();
            assert_eq!(Value::from_iter(rows(&images).iter().map(arch)), theirs("arch"), "{name}");
        } else if list.starts_with("Section") {
            let sections = list.lines().map(|line| line.split('\'').nth(1).unwrap());
            let theirs = sections.map(|id| json!([format!("__CLANG_OFFLOAD_BUNDLE__{id}")]));
            assert_eq!(ours("location"), Value::from_iter(theirs), "{name}");
        } else {
            let ids = list.lines().filter(|line| !line.contains("host-") && line.contains("-"));
            let ids = Vec::from_iter(ids.filter(|line| !line.contains("file format")));
            assert_eq!(ids.len(), rows(&images).len(), "{name}");
            for image in rows(&images) {
                let end = image["archs"][0].as_str().unwrap_or(text(image, "target"));
                let is_listed = |id: &&str| id.contains(text(image, "target")) && id.ends_with(end);
                assert!(ids.iter().any(is_listed), "{name}: {image}");
            }
        }
        compared += 1;
    }
    assert_eq!(compared, 25);
}
