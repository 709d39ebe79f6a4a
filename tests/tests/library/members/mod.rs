//! What each member's own code says, on files from every toolchain.

mod damage;
mod formats;
mod reports;
mod spirv;

use syclbin::Binary;
use syclbin::payload::{Member, Payload, Symbols};
use syclbin_tests::fixtures;

/// The code of a file's first image.
fn code_in(file: Vec<u8>) -> Vec<u8> {
    Binary::open(file).unwrap().images().next().unwrap().read().unwrap().into_owned()
}

fn case(name: &str) -> Vec<u8> {
    code_in(fixtures::case(name))
}

fn members(code: &[u8]) -> Vec<Member<'_>> {
    Payload::new(code).members().unwrap()
}

/// Those of the first member.
fn symbols(code: &[u8]) -> Symbols {
    members(code)[0].symbols().unwrap().unwrap()
}

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(" ")
}

/// Each member as `kind [architectures] kernels`.
fn outline(code: &[u8]) -> Vec<String> {
    let line = |member: &Member<'_>| {
        let symbols = member.symbols().unwrap().unwrap_or_default();
        let kernels = joined(symbols.kernels().iter().map(|kernel| kernel.name()));
        format!("{} [{}] {kernels}", member.kind(), joined(member.archs())).trim_end().to_owned()
    };
    members(code).iter().map(line).collect()
}
