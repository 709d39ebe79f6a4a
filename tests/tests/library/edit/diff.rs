use std::iter::successors;

use syclbin::Binary;
use syclbin::diff::Change;
use syclbin::edit::{Draft, Keep};
use syclbin::properties::sets;
use syclbin_tests::synthetic::spirv;

use super::{NONE, catalog, corpus, differences, open, packed, written};

fn between(old: &str, new: &str) -> Vec<String> {
    differences(&open(&format!("{old}.syclbin")), &open(&format!("{new}.syclbin")))
}

#[test]
fn every_file_equals_itself_in_any_order() {
    for (name, file) in corpus() {
        assert_eq!(differences(&file, &file), NONE, "{name}");
        let mut draft = Draft::of(&file).unwrap();
        draft.parts_mut().reverse();
        if draft.parts().iter().all(|part| part.check_usable().is_ok()) {
            assert_eq!(differences(&file, &written(&draft)), NONE, "{name}");
        }
    }
}

#[test]
fn a_change_to_one_kernel_is_not_blamed_on_its_module() {
    let five_cases = [
        "answer code",
        "blas::negate(int*) removed",
        "vec_mul arguments",
        "vec_mul code",
        "vec_sqrt added",
    ];
    for old in ["multi", "multi_per_kernel"] {
        let mut found = between(old, "multi_v2_per_kernel");
        found.sort();
        assert_eq!(found, five_cases);
    }
}

#[test]
fn no_changed_word_goes_unnoticed() {
    let file = open("multi.syclbin");
    let code = file.images().next().unwrap().stored();
    let old = Binary::open(code).unwrap();
    let mut narrowed = 0;
    for word in (20..code.len()).step_by(4) {
        let mut changed = code.to_vec();
        changed[word] ^= 1;
        let new = Binary::open(changed).unwrap();
        if new.images().all(|image| image.members()[0].damage().is_none()) {
            let found = differences(&old, &new);
            assert!(!found.is_empty(), "the word at {word}");
            narrowed += usize::from(found.len() == 1);
        }
    }
    assert!(narrowed > code.len() / 16, "{narrowed}");
}

/// Against another split of the source, only the kernels' own digests can notice a change.
#[test]
fn a_digest_covers_every_word_of_a_function() {
    const FUNCTION: u8 = 54;
    const FUNCTION_CALL: u8 = 57;
    const LABEL: u8 = 248;
    let (file, split) = (open("multi.syclbin"), open("multi_per_kernel.syclbin"));
    let split = packed(split.images().map(|image| image.stored().to_vec()));
    let code = file.images().next().unwrap().stored();
    let size = |at: usize| 4 * usize::from(code[at + 2]);
    let starts = successors(Some(20), |&at| Some(at + size(at)).filter(|&next| next < code.len()));
    for start in starts.skip_while(|&at| code[at] != FUNCTION) {
        for word in (start..start + size(start)).step_by(4) {
            let mut changed = code.to_vec();
            changed[word + 1] ^= 0x40;
            let new = Binary::open(changed).unwrap();
            // Nothing uses these results, so any number will do for them.
            let is_unused = matches!((code[start], word - start), (LABEL, 4) | (FUNCTION_CALL, 8));
            if !is_unused && new.images().all(|image| image.members()[0].damage().is_none()) {
                assert_ne!(differences(&split, &new), NONE, "the word at {word}");
            }
        }
    }
    assert_eq!(differences(&split, &Binary::open(code).unwrap()), NONE);
}

#[test]
fn requirements_are_compared_by_meaning() {
    let file = open("aspects.syclbin");
    let mut draft = Draft::of(&file).unwrap();
    for part in draft.parts_mut() {
        part.edit_properties(|all| {
            if all.kernel_names().eq(["__sycl_kernel_needs_fp16"]) {
                all.remove(sets::REQUIREMENTS, "aspects");
            } else if all.kernel_names().eq(["__sycl_kernel_needs_nothing"]) {
                all.insert(sets::REQUIREMENTS, "reqd_sub_group_size", 16).unwrap();
            }
        })
        .unwrap();
    }
    let mut found = differences(&open("aspects_kind7.syclbin"), &written(&draft));
    found.sort();
    assert_eq!(found, ["needs_fp16 requirements", "needs_nothing requirements"]);
}

#[test]
fn an_archive_counts_member_by_member() {
    let file = open("iota_gen_fat.syclbin");
    let mut draft = Draft::of(&file).unwrap();
    draft.prune(&Keep::all().without_ir()).unwrap();
    let native = written(&draft);
    assert_eq!(differences(&file, &native), ["iota targets"]);

    let archive = native.images().next().unwrap().payload().unwrap();
    let members = archive.members().unwrap().into_iter().map(|member| member.stored().to_vec());
    assert_eq!(differences(&packed([archive.bytes().to_vec()]), &packed(members)), NONE);
}

#[test]
fn code_with_no_symbols_is_compared_too() {
    assert_eq!(between("empty", "iota_input"), ["spirv removed", "iota added"]);
}

#[test]
fn a_variable_counts_though_no_kernel_uses_it() {
    let [seven, nine] = ["gain7.spv", "gain9.spv"].map(syclbin_tests::fixtures::case);
    let bare = Binary::open(&seven[..]).unwrap();
    assert_eq!(differences(&bare, &packed([seven.clone()])), NONE);
    assert_eq!(differences(&bare, &packed([nine])), ["file variable"]);
}

/// The words of each change to the file as a whole.
fn variable_changes(old: &[u8], new: &[u8]) -> Vec<String> {
    let [old, new] = [old, new].map(|code| catalog(&Binary::open(code).unwrap()));
    let words = |Change { key, old, new, .. }| [key, old, new].map(Option::unwrap_or_default);
    old.compare_files(&new).into_iter().map(|change| words(change).join("/")).collect()
}

#[test]
fn a_variable_that_only_one_file_has_is_a_difference() {
    let old = syclbin_tests::fixtures::case("gain7.spv");
    let mut new = old.clone();
    for at in (0..old.len() - 4).filter(|&at| old[at..].starts_with(b"gain\0")) {
        new[at] = b'm';
    }
    assert_eq!(variable_changes(&old, &new), ["gain/defined/", "main//defined"]);
    // Machine code without its SPIR-V does not show which variables it has.
    assert_eq!(variable_changes(&old, &syclbin_tests::fixtures::case("v1_no_ir.zebin")), NONE);
}

#[test]
fn a_variable_is_not_said_to_be_gone_where_other_code_may_hold_it() {
    let code = |name| open(name).images().next().unwrap().stored().to_vec();
    let beside_iota = |name| catalog(&packed([code(name), code("iota_input.syclbin")]));
    let [spirv, ptx] = ["dg_usm.syclbin", "dg_usm_sm90.syclbin"].map(beside_iota);
    for (old, new, sides) in
        [(&spirv, &ptx, ["defined", "unknown"]), (&ptx, &spirv, ["unknown", "defined"])]
    {
        let changes = old.compare_files(new);
        assert!(!changes.is_empty());
        for Change { old, new, .. } in changes {
            assert_eq!([old.unwrap(), new.unwrap()], sides);
        }
    }
}

#[test]
fn a_vtable_is_not_said_to_differ_because_its_module_does() {
    let file = open("virtual.syclbin");
    let mut changes = Vec::new();
    for image in file.images() {
        let changed = [image.stored(), &spirv::instruction(0, &[])].concat();
        changes.extend(variable_changes(image.stored(), &changed));
    }
    assert!(changes.iter().any(|change| change.starts_with("vtable for ")), "{changes:?}");
    assert!(changes.iter().all(|change| change.ends_with("/unknown/unknown")), "{changes:?}");
}
