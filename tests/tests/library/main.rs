//! The `syclbin` crate, tested through its public API.

mod corpus;
mod corpus_findings;
mod edit;
mod fuzz_checks;
mod round_trip;
mod seeded;
