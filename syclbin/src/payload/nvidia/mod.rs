//! NVIDIA's formats.

pub(super) mod cubin;
pub(super) mod fatbin;
pub(super) mod ptx;
mod tokens;
