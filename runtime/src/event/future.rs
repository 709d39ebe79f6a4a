//! Awaiting events. One thread polls them all, as not every driver can call back, and it ends when
//! none is awaited.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Mutex;
use std::task::{self, Poll, Waker};
use std::time::{Duration, Instant};
use std::{panic, thread};

use crate::backend::lock;
use crate::{Event, Result};

const SHORTEST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

static WATCH: Mutex<Watch> =
    Mutex::new(Watch { awaited: BTreeMap::new(), next_key: 0, has_thread: false });

struct Watch {
    /// Each future removes its own entry. The waker goes once it has been woken.
    awaited: BTreeMap<u64, (Event, Option<Waker>)>,
    next_key: u64,
    has_thread: bool,
}

/// The future of an [`Event`].
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct Completion {
    pub(crate) event: Event,
    key: Option<u64>,
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion { event: self, key: None }
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        self.clone().into_future()
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Result<()>> {
        if self.event.is_complete()? {
            return Poll::Ready(Ok(()));
        }
        let entry = (self.event.clone(), Some(context.waker().clone()));
        let mut watch = lock(&WATCH);
        watch.next_key += 1;
        let key = *self.key.get_or_insert(watch.next_key);
        let replaced = watch.awaited.insert(key, entry);
        if !watch.has_thread {
            thread::spawn(wake_as_they_end);
            watch.has_thread = true;
        }
        // Dropping a waker may drop a task, and with it another of these futures.
        drop(watch);
        drop(replaced);
        Poll::Pending
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        let entry = self.key.and_then(|key| lock(&WATCH).awaited.remove(&key));
        drop(entry);
    }
}

/// The pause grows while nothing changes, so that a wake is late by a small share of the wait.
fn wake_as_they_end() {
    let (mut changed, mut newest_key) = (Instant::now(), 0);
    loop {
        thread::sleep((changed.elapsed() / 16).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        let mut watch = lock(&WATCH);
        let ended = watch
            .awaited
            .values_mut()
            .filter_map(|(event, waker)| waker.take_if(|_| event.is_complete().unwrap_or(true)));
        let ended: Vec<Waker> = ended.collect();
        if !ended.is_empty() || watch.next_key != newest_key {
            (changed, newest_key) = (Instant::now(), watch.next_key);
        }
        let goes_on = watch.awaited.values().any(|(_, waker)| waker.is_some());
        watch.has_thread = goes_on;
        drop(watch);
        for waker in ended {
            // One executor's panic must not leave all other futures waiting.
            drop(panic::catch_unwind(|| waker.wake()));
        }
        if !goes_on {
            return;
        }
    }
}
