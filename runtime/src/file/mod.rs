//! Files of device code, opened once and shared by selection and bundles.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use foldhash::HashMap;
use memmap2::Mmap;
use syclbin::interface::{Interface, NameIndex, SymbolKind};
use syclbin::sycl::State;
use syclbin::{Binary, Image, ImageId};

use crate::backend::lock;
use crate::{Error, Result};

/// A SYCLBIN, a linked library or any other file of device code. Clones are the same file.
///
/// Opening checks the headers. An image's properties and code are read when they are first needed.
#[derive(Clone)]
pub struct CodeFile(Arc<Shared>);

struct Shared {
    name: String,
    binary: Binary<'static>,
    /// The compiler options of a source bundle.
    options: String,
    /// What the compiler said of its source.
    log: String,
    interfaces: Mutex<HashMap<ImageId, Arc<Interface<'static>>>>,
    index: NameIndex,
}

impl CodeFile {
    /// Reads a file into memory, so nothing that later happens to it matters.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::load(path.as_ref(), |mut file| {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).map(|_| bytes)
        })
    }

    /// Maps a file, so that only the parts that are used are ever read.
    ///
    /// # Safety
    /// Nothing may write to the file or truncate it while this value, or a bundle or kernel made
    /// from it, is alive. Renaming another file over it, or deleting it, is harmless.
    #[allow(unsafe_code, reason = "file mapping")]
    pub unsafe fn map(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: the caller vouches for the file.
        Self::load(path.as_ref(), |file| unsafe { Mmap::map(&file) })
    }

    fn load<Bytes: AsRef<[u8]> + Send + Sync + 'static>(
        path: &Path,
        bytes_of: impl FnOnce(File) -> io::Result<Bytes>,
    ) -> Result<Self> {
        let name = path.display().to_string();
        // A device or a pipe may never end.
        let opened = fs::metadata(path).and_then(|metadata| match metadata.is_file() {
            true => File::open(path),
            false => Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file")),
        });
        match opened.and_then(bytes_of) {
            Ok(bytes) => Self::from_bytes(name, bytes),
            Err(cause) => Err(Error::Io { file: name, cause: Arc::new(cause) }),
        }
    }

    /// Takes owned, shared, static or mapped bytes without copying them. `name` is for messages.
    pub fn from_bytes(
        name: impl Into<String>,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::with_options(name.into(), bytes, String::new())
    }

    /// Takes a file that was opened with other [limits](syclbin::Limits), or salvaged.
    pub fn new(name: impl Into<String>, binary: Binary<'static>) -> Self {
        Self::assemble(name.into(), binary, String::new(), String::new())
    }

    pub(crate) fn with_options(
        name: String,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        options: String,
    ) -> Result<Self> {
        Self::compiled(name, bytes, options, String::new())
    }

    pub(crate) fn compiled(
        name: String,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        options: String,
        log: String,
    ) -> Result<Self> {
        match Binary::open(bytes) {
            Ok(binary) => Ok(Self::assemble(name, binary, options, log)),
            Err(cause) => Err(Error::Unreadable { file: name, cause }),
        }
    }

    fn assemble(name: String, binary: Binary<'static>, options: String, log: String) -> Self {
        let (interfaces, index) = Default::default();
        Self(Arc::new(Shared { name, binary, options, log, interfaces, index }))
    }

    /// Its path, or the name that it was given.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its containers and images.
    pub fn binary(&self) -> &Binary<'static> {
        &self.0.binary
    }

    /// The state of a SYCLBIN. Other files have none, and load as a bundle of any.
    pub fn state(&self) -> Result<Option<State>> {
        self.binary().state().map_err(|cause| self.unreadable(cause))
    }

    /// The compiler's warnings, if it came from a [`SyclSource`](crate::SyclSource).
    pub fn build_log(&self) -> &str {
        &self.0.log
    }

    pub(crate) fn options(&self) -> &str {
        &self.0.options
    }

    pub(crate) fn images(&self) -> impl Iterator<Item = ImageRef> {
        self.binary().distinct_images().map(|image| self.image(image.id()))
    }

    pub(crate) fn image(&self, id: ImageId) -> ImageRef {
        ImageRef { file: self.clone(), id }
    }

    /// The images that list `name`, in file order.
    pub(crate) fn holders(&self, kind: SymbolKind, name: &str) -> Vec<ImageRef> {
        let holders = self.0.index.holders(self.binary(), kind, name);
        holders.into_iter().map(|id| self.image(id)).collect()
    }

    /// Every name of this kind that its images list, in file order.
    pub(crate) fn names(&self, kind: SymbolKind) -> impl Iterator<Item = &str> {
        self.0.index.names(self.binary(), kind)
    }

    pub(crate) fn unreadable(&self, cause: syclbin::Error) -> Error {
        Error::Unreadable { file: self.0.name.clone(), cause }
    }
}

impl PartialEq for CodeFile {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for CodeFile {}

impl Hash for CodeFile {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for CodeFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CodeFile").field(&self.0.name).finish()
    }
}

/// One image of a [`CodeFile`], which it keeps open. It displays as `image 3 of k.syclbin`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImageRef {
    file: CodeFile,
    id: ImageId,
}

impl ImageRef {
    /// Its file.
    pub fn file(&self) -> &CodeFile {
        &self.file
    }

    /// Its number in that file.
    pub fn id(&self) -> ImageId {
        self.id
    }

    /// Its code, labels and properties.
    pub fn image(&self) -> Image<'_> {
        self.file.binary().image(self.id).expect("the ID came from this file")
    }

    /// What it defines and needs, as far as that can be read.
    pub(crate) fn interface(&self) -> Arc<Interface<'static>> {
        let read = || Arc::new(self.image().salvage_interface().into_owned());
        Arc::clone(lock(&self.file.0.interfaces).entry(self.id).or_insert_with(read))
    }

    pub(crate) fn code(&self) -> Result<&[u8]> {
        Ok(self.located(self.image().payload())?.bytes())
    }

    pub(crate) fn located<T>(&self, result: syclbin::Result<T>) -> Result<T> {
        result.map_err(|cause| self.file.unreadable(cause))
    }

    /// An order that is fixed while the files are open, and means nothing else.
    pub(crate) fn identity(&self) -> (usize, ImageId) {
        (Arc::as_ptr(&self.file.0).addr(), self.id)
    }
}

impl fmt::Display for ImageRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "image {} of {}", self.id, self.file.name())
    }
}
