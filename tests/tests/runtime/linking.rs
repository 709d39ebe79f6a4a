//! Which images are linked with a kernel's own.

use syclbin::edit::Part;
use syclbin::properties::sets;
use syclbin_runtime::DeviceInfo;
use syclbin_runtime::select::{Verdict, choose_as_shipped};
use syclbin_tests::synthetic::code::{Outline, native};
use syclbin_tests::variants::{bare, edited, file, open, parts, with_first_default};

use crate::selection::{choice, outcome};

fn for_arch(name: &str, arch: &str) -> Part<'static> {
    parts(name).into_iter().find(|part| part.archs() == [arch.parse().unwrap()]).unwrap()
}

#[test]
fn imports_come_from_the_same_architecture() {
    let files = [open("import_pvc_dg2.syclbin"), open("export_pvc_dg2_lib.syclbin")];
    assert_eq!(outcome(&files, "pvc", "cubes"), "native: zebin pvc; zebin pvc");
    assert_eq!(outcome(&files, "acm_g11", "cubes"), "native: zebin acm_g10; zebin acm_g10");
    let mixed = file([
        for_arch("import_pvc_dg2.syclbin", "pvc"),
        for_arch("export_pvc_dg2_lib.syclbin", "acm_g10"),
    ]);
    let refusal = outcome(&[mixed], "pvc", "cubes");
    assert!(refusal.contains("needs cube(int), plus_one") && refusal.contains("code for acm_g10"));
}

#[test]
fn code_for_two_architectures_is_never_linked_even_where_both_run() {
    let cubin = |target: &str, contents: Outline<'_>| {
        Part::from_code(native(&target.parse().unwrap(), &contents)).unwrap()
    };
    let importer =
        cubin("sm_86", Outline { kernels: vec!["k"], imports: vec!["f"], ..Outline::default() });
    let exporter = cubin("sm_80", Outline { exports: vec!["f"], ..Outline::default() });
    let refusal = outcome(&[file([importer, exporter])], "sm_89", "k");
    assert!(refusal.contains("code for sm_80, to be linked with code for sm_86"), "{refusal}");
}

#[test]
fn a_gpu_links_native_code_with_ir_but_prefers_one_format() {
    let native = [open("import_pvc_dg2.syclbin"), open("export.syclbin")];
    assert_eq!(outcome(&native, "pvc", "cubes"), "jit: zebin pvc; spirv");
    let ir = [open("import.syclbin"), open("export.syclbin"), open("export_pvc_dg2_lib.syclbin")];
    assert_eq!(outcome(&ir, "pvc", "cubes"), "jit: spirv; spirv");
}

#[test]
fn an_export_that_the_code_lacks_does_not_count() {
    let files = [open("import_pvc_dg2.syclbin"), open("export_pvc_dg2.syclbin")];
    assert!(outcome(&files, "pvc", "cubes").contains("its code does not define it"));
}

#[test]
fn native_code_that_cannot_be_linked_gives_way_to_ir() {
    let native = edited(bare("iota_cpu.syclbin"), |properties| {
        properties.insert(sets::IMPORTS, "plus_one", 1).unwrap();
    });
    let all = file([native, bare("iota_input.syclbin"), bare("export.syclbin")]);
    assert_eq!(outcome(&[all], "x86_64", "iota"), "jit: spirv");
}

#[test]
fn a_second_definition_is_found_in_any_order() {
    let mut files =
        ["import", "export", "export_partial"].map(|name| open(&format!("{name}.syclbin")));
    for _ in 0..files.len() {
        files.rotate_left(1);
        assert!(outcome(&files, "pvc", "cubes").contains("cube(int) is defined twice"));
    }
}

#[test]
fn exactly_one_bfloat16_library_is_linked() {
    let library = |arch| {
        let linked = choice(&[open("bf16.syclbin")], arch, "to_bf16").linked();
        assert_eq!(linked.len(), 1);
        format!(
            "{:?}",
            linked[0].image().properties().unwrap().bfloat16_library().unwrap().unwrap()
        )
    };
    assert_eq!(["pvc", "tgllp", "x86_64"].map(library), ["Native", "Fallback", "Fallback"]);
}

fn with_set(part: Part<'static>, key: &'static str, names: &str) -> Part<'static> {
    edited(part, |properties| properties.insert(sets::VIRTUAL_FUNCTIONS, key, names).unwrap())
}

#[test]
fn virtual_functions_bring_their_providers_their_other_users_and_their_imports() {
    let uses = "uses-virtual-functions-set";
    let all = file([
        with_set(bare("iota_input.syclbin"), uses, "shapes"),
        with_set(bare("import.syclbin"), uses, "shapes,colours"),
        with_set(bare("empty.syclbin"), "virtual-functions-set", "shapes"),
        bare("export.syclbin"),
        with_set(bare("saxpy_input.syclbin"), uses, "unrelated"),
    ]);
    let mut linked =
        Vec::from_iter(choice(&[all], "pvc", "iota").linked().iter().map(|i| i.id().to_string()));
    linked.sort();
    assert_eq!(linked, ["1", "2", "3"]);
}

#[test]
fn virtual_functions_come_from_the_same_architecture() {
    let user = |part| with_set(part, "uses-virtual-functions-set", "shapes");
    let provider = |part| with_set(part, "virtual-functions-set", "shapes");
    let users = parts("saxpy_pvc_dg2_spir64.syclbin").into_iter().map(user);
    let providers = [for_arch("export_pvc_dg2_lib.syclbin", "pvc"), bare("export.syclbin")];
    let files = [file(users.chain(providers.map(provider)))];
    assert_eq!(outcome(&files, "pvc", "saxpy"), "native: zebin pvc; zebin pvc");
    assert_eq!(outcome(&files, "acm_g10", "saxpy"), "jit: spirv; spirv");
}

#[test]
fn copies_of_a_module_with_virtual_functions_are_linked_once() {
    let files = [open("virtual.syclbin"), open("virtual.syclbin")];
    assert_eq!(outcome(&files, "pvc", "Measure"), "jit: spirv; spirv; spirv");
}

#[test]
fn virtual_functions_that_exist_only_for_another_device_are_missed() {
    let user = with_set(
        for_arch("saxpy_pvc_dg2_spir64.syclbin", "acm_g10"),
        "uses-virtual-functions-set",
        "shapes",
    );
    let provider =
        with_set(for_arch("export_pvc_dg2_lib.syclbin", "pvc"), "virtual-functions-set", "shapes");
    assert!(outcome(&[file([user, provider])], "acm_g10", "saxpy").starts_with("unusable"));
}

#[test]
fn a_long_cycle_of_imports_is_followed_to_its_end() {
    const MODULES: usize = 10_000;
    let (kernel, library) = (bare("iota_input.syclbin"), bare("export.syclbin"));
    let module = |number: usize| {
        edited(if number == 0 { kernel.clone() } else { library.clone() }, |properties| {
            properties.insert(sets::EXPORTS, format!("f{number}"), 1).unwrap();
            properties.insert(sets::IMPORTS, format!("f{}", (number + 1) % MODULES), 1).unwrap();
        })
    };
    let files = [file((0..MODULES).map(module))];
    assert_eq!(choice(&files, "pvc", "iota").linked().len(), MODULES - 1);
}

#[test]
fn the_same_code_with_other_constants_is_no_copy() {
    let with = |value| file(with_first_default("spec_const_cpu.syclbin", value));
    let verdict = |values: [u8; 2]| choice(&values.map(with), "x86_64", "SpecScalar").verdict;
    assert_eq!([verdict([7, 7]), verdict([7, 9])], [Verdict::Native, Verdict::Unusable]);
}

#[test]
fn intels_runtime_links_a_librarys_spirv_only_with_spirv() {
    let on_pvc = |exporter: &str| {
        let files = ["libimport.so", exporter].map(|name| open(&format!("../linked/{name}")));
        choose_as_shipped(&files, &DeviceInfo::profile(&"pvc".parse().unwrap()))[0][0].verdict
    };
    assert_eq!(["libbuilt.so", "libexport_pvc.so"].map(on_pvc), [Verdict::Jit, Verdict::Unusable]);
}
