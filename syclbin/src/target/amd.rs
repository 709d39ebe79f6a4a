//! AMD GPU names, and the generic targets that stand for several.

/// Each generic target, with the numbers of its members.
const GENERIC: [(&str, &[&str]); 6] = [
    ("gfx9-generic", &["900", "902", "904", "906", "909", "90c"]),
    ("gfx9-4-generic", &["942", "950"]),
    ("gfx10-1-generic", &["1010", "1011", "1012", "1013"]),
    ("gfx10-3-generic", &["1030", "1031", "1032", "1033", "1034", "1035", "1036"]),
    ("gfx11-generic", &["1100", "1101", "1102", "1103", "1150", "1151", "1152", "1153"]),
    ("gfx12-generic", &["1200", "1201"]),
];

/// Products, by architecture.
const PRODUCTS: [(&str, &[&str]); 4] = [
    ("gfx908", &["mi100"]),
    ("gfx90a", &["mi210", "mi250", "mi250x"]),
    ("gfx942", &["mi300a", "mi300x", "mi325x"]),
    ("gfx950", &["mi350x", "mi355x"]),
];

/// LLVM's spelling of a lower-case name whose dashes have become underscores.
pub(super) fn parse(text: &str) -> Option<String> {
    if let Some((name, _)) = PRODUCTS.iter().find(|(_, products)| products.contains(&text)) {
        return Some((*name).to_owned());
    }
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
    let covers = |(name, members): &(&str, &[&str])| *name == code && members.contains(&number);
    code == device || GENERIC.iter().any(covers)
}

/// GPUs from gfx10 on have wavefronts of 32 too.
pub(super) fn sub_group_sizes(name: &str) -> Vec<u32> {
    if name.starts_with("gfx1") { vec![32, 64] } else { vec![64] }
}
