//! Events.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::context::Context;
use super::sys::{self, Status, obtain};
use crate::Result;
use crate::backend::RawEvent;
use crate::backend::ffi::{Handle, Owned, call, lock};

/// The most unused events that a queue keeps.
const SPARE: usize = 1024;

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
        let marks = [&self.start, &self.end].map(|mark| mark.as_ref().expect("the queue is timed"));
        let context = &self.pool.context;
        context.enter(|api| {
            // SAFETY: both events are alive.
            context.clock.times(marks, |from, to| unsafe {
                obtain!(api, cuEventElapsedTime(from.get(), to.get()))
            })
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
