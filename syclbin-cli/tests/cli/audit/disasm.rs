use crate::support::{Ran, command, run, syclbin};

fn disasm(line: &str) -> Ran {
    syclbin(&format!("disasm {line}"))
}

#[test]
fn ptx_is_printed_as_it_is() {
    let ran = disasm("../cases/spills.fatbin indexed --arch ptx").exits(0);
    assert!(ran.text().starts_with(".visible .entry indexed(\n") && ran.text().ends_with("}\n"));
    assert_eq!(ran.text().matches(".entry").count(), 1);
    ran.prints("bar.sync");
}

#[test]
fn llvm_text_is_cut_to_the_function() {
    let ran = disasm("hip_text.ll twice --arch gfx90a").exits(0).prints("@twice(");
    assert!(ran.text().starts_with("define ") && ran.text().ends_with("\n}\n"));
}

#[test]
fn it_says_what_there_is() {
    disasm("multi.syclbin vec").exits(1).says("2 kernels match").says("vec_mul @");
    disasm("multi.syclbin absent").exits(1).says("no kernel matches").says("answer @");
    disasm("../cases/spills.ar spills --arch pvc").exits(1).says("but for: acm_g10, tgllp");
}

#[test]
#[cfg_attr(target_arch = "aarch64", ignore = "under qemu a missing program seems to start")]
fn it_names_the_tool_to_install() {
    for (line, tool) in [
        (
            "../cases/spills.ar spills",
            "ocloc was not found; install it from Intel's compute runtime",
        ),
        (
            "../cases/spills.fatbin spills",
            "nvdisasm was not found; install it from the CUDA toolkit",
        ),
        ("../cases/spills.hsaco spills", "llvm-objdump was not found; install it from LLVM"),
        ("multi.syclbin answer", "spirv-dis was not found; install it from SPIRV-Tools"),
    ] {
        let ran = run(command(["disasm"]).args(line.split(' ')).env("PATH", "/absent"), &[]);
        assert_eq!(ran.exits(2).says(tool).text(), "");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs the programs true and false")]
fn a_tool_that_fails_or_prints_nothing_is_an_error() {
    for tool in ["false", "true"] {
        disasm(&format!("multi.syclbin answer --tool {tool}")).exits(2).says("gave no code");
    }
}

mod disassemblers {
    use super::disasm;
    use crate::folder::Folder;

    #[test]
    #[ignore = "needs the vendors' tools: tests/run disassemblers"]
    fn a_zebin_inside_an_archive_inside_a_library() {
        let library = "../cases/libfat.so";
        let text = |more: &str| {
            disasm(&format!("{library} {more}")).exits(0).prints("EOT").text().to_owned()
        };
        let (dg2, pvc) = (text("Scale --arch dg2 --tool ocloc"), text("Scale --arch pvc"));
        assert!(dg2 != pvc && pvc != text("Shift --arch pvc"));
        assert_eq!(pvc.matches("EOT").count(), 1);
        assert!(text("Scale --arch pvc --tool iga64").contains("mul"));
    }

    #[test]
    #[ignore = "needs the vendors' tools: tests/run disassemblers"]
    fn both_of_intels_tools_take_both_of_its_formats() {
        for tool in ["ocloc", "iga64"] {
            disasm(&format!("../cases/legacy-1.bin addf --tool {tool}")).exits(0).prints("EOT");
            let ran = disasm(&format!("../cases/spills.ar indexed --tool {tool}")).exits(0);
            ran.says("the code for acm_g10; --arch picks another: tgllp").prints("sync.bar");
            // This release is older than the GPU, and must not pass off another's instructions.
            disasm(&format!("../cases/saxpy_bmg_g21.zebin saxpy --tool {tool}")).exits(2);
        }
    }

    #[test]
    #[ignore = "needs the vendors' tools: tests/run disassemblers"]
    fn a_cubin_inside_a_fatbin() {
        let ran = disasm("../cases/spills.fatbin indexed --arch sm_90").exits(0);
        assert!(!ran.prints("SM90").prints("BAR.SYNC").text().contains("spills"));
        disasm("../cases/spills.fatbin spills --arch sm_80").exits(0).prints("SM80").prints("STL");
    }

    #[test]
    #[ignore = "needs the vendors' tools: tests/run disassemblers"]
    fn an_amd_code_object() {
        let ran = disasm("../cases/spills.hsaco indexed").exits(0).prints("ds_write_b32");
        assert_eq!(ran.text().matches("s_endpgm").count(), 1);
        disasm("../cases/thin/thin-1.a bump").exits(0).prints("s_endpgm");
    }

    #[test]
    #[ignore = "needs the vendors' tools: tests/run disassemblers"]
    fn spirv_with_only_what_the_kernel_uses() {
        let ran = disasm("multi.syclbin vec_mul").exits(0).prints("OpIMul");
        assert!(!ran.text().contains("vec_add") && !ran.text().contains("answer"));
        // It is still a whole module.
        let folder = Folder::new();
        folder.write("text", &ran.stdout);
        for line in ["spirv-as --target-env spv1.4 text -o module", "spirv-val module"] {
            let mut words = line.split(' ');
            let mut tool = std::process::Command::new(words.next().unwrap());
            crate::support::run(tool.args(words).current_dir(folder.path("")), &[]).exits(0);
        }
    }

    #[test]
    #[ignore = "needs the vendors' tools: tests/run disassemblers"]
    fn llvm_bitcode_and_a_cpus_code() {
        assert!(disasm("twice_sm_80.bc twice").exits(0).prints("shl").text().starts_with("define"));
        disasm("iota_cpu.syclbin iota").exits(0).prints("<__sycl_kernel_iota>:").prints("ret");
    }
}

#[test]
fn an_id_that_no_image_has_is_named() {
    syclbin("disasm twice_sm_80.ptx twice --id 9").exits(1).says("no image has the ID 9");
}
