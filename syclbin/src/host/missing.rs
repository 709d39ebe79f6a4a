//! Signs that a file has device code, or had it, where there is none to read.

use indexmap::IndexSet;
use memchr::memmem;

use super::{HostFile, Registration, SectionKind, listed_kernels};
use crate::names::display_name;
use crate::payload::{Payload, PayloadKind};
use crate::region::Region;
use crate::{ErrorKind, Result};

/// The functions to which a program hands its device code when it starts.
const REGISTRARS: [&str; 5] = [
    "__sycl_register_lib",
    "__tgt_register_lib",
    "__cudaRegisterFatBinary",
    "__cudaRegisterLinkedBinary",
    "__hipRegisterFatBinary",
];
/// How many kernels a message names.
const KERNELS_SHOWN: usize = 5;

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
        let may_have_code = !registered.is_empty()
            || !self.damage.errors().is_empty()
            || has(|kind| matches!(kind, SectionKind::Entry(_) | SectionKind::ImageTable));
        if may_have_code {
            return Ok(());
        }
        if let Some(list) = contents(SectionKind::SymbolList) {
            refuse_dropped(listed_kernels(list.bytes).map(|(_, kernel)| kernel), list)?;
        }
        // OpenMP's device code for a CPU has the same list, and is the code itself.
        let is_code = || Payload::new(self.memory.file.bytes).kind() == PayloadKind::HostElf;
        let names = contents(SectionKind::EntryNames).filter(|_| !frames_code && !is_code());
        let names = names.unwrap_or_default();
        refuse_dropped(names.bytes.split(|&byte| byte == 0).filter(|name| !name.is_empty()), names)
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

/// A linker leaves out the sections with an object's device code, but keeps its `list` of names.
fn refuse_dropped<'data>(names: impl Iterator<Item = &'data [u8]>, list: Region<'_>) -> Result<()> {
    let mut kernels = IndexSet::new();
    for kernel in names {
        if kernels.insert(kernel) && kernels.len() > KERNELS_SHOWN {
            break;
        }
    }
    if kernels.is_empty() {
        return Ok(());
    }
    let shown = kernels.iter().take(KERNELS_SHOWN);
    let names = shown.map(|kernel| display_name(&String::from_utf8_lossy(kernel)).into_owned());
    let names = names.collect::<Vec<String>>().join(", ");
    let others = if kernels.len() > KERNELS_SHOWN { " and other kernels" } else { "" };
    let message = format_args!(
        "a plain link dropped the code of {names}{others}; link with the compiler and its offload options"
    );
    Err(list.error(ErrorKind::DroppedCode, 0, message))
}
