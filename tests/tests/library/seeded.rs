//! Property tests that try the same cases on every run.

use std::fmt::Debug;

use arbitrary::{Arbitrary, Unstructured};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Runs `property` on that many values, and shrinks one for which it panics.
pub(crate) fn check<S: Strategy>(cases: u32, values: S, property: impl Fn(S::Value)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&values, |value| {
        property(value);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

/// Values made as the fuzz targets make them.
pub(crate) fn generated<T: for<'a> Arbitrary<'a> + Debug>() -> impl Strategy<Value = T> {
    let make = |bytes: Vec<u8>| T::arbitrary_take_rest(Unstructured::new(&bytes)).ok();
    proptest::collection::vec(0..=u8::MAX, 0..512).prop_filter_map("too few bytes", make)
}
