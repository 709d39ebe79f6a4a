//! The functions of LLVM bitcode and assembly. A kernel is known by its calling convention.

mod bitstream;
pub(super) mod host;

use memchr::memchr;

use self::bitstream::{Block, Item};
use super::symbols::Linkage;
use super::{KernelCode, PayloadKind, Symbols, text};
use crate::Result;
use crate::budget::Budget;
use crate::region::Region;

const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
const MAGIC_SIZE: u64 = 4;
const MODULE_BLOCK: u64 = 8;
const STRING_TABLE_BLOCK: u64 = 23;
const FUNCTION_RECORD: u64 = 8;

const KERNEL_CONVENTIONS: [(u64, &str); 3] =
    [(71, "ptx_kernel"), (76, "spir_kernel"), (91, "amdgpu_kernel")];
/// The linkages that promise a definition to other modules: external, weak and weak ODR.
const EXPORTED_LINKAGES: [u64; 3] = [0, 16, 17];
const UNEXPORTED_LINKAGES: [&str; 5] =
    ["private", "internal", "available_externally", "linkonce", "linkonce_odr"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Function {
    Kernel,
    Export,
    Import,
}

/// `None` for bitcode from before LLVM 5, which has no string table.
pub(super) fn bitcode_symbols(mut code: Region<'_>) -> Result<Option<Symbols>> {
    if code.bytes.starts_with(WRAPPER_MAGIC) {
        let field = |offset| code.read::<u32>(offset, "the bitcode's wrapper").map(u64::from);
        code = code.slice(field(8)?, field(12)?, "the wrapped bitcode")?;
    }
    let mut top = Block::top(code.tail(MAGIC_SIZE));
    let (mut modules, mut found, mut budget) = (Vec::new(), None, Budget::of(code));
    while let Some(Item::Block(id, mut block)) = top.next()? {
        if id == MODULE_BLOCK {
            modules.push(block);
        } else if id == STRING_TABLE_BLOCK
            && let Some(Item::Record(table)) = block.next()?
        {
            let (names, found) = (table.blob.unwrap_or_default(), found.get_or_insert_default());
            for module in modules.drain(..) {
                add_functions(module, names, &mut budget, found)?;
            }
            // A partial link joins the bitcode of its objects end to end.
            let rest = top.rest().after_zeros();
            if !rest.bytes.starts_with(code.head(MAGIC_SIZE).bytes) {
                break;
            }
            top = Block::top(rest.tail(MAGIC_SIZE));
        }
    }
    Ok(found.as_deref().map(symbols))
}

fn add_functions<'data>(
    mut module: Block<'_>,
    names: Region<'data>,
    budget: &mut Budget,
    found: &mut Vec<(Function, &'data [u8])>,
) -> Result<()> {
    while let Some(item) = module.next()? {
        let Item::Record(record) = item else { continue };
        let [FUNCTION_RECORD, offset, size, _, convention, is_declared, linkage, _] = record.fields
        else {
            continue;
        };
        let kind = match KERNEL_CONVENTIONS.iter().any(|&(known, _)| known == convention) {
            _ if is_declared != 0 => Function::Import,
            true => Function::Kernel,
            false if EXPORTED_LINKAGES.contains(&linkage) => Function::Export,
            false => continue,
        };
        found.push((kind, budget.visit(names.slice(offset, size, "a function's name")?)?.bytes));
    }
    Ok(())
}

pub(super) fn text_symbols(code: Region<'_>) -> Symbols {
    symbols(&Vec::from_iter(code.bytes.split(|&byte| byte == b'\n').filter_map(function_in)))
}

/// The function in a line such as `define spir_kernel void @name(...)`.
fn function_in(line: &[u8]) -> Option<(Function, &[u8])> {
    let (before, after) = line.split_at(memchr(b'@', line)?);
    let has = |word: &str| before.split(|&byte| byte == b' ').any(|part| part == word.as_bytes());
    let kind = match before.split(|&byte| byte == b' ').next()? {
        b"declare" => Function::Import,
        b"define" if KERNEL_CONVENTIONS.iter().any(|(_, name)| has(name)) => Function::Kernel,
        b"define" if !UNEXPORTED_LINKAGES.into_iter().any(has) => Function::Export,
        _ => return None,
    };
    let (name, end) = after.strip_prefix(b"@\"").map_or((&after[1..], b'('), |rest| (rest, b'"'));
    Some((kind, &name[..memchr(end, name)?]))
}

fn symbols(functions: &[(Function, &[u8])]) -> Symbols {
    let names = |wanted: Function| {
        functions.iter().filter(move |(kind, _)| *kind == wanted).map(|&(_, name)| name)
    };
    let kernels = names(Function::Kernel).map(|name| KernelCode::new(name, None)).collect();
    let [exports, imports] =
        [Function::Export, Function::Import].map(|kind| names(kind).map(text).collect());
    Symbols::new(
        PayloadKind::LlvmBitcode,
        kernels,
        Linkage { exports, imports, variables: Vec::new() },
    )
}
