//! Events, and the clock that is made from them.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::context::Context;
use super::sys::{self, Api, Status, obtain};
use crate::Result;
use crate::backend::RawEvent;
use crate::backend::ffi::{Handle, Owned, call, lock};

/// The most unused events that a queue keeps.
const SPARE: usize = 1024;

/// The driver gives a time as a 32-bit float, which is exact to 0.06 µs over this long.
const LONGEST_SPAN_NS: i64 = 1_000_000_000;

/// A driver event, which marks one point of a stream. The clock may share it.
pub(super) type Mark = Arc<Owned<Status>>;

/// A queue's unused events. Making one costs as much as recording it.
pub(super) struct Pool {
    spare: Mutex<Vec<Mark>>,
    pub(super) is_timed: bool,
    pub(super) context: Arc<Context>,
}

impl Pool {
    pub(super) fn new(context: Arc<Context>, is_timed: bool) -> Arc<Self> {
        Arc::new(Self { spare: Mutex::default(), is_timed, context })
    }

    pub(super) fn take(&self) -> Result<Mark> {
        if let Some(mark) = lock(&self.spare).pop() {
            return Ok(mark);
        }
        let flags =
            if self.is_timed { sys::CU_EVENT_DEFAULT } else { sys::CU_EVENT_DISABLE_TIMING };
        // SAFETY: the context is current, and the new event is ours.
        self.context.enter(|api| unsafe {
            Ok(Arc::new(Owned::new(obtain!(api, cuEventCreate(flags))?, api.cuEventDestroy_v2)))
        })
    }

    /// An event may be recorded again while it is pending: a stream that waits for it keeps
    /// waiting for the earlier point.
    fn give_back(&self, mark: Mark) {
        let mut spare = lock(&self.spare);
        if spare.len() < SPARE && Arc::strong_count(&mark) == 1 {
            spare.push(mark);
        }
    }
}

pub(super) struct Event {
    /// Only on a timed queue.
    start: Option<Mark>,
    /// `None` only while it is dropped.
    end: Option<Mark>,
    pool: Arc<Pool>,
}

impl Event {
    pub(super) fn new(pool: &Arc<Pool>, start: Option<Mark>, end: Mark) -> Self {
        Self { start, end: Some(end), pool: Arc::clone(pool) }
    }

    pub(super) fn end(&self) -> Handle {
        self.end.as_ref().map_or(Handle::NULL, |end| end.get())
    }
}

impl RawEvent for Event {
    fn is_complete(&self) -> Result<bool> {
        // SAFETY: the event is alive.
        self.pool.context.enter(|api| match unsafe { (api.cuEventQuery)(self.end()) } {
            Status(sys::CUDA_ERROR_NOT_READY) => Ok(false),
            status => status.check("cuEventQuery").map(|()| true),
        })
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.pool.context.enter(|api| unsafe { call!(api, cuEventSynchronize(self.end())) })
    }

    fn times(&self) -> Result<Range<u64>> {
        let (context, start) =
            (&self.pool.context, self.start.as_ref().expect("the queue is timed"));
        context.enter(|api| {
            let started = context.clock.time_of(api, start)?;
            Ok(started..started.saturating_add_signed(elapsed(api, start.get(), self.end())?))
        })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.start
            .take()
            .into_iter()
            .chain(self.end.take())
            .for_each(|mark| self.pool.give_back(mark));
    }
}

/// CUDA tells only the time between two events. This keeps a recent one whose time is known.
#[derive(Default)]
pub(super) struct Clock(Mutex<Option<(Mark, u64)>>);

impl Clock {
    /// Sets it going, unless it is. `record` gives an event that is complete.
    pub(super) fn start(&self, record: impl FnOnce() -> Result<Mark>) -> Result<()> {
        let mut known = lock(&self.0);
        if known.is_none() {
            *known = Some((record()?, 0));
        }
        Ok(())
    }

    fn time_of(&self, api: &Api, mark: &Mark) -> Result<u64> {
        let mut known = lock(&self.0);
        let (origin, origin_time) = known.as_ref().expect("a timed queue starts the clock");
        let span = elapsed(api, origin.get(), mark.get())?;
        let time = origin_time.saturating_add_signed(span);
        if span > LONGEST_SPAN_NS {
            *known = Some((Arc::clone(mark), time));
        }
        Ok(time)
    }
}

/// The nanoseconds between two complete events, negative if `to` came first.
fn elapsed(api: &Api, from: Handle, to: Handle) -> Result<i64> {
    // SAFETY: the callers hold both events.
    let milliseconds: f32 = unsafe { obtain!(api, cuEventElapsedTime(from, to)) }?;
    Ok((f64::from(milliseconds) * 1e6).round() as i64)
}
