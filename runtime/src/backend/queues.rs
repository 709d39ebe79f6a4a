//! The queues of a context whose driver frees memory and code at once, even from under running
//! work. Whatever is about to be freed waits for them first.

use std::sync::{Arc, Mutex, Weak};

use super::ffi::lock;
use super::{RawKernel, RawLaunch, RawQueue, Side};
use crate::Result;

#[derive(Default)]
pub(super) struct Queues(Mutex<Vec<Weak<dyn RawQueue>>>);

impl Queues {
    pub(super) fn watch(&self, queue: impl RawQueue + 'static) -> Box<dyn RawQueue> {
        let queue = Arc::new(queue);
        let mut queues = lock(&self.0);
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(&queue) as _);
        Box::new(Watched(queue))
    }

    pub(super) fn settle(&self) {
        let queues: Vec<_> = lock(&self.0).iter().filter_map(Weak::upgrade).collect();
        for queue in queues {
            let _ = queue.wait();
        }
    }
}

struct Watched<Queue: RawQueue>(Arc<Queue>);

impl<Queue: RawQueue> RawQueue for Watched<Queue> {
    unsafe fn launch(&self, kernel: &dyn RawKernel, launch: &RawLaunch<'_>) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.0.launch(kernel, launch) }
    }

    unsafe fn copy(&self, to: Side, from: Side, size: usize) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.0.copy(to, from, size) }
    }

    fn wait(&self) -> Result<()> {
        self.0.wait()
    }
}

/// It waits while `settle` can still find the queue.
impl<Queue: RawQueue> Drop for Watched<Queue> {
    fn drop(&mut self) {
        let _ = self.wait();
    }
}
