//! Real compiler output reads as `expected.json` and LLVM's tools say it should.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use syclbin::payload::PayloadKind;
use syclbin::properties::{Bfloat16Library, PropertySets};
use syclbin::sycl::{List, Syclbin};
use syclbin::{Binary, Format, Image, Release};
use syclbin_tests::fixtures;

/// The images of the first SYCLBIN, which is all that `expected.json` describes.
fn first_images<'a>(binary: &'a Binary<'_>) -> Vec<Image<'a>> {
    let first = binary.images().next().unwrap().container();
    binary.images().filter(|image| image.container() == first).collect()
}

fn describe_image(image: Image<'_>) -> Value {
    let (labels, payload) = (image.labels().unwrap(), image.payload().unwrap());
    let kind = match (payload.kind(), payload.spirv_version()) {
        (PayloadKind::Spirv, Some((major, minor))) => &format!("SPIR-V {major}.{minor}"),
        (PayloadKind::Zebin, _) => "ELF(e_type=0x1,e_machine=205)",
        (PayloadKind::IntelLegacy, _) => "ELF(e_type=0xff04,e_machine=0)",
        (PayloadKind::OpenClCpu, _) => "ELF(e_type=0xff04,e_machine=62)",
        (PayloadKind::OclocArchive, _) => "ar",
        (other, _) => other.name(),
    };
    let hash = Sha256::digest(payload.bytes());
    stated(json!({
        "table": if image.filing().unwrap().0 == List::Ir { "ir" } else { "native" },
        "target": labels.target,
        "arch": labels.arch,
        "payload": kind,
        "size": image.size(),
        "sha256": hash.iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
    }))
}

/// In real files each abstract module holds one image.
fn describe_module(image: Image<'_>) -> Value {
    let sets = image.properties().unwrap();
    let needs = image.requirements(&sets).unwrap();
    let by_kernel = |value: &dyn Fn(&str) -> Value| {
        stated(sets.kernel_names().map(|name| (name.to_owned(), value(name))).collect())
    };
    let globals = sets.device_globals().unwrap().into_iter().map(|global| {
        (global.name, json!({"size": global.size, "device_image_scope": global.image_scope}))
    });
    stated(json!({
        "kernels": Vec::from_iter(sets.kernel_names()),
        "aspects": needs.aspects,
        "imports": Vec::from_iter(sets.imports()),
        "exports": Vec::from_iter(sets.exports()),
        "eliminated_args": by_kernel(&|kernel| json!(eliminated(&sets, kernel))),
        "implicit_local_arg": by_kernel(&|name| json!(sets.implicit_local_argument(name).unwrap())),
        "reqd_sub_group_size": needs.sub_group_size,
        "reqd_work_group_size_sycl_order": needs.sycl_work_group_size(),
        "spec_constants": Vec::from_iter(sets.spec_constants().unwrap().iter().map(|c| &c.name)),
        "device_globals": Map::from_iter(globals),
        "images": [describe_image(image)],
    }))
}

fn eliminated(sets: &PropertySets<'_>, kernel: &str) -> Vec<usize> {
    sets.argument_mask(kernel).unwrap().map(|mask| mask.eliminated().collect()).unwrap_or_default()
}

/// Drops the members that say nothing. A hidden argument at index 2^32 - 1 is one of them.
fn stated(mut object: Value) -> Value {
    let nothing = [Value::Null, json!([]), json!({}), json!(u32::MAX)];
    object.as_object_mut().unwrap().retain(|_, value| {
        if value.is_object() {
            *value = stated(value.take());
        }
        !nothing.contains(value)
    });
    object
}

fn describe_file(bytes: &[u8]) -> Value {
    let (binary, file) = (Binary::open(bytes).unwrap(), Syclbin::parse(bytes).unwrap());
    let count =
        |list| file.modules().map(|module| module.unwrap().images(list).len()).sum::<usize>();
    let modules: Vec<Value> = first_images(&binary).into_iter().map(describe_module).collect();
    let union = |key: &str| -> BTreeSet<&str> {
        let lists = modules.iter().filter_map(|module| module[key].as_array());
        lists.flatten().filter_map(Value::as_str).collect()
    };
    let archs = modules.iter().filter_map(|module| module["images"][0]["arch"].as_str());
    stated(json!({
        "state": binary.state().unwrap(),
        "abstract_modules": file.modules().len(),
        "ir_modules": count(List::Ir),
        "native_images": count(List::Native),
        "kernels": union("kernels"),
        "aspects": union("aspects"),
        "archs": BTreeSet::from_iter(archs),
        "modules": modules,
    }))
}

#[test]
fn every_syclbin_agrees_with_expected_json() {
    for (name, mut expected) in fixtures::expected() {
        expected["runs"].take();
        for module in expected["modules"].as_array_mut().unwrap() {
            *module = stated(module.take());
        }
        assert_eq!(describe_file(&fixtures::read(&name)), stated(expected), "{name}");
    }
}

#[test]
fn variants_of_a_source_have_its_kernels_and_aspects() {
    let expected = fixtures::expected();
    let suffixes = ["_sm80_sm90_spir64", "_sm90", "_plain_spirv", "_resaved_2026", "_kind7"];
    for name in fixtures::ending_in(".syclbin") {
        let stem = name.trim_end_matches(".syclbin");
        let Some(source) = suffixes.iter().find_map(|suffix| stem.strip_suffix(suffix)) else {
            continue;
        };
        let original = expected.get(&format!("{source}.syclbin"));
        let original = original.unwrap_or_else(|| &expected[&format!("{source}_input.syclbin")]);
        let (found, original) = (describe_file(&fixtures::read(&name)), stated(original.clone()));
        assert_eq!(found["kernels"], original["kernels"], "{name}");
        assert_eq!(found["aspects"], original["aspects"], "{name}");
    }
}

#[test]
fn architectures_come_from_the_code() {
    let cases: [(&str, &[&str]); 9] = [
        ("iota_input", &["spirv"]),
        ("iota_x86_64_spir64", &["opencl-cpu x86_64", "spirv"]),
        ("iota_cpu", &["opencl-cpu corei7"]),
        ("iota_pvc", &["zebin pvc"]),
        ("iota_tgllp_patchtokens", &["intel-legacy tgllp"]),
        ("iota_gen_fat", &["ocloc-archive dg1 tgllp"]),
        ("saxpy_pvc_dg2_spir64", &["spirv", "zebin acm_g10", "zebin pvc"]),
        ("saxpy_sm90", &["cuda-fatbin sm_90"]),
        ("iota_sm80_sm90_spir64", &["cuda-fatbin sm_80", "cuda-fatbin sm_90", "spirv"]),
    ];
    for (name, expected) in cases {
        let binary = Binary::open(fixtures::read(&format!("{name}.syclbin"))).unwrap();
        let summary = |image: Image<'_>| {
            let archs = image.archs().unwrap().iter().map(|arch| format!(" {arch}")).collect();
            format!("{}{}", image.kind().unwrap(), String::from_iter::<BTreeSet<_>>(archs))
        };
        let found = BTreeSet::from_iter(binary.images().map(summary));
        assert_eq!(Vec::from_iter(found), expected, "{name}");
    }
}

#[test]
fn offload_binaries_agree_with_llvm_objdump() {
    for name in fixtures::ending_in(".offload") {
        let listing = String::from_utf8(fixtures::read(&format!("{name}.list.txt"))).unwrap();
        let binary = Binary::open(fixtures::read(&name)).unwrap();
        assert_eq!(binary.format(), Some(Format::OffloadBinary));
        let labels = binary.images().map(|image| image.labels().unwrap());
        let found = labels.flat_map(|labels| [labels.arch, labels.target, labels.producer]);
        let listed = listing.lines().filter_map(|line| {
            ["arch", "triple", "producer"].iter().find_map(|key| line.strip_prefix(key))
        });
        assert_eq!(
            Vec::from_iter(found.flatten()),
            Vec::from_iter(listed.map(str::trim)),
            "{name}"
        );
    }
}

#[test]
fn offload_images_are_the_files_that_were_packed() {
    let binary = Binary::open(fixtures::read("three.offload")).unwrap();
    let packed = ["twice_gfx90a.hsaco", "twice_sm_80.ptx", "twice_sm_80.bc"].map(fixtures::read);
    assert!(binary.images().map(|image| image.stored()).eq(packed));
}

#[test]
fn both_halves_of_a_concatenation_are_seen() {
    let binary = Binary::open(fixtures::read("concatenated.syclbin")).unwrap();
    let kernels =
        binary.images().map(|image| image.members()[0].symbols().unwrap().kernels()[0].name());
    assert_eq!(Vec::from_iter(kernels), ["__sycl_kernel_iota", "__sycl_kernel_saxpy"]);
}

#[test]
fn the_envelope_tells_the_release() {
    for (name, release) in [
        ("aspects.syclbin", Some(Release::V2025_3)),
        ("aspects_kind7.syclbin", Some(Release::V2026_0)),
        ("dead_args_resaved_2026.syclbin", Some(Release::V2026_2)),
        ("one.offload", None),
    ] {
        assert_eq!(Binary::open(fixtures::read(name)).unwrap().release(), release, "{name}");
    }
}

fn each_module<T>(name: &str, read: impl Fn(&PropertySets<'_>) -> T) -> Vec<T> {
    let binary = Binary::open(fixtures::read(name)).unwrap();
    binary.images().map(|image| read(&image.properties().unwrap())).collect()
}

#[test]
fn doubled_masks_read_as_the_masks_that_they_were() {
    let masks = |sets: &PropertySets<'_>| {
        ["sparse", "wide", "all_dead"]
            .map(|kernel| sets.argument_mask(&format!("__sycl_kernel_{kernel}")).unwrap().unwrap())
    };
    let original = each_module("dead_args.syclbin", masks).remove(0);
    let resaved = each_module("dead_args_resaved_2026.syclbin", masks).remove(0);
    assert_eq!(original.each_ref().map(|mask| mask.count()), [6, 11, 2]);
    for (original, resaved) in original.iter().zip(&resaved) {
        assert!(resaved.is_doubled() && !original.is_doubled());
        assert_eq!(resaved.to_array(), original.to_array());
    }
}

#[test]
fn constants_are_packed_in_spirv_and_padded_in_native_code() {
    let line = [1, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 63];
    for (name, line_offset) in [("spec_const.syclbin", 5), ("spec_const_cpu.syclbin", 8)] {
        let read = |sets: &PropertySets<'_>| {
            (sets.spec_constants().unwrap(), sets.spec_defaults().unwrap().unwrap())
        };
        let (constants, defaults) = each_module(name, read).remove(0);
        let offsets = Vec::from_iter(constants.iter().map(|constant| constant.offset));
        assert_eq!(offsets, [0, 4, line_offset], "{name}");
        assert_eq!(defaults[..5], [7, 0, 0, 0, 0], "{name}");
        assert_eq!(defaults[line_offset..], line, "{name}");
    }
}

#[test]
fn the_two_bfloat16_libraries_are_told_apart() {
    let mut libraries = each_module("bf16.syclbin", |sets| sets.bfloat16_library().unwrap());
    libraries.sort();
    assert_eq!(libraries, [None, Some(Bfloat16Library::Fallback), Some(Bfloat16Library::Native)]);
}

#[test]
fn the_optimisation_level_is_read() {
    let level = |sets: &PropertySets<'_>| sets.build_hints().unwrap().opt_level;
    assert_eq!(each_module("iota_O0.syclbin", level), [Some(0)]);
    assert_eq!(each_module("iota_input.syclbin", level), [Some(2)]);
}
