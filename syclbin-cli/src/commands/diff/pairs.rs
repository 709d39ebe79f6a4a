//! Pairs the files of two folders or wheels.

use std::borrow::Cow;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::{panic, slice, thread};

use indexmap::IndexMap;
use syclbin::diff::Catalog;

use crate::input::Input;
use crate::outcome::{Outcome, Status};
use crate::scope::Scope;
use crate::shell::Shell;

/// The old and the new form of one file. One that a side lacks has no path and no kernels.
#[derive(Default)]
pub(super) struct Pair {
    /// Its path inside the folders or wheels.
    pub(super) name: String,
    pub(super) sides: [Side; 2],
}

#[derive(Default)]
pub(super) struct Side {
    path: Option<PathBuf>,
    pub(super) catalog: Catalog,
}

impl Side {
    /// Also gives the file's path inside `root`.
    fn read(
        root: &Path,
        input: &Input,
        scope: Option<&dyn syclbin::Scope>,
    ) -> Outcome<(String, Self)> {
        input.require_images()?;
        input.identify_large_images();
        let catalog = Catalog::within(&input.binary, scope).map_err(|error| input.no(error))?;
        let (path, root) = (input.path.to_string_lossy(), root.to_string_lossy());
        // A wheel's paths have slashes on Windows too.
        let name = path.strip_prefix(&*root).unwrap_or(&path).replace(MAIN_SEPARATOR, "/");
        let name = name.trim_start_matches('/').to_owned();
        Ok((name, Self { path: Some(input.path.clone()), catalog }))
    }

    pub(super) fn path(&self) -> Option<Cow<'_, str>> {
        self.path.as_deref().map(Path::to_string_lossy)
    }
}

/// The pairs, or the status if some file cannot be read whole: it would look as if it was removed.
pub(super) fn read(
    shell: &mut Shell,
    paths: [&PathBuf; 2],
    scope: &Scope,
) -> Outcome<Result<Vec<Pair>, Status>> {
    let (mut sides, mut worst) = ([Vec::new(), Vec::new()], Status::Yes);
    let mut add = |shell: &mut Shell, side: usize, file: Outcome<(String, Side)>| {
        worst = shell.worst(worst, file.map(|file| sides[side].push(file)))?;
        Ok(Status::Yes)
    };
    let mut walked = Status::Yes;
    // Each file is read on a thread of its own, while the next is opened and read.
    let mut reading: Option<(usize, thread::JoinHandle<_>)> = None;
    let finish = |thread: thread::JoinHandle<_>| {
        thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    };
    for (side, root) in paths.into_iter().enumerate() {
        walked = walked.max(shell.take_each(slice::from_ref(root), |shell, input| {
            if !scope.is_everything() {
                return add(shell, side, Side::read(root, &input, Some(scope)));
            }
            let root = root.clone();
            let thread = thread::spawn(move || Side::read(&root, &input, None));
            match reading.replace((side, thread)) {
                Some((side, thread)) => add(shell, side, finish(thread)),
                None => Ok(Status::Yes),
            }
        })?);
    }
    if let Some((side, thread)) = reading {
        add(shell, side, finish(thread))?;
    }
    let worst = worst.max(walked);
    if worst != Status::Yes {
        return Ok(Err(worst));
    }
    let are_single = sides.iter().all(|files| files.len() == 1);
    // An archive may have two members of one name.
    let mut pairs: IndexMap<(String, usize), Pair> = IndexMap::new();
    for (side, files) in sides.into_iter().enumerate() {
        let mut copies: IndexMap<String, usize> = IndexMap::new();
        for (name, file) in files {
            let name = if are_single { String::new() } else { name };
            let copy = *copies.entry(name.clone()).and_modify(|count| *count += 1).or_default();
            pairs
                .entry((name.clone(), copy))
                .or_insert_with(|| Pair { name, ..Pair::default() })
                .sides[side] = file;
        }
    }
    Ok(Ok(pairs.into_values().collect()))
}
