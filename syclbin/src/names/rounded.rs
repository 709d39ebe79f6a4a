//! The second kernel of a `parallel_for` over a range. Intel's runtime launches it instead of the
//! first where it rounds the range up.

use foldhash::HashSet;

use super::{display_name, family, squeezed};

/// The templates that name a twin, each with the number of its arguments before the kernel's name.
const TEMPLATES: [(&str, usize); 3] =
    [("__pf_kernel_wrapper", 0), ("RoundedRangeKernel", 2), ("RoundedRangeKernelWithKH", 2)];

/// The twins among `kernels` that a program may launch for the `wanted` ones: all but those that
/// are seen to belong to another kernel.
pub(crate) fn rounded_twins<'s>(
    kernels: &HashSet<&'s str>,
    wanted: &HashSet<&str>,
) -> Vec<&'s str> {
    let twins = kernels.iter().filter_map(|&symbol| Some((symbol, leading_arguments(symbol)?)));
    let twins = Vec::from_iter(twins);
    if twins.is_empty() {
        return Vec::new();
    }
    let name = |symbol: &&str| squeezed(&display_name(symbol));
    let others = &HashSet::from_iter(kernels.iter().map(name))
        - &HashSet::from_iter(wanted.iter().map(name));
    let is_needed = |(symbol, skipped): &(&str, usize)| {
        last_argument(&name(symbol), *skipped).is_none_or(|kernel| !others.contains(kernel))
    };
    twins.into_iter().filter(is_needed).map(|(symbol, _)| symbol).collect()
}

fn leading_arguments(symbol: &str) -> Option<usize> {
    let family = family(symbol);
    let (_, template) = family.rsplit_once("::detail::")?;
    TEMPLATES.iter().find(|(name, _)| *name == template).map(|&(_, count)| count)
}

/// All of a template's arguments after the first `skipped`.
fn last_argument(name: &[u8], skipped: usize) -> Option<&[u8]> {
    let arguments = &name.strip_suffix(b">")?[memchr::memchr(b'<', name)? + 1..];
    let mut depth = 0_isize;
    let mut split = arguments.splitn(skipped + 1, |&byte| {
        depth += isize::from(byte == b'<') - isize::from(byte == b'>');
        byte == b',' && depth == 0
    });
    split.nth(skipped)
}
