//! Events.

use std::ops::Range;

use super::query::ask;
use super::sys::{self, Api, Status};
use crate::Result;
use crate::backend::RawEvent;
use crate::backend::ffi::{Owned, call};

/// The driver keeps its context alive.
pub(super) struct Event {
    pub(super) handle: Owned<Status>,
    pub(super) api: &'static Api,
}

impl RawEvent for Event {
    fn is_complete(&self) -> Result<bool> {
        let key = sys::CL_EVENT_COMMAND_EXECUTION_STATUS;
        // SAFETY: the event is alive.
        match unsafe { ask!(self.api, clGetEventInfo(self.handle.get(), key)) }?.number::<i32>() {
            failure @ ..0 => Status(failure).check("a command").map(|()| true),
            state => Ok(state == sys::CL_COMPLETE),
        }
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the list holds one live event.
        unsafe { call!(self.api, clWaitForEvents(1, &self.handle.get())) }
    }

    fn times(&self) -> Result<Range<u64>> {
        // SAFETY: the event is alive.
        let ask = |key| unsafe { ask!(self.api, clGetEventProfilingInfo(self.handle.get(), key)) };
        let start = ask(sys::CL_PROFILING_COMMAND_START)?.number();
        Ok(start..ask(sys::CL_PROFILING_COMMAND_END)?.number())
    }
}
