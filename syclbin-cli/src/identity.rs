//! Tells a file from all others, under whichever name.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

/// Its device and its number there, if the system tells them.
pub(crate) type FileId = Option<(u64, u64)>;

#[cfg(unix)]
pub(crate) fn of(file: &File) -> FileId {
    at(Path::new(""), &file.metadata().ok()?)
}

#[cfg(windows)]
pub(crate) fn of(file: &File) -> FileId {
    let known = winapi_util::file::information(file).ok()?;
    // Some network drives give every file the number 0.
    Some((known.volume_serial_number(), known.file_index())).filter(|&(_, number)| number != 0)
}

/// That of the file or folder at a path, which has this metadata.
#[cfg(unix)]
pub(crate) fn at(_: &Path, metadata: &Metadata) -> FileId {
    use std::os::unix::fs::MetadataExt;
    Some((metadata.dev(), metadata.ino()))
}

#[cfg(windows)]
pub(crate) fn at(path: &Path, _: &Metadata) -> FileId {
    of(winapi_util::Handle::from_path_any(path).ok()?.as_file())
}

/// Its metadata if it is a regular file, and no pipe or device.
pub(crate) fn regular(file: &File) -> io::Result<Option<Metadata>> {
    #[cfg(windows)]
    if !winapi_util::file::typ(file)?.is_disk() {
        return Ok(None);
    }
    Ok(Some(file.metadata()?).filter(Metadata::is_file))
}
