//! What the test suites, the fuzz targets and the benchmarks share.

pub mod assemble;
pub mod checks;
pub mod fixtures;
pub mod large;
pub mod rewrite;
pub mod shapes;
pub mod synthetic;
pub mod variants;
