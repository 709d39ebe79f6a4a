//! Edits that leave a linked library, a program or a bundle the kind of file that it is.

mod bundles;
mod check;
mod library;
mod native;
mod pools;
mod prune;
mod slot;

use std::fmt;
use std::io::Write;

use self::bundles::StoredBundle;
pub use self::check::Written;
use self::library::Library;
pub use self::native::{Obstacle, Task, Tasks};
use self::slot::{Kept, Slot};
use crate::edit::writers::elf::refusal;
use crate::edit::{Part, Result};
use crate::{Binary, Format};

/// A linked x86-64 ELF file or an offload bundle that is to be written again with other code.
///
/// Host code, symbols and addresses stay as they are. Like a [`Draft`](super::Draft), it borrows
/// its source and streams the code when it is written.
///
/// ```
/// use syclbin::Binary;
/// use syclbin::edit::{Keep, Rewrite};
///
/// # std::env::set_current_dir("../tests/fixtures/files")?;
/// let library = Binary::open(std::fs::read("libk_old.so")?)?;
/// let mut rewrite = Rewrite::of(&library)?;
/// rewrite.prune(&Keep::all().archs(["pvc".parse()?]).without_ir())?;
/// let mut smaller = Vec::new();
/// rewrite.write(&mut smaller)?.check(&smaller)?;
///
/// assert!(smaller.len() < library.bytes().len());
/// assert_eq!(Binary::open(smaller)?.images().len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Rewrite<'a> {
    binary: &'a Binary<'a>,
    source: Source<'a>,
    /// Those of the file in its order, and then those that were built.
    parts: Vec<Part<'a>>,
    compresses: bool,
}

enum Source<'a> {
    Library(Box<Library<'a>>),
    Bundles(Vec<StoredBundle<'a>>),
}

impl<'a> Rewrite<'a> {
    /// The file as it is.
    ///
    /// # Errors
    /// It is damaged, is of another format, or cannot be rewritten safely.
    pub fn of(binary: &'a Binary<'_>) -> Result<Self> {
        if let Some(damage) = binary.damage().first() {
            return Err(damage.clone().into());
        }
        let source = match binary.format() {
            Some(Format::ElfLinked) => Source::Library(Box::new(Library::of(binary)?)),
            Some(Format::Bundle | Format::TextBundle | Format::CompressedBundle) => {
                Source::Bundles(bundles::of(binary)?)
            }
            other => {
                let format = other.map_or("unknown".to_owned(), |format| format.to_string());
                let only = "only linked ELF files and bundles can be";
                return Err(refusal(format!("its format is {format}, and {only}")));
            }
        };
        let mut rewrite = Self { binary, source, parts: Vec::new(), compresses: false };
        let mut images = Vec::from_iter(rewrite.slots().flat_map(|slot| &slot.images).copied());
        images.retain(|image| image.repeats().is_none());
        images.sort_unstable_by_key(|image| image.id());
        rewrite.parts = images.into_iter().map(Part::of).collect::<Result<_>>()?;
        if rewrite.parts.is_empty() {
            return Err(refusal("no SYCL, CUDA or HIP table points at its device code"));
        }
        Ok(rewrite)
    }

    /// The code that can be changed.
    pub fn parts(&self) -> &[Part<'a>] {
        &self.parts
    }

    /// How many images stay as they are, as it is not known what else refers to them.
    pub fn fixed_images(&self) -> usize {
        self.binary.images().len() - self.slots().map(|slot| slot.images.len()).sum::<usize>()
    }

    /// Has SYCL images stored as zstd frames, where that makes them smaller and Intel's runtime
    /// can use them so.
    ///
    /// # Errors
    /// The file is not one that Intel's runtime takes such images from.
    pub fn compress(&mut self) -> Result<()> {
        self.library("compressed")?.check_compressible()?;
        self.compresses = true;
        Ok(())
    }

    /// How many SYCL images are not [compressed](Self::compress), as Intel's runtime needs them as
    /// they are: those with a `device_image_scope` global, and those that others import from.
    pub fn incompressible_images(&self) -> usize {
        let (Source::Library(library), true) = (&self.source, self.compresses) else { return 0 };
        library.incompressible(&Kept::of(&self.parts)).map_or(0, |images| images.len())
    }

    /// Writes the file. [`Written::check`] then holds what arrived against what was meant.
    pub fn write(&self, mut out: impl Write) -> Result<Written<'_>> {
        let kept = Kept::of(&self.parts);
        let changes = match &self.source {
            Source::Library(library) => {
                let output = library.lay_out(&kept, self.compresses)?;
                output.write(&mut out)?;
                Some(output.changes)
            }
            Source::Bundles(all) => {
                bundles::write(all, &kept, &mut out)?;
                None
            }
        };
        out.flush()?;
        Ok(Written { rewrite: self, changes })
    }

    /// The file, if it is one that has images for Intel's SYCL runtime.
    fn library(&self, done: &str) -> Result<&Library<'a>> {
        match &self.source {
            Source::Library(library) if library.is_for_intel_runtime() => Ok(library),
            _ => Err(refusal(format!(
                "only SYCL images that a linked file registers with Intel's runtime can be {done}"
            ))),
        }
    }

    fn slots(&self) -> Box<dyn Iterator<Item = &Slot<'a>> + '_> {
        match &self.source {
            Source::Library(library) => Box::new(library.slots()),
            Source::Bundles(all) => Box::new(all.iter().flat_map(StoredBundle::slots)),
        }
    }
}

impl fmt::Debug for Rewrite<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rewrite").field("parts", &self.parts).finish_non_exhaustive()
    }
}
