//! Objects for the host in LLVM bitcode, as `-flto` makes them.
//!
//! What would be a section of an ELF object is here a global variable that names the section, with
//! a string for its initial value.
#![cfg_attr(not(feature = "host"), expect(dead_code))]

use foldhash::HashMap;

use super::bitstream::{Abbreviations, Block, Item};
use super::{FUNCTION_RECORD, MAGIC_SIZE, MODULE_BLOCK, STRING_TABLE_BLOCK, WRAPPER_MAGIC};
use crate::region::Region;
use crate::{Budget, ErrorKind, Result};

const MAGIC: &[u8] = b"BC\xc0\xde";
const SHARED_ABBREVIATIONS_BLOCK: u64 = 0;
const CONSTANTS_BLOCK: u64 = 11;

// The records of a module.
const TRIPLE_RECORD: u64 = 2;
const SECTION_NAME_RECORD: u64 = 5;
const VARIABLE_RECORD: u64 = 7;
const ALIAS_RECORD: u64 = 14;
const INDIRECT_FUNCTION_RECORD: u64 = 15;

// The records of a block of constants. Each but the first defines a value.
const SET_TYPE_RECORD: u64 = 1;
const ZEROS_RECORD: u64 = 2;
const STRING_RECORD: u64 = 8;
const C_STRING_RECORD: u64 = 9;

/// How the triples of the processors that run a program's host code start.
const HOSTS: [&str; 10] =
    ["x86_64", "i386", "i586", "i686", "aarch64", "arm", "powerpc", "riscv", "s390x", "loongarch"];

/// What bitcode for the host has to do with device code.
#[derive(Default)]
pub(crate) struct HostBitcode<'data> {
    pub(crate) variables: Vec<Variable<'data>>,
    /// The text of each table of symbols.
    pub(crate) names: Vec<Region<'data>>,
}

/// A global variable with a section of its own.
pub(crate) struct Variable<'data> {
    pub(crate) section: Vec<u8>,
    pub(crate) bytes: Vec<u8>,
    /// The bytes of the file that hold it, at some bit.
    pub(crate) stored: Region<'data>,
}

/// Whether `bytes` are bitcode whose first module is for a CPU.
pub(crate) fn is_host_bitcode(bytes: &[u8]) -> bool {
    let is_host = |triple: Vec<u8>| HOSTS.iter().any(|host| triple.starts_with(host.as_bytes()));
    triple(Region::new(bytes)).is_some_and(is_host)
}

fn triple(file: Region<'_>) -> Option<Vec<u8>> {
    let mut top = Block::top(unwrapped(file)?.tail(MAGIC_SIZE));
    let mut module = (0..2).find_map(|_| match top.next() {
        Ok(Some(Item::Block(MODULE_BLOCK, module))) => Some(module),
        _ => None,
    })?;
    loop {
        let Item::Record(record) = module.next().ok()?? else { continue };
        match record.fields[0] {
            TRIPLE_RECORD => return Some(module.string(&record).ok()?.0),
            // The triple comes before these.
            VARIABLE_RECORD | FUNCTION_RECORD => return None,
            _ => {}
        }
    }
}

/// The bitcode in `file`, without the wrapper that Apple's targets add.
fn unwrapped(mut file: Region<'_>) -> Option<Region<'_>> {
    if file.bytes.starts_with(WRAPPER_MAGIC) {
        let field = |offset| file.read::<u32>(offset, "").ok().map(u64::from);
        file = file.tail(field(8)?).head(field(12)?);
    }
    file.bytes.starts_with(MAGIC).then_some(file)
}

impl<'data> HostBitcode<'data> {
    /// Reads every module, and of its variables those in a section that is `wanted`.
    pub(crate) fn read(
        file: Region<'data>,
        wanted: impl Fn(&[u8]) -> bool,
        budget: &mut Budget,
    ) -> Result<Self> {
        let mut found = Self::default();
        let mut top = Block::top(unwrapped(file).unwrap_or_default().tail(MAGIC_SIZE));
        while let Some(Item::Block(id, mut block)) = top.next()? {
            if id == MODULE_BLOCK {
                found.read_module(block, &wanted, budget)?;
            } else if id == STRING_TABLE_BLOCK {
                if let Some(Item::Record(table)) = block.next()? {
                    found.names.extend(table.blob);
                }
                // A partial link joins the bitcode of its objects end to end.
                let rest = top.rest().after_zeros();
                if !rest.bytes.starts_with(MAGIC) {
                    break;
                }
                top = Block::top(rest.tail(MAGIC_SIZE));
            }
        }
        Ok(found)
    }

    fn read_module(
        &mut self,
        mut module: Block<'data>,
        wanted: impl Fn(&[u8]) -> bool,
        budget: &mut Budget,
    ) -> Result<()> {
        let mut shared = Abbreviations::default();
        // The wanted sections by their number, and then by the number of a variable's value.
        let (mut sections, mut section_count) = (HashMap::default(), 0);
        let mut awaited = HashMap::default();
        // Values are numbered from 1: first variables and functions, then constants.
        let mut values = 0;
        while let Some(item) = module.next()? {
            match item {
                Item::Block(SHARED_ABBREVIATIONS_BLOCK, block) => {
                    shared = block.abbreviations_for(CONSTANTS_BLOCK)?;
                }
                Item::Block(CONSTANTS_BLOCK, block) => {
                    self.read_constants(block.with(shared), values, &mut awaited)?;
                    break;
                }
                Item::Block(..) => {}
                Item::Record(record) => match record.fields {
                    [SECTION_NAME_RECORD, ..] => {
                        let (name, at) = module.string(&record)?;
                        section_count += 1;
                        if wanted(&name) {
                            budget.count_entries(1, at)?;
                            sections.insert(section_count, name);
                        }
                    }
                    [VARIABLE_RECORD, .., value, _, _] => {
                        values += 1;
                        if let Some(name) = sections.get(&record.next_field).filter(|_| value != 0)
                        {
                            budget.count_entries(1, module.rest())?;
                            budget.read(name.len() as u64, module.rest())?;
                            awaited.insert(value, name.clone());
                        }
                    }
                    [FUNCTION_RECORD | ALIAS_RECORD | INDIRECT_FUNCTION_RECORD, ..] => values += 1,
                    _ => {}
                },
            }
        }
        let Some(section) = awaited.values().min() else { return Ok(()) };
        let section = String::from_utf8_lossy(section);
        let message = format_args!("the bitcode's section {section:?} is no array of bytes");
        Err(module.rest().error(ErrorKind::Unsupported, 0, message))
    }

    /// Takes from `awaited` the values that it finds. The last value so far has the number `value`.
    fn read_constants(
        &mut self,
        mut block: Block<'data>,
        mut value: u64,
        awaited: &mut HashMap<u64, Vec<u8>>,
    ) -> Result<()> {
        while !awaited.is_empty()
            && let Some(Item::Record(record)) = block.next()?
        {
            let code = record.fields[0];
            value += u64::from(code != SET_TYPE_RECORD);
            if let ZEROS_RECORD | STRING_RECORD | C_STRING_RECORD = code
                && let Some(section) = awaited.remove(&value)
            {
                let (mut bytes, stored) = block.string(&record)?;
                bytes.extend((code == C_STRING_RECORD).then_some(0));
                self.variables.push(Variable { section, bytes, stored });
            }
        }
        Ok(())
    }
}
