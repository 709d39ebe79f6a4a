//! Working on many images at once.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// More threads than this mostly wait for the file system.
const MOST_THREADS: usize = 8;

/// The results of `work`, in the order of `items`. A failure stops every thread.
pub(crate) fn try_map<Item: Sync, Value: Send, Error: Send>(
    items: &[Item],
    work: impl Fn(&Item) -> Result<Value, Error> + Sync,
) -> Result<Vec<Value>, Error> {
    let next = AtomicUsize::new(0);
    let share = || -> Result<Vec<(usize, Value)>, Error> {
        let mut done = Vec::new();
        loop {
            let position = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(position) else { return Ok(done) };
            let value = work(item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed))?;
            done.push((position, value));
        }
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let threads = cores.min(MOST_THREADS).min(items.len());
    let mut done = thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(share)).collect();
        let mut done = share()?;
        for other in others {
            done.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?);
        }
        Ok(done)
    })?;
    done.sort_by_key(|(position, _)| *position);
    Ok(done.into_iter().map(|(_, value)| value).collect())
}
