//! The one writer of files. A failure or a signal leaves what was there.

#[cfg(windows)]
mod access_list;
#[cfg(unix)]
mod attributes;
mod checked;
mod lock;
mod partial;
mod place;

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

pub(crate) use checked::save_checked;
use partial::PartialFile;
pub(crate) use partial::remove_partial_files;
use place::Place;

use crate::outcome::{Failure, Outcome};
use crate::shell::Shell;
use crate::sources::{self, Kind, Source};
use crate::{identity, text};

/// Whether `path` is `-` or another name of stdout.
pub(crate) fn is_stdout(path: &Path) -> bool {
    matches!(Place::of(path), Ok(Place::Stdout))
}

/// The file that writing to `path` would replace or make, by a path without links. A stream has none.
pub(crate) fn real_path(path: &Path) -> Outcome<Option<PathBuf>> {
    match Place::of(path).map_err(|error| Failure::io("write", path, error))? {
        Place::File(real_path) => Ok(Some(real_path)),
        Place::Stdout | Place::Stream(_) => Ok(None),
    }
}

/// Writes raw bytes to a file that the user named; see [`save_as`].
pub(crate) fn save(
    shell: &mut Shell,
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Outcome<()> {
    save_as(shell, path, Kind::Data, write)
}

/// Writes to stdout, a device, or a file. A file is replaced in one step, through any links.
pub(crate) fn save_as(
    shell: &mut Shell,
    path: &Path,
    kind: Kind,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Outcome<()> {
    let failed = |error| Failure::io("write", path, error);
    match Place::of(path).map_err(failed)? {
        Place::Stdout if io::stdout().is_terminal() => {
            Err(Failure::usage("will not write binary data to a terminal; redirect stdout"))
        }
        Place::Stdout => {
            refuse_input(&sources::as_file(io::stdout())?)?;
            Ok(write(shell)?)
        }
        Place::Stream(stream) => {
            let stream = stream.open(path).map_err(failed)?;
            refuse_input(&stream)?;
            fill(&stream, write).map_err(failed)
        }
        Place::File(real_path) => replace(path, &real_path, kind, |file| {
            fill(file, write)?;
            file.sync_all()
        }),
    }
}

/// Writes a file whose name we chose, in a folder whose path has no links. The name comes from an
/// input's contents, so a link of that name is replaced and never followed out of the folder.
pub(crate) fn create(shown: &Path, real_path: &Path, bytes: &[u8]) -> Outcome<()> {
    replace(shown, real_path, Kind::Data, |mut file| file.write_all(bytes))
}

fn fill(file: &File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(256 << 10, file);
    write(&mut out).and_then(|()| out.flush())
}

/// A stream is written in place, which would ruin an input.
fn refuse_input(stream: &File) -> Outcome<()> {
    match sources::at(None, identity::of(stream)).first() {
        Some(input) => Err(Failure::usage(format_args!(
            "will not write into {}, which is an input; name it with -o to replace it",
            input.name
        ))),
        None => Ok(()),
    }
}

fn replace(
    shown: &Path,
    path: &Path,
    kind: Kind,
    write: impl FnOnce(&File) -> io::Result<()>,
) -> Outcome<()> {
    let failed = |error| Failure::io("write", shown, error);
    let old = fs::symlink_metadata(path).ok().filter(Metadata::is_file);
    let identity = old.as_ref().and_then(|old| identity::at(path, old));
    let inputs = sources::at(Some(path), identity);
    if inputs.iter().any(|input| input.kind != kind) {
        return Err(Failure::usage(format_args!(
            "will not replace {}: it is an input, and the output is another kind of file; \
             name another file",
            text::path(shown)
        )));
    }
    let new = PartialFile::beside(path, old.is_some()).map_err(failed)?;
    write(new.file()).map_err(failed)?;
    #[cfg(unix)]
    if let Some(old) = &old {
        attributes::copy(path, old, new.file()).map_err(failed)?;
    }
    // Of two commands that add to one file, the second must see that the first has replaced it.
    let _lock = if inputs.is_empty() { None } else { lock::take(path) };
    inputs.iter().try_for_each(Source::check_in_place)?;
    sources::check_unchanged()?;
    new.rename(path).map_err(failed)?;
    sources::forget(path, identity);
    Ok(())
}
