//! A scratch folder for the commands that write files.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Ran, command, run};

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs a command line in which `@name` is a file in this folder.
    pub(crate) fn syclbin(&self, line: &str) -> Ran {
        run(&mut self.command(line), &[])
    }

    /// As [`syclbin`](Self::syclbin), but not yet started.
    pub(crate) fn command(&self, line: &str) -> Command {
        let expand =
            |word: &str| word.strip_prefix('@').map_or(word.into(), |name| self.path(name));
        command(line.split_whitespace().map(expand))
    }

    /// As [`syclbin`](Self::syclbin), for a command that must succeed.
    #[track_caller]
    pub(crate) fn make(&self, line: &str) -> Ran {
        self.syclbin(line).exits(0)
    }

    /// Writes the images `ids` of a fixture as bare files named `prefix` and their ID.
    pub(crate) fn extract(&self, fixture: &str, ids: &[usize], prefix: &str) {
        for id in ids {
            let code = self.make(&format!("extract {fixture} --id {id} -o -")).stdout;
            self.write(&format!("{prefix}{id}"), &code);
        }
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The sorted names of its files.
    pub(crate) fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    pub(crate) fn inspect(&self, file: &str) -> Value {
        self.make(&format!("inspect {file} --json")).json()
    }

    /// Each image of a file, as `payload archs: kernels`.
    pub(crate) fn images(&self, file: &str) -> Vec<String> {
        let list = |names: &Value| {
            let names = names.as_array().unwrap().iter().map(|name| name.as_str().unwrap());
            names.collect::<Vec<_>>().join(",").replace("__sycl_kernel_", "")
        };
        let describe = |image: &Value| {
            let code = format!("{} {}", image["payload"].as_str().unwrap(), list(&image["archs"]));
            format!("{}: {}", code.trim_end(), list(&image["kernels"]))
        };
        self.inspect(file)["images"].as_array().unwrap().iter().map(describe).collect()
    }
}
