//! AMD GPU names, and the generic targets that stand for several.

/// Each generic target, with what its members' numbers start with.
const GENERIC: [(&str, &[&str]); 6] = [
    ("gfx9-generic", &["900", "902", "904", "906", "909", "90c"]),
    ("gfx9-4-generic", &["942", "950"]),
    ("gfx10-1-generic", &["101"]),
    ("gfx10-3-generic", &["103"]),
    ("gfx11-generic", &["110", "115"]),
    ("gfx12-generic", &["120"]),
];

/// LLVM's spelling of a lower-case name whose dashes have become underscores.
pub(super) fn parse(text: &str) -> Option<String> {
    let number = text.strip_prefix("gfx")?;
    let is_number = |part: &str| part.parse::<u8>().is_ok_and(|number| number.to_string() == part);
    let valid = match number.strip_suffix("_generic") {
        Some(series) => series.split('_').all(is_number),
        None => matches!(number.len(), 3 | 4) && number.bytes().all(|b| b.is_ascii_hexdigit()),
    };
    valid.then(|| text.replace('_', "-"))
}

pub(super) fn runs_on(code: &str, device: &str) -> bool {
    let number = device.trim_start_matches("gfx");
    let covers = |(name, members): &(&str, &[&str])| {
        *name == code && members.iter().any(|member| number.starts_with(member))
    };
    code == device || GENERIC.iter().any(covers)
}
