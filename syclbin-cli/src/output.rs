//! Writing files, so that a failure leaves what was there.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::outcome::{Failure, Outcome};
use crate::shell::Shell;
use crate::text;

/// Writes a command's `-o`: binary data to stdout for `-`, otherwise a file, replaced in one step.
pub(crate) fn save(
    shell: &mut Shell,
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Outcome<()> {
    if path != "-" {
        if !shell.may_replace(path) {
            return Err(Failure::usage(format_args!(
                "will not replace {}: only its device code would be left; name another file",
                text::path(path)
            )));
        }
        return replace(path, write).map_err(|error| Failure::io("write", path, error));
    }
    if io::stdout().is_terminal() {
        return Err(Failure::usage("will not write binary data to a terminal; redirect stdout"));
    }
    Ok(write(shell)?)
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(256 << 10, file);
        write(&mut out).and_then(|()| out.flush())
    };
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A device or pipe cannot be replaced.
        return fill(&File::options().write(true).open(path)?);
    }
    let path = if old.is_some() { fs::canonicalize(path)? } else { path.to_owned() };
    let draft = draft_beside(&path)?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }
    fill(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// Writes a file whose name we chose. A link of that name is replaced, never followed.
pub(crate) fn create(path: &Path, bytes: &[u8]) -> Outcome<()> {
    let write = || -> io::Result<File> {
        let draft = draft_beside(path)?;
        draft.as_file().write_all(bytes)?;
        Ok(draft.persist(path)?)
    };
    write().map(drop).map_err(|error| Failure::io("write", path, error))
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    // Made by hand, so that it gets a new file's permissions and not a secret's.
    tempfile::Builder::new().prefix(".syclbin-").make_in(folder, |path| File::create_new(path))
}
