//! Turns drafts into files.

mod losses;
mod offload;
mod pinning;
mod syclbin;
