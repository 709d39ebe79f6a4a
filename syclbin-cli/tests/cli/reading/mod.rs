//! The commands that read a file: inspect, dump, validate, kernels and extract.

mod bad_input;
mod corpus;
mod dump;
mod extract;
mod host_files;
mod inspect;
mod kernels;
mod streams;
mod validate;

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Ran, command, run, syclbin};

/// Runs a command line with `file` on stdin.
fn piped(line: &str, file: &[u8]) -> Ran {
    run(&mut command(line.split_whitespace()), file)
}

/// The member `key` of each object in a list.
fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

fn images(name: &str) -> Value {
    syclbin(&format!("inspect --json {name}")).exits(0).json()["images"].take()
}

/// Runs `extract` into a new folder.
fn extract(arguments: &str, input: &[u8]) -> (Ran, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = command(["extract"].into_iter().chain(arguments.split_whitespace()));
    (run(command.arg("-o").arg(folder.path()), input), folder)
}

/// The sorted names in a folder.
fn listing(folder: &TempDir) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names = Vec::from_iter(entries.map(|e| e.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}
