//! One clock for a driver that tells only the time between two events.

use std::ops::Range;
use std::sync::Mutex;

use super::ffi::lock;
use crate::Result;

/// Such drivers give a time as a 32-bit float, which is exact to 0.06 µs over this long.
const LONGEST_SPAN_NS: i64 = 1_000_000_000;

/// It keeps a recent event whose time is known.
pub(super) struct Clock<Mark>(Mutex<Option<(Mark, u64)>>);

impl<Mark> Default for Clock<Mark> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<Mark: Clone> Clock<Mark> {
    /// Sets it going, unless it is. `record` gives an event that is complete.
    pub(super) fn start(&self, record: impl FnOnce() -> Result<Mark>) -> Result<()> {
        let mut known = lock(&self.0);
        if known.is_none() {
            *known = Some((record()?, 0));
        }
        Ok(())
    }

    /// The times of two complete events, in nanoseconds. `elapsed` gives the milliseconds from one
    /// event to another, negative if that came first.
    pub(super) fn times(
        &self,
        [start, end]: [&Mark; 2],
        elapsed: impl Fn(&Mark, &Mark) -> Result<f32>,
    ) -> Result<Range<u64>> {
        let between = |from, to| elapsed(from, to).map(|ms| (f64::from(ms) * 1e6).round() as i64);
        let mut known = lock(&self.0);
        let (origin, origin_time) = known.clone().expect("a timed queue starts the clock");
        let span = between(&origin, start)?;
        let started = origin_time.saturating_add_signed(span);
        if span > LONGEST_SPAN_NS {
            *known = Some((start.clone(), started));
        }
        Ok(started..started.saturating_add_signed(between(start, end)?))
    }
}
