//! Signs that a file has device code, or had it, where there is none to read.

use indexmap::IndexSet;
use memchr::memmem;

use super::memory::WORD;
use super::{HostFile, Registration, Section, SectionKind, listed_kernels};
use crate::names::display_name;
use crate::payload::{OPENMP_KERNEL_PREFIX, Payload, PayloadKind};
use crate::region::Region;
use crate::{ErrorKind, Result};

/// The functions to which a program hands its device code when it starts.
const SYCL_REGISTRAR: &str = "__sycl_register_lib";
const OPENMP_REGISTRAR: &str = "__tgt_register_lib";
const REGISTRARS: [&str; 5] = [
    SYCL_REGISTRAR,
    OPENMP_REGISTRAR,
    "__cudaRegisterFatBinary",
    "__cudaRegisterLinkedBinary",
    "__hipRegisterFatBinary",
];
/// How the symbol of `sycl::detail::getKernelParamDesc<Kernel>` starts. Host code has one for each
/// kernel that it launches.
const LAUNCHER: &[u8] = b"_ZN4sycl3_V16detail18getKernelParamDescI";
/// The table of OpenMP's kernels and variables, in the host code of Intel's compilers.
const OPENMP_ENTRIES: &[u8] = b"omp_offloading_entries";
/// How much of an OpenMP kernel's name is read.
const LONGEST_NAME: u64 = 256;
/// How many kernels a message names.
const KERNELS_SHOWN: usize = 5;
/// How many names are demangled to find them, as a list repeats a kernel for each target.
const NAMES_READ: usize = 256;

impl HostFile<'_> {
    /// Fails for a file that would otherwise pass for having less device code than it should.
    pub(crate) fn refuse_missing_code(
        &self,
        is_object: bool,
        registered: &[Registration<'_>],
    ) -> Result<()> {
        let contents = |kind| Some(self.section(kind)?.remains(self.memory.file));
        let has =
            |wanted: fn(SectionKind<'_>) -> bool| self.sections.iter().any(|s| wanted(s.kind));
        let frames_code = has(|kind| kind.holds_unlinked_code(true).is_some());
        if is_object {
            if let Some(ir) = contents(SectionKind::GccOffloadIr) {
                let message =
                    "the device code is in GCC's own IR, which is not read; link the object";
                return Err(ir.error(ErrorKind::Unsupported, 0, message));
            }
            // A fat object has its sections beside the IR.
            let symbols = contents(SectionKind::GccSymbols).filter(|_| !frames_code);
            return symbols.map_or(Ok(()), refuse_unread_registration);
        }
        // Damage may be what hides the images.
        if !self.damage.errors().is_empty() {
            return Ok(());
        }
        let has_images = !registered.is_empty()
            || has(|kind| matches!(kind, SectionKind::Entry(_) | SectionKind::ImageTable));
        // A link with one model's options drops the other's code. Only SYCL's images have records.
        let has_sycl = registered.iter().any(|image| image.record.is_some())
            || has_images && self.may_call(SYCL_REGISTRAR);
        if !has_sycl {
            if let Some(list) = contents(SectionKind::SymbolList) {
                refuse_dropped(listed_kernels(list.bytes).map(|(_, kernel)| shown(kernel)), list)?;
            }
            self.refuse_launches()?;
        }
        // OpenMP's device code for a CPU has the same lists, and is the code itself.
        let is_code = || Payload::new(self.memory.file.bytes).kind() == PayloadKind::HostElf;
        let names = contents(SectionKind::EntryNames);
        if let Some(names) = names.filter(|_| !has_images && !frames_code && !is_code()) {
            refuse_dropped(strings(names).map(shown), names)?;
        }
        let has_openmp = || {
            registered.iter().any(|image| image.record.is_none())
                || has(|kind| kind == SectionKind::Offloading)
                || self.may_call(OPENMP_REGISTRAR)
                || is_code()
        };
        let entries = self.named(OPENMP_ENTRIES).filter(|_| !has_openmp());
        entries.map_or(Ok(()), |entries| self.refuse_openmp_entries(entries))
    }

    fn named(&self, name: &[u8]) -> Option<&Section<'_>> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// False only if the file has dynamic symbols, and `function` is not among them.
    fn may_call(&self, function: &str) -> bool {
        let names = self.named(b".dynstr").map(|names| names.remains(self.memory.file));
        names.is_none_or(|names| memmem::find(names.bytes, function.as_bytes()).is_some())
    }

    /// The new offload model leaves no list of SYCL kernels, so only the host's symbols tell.
    fn refuse_launches(&self) -> Result<()> {
        // A separate file of debug information has a library's symbols, but no `.dynstr`.
        let Some(dynamic) = self.named(b".dynstr") else { return Ok(()) };
        [dynamic].into_iter().chain(self.named(b".strtab")).try_for_each(|section| {
            let names = section.remains(self.memory.file);
            let launchers = strings(names).filter(|name| name.starts_with(LAUNCHER));
            refuse_dropped(launchers.map(launched_kernel), names)
        })
    }

    /// The layout of an entry has changed over time, but one word always points at its name.
    fn refuse_openmp_entries(&self, entries: &Section<'_>) -> Result<()> {
        let table = entries.remains(self.memory.file);
        let names = (0..table.len()).step_by(WORD as usize).filter_map(|offset| {
            let [pointer] = self.memory.peek(entries.address.checked_add(offset)?)?;
            let name = self.memory.from(pointer)?.head(LONGEST_NAME);
            name.bytes.starts_with(OPENMP_KERNEL_PREFIX).then(|| strings(name).next())?
        });
        refuse_dropped(names.map(shown), table)
    }
}

/// Fails if the `symbols` of an object in which no device code was found show that it has some.
pub(crate) fn refuse_unread_registration(symbols: Region<'_>) -> Result<()> {
    let is_named = |name: &&&str| memmem::find(symbols.bytes, name.as_bytes()).is_some();
    let Some(name) = REGISTRARS.iter().find(is_named) else { return Ok(()) };
    let message = format_args!(
        "the object passes device code to {name}, but that code is not read in this form; \
         link the object, or build it without -flto"
    );
    Err(symbols.error(ErrorKind::Unsupported, 0, message))
}

fn strings(table: Region<'_>) -> impl Iterator<Item = &[u8]> {
    table.bytes.split(|&byte| byte == 0).filter(|name| !name.is_empty())
}

fn shown(symbol: &[u8]) -> String {
    display_name(&String::from_utf8_lossy(symbol)).into_owned()
}

fn launched_kernel(launcher: &[u8]) -> String {
    let name = shown(launcher);
    let kernel = name.split_once('<').and_then(|(_, rest)| rest.rsplit_once('>'));
    kernel.map_or(&*name, |(kernel, _)| kernel.trim_end()).to_owned()
}

/// A linker leaves out the sections with an object's device code, but keeps its `list` of names.
fn refuse_dropped(names: impl Iterator<Item = String>, list: Region<'_>) -> Result<()> {
    let mut kernels = IndexSet::new();
    for kernel in names.take(NAMES_READ) {
        if kernels.insert(kernel) && kernels.len() > KERNELS_SHOWN {
            break;
        }
    }
    if kernels.is_empty() {
        return Ok(());
    }
    let names = Vec::from_iter(kernels.iter().take(KERNELS_SHOWN).map(String::as_str)).join(", ");
    let others = if kernels.len() > KERNELS_SHOWN { " and other kernels" } else { "" };
    let message = format_args!(
        "a plain link dropped the code of {names}{others}; link with the compiler and its offload options"
    );
    Err(list.error(ErrorKind::DroppedCode, 0, message))
}
