//! The runtime crate: selection without a driver, and the rest on Intel's OpenCL CPU driver.

mod linking;
mod opencl;
mod selection;
mod selector;
