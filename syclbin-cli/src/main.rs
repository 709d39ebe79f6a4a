//! The `syclbin` command.

fn main() {}
