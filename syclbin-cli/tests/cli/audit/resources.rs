//! The right figures are those of `.ze_info`, `cuobjdump -res-usage` and `llvm-readelf --notes`.

use serde_json::{Value, json};
use syclbin_tests::synthetic::code::{self, Outline};
use syclbin_tests::synthetic::spirv;

use super::{with_wheel, within};
use crate::folder::Folder;
use crate::support::{Ran, syclbin};

fn resources(line: &str) -> Ran {
    syclbin(&format!("resources ../cases/{line}"))
}

/// Each row's name, architecture, registers, SIMD width, spill, private, local and code size.
fn rows(line: &str) -> Value {
    let keys = ["name", "arch", "registers", "simd", "spill", "private", "local", "code_size"];
    let report = resources(&format!("{line} --json")).exits(0).json();
    report["rows"].as_array().unwrap().iter().map(|row| json!(keys.map(|key| &row[key]))).collect()
}

#[test]
fn intels_figures_are_those_of_ze_info() {
    let wanted = json!([
        ["spills", "acm_g10", 128, 16, 8640, 0, 0, 16128],
        ["spills", "tgllp", 128, 16, 5312, 0, 0, 14784],
        ["indexed", "acm_g10", 128, 32, 0, 51200, 256, 1408],
        ["indexed", "tgllp", 128, 32, 0, 51200, 256, 896],
    ]);
    assert_eq!(rows("spills.ar"), wanted);
}

#[test]
fn an_old_zebin_does_not_tell_spills_from_private_memory() {
    assert_eq!(
        rows("spills_ocloc22.zebin")[0],
        json!(["spills", "pvc", 128, 16, null, null, 0, 13184])
    );
    // Without a buffer for either, it has neither.
    let row = rows("v1.zebin")[0].take();
    assert_eq!((&row[4], &row[5]), (&json!(0), &json!(0)));
}

#[test]
fn a_cubin_has_a_stack_but_no_spills() {
    let wanted = json!([
        ["spills", "sm_90", 32, null, null, 632, 0, 10624],
        ["indexed", "sm_90", 29, null, null, 0, 1280, 2304],
        ["recurses", "sm_90", 24, null, null, 0, 0, 896],
    ]);
    assert_eq!(rows("spills.fatbin --arch sm_90"), wanted);
    // Only a link settles the stack of relocatable code.
    assert_eq!(rows("rdc-1.o")[0][5], Value::Null);
}

#[test]
fn amds_spills_are_four_bytes_a_register() {
    let wanted = json!([
        ["spills", "gfx1030", 64, 32, 4 * 357, 1084, 0, 12828],
        ["indexed", "gfx1030", 3, 32, 0, 1604, 256, 188],
    ]);
    assert_eq!(rows("spills.hsaco"), wanted);
    assert_eq!(rows("cov2-1.hsaco"), json!([["store7", "gfx803", 3, 64, 0, 0, 0, 292]]));
}

#[test]
fn ir_has_a_row_only_where_there_is_no_machine_code() {
    assert_eq!(rows("fp64-1.spv"), json!([["third", null, null, null, null, null, null, null]]));
    assert_eq!(rows("fat2.syclbin").as_array().unwrap().len(), 2);
}

#[test]
fn the_worst_kernels_follow_a_summary() {
    let ran = resources(
        "spills.ar ../cases/spills.fatbin ../cases/spills.hsaco multi_3gpu_spir64.syclbin",
    );
    insta::assert_snapshot!(ran.exits(0).text(), @"
    Arch     Kernels  Spilling  Max spill  Max private  Max regs      Code
    acm_g10        6         1      8,640       51,200       128  19.7 KiB
    gfx1030        2         1      1,428        1,604        64  12.7 KiB
    pvc            4         0          0            0       128   1.9 KiB
    sm_80          3         -          -          648        32  12.0 KiB
    sm_90          3         -          -          632        32  13.5 KiB
    tgllp          6         1      5,312       51,200       128  17.1 KiB

    Arch     Regs  SIMD  Spill  Private  Local    Code  File
    acm_g10   128    16  8,640        0      0  16,128  spills.ar
      spills
    tgllp     128    16  5,312        0      0  14,784  spills.ar
      spills
    gfx1030    64    32  1,428    1,084      0  12,828  spills.hsaco
      spills
    acm_g10   128    32      0   51,200    256   1,408  spills.ar
      indexed
    tgllp     128    32      0   51,200    256     896  spills.ar
      indexed
    gfx1030     3    32      0    1,604    256     188  spills.hsaco
      indexed
    acm_g10   128    32      0        0      0     832  multi_3gpu_spir64.syclbin
      vec_mul
    17 more: --all lists everything
    ");
}

#[test]
fn it_sorts_and_filters() {
    assert_eq!(rows("spills.hsaco --sort private")[0][0], "indexed");
    assert_eq!(rows("spills.fatbin --sort name")[2][0], "recurses");
    assert_eq!(rows("spills.ar --kernel IND*ed --arch dg2-g10").as_array().unwrap().len(), 1);
    // Of a wheel's files, only some need match.
    within(&with_wheel(), "resources app.whl --arch tgllp --kernel answer")
        .exits(0)
        .prints("answer");
}

#[test]
fn a_limit_is_a_gate() {
    resources("spills.ar --max-spill 8640").exits(0);
    resources("spills.ar --max-spill 8639").exits(1).says("over 8,639 bytes in 1 compiled kernel");
    resources("spills.ar --max-spill 6K --arch tgllp").exits(0);
    resources("spills.ar --max-spill 0 --allow spills").exits(0);
    resources("spills.fatbin --max-private 648").exits(0);
    let report = resources("spills.fatbin --max-private 640 --json").exits(1).json();
    assert_eq!([0, 1].map(|row| &report["rows"][row]["fails"]), [true, false]);
}

#[test]
fn no_gate_passes_on_what_it_cannot_see() {
    for line in [
        "spills.fatbin",
        "spills_ocloc22.zebin",
        "legacy-1.bin",
        "fp64-1.spv",
        "spills.ar ../cases/fp64-1.spv --arch tgllp",
    ] {
        resources(&format!("{line} --max-spill 1M")).exits(1).says("spill is not recorded");
    }
    resources("ltoir-1.fatbin --max-spill 1M --allow *").exits(1).says("cannot be read");
    let report = resources("ltoir-1.fatbin --max-spill 1M --json").exits(1).json();
    assert_eq!(report["errors"], json!(["the code of 1 image cannot be read"]));
    resources("bad.cubin --max-private 1M --allow *").exits(1);
    resources("spills.ar --max-spill 1M --arch tgllp,pvc")
        .exits(1)
        .says("no kernel code is for pvc");
    let ran = resources("spills.ar export_pvc.syclbin --max-spill 0 --arch pvc");
    ran.exits(1).says("no kernel code is for pvc");
    resources("spills.ar --max-spill 1M --kernel absent").exits(1).says("no kernel matches");
    let ran = resources("spills.ar ../cases/spills.hsaco --max-spill 1M --arch tgllp");
    ran.exits(0).says("not checked, with no code for tgllp: 2 kernels");
}

#[test]
fn code_that_lacks_an_import_is_checked_with_what_the_gpu_falls_back_on() {
    let folder = Folder::new();
    let kernel = |imports| Outline { kernels: vec!["k"], imports, ..Outline::default() };
    let native = |arch: &str, imports| code::native(&arch.parse().unwrap(), &kernel(imports));
    folder.write("needy.zebin", &native("acm_g11", vec!["absent"]));
    folder.write("whole.zebin", &native("acm_g11", vec![]));
    folder.write("sibling.zebin", &native("acm_g10", vec![]));
    folder.write("ir.spv", &spirv::module(&kernel(vec![])));
    let checked = |inputs: &str| {
        folder.make(&format!("pack {inputs} --state object --force -o @all.syclbin"));
        let report =
            folder.syclbin("resources @all.syclbin --arch acm_g11 --max-private 1M --json");
        let rows = report.json()["rows"].as_array().unwrap().clone();
        let mut archs = Vec::from_iter(rows.iter().map(|row| row["arch"].as_str().unwrap_or("IR")));
        archs.sort();
        archs.join(" ")
    };
    assert_eq!(checked("@whole.zebin @sibling.zebin @ir.spv"), "acm_g11");
    assert_eq!(checked("@needy.zebin @sibling.zebin @ir.spv"), "acm_g10 acm_g11");
    assert_eq!(checked("@needy.zebin @ir.spv"), "IR acm_g11");
}

#[test]
fn a_library_is_checked_by_the_code_that_intels_runtime_takes() {
    // That is the last zebin, which is for pvc. The driver of another GPU compiles its SPIR-V.
    syclbin("resources libk_new.so --max-spill 0 --arch pvc").exits(0);
    let ran = syclbin("resources libk_new.so --max-spill 0 --arch acm_g10");
    ran.exits(1).says("spill is not recorded for 2 kernels");
}
