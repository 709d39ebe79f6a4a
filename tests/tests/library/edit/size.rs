use syclbin::size::{self, By, Row, RowKind};
use syclbin::{Binary, Format};

use super::{corpus, open};

fn rows(name: &str, by: By) -> Vec<Row> {
    size::breakdown(&open(name), by).unwrap()
}

fn bytes_of(rows: &[Row], name: &str) -> u64 {
    rows.iter().find(|row| row.name == name).unwrap().bytes
}

#[test]
fn rows_add_up_to_every_file() {
    for (name, file) in corpus() {
        for by in [By::Arch, By::Kernel, By::Payload] {
            let rows = size::breakdown(&file, by).unwrap();
            assert_eq!(
                rows.iter().map(|row| row.bytes).sum::<u64>(),
                file.bytes().len() as u64,
                "{name}"
            );
            assert!(rows.iter().all(|row| row.debug.max(row.duplicate) <= row.bytes), "{name}");
        }
    }
}

#[test]
fn code_counts_as_it_is_stored() {
    let is_expanded = |file: &Binary<'_>| {
        file.containers().any(|inner| inner.format() == Format::CompressedBundle)
    };
    for (name, file) in corpus().filter(|(_, file)| !is_expanded(file)) {
        let rows = size::breakdown(&file, By::Payload).unwrap();
        for row in rows.iter().filter(|row| row.kind == RowKind::Code) {
            let images = file.images().filter(|image| image.kind().unwrap().name() == row.name);
            assert_eq!(
                row.bytes,
                images.map(|image| image.stored().len() as u64).sum::<u64>(),
                "{name}"
            );
        }
    }
}

#[test]
fn a_compressed_bundle_is_shared_by_the_expanded_sizes() {
    let rows = rows("hip_compress.hipfb", By::Arch);
    assert_eq!(bytes_of(&rows, "gfx1100"), 1640 * 3776 / (3776 + 4480));
}

#[test]
fn the_kernels_of_one_image_share_it_by_their_size() {
    let rows = rows("multi.syclbin", By::Kernel);
    assert!(bytes_of(&rows, "__sycl_kernel_vec_add") > 2 * bytes_of(&rows, "__sycl_kernel_answer"));
}

#[test]
fn only_debug_builds_have_debug_information() {
    for (name, file) in corpus() {
        let debug: u64 =
            size::breakdown(&file, By::Arch).unwrap().iter().map(|row| row.debug).sum();
        match &*name {
            "iota_debug.syclbin" => assert!(debug * 10 > file.bytes().len() as u64 * 9),
            _ => assert_eq!(debug, 0, "{name}"),
        }
    }
}

#[test]
fn ptx_has_debug_lines_and_sections() {
    let (code, debug) =
        (".version 8.0\n.target sm_90\n", ".file 1 \"a.cu\"\n.section .debug_info\n{\n.b32 1\n}\n");
    let file = Binary::open(format!("{code}{debug}.entry k() {{}}\n")).unwrap();
    assert_eq!(size::breakdown(&file, By::Kernel).unwrap()[0].debug, debug.len() as u64);
}
