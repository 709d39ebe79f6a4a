//! Gathers one file's figures.

use std::path::Path;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use syclbin::interface::Unit;
use syclbin::payload::{PayloadKind, Resources};
use syclbin::{Image, ImageId};

use super::taken::{self, Place, Taken};
use crate::damage::Damage;
use crate::input::Input;
use crate::scope::{Scope, archs_of};
use crate::text;

/// A kernel in one piece of code.
pub(super) struct Row {
    pub(super) file: Rc<Path>,
    pub(super) image: ImageId,
    pub(super) symbol: Rc<str>,
    pub(super) kind: PayloadKind,
    pub(super) arch: Option<Rc<str>>,
    pub(super) figures: Resources,
    pub(super) fails: bool,
}

#[derive(Default)]
pub(super) struct Rows {
    pub(super) rows: Vec<Row>,
    /// How many images have code that is not damaged, but in a form that is not read.
    pub(super) unread: usize,
    /// How many kernels have no code that an architecture which was asked for could use.
    pub(super) elsewhere: usize,
}

/// A kernel in a member.
struct Held<'a> {
    kernel: (Option<Unit>, &'a str),
    row: Row,
    /// Whether `--arch` names the member, or a GPU that runs it.
    is_asked_for: bool,
    /// Whether it is IR that a GPU which was asked for would compile.
    is_compiled: bool,
}

impl Rows {
    /// IR has a row only where no machine code speaks for the kernel. A gate gets that row
    /// whichever architecture it asks for, as a driver may compile the IR for any. It also gets it
    /// beside machine code, if one of its GPUs would compile the IR all the same.
    pub(super) fn of(input: &Input, scope: &Scope, is_gated: bool, damage: &Damage) -> Self {
        input.identify_images();
        let (mut found, file) = (Self::default(), Rc::from(&*input.path));
        let (mut held, mut symbols) = (Vec::new(), HashSet::default());
        let taken = taken::by_gpus(input, scope, damage);
        for image in input.binary.distinct_images() {
            found.unread += usize::from(is_unread(image));
            image.members().iter().filter_map(|it| it.damage()).for_each(|error| damage.add(error));
            add(image, &file, scope, &taken, &mut symbols, &mut held);
        }
        let native = held.iter().filter(|held| !held.row.kind.is_ir());
        let measured =
            HashSet::from_iter(native.clone().filter(|it| it.is_asked_for).map(|it| it.kernel));
        let native = HashSet::from_iter(native.map(|held| held.kernel));
        let (mut in_ir, mut shown) = (HashSet::default(), HashSet::default());
        for Held { kernel, row, is_asked_for, is_compiled } in held {
            let is_shown = match row.kind.is_ir() {
                false => is_asked_for,
                true => {
                    (is_asked_for && !measured.contains(&kernel)
                        || is_gated && (is_compiled || !native.contains(&kernel)))
                        && in_ir.insert((kernel, row.arch.clone()))
                }
            };
            if is_shown && scope.has_kernel(kernel.1) {
                shown.insert(kernel);
                found.rows.push(row);
            }
        }
        if is_gated {
            let others = native.difference(&shown);
            found.elsewhere = others.filter(|(_, symbol)| scope.would_have_kernel(symbol)).count();
        }
        found
    }
}

/// Unread IR is no loss beside code that is read.
fn is_unread(image: Image<'_>) -> bool {
    let members = image.members();
    let mut unread = members.iter().filter(|it| it.symbols().is_none() && it.damage().is_none());
    unread.clone().count() == members.len() || unread.any(|member| !member.kind.is_ir())
}

fn add<'a>(
    image: Image<'a>,
    file: &Rc<Path>,
    scope: &Scope,
    taken: &HashMap<Place<'a>, Taken>,
    symbols: &mut HashSet<Rc<str>>,
    held: &mut Vec<Held<'a>>,
) {
    let (members, unit) = (image.members(), image.unit());
    // A library of functions must not count as a match for an architecture that no kernel has.
    if members.iter().all(|it| it.symbols().is_some_and(|code| code.kernels().is_empty())) {
        return;
    }
    // ocloc may put the same code in an archive twice.
    let mut seen = HashMap::default();
    for (position, (member, is_named)) in members.iter().zip(scope.members(image)).enumerate() {
        let archs = archs_of(image, member);
        let arch = (!archs.is_empty()).then(|| Rc::from(text::list(archs)));
        for kernel in member.symbols().map_or(&[][..], |code| code.kernels()) {
            let (name, figures) = (kernel.name(), kernel.resources());
            let symbol = symbols.get(name).cloned().unwrap_or_else(|| {
                let symbol = Rc::<str>::from(name);
                symbols.insert(Rc::clone(&symbol));
                symbol
            });
            let mut hold = |kind, arch: Option<Rc<str>>, figures, is_asked_for, is_compiled| {
                let key = (Rc::as_ptr(&symbol), kind, arch.clone(), figures);
                let at = *seen.entry(key).or_insert_with(|| {
                    let (file, image, symbol) = (Rc::clone(file), image.id(), Rc::clone(&symbol));
                    let row = Row { file, image, symbol, kind, arch, figures, fails: false };
                    held.push(Held { kernel: (unit, name), row, is_asked_for, is_compiled });
                    held.len() - 1
                });
                held[at].is_asked_for |= is_asked_for;
                held[at].is_compiled |= is_compiled;
            };
            let Taken { is_run, is_compiled } =
                taken.get(&(image.id(), position, name)).copied().unwrap_or_default();
            let is_ir = member.kind.is_ir();
            hold(member.kind, arch.clone(), figures, is_named || is_run, is_compiled && is_ir);
            if is_compiled && !is_ir {
                // The driver compiles the SPIR-V inside, so the member's figures do not apply.
                hold(PayloadKind::Spirv, None, Resources::default(), false, true);
            }
        }
    }
}
