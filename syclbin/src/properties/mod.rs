//! Property sets: the metadata that a SYCL compiler attaches to device code.

mod aspect;
mod aspect_table;

pub use aspect::Aspect;
