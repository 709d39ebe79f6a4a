use syclbin::payload::{Payload, PayloadKind};
use syclbin::target::InstructionSet;
use syclbin_tests::fixtures;
use syclbin_tests::synthetic::code::{Outline, native};
use syclbin_tests::synthetic::elf::{Elf, note};
use syclbin_tests::synthetic::spirv;

use super::{case, code_in, joined, members, outline, symbols};

#[test]
fn each_member_of_a_fatbin_has_its_own_kernels() {
    let code = case("member-hidden-1.fatbin");
    let has_it = members(&code).into_iter().map(|member| {
        let symbols = member.symbols().unwrap().unwrap();
        let found = symbols.kernels().iter().any(|kernel| kernel.name().contains("ampere_only"));
        format!("{}:{found}", member.arch().unwrap())
    });
    assert_eq!(joined(has_it), "sm_75:false sm_80:true");
}

#[test]
fn an_archive_gives_names_versions_and_its_fallback() {
    let code = case("fat2.syclbin");
    let all = members(&code);
    assert_eq!(joined(all.iter().filter_map(|it| it.name())), "64.12.55.8 64.12.60.7 generic_ir");
    assert_eq!(all[0].ip_version(), Some(12 << 22 | 55 << 14 | 8));
    assert_eq!((all[2].kind(), all[2].ir_version().as_deref()), (PayloadKind::Spirv, Some("1.4")));
}

#[test]
fn lto_ir_is_named_but_not_read() {
    let code = case("ltoir-1.fatbin");
    assert_eq!(outline(&code), ["cuda-lto-ir [sm_80]"]);
    assert_eq!(members(&code)[0].symbols(), Ok(None));
}

#[test]
fn relocatable_cuda_code_imports_functions_and_variables() {
    assert_eq!(symbols(&case("rdc-1.o")).imports(), ["_Z6helperi"]);
    let code = case("rdc2.fatbin");
    assert_eq!(members(&code).len(), 3);
    for member in members(&code) {
        let symbols = member.symbols().unwrap().unwrap();
        let mut imports = symbols.imports().to_vec();
        imports.sort();
        assert_eq!(imports, ["_Z6helperi", "limit", "scale"], "{member:?}");
        assert_eq!([symbols.exports(), symbols.variables()], [["_Z5twicei"], ["total"]]);
        assert_eq!(symbols.kernels()[0].max_work_group_size(), Some(128));
    }
}

#[test]
fn cubins_and_amd_code_record_where_arguments_lie() {
    let offsets = |symbols: syclbin::payload::Symbols, kernel: &str| {
        let parameters = symbols.kernel(kernel).unwrap().parameters().unwrap();
        joined(parameters.iter().map(|parameter| parameter.offset().unwrap()))
    };
    let cubin = members(&case("rdc2.fatbin"))[1].symbols().unwrap().unwrap();
    assert_eq!(offsets(cubin, "_Z4userc4WidePf"), "0 16 32");
    assert_eq!(offsets(symbols(&case("al.hsaco")), "k"), "0 8 12");
    assert_eq!(offsets(symbols(&case("al.hsaco")), "v"), "0 16");
    assert_eq!(symbols(&case("lb.hsaco")).kernels()[0].max_work_group_size(), Some(64));
}

#[test]
fn ptx_is_read_under_a_long_comment_and_with_crlf() {
    let text = String::from_utf8(fixtures::case("long_comment.ptx")).unwrap();
    let plain = &text[text.find(".version").unwrap()..];
    assert_eq!(symbols(plain.as_bytes()).kernels().len(), 1);
    for variant in [text.clone(), text.replace('\n', "\r\n")] {
        assert_eq!(outline(variant.as_bytes()), outline(plain.as_bytes()));
    }
    assert_eq!(members(b"/* */ .version 8.7\r\n")[0].ir_version().as_deref(), Some("8.7"));
}

#[test]
fn a_ptx_alias_is_an_export() {
    let ptx = b".version 8.0 .func a() {} .visible .func b(); .visible .func c(); .alias b, a;";
    assert_eq!(symbols(ptx).exports(), ["b"]);
}

#[test]
fn amd_code_of_version_2_has_its_kernel() {
    let code = case("cov2-1.hsaco");
    assert_eq!(outline(&code), ["amdgpu [gfx803] store7"]);
    assert_eq!(joined(symbols(&code).kernels()[0].parameters().unwrap()), "global void*");
}

#[test]
fn amd_processors_have_the_numbers_that_llvm_writes() {
    for (flags, name) in
        [(0x49, "gfx1250"), (0x55, "gfx1152"), (0x54, "gfx11-generic"), (0x5f, "gfx9-4-generic")]
    {
        let code = Elf { file_type: 3, machine: 224, flags, ..Elf::default() }.build();
        assert_eq!(joined(members(&code)[0].archs()), name);
    }
}

#[test]
fn a_legacy_binary_is_for_every_gpu_of_its_core() {
    let code = case("legacy-1.bin");
    assert_eq!(joined(members(&code)[0].archs()), "tgllp rkl adl_s adl_p adl_n dg1");
}

#[test]
fn openmp_code_is_found_in_each_compilers_wrapper() {
    let kernel = "__omp_offloading_fe00_9f62d2_main_l2";
    assert_eq!(outline(&case("omp-llvm-spirv-1")), [format!("spirv [] {kernel}")]);
    assert_eq!(outline(&case("omp-host-1")), [format!("host-elf [x86_64] {kernel}")]);
    // The program around that image has a local function of the same name.
    assert_eq!(Payload::new(&fixtures::case("omp-host-1")).kind(), PayloadKind::Unknown);

    let code = case("omp_icx_aot.elf");
    assert_eq!(joined(Payload::new(&code).archs().unwrap()), "pvc bmg_g21");
    let symbols = symbols(&code);
    assert_eq!((symbols.kernels().len(), symbols.imports().len()), (2, 0));
}

#[test]
fn an_openmp_image_may_be_split_by_kernel() {
    let part = |kernel| {
        let imports = vec!["_Z13get_global_idj"];
        spirv::module(&Outline { kernels: vec![kernel], imports, ..Outline::default() })
    };
    let code = Elf::default()
        .section(".note.inteloneompoffload", 7, note("INTELONEOMPOFFLOAD", 1, b"1.0"))
        .section("__openmp_offload_spirv_0_0", 1, part("a"))
        .section("__openmp_offload_spirv_0_1", 1, part("b"))
        .build();
    assert_eq!(outline(&code), ["spirv [] a", "spirv [] b"]);
    assert!(symbols(&code).imports().is_empty());
}

#[test]
fn cpu_code_names_its_instruction_set() {
    let needs = |name| symbols(&code_in(fixtures::read(name))).instruction_set();
    assert_eq!(needs("iota_cpu.syclbin"), Some(InstructionSet::Sse42));
    assert_eq!(needs("iota_cpu_avx512.syclbin"), Some(InstructionSet::Avx512));
}

#[test]
fn ze_info_may_be_any_yaml() {
    let zebin = |info: &str| {
        let elf = Elf { file_type: 1, machine: 205, ..Elf::default() };
        elf.section(".text.a: b", 1, [0; 8]).section(".ze_info", 0xff00_0011, info).build()
    };
    let flow = "kernels: [{execution_env: {required_work_group_size: [8, 4, 1]}, name: 'a: b'}]";
    let block = "kernels:\n- name: \"a: b\" # x\n  execution_env:\n    required_work_group_size:\n    - 8\n    - 4\n    - 1";
    let deep = format!("other:\n{}x\nalias: &a [1]\nmore: *a\n{flow}", "- ".repeat(100));
    for info in [flow, block, &deep] {
        let symbols = symbols(&zebin(info));
        assert_eq!(symbols.kernel("a: b").unwrap().required_work_group_size(), Some([8, 4, 1]));
    }
    for info in ["kernels: [a", &"- ".repeat(50_000)] {
        let error = members(&zebin(info))[0].symbols().unwrap_err();
        assert!(error.message().starts_with(".ze_info is not valid YAML"), "{error}");
    }
}

#[test]
fn static_kernels_are_internal() {
    let internal = |code: &[u8]| joined(symbols(code).kernels().iter().map(|it| it.is_internal()));
    assert_eq!(internal(&case("same-name-1.so")), "true");
    assert_eq!(internal(&case("rdc2.fatbin")), "false");
    assert_eq!(internal(b".version 8.0 .entry a() {} .weak .entry b() {}"), "true false");
    let kernels = vec!["_ZL1kPi", "_ZN2nsL1kEPi", "_ZN12_GLOBAL__N_11kEPi", "_Z1kILi3EEvPi", "k"];
    let code = native(&"gfx90a".parse().unwrap(), &Outline { kernels, ..Outline::default() });
    assert_eq!(internal(&code), "true true true false false");
}

#[test]
fn a_ptx_extern_that_nothing_uses_is_no_import() {
    let ptx =
        b".version 7.0\n.target sm_80\n.extern .global .u32 used;\n.extern .global .u32 use;\n\
                .extern .func idle();\n.entry k() { st.global.u32 [used], 1; }";
    assert_eq!(super::symbols(ptx).imports(), ["used"]);
}
