//! Intel GPU names, aliases, IP versions and binary compatibility.

use std::borrow::Cow;

/// Short name, IP version of the retail part, aliases.
const GPUS: [(&str, [u32; 3], &[&str]); 35] = [
    ("bdw", [8, 0, 0], &[]),
    ("skl", [9, 0, 9], &[]),
    ("kbl", [9, 1, 9], &[]),
    ("cfl", [9, 2, 9], &[]),
    ("apl", [9, 3, 0], &["bxt"]),
    ("glk", [9, 4, 0], &[]),
    ("whl", [9, 5, 0], &[]),
    ("aml", [9, 6, 0], &[]),
    ("cml", [9, 7, 0], &[]),
    ("icllp", [11, 0, 0], &["icl"]),
    ("ehl", [11, 2, 0], &["jsl"]),
    ("tgllp", [12, 0, 0], &["tgl"]),
    ("rkl", [12, 1, 0], &[]),
    ("adl_s", [12, 2, 0], &["rpl_s", "adls"]),
    ("adl_p", [12, 3, 0], &["rpl_p", "adlp"]),
    ("adl_n", [12, 4, 0], &["adln"]),
    ("dg1", [12, 10, 0], &[]),
    ("acm_g10", [12, 55, 8], &["dg2_g10", "ats_m150"]),
    ("acm_g11", [12, 56, 5], &["dg2_g11", "ats_m75"]),
    ("acm_g12", [12, 57, 0], &["dg2_g12"]),
    ("pvc", [12, 60, 7], &[]),
    ("pvc_vg", [12, 61, 7], &[]),
    ("mtl_u", [12, 70, 4], &["mtl_s", "mtl_m", "arl_u", "arl_s"]),
    ("mtl_h", [12, 71, 4], &["mtl_p"]),
    ("arl_h", [12, 74, 4], &[]),
    ("bmg_g21", [20, 1, 4], &[]),
    ("bmg_g31", [20, 2, 0], &[]),
    ("lnl_m", [20, 4, 4], &["lnl"]),
    ("ptl_h", [30, 0, 4], &[]),
    ("ptl_u", [30, 1, 1], &[]),
    ("wcl", [30, 3, 0], &[]),
    ("nvl_s", [30, 4, 4], &["nvl_hx", "nvl_ul"]),
    ("nvl_u", [30, 5, 4], &["nvl_h"]),
    ("nvl_p", [35, 10, 0], &[]),
    ("cri", [35, 11, 0], &[]),
];

/// Code for a series, or for its first member, runs on every member.
const SERIES: [(&str, &[&str]); 4] = [
    ("dg2", &["acm_g10", "acm_g11", "acm_g12"]),
    ("mtl", &["mtl_u", "mtl_h"]),
    ("bmg", &["bmg_g21", "bmg_g31", "lnl_m"]),
    ("ptl", &["ptl_h", "ptl_u", "wcl", "nvl_s", "nvl_u"]),
];

pub(super) fn name_of(major: u32, minor: u32) -> Cow<'static, str> {
    let known = GPUS.iter().find(|(_, ip, _)| ip[..2] == [major, minor]);
    known.map_or_else(|| format!("{major}.{minor}.0").into(), |(name, ..)| (*name).into())
}

/// The short name for a lower-case name, alias, series or IP version.
pub(super) fn parse(text: &str) -> Option<Cow<'static, str>> {
    let gpu = GPUS.iter().find(|(name, _, aliases)| *name == text || aliases.contains(&text));
    let series = || SERIES.iter().map(|(name, _)| *name).find(|name| *name == text);
    match gpu.map(|(name, ..)| *name).or_else(series) {
        Some(name) => Some(name.into()),
        None => dotted(text).map(|[major, minor, _]| name_of(major, minor)),
    }
}

fn dotted(text: &str) -> Option<[u32; 3]> {
    let numbers: Option<Vec<u32>> = text.split(['.', '_']).map(|part| part.parse().ok()).collect();
    match numbers?[..] {
        [major @ 8..1024, minor @ 0..256] => Some([major, minor, 0]),
        [major @ 8..1024, minor @ 0..256, revision @ 0..64] => Some([major, minor, revision]),
        _ => None,
    }
}

pub(super) fn ip_version(name: &str) -> Option<u32> {
    let known = GPUS.iter().find(|gpu| gpu.0 == name).map(|(_, ip, _)| *ip);
    let [major, minor, revision] = known.or_else(|| dotted(name))?;
    Some(major << 22 | minor << 14 | revision)
}

pub(super) fn series_has(series: &str, gpu: &str) -> bool {
    SERIES.iter().any(|(name, members)| *name == series && members.contains(&gpu))
}

/// As a device, a series stands for its first member.
pub(super) fn runs_on(code: &str, device: &str) -> bool {
    let shares_series = |(name, members): &(&str, &[&str])| {
        (code == *name || code == members[0]) && (device == *name || members.contains(&device))
    };
    code == device || SERIES.iter().any(shares_series)
}
