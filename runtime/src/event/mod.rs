//! The end of some submitted work.

mod future;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use future::Completion;

use crate::backend::RawEvent;
use crate::queue::Stream;
use crate::{Error, Result};

/// The end of a launch, copy or fill, and so of all earlier work on its [`Queue`](crate::Queue).
///
/// It can be polled, waited for, awaited on any executor, or made a
/// [dependency](crate::Queue::wait_for) of another queue. Clones are the same event, and dropping
/// one neither waits nor cancels anything.
#[derive(Clone)]
pub struct Event(Arc<State>);

struct State {
    signal: Signal,
    /// Where the work began, if it took several commands.
    start: Option<Event>,
    stream: Arc<Stream>,
}

enum Signal {
    Driver {
        raw: Box<dyn RawEvent>,
        outcome: OnceLock<Box<Result<()>>>,
        times: OnceLock<Range<u64>>,
    },
    /// The work of one of our threads, which sets the outcome.
    Host(Arc<OnceLock<Result<()>>>),
}

impl Event {
    pub(crate) fn new(stream: &Arc<Stream>, raw: Box<dyn RawEvent>, start: Option<Self>) -> Self {
        let signal = Signal::Driver { raw, outcome: OnceLock::new(), times: OnceLock::new() };
        Self(Arc::new(State { signal, start, stream: Arc::clone(stream) }))
    }

    pub(crate) fn on_host(stream: &Arc<Stream>, outcome: Arc<OnceLock<Result<()>>>) -> Self {
        let signal = Signal::Host(outcome);
        Self(Arc::new(State { signal, start: None, stream: Arc::clone(stream) }))
    }

    /// Whether the work has ended. It does not wait.
    ///
    /// # Errors
    /// The work failed.
    pub fn is_complete(&self) -> Result<bool> {
        if let Some(outcome) = self.outcome() {
            return outcome.clone().map(|()| true);
        }
        let Signal::Driver { raw, outcome, .. } = &self.0.signal else { return Ok(false) };
        self.0.stream.raw.flush()?;
        match raw.is_complete() {
            Ok(false) => Ok(false),
            ended => outcome.get_or_init(|| Box::new(ended.map(drop))).clone().map(|()| true),
        }
    }

    /// Waits until the work has ended.
    pub fn wait(&self) -> Result<()> {
        match &self.0.signal {
            Signal::Driver { raw, outcome, .. } => {
                if outcome.get().is_none() {
                    // Outside the cell's lock, so that a poll on another thread never waits.
                    let _ = outcome.set(Box::new(raw.wait()));
                }
                (**outcome.wait()).clone()
            }
            Signal::Host(outcome) => outcome.wait().clone(),
        }
    }

    /// Waits for the work, and tells when it started and ended by its device's clock. Times can be
    /// compared among the queues of one device and context.
    ///
    /// # Errors
    /// Its queue is not [timed](crate::Queue::timed), or it is a copy that the host carried out.
    pub fn times(&self) -> Result<Range<Duration>> {
        let Signal::Driver { raw, times, .. } = &self.0.signal else {
            let problem = "the host carried out this copy, so the device has no times for it";
            return Err(Error::Invalid(problem.to_owned()));
        };
        if !self.0.stream.raw.is_timed() {
            return Err(Error::Invalid("only the events of `Queue::timed` have times".to_owned()));
        }
        self.wait()?;
        let own = match times.get() {
            Some(known) => known,
            None => raw.times().map(|new| times.get_or_init(|| new))?,
        };
        let start = match &self.0.start {
            Some(first) => first.times()?.start,
            None => Duration::from_nanos(own.start),
        };
        Ok(start..Duration::from_nanos(own.end))
    }

    /// Waits for the work, and tells how long the device took; see [`times`](Self::times).
    pub fn duration(&self) -> Result<Duration> {
        self.times().map(|times| times.end.saturating_sub(times.start))
    }

    /// How the work ended, if that is known without asking the driver.
    pub(crate) fn outcome(&self) -> Option<&Result<()>> {
        match &self.0.signal {
            Signal::Driver { outcome, .. } => outcome.get().map(|outcome| &**outcome),
            Signal::Host(outcome) => outcome.get(),
        }
    }

    pub(crate) fn raw(&self) -> Option<&dyn RawEvent> {
        match &self.0.signal {
            Signal::Driver { raw, .. } => Some(&**raw),
            Signal::Host(_) => None,
        }
    }

    pub(crate) fn stream(&self) -> &Arc<Stream> {
        &self.0.stream
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("outcome", &self.outcome()).finish_non_exhaustive()
    }
}
