//! The names of extracted files. Text from the input is reduced to letters and digits.

use std::ffi::OsStr;
use std::path::Path;

use syclbin::names::family;
use syclbin::target::Arch;

use crate::facts::Facts;
use crate::text;

/// The longest part of a file name, which keeps the whole below every file system's limit.
const LONGEST_PART: usize = 48;

/// The name for an image, or for the member at a position in it.
pub(super) fn file_name(input: &Path, facts: &Facts<'_>, member: Option<usize>) -> String {
    let id = facts.image.id();
    let member = member.and_then(|position| Some((position, facts.members().nth(position)?)));
    let (id, kind, archs, kernels) = match member {
        Some((position, (member, archs))) => {
            (format!("{id}.{position}"), member.kind, archs, facts.interface().kernels_in(member))
        }
        None => (id.to_string(), facts.kind, &facts.archs[..], facts.kernels()),
    };
    let spelled = |arch: &Arch| arch.to_string().replace('-', "_off").replace('+', "_on");
    let audience = match archs {
        [] if member.is_some() => String::new(),
        [] => facts.short_target().to_owned(),
        archs => text::list(archs.iter().map(spelled)),
    };
    let kernel = match kernels[..] {
        [only] => family(only).into_owned(),
        _ => String::new(),
    };
    let parts = [stem(input), id, plain_name(&audience), plain_name(&kernel)];
    let parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    format!("{}.{}", parts.join("-"), kind.extension())
}

/// The input's name without its extension. Where that will not do as it is, a checksum keeps it
/// apart from other names.
fn stem(input: &Path) -> String {
    let is_version = |end: &OsStr| end.as_encoded_bytes().iter().all(u8::is_ascii_digit);
    let stem = match input.extension() {
        _ if input == "-" => Some(OsStr::new("stdin")),
        Some(extension) if is_version(extension) => input.file_name(),
        _ => input.file_stem(),
    };
    let stem = stem.unwrap_or_default();
    let is_plain = |stem: &&str| {
        stem.len() <= 2 * LONGEST_PART
            && !stem.starts_with(['.', '-'])
            && stem.chars().all(|c| c.is_alphanumeric() || "_-.+".contains(c))
    };
    stem.to_str().filter(is_plain).map(str::to_owned).unwrap_or_else(|| {
        let checksum = crc32fast::hash(stem.as_encoded_bytes());
        format!("{}_{checksum:08x}", plain_name(&stem.to_string_lossy()))
    })
}

/// Letters and digits, with `_` for each run of anything else.
fn plain_name(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut words: Vec<&str> = words.collect();
    // Namespaces say less than the name after them.
    let mut length = 0;
    let fitting = words.iter().rev().take_while(|word| {
        length += word.len() + 1;
        length <= LONGEST_PART
    });
    let mut name = words.split_off(words.len().saturating_sub(fitting.count().max(1))).join("_");
    name.truncate(LONGEST_PART);
    name
}
