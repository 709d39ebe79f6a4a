//! Real compiler output and its right answers; see `fixtures/README.md`.

use std::path::PathBuf;
use std::{env, fs};

use serde_json::{Map, Value};
use syclbin::payload::{Member, Payload, Symbols};

/// The fixtures folder. `SYCLBIN_FIXTURES` moves it, for test programs carried to another machine.
pub fn root() -> PathBuf {
    env::var_os("SYCLBIN_FIXTURES")
        .map_or_else(|| concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures").into(), PathBuf::from)
}

/// Where the fixture `name` is.
pub fn path(name: &str) -> PathBuf {
    root().join("files").join(name)
}

/// The bytes of the fixture `name`.
pub fn read(name: &str) -> Vec<u8> {
    fs::read(path(name)).unwrap_or_else(|error| panic!("fixture {name}: {error}"))
}

/// The bytes of a file in `cases`, where each shows one hard case of some toolchain.
pub fn case(name: &str) -> Vec<u8> {
    read(&format!("../cases/{name}"))
}

/// What the code of a payload's first member defines and needs.
pub fn symbols(code: &[u8]) -> syclbin::Result<Option<Symbols>> {
    Payload::new(code).members()?.first().map_or(Ok(None), Member::symbols)
}

/// The sorted names of the fixtures that end in `suffix`, without the recorded tool output.
pub fn ending_in(suffix: &str) -> Vec<String> {
    let entries = fs::read_dir(root().join("files")).expect("the fixtures folder");
    let mut names: Vec<String> = entries
        .map(|entry| entry.expect("a fixture").file_name().to_string_lossy().into_owned())
        .filter(|name| name.ends_with(suffix) && !name.ends_with(".txt"))
        .collect();
    assert!(!names.is_empty(), "no fixture ends in {suffix}");
    names.sort();
    names
}

/// `expected.json`: metadata, payload hashes and launches by file name.
pub fn expected() -> Map<String, Value> {
    let text = fs::read(root().join("expected.json")).expect("expected.json");
    serde_json::from_slice(&text).expect("expected.json is JSON")
}
