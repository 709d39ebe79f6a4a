//! Auditing a release: collections of files, the matrix, resources, disassembly and long names.

mod collections;
mod disasm;
mod filters;
mod gates;
mod matrix;
mod names;
mod resources;

use std::io::{Cursor, Write};

use serde_json::Value;
use syclbin_tests::fixtures;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::folder::Folder;
use crate::support::{Ran, command, run};

fn zipped(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in members {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(contents).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A folder with `app.whl`, which has three files with device code and two without.
fn with_wheel() -> Folder {
    let (folder, read) = (Folder::new(), fixtures::read);
    let members: [(&str, &[u8]); 5] = [
        ("app/libk.so", &read("libk_old.so")),
        ("app/__init__.py", b"import os\n"),
        ("app/third.spv", &fixtures::case("fp64-1.spv")),
        ("app/multi.syclbin", &read("multi_3gpu_spir64.syclbin")),
        ("app/host.o", &read("host_only.o")),
    ];
    folder.write("app.whl", &zipped(&members));
    folder
}

/// Runs a command line in the folder, so that reports have short paths.
fn within(folder: &Folder, line: &str) -> Ran {
    run(command(line.split_whitespace()).current_dir(folder.path("")), &[])
}

fn objects(ran: &Ran) -> Vec<Value> {
    ran.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn paths(ran: &Ran) -> Vec<String> {
    objects(ran).iter().map(|report| report["path"].as_str().unwrap().to_owned()).collect()
}
