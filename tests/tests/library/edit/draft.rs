use std::collections::BTreeSet;

use syclbin::edit::{self, Draft, Part};
use syclbin::properties::{PropertySets, sets};
use syclbin::sycl::{List, State, SyclbinWriter};
use syclbin::validate::{self, Code};
use syclbin::{Binary, Release};
use syclbin_tests::{fixtures, rewrite};

use super::{converted, open, written};

#[test]
fn a_second_round_trip_changes_nothing() {
    for name in fixtures::ending_in(".syclbin") {
        for &release in Release::ALL {
            let once = converted(&open(&name), release);
            assert!(converted(&once, release).bytes() == once.bytes(), "{name} for {release}");
        }
    }
}

#[test]
fn what_is_written_has_true_labels() {
    let unmendable = [Code::UnresolvedImport, Code::ExportWithoutCode];
    for name in fixtures::ending_in(".syclbin") {
        let mut findings = validate::check(&converted(&open(&name), Release::V2026_0));
        findings.retain(|finding| !unmendable.contains(&finding.code()));
        assert_eq!(findings, [], "{name}");
    }
}

#[test]
fn llvm_ir_that_claims_to_be_spirv_is_repaired() {
    let object = open("main_old.o");
    for code in [object.images().next().unwrap().stored(), b"; ModuleID = 'a'"] {
        let mut writer = SyclbinWriter::new(State::Input);
        writer.module(vec![]).image(List::Ir, b"[SYCLBIN/ir module metadata]\ntype=1|0\n", code);
        let file = Binary::open(rewrite::written(|out| writer.write_bare(out))).unwrap();
        assert_eq!(edit::repairs(&file)[0].code(), Code::WrongImageKind);

        let repaired = converted(&file, Release::V2026_0);
        assert_eq!(edit::repairs(&repaired), []);
        assert_eq!(repaired.images().next().unwrap().filing().unwrap().0, List::Native);
    }
}

#[test]
fn a_sound_file_comes_back_as_the_compiler_wrote_it() {
    for name in ["multi_per_kernel.syclbin", "aspects.syclbin", "bf16.syclbin"] {
        let mut expected = fixtures::read(name);
        expected[100..104].fill(0); // The compiler leaves garbage in the header's padding.
        assert!(converted(&open(name), Release::V2025_3).bytes() == expected, "{name}");
    }
}

#[test]
fn built_code_takes_the_properties_of_its_source() {
    let (source, built) = (open("iota_input.syclbin"), open("iota_cpu.syclbin"));
    let ir = Part::of(source.images().next().unwrap()).unwrap();
    let code = built.images().next().unwrap().stored();
    let mut native = ir.with_code(code, "intel_cpu_spr".parse().ok()).unwrap();
    native.edit_properties(|sets| sets.insert("vendor/notes", "built", 1)).unwrap().unwrap();
    let mut draft = Draft::new(State::Executable);
    draft.extend([native, ir]);

    let file = written(&draft);
    let image = file.images().next().unwrap();
    let (labels, properties) = (image.labels().unwrap(), image.properties().unwrap());
    assert_eq!(image.filing().unwrap().0, List::Native);
    assert_eq!(labels.target.unwrap(), "spir64_x86_64-unknown-unknown");
    assert_eq!(labels.arch.unwrap(), "sapphirerapids");
    assert!(properties.kernel_names().eq(["__sycl_kernel_iota"]));
    assert!(properties.get("vendor/notes", "built").is_some());
}

#[test]
fn bare_code_lists_the_symbols_that_the_compiler_listed() {
    let without_code = ["export_pvc.syclbin", "export_pvc_dg2.syclbin"];
    // The compiler lists virtual functions by set; in the code they are imports and exports.
    let is_plain =
        |name: &&String| !without_code.contains(&name.as_str()) && *name != "virtual.syclbin";
    for name in fixtures::ending_in(".syclbin").iter().filter(is_plain) {
        for image in open(name).images() {
            let bare = Part::from_code(image.stored()).unwrap();
            let (found, listed) = (bare.properties(), image.properties().unwrap());
            for set in [sets::KERNEL_NAMES, sets::EXPORTS, sets::IMPORTS] {
                let keys = |all: &PropertySets<'_>| {
                    BTreeSet::from_iter(all.set(set).map(|p| p.key().to_owned()))
                };
                assert_eq!(keys(&found), keys(&listed), "{set} of {name}");
            }
        }
    }
}
