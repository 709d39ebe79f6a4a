//! What a payload defines and what it needs.

use std::sync::Arc;

use indexmap::IndexSet;

use super::{Parameter, text};
use crate::elf::Symbol;

/// The kernels, exports and imports that are really in some code, whatever its metadata lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbols {
    kernels: Vec<KernelCode>,
    /// Indices of `kernels`, sorted by name.
    by_name: Vec<usize>,
    exports: Vec<String>,
    imports: Vec<String>,
}

/// A kernel as it was compiled: eliminated parameters are gone, and hidden ones are there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelCode {
    pub(super) name: String,
    /// Shared, as any number of entry points can name one function.
    pub(super) parameters: Option<Arc<[Parameter]>>,
    pub(super) work_group_size: Option<[u32; 3]>,
}

/// Functions that drivers and their compilers provide.
const DRIVER_FUNCTIONS: [&str; 5] = ["printf", "vprintf", "malloc", "free", "__assertfail"];
const DRIVER_PREFIXES: [&str; 8] = [
    "__spirv_",
    "__builtin_",
    "llvm.",
    "__INTEL_",
    "INTEL_PATCH_",
    "__SubDeviceID",
    ".nv.",
    "__cuda_",
];

impl Symbols {
    /// Drops repeats, exports that are kernels, and imports that a driver provides.
    pub(super) fn new(
        kernels: Vec<KernelCode>,
        exports: impl IntoIterator<Item = String>,
        imports: impl IntoIterator<Item = String>,
    ) -> Self {
        let mut by_name: Vec<usize> = (0..kernels.len()).collect();
        by_name.sort_by_key(|&index| &kernels[index].name);
        by_name.dedup_by_key(|index| &kernels[*index].name);
        let mut symbols = Self { kernels, by_name, ..Self::default() };
        let exports: IndexSet<String> =
            exports.into_iter().filter(|name| symbols.kernel(name).is_none()).collect();
        let is_missing = |name: &String| !is_from_driver(name) && !exports.contains(name);
        let imports: IndexSet<String> = imports.into_iter().filter(is_missing).collect();
        symbols.exports.extend(exports);
        symbols.exports.sort_unstable();
        symbols.imports.extend(imports);
        symbols
    }

    /// Takes the exports and imports from an ELF symbol table.
    pub(super) fn with_table(kernels: Vec<KernelCode>, table: &[Symbol<'_>]) -> Self {
        let visible = || table.iter().filter(|symbol| !symbol.is_local);
        let exports = visible().filter(|symbol| symbol.is_defined && symbol.is_function);
        let imports = visible().filter(|symbol| !symbol.is_defined);
        Self::new(kernels, exports.map(|s| text(s.name)), imports.map(|s| text(s.name)))
    }

    /// The kernels, in the code's order.
    pub fn kernels(&self) -> &[KernelCode] {
        &self.kernels
    }

    /// The kernel with exactly this symbol.
    pub fn kernel(&self, name: &str) -> Option<&KernelCode> {
        let found = self.by_name.binary_search_by_key(&name, |&index| self.kernels[index].name());
        Some(&self.kernels[self.by_name[found.ok()?]])
    }

    /// Whether it has code for this kernel or function.
    pub(crate) fn defines(&self, name: &str) -> bool {
        let exported = self.exports.binary_search_by(|export| export.as_str().cmp(name));
        exported.is_ok() || self.kernel(name).is_some()
    }

    /// The functions that other code can link to, sorted. Kernels are not among them.
    pub fn exports(&self) -> &[String] {
        &self.exports
    }

    /// What other code must define. Names that the driver provides are left out.
    pub fn imports(&self) -> &[String] {
        &self.imports
    }
}

impl KernelCode {
    pub(super) fn new(name: &[u8], parameters: Option<Vec<Parameter>>) -> Self {
        Self { name: text(name), parameters: parameters.map(Arc::from), work_group_size: None }
    }

    /// Its symbol.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its parameters, unless the code does not describe them.
    pub fn parameters(&self) -> Option<&[Parameter]> {
        self.parameters.as_deref()
    }

    /// The work-group size that it must be launched with, in backend order: SYCL's last dimension
    /// comes first.
    pub fn required_work_group_size(&self) -> Option<[u32; 3]> {
        self.work_group_size
    }
}

fn is_from_driver(symbol: &str) -> bool {
    let unmangled = symbol.strip_prefix("_Z").map(|rest| rest.trim_start_matches(char::is_numeric));
    let name = unmangled.unwrap_or(symbol);
    DRIVER_FUNCTIONS.contains(&symbol)
        || DRIVER_PREFIXES.iter().any(|start| name.starts_with(start))
}
