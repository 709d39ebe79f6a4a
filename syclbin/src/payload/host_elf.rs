//! A CPU's ELF file that serves as OpenMP's device code.

use super::{KernelCode, PayloadKind, Symbols};
use crate::Result;
use crate::elf::{Elf, Identity, Symbol};
use crate::region::Region;
use crate::target::Arch;

pub(crate) const KERNEL_PREFIX: &[u8] = b"__omp_offloading_";

fn arch_name(identity: Identity) -> Option<&'static str> {
    match object::elf::Machine(identity.machine) {
        object::elf::EM_X86_64 => Some("x86_64"),
        object::elf::EM_AARCH64 => Some("aarch64"),
        object::elf::EM_PPC64 => Some("powerpc64"),
        object::elf::EM_S390 => Some("s390x"),
        object::elf::EM_RISCV => Some("riscv64"),
        _ => None,
    }
}

/// A host's own program has functions with these names too, but keeps them local.
fn is_kernel(symbol: &Symbol<'_>) -> bool {
    symbol.is_function
        && symbol.is_defined
        && !symbol.is_local
        && symbol.name.starts_with(KERNEL_PREFIX)
}

pub(super) fn has_kernels(code: Region<'_>) -> bool {
    let table = || Elf::parse(code).and_then(|elf| elf.symbols());
    arch(code).is_some() && table().is_ok_and(|table| table.iter().any(is_kernel))
}

pub(super) fn arch(code: Region<'_>) -> Option<Arch> {
    Arch::from_label(arch_name(Identity::of(code.bytes)?)?)
}

pub(super) fn symbols(code: Region<'_>) -> Result<Symbols> {
    let elf = Elf::parse(code)?;
    elf.check()?;
    let mut table = elf.symbols()?;
    // The system's linker and loader find what is undefined in the host's libraries.
    // Names with a leading dot are the compiler's records of the kernels.
    table.retain(|symbol| symbol.is_defined && !symbol.name.starts_with(b"."));
    let kernels = table.iter().filter(|symbol| is_kernel(symbol));
    let kernels = kernels.map(|symbol| KernelCode::new(symbol.name, None)).collect();
    Ok(Symbols::with_table(PayloadKind::HostElf, kernels, &table))
}
