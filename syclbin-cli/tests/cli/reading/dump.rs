use serde_json::json;
use syclbin_tests::fixtures;

use super::piped;
use crate::support::syclbin;

#[test]
fn a_syclbin_has_the_lines_of_intels_dump() {
    let mut compared = 0;
    for name in fixtures::expected().keys() {
        let theirs = fixtures::read(&name.replace(".syclbin", ".dump.txt"));
        let ran = syclbin(&format!("dump {name}")).exits(0);
        let mut ours = ran.text().lines();
        // Intel's tool garbles byte arrays, whose bit count shows as NULs, and may break them over
        // lines. Only the key of such a line can be compared.
        let theirs = String::from_utf8_lossy(&theirs);
        let is_own_line = |line: &&str| {
            line.contains(':')
                && line.split(':').next().is_some_and(|key| !key.contains(char::is_control))
        };
        for line in theirs.split('\n').filter(is_own_line) {
            let our_line = ours.next().unwrap();
            match line.split_once(": ") {
                Some((key, value))
                    if value.parse::<u32>().is_err() && !value.starts_with("<Binary")
                        || value.len() == 1 && our_line.contains("argument") =>
                {
                    assert!(
                        our_line.starts_with(&format!("{key}: ")),
                        "{name}: {our_line} for {line:?}"
                    );
                }
                _ => assert_eq!(our_line, line, "{name}"),
            }
        }
        assert!(ours.next().unwrap().starts_with("OffloadBinary at offset 0"), "{name}");
        compared += 1;
    }
    assert_eq!(compared, 54);
}

#[test]
fn byte_arrays_are_decoded() {
    for (name, line) in [
        ("iota_pvc.syclbin", "        arch: pvc\n        target: spir64_gen-unknown-unknown\n"),
        ("aspects.syclbin", "      aspects: atomic64\n"),
        ("aspects_kind7.syclbin", "      aspects: atomic64\n"),
        ("dead_args.syclbin", "__sycl_kernel_sparse: 6 arguments, eliminated: 0 2 4\n"),
        ("dead_args_resaved_2026.syclbin", "eliminated: 0 2 4 (size prefix doubled)\n"),
        ("reqd_size.syclbin", "reqd_work_group_size_uint64_t: 4, 2, 1\n"),
        ("libk_old_compress.so", "compile_target: intel_gpu_pvc\n"),
    ] {
        syclbin(&format!("dump {name}")).exits(0).prints(line);
    }
}

#[test]
fn the_headers_of_containers_are_shown() {
    syclbin("dump aspects_kind7.syclbin")
        .prints("    image kind: 7 (SYCLBIN)\n    offload kind: 8 (sycl)\n");
    insta::assert_snapshot!(syclbin("dump mixed_compress_v2.bundle").exits(0).text(), @r"
    compressed bundle at offset 0, 1618 bytes
      format version: 2
      method: zstd
      expanded size: 5302
    offload bundle at offset 0, 5302 bytes
      Entry 0:
        id: host-x86_64-unknown-linux-gnu-
        size: 0
      Entry 1:
        id: hipv4-amdgcn-amd-amdhsa--gfx90a
        size: 4480
      Entry 2:
        id: openmp-nvptx64-nvidia-cuda-unknown-sm_80
        size: 617
    Image 0:
      payload: amdgpu
      target: amdgcn-amd-amdhsa
      arch: gfx90a
      producer: hip
      offset: 205
      stored size: 4480
      size: 4480
    Image 1:
      payload: ptx
      target: nvptx64-nvidia-cuda-unknown
      arch: sm_80
      producer: openmp
      offset: 4685
      stored size: 617
      size: 617
    ");
}

#[test]
fn both_halves_of_a_concatenation_are_shown() {
    syclbin("dump concatenated.syclbin").exits(0).prints("_iota: 1").prints("_saxpy: 1");
}

#[test]
fn a_damaged_file_is_shown_as_far_as_it_goes() {
    let file = fixtures::read("multi_per_kernel.syclbin");
    let ran = piped("dump -", &file[..900]).exits(1).says("truncated");
    ran.prints("__sycl_kernel_vec_mul: 1").prints("Abstract Module 3:").prints("<damaged: ");
}

#[test]
fn a_broken_line_hides_no_other() {
    let file = syclbin_tests::assemble::syclbin_of_repeats(1, "[s]\na=1|1\nb=9|\nc=1|3\n", b"");
    piped("dump -", &file).exits(1).says("\"b\"").prints("a: 1\n").prints("c: 3\n");
}

#[test]
fn json_has_containers_and_properties() {
    let report = syclbin("dump --json iota_pvc.syclbin").exits(0).json();
    assert_eq!(
        report["containers"][1]["properties"],
        json!({"SYCLBIN/global metadata": {"state": 2}})
    );
    let image = &report["images"][0];
    assert_eq!(image["labels"]["SYCLBIN/native device code image metadata"]["arch"], "pvc");
    assert_eq!(image["properties"]["SYCL/misc properties"], json!({"optLevel": 2}));
}
