use crate::folder::Folder;

#[track_caller]
fn pruned(arguments: &str) -> Vec<String> {
    let folder = Folder::new();
    folder.make(&format!("prune {arguments} -o @out"));
    folder.make("validate @out");
    folder.images("@out")
}

#[test]
fn it_keeps_ir_unless_told_otherwise() {
    let file = "saxpy_pvc_dg2_spir64.syclbin";
    let sorted = |options: &str| {
        let mut images = pruned(&format!("{file} {options}"));
        images.sort();
        images
    };
    assert_eq!(sorted("--keep-arch 12.60.7"), ["spirv: saxpy", "zebin pvc: saxpy"]);
    assert_eq!(sorted("--keep-arch dg2-g10 --drop-ir"), ["zebin acm_g10: saxpy"]);
    assert_eq!(sorted("--drop-ir"), ["zebin acm_g10: saxpy", "zebin pvc: saxpy"]);
    assert_eq!(sorted("--keep-arch spirv"), ["spirv: saxpy"]);
}

#[test]
fn a_gpu_or_a_stepping_without_code_gets_a_warning() {
    let prune = |options: &str| {
        Folder::new().syclbin(&format!("prune saxpy_pvc_dg2_spir64.syclbin {options} -o @out"))
    };
    let ran = prune("--keep-arch xe --drop-ir").exits(0).says("mtl_h has no code for 1 kernel");
    assert!(!ran.stderr.contains("pvc has") && !ran.stderr.contains("acm_g11"), "{}", ran.stderr);
    prune("--keep-arch pvc-xt-b1 --drop-ir").exits(0).says("12.60.6 has no code for 1 kernel");
    prune("--keep-arch xe").exits(0).says("there is no code for mtl_h but portable IR");
    assert!(!prune("--keep-arch pvc,dg2 --drop-ir").exits(0).stderr.contains("warning"));
}

#[test]
fn kernels_and_architectures_combine() {
    let options = "--keep-kernel blas::negate --keep-kernel answer --keep-arch PVC --drop-ir";
    assert_eq!(
        pruned(&format!("multi_3gpu_spir64.syclbin {options}")),
        ["zebin pvc: answer", "zebin pvc: _ZN18blas6negateEPi"]
    );
    assert_eq!(pruned("app_old_compress --keep-kernel Scale"), ["spirv: _ZTS5Scale"]);
}

#[test]
fn a_kernel_keeps_all_that_it_imports() {
    assert_eq!(
        pruned("bf16.syclbin --keep-kernel to_bf16 --force"),
        ["spirv: to_bf16", "spirv: ", "spirv: "]
    );
    let folder = Folder::new();
    folder.make("merge import.syclbin export.syclbin iota_object.syclbin -o @all");
    folder.make("prune @all --keep-kernel cubes -o @out");
    assert_eq!(folder.images("@out"), ["spirv: cubes", "spirv: "]);
    folder.make("prune @all --keep-kernel iota -o @out");
    folder.make("diff iota_object.syclbin @out");
}

#[test]
fn ir_stays_where_nothing_else_satisfies_an_import() {
    let folder = Folder::new();
    folder.make(
        "merge import_pvc_dg2.syclbin export_pvc.syclbin export.syclbin --for 2026.2 -o @all",
    );
    folder.make("prune @all --keep-arch pvc --drop-ir -o @out");
    assert_eq!(folder.images("@out"), ["zebin pvc: cubes", "zebin pvc: "]);
    folder.make("prune @all --keep-arch dg2 --drop-ir -o @out").says("kept 1 image of IR");
    assert_eq!(folder.images("@out"), ["zebin acm_g10: cubes", "spirv: "]);
}

#[test]
fn it_prunes_inside_ocloc_archives() {
    let folder = Folder::new();
    let rows = |options: &str| {
        folder.make(&format!("prune iota_gen_fat.syclbin {options} -o @out"));
        folder.make("validate --strict @out");
        let report = folder.make("size @out --json").json();
        let code = report["rows"].as_array().unwrap().iter().filter(|row| row["overhead"] == false);
        Vec::from_iter(
            code.map(|row| format!("{} {}", row["name"].as_str().unwrap(), row["bytes"])),
        )
    };
    assert_eq!(rows("--keep-arch dg1"), ["dg1 3668", "spirv 1136"]);
    assert_eq!(rows("--keep-arch tgllp --drop-ir"), ["tgllp 3668"]);
    assert_eq!(rows("--drop-ir"), ["tgllp 3668", "dg1 3668"]);
    assert_eq!(rows("--keep-arch pvc"), ["spirv 1136"]);
    assert_eq!(folder.images("@out"), ["spirv: iota"]);
}

#[test]
fn code_for_an_older_gpu_stands_in_only_where_there_is_no_other() {
    let file = "iota_sm80_sm90_spir64.syclbin";
    assert_eq!(pruned(&format!("{file} --keep-arch sm_90 --drop-ir")), ["cuda-fatbin sm_90: iota"]);
    assert_eq!(pruned(&format!("{file} --keep-arch sm_86 --drop-ir")), ["cuda-fatbin sm_80: iota"]);
}

#[test]
fn it_says_what_may_come_as_a_surprise() {
    let folder = Folder::new();
    folder.make("merge iota_pvc.syclbin saxpy_executable.syclbin --for 2026.0 -o @all");
    folder
        .make("prune @all --drop-ir -o @out")
        .says("warning: kernel \"saxpy\" lost its last image");
    folder
        .make("prune @all --keep-arch bmg_g21 -o @out")
        .says("kernel \"iota\" lost its last image")
        .says("there is no code for bmg_g21 but portable IR");
    assert!(!folder.make("prune @all --keep-kernel iota -o @out").stderr.contains("warning"));
    folder
        .make("prune multi.syclbin --keep-kernel answer -o @out")
        .says("also hold 3 other kernels");
}

#[test]
fn what_matches_nothing_is_refused() {
    let folder = Folder::new();
    let prune = |arguments: &str| folder.syclbin(&format!("prune {arguments} -o @out"));
    prune("multi.syclbin --keep-kernel vec").exits(1).says("named \"vec\"").says("vec_add");
    prune("iota_gen_fat.syclbin --keep-arch sm_90").exits(1).says("tgllp, dg1, spirv");
    prune("iota_gen_fat.syclbin --keep-arch pvv").exits(2).says("unknown architecture");
    prune("multi.syclbin --drop-ir").exits(1).says("no image would be left");
    prune("multi.syclbin --drop-ir --keep-arch spirv").exits(2);
    prune("multi.syclbin").exits(2);
    assert!(folder.names().is_empty());
}

mod level_zero {
    use crate::folder::Folder;
    use crate::support::{command, run};

    #[test]
    #[ignore = "needs Intel's GPU driver: tests/run level_zero"]
    fn the_driver_finds_its_code_in_a_pruned_archive() {
        let folder = Folder::new();
        folder.make("prune iota_gen_fat.syclbin --keep-arch dg1 --drop-ir -o @out");
        let line = "run out --device level_zero:0 --kernel iota --global 8 --arg f32:1 --arg f32[8] --json";
        let mut launch = command(line.split(' '));
        // The driver writes its captures into the current folder.
        launch.current_dir(folder.path("."));
        launch.env("ProductFamilyOverride", "dg1").env("ForceDeviceId", "0x4905");
        assert_eq!(run(&mut launch, &[]).exits(0).json()["image"], "0");
    }
}

#[test]
fn a_name_that_could_be_two_architectures_is_refused() {
    let folder = Folder::new();
    let prune = |arch| format!("prune multi_3gpu_spir64.syclbin --keep-arch {arch} -o @out");
    folder.syclbin(&prune("12.0")).exits(2).says("ambiguous");
    assert!(folder.names().is_empty());
    folder.make(&prune("12.0.0"));
}
