//! Turns drafts into files.

mod offload;
mod syclbin;
