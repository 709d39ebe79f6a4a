//! Leaves one definition of each device global among SPIR-V modules that are to be linked.
//!
//! The compiler copies a global into every module that it splits from a source file. A linker
//! refuses such copies if they are exported, and otherwise keeps several of which the host can
//! reach one.

use std::borrow::Cow;
use std::iter;

use foldhash::HashMap;

type Word = [u8; 4];

const HEADER_SIZE: usize = 20;
const OP_FUNCTION: u16 = 54;
const OP_VARIABLE: u16 = 59;
const OP_DECORATE: u16 = 71;
const LINKAGE: u32 = 41;
/// The name by which the host finds a variable, in two versions of Intel's extension.
const HOST_ACCESS: [u32; 2] = [6147, 6188];
const EXPORT: u32 = 0;
const IMPORT: u32 = 1;

/// One module's copy of a global. Names are SPIR-V strings, with their padding.
struct Definition<'a> {
    module: usize,
    id: Word,
    exported_as: Option<&'a [Word]>,
}

/// What becomes of a variable: `kind` is [`EXPORT`] or [`IMPORT`].
struct Linkage<'a> {
    name: &'a [Word],
    kind: u32,
}

/// `modules`, where the first to define a global exports it and the others import it. Whatever is
/// malformed is left for the driver to report.
pub fn unify_globals<'a>(modules: &[&'a [u8]]) -> Vec<Cow<'a, [u8]>> {
    let mut globals: HashMap<&[Word], Vec<Definition<'_>>> = HashMap::default();
    for (module, code) in modules.iter().enumerate() {
        for (host_name, definition) in definitions(module, code) {
            globals.entry(host_name).or_default().push(definition);
        }
    }
    let mut changes: Vec<HashMap<Word, Linkage<'_>>> =
        modules.iter().map(|_| HashMap::default()).collect();
    for (host_name, copies) in globals.into_iter().filter(|(_, copies)| copies.len() > 1) {
        let name = copies[0].exported_as.unwrap_or(host_name);
        for (copy, kind) in copies.iter().zip(iter::once(EXPORT).chain(iter::repeat(IMPORT))) {
            changes[copy.module].insert(copy.id, Linkage { name, kind });
        }
    }
    modules.iter().zip(&changes).map(|(code, changes)| relink(code, changes)).collect()
}

enum Declaration<'a> {
    Linkage { name: &'a [Word], kind: u32 },
    HostAccess { name: &'a [Word] },
    Variable,
}

impl<'a> Declaration<'a> {
    /// What an instruction declares, and about which id.
    fn read(instruction: &'a [Word]) -> Option<(Word, Self)> {
        let number = |word: &Word| u32::from_le_bytes(*word);
        match (opcode(instruction[0]), &instruction[1..]) {
            (OP_DECORATE, [id, what, name @ .., kind]) if number(what) == LINKAGE => {
                Some((*id, Self::Linkage { name, kind: number(kind) }))
            }
            (OP_DECORATE, [id, what, _, name @ ..]) if HOST_ACCESS.contains(&number(what)) => {
                Some((*id, Self::HostAccess { name }))
            }
            (OP_VARIABLE, [_, id, _, ..]) => Some((*id, Self::Variable)),
            _ => None,
        }
    }
}

fn definitions(module: usize, code: &[u8]) -> Vec<(&[Word], Definition<'_>)> {
    let (mut linkages, mut reachable) = (HashMap::default(), Vec::new());
    for (id, declaration) in preamble(code).filter_map(Declaration::read) {
        match declaration {
            Declaration::Linkage { name, kind } => drop(linkages.insert(id, (name, kind))),
            Declaration::HostAccess { name } => reachable.push((id, name)),
            Declaration::Variable => {}
        }
    }
    let definition = |(id, host_name)| match linkages.get(&id).copied().unzip() {
        (_, Some(IMPORT)) => None,
        (exported_as, _) => Some((host_name, Definition { module, id, exported_as })),
    };
    reachable.into_iter().filter_map(definition).collect()
}

fn relink<'a>(code: &'a [u8], changes: &HashMap<Word, Linkage<'_>>) -> Cow<'a, [u8]> {
    if changes.is_empty() {
        return Cow::Borrowed(code);
    }
    let (mut out, mut done) = (code[..HEADER_SIZE].to_vec(), HEADER_SIZE);
    let mut emit = |opcode: u16, operands: &[Word]| {
        out.extend([opcode, operands.len() as u16 + 1].map(u16::to_le_bytes).as_flattened());
        out.extend(operands.as_flattened());
    };
    for instruction in preamble(code) {
        done += size_of_val(instruction);
        let (opcode, operands) = (opcode(instruction[0]), &instruction[1..]);
        let change = Declaration::read(instruction)
            .and_then(|(id, declaration)| Some((id, declaration, changes.get(&id)?)));
        match change {
            Some((_, Declaration::Linkage { .. }, _)) => {}
            Some((id, Declaration::HostAccess { .. }, &Linkage { name, kind })) => {
                emit(opcode, &[&[id, LINKAGE.to_le_bytes()], name, &[kind.to_le_bytes()]].concat());
                if kind == EXPORT {
                    emit(opcode, operands);
                }
            }
            // An import has no initial value.
            Some((_, Declaration::Variable, Linkage { kind: IMPORT, .. })) => {
                emit(opcode, &operands[..3]);
            }
            _ => emit(opcode, operands),
        }
    }
    out.extend(&code[done..]);
    Cow::Owned(out)
}

/// The instructions before the first function. None is empty.
fn preamble(code: &[u8]) -> impl Iterator<Item = &[Word]> {
    let (mut rest, _) = code.get(HEADER_SIZE..).unwrap_or_default().as_chunks::<4>();
    iter::from_fn(move || {
        let first = *rest.first().filter(|first| opcode(**first) != OP_FUNCTION)?;
        let count = u16::from_le_bytes([first[2], first[3]]).into();
        rest.split_off(..count).filter(|instruction| !instruction.is_empty())
    })
}

fn opcode(first: Word) -> u16 {
    u16::from_le_bytes([first[0], first[1]])
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: [u32; 5] = [5 << 16 | 71, 9, 6147, 2, b'h' as u32];
    const DEFINED: [u32; 5] = [5 << 16 | 59, 1, 9, 5, 8];

    fn linkage(name: u8, kind: u32) -> [u32; 5] {
        [5 << 16 | 71, 9, LINKAGE, name.into(), kind]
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
    fn damaged_code_is_passed_on() {
        let code = module(&[&HOST, &DEFINED]);
        for length in 0..HEADER_SIZE + size_of_val(&HOST) {
            assert_eq!(unify_globals(&[&code, &code[..length]]), [&code, &code[..length]]);
        }
        assert_eq!(unify_globals(&[&[0; 64], &[0; 64]])[1], &[0; 64][..]);
    }
}
