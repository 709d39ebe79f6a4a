//! Files from clang 23 and ocloc 26.27.

use syclbin::{Binary, validate};
use syclbin_tests::fixtures::case;

use super::kernels;

/// Each image as its kind, architectures and kernels.
fn images(name: &str) -> Vec<String> {
    let binary = Binary::open(case(name)).unwrap().search();
    assert_eq!(validate::check(&binary), [], "{name}");
    let describe = |image: syclbin::Image<'_>| {
        let archs = image.archs().unwrap().into_iter().map(|arch| arch.to_string());
        let kind = image.kind().unwrap().to_string();
        Vec::from_iter([kind].into_iter().chain(archs).chain(kernels(image))).join(" ")
    };
    binary.images().map(describe).collect()
}

#[test]
fn the_output_of_clang_23_is_read() {
    assert_eq!(images("up_llvm23.offload"), ["spirv _ZTS5Twice", "spirv _ZTS5Store"]);
    assert_eq!(images("libup_llvm23.so"), images("up_llvm23.offload"));
    assert_eq!(
        images("three_llvm23.offload"),
        ["amdgpu gfx90a twice", "ptx sm_80 twice", "llvm-bitcode sm_80 twice"]
    );
}

#[test]
fn the_output_of_ocloc_26_is_read() {
    assert_eq!(images("saxpy_bmg_g21.zebin"), ["zebin bmg_g21 __sycl_kernel_saxpy"]);
    assert_eq!(images("saxpy_ocloc26.ar"), ["ocloc-archive bmg lnl_m ptl pvc __sycl_kernel_saxpy"]);
}
