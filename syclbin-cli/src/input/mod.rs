//! Opening the files that a command is given.

pub(crate) mod collection;
mod mapping;
mod zipped;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use memmap2::Mmap;
use syclbin::{Binary, Image, Limits};

use self::mapping::Mapping;
use crate::outcome::{Failure, Outcome};
use crate::sources::{self, Kind};
use crate::{parallel, text};

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct LimitArgs {
    /// How many containers may lie inside one another [default: 16]
    #[arg(long, global = true, value_name = "N", hide_short_help = true)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(Limits::DEEPEST)))]
    max_depth: Option<u32>,
    /// How much a file's compressed data may expand to [default: 32M + 256 times its size, up to 16G]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_expanded: Option<u64>,
    /// How much may be read again through headers that overlap [default: 4M]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_reused: Option<u64>,
    /// How many entries a file may have, beyond one for each 16 bytes [default: 10000]
    #[arg(long, global = true, value_name = "N", hide_short_help = true)]
    max_entries: Option<u64>,
}

impl From<LimitArgs> for Limits {
    fn from(args: LimitArgs) -> Self {
        let default = Self::default();
        args.max_expanded
            .map_or(default, |size| default.with_expanded_size(size))
            .with_depth(args.max_depth.unwrap_or(default.depth()))
            .with_entries(args.max_entries.unwrap_or(default.entries()))
            .with_reused_size(args.max_reused.unwrap_or(default.reused_size()))
    }
}

/// A number of bytes, such as `4096`, `64K` or `2GiB`.
pub(crate) fn size(text: &str) -> Result<u64, &'static str> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim().to_ascii_uppercase();
    let unit = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(&unit);
    let power = ["", "K", "M", "G", "T"].iter().position(|known| *known == unit);
    let bytes = || digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power?));
    bytes().ok_or("expected a size such as 4096, 64K or 2G")
}

/// An image with this many bytes of code is worth a thread's attention by itself.
const LARGE_IMAGE: u64 = 16 << 10;
/// About how many bytes of code a thread reads at a time.
const CODE_PER_JOB: u64 = 256 << 10;

pub(crate) struct Input {
    pub(crate) path: PathBuf,
    pub(crate) binary: Binary<'static>,
    /// Unless the file was read into memory.
    mapping: Option<Mapping>,
    /// Its place among the [`sources`], if it is a regular file.
    source: Option<usize>,
}

impl Input {
    fn in_memory(path: &Path, bytes: Vec<u8>, limits: Limits) -> Self {
        let binary = Binary::salvage(bytes, limits);
        Self { path: path.to_owned(), binary, mapping: None, source: None }
    }

    fn mapped(path: &Path, map: Mmap, limits: Limits) -> Self {
        let mapping = Mapping::new(map);
        let binary = Binary::salvage(mapping.clone(), limits);
        Self { path: path.to_owned(), binary, mapping: Some(mapping), source: None }
    }

    /// `path` may lead through a zip to one of its members.
    pub(crate) fn open(path: &Path, limits: Limits) -> Outcome<Self> {
        if let Some(member) = zipped::around(path, limits)? {
            return member.open(path);
        }
        load(path, limits).map_err(|error| Failure::io("read", path, error))
    }

    /// Adds the code that no table registers.
    pub(crate) fn searched(self) -> Self {
        Self { binary: self.binary.search(), ..self }
    }

    /// Its path, fit for a terminal.
    pub(crate) fn name(&self) -> String {
        name(&self.path)
    }

    /// Reads the code of all images on all cores, ahead of a report that asks each.
    pub(crate) fn identify_images(&self) {
        self.identify(self.binary.distinct_images());
    }

    /// As [`identify_images`](Self::identify_images), for a report that has its own threads. It
    /// reads a small image more quickly when it needs it, while the bytes are in the cache.
    pub(crate) fn identify_large_images(&self) {
        self.identify(self.binary.distinct_images().filter(|image| image.size() >= LARGE_IMAGE));
    }

    fn identify<'a>(&self, images: impl Iterator<Item = Image<'a>>) {
        let images = Vec::from_iter(images);
        let mut size = 0;
        let ends_job = |image: &Image<'_>| {
            size = image.size().saturating_add(if size >= CODE_PER_JOB { 0 } else { size });
            size >= CODE_PER_JOB
        };
        parallel::map(&Vec::from_iter(images.split_inclusive(ends_job)), |images| {
            for image in *images {
                // Both are kept, with any damage, for the report.
                let _ = (image.members(), image.kind());
            }
            self.release(images.iter().map(Image::stored));
        });
    }

    /// Says that these pieces of the file have been read, so that they need not stay in memory.
    pub(crate) fn release<'a>(&self, pieces: impl IntoIterator<Item = &'a [u8]>) {
        self.mapping.as_ref().inspect(|mapping| mapping.release(pieces));
    }

    /// The failure for something that is wrong with this file.
    pub(crate) fn no(&self, problem: impl Display) -> Failure {
        Failure::no(format_args!("{}: {problem}", self.name()))
    }

    /// Fails for a file in which nothing was found: with its damage, if that is why.
    pub(crate) fn require_images(&self) -> Outcome<()> {
        match (self.binary.images().len(), self.binary.damage().first()) {
            (0, _) if zipped::is_zip(self) => {
                Err(self.no("this is a zip; name one of the members that `syclbin inspect` lists"))
            }
            (0, Some(damage)) => Err(self.no(damage)),
            (0, None) if self.binary.state() == Ok(None) => Err(self.no(self.absence())),
            _ => Ok(()),
        }
    }

    /// Why there are no images. Only reports have searched the file's data.
    fn absence(&self) -> &'static str {
        match Binary::salvage(self.binary.bytes(), self.binary.limits()).search().images().len() {
            0 => "holds no device code",
            _ => "its device code is all unregistered; `syclbin extract` takes it out",
        }
    }

    /// The file, if it has device code and no damage: for commands that must see all of it.
    pub(crate) fn whole(self) -> Outcome<Self> {
        self.require_images()?;
        match self.binary.damage().first() {
            Some(damage) => Err(self.no(damage)),
            None => Ok(self),
        }
    }
}

fn name(path: &Path) -> String {
    if path == "-" { "<stdin>".to_owned() } else { text::path(path) }
}

static MAY_MAP: AtomicBool = AtomicBool::new(true);

/// For a command whose output may replace an input. Windows replaces no file that is mapped.
pub(crate) fn keep_replaceable() {
    MAY_MAP.store(!cfg!(windows), Ordering::Relaxed);
}

fn load(path: &Path, limits: Limits) -> io::Result<Input> {
    let (mut file, real_path) = match path == "-" {
        true => (sources::as_file(io::stdin())?, Path::new("/dev/stdin")),
        false => (File::open(path)?, path),
    };
    let source = sources::add(name(path), real_path, &file)?;
    // Some of stdin may have been read already, so it is not mapped.
    let input = if source.is_some() && path != "-" && MAY_MAP.load(Ordering::Relaxed) {
        #[cfg(unix)]
        crate::signals::watch()?;
        // SAFETY: a mapping is sound while nobody changes the file in place. Our own commands
        // replace files by renaming. If another program writes to it, the command fails: at once
        // for a truncation, and otherwise before it replaces a file or ends.
        #[allow(unsafe_code, reason = "file mapping")]
        let map = unsafe { Mmap::map(&file) }?;
        Input::mapped(path, map, limits)
    } else {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Input::in_memory(path, bytes, limits)
    };
    if let Some((source, format)) = source.zip(input.binary.format()) {
        sources::set_kind(source, Kind::Format(format));
    }
    Ok(Input { source, ..input })
}

/// The bytes of a file that holds no device code, such as a buffer's values.
pub(crate) fn read_data(path: &Path) -> Outcome<Vec<u8>> {
    let read = || -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        if let Some(source) = sources::add(text::path(path), path, &file)? {
            sources::set_kind(source, Kind::Data);
        }
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().map_err(|error| Failure::io("read", path, error))
}

#[cfg(test)]
mod tests {
    use super::size;

    #[test]
    fn sizes_take_binary_units() {
        assert_eq!(
            ["7", "7B", "2k", "3MiB", "1 GB"].map(|text| size(text).unwrap()),
            [7, 7, 2048, 3 << 20, 1 << 30]
        );
        assert!(
            ["", "K", "-1", "1.5G", "1X", "99999999999T"].iter().all(|text| size(text).is_err())
        );
    }
}
