//! Links a library of functions into a module.
//!
//! The module's own instructions keep their IDs, so they need not be understood. The library's are
//! numbered anew, and each function that the module imports takes the ID of its declaration.

use foldhash::{HashMap, HashSet};
use spirv::{LinkageType, Op};

use super::HEADER_SIZE;
use super::grammar::{self, Operand};
use super::instruction::Instruction;
use crate::region::Region;

/// The parts of a module, in the order that they must have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Capabilities,
    Extensions,
    Imports,
    /// The memory model, entry points and names. A library's are left out.
    Own,
    Annotations,
    Globals,
    Declarations,
    Definitions,
}

/// A function, or one instruction outside of any.
struct Item<'a> {
    section: Section,
    instructions: Vec<Instruction<'a>>,
}

/// `module` with the functions that it imports from `library`. `None` if either is not understood,
/// or if they disagree on a function's type.
pub(crate) fn link(module: &[u8], library: &[u8]) -> Option<Vec<u8>> {
    let (mut own, added) = (items(module)?, items(library)?);
    let [mut header, library_header] = [module, library].map(|code| {
        Vec::from_iter(code.as_chunks().0.iter().take(5).copied().map(u32::from_le_bytes))
    });
    let mut ids = Renumbering { base: header[3], known: HashMap::default() };
    header[1] = header[1].max(library_header[1]);
    header[3] = header[3].checked_add(library_header[3])?;

    let imports =
        HashMap::from_iter(linked(&own, LinkageType::Import).map(|(id, name)| (name, id)));
    for kind in [LinkageType::Export, LinkageType::Import] {
        ids.known
            .extend(linked(&added, kind).filter_map(|(id, name)| Some((id, *imports.get(name)?))));
    }
    let exports = linked(&added, LinkageType::Export);
    let defined = HashSet::from_iter(exports.filter_map(|(id, _)| ids.known.get(&id).copied()));
    // What both import, the module declares already.
    let both = linked(&added, LinkageType::Import).map(|(id, _)| id);
    let shared = with_parameters(&added, &both.filter(|id| ids.known.contains_key(id)).collect());
    let declared = own.iter().filter_map(|item| Some((item.function()?, item.instructions[0])));
    let types = HashMap::from_iter(declared.filter_map(|(id, it)| Some((id, it.operand(3).ok()?))));
    let replaced = with_parameters(&own, &defined);
    own.retain(|item| item.subject().is_none_or(|id| !replaced.contains(&id)));

    let mut unique = HashMap::from_iter(own.iter().filter_map(|item| {
        let words = words(item.instructions[0]);
        Some((identity(item, &words)?, words.get(1).copied()))
    }));
    let mut all = Vec::from_iter(own.iter().map(|item| {
        (item.section, Vec::from_iter(item.instructions.iter().flat_map(|&it| words(it))))
    }));
    let mut reader = Reader::default();
    let mut annotations = Vec::new();
    for item in added.iter().filter(|item| item.section != Section::Own) {
        // These come before the types that they name, whose IDs are not settled yet.
        if item.section == Section::Annotations {
            annotations.push(item);
            continue;
        }
        let each = item.instructions.iter().map(|&it| reader.renumbered(it, &ids));
        let words = each.collect::<Option<Vec<_>>>()?.concat();
        if item.function().is_some() && types.get(&words[2]).is_some_and(|&it| it != words[4]) {
            return None;
        }
        let twin =
            identity(item, &words).map(|key| *unique.entry(key).or_insert(words.get(1).copied()));
        match twin {
            Some(Some(id)) if item.section > Section::Extensions && id != words[1] => {
                ids.known.insert(item.instructions[0].operand(0).ok()?, id);
            }
            _ if item.subject().is_some_and(|id| shared.contains(&id)) => {}
            _ => all.push((item.section, words)),
        }
    }
    for item in
        annotations.into_iter().filter(|it| it.subject().is_none_or(|id| !shared.contains(&id)))
    {
        let annotation = item.instructions[0];
        // Nothing else is linked, so the functions are exported no further.
        if annotation.linkage() != Some(LinkageType::Export) {
            all.push((item.section, reader.renumbered(annotation, &ids)?));
        }
    }
    all.sort_by_key(|(section, _)| *section);
    let mut seen = HashSet::default();
    all.retain(|(section, words)| *section > Section::Extensions || seen.insert(words.clone()));
    let words = header.into_iter().chain(all.into_iter().flat_map(|(_, words)| words));
    Some(words.flat_map(u32::to_le_bytes).collect())
}

fn items(code: &[u8]) -> Option<Vec<Item<'_>>> {
    let (mut items, mut size) = (Vec::<Item<'_>>::new(), HEADER_SIZE);
    let mut is_in_function = false;
    for instruction in Instruction::all(Region::new(code)) {
        size += instruction.size();
        let last = items.last().map_or(Section::Capabilities, |item| item.section);
        if let Some(function) = items.last_mut().filter(|_| is_in_function) {
            function.instructions.push(instruction);
            if instruction.op == Op::Label {
                function.section = Section::Definitions;
            }
            is_in_function = instruction.op != Op::FunctionEnd;
            continue;
        }
        let section = match instruction.op {
            Op::Capability => Section::Capabilities,
            Op::Extension => Section::Extensions,
            Op::ExtInstImport => Section::Imports,
            Op::MemoryModel | Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId => {
                Section::Own
            }
            Op::String | Op::Source | Op::SourceExtension | Op::SourceContinued => Section::Own,
            Op::Name | Op::MemberName | Op::ModuleProcessed => Section::Own,
            Op::Decorate | Op::DecorateId | Op::DecorateString => Section::Annotations,
            Op::MemberDecorate | Op::MemberDecorateString => Section::Annotations,
            Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate => return None,
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {
                last.max(Section::Annotations)
            }
            Op::Function if instruction.size() == 20 => Section::Declarations,
            _ => last.max(Section::Globals),
        };
        is_in_function = instruction.op == Op::Function && section == Section::Declarations;
        items.push(Item { section, instructions: vec![instruction] });
    }
    (size == code.len() as u64 && !is_in_function && !items.is_empty()).then_some(items)
}

impl Item<'_> {
    fn function(&self) -> Option<u32> {
        let first = self.instructions[0];
        (first.op == Op::Function && first.size() == 20).then(|| first.operand(1).ok())?
    }

    /// The function or variable that it declares, or what it names or decorates.
    fn subject(&self) -> Option<u32> {
        let first = self.instructions[0];
        match first.op {
            Op::Name | Op::Decorate | Op::DecorateId | Op::DecorateString => first.operand(0).ok(),
            Op::Function | Op::Variable => first.operand(1).ok(),
            _ => None,
        }
    }
}

fn words(instruction: Instruction<'_>) -> Vec<u32> {
    instruction.words.bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// The IDs and names of what is imported, or of what is exported.
fn linked<'a>(items: &[Item<'a>], kind: LinkageType) -> impl Iterator<Item = (u32, &'a [u8])> {
    let all = items.iter().map(|item| item.instructions[0]);
    all.filter(move |it| it.linkage() == Some(kind)).filter_map(Instruction::symbol)
}

/// These IDs, and the parameters of the functions among them.
fn with_parameters(items: &[Item<'_>], ids: &HashSet<u32>) -> HashSet<u32> {
    let functions = items.iter().filter(|item| item.function().is_some_and(|id| ids.contains(&id)));
    let all = functions.flat_map(|function| &function.instructions);
    let parameters =
        all.filter(|it| it.op == Op::FunctionParameter).filter_map(|it| it.operand(1).ok());
    parameters.chain(ids.iter().copied()).collect()
}

/// The words but for the ID, of what a module may declare only once.
fn identity(item: &Item<'_>, words: &[u32]) -> Option<Vec<u32>> {
    use Op::{
        ExtInstImport, TypeBool, TypeFloat, TypeFunction, TypeInt, TypePointer, TypeVector,
        TypeVoid,
    };
    let is_unique = matches!(
        item.instructions[0].op,
        ExtInstImport
            | TypeVoid
            | TypeBool
            | TypeInt
            | TypeFloat
            | TypeVector
            | TypePointer
            | TypeFunction
    );
    is_unique.then(|| Some([&words[..1], words.get(2..)?].concat()))?
}

/// Gives the library's IDs their numbers in the module.
struct Renumbering {
    base: u32,
    known: HashMap<u32, u32>,
}

/// What it takes to tell the IDs among the operands of the library's instructions.
#[derive(Default)]
struct Reader {
    /// 64-bit integer types, and values of them.
    wide: HashSet<u32>,
    opencl: Option<u32>,
}

impl Reader {
    fn renumbered(&mut self, instruction: Instruction<'_>, ids: &Renumbering) -> Option<Vec<u32>> {
        let mut operands = Vec::new();
        if let Op::Decorate | Op::DecorateString | Op::MemberDecorate = instruction.op {
            operands.extend(instruction.operands_from(0).map(|word| (Operand::Literal, word)));
            operands.first_mut()?.0 = Operand::Id;
        } else {
            let (is_wide, is_opencl) = (|id| self.wide.contains(&id), |id| self.opencl == Some(id));
            grammar::operands(instruction, is_wide, is_opencl, &mut operands)?;
        }
        match (instruction.op, &operands[..]) {
            (Op::ExtInstImport, &[(_, id), ..]) if instruction.string(1).ok()? == b"OpenCL.std" => {
                self.opencl = Some(id);
            }
            (Op::TypeInt, &[(_, id), (_, 64), ..]) => drop(self.wide.insert(id)),
            (_, &[(_, kind), (Operand::Result, id), ..]) if self.wide.contains(&kind) => {
                self.wide.insert(id);
            }
            _ => {}
        }
        let renumbered = operands.into_iter().map(|(kind, word)| match kind {
            Operand::Literal => Some(word),
            _ => ids.known.get(&word).copied().or_else(|| ids.base.checked_add(word)),
        });
        words(instruction).into_iter().take(1).map(Some).chain(renumbered).collect()
    }
}
