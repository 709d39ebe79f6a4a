//! The outside compilers, and where they are installed.

#[allow(unsafe_code, reason = "some compilers are C libraries")]
mod child;
mod dpcpp;
#[allow(unsafe_code, reason = "it is a C library")]
mod jit;
#[allow(unsafe_code, reason = "it may be a C library")]
pub(crate) mod ocloc;
mod process;
pub(crate) mod ptxas;
mod source;
mod trace;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

pub use source::SyclSource;

use crate::{Error, Result};

/// What a [`Compiler`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CompilerKind {
    /// The library with which Intel's runtime compiles SYCL source to SPIR-V.
    SyclJit,
    /// `icpx`, or DPC++'s `clang++`: SYCL source to SPIR-V, or for NVIDIA GPUs.
    Dpcpp,
    /// Intel's offline compiler: SPIR-V and OpenCL C to native code for its GPUs.
    Ocloc,
    /// NVIDIA's assembler: PTX to native code.
    Ptxas,
}

/// A compiler that is installed. It always runs in a process of its own, so its crash is an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiler {
    kind: CompilerKind,
    path: PathBuf,
    refusal: Option<String>,
}

impl CompilerKind {
    /// Its usual name.
    pub fn name(self) -> &'static str {
        match self {
            Self::SyclJit => "libsycl-jit",
            Self::Dpcpp => "dpc++",
            Self::Ocloc => "ocloc",
            Self::Ptxas => "ptxas",
        }
    }

    /// The variable that names the one to use.
    fn variable(self) -> &'static str {
        match self {
            Self::SyclJit | Self::Dpcpp => "SYCLBIN_SYCL_COMPILER",
            Self::Ocloc => "SYCLBIN_OCLOC",
            Self::Ptxas => "SYCLBIN_PTXAS",
        }
    }

    fn advice(self) -> &'static str {
        match self {
            Self::SyclJit => {
                "install g++, run `pip install intel-sycl-rt==2026.2.0`, and put that \
                 environment's lib folder on LD_LIBRARY_PATH; or put icpx on PATH"
            }
            Self::Dpcpp => "put oneAPI's icpx or DPC++'s clang++ on PATH, and install CUDA",
            Self::Ocloc => "install Intel's ocloc (the package intel-ocloc)",
            Self::Ptxas => "put the CUDA toolkit's ptxas and nvlink on PATH",
        }
    }

    fn installed(self) -> Vec<Compiler> {
        let paths = match env::var_os(self.variable()).filter(|path| !path.is_empty()) {
            Some(path) => {
                let path = Path::new(&path);
                let is_bare = path.components().count() == 1;
                let found = is_bare.then(|| programs(path).next()).flatten();
                let path = found.or_else(|| std::path::absolute(path).ok());
                Vec::from_iter(path.filter(|path| match self {
                    Self::SyclJit => is_library(path),
                    Self::Dpcpp => !is_library(path),
                    Self::Ocloc | Self::Ptxas => true,
                }))
            }
            None => match self {
                Self::SyclJit => libraries(jit::FILE_NAME).collect(),
                Self::Dpcpp => programs("icpx")
                    .chain(programs("clang++").filter(|it| dpcpp::is_dpcpp(it)))
                    .collect(),
                Self::Ocloc => programs("ocloc").chain(libraries("libocloc.so")).collect(),
                Self::Ptxas => programs("ptxas").collect(),
            },
        };
        let mut seen = BTreeSet::new();
        let paths =
            paths.into_iter().filter(|it| seen.insert(it.canonicalize().unwrap_or(it.clone())));
        let refusal = |path: &Path| match self {
            _ if !path.is_file() => Some(format!("{} names no file", self.variable())),
            Self::SyclJit => jit::release(path).err(),
            _ => None,
        };
        paths.map(|path| Compiler { kind: self, refusal: refusal(&path), path }).collect()
    }
}

impl Compiler {
    /// All that are found, the preferred ones first. None is run.
    pub fn installed() -> Vec<Self> {
        use CompilerKind::{Dpcpp, Ocloc, Ptxas, SyclJit};
        [SyclJit, Dpcpp, Ocloc, Ptxas].into_iter().flat_map(CompilerKind::installed).collect()
    }

    /// The first usable one of these kinds.
    pub(crate) fn find(kinds: &[CompilerKind], work: &str) -> Result<Self> {
        let mut reasons = Vec::new();
        for compiler in kinds.iter().flat_map(|kind| kind.installed()) {
            match &compiler.refusal {
                None => return Ok(compiler),
                Some(refusal) => reasons.push(format!("{compiler}: {refusal}")),
            }
        }
        reasons.push(kinds[0].advice().to_owned());
        Err(Error::NoCompiler { work: work.to_owned(), reasons })
    }

    /// What it is.
    pub fn kind(&self) -> CompilerKind {
        self.kind
    }

    /// Its program or library.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Why it is not used, if it cannot be.
    pub fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

fn is_library(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so"))
}

/// The folders in a variable. Relative ones would run whatever lies in the current folder.
fn folders(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list).filter(|folder| folder.is_absolute()).collect()
}

fn programs(name: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    let mut name = name.as_ref().as_os_str().to_owned();
    name.push(env::consts::EXE_SUFFIX);
    folders("PATH").into_iter().map(move |folder| folder.join(&name)).filter(|path| path.is_file())
}

/// The libraries whose names start with `start`, where the loader, pip and conda keep them.
fn libraries(start: &str) -> impl Iterator<Item = PathBuf> {
    let user = folders("HOME").into_iter().map(|home| home.join(".local"));
    let prefixes = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().flat_map(folders).chain(user);
    let system = ["/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"];
    let all = folders("LD_LIBRARY_PATH").into_iter().chain(prefixes.map(|it| it.join("lib")));
    let all = all.chain(system.map(PathBuf::from)).filter(|_| cfg!(target_os = "linux"));
    all.flat_map(move |folder| {
        let files = fs::read_dir(folder).into_iter().flatten().flatten();
        let files = files.filter(|file| file.file_name().to_string_lossy().starts_with(start));
        BTreeSet::from_iter(files.map(|file| file.path())).into_iter().rev()
    })
}
