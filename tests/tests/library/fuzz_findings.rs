//! What fuzzing has found, each as the right answer.

use allocation_counter::measure;
use syclbin::Binary;
use syclbin::diff::{Catalog, Status};
use syclbin::edit::{Draft, Keep, Part, Rewrite};
use syclbin::options::{Api, BuildOptions, Driver};
use syclbin::properties::sets;
use syclbin::sycl::{List, State, SyclbinWriter};
use syclbin::target::Arch;
use syclbin_runtime::select::{self, Verdict};
use syclbin_runtime::{CodeFile, Context, DeviceInfo, KernelBundle};
use syclbin_tests::rewrite::written;
use syclbin_tests::synthetic::code::{self, Outline};
use syclbin_tests::synthetic::devices::DEVICES;
use syclbin_tests::synthetic::spirv;
use syclbin_tests::{assemble, fixtures};

#[test]
fn a_file_that_shares_the_chosen_code_is_no_rival_in_either_order() {
    let file = |revisions: &[u8]| {
        let mut writer = SyclbinWriter::new(State::Object);
        for &revision in revisions {
            let code =
                spirv::module(&Outline { kernels: vec!["k"], revision, ..Outline::default() });
            writer.module(b"[SYCL/kernel names]\nk=1|1\n").image(List::Ir, b"", code);
        }
        CodeFile::new("file", Binary::open(written(|out| writer.write_bare(out))).unwrap())
    };
    let device = DeviceInfo::profile(&"pvc".parse().unwrap());
    let verdict = |files: [&[u8]; 2]| select::choose(&files.map(file), &device)[0].verdict;
    assert_eq!([verdict([&[0], &[0, 1]]), verdict([&[0, 1], &[0]])], [Verdict::Jit; 2]);
    assert_eq!(verdict([&[0], &[1]]), Verdict::Unusable);
}

#[test]
fn many_options_share_one_long_list_of_devices() {
    let text = format!("-device_options {}pvc '{}'", "dg2,".repeat(2000), "-g ".repeat(2000));
    let [pvc, bmg] = ["pvc", "bmg_g21"].map(|name| name.parse().unwrap());
    let cost = measure(|| {
        let options = BuildOptions::new(&text, "", Default::default());
        let on = |arch| options.for_build(Driver::new(Api::OpenCl, Some(arch)));
        assert_eq!([on(&pvc), on(&bmg)], ["-g", ""]);
    });
    assert!(cost.bytes_total < 200 * text.len() as u64, "{}", cost.bytes_total);
}

#[test]
fn yaml_may_not_repeat_a_long_tag() {
    let read = |prefix: &str| {
        let mut zebin = code::elf(&"pvc".parse().unwrap(), &Outline::default());
        zebin.sections.retain(|(name, ..)| name != ".ze_info");
        let text = format!("%TAG ! {prefix}\n---\nversion: !a 1.40\n");
        fixtures::symbols(&zebin.section(".ze_info", 0xff00_0011, text).build())
    };
    assert!(read("tag:short").is_ok());
    let error = read(&"x".repeat(300)).unwrap_err().to_string();
    assert!(error.contains("a tag of more than 256 bytes"), "{error}");
}

/// A SYCLBIN of one SPIR-V module.
fn file_of(properties: &str, contents: &Outline<'_>) -> CodeFile {
    let mut writer = SyclbinWriter::new(State::Object);
    writer.module(properties.as_bytes()).image(List::Ir, b"", spirv::module(contents));
    CodeFile::from_bytes("file", written(|out| writer.write_bare(out))).unwrap()
}

fn kernel_k() -> Outline<'static> {
    Outline { kernels: vec!["k"], ..Outline::default() }
}

#[test]
fn a_bundle_finds_a_kernel_that_is_listed_only_with_a_prefix_or_not_at_all() {
    for properties in ["[SYCL/kernel names]\nrtc_0$k=1|1\n", "\n"] {
        let files = [file_of(properties, &kernel_k())];
        let bundle = KernelBundle::from_files(&Context::new(&DEVICES[0]), &files).unwrap();
        assert!(bundle.has_kernel("k"), "{properties}");
        assert_eq!(bundle.kernel_names(), ["k"]);
    }
}

#[test]
fn a_bundle_has_a_kernel_whose_rival_cannot_be_linked() {
    let importing = Outline { imports: vec!["absent"], ..kernel_k() };
    let files = [file_of("", &importing), file_of("", &kernel_k())];
    let bundle = KernelBundle::from_files(&Context::new(&DEVICES[0]), &files).unwrap();
    assert!(bundle.linked_images("k", &DEVICES[0]).unwrap()[0].file() == &files[1]);
    assert!(bundle.has_kernel("k"));
    assert_eq!(bundle.kernel_names(), ["k"]);
}

#[test]
fn a_misaligned_relocation_in_a_descriptor_is_damage() {
    // The relocation of the pointer from the library's descriptor to its images.
    let library = fixtures::read("libk_lld.so");
    let [place] = assemble::offsets(&library, &assemble::words(&[0x6338, 8]))[..] else { panic!() };
    let error = Binary::open(assemble::patched(library, place, &[0x39])).unwrap_err();
    assert_eq!(error.message(), "a relocation starts inside a word of a descriptor");
}

#[test]
fn code_that_holds_the_options_of_another_image_stays_where_it_is() {
    // The pointer to the first image's link options now leads to the second image.
    let library = fixtures::read("libk_lld.so");
    let [place] = assemble::offsets(&library, &assemble::words(&[0x6288, 8]))[..] else { panic!() };
    let library = assemble::patched(library, place + 16, &assemble::words(&[0x28c0]));
    let binary = Binary::open(library).unwrap();
    let (mut rewrite, mut bytes) = (Rewrite::of(&binary).unwrap(), Vec::new());
    rewrite.compress().unwrap();
    rewrite.write(&mut bytes).unwrap().check(&bytes).unwrap();
    let file = Binary::open(bytes).unwrap();
    assert!(file.images().map(|image| image.is_compressed()).eq([true, false]));
}

/// The library with a symbol in the relative relocation of the word at `address`.
fn with_symbol_at(address: usize) -> Vec<u8> {
    let library = fixtures::read("libk_lld.so");
    let relocation = assemble::words(&[address, 8]);
    let [place] = assemble::offsets(&library, &relocation)[..] else { panic!() };
    assemble::patched(library, place + 12, &[1])
}

#[test]
fn an_image_record_without_a_target_is_damage() {
    let error = Binary::open(with_symbol_at(0x62d8)).unwrap_err();
    assert!(error.message().ends_with("an image record names no target"), "{error}");
}

#[test]
fn a_pointer_that_was_not_read_is_not_written_again() {
    // The second image's compile options.
    let binary = Binary::open(with_symbol_at(0x62e0)).unwrap();
    let error = Rewrite::of(&binary).unwrap().write(Vec::new()).unwrap_err();
    assert!(error.to_string().ends_with("a relative relocation names a symbol"), "{error}");
}

#[test]
fn a_list_of_images_that_is_no_plain_data_is_not_rewritten() {
    // The type of `.tgtimg`, 12 bytes before the address and the offset in its section header.
    let library = fixtures::read("libk_lld.so");
    let header = assemble::words(&[0x75d0, 0x45d0, 0x20]);
    let [place] = assemble::offsets(&library, &header)[..] else { panic!() };
    let binary = Binary::open(assemble::patched(library, place - 12, &[0xe4])).unwrap();
    let error = Rewrite::of(&binary).unwrap().write(Vec::new()).unwrap_err();
    assert!(error.to_string().ends_with("its list of images is not loaded data"), "{error}");
}

#[test]
fn a_file_that_loads_a_section_not_marked_so_is_not_rewritten() {
    // The flags of `.dynamic`, just before the address and the offset in its section header.
    let library = fixtures::read("libk_lld.so");
    let header = assemble::words(&[0x6350, 0x4350, 0x200]);
    let [place] = assemble::offsets(&library, &header)[..] else { panic!() };
    let binary = Binary::open(assemble::patched(library, place - 8, &[0])).unwrap();
    let error = Rewrite::of(&binary).unwrap_err();
    assert!(error.to_string().ends_with("section 20 is loaded, but not marked so"), "{error}");
}

#[test]
fn a_table_that_is_named_twice_is_read_as_a_loader_does_and_not_rewritten() {
    let library = fixtures::read("libk_lld.so");
    let images = Binary::open(&library).unwrap().images().count();
    // The first entry of the dynamic section becomes a DT_RELA, then a DT_RELASZ.
    for tag in [7, 8] {
        let twice = assemble::patched(library.clone(), 0x4350, &assemble::words(&[tag, 0]));
        let binary = Binary::open(twice).unwrap();
        assert_eq!(binary.images().count(), images);
        let error = Rewrite::of(&binary).unwrap_err().to_string();
        assert!(error.ends_with("its dynamic section names a table twice"), "{error}");
    }
}

#[test]
fn relocations_outside_their_section_are_not_rewritten() {
    let library = fixtures::read("libk_lld.so");
    // DT_JMPREL goes, or leads to the header, the loader's strings or the other relocations.
    let [place] = assemble::offsets(&library, &assemble::words(&[0x17, 0x1cf8]))[..] else {
        panic!()
    };
    for entry in [[0x15, 0], [0x17, 0], [0x17, 0x918], [0x17, 0x1398]] {
        let moved = assemble::patched(library.clone(), place, &assemble::words(&entry));
        let error = Rewrite::of(&Binary::open(moved).unwrap()).unwrap_err().to_string();
        assert!(error.ends_with("overlap, or lie outside their sections"), "{error}");
    }
}

#[test]
fn diff_sees_a_kernel_whose_image_has_no_members() {
    let catalog = |code: Vec<u8>| {
        let mut writer = SyclbinWriter::new(State::Executable);
        writer.module(b"[SYCL/kernel names]\nk=1|1\n").image(List::Native, b"", code);
        Catalog::of(&Binary::open(written(|out| writer.write_bare(out))).unwrap()).unwrap()
    };
    let empty = catalog(code::fatbin(&[], false, &kernel_k()));
    let changes = |old: &Catalog| Vec::from_iter(old.compare_symbols(&empty).map(|it| it.status));
    assert_eq!(changes(&empty), [Status::Unchanged]);
    assert_eq!(changes(&Catalog::default()), [Status::Added]);
}

#[test]
fn a_container_is_not_taken_for_bare_code() {
    let ptx = b".version 8.0\n.target sm_90\n.entry k() {}";
    let part = Part::from_code(&ptx[..]).unwrap();
    let in_comment = [&b"// __CLANG_OFFLOAD_BUNDLE____START__ id\n"[..], ptx].concat();
    for code in [in_comment, assemble::bundle(&[("id", ptx)]), assemble::offload_binary(ptx)] {
        for error in [Part::from_code(&code).unwrap_err(), part.with_code(&code, None).unwrap_err()]
        {
            assert!(error.to_string().contains("this is a container"), "{error}");
        }
    }
}

#[test]
fn code_that_holds_the_name_of_a_property_stays_where_it_is() {
    // The first image's first key now lies in the second image, by a word that is not relocated.
    let library = fixtures::read("libk_lld.so");
    let [place] = assemble::offsets(&library, &assemble::words(&[0x6070, 8]))[..] else { panic!() };
    let library = assemble::patched(library, place, &[0; 24]);
    let name = *assemble::offsets(&library, b"OpenCL.std\0").last().unwrap();
    let binary =
        Binary::open(assemble::patched(library, 0x4070, &assemble::words(&[name]))).unwrap();
    let (mut rewrite, mut bytes) = (Rewrite::of(&binary).unwrap(), Vec::new());
    rewrite.compress().unwrap();
    rewrite.write(&mut bytes).unwrap().check(&bytes).unwrap();
    assert_eq!(rewrite.fixed_images(), 1);
}

#[test]
fn a_name_that_lies_in_a_header_or_a_table_is_not_rewritten() {
    let library = fixtures::read("libk_lld.so");
    let [place] = assemble::offsets(&library, &assemble::words(&[0x6070, 8]))[..] else { panic!() };
    // The first image's first key moves to the program headers, the loader's strings and a record.
    for name in [0x40, 0x919, 0x6270] {
        let moved = assemble::patched(library.clone(), place + 16, &assemble::words(&[name]));
        let error = Rewrite::of(&Binary::open(moved).unwrap()).unwrap_err().to_string();
        assert!(error.contains(&format!("an image is described at {name:#x}")), "{error}");
    }
}

#[test]
fn code_with_a_doubtful_import_gives_way_to_code_without() {
    let mut writer = SyclbinWriter::new(State::Object);
    // No profile knows the aspect with this number.
    let needs = "[SYCL/exported symbols]\nf=1|1\n\
                 [SYCL/device requirements]\naspects=2|gAAAAAAAAAA6DAAA\n";
    for (properties, code) in [
        (needs, Outline { exports: vec!["f"], ..Outline::default() }),
        ("", Outline { imports: vec!["f"], ..kernel_k() }),
        ("", Outline { exports: vec!["g"], ..kernel_k() }),
    ] {
        writer.module(properties.as_bytes()).image(List::Ir, b"", spirv::module(&code));
    }
    let file = CodeFile::from_bytes("file", written(|out| writer.write_bare(out))).unwrap();
    let choice = &select::choose(&[file], &DeviceInfo::profile(&"pvc".parse().unwrap()))[0];
    assert_eq!(choice.verdict, Verdict::Jit);
    assert_eq!(choice.reasons[0].to_string(), "code that is known to suit the device is preferred");
}

#[test]
fn an_archive_keeps_its_ir_where_the_other_copy_cannot_run() {
    let [pvc, tgllp] = ["pvc", "tgllp"].map(|name| name.parse().unwrap());
    let archive = code::ocloc_archive(&[pvc], true, &kernel_k());
    let left = |imports| {
        let mut draft = Draft::default();
        let copy = spirv::module(&Outline { imports, ..kernel_k() });
        draft.extend([archive.clone(), copy].map(|code| Part::from_code(code).unwrap()));
        draft.prune(&Keep::all().archs([Arch::clone(&tgllp)])).unwrap();
        draft.parts().len()
    };
    assert_eq!([left(vec![]), left(vec!["absent"])], [1, 2]);
}

#[test]
fn a_sibling_s_code_that_lacks_a_kernel_does_not_hide_the_archive_s_ir() {
    let [tgllp, bmg, lnl]: [Arch; 3] = ["tgllp", "bmg_g21", "lnl_m"].map(|it| it.parse().unwrap());
    let verdicts = |is_uneven| {
        let outline = Outline { kernels: vec!["j", "k"], is_uneven, ..Outline::default() };
        let archive = code::ocloc_archive(&[tgllp.clone(), bmg.clone()], true, &outline);
        let mut draft = Draft::default();
        draft.push(Part::from_code(archive).unwrap());
        draft.prune(&Keep::all().archs([lnl.clone()])).unwrap();
        let file = syclbin_tests::variants::file(draft.parts().iter().cloned());
        let choices = select::choose(&[file], &DeviceInfo::profile(&lnl));
        Vec::from_iter(choices.iter().map(|choice| choice.verdict))
    };
    assert_eq!([verdicts(false), verdicts(true)], [[Verdict::Native; 2], [Verdict::Jit; 2]]);
}

fn parts_of(code: impl IntoIterator<Item = Vec<u8>>) -> Vec<Part<'static>> {
    code.into_iter().map(|code| Part::from_code(code).unwrap()).collect()
}

#[test]
fn native_code_that_imports_from_ir_gives_way_to_code_that_needs_no_compiler() {
    let [lnl, bmg]: [Arch; 2] = ["lnl_m", "bmg_g21"].map(|name| name.parse().unwrap());
    for other in [&lnl, &bmg] {
        let parts = parts_of([
            code::native(&lnl, &Outline { imports: vec!["f"], ..kernel_k() }),
            code::native(other, &Outline { revision: 1, ..kernel_k() }),
            spirv::module(&Outline { exports: vec!["f"], ..Outline::default() }),
        ]);
        let mut draft = Draft::default();
        draft.extend(parts.clone());
        draft.prune(&Keep::all().archs([lnl.clone()])).unwrap();
        for parts in [&parts, draft.parts()] {
            let file = syclbin_tests::variants::file(parts.iter().cloned());
            let choices = select::choose(&[file], &DeviceInfo::profile(&lnl));
            let kernel = choices.iter().find(|choice| choice.is_kernel).unwrap();
            assert_eq!(kernel.verdict, Verdict::Native, "{other}");
        }
    }
}

/// Why a draft of these parts cannot be pruned for `arch`.
fn prune_error(parts: Vec<Part<'_>>, arch: &Arch) -> String {
    let mut draft = Draft::default();
    draft.extend(parts.clone());
    let error = draft.prune(&Keep::all().archs([arch.clone()])).unwrap_err();
    assert_eq!(draft.parts().len(), parts.len());
    error.to_string()
}

#[test]
fn prune_does_not_put_a_sibling_s_code_where_it_cannot_be_linked() {
    let [lnl, bmg]: [Arch; 2] = ["lnl_m", "bmg_g21"].map(|name| name.parse().unwrap());
    let function = |name, imports| Outline { exports: vec![name], imports, ..Outline::default() };
    let parts = parts_of([
        code::native(&lnl, &Outline { imports: vec!["f"], ..kernel_k() }),
        code::ocloc_archive(&[bmg], true, &function("f", vec!["g"])),
        code::native(&lnl, &function("g", vec![])),
    ]);
    assert_eq!(prune_error(parts, &lnl), "kernel \"k\" would go from jit to unusable on lnl_m");
}

#[test]
fn prune_does_not_let_an_archive_s_ir_break_a_set_of_virtual_functions() {
    let [pvc, tgllp]: [Arch; 2] = ["pvc", "tgllp"].map(|name| name.parse().unwrap());
    let broken = Outline { kernels: vec!["j"], imports: vec!["absent"], ..Outline::default() };
    let archive = code::ocloc_archive(&[tgllp], true, &broken);
    let mut parts = parts_of([spirv::module(&kernel_k()), archive]);
    for (part, target) in parts.iter_mut().zip([None, Some("intel_gpu_tgllp")]) {
        part.edit_properties(|all| {
            all.insert(sets::VIRTUAL_FUNCTIONS, "uses-virtual-functions-set", "set").unwrap();
            target.inspect(|&it| all.insert(sets::REQUIREMENTS, "compile_target", it).unwrap());
        })
        .unwrap();
    }
    assert_eq!(prune_error(parts, &pvc), "kernel \"k\" would go from jit to unusable on pvc");
}
