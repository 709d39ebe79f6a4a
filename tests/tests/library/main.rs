//! The `syclbin` crate, tested through its public API.

mod corpus;
mod corpus_findings;
mod edit;
mod round_trip;
