//! Symbols as they are shown and typed.

use syclbin::Binary;
use syclbin::names::{display_name, family, is_named};
use syclbin_tests::fixtures;

#[test]
fn symbols_are_shown_as_their_authors_wrote_them() {
    for (symbol, shown) in [
        ("__sycl_kernel_iota", "iota"),
        ("__sycl_kernel_", "__sycl_kernel_"),
        ("_Z19__sycl_kernel_scalePff", "scale(float*, float)"),
        ("_ZTS4Fill", "Fill"),
        ("_ZTS4Fill_with_offset", "Fill_with_offset"),
        ("uid1a2b____ZL7counter", "counter"),
        ("_ZTS4PackIiJEE", "Pack<int>"),
        ("_ZTS4PackIiJEJEfE", "Pack<int, float>"),
        ("_Z999broken", "_Z999broken"),
    ] {
        assert_eq!(display_name(symbol), shown);
    }
}

#[test]
fn a_name_may_be_typed_with_or_without_parameters() {
    let symbol = "_Z19__sycl_kernel_scalePff";
    for query in [symbol, "scale", "scale(float *,float)"] {
        assert!(is_named(symbol, query), "{query}");
    }
    assert!(!is_named(symbol, "scal") && !is_named(symbol, "scale(float)"));
}

#[test]
fn a_local_class_is_no_instance_of_its_function() {
    assert_eq!(family("_ZTSZZ2goPiENKUlRiE_clES0_E4Spec"), "go::Spec");
    assert_eq!(family("_ZTSZ4mainEUlvE_"), "main");
    assert_eq!(family("_ZTS3AddIZ4mainE1TE"), "Add");
}

#[test]
fn a_name_that_makes_the_demangler_backtrack_stays_as_it_is() {
    let nested = |start: &str, open: &str, inner: &str, close: &str| {
        format!("{start}{}{inner}{}Ev", open.repeat(26), close.repeat(26))
    };
    let file = Binary::open(fixtures::case("slow_name.syclbin")).unwrap();
    let properties = file.images().next().unwrap().properties().unwrap();
    for symbol in [
        properties.kernel_names().next().unwrap().to_owned(),
        nested("_Z1fI", "S_I", "SZZ_", "E"),
        nested("_Z1fI", "St1aI", "SZZ_", "E"),
        nested("_Z1fI", "L1aI", "SZZ_", "EE"),
        nested("_Z1fI", "C1I", "SZZ_", ""),
        nested("_Z1fI", "S_I", "?", "E"),
    ] {
        assert_eq!(display_name(&symbol), symbol);
    }
}

#[test]
fn a_name_as_long_and_deep_as_those_of_cutlass_is_demangled() {
    let nested = format!("{}i{}", "N4cute5tupleIJLi8E".repeat(15), "EEE".repeat(15));
    let symbol = format!("_ZTS4GemmI{}E", nested.repeat(36));
    let nested = format!("{}int>{}", "cute::tuple<8, ".repeat(15), " >".repeat(14));
    assert!(symbol.len() > 11_000);
    assert_eq!(display_name(&symbol), format!("Gemm<{} >", vec![nested; 36].join(", ")));
}

#[test]
fn expressions_lambdas_and_local_names_are_demangled() {
    for (symbol, shown) in [
        ("_Z1fIiEvDTplfp_Li1EE", "f<int>(decltype ({parm#1}+(1)))"),
        ("_ZTS1KIXadL_Z1gvEEE", "K<&g()>"),
        (
            "_ZTSZZ4mainENKUlRiE_clES_EUlvE0_",
            "main::{lambda(int&)#1}::operator()(int&) const::{lambda()#2}",
        ),
        ("_ZN1AcvT_IiEEv", "A::operator int<int>()"),
        ("_Z1fPFviEA3_iDv4_fDF16_", "f(void (*)(int), int [3], float __vector(4), _Float16)"),
    ] {
        assert_eq!(display_name(symbol), shown);
    }
}
