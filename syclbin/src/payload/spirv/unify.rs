//! Leaves one definition of each device global among SPIR-V modules that are to be linked.
//!
//! The compiler copies a global into every module that it splits from a source file. A linker
//! refuses such copies if they are exported, and otherwise keeps several of which the host can
//! reach one.

use std::borrow::Cow;
use std::iter;

use foldhash::{HashMap, HashSet};
use spirv::{Decoration, LinkageType, Op};

use super::HEADER_SIZE;
use super::instruction::Instruction;
use crate::region::Region;

/// One module's copy of a global.
struct Definition<'a> {
    module: usize,
    id: u32,
    exported_as: Option<&'a [u8]>,
}

/// The name and the linkage that a variable is to get.
type Change<'a> = (&'a [u8], LinkageType);

/// `modules`, where the first to define a device global exports it and the others import it.
/// Whatever is malformed is left for the driver to report.
pub fn unify_globals<'a>(modules: &[&'a [u8]]) -> Vec<Cow<'a, [u8]>> {
    let mut globals: HashMap<&[u8], Vec<Definition<'_>>> = HashMap::default();
    for (module, code) in modules.iter().enumerate() {
        for (host_name, definition) in definitions(module, code) {
            globals.entry(host_name).or_default().push(definition);
        }
    }
    let mut changes: Vec<HashMap<u32, Change<'_>>> = vec![HashMap::default(); modules.len()];
    for (host_name, copies) in globals.into_iter().filter(|(_, copies)| copies.len() > 1) {
        let name = copies[0].exported_as.unwrap_or(host_name);
        let kinds = iter::once(LinkageType::Export).chain(iter::repeat(LinkageType::Import));
        for (copy, kind) in copies.iter().zip(kinds) {
            changes[copy.module].insert(copy.id, (name, kind));
        }
    }
    let relinked = |(code, changes): (&&'a [u8], &HashMap<_, _>)| match changes.is_empty() {
        true => Cow::Borrowed(*code),
        false => Cow::Owned(relink(code, changes)),
    };
    modules.iter().zip(&changes).map(relinked).collect()
}

/// Each global that the module defines, with the name by which the host finds it.
fn definitions(module: usize, code: &[u8]) -> Vec<(&[u8], Definition<'_>)> {
    let (mut linkages, mut reachable) = (HashMap::default(), Vec::new());
    let mut variables = HashSet::default();
    for instruction in Instruction::preamble(Region::new(code)) {
        match instruction.decoration() {
            None if instruction.op == Op::Variable => variables.extend(instruction.word(1)),
            Some(Decoration::LinkageAttributes) => {
                let kind = instruction.linkage();
                linkages.extend(instruction.symbol().map(|(id, name)| (id, (name, kind))));
            }
            Some(Decoration::HostAccessINTEL) => {
                reachable.extend(instruction.operand(0).ok().zip(instruction.string(3).ok()));
            }
            _ => {}
        }
    }
    // A variable has one name and a name one variable, so that no repetition can multiply a name.
    let mut names = HashSet::default();
    let definition = |(id, host_name)| match linkages.get(&id).copied().unzip() {
        (_, Some(Some(LinkageType::Import))) => None,
        (exported_as, _) => (variables.remove(&id) && names.insert(host_name))
            .then_some((host_name, Definition { module, id, exported_as })),
    };
    reachable.into_iter().filter_map(definition).collect()
}

fn relink(code: &[u8], changes: &HashMap<u32, Change<'_>>) -> Vec<u8> {
    let mut done = HEADER_SIZE as usize;
    let (mut out, mut linked) = (code[..done].to_vec(), HashSet::default());
    for instruction in Instruction::preamble(Region::new(code)) {
        let bytes = instruction.words.bytes;
        done += bytes.len();
        let id = instruction.operands_from(usize::from(instruction.op == Op::Variable)).next();
        let Some((id, &(name, kind))) = id.and_then(|id| Some((id, changes.get(&id)?))) else {
            out.extend(bytes);
            continue;
        };
        match (instruction.op, instruction.decoration(), kind) {
            (_, Some(Decoration::LinkageAttributes), _) => {}
            (_, Some(Decoration::HostAccessINTEL), _) => {
                if linked.insert(id) {
                    let what = [id, Decoration::LinkageAttributes as u32].map(u32::to_le_bytes);
                    let (end, kind) = (&[0; 4][name.len() % 4..], (kind as u32).to_le_bytes());
                    emit(Op::Decorate, &[what.as_flattened(), name, end, &kind].concat(), &mut out);
                }
                if kind == LinkageType::Export {
                    out.extend(bytes);
                }
            }
            // An import has no initial value.
            (Op::Variable, _, LinkageType::Import) => {
                emit(Op::Variable, instruction.words.tail(4).head(12).bytes, &mut out);
            }
            _ => out.extend(bytes),
        }
    }
    out.extend(&code[done..]);
    out
}

fn emit(op: Op, operands: &[u8], out: &mut Vec<u8>) {
    let count = 1 + operands.len() / 4;
    out.extend([op as u16, count as u16].map(u16::to_le_bytes).as_flattened());
    out.extend(operands);
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXPORT: u32 = 0;
    const IMPORT: u32 = 1;
    const HOST: [u32; 5] = [5 << 16 | 71, 9, 6147, 2, b'h' as u32];
    const DEFINED: [u32; 5] = [5 << 16 | 59, 1, 9, 5, 8];

    fn linkage(name: u8, kind: u32) -> [u32; 5] {
        [5 << 16 | 71, 9, 41, name.into(), kind]
    }

    fn module(instructions: &[&[u32]]) -> Vec<u8> {
        let words =
            [&[0x0723_0203, 0x1_0000, 0, 10, 0], &instructions.concat()[..], &[1 << 16 | 54]];
        words.concat().into_iter().flat_map(u32::to_le_bytes).collect()
    }

    #[test]
    fn later_copies_import_the_first() {
        let exported = module(&[&linkage(b'g', EXPORT), &HOST, &DEFINED]);
        for (copy, name) in [(exported, b'g'), (module(&[&HOST, &DEFINED]), b'h')] {
            let first = module(&[&linkage(name, EXPORT), &HOST, &DEFINED]);
            let later = module(&[&linkage(name, IMPORT), &[4 << 16 | 59, 1, 9, 5]]);
            assert_eq!(unify_globals(&[&copy, &copy]), [first, later]);
            assert_eq!(unify_globals(&[&copy, &module(&[])])[0], copy);
        }
    }

    #[test]
    fn variables_that_share_a_name_do_not_each_get_the_symbol() {
        let host = |id| [HOST[0], id, HOST[2], HOST[3], HOST[4]];
        let first = module(&[&linkage(b'g', EXPORT), &HOST, &DEFINED]);
        let other = [DEFINED[0], 1, 10, 5, 8];
        let later = module(&[&HOST, &host(10), &DEFINED, &other]);
        let imported = [4 << 16 | 59, 1, 9, 5];
        let expected = module(&[&linkage(b'g', IMPORT), &host(10), &imported, &other]);
        assert_eq!(unify_globals(&[&first, &later])[1], expected);
    }

    #[test]
    fn only_a_variable_is_a_global() {
        let code = module(&[&HOST]);
        assert_eq!(unify_globals(&[&code, &code]), [&code[..]; 2]);
    }

    #[test]
    fn damaged_code_is_passed_on() {
        let code = module(&[&HOST, &DEFINED]);
        for length in 0..HEADER_SIZE as usize + size_of_val(&HOST) {
            assert_eq!(unify_globals(&[&code, &code[..length]]), [&code, &code[..length]]);
        }
        assert_eq!(unify_globals(&[&[0; 64], &[0; 64]])[1], &[0; 64][..]);
    }
}
