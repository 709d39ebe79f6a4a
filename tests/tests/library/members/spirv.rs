use syclbin::Binary;
use syclbin::edit::Part;
use syclbin::payload::{PayloadKind, Tie};
use syclbin::properties::{Aspect, DeviceGlobal};
use syclbin_tests::fixtures;
use syclbin_tests::synthetic::spirv::{header, instruction, with_string};

use super::{case, code_in, joined, symbols};

#[test]
fn aspects_are_those_that_kernels_use() {
    let pvc = "pvc".parse().unwrap();
    for (name, aspects) in [
        ("fp64-1.spv", "fp64"),
        ("features_stored.spv", "fp64"),
        ("features_unused.spv", ""),
        ("double-moves.spv", ""),
        ("es1.syclbin", "ext_intel_esimd"),
        ("matrix.syclbin", "ext_intel_matrix"),
    ] {
        let symbols = symbols(&case(name));
        assert_eq!(joined(symbols.aspects()), aspects, "{name}");
        assert!(!symbols.ties().iter().any(|tie| tie.applies_to(&pvc)), "{name}");
    }
    assert_eq!(symbols(&case("features_unused.spv")).export_aspects(), [Aspect::FP64]);
}

#[test]
fn the_code_agrees_with_what_the_compiler_listed() {
    let files = fixtures::ending_in(".syclbin").into_iter().map(|name| fixtures::read(&name));
    let (mut seen, mut globals) = (Vec::new(), 0);
    for file in files.chain([fixtures::case("globals.syclbin")]) {
        let binary = Binary::open(file).unwrap();
        for image in binary.images().filter(|image| image.kind() == Ok(PayloadKind::Spirv)) {
            let (code, listed) = (symbols(&image.read().unwrap()), image.properties().unwrap());
            let needs = image.requirements(&listed).unwrap();
            for aspect in [Aspect::FP16, Aspect::FP64] {
                assert_eq!(code.aspects().contains(&aspect), needs.aspects.contains(&aspect));
            }
            seen.extend(code.aspects().to_vec());
            let shape =
                |global: &DeviceGlobal| (global.name.clone(), global.size, global.image_scope);
            let listed = Vec::from_iter(listed.device_globals().unwrap().iter().map(shape));
            assert!(code.globals().iter().all(|global| listed.contains(&shape(global))));
            globals = code.globals().len();
        }
    }
    assert!([Aspect::FP16, Aspect::FP64, Aspect::ATOMIC64].iter().all(|it| seen.contains(it)));
    assert_eq!(globals, 12, "the last file has a global of every shape");
}

#[test]
fn a_global_without_its_host_name_is_unclear() {
    const HOST_ACCESS: [u8; 4] = 6147_u32.to_le_bytes();
    let mut code = code_in(fixtures::read("dg_usm.syclbin"));
    let decorations = code.as_chunks_mut().0.iter_mut().filter(|word| **word == HOST_ACCESS);
    decorations.for_each(|word| word[2] = 1);
    let symbols = symbols(&code);
    assert_eq!(
        (symbols.globals().len(), joined(symbols.unclear_globals())),
        (0, "counter table".into())
    );
}

#[test]
fn a_global_past_4_gib_has_its_whole_size_and_is_not_packed() {
    let (file, code) = (fixtures::case("huge_global.syclbin"), case("huge_global.syclbin"));
    for file in [&file, &code] {
        let binary = Binary::open(file.clone()).unwrap();
        let interface = binary.images().next().unwrap().interface().unwrap();
        let sizes = Vec::from_iter(interface.globals().iter().map(|global| global.size));
        assert_eq!(sizes, [(1 << 32) + 16]);
    }
    let error = Part::from_code(code).unwrap().check_usable().unwrap_err();
    assert!(error.to_string().contains("has 4294967312 bytes"), "{error}");
}

#[test]
fn assembly_and_builtins_tie_code_to_hardware() {
    let tied = symbols(&case("features_tied.spv"));
    let builtin = Tie::Builtin("intel_sub_group_i8_i8_matrix_mad_k32".into());
    assert_eq!(tied.ties(), [Tie::InlineAssembly, builtin]);
    assert!(tied.imports().is_empty());
    assert_eq!(tied.kernels()[0].required_sub_group_size(), Some(16));
    assert_eq!(symbols(&code_in(fixtures::read("bf16.syclbin"))).ties(), []);
}

#[test]
fn asking_for_an_images_width_needs_images() {
    assert_eq!(symbols(&case("image-width.spv")).ties(), [Tie::Images]);
}

#[test]
fn an_extension_ties_code_where_the_compiler_refuses_it() {
    let in_doubt = |extension: &str| {
        let declaration = with_string(10, &[], extension, &[]);
        let code = fixtures::case("gain7.spv");
        let code = symbols(&[&code[..20], &declaration, &code[20..]].concat());
        let all = ["tgllp", "acm_g10", "pvc", "mtl_h", "bmg_g21", "cri", "x86_64"].into_iter();
        joined(all.filter(|it| code.ties().iter().any(|tie| tie.applies_to(&it.parse().unwrap()))))
    };
    assert_eq!(in_doubt("SPV_KHR_expect_assume"), "");
    assert_eq!(in_doubt("SPV_INTEL_tensor_float32_conversion"), "tgllp acm_g10 mtl_h");
    assert_eq!(in_doubt("SPV_INTEL_bindless_images"), "tgllp pvc cri");
    assert_eq!(in_doubt("SPV_KHR_untyped_pointers"), "tgllp acm_g10 pvc mtl_h bmg_g21 cri");
}

#[test]
fn plain_lsc_accesses_are_in_doubt_only_before_dg2() {
    let applies =
        |name: &str, arch: &str| Tie::Builtin(name.into()).applies_to(&arch.parse().unwrap());
    assert!(applies("llvm.genx.lsc.load.merge.stateless", "tgllp"));
    assert!(!applies("llvm.genx.lsc.load.merge.stateless", "pvc"));
    assert!(applies("llvm.genx.lsc.load2d.stateless", "pvc"));
}

#[test]
fn constants_have_their_types_and_defaults() {
    let symbols = symbols(&code_in(fixtures::read("spec_const.syclbin")));
    let constants =
        symbols.constants().iter().map(|it| format!("{}:{:?}{:?}", it.id, it.kind, it.default));
    assert_eq!(
        joined(constants),
        "0:Integer[7, 0, 0, 0] 1:Integer[0] 2:Integer[1] 3:Integer[2, 0, 0, 0] 4:Float[0, 0, 0, 63]"
    );
}

#[test]
fn only_a_variable_that_is_used_is_imported() {
    let import = |id: u32, name: u8| instruction(71, &[id, 41, name.into(), 1]);
    let variable = |id: u32| instruction(59, &[1, id, 5]);
    let module = [
        header(),
        import(2, b'a'),
        import(3, b'b'),
        variable(2),
        variable(3),
        // A constant whose value is the first one's ID, and a variable that points to the second.
        instruction(43, &[1, 4, 2]),
        instruction(59, &[1, 5, 5, 3]),
    ];
    assert_eq!(symbols(&module.concat()).imports(), ["b"]);
}

#[test]
fn a_kernel_handler_and_function_pointers_are_seen() {
    let code = symbols(&case("free_handler.syclbin"));
    let parameters = code.kernels()[0].parameters().unwrap();
    assert_eq!(joined(parameters.iter().map(|it| it.is_kernel_handler())), "false true");
    assert_eq!(parameters[0].pointee().unwrap().to_string(), "i32");
    assert!(!code.uses_function_pointers());
    assert!(symbols(&case("fp_host.syclbin")).uses_function_pointers());
}
