//! A gate checks the code that the GPU would run, and fails if it has checked nothing.

use serde_json::{Value, json};

use super::objects;
use crate::folder::Folder;
use crate::support::{Ran, syclbin};

/// The payload and architecture of each row, and whether it fails.
fn rows(ran: &Ran) -> Value {
    let rows = ran.json()["rows"].take();
    let brief = |row: &Value| json!([row["payload"], row["arch"], row["fails"]]);
    rows.as_array().unwrap().iter().map(brief).collect()
}

/// The members of `spills.ar` and `spills.fatbin`, each in a file that is named for its GPU.
fn with_members() -> Folder {
    let folder = Folder::new();
    for (file, arch) in [("spills.ar", "acm_g10"), ("spills.fatbin", "sm_80")] {
        let code = folder.make(&format!("extract ../cases/{file} --members --arch {arch} -o -"));
        folder.write(arch, &code.stdout);
    }
    folder
}

#[test]
fn a_siblings_code_is_checked_where_the_gpu_runs_it() {
    let folder = with_members();
    for arch in ["acm_g11", "a380", "dg2"] {
        let line = format!("resources @acm_g10 --arch {arch} --kernel spills --json");
        let ran = folder.syclbin(&format!("{line} --max-spill 0")).exits(1).says("over 0 bytes");
        assert_eq!(rows(&ran), json!([["zebin", "acm_g10", true]]));
        folder.syclbin(&format!("{line} --max-spill 8640")).exits(0);
        assert_eq!(rows(&folder.make(&line)), json!([["zebin", "acm_g10", false]]));
    }
    folder.syclbin("resources @sm_80 --arch sm_86 --max-private 0").exits(1).says("over 0 bytes");
    folder.syclbin("resources @sm_80 --arch sm_86 --max-private 648").exits(0);
    folder.syclbin("resources @sm_80 --arch sm_75").exits(1).says("no kernel code is for sm_75");
}

#[test]
fn only_the_best_code_for_the_gpu_is_checked() {
    // An sm_80 cubin has PTX beside it, and sm_90 could compile that.
    let check = |archs: &str| {
        let file = "iota_sm80_sm90_spir64.syclbin";
        syclbin(&format!("resources {file} --arch {archs} --max-private 0 --json"))
    };
    // The compiler adds a copy of the kernel that takes an offset.
    let [old, new] = ["sm_80", "sm_90"].map(|arch| json!(["cubin", arch, false]));
    let ptx = json!(["ptx", "sm_90", true]);
    assert_eq!(rows(&check("sm_86").exits(0)), json!([old, old]));
    assert_eq!(rows(&check("sm_90").exits(0)), json!([new, new]));
    let ran = check("sm_90,sm_120").exits(1).says("not recorded");
    assert_eq!(rows(&ran), json!([new, new, ptx, ptx]));
}

#[test]
fn a_kernel_that_the_gpu_would_compile_is_not_recorded() {
    // These have machine code for pvc, but none for tgllp.
    for file in ["../cases/fat2.syclbin", "aspects_pvc_spir64.syclbin", "../cases/v1.zebin"] {
        let line = format!("resources ../cases/spills.ar {file} --arch tgllp --max-spill 1M");
        syclbin(&line).exits(1).says("spill is not recorded");
        syclbin(&format!("{line} --allow *")).exits(0);
    }
    // The driver of acm_g11 does not find the archive's member for acm_g10.
    syclbin("resources ../cases/fat2.syclbin --arch acm_g10 --max-spill 0").exits(0);
    let ran = syclbin("resources ../cases/fat2.syclbin --arch dg2 --max-spill 0 --json").exits(1);
    assert_eq!(rows(&ran), json!([["zebin", "acm_g10", false], ["spirv", null, true]]));
}

#[test]
fn a_gate_fails_if_no_input_has_a_kernel() {
    for gate in
        ["select --arch pvc", "select --arch pvc,sm_90 --failing", "resources --max-spill 0"]
    {
        syclbin(&format!("{gate} export_pvc.syclbin")).exits(1).says("nothing was checked");
    }
    syclbin("select export_pvc.syclbin --arch pvc,sm_90").exits(1).prints("no kernels");
    let ran = syclbin("select export_pvc.syclbin --arch sm_90 --json").exits(1);
    assert_eq!(ran.json()["passes"], false);
    syclbin("resources export_pvc.syclbin").exits(0);

    let files = "export_pvc.syclbin iota_pvc.syclbin";
    syclbin(&format!("resources {files} --max-spill 0")).exits(0);
    let reports = objects(&syclbin(&format!("select {files} --arch pvc --json")).exits(0));
    assert_eq!([0, 1].map(|file| &reports[file]["passes"]), [true, true]);
}
