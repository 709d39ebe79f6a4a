//! Libraries, programs and bundles that stay what they are.

use syclbin::edit::{Error, IrUse, Keep, Obstacle, Rewrite};
use syclbin::payload::PayloadKind;
use syclbin::target::{Arch, Profile};
use syclbin::validate::{self, Code};
use syclbin::{Binary, Image};
use syclbin_tests::checks::{add_made_up_code, every_rewrite, rewrite_seeds};
use syclbin_tests::fixtures;

fn linked(name: &str) -> Vec<u8> {
    fixtures::read(&format!("../linked/{name}"))
}

fn arch(name: &str) -> Arch {
    name.parse().unwrap()
}

fn rewritten<T>(bytes: &[u8], edit: impl FnOnce(&mut Rewrite<'_>) -> T) -> (Vec<u8>, T) {
    let binary = Binary::open(bytes).unwrap();
    let (mut rewrite, mut out) = (Rewrite::of(&binary).unwrap(), Vec::new());
    let result = edit(&mut rewrite);
    rewrite.write(&mut out).unwrap().check(&out).unwrap();
    (out, result)
}

/// Each member of each image of a kernel, by its name or else its kind.
fn members(bytes: &[u8], kernel: &str) -> Vec<String> {
    let binary = Binary::open(bytes).unwrap();
    let holds =
        |image: &Image<'_>| image.interface().unwrap().kernels().any(|it| it.contains(kernel));
    let describe = |image: Image<'_>| {
        let names = image
            .members()
            .iter()
            .map(|it| it.name.as_deref().map_or(it.kind.to_string(), String::from));
        Vec::from_iter(names).join(" ")
    };
    binary.images().filter(holds).map(describe).collect()
}

fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = bytes.windows(old.len()).rposition(|window| window == old).unwrap();
    [&bytes[..at], new, &bytes[at + new.len()..]].concat()
}

fn codes(bytes: &[u8]) -> Vec<Code> {
    validate::check(&Binary::open(bytes).unwrap()).iter().map(|finding| finding.code()).collect()
}

fn refusal(bytes: &[u8]) -> String {
    Rewrite::of(&Binary::open(bytes).unwrap()).unwrap_err().to_string()
}

#[test]
fn any_two_edits_in_a_row_read_back() {
    for (index, file) in rewrite_seeds().iter().enumerate() {
        assert!(every_rewrite(file) > 0, "seed {index} takes no edit");
    }
}

#[test]
fn a_file_that_is_not_edited_keeps_its_size_and_its_images() {
    for file in rewrite_seeds() {
        let (same, ()) = rewritten(&file, |_| ());
        let images = |bytes| {
            Vec::from_iter(Binary::open(bytes).unwrap().images().map(|it| it.stored().to_vec()))
        };
        assert!(same.len() == file.len() && images(&same) == images(&file));
    }
}

#[test]
fn gpu_code_joins_one_archive_with_the_spirv() {
    let add = |bytes: &[u8], gpu| rewritten(bytes, |it| add_made_up_code(it, gpu).unwrap()).0;
    let both = add(&add(&linked("libkinds_relr.so"), "bmg_g21"), "pvc");
    assert_eq!(members(&both, "Plain"), ["spirv", "64.12.60.7 64.20.1.0 generic_ir"]);
    // The runtime picks the bfloat16 library by the GPU, so no one archive would do.
    assert_eq!(members(&both, "Bfloat"), ["spirv", "zebin", "zebin"]);
    assert_eq!(members(&both, "OwnGlobal"), ["spirv"]);
    assert_eq!(codes(&both), []);
    assert_eq!(add(&both, "pvc").len(), both.len());
}

#[test]
fn a_gpu_with_options_of_its_own_keeps_the_spirv_that_they_apply_to() {
    let library = replaced(
        &linked("libkinds.so"),
        b"-ze-intel-enable-auto-large-GRF-mode",
        b"-ze-intel-128-GRF-per-thread\0",
    );
    let (built, ()) = rewritten(&library, |it| add_made_up_code(it, "bmg_g21").unwrap());
    let binary = Binary::open(&built[..]).unwrap();
    let is_small =
        |it: &Image<'_>| it.labels().unwrap().compile_options.unwrap().contains("128-GRF");
    let kinds = binary.images().filter(is_small).map(|image| image.kind().unwrap());
    assert!(kinds.clone().any(|kind| kind == PayloadKind::Zebin));
    assert!(kinds.clone().all(|kind| kind != PayloadKind::OclocArchive));
}

#[test]
fn gpu_code_hides_none_of_the_compilers() {
    let add =
        |name| rewritten(&fixtures::read(name), |it| add_made_up_code(it, "bmg_g21").unwrap()).0;
    // These zebins have compile targets, so the new one gets one too.
    assert_eq!(members(&add("libk_old.so"), "Scale"), ["zebin", "zebin", "spirv", "zebin"]);
    // These have none, so every GPU takes the last.
    assert_eq!(
        members(&add("libk_new.so"), "Scale"),
        ["zebin", "spirv", "64.20.1.0 64.12.60.7 generic_ir"]
    );
}

#[test]
fn only_an_image_that_uses_an_image_scope_global_is_left_alone() {
    let binary = Binary::open(linked("libkinds.so")).unwrap();
    let tasks = Rewrite::of(&binary).unwrap().tasks(&Profile::typical(&arch("x86_64"))).unwrap();
    let [(image, Obstacle::ImageScopeGlobal)] = tasks.left[..] else { panic!("{:?}", tasks.left) };
    assert!(binary.image(image).unwrap().interface().unwrap().kernels().eq(["_ZTS9OwnGlobal"]));
    assert_eq!(tasks.ready.len(), 7);
    for task in tasks.ready {
        let code = fixtures::symbols(&task.spirv().unwrap()).unwrap().unwrap();
        assert!(code.library_imports().iter().all(|name| !name.contains("BF16")));
    }
}

#[test]
fn ir_that_is_still_needed_stays() {
    let (built, ()) = rewritten(&linked("libkinds.so"), |it| add_made_up_code(it, "pvc").unwrap());
    let (native, pruned) = rewritten(&built, |it| it.prune(&Keep::all().without_ir()).unwrap());
    assert_eq!(pruned.needed_ir, [(IrUse::Constants, 1), (IrUse::OnlyCode, 1)]);
    assert_eq!(members(&native, "Plain"), ["64.12.60.7"]);
    assert_eq!(members(&native, "Constant"), ["spirv", "64.12.60.7"]);
    assert_eq!(codes(&native), []);

    let keep = Keep::all().archs(["pvc", "bmg_g21"].map(arch)).without_ir();
    let (two, pruned) = rewritten(&built, |it| it.prune(&keep).unwrap());
    assert!(pruned.needed_ir.contains(&(IrUse::Device(arch("bmg_g21")), 7)), "{pruned:?}");
    assert_eq!(members(&two, "Plain"), ["64.12.60.7 generic_ir"]);
    // The importer's SPIR-V keeps both bfloat16 libraries.
    assert_eq!((members(&two, "Bfloat").len(), pruned.imported_ir), (2, 2));

    // The compiler's own machine code is handed its constants at each launch.
    let (aot, pruned) =
        rewritten(&linked("libkinds_aot.so"), |it| it.prune(&Keep::all().without_ir()).unwrap());
    assert_eq!(
        (members(&aot, "Constant"), pruned.needed_ir),
        (vec!["opencl-cpu".to_owned()], vec![])
    );
}

#[test]
fn exports_and_kernel_bundles_keep_their_spirv() {
    let keep = Keep::all().without_ir();
    let (native, pruned) = rewritten(&linked("libbuilt.so"), |it| it.prune(&keep).unwrap());
    assert_eq!(pruned.needed_ir, [(IrUse::KernelBundles, 2), (IrUse::Exports, 1)]);
    assert_eq!(members(&native, "Built"), ["opencl-cpu", "spirv"]);
}

#[test]
fn a_kernel_keeps_what_the_headers_launch_for_it() {
    let parts = ["Named", "Functor", "3Sum", "Idle", "Copy2DFallback"];
    for (kernel, counts) in
        [("Named", [2, 0, 0, 0, 2]), ("Functor", [0, 2, 0, 0, 2]), ("Sum", [0, 0, 2, 0, 2])]
    {
        let keep = Keep::all().kernels([kernel]);
        let (small, _) = rewritten(&linked("libheaders.so"), |it| it.prune(&keep).unwrap());
        assert_eq!(parts.map(|part| members(&small, part).len()), counts, "{kernel}");
    }
}

#[test]
fn only_the_ir_of_a_precompiled_image_goes_on_exporting() {
    let (built, ()) = rewritten(&linked("libboth.so"), |it| add_made_up_code(it, "pvc").unwrap());
    let binary = Binary::open(built).unwrap();
    let names = binary.images().map(|image| image.interface().unwrap());
    let counts = names.map(|it| (it.kind(), it.kernels().count(), it.exports().count()));
    assert!(counts.eq([(PayloadKind::Spirv, 1, 1), (PayloadKind::OclocArchive, 1, 0)]));
}

#[test]
fn an_export_outlives_the_other_kernels() {
    let keep = Keep::all().kernels(["Built"]);
    let (small, _) = rewritten(&linked("libbuilt.so"), |it| it.prune(&keep).unwrap());
    let (binary, mut names) = (Binary::open(&small[..]).unwrap(), Vec::new());
    for interface in binary.images().map(|image| image.interface().unwrap()) {
        names.extend(interface.kernels().chain(interface.exports()).map(String::from));
    }
    assert_eq!(names, ["_ZTS5Built", "_Z6triplei"].repeat(2));
}

#[test]
fn a_fatbin_that_loses_all_its_code_stays_registered() {
    let file = fixtures::case("same-name-1.so");
    let (small, pruned) =
        rewritten(&file, |it| it.prune(&Keep::all().archs([arch("sm_80")])).unwrap());
    assert_eq!(pruned.lost_kernels.len(), 1);
    let binary = Binary::open(&small[..]).unwrap();
    let fatbins = binary.images().filter(|image| image.kind() == Ok(PayloadKind::CudaFatbin));
    assert!(fatbins.map(|image| image.members().is_empty()).eq([false, true]));
    assert_eq!(codes(&small), []);
}

#[test]
fn validation_finds_the_traps_in_anyones_library() {
    assert_eq!(codes(&linked("libkinds_aot.so")), [Code::UnreachableGlobal]);

    // The last zebin loses its SPIR-V, by the type of that section.
    let hiding = replaced(&fixtures::read("libk_new.so"), b"\x09\0\0\xff\0\0\0\0", b"\x01\0\0\0");
    assert_eq!(codes(&hiding), [Code::HiddenIr]);

    let (built, ()) = rewritten(&linked("libkinds.so"), |it| {
        it.prune(&Keep::all().kernels(["Constant"])).unwrap();
        add_made_up_code(it, "pvc").unwrap();
    });
    let mut without_ir = built.clone();
    without_ir[Binary::open(&built[..]).unwrap().images().next().unwrap().offset() as usize] = 0;
    assert_eq!(codes(&without_ir), [Code::UnknownPayload, Code::IgnoredConstants]);
}

#[test]
fn what_cannot_be_rewritten_safely_is_refused_by_name() {
    let library = fixtures::read("libk_old.so");
    let with =
        |at: usize, bytes: &[u8]| [&library[..at], bytes, &library[at + bytes.len()..]].concat();
    for (file, why) in [
        (fixtures::read("libk.dll"), "PE file"),
        (fixtures::read("lib_old.o"), "ELF object"),
        (fixtures::case("omp_icx_aot.elf"), "only linked ELF files and bundles"),
        (fixtures::case("omp-jit"), "no SYCL, CUDA or HIP table"),
        (with(18, &[183]), "not for x86-64"),
        (with(40, &[0; 8]), "no table of sections"),
        ([&library[..], b"signature"].concat(), "other data follows it"),
    ] {
        assert!(refusal(&file).contains(why), "{why}: {}", refusal(&file));
    }
    let old_runtime = Binary::open(replaced(&library, b"libsycl.so.8", b"libsycl.so.7")).unwrap();
    let error = Rewrite::of(&old_runtime).unwrap().compress().unwrap_err();
    assert!(error.to_string().contains("libsycl.so.7"), "{error}");
}

#[test]
fn a_changed_byte_is_found_when_the_file_is_read_back() {
    let binary = Binary::open(fixtures::read("libk_old.so")).unwrap();
    let (mut rewrite, mut out) = (Rewrite::of(&binary).unwrap(), Vec::new());
    rewrite.prune(&Keep::all().archs([arch("pvc")])).unwrap();
    let written = rewrite.write(&mut out).unwrap();
    let image = Binary::open(&out[..]).unwrap().images().next().unwrap().offset() as usize;
    // Host code, a relocation of it, and device code.
    for at in [0x3300, 0x1358, image + 200] {
        let mut damaged = out.clone();
        damaged[at] ^= 1;
        assert!(matches!(written.check(&damaged), Err(Error::Mismatch(_))), "{at:#x}");
    }
}

#[test]
fn the_heap_does_not_hold_the_file() {
    let mut library = fixtures::read("libk_old.so");
    // The last section before the table, which only names others, grows by 64 MiB.
    let table = u64::from_le_bytes(library[40..48].try_into().unwrap()) as usize;
    library.splice(table..table, vec![0; 64 << 20]);
    library[40..48].copy_from_slice(&(table as u64 + (64 << 20)).to_le_bytes());
    let size = library.len() - 32;
    library[size..][..8].copy_from_slice(&(64_u64 << 20).to_le_bytes());
    let binary = Binary::open(&library[..]).unwrap();
    let heap = allocation_counter::measure(|| {
        let mut rewrite = Rewrite::of(&binary).unwrap();
        rewrite.prune(&Keep::all().archs([arch("pvc")])).unwrap();
        drop(rewrite.write(std::io::sink()).unwrap());
    });
    assert!(heap.bytes_max < 1 << 20, "{heap:?}");
}
