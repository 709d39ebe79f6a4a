use crate::folder::Folder;

#[test]
fn it_joins_files_and_drops_identical_images() {
    let folder = Folder::new();
    folder
        .make("merge iota_input.syclbin saxpy_input.syclbin iota_input_rebuild.syclbin -o @out")
        .says("dropped 1 identical image");
    assert_eq!(folder.images("@out"), ["spirv: iota", "spirv: saxpy"]);
    assert_eq!(folder.inspect("@out")["state"], "input");
}

#[test]
fn one_kernel_may_have_code_for_many_architectures() {
    let folder = Folder::new();
    folder.make("merge iota_pvc.syclbin iota_cpu.syclbin iota_executable.syclbin iota_gen_fat.syclbin -o @out");
    assert_eq!(
        folder.images("@out"),
        [
            "zebin pvc: iota",
            "opencl-cpu corei7: iota",
            "spirv: iota",
            "ocloc-archive tgllp,dg1: iota"
        ]
    );
    folder.make("validate --strict @out");
}

#[test]
fn files_of_different_releases_get_the_numbers_of_the_first() {
    let folder = Folder::new();
    folder
        .make("merge aspects_kind7.syclbin aspects.syclbin -o @out")
        .says("dropped 4")
        .says("2026.0");
    folder.make("diff aspects.syclbin @out");
}

#[test]
fn the_bfloat16_libraries_are_no_clash() {
    let folder = Folder::new();
    folder
        .make("merge bf16.syclbin iota_input.syclbin bf16.syclbin -o @out")
        .says("dropped 3")
        .says("only the portable bfloat16 library");
    assert_eq!(folder.images("@out").len(), 3);
}

#[test]
fn a_linked_library_joins_a_file_of_any_state() {
    let folder = Folder::new();
    folder
        .make("merge libk_old.so iota_object.syclbin libk_old_compress.so --for 2026.0 -o @out")
        .says("4 images, object state");
}

#[test]
fn clashes_and_mixed_states_name_both_sources() {
    let folder = Folder::new();
    for (files, message) in [
        (
            "iota_input.syclbin saxpy_input.syclbin iota_O0.syclbin",
            "iota_input.syclbin and iota_O0.syclbin both define kernel \"iota\" for spir64",
        ),
        ("export.syclbin export_partial.syclbin", "both define export \"cube(int)\" for spir64"),
        ("iota_gen_fat.syclbin iota_tgllp_patchtokens.syclbin", "kernel \"iota\" for tgllp"),
        (
            "iota_input.syclbin saxpy_object.syclbin",
            "iota_input.syclbin is in the input state, but saxpy_object.syclbin is in the object",
        ),
    ] {
        folder.syclbin(&format!("merge {files} -o @out")).exits(1).says(message);
    }
    assert!(folder.names().is_empty());
}
