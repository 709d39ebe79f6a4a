use serde_json::json;

use super::column;
use crate::support::{command, run, syclbin};

fn names(arguments: &str) -> serde_json::Value {
    column(&syclbin(&format!("kernels --json {arguments}")).exits(0).json()["kernels"], "name")
}

#[test]
fn a_kernel_shows_its_name_arguments_and_targets() {
    insta::assert_snapshot!(syclbin("kernels lambda.syclbin reverse").exits(0).text(), @r"
    demo::Reverse
      Symbol      _ZTSN4demo7ReverseE
      Arguments   (local i32*, _, _, _, global i32*, _, _, struct(8 bytes))
      Eliminated  1, 2, 3, 5, 6
      Code        spirv
    ");
    syclbin("kernels libk_old_compress.so Scale")
        .prints("(global f32*, f32)")
        .prints("pvc, acm_g10, spirv");
    syclbin("kernels aspects.syclbin fp16").prints("Needs       fp16");
    syclbin("kernels reqd_size.syclbin Wg2x4").prints("work-group 2x4");
    syclbin("kernels lib_new.o Shift").prints("Arguments   not known");
}

#[test]
fn eliminated_arguments_keep_their_source_positions() {
    for name in ["dead_args.syclbin", "dead_args_sm90.syclbin", "dead_args_resaved_2026.syclbin"] {
        let report = syclbin(&format!("kernels --json {name} sparse")).exits(0).json();
        let eliminated = column(&report["kernels"][0]["arguments"], "eliminated");
        assert_eq!(eliminated, json!([true, false, true, false, true, false]), "{name}");
    }
}

#[test]
fn hidden_arguments_are_named() {
    syclbin("kernels scratch.syclbin").prints("Hidden      1: scratch memory");
    syclbin("kernels spec_const_cpu.syclbin").prints("Hidden      1: specialization constants");
}

#[test]
fn a_pattern_matches_names_and_symbols() {
    assert_eq!(names("multi.syclbin VEC_*UL"), json!(["vec_mul"]));
    assert_eq!(names("multi.syclbin blas::"), json!(["blas::negate(int*)"]));
    assert_eq!(names("lambda.syclbin _ZTSN4demo6TripleE"), json!(["demo::Triple"]));
    run(&mut command(["kernels", "lambda.syclbin", "demo::AddN<float, 5>"]), &[]).exits(0);
}

#[test]
fn a_pattern_that_matches_nothing_lists_the_kernels() {
    syclbin("kernels libk_new.so absent").exits(1).says("the kernels are: Scale, Shift");
}

#[test]
fn an_architecture_narrows_the_list() {
    assert_eq!(names("lib_old.a --arch intel_gpu_pvc"), json!(["Scale", "Shift"]));
    syclbin("kernels lib_old.a --arch sm_90").exits(1).says("pvc, acm_g10, llvm-bitcode");
}

#[test]
fn a_file_without_kernels_says_so() {
    assert!(syclbin("kernels empty.syclbin").exits(0).says("has no kernels").stdout.is_empty());
}
