//! The editing model, on real compiler output.

mod draft;

use syclbin::edit::{Draft, Result};
use syclbin::{Binary, Release};
use syclbin_tests::fixtures;

fn open(name: &str) -> Binary<'static> {
    Binary::open(fixtures::read(name)).unwrap()
}

fn try_write(draft: &Draft<'_>, release: Release) -> Result<Binary<'static>> {
    let mut bytes = Vec::new();
    draft.write_for(release, &mut bytes)?;
    Ok(Binary::open(bytes)?)
}

fn written(draft: &Draft<'_>) -> Binary<'static> {
    try_write(draft, Release::V2026_0).unwrap()
}

fn converted(binary: &Binary<'_>, release: Release) -> Binary<'static> {
    try_write(&Draft::of(binary).unwrap(), release).unwrap()
}
