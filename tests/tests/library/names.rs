//! Symbols as they are shown and typed.

use syclbin::names::{display_name, family, is_named};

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
