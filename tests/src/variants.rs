//! Files for the runtime, made of real images with other properties or in other company.

use syclbin::edit::{Draft, Part};
use syclbin::properties::{ByteArray, PropertySets, sets};
use syclbin::sycl::State;
use syclbin::{Binary, Release};
use syclbin_runtime::CodeFile;

use crate::fixtures;

/// The fixture `name`.
pub fn open(name: &str) -> CodeFile {
    CodeFile::from_bytes(name, fixtures::read(name)).expect("a sound fixture")
}

/// Every image of the fixture `name`.
pub fn parts(name: &str) -> Vec<Part<'static>> {
    let binary = Box::leak(Box::new(Binary::open(fixtures::read(name)).expect("a sound fixture")));
    binary.images().map(|image| Part::of(image).expect("a sound image")).collect()
}

/// The first image of the fixture `name`.
pub fn bare(name: &str) -> Part<'static> {
    parts(name).swap_remove(0)
}

/// `part` with changed properties.
pub fn edited(mut part: Part<'_>, edit: impl FnOnce(&mut PropertySets<'_>)) -> Part<'_> {
    part.edit_properties(edit).expect("well-formed properties");
    part
}

/// An executable SYCLBIN of `parts`, in that order.
pub fn file<'a>(parts: impl IntoIterator<Item = Part<'a>>) -> CodeFile {
    let mut draft = Draft::new(State::Executable);
    draft.extend(parts);
    let mut bytes = Vec::new();
    draft.force_write_for(Release::V2026_0, &mut bytes).expect("writable parts");
    CodeFile::from_bytes("variant", bytes).expect("our own file")
}

/// The parts of a fixture, with another first byte in the defaults of their constants.
pub fn with_first_default(name: &str, value: u8) -> Vec<Part<'static>> {
    let patch = |properties: &mut PropertySets<'_>| {
        let Some(mut defaults) = properties.spec_defaults().unwrap() else { return };
        defaults[0] = value;
        properties.insert(sets::SPEC_DEFAULTS, "all", ByteArray::new(&defaults)).unwrap();
    };
    parts(name).into_iter().map(|part| edited(part, patch)).collect()
}
