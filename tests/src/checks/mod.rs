//! What must hold for any input. Each check panics if it does not.
//!
//! `fuzz/run` drives these with libFuzzer, and `cargo test` with a few seeded mutations.

mod agreement;
mod containers;
mod edits;
mod launch;
mod payloads;
mod properties;
mod seeds;
mod selection;
mod words;
mod write_read;

pub use agreement::agreement;
pub use containers::containers;
pub use edits::{conversions, edits};
pub use launch::launch_arguments;
pub use payloads::payloads;
pub use properties::properties;
pub use selection::{selection, selectors};
pub use words::{architectures, bundle_ids, names};
pub use write_read::write_read;

/// A check, and the inputs that a campaign starts from.
pub struct Target {
    /// The name of its program in `fuzz/`.
    pub name: &'static str,
    /// Panics on a finding.
    pub check: fn(&[u8]),
    /// Makes the first inputs.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every fuzz target.
pub const TARGETS: &[Target] = &[
    Target { name: "containers", check: containers, seeds: seeds::containers },
    Target { name: "host_files", check: containers, seeds: seeds::host_files },
    Target { name: "payloads", check: payloads, seeds: seeds::payloads },
    Target { name: "properties", check: properties, seeds: seeds::properties },
    Target { name: "bundle_ids", check: bundle_ids, seeds: seeds::bundle_ids },
    Target { name: "architectures", check: architectures, seeds: seeds::architectures },
    Target { name: "names", check: names, seeds: seeds::names },
    Target { name: "write_read", check: write_read, seeds: seeds::noise },
    Target { name: "conversions", check: conversions, seeds: seeds::containers },
    Target { name: "edits", check: edits, seeds: seeds::noise },
    Target { name: "selection", check: selection, seeds: seeds::noise },
    Target { name: "selectors", check: selectors, seeds: seeds::selectors },
    Target { name: "launch_arguments", check: launch_arguments, seeds: seeds::launch_arguments },
];

/// Whether `part` is borrowed from `whole`.
pub fn lies_in(part: &[u8], whole: &[u8]) -> bool {
    let (inner, outer) = (part.as_ptr_range(), whole.as_ptr_range());
    part.is_empty() || (outer.start <= inner.start && inner.end <= outer.end)
}

/// The value that a fuzzer's bytes stand for.
fn generated<'a, T: arbitrary::Arbitrary<'a>>(bytes: &'a [u8]) -> Option<T> {
    T::arbitrary_take_rest(arbitrary::Unstructured::new(bytes)).ok()
}

/// The errors of a walk that goes on after each.
#[derive(Debug, Default)]
struct Errors(Vec<syclbin::Error>);

impl Errors {
    fn ok<T>(&mut self, result: syclbin::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }
}
