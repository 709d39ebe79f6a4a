//! The runtime crate: selection without a driver, and the rest on real drivers.

mod linking;
mod opencl;
mod selection;
mod selector;
mod work;
