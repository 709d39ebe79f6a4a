//! The files that this process has read: which they are, and whether they have changed since.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use syclbin::Format;

use crate::identity::{self, FileId};
use crate::outcome::{Failure, Outcome};

/// Global, because the thread that handles signals needs it too.
static SOURCES: Mutex<Vec<Source>> = Mutex::new(Vec::new());

/// What a file holds. An output may replace an input of its own kind only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Format(Format),
    /// A file that was to hold device code, and is in no format that we know.
    Unknown,
    /// Raw bytes, such as a buffer's.
    Data,
}

/// A regular file, as it was when it was opened.
#[derive(Clone)]
pub(crate) struct Source {
    /// Its name in messages.
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// Its path without links, if it has one.
    real_path: Option<PathBuf>,
    stamp: Stamp,
}

/// It differs once a file has been written to.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    identity: FileId,
    size: u64,
    modified: Option<SystemTime>,
    /// Unlike the time of modification, no program can set this one back.
    status_changed: Option<(i64, i64)>,
}

impl Stamp {
    fn of(metadata: &Metadata, identity: FileId) -> Self {
        #[cfg(unix)]
        let status_changed = {
            use std::os::unix::fs::MetadataExt;
            Some((metadata.ctime(), metadata.ctime_nsec()))
        };
        #[cfg(not(unix))]
        let status_changed = None;
        Self { identity, size: metadata.len(), modified: metadata.modified().ok(), status_changed }
    }

    fn at(path: &Path) -> io::Result<Self> {
        fs::metadata(path).map(|metadata| Self::of(&metadata, identity::at(path, &metadata)))
    }
}

/// A standard stream as a file, to ask what it is.
#[cfg(unix)]
pub(crate) fn as_file(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
pub(crate) fn as_file(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}

fn all() -> MutexGuard<'static, Vec<Source>> {
    SOURCES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Remembers a file before it is read, if it is a regular one, and returns its place for
/// [`set_kind`] and [`ignore`].
pub(crate) fn add(name: String, path: &Path, file: &File) -> io::Result<Option<usize>> {
    let stamp = identity::regular(file)?.map(|metadata| Stamp::of(&metadata, identity::of(file)));
    Ok(stamp.map(|stamp| push(name, path, stamp)))
}

/// Remembers a file that others will read, such as a compiler.
pub(crate) fn add_unopened(name: String, path: &Path) -> io::Result<()> {
    push(name, path, Stamp::at(path)?);
    Ok(())
}

fn push(name: String, path: &Path, stamp: Stamp) -> usize {
    let real_path = path.canonicalize().ok();
    let mut all = all();
    all.push(Source { name, kind: Kind::Unknown, real_path, stamp });
    all.len() - 1
}

pub(crate) fn set_kind(place: usize, kind: Kind) {
    all()[place].kind = kind;
}

/// Stops watching a file that has turned out to be no input.
pub(crate) fn ignore(place: usize) {
    all()[place].real_path = None;
}

/// The inputs that were read from this file or from this path, which has no links.
pub(crate) fn at(real_path: Option<&Path>, file: FileId) -> Vec<Source> {
    let is_it = |source: &&Source| {
        real_path.is_some() && source.real_path.as_deref() == real_path
            || file.is_some() && source.stamp.identity == file
    };
    all().iter().filter(is_it).cloned().collect()
}

/// Stops watching a file that we have replaced ourselves.
pub(crate) fn forget(real_path: &Path, file: FileId) {
    for source in all().iter_mut() {
        if source.real_path.as_deref() == Some(real_path)
            || file.is_some() && source.stamp.identity == file
        {
            source.real_path = None;
        }
    }
}

/// Fails if an input has been written to. One that was only renamed or replaced was read whole.
pub(crate) fn check_unchanged() -> Outcome<()> {
    let was_written = |source: &&Source| {
        let now = source.stamp_now();
        now.is_some_and(|now| now.identity == source.stamp.identity && now != source.stamp)
    };
    all().iter().find(was_written).map_or(Ok(()), |source| Err(source.changed()))
}

impl Source {
    fn stamp_now(&self) -> Option<Stamp> {
        Stamp::at(self.real_path.as_ref()?).ok()
    }

    /// Fails unless its path still leads to the very file that was read.
    pub(crate) fn check_in_place(&self) -> Outcome<()> {
        if self.real_path.is_none() || self.stamp_now() == Some(self.stamp) {
            return Ok(());
        }
        Err(self.changed())
    }

    fn changed(&self) -> Failure {
        Failure::usage(format_args!("{} changed while it was being read; try again", self.name))
    }
}
