use syclbin::Binary;
use syclbin::edit::{Draft, Keep, Part};
use syclbin::payload::PayloadKind;
use syclbin::properties::sets;
use syclbin::target::Arch;
use syclbin_tests::assemble::archive;
use syclbin_tests::synthetic::code::{self, Outline};
use syclbin_tests::synthetic::spirv;

use super::{open, packed, written};

fn archs(names: &[&str]) -> Vec<Arch> {
    names.iter().map(|name| name.parse().unwrap()).collect()
}

fn pruned(file: &Binary<'_>, keep: Keep) -> Binary<'static> {
    let mut draft = Draft::of(file).unwrap();
    draft.prune(&keep).unwrap();
    written(&draft)
}

fn members(file: &Binary<'_>) -> Vec<String> {
    let members = file.images().flat_map(|image| image.payload().unwrap().members().unwrap());
    members
        .map(|member| format!("{} {}", member.kind(), member.arch().map_or("", Arch::processor)))
        .collect()
}

#[test]
fn a_smaller_archive_is_laid_out_as_ocloc_lays_it_out() {
    let file = open("iota_gen_fat.syclbin");
    let whole = file.images().next().unwrap().stored();
    let kept = pruned(&file, Keep::all().without_ir());
    let kept = kept.images().next().unwrap().stored();
    assert!(kept.len() < whole.len() && whole.starts_with(kept));
}

#[test]
fn members_of_any_size_stay_whole_and_aligned() {
    for size in 1..=8 {
        let names = ["64.12.0.0", "64.12.10.0", "64.12.60.7"];
        let file = packed([archive(&names.map(|name| (name, &[7; 8][..size])))]);
        let kept = pruned(&file, Keep::all().archs(archs(&["tgllp", "pvc"])));
        let code = kept.images().next().unwrap().payload().unwrap();
        let members = code.members().unwrap();
        assert_eq!(members.len(), 2);
        for member in members {
            assert_eq!(member.stored(), vec![7; size]);
            assert_eq!((member.stored().as_ptr().addr() - code.bytes().as_ptr().addr()) % 8, 0);
        }
    }
}

#[test]
fn a_fatbin_keeps_the_ptx_that_the_architecture_can_use() {
    let contents = Outline { kernels: vec!["k"], ..Outline::default() };
    let file = packed([code::fatbin(&archs(&["sm_80", "sm_70", "sm_90"]), true, &contents)]);
    let left = |name: &str| members(&pruned(&file, Keep::all().archs(archs(&[name]))));
    assert_eq!(left("sm_90"), ["cubin sm_90", "ptx sm_80"]);
    assert_eq!(left("sm_70"), ["cubin sm_70"]);
    assert_eq!(left("sm_86"), ["cubin sm_80", "ptx sm_80"]);
    assert_eq!(left("sm_100"), ["ptx sm_80"]);
}

#[test]
fn a_real_fatbin_keeps_its_cubin_without_ir() {
    let file = open("saxpy_sm90.syclbin");
    let cubin = |file: &Binary<'_>| {
        let members = file.images().next().unwrap().payload().unwrap().members().unwrap();
        members.iter().find(|member| member.kind() == PayloadKind::Cubin).unwrap().stored().to_vec()
    };
    let kept = pruned(&file, Keep::all().without_ir());
    assert_eq!(members(&kept), ["cubin sm_90"]);
    assert!(cubin(&kept) == cubin(&file));
}

#[test]
fn imports_and_virtual_functions_are_followed_to_the_end() {
    let module = |kernels: &[&'static str], exports: &[&'static str], imports: &[&'static str]| {
        let contents = Outline {
            is_uneven: false,
            kernels: kernels.into(),
            exports: exports.into(),
            imports: imports.into(),
            revision: 0,
        };
        Part::from_code(spirv::module(&contents)).unwrap()
    };
    let with_set = |mut part: Part<'static>, key: &'static str| {
        part.edit_properties(|all| all.insert(sets::VIRTUAL_FUNCTIONS, key, "shapes").unwrap())
            .unwrap();
        part
    };
    let mut draft = Draft::default();
    draft.extend([
        module(&[], &["c"], &["a"]),
        module(&["wanted"], &[], &["a"]),
        module(&[], &["a"], &["b"]),
        with_set(module(&[], &["b"], &["a"]), "uses-virtual-functions-set"),
        with_set(module(&[], &["area"], &["d"]), "virtual-functions-set"),
        module(&["other"], &[], &["c"]),
        module(&[], &["d"], &[]),
    ]);
    draft.prune(&Keep::all().kernels(["wanted"])).unwrap();
    let exports = draft.parts().iter().map(|part| String::from_iter(part.properties().exports()));
    assert_eq!(Vec::from_iter(exports), ["", "a", "b", "area", "d"]);
}

#[test]
fn code_that_surely_links_stays_beside_closer_code_that_may_not() {
    let part = |arch: &str, imports| {
        let contents = Outline { kernels: vec!["k"], imports, ..Outline::default() };
        let mut part = Part::from_code(code::native(&arch.parse().unwrap(), &contents)).unwrap();
        part.edit_properties(|all| all.remove(sets::IMPORTS, "unlisted").is_some()).unwrap();
        part
    };
    let mut draft = Draft::default();
    draft.extend([part("acm_g11", vec!["unlisted"]), part("acm_g10", vec![]), part("pvc", vec![])]);
    let kept = pruned(&written(&draft), Keep::all().archs(archs(&["acm_g11"])));
    assert_eq!(members(&kept), ["zebin acm_g11", "zebin acm_g10"]);
}

#[test]
fn a_kernel_that_was_only_listed_is_no_gap() {
    let mut bytes = Vec::new();
    syclbin_tests::large::write(&mut bytes, syclbin::sycl::State::Input, 2, 3, 0);
    let file = Binary::open(bytes).unwrap();
    let pruned = Draft::of(&file).unwrap().prune(&Keep::all().archs(archs(&["pvc"]))).unwrap();
    assert_eq!(pruned.gaps, []);
}
