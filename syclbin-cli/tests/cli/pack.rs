use syclbin::offload::OffloadBinary;

use crate::folder::Folder;

#[test]
fn bare_code_names_its_kernels_and_architectures() {
    let folder = Folder::new();
    folder.extract("iota_input.syclbin", &[0], "spirv");
    folder.extract("iota_pvc.syclbin", &[0], "zebin");
    folder.extract("saxpy_sm90.syclbin", &[0], "fatbin");
    folder.make("pack @spirv0 @zebin0 @fatbin0 twice_sm_80.ptx twice_gfx90a.hsaco -o @out");
    assert_eq!(
        folder.images("@out"),
        [
            "spirv: iota",
            "zebin pvc: iota",
            "cuda-fatbin sm_90: saxpy",
            "ptx sm_80: twice",
            "amdgpu gfx90a: twice"
        ]
    );
    assert_eq!(folder.inspect("@out")["state"], "executable");
    folder.make("validate --strict --for 2026.0 @out");
}

#[test]
fn the_state_can_be_chosen() {
    let folder = Folder::new();
    folder.make("pack iota_input.syclbin saxpy_object.syclbin --state object --for 2026.2 -o @out");
    assert_eq!(folder.inspect("@out")["state"], "object");
    folder.syclbin("pack iota_input.syclbin --state linked -o @out").exits(2);
}

#[test]
fn a_linked_files_images_keep_their_properties() {
    let folder = Folder::new();
    for file in ["libk_old_compress.so", "libk_new_stripped.so", "app_old_compress", "hip_host.o"] {
        folder.make(&format!("pack {file} --for 2026.0 -o @out"));
        folder.make("validate --strict --for 2026.0 @out");
        folder.make(&format!("diff {file} @out"));
    }
    folder.make("pack app_old -o @out").says("no place for the build options");
    folder.make("dump @out").prints("_ZTS5Scale: 2 arguments, none eliminated");
}

#[test]
fn code_that_awaits_the_device_link_is_refused() {
    let folder = Folder::new();
    for file in ["lib_old.o", "lib_new.o", "twice_sm_80.bc"] {
        folder
            .syclbin(&format!("pack twice_gfx90a.hsaco {file} -o @out"))
            .exits(1)
            .says(&format!("{file}: image 0 cannot go into a SYCLBIN: it is LLVM IR"));
    }
    assert!(folder.names().is_empty());
}

#[test]
fn an_offload_binary_keeps_its_entries() {
    let folder = Folder::new();
    folder.make("pack three.offload --format offload -o @out");
    folder.make("diff three.offload @out");
    let bytes = folder.read("out");
    let ptx = OffloadBinary::parse_run(&bytes)
        .nth(1)
        .unwrap()
        .unwrap()
        .entries()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(ptx.string("feature").unwrap().unwrap(), b"+ptx70");
}

#[test]
fn an_offload_binary_has_no_state_release_or_properties() {
    let folder = Folder::new();
    let pack = "pack iota_input.syclbin saxpy_object.syclbin --format offload -o @out";
    folder.syclbin(&format!("{pack} --state input")).exits(2);
    folder.syclbin(&format!("{pack} --for 2026.0")).exits(2);
    folder.make(pack).says("no place for the properties of 2 images");
    assert_eq!(folder.inspect("@out")["format"], "offload-binary");
}

mod llvm {
    use std::process::Command;

    use syclbin_tests::fixtures;

    use crate::folder::Folder;
    use crate::support::run;

    fn packed() -> Folder {
        let folder = Folder::new();
        folder.make(
            "pack iota_input.syclbin iota_pvc.syclbin three.offload --format offload -o @out",
        );
        folder
    }

    #[test]
    #[ignore = "needs LLVM 22's tools"]
    fn objdump_lists_our_offload_binary() {
        let folder = packed();
        let ran =
            run(Command::new("llvm-objdump").arg("--offloading").arg(folder.path("out")), &[])
                .exits(0);
        let values = |key: &str| {
            let lines = ran.text().lines().filter_map(|line| line.strip_prefix(key));
            lines.map(str::trim).collect::<Vec<_>>()
        };
        assert_eq!(values("arch"), ["generic", "pvc", "gfx90a", "sm_80", "sm_80"]);
        assert_eq!(values("producer"), ["sycl", "sycl", "hip", "cuda", "openmp"]);
        assert_eq!(values("kind")[1..], ["elf", "elf", "ptx", "llvm ir"]);
        assert_eq!(values("triple")[..2], ["spir64-unknown-unknown", "spir64_gen-unknown-unknown"]);
    }

    #[test]
    #[ignore = "needs LLVM 22's tools"]
    fn its_packager_extracts_the_same_code() {
        let folder = packed();
        let image = format!("--image=file={},arch=gfx90a", folder.path("code").display());
        run(Command::new("llvm-offload-binary").arg(folder.path("out")).arg(image), &[]).exits(0);
        assert!(folder.read("code") == fixtures::read("twice_gfx90a.hsaco"));
    }
}
