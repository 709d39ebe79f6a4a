//! Finds the files with device code in folders, zips and thin archives, and opens them in parallel.

use std::cmp::Reverse;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::{fs, io};

use foldhash::HashSet;
use indicatif::{ProgressBar, ProgressStyle};
use syclbin::{Binary, ErrorKind, Limits};
use walkdir::WalkDir;

use super::{Input, zipped};
use crate::outcome::{Failure, Outcome};
use crate::{identity, parallel, sources, text};

/// How many files are opened together, and so may be open at once.
const BATCH_FILES: usize = 64;
/// Fewer are, past this many bytes, as opening a file may expand its compressed bundles.
const BATCH_BYTES: u64 = 128 << 20;
/// A zip's members are slow to expand, so more of them must share the cores.
const BATCH_BYTES_ZIPPED: u64 = 1 << 30;
/// Kinds of file that may well hold device code, but that are not opened.
const PACKED: [&str; 10] = ["7z", "bz2", "deb", "gz", "lz4", "rar", "rpm", "tar", "xz", "zst"];

/// What a walk tells of, in the order of the paths and of the files in each.
pub(crate) enum Found {
    /// A file that was named, or one with device code in a collection.
    Input(Box<Input>),
    Failure(Failure),
    /// The end of a collection that was named.
    Collection(Counts),
}

/// The files of a folder, zip or thin archive.
#[derive(Default)]
pub(crate) struct Counts {
    pub(crate) name: String,
    pub(crate) inputs: usize,
    pub(crate) failed: usize,
    pub(crate) without_code: usize,
    /// Those of them that are packed in a form that is not opened.
    pub(crate) packed: usize,
}

/// A file that has yet to be opened.
pub(super) struct Entry {
    /// What reports call it.
    pub(super) path: PathBuf,
    pub(super) size: u64,
    pub(super) place: Place,
}

pub(super) enum Place {
    /// The user named it.
    Named,
    InFolder,
    /// A thin archive lists the file at this path.
    Listed(PathBuf),
    Zipped(zipped::Member),
    /// A folder could not be read there.
    Unreadable(String),
}

enum Opened {
    Input(Box<Input>),
    WithoutCode { is_packed: bool },
    Collection(Vec<Entry>),
}

/// Opens and searches each file that `paths` lead to. It ends early only if `visit` fails.
pub(crate) fn walk(
    paths: &[PathBuf],
    limits: Limits,
    visit: &mut dyn FnMut(Found) -> Outcome<()>,
) -> Outcome<()> {
    let named = |path: &PathBuf| Entry {
        path: path.clone(),
        size: size_of_file(path),
        place: Place::Named,
    };
    let entries = Vec::from_iter(paths.iter().map(named));
    Walk { limits, visit, counts: Counts::default() }.entries(&entries)
}

/// For tests: the files with device code in a zip that is in memory, and why any other cannot be
/// opened.
pub fn unzip(zip: Binary<'static>) -> Vec<Result<(PathBuf, Binary<'static>), String>> {
    let limits = zip.limits();
    let mut pending = vec![
        zipped::entries(Input { path: "zip".into(), binary: zip, mapping: None, source: None })
            .map(Opened::Collection),
    ];
    let mut files = Vec::new();
    while let Some(opened) = pending.pop() {
        match opened {
            Ok(Opened::Input(input)) => files.push(Ok((input.path, input.binary))),
            Ok(Opened::WithoutCode { .. }) => {}
            Ok(Opened::Collection(inside)) => {
                pending.extend(inside.iter().map(|it| it.open(limits)))
            }
            Err(Failure::Message(_, message)) => files.push(Err(message)),
            Err(Failure::Stdout(error)) => files.push(Err(error.to_string())),
        }
    }
    files
}

struct Walk<'a> {
    limits: Limits,
    visit: &'a mut dyn FnMut(Found) -> Outcome<()>,
    counts: Counts,
}

impl Walk<'_> {
    fn entries(&mut self, mut entries: &[Entry]) -> Outcome<()> {
        while let Some(first) = entries.first() {
            let is_zipped = matches!(first.place, Place::Zipped(_));
            let room = if is_zipped { BATCH_BYTES_ZIPPED } else { BATCH_BYTES };
            let fitting = entries
                .iter()
                .take(BATCH_FILES)
                .scan(room, |room, entry| room.checked_sub(entry.size).map(|left| *room = left));
            let batch;
            (batch, entries) = entries.split_at(fitting.count().max(1));
            for (entry, opened) in batch.iter().zip(open_all(batch, self.limits)) {
                self.opened(entry, opened)?;
            }
        }
        Ok(())
    }

    fn opened(&mut self, entry: &Entry, opened: Outcome<Opened>) -> Outcome<()> {
        match opened {
            Ok(Opened::Input(input)) => {
                self.counts.inputs += 1;
                (self.visit)(Found::Input(input))
            }
            Ok(Opened::WithoutCode { is_packed }) => {
                self.counts.without_code += 1;
                self.counts.packed += usize::from(is_packed);
                Ok(())
            }
            Ok(Opened::Collection(inside)) if matches!(entry.place, Place::Named) => {
                self.counts = Counts { name: super::name(&entry.path), ..Counts::default() };
                self.entries(&inside)?;
                (self.visit)(Found::Collection(std::mem::take(&mut self.counts)))
            }
            Ok(Opened::Collection(inside)) => self.entries(&inside),
            Err(failure) => {
                self.counts.failed += 1;
                (self.visit)(Found::Failure(failure))
            }
        }
    }
}

fn open_all(batch: &[Entry], limits: Limits) -> Vec<Outcome<Opened>> {
    // The largest go first, so that the threads end together.
    let mut order = Vec::from_iter(batch.iter().enumerate());
    order.sort_by_key(|(_, entry)| Reverse(entry.size));
    let progress = progress(batch);
    let Ok(mut opened) = parallel::try_map(&order, |&(position, entry)| {
        progress.set_message(text::path(entry.path.file_name().unwrap_or_default().as_ref()));
        let opened = entry.open(limits);
        progress.inc(entry.size);
        Ok::<_, Infallible>((position, opened))
    });
    progress.finish_and_clear();
    opened.sort_by_key(|(position, _)| *position);
    opened.into_iter().map(|(_, opened)| opened).collect()
}

/// A bar on stderr, if that is a terminal and there is enough to wait for.
fn progress(batch: &[Entry]) -> ProgressBar {
    let bytes = batch.iter().map(|entry| entry.size).fold(0, u64::saturating_add);
    if batch.len() < 2 || bytes < 32 << 20 {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("reading {bar:20} {bytes}/{total_bytes} {wide_msg}");
    ProgressBar::new(bytes).with_style(style.expect("the template is sound"))
}

impl Entry {
    fn open(&self, limits: Limits) -> Outcome<Opened> {
        let path = &self.path;
        let input = match &self.place {
            Place::Named if path != "-" && path.is_dir() => {
                return Ok(Opened::Collection(in_folder(path)));
            }
            Place::Named | Place::InFolder => Input::open(path, limits)?,
            Place::Listed(real) => Input { path: path.clone(), ..open_regular(real, limits)? },
            Place::Zipped(member) => member.open(path)?,
            Place::Unreadable(cause) => return Err(Failure::io("read", path, cause)),
        };
        if zipped::is_zip(&input) {
            return zipped::entries(input).map(Opened::Collection);
        }
        // Only an archive on disk has a folder for its paths to start from. One in a folder may
        // list the files beside it, which are then read twice.
        let is_on_disk = matches!(self.place, Place::Named | Place::InFolder) && path.is_file();
        if let Some(listed) =
            syclbin::thin_archive_paths(input.binary.bytes()).filter(|_| is_on_disk)
        {
            let listed = listed.map_err(|error| input.no(error))?;
            return Ok(Opened::Collection(listed.iter().map(|it| in_thin(path, it)).collect()));
        }
        let input = input.searched();
        if matches!(self.place, Place::Named) || may_have_code(&input) {
            return Ok(Opened::Input(input.into()));
        }
        // It may be a log, or the very file that our output goes to.
        input.source.into_iter().for_each(sources::ignore);
        let kind = infer::get(input.binary.bytes());
        Ok(Opened::WithoutCode {
            is_packed: kind.is_some_and(|it| PACKED.contains(&it.extension())),
        })
    }
}

/// Damage may hide device code, so a damaged file of a known format is an input.
fn may_have_code(Input { binary, .. }: &Input) -> bool {
    binary.images().len() > 0
        || binary.state() != Ok(None)
        || binary.damage().iter().any(|error| error.kind() != ErrorKind::UnknownFormat)
}

/// A path from a file must not make us wait on a pipe, or read a device without end.
fn open_regular(path: &Path, limits: Limits) -> Outcome<Input> {
    match fs::metadata(path).map_err(|error| Failure::io("read", path, error))?.is_file() {
        true => Input::open(path, limits),
        false => Err(Failure::io("read", path, "it is not a regular file")),
    }
}

fn in_thin(archive: &Path, member: &[u8]) -> Entry {
    let member = String::from_utf8_lossy(member);
    let folder = archive.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    let path = format!("{}({member})", archive.display()).into();
    let real = folder.join(&*member);
    Entry { path, size: size_of_file(&real), place: Place::Listed(real) }
}

/// Opening the file tells of any error.
fn size_of_file(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

/// Whether a link has no target, or goes in a circle. Such a link hides no file.
fn leads_nowhere(error: &io::Error) -> bool {
    #[cfg(unix)]
    if error.raw_os_error() == Some(libc::ELOOP) {
        return true;
    }
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// The regular files, sorted by name. Links are followed, and each file comes once.
fn in_folder(folder: &Path) -> Vec<Entry> {
    let (mut entries, mut seen) = (Vec::new(), HashSet::default());
    // A file goes by its own name, and not by that of a link beside it.
    let order = |entry: &walkdir::DirEntry| (entry.path_is_symlink(), entry.file_name().to_owned());
    let mut walk = WalkDir::new(folder).follow_links(true).sort_by_key(order).into_iter();
    while let Some(found) = walk.next() {
        match found.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
            Ok((metadata, path)) => {
                let is_new = identity::at(&path, &metadata).is_none_or(|file| seen.insert(file));
                if is_new && metadata.is_file() {
                    entries.push(Entry { path, size: metadata.len(), place: Place::InFolder });
                } else if !is_new && metadata.is_dir() {
                    walk.skip_current_dir();
                }
            }
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                if let Some(cause) = error.io_error().filter(|cause| !leads_nowhere(cause)) {
                    entries.push(Entry {
                        path,
                        size: 0,
                        place: Place::Unreadable(cause.to_string()),
                    });
                }
            }
        }
    }
    entries.sort_by(|one, other| one.path.cmp(&other.path));
    entries
}
