//! Symbols as their authors wrote them.
//!
//! Without the `demangle` feature, mangled names stay as they are. So does a name that would take
//! far more work than its length accounts for.

#[cfg(feature = "demangle")]
mod cost;
#[cfg(feature = "demangle")]
mod demangle;
mod headers;
#[cfg(feature = "demangle")]
mod simple;
mod table;

use std::borrow::Cow;

#[cfg(feature = "demangle")]
use demangle::demangle;
pub(crate) use headers::{Owner, from_headers};
#[doc(hidden)]
pub use table::NameTable;

/// The compiler puts this before a free-function kernel's name, or its outermost namespace.
pub const KERNEL_PREFIX: &str = "__sycl_kernel_";

/// Whether a kernel's symbol is that of a SYCL free function, lambda or functor.
pub fn is_sycl_kernel(symbol: &str) -> bool {
    symbol.starts_with("_ZTS") || symbol.contains(KERNEL_PREFIX)
}

/// NVIDIA and AMD code has a twin of each kernel that takes a global offset.
pub const OFFSET_SUFFIX: &str = "_with_offset";

/// The name to show for a kernel, function or variable.
///
/// ```
/// use syclbin::names::display_name;
///
/// assert_eq!(display_name("__sycl_kernel_iota"), "iota");
/// # #[cfg(feature = "demangle")]
/// assert_eq!(display_name("_ZTSN4demo6TripleE"), "demo::Triple");
/// ```
pub fn display_name(symbol: &str) -> Cow<'_, str> {
    let demangled = |symbol| mangled_part(symbol).and_then(demangle);
    let offset_twin = || Some(demangled(symbol.strip_suffix(OFFSET_SUFFIX)?)? + OFFSET_SUFFIX);
    match demangled(symbol).or_else(offset_twin) {
        Some(mut name) => {
            name.drain(..name.len() - without_kernel_prefix(&name).len());
            name.into()
        }
        None => without_kernel_prefix(symbol).into(),
    }
}

/// A [display name](display_name) of bounded length, for a message that each of many kernels may
/// repeat. Of a long symbol only the [family] is shown.
///
/// ```
/// let symbol = format!("_ZN4demo3sumI{}EEvv", "i".repeat(1000));
/// assert_eq!(syclbin::names::brief_name(&symbol), "demo::sum…");
/// ```
pub fn brief_name(symbol: &str) -> Cow<'_, str> {
    const LONGEST: usize = 256;
    let start = |text: &str| text.floor_char_boundary(LONGEST);
    let name = match symbol.len() {
        ..=LONGEST => display_name(symbol),
        _ => family(&symbol[..start(symbol)]) + "…",
    };
    if name.len() <= LONGEST { name } else { format!("{}…", &name[..start(&name)]).into() }
}

/// The name that the instances of a template have in common: a symbol's namespaces and name,
/// without arguments. For a lambda it is that of the function around it, and a local class follows
/// that. Nothing is demangled, so this is cheap.
///
/// ```
/// use syclbin::names::family;
///
/// assert_eq!(family("_ZTSN4demo4AddNIfLi5EEE"), "demo::AddN");
/// assert_eq!(family("_ZN18__sycl_kernel_blas6negateEPi"), "blas::negate");
/// assert_eq!(family("__sycl_kernel_iota"), "iota");
/// assert_eq!(family("_ZTSZ4mainE4Fill"), "main::Fill");
/// ```
pub fn family(symbol: &str) -> Cow<'_, str> {
    let mangled = symbol.strip_prefix("_ZTS").or(symbol.strip_prefix("_Z")).unwrap_or_default();
    let mut rest = mangled.trim_start_matches('Z');
    let is_nested = rest.starts_with('N');
    rest = rest.trim_start_matches(['N', 'K']);
    let mut name = String::with_capacity(rest.len().min(128));
    while let Some((part, after)) = source_name(rest).filter(|_| is_nested || name.is_empty()) {
        if !part.starts_with("_GLOBAL__N") {
            name.extend([if name.is_empty() { "" } else { "::" }, without_kernel_prefix(part)]);
        }
        rest = after;
    }
    if name.is_empty() {
        return without_kernel_prefix(symbol).into();
    }
    if mangled.starts_with('Z') {
        let mut ends =
            rest.rmatch_indices('E').filter_map(|(end, _)| source_name(&rest[end + 1..]));
        if let Some((class, "")) = ends.next() {
            name.extend(["::", class]);
        }
    }
    name.into()
}

/// The name after a length, as in `4demo`, and what follows it. An `L` marks internal linkage.
fn source_name(mangled: &str) -> Option<(&str, &str)> {
    let mangled = mangled.strip_prefix('L').unwrap_or(mangled);
    let (length, rest) = mangled.split_at(mangled.bytes().position(|byte| !byte.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// Whether a user who types `query` means `symbol`: it is the symbol itself, or its
/// [display name](display_name) with or without the parameter list. Spaces do not count.
///
/// ```
/// # #[cfg(feature = "demangle")]
/// assert!(syclbin::names::is_named("_ZN18__sycl_kernel_blas6negateEPi", "blas::negate"));
/// ```
pub fn is_named(symbol: &str, query: &str) -> bool {
    if symbol == query {
        return true;
    }
    let name = display_name(symbol);
    let is_query = |name: &str| without_spaces(name).eq(without_spaces(query));
    is_query(&name) || without_parameters(&name).is_some_and(is_query)
}

/// The queries that [mean](is_named) `symbol`, each as [`squeezed`] gives it.
pub(crate) fn spellings(symbol: &str) -> impl Iterator<Item = Vec<u8>> {
    let name = display_name(symbol);
    [Some(symbol), Some(&name), without_parameters(&name)]
        .map(|s| s.map(squeezed))
        .into_iter()
        .flatten()
}

pub(crate) fn squeezed(query: &str) -> Vec<u8> {
    without_spaces(query).collect()
}

fn without_spaces(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().filter(|byte| !byte.is_ascii_whitespace())
}

fn without_kernel_prefix(name: &str) -> &str {
    name.strip_prefix(KERNEL_PREFIX).filter(|rest| !rest.is_empty()).unwrap_or(name)
}

fn without_parameters(name: &str) -> Option<&str> {
    let name = name.strip_suffix(')')?;
    let mut depth = 1_usize;
    let opening = name.bytes().rposition(|byte| {
        depth = depth + usize::from(byte == b')') - usize::from(byte == b'(');
        depth == 0
    })?;
    Some(&name[..opening])
}

/// A variable with internal linkage is named by its source file's ID, `___`, and its mangling.
pub(crate) fn mangled_part(symbol: &str) -> Option<&str> {
    if symbol.starts_with("_Z") {
        return Some(symbol);
    }
    let (file_id, rest) = symbol.split_at(symbol.find('_')?);
    let is_id = file_id.trim_start_matches("uid").bytes().all(|byte| byte.is_ascii_hexdigit());
    rest.strip_prefix("___").filter(|mangled| is_id && mangled.starts_with("_Z"))
}

/// `bytes` with zeros for the digits of each source file's ID, which every build draws afresh.
pub(crate) fn without_file_ids(mut bytes: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    const DIGITS: usize = 16;
    let ends: Vec<usize> = memchr::memmem::find_iter(&bytes, b"____Z").collect();
    for start in ends.into_iter().filter_map(|end| end.checked_sub(DIGITS)) {
        if bytes[..start].ends_with(b"uid") {
            bytes.to_mut()[start..][..DIGITS].fill(b'0');
        }
    }
    bytes
}

#[cfg(not(feature = "demangle"))]
fn demangle(_: &str) -> Option<String> {
    None
}
