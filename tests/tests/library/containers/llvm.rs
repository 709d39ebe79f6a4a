//! Bundles and their matching, against LLVM 22's `clang-offload-bundler`.

use std::fs;
use std::path::Path;
use std::process::Command;

use syclbin::Binary;
use syclbin::bundle::{Bundle, BundleId};
use syclbin_tests::assemble::{Method, bundle, compressed};
use syclbin_tests::fixtures;

use super::codes;

/// No host ID is among them: where it finds no entry, the bundler answers that with the whole file.
const IDS: [&str; 19] = [
    "hip-amdgcn-amd-amdhsa--gfx908",
    "hipv4-amdgcn-amd-amdhsa--gfx908",
    "hipv4-amdgcn-amd-amdhsa--gfx908:xnack-",
    "hipv4-amdgcn-amd-amdhsa-unknown-gfx908",
    "hipv4-amdgcn-amd-amdhsa--gfx90a",
    "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+",
    "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-",
    "hipv4-amdgcn-amd-amdhsa--gfx90a:sramecc+",
    "hipv4-amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack+",
    "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+:sramecc+",
    "hipv4-amdgcn-amd-amdhsa--gfx1100",
    "hipv4-amdgcn-amd-amdhsa--gfx10-3-generic",
    "hipv4-amdgcn-amd-amdhsa--",
    "hip-spirv64-amd-amdhsa--amdgcnspirv",
    "openmp-amdgcn-amd-amdhsa--gfx908",
    "openmp-nvptx64-nvidia-cuda--sm_80",
    "openmp-nvptx64-nvidia-cuda-unknown-sm_80",
    "openmp-nvptx64-nvidia-cuda--sm_90",
    "openmp-nvptx64-nvidia-cuda--",
];

/// The code that the bundler gives for `request`, if any.
fn unbundle(file: &Path, kind: &str, request: &str) -> Option<Vec<u8>> {
    let output = tempfile::NamedTempFile::new().unwrap();
    let ran = Command::new("clang-offload-bundler")
        .args(["--unbundle", "--allow-missing-bundles", "--type", kind, "--targets", request])
        .args([Path::new("--input"), file, Path::new("--output"), output.path()])
        .output()
        .expect("clang-offload-bundler");
    assert!(ran.status.success(), "{request}: {}", String::from_utf8_lossy(&ran.stderr));
    Some(fs::read(output).unwrap()).filter(|code| !code.is_empty())
}

fn find(bundle: &[u8], request: &str) -> Option<Vec<u8>> {
    let bundle = Bundle::parse(bundle).unwrap();
    let entry = bundle.find(&BundleId::parse(request).unwrap())?;
    Some(entry.bytes().unwrap().to_vec()).filter(|code| !code.is_empty())
}

#[test]
#[ignore = "needs LLVM's tools"]
fn each_entry_serves_the_requests_that_the_bundler_gives_it_to() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut disagreements = Vec::new();
    for entry in IDS {
        let bytes = bundle(&[(entry, b"code")]);
        fs::write(&file, &bytes).unwrap();
        for request in IDS {
            let theirs = unbundle(file.path(), "bc", request);
            if theirs != find(&bytes, request) {
                disagreements.push(format!("{entry} for {request}: LLVM gives {theirs:?}"));
            }
        }
    }
    assert!(disagreements.is_empty(), "{disagreements:#?}");
}

#[test]
#[ignore = "needs LLVM's tools"]
fn real_bundles_give_the_bundlers_code() {
    for (name, kind) in
        [("hip_plain.hipfb", "bc"), ("mixed_plain.bundle", "bc"), ("hip_text.ll", "ll")]
    {
        let theirs = IDS.map(|request| unbundle(&fixtures::path(name), kind, request));
        assert!(theirs.iter().flatten().count() >= 2, "{name}");
        for (request, theirs) in IDS.into_iter().zip(theirs) {
            assert!(find(&fixtures::read(name), request) == theirs, "{request} in {name}");
        }
    }
}

#[test]
#[ignore = "needs LLVM's tools"]
fn compressed_bundles_and_objects_give_the_bundlers_code() {
    let requests = ["hip-amdgcn-amd-amdhsa--gfx1100", "hip-amdgcn-amd-amdhsa--gfx90a:xnack+"];
    for (name, kind) in [("hip_compress.hipfb", "bc"), ("coff_hip_rdc.obj", "o")] {
        let theirs =
            requests.map(|request| unbundle(&fixtures::path(name), kind, request).unwrap());
        assert!(codes(&Binary::open(fixtures::read(name)).unwrap()) == theirs, "{name}");
    }
}

/// No tool writes zlib or version 1 any more, so this vouches for the tests that assemble them.
#[test]
#[ignore = "needs LLVM's tools"]
fn the_bundler_reads_the_compressed_bundles_that_the_tests_assemble() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for version in 1..=3 {
        for method in [Method::Zlib, Method::Zstd] {
            fs::write(&file, compressed(version, method, &bundle(&[(IDS[0], b"code")]))).unwrap();
            assert_eq!(unbundle(file.path(), "bc", IDS[0]).unwrap(), b"code");
        }
    }
}
