//! What one member's code defines and what it needs.

use indexmap::IndexSet;

use super::provided::{is_from_device_library, is_from_openmp, is_provided};
use super::{KernelCode, PayloadKind, Tie, text};
use crate::elf::Symbol;
use crate::properties::{Aspect, DeviceGlobal};
use crate::target::InstructionSet;

/// What is really in a [member's](super::Member) code, whatever its metadata lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbols {
    kernels: Vec<KernelCode>,
    /// Indices of `kernels`, sorted by name.
    by_name: Vec<usize>,
    exports: Vec<String>,
    variables: Vec<String>,
    imports: Vec<String>,
    library_imports: Vec<String>,
    pub(super) aspects: Vec<Aspect>,
    pub(super) export_aspects: Vec<Aspect>,
    pub(super) uses_function_pointers: bool,
    pub(super) instruction_set: Option<InstructionSet>,
    pub(super) ties: Vec<Tie>,
    pub(super) extensions: Vec<String>,
    pub(super) globals: Vec<DeviceGlobal>,
    pub(super) unclear_globals: Vec<String>,
    pub(super) constants: Vec<Constant>,
    /// The most work-group memory that a kernel of SPIR-V declares.
    pub(crate) local_memory: u64,
    /// Whether SPIR-V has entry points for a graphics API.
    pub(crate) has_shaders: bool,
    /// Whether a zebin reaches an argument's memory through a bindless surface.
    pub(crate) is_bindless: bool,
    /// Whether machine code shows that no kernel is handed specialization constants at its launch.
    pub(crate) takes_no_constants: bool,
    /// A function of OpenMP's device runtime that it calls and does not define.
    pub(crate) openmp_import: Option<String>,
    /// Kept so that compressed PTX need not be expanded a second time.
    pub(crate) ptx_version: Option<String>,
}

/// A scalar specialization constant of SPIR-V. A SYCL constant has one for each of its scalars.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Constant {
    /// Its `SpecId`.
    pub id: u32,
    /// Its type.
    pub kind: ConstantKind,
    /// Its size in bytes.
    pub size: usize,
    /// Its default value: `size` bytes, least significant first.
    pub default: Vec<u8>,
}

/// The type of a [`Constant`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConstantKind {
    /// A `bool`. Compilers may also write one as an 8-bit integer.
    Bool,
    /// An integer, signed or not.
    Integer,
    /// A floating-point number.
    Float,
}

/// The symbols of some code that a linker sees.
#[derive(Default)]
pub(super) struct Linkage {
    pub(super) exports: Vec<String>,
    pub(super) variables: Vec<String>,
    pub(super) imports: Vec<String>,
}

impl Symbols {
    /// Drops repeats, exports that are kernels, and imports that a driver provides.
    pub(super) fn new(kind: PayloadKind, mut kernels: Vec<KernelCode>, linkage: Linkage) -> Self {
        // Every image of a file keeps its symbols, and most have one kernel.
        kernels.shrink_to_fit();
        let mut by_name: Vec<usize> = (0..kernels.len()).collect();
        by_name.sort_by_key(|&index| &kernels[index].name);
        by_name.dedup_by_key(|index| &kernels[*index].name);
        let mut symbols = Self { kernels, by_name, ..Self::default() };
        let [exports, variables] = [linkage.exports, linkage.variables].map(|mut names| {
            names.retain(|name| symbols.kernel(name).is_none());
            names.sort_unstable();
            names.dedup();
            names
        });
        (symbols.exports, symbols.variables) = (exports, variables);
        let is_openmp = |name: &&String| is_from_openmp(name) && !symbols.defines(name);
        symbols.openmp_import = linkage.imports.iter().find(is_openmp).cloned();
        let is_missing = |name: &String| !is_provided(kind, name) && !symbols.defines(name);
        let imports: IndexSet<String> = linkage.imports.into_iter().filter(is_missing).collect();
        (symbols.library_imports, symbols.imports) =
            imports.into_iter().partition(|name| is_from_device_library(name));
        symbols
    }

    /// Takes the exports, variables and imports from an ELF symbol table.
    pub(super) fn with_table(
        kind: PayloadKind,
        kernels: Vec<KernelCode>,
        table: &[Symbol<'_>],
    ) -> Self {
        let mut linkage = Linkage::default();
        for symbol in table.iter().filter(|symbol| !symbol.is_local) {
            let names = match symbol {
                Symbol { is_defined: false, is_weak: false, .. } => &mut linkage.imports,
                Symbol { is_defined: true, is_function: true, .. } => &mut linkage.exports,
                Symbol { is_defined: true, is_variable: true, .. } => &mut linkage.variables,
                _ => continue,
            };
            names.push(text(symbol.name));
        }
        Self::new(kind, kernels, linkage)
    }

    /// Adds what only the SPIR-V that native code was built from can tell.
    pub(super) fn with_source(self, source: Self) -> Self {
        let Self { aspects, export_aspects, ties, globals, unclear_globals, .. } = source;
        Self { aspects, export_aspects, ties, globals, unclear_globals, ..self }
    }

    /// The kernels, in the code's order.
    pub fn kernels(&self) -> &[KernelCode] {
        &self.kernels
    }

    /// The kernel with exactly this symbol.
    pub fn kernel(&self, name: &str) -> Option<&KernelCode> {
        if let [only] = &self.kernels[..] {
            return (only.name == name).then_some(only);
        }
        let found = self.by_name.binary_search_by_key(&name, |&index| self.kernels[index].name());
        Some(&self.kernels[self.by_name[found.ok()?]])
    }

    /// Whether it has a kernel, an export or a variable with this symbol.
    pub fn defines(&self, name: &str) -> bool {
        let has = |names: &[String]| names.binary_search_by(|own| own.as_str().cmp(name)).is_ok();
        has(&self.exports) || has(&self.variables) || self.kernel(name).is_some()
    }

    /// Every name that it [defines](Self::defines).
    pub(crate) fn definitions(&self) -> impl Iterator<Item = &str> {
        let others = self.exports.iter().chain(&self.variables).map(String::as_str);
        self.kernels.iter().map(KernelCode::name).chain(others)
    }

    /// The functions that other code can link to, sorted. Kernels are not among them.
    pub fn exports(&self) -> &[String] {
        &self.exports
    }

    /// The variables that other code can link to, sorted.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// The functions and variables that other code must define. What a driver or a device library
    /// provides is left out.
    pub fn imports(&self) -> &[String] {
        &self.imports
    }

    /// What it needs of SYCL's device libraries, such as bfloat16 conversions. Current compilers
    /// put such a library in the file and list these as imports; older ones left that to the
    /// runtime.
    pub fn library_imports(&self) -> &[String] {
        &self.library_imports
    }

    /// The optional features that SPIR-V really uses, in its kernels and what they call. Declared
    /// capabilities and unused functions do not count. For Intel GPU code these are those of its
    /// [SPIR-V](super::Member::embedded_spirv), as are its ties and globals.
    pub fn aspects(&self) -> &[Aspect] {
        &self.aspects
    }

    /// The optional features that its exports use. Only a kernel that calls such an export needs
    /// them.
    pub fn export_aspects(&self) -> &[Aspect] {
        &self.export_aspects
    }

    /// Whether SPIR-V takes the addresses of functions.
    pub fn uses_function_pointers(&self) -> bool {
        self.uses_function_pointers
    }

    /// The instructions that CPU code needs, if the code tells.
    pub fn instruction_set(&self) -> Option<InstructionSet> {
        self.instruction_set
    }

    /// What ties SPIR-V to some hardware, sorted.
    pub fn ties(&self) -> &[Tie] {
        &self.ties
    }

    /// The extensions that SPIR-V declares.
    pub fn extensions(&self) -> &[String] {
        &self.extensions
    }

    /// The device globals whose name, size and scope the code shows.
    pub fn globals(&self) -> &[DeviceGlobal] {
        &self.globals
    }

    /// The names of device globals whose size or scope the code does not show. Without
    /// properties that give those, the code cannot be run safely.
    pub fn unclear_globals(&self) -> &[String] {
        &self.unclear_globals
    }

    /// The specialization constants of SPIR-V, by ascending id.
    pub fn constants(&self) -> &[Constant] {
        &self.constants
    }
}
