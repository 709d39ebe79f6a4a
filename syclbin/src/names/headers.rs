//! The kernels that SYCL's headers launch on a program's behalf: the twin of a `parallel_for` for
//! ranges that are rounded up, the steps of a reduction, and fallbacks for fills and copies.

use std::iter::successors;

use foldhash::HashSet;

use super::{display_name, family, squeezed};

/// The templates that name such kernels, each with the position of the owner among its arguments.
const TEMPLATES: [(&str, usize); 6] = [
    ("__pf_kernel_wrapper", 0),
    ("RoundedRangeKernel", 2),
    ("RoundedRangeKernelWithKH", 2),
    ("reduction::MainKrn", 0),
    ("reduction::AuxKrn", 0),
    ("reduction::InitMemKrn", 0),
];

/// The kernel on whose behalf the headers launch another.
pub(crate) struct Owner {
    /// As [`squeezed`] gives it.
    pub(crate) name: Vec<u8>,
    /// A reduction has no kernel under its own name.
    is_reduction: bool,
}

impl Owner {
    pub(crate) fn of(symbol: &str) -> Option<Self> {
        let name = is_from_headers(symbol).then(|| name_of(symbol))?;
        // One step of a reduction may be named after another.
        let steps = successors(unwrapped(&name), |(_, inner)| unwrapped(inner));
        let is_reduction = steps.clone().any(|(template, _)| template.starts_with("reduction::"));
        Some(Self { name: steps.last()?.1.to_vec(), is_reduction })
    }
}

/// Those of `kernels` that the headers may launch for a program that launches only the `wanted`
/// ones: all of theirs but those that are seen to serve another kernel.
pub(crate) fn from_headers<'s>(kernels: &HashSet<&'s str>, wanted: &HashSet<&str>) -> Vec<&'s str> {
    let (mut found, others): (Vec<&str>, Vec<&str>) =
        kernels.iter().partition(|symbol| is_from_headers(symbol));
    if found.is_empty() {
        return found;
    }
    let others = HashSet::from_iter(others.into_iter().map(name_of));
    let owner = |symbol: &&str| Owner::of(symbol).map_or_else(|| name_of(symbol), |it| it.name);
    let wanted = HashSet::from_iter(wanted.iter().map(owner));
    found.retain(|symbol| {
        Owner::of(symbol).is_none_or(|Owner { name, is_reduction }| {
            wanted.contains(&name) || !is_reduction && !others.contains(&name)
        })
    });
    found
}

fn is_from_headers(symbol: &str) -> bool {
    let family = family(symbol);
    family.strip_prefix("cl::").unwrap_or(&family).starts_with("sycl::")
}

fn name_of(symbol: &str) -> Vec<u8> {
    squeezed(&display_name(symbol))
}

/// The template and the owner, if `name` is an instance of one of [`TEMPLATES`].
fn unwrapped(name: &[u8]) -> Option<(&'static str, &[u8])> {
    let (path, arguments) = name.strip_suffix(b">")?.split_at(memchr::memchr(b'<', name)?);
    let (_, template) = str::from_utf8(path).ok()?.split_once("::detail::")?;
    let &(template, position) = TEMPLATES.iter().find(|(known, _)| *known == template)?;
    let mut depth = 0_isize;
    let mut arguments = arguments[1..].split(|byte| {
        depth += isize::from(b"<(".contains(byte)) - isize::from(b">)".contains(byte));
        *byte == b',' && depth == 0
    });
    Some((template, arguments.nth(position)?))
}
