//! Files of device code, opened once and shared by selection and bundles.

use std::fs::File;
use std::hash::{Hash, Hasher};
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
    interfaces: Mutex<HashMap<ImageId, Arc<Interface<'static>>>>,
    index: NameIndex,
}

impl CodeFile {
    /// Maps a file, which must not be changed in place while it is in use.
    #[allow(unsafe_code, reason = "file mapping")]
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let io_error = |cause: io::Error| Error::Io { file: name.clone(), cause: Arc::new(cause) };
        let file = File::open(path).map_err(io_error)?;
        // SAFETY: as with any loaded library, the file is not changed while it is mapped.
        let bytes = unsafe { Mmap::map(&file) }.map_err(io_error)?;
        Self::from_bytes(name, bytes)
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
        Self::assemble(name.into(), binary, String::new())
    }

    pub(crate) fn with_options(
        name: String,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        options: String,
    ) -> Result<Self> {
        match Binary::open(bytes) {
            Ok(binary) => Ok(Self::assemble(name, binary, options)),
            Err(cause) => Err(Error::Unreadable { file: name, cause }),
        }
    }

    fn assemble(name: String, binary: Binary<'static>, options: String) -> Self {
        let (interfaces, index) = Default::default();
        Self(Arc::new(Shared { name, binary, options, interfaces, index }))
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
