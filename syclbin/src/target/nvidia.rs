//! NVIDIA GPU names, and which code runs on which.

/// Products, by architecture.
const PRODUCTS: [(&str, &[&str]); 9] = [
    ("sm_70", &["v100"]),
    ("sm_75", &["t4"]),
    ("sm_80", &["a100", "a30"]),
    ("sm_86", &["a10", "rtx_3080", "rtx_3090"]),
    ("sm_89", &["l4", "l40", "l40s", "rtx_4080", "rtx_4090"]),
    ("sm_90", &["h100", "h200", "gh200"]),
    ("sm_100", &["b200", "gb200"]),
    ("sm_103", &["b300", "gb300"]),
    ("sm_120", &["rtx_5080", "rtx_5090"]),
];

/// The `sm_` name for a lower-case name or product.
pub(super) fn parse(text: &str) -> Option<String> {
    if let Some((name, _)) = PRODUCTS.iter().find(|(_, products)| products.contains(&text)) {
        return Some((*name).to_owned());
    }
    let number = ["sm_", "sm", "compute_"].iter().find_map(|prefix| text.strip_prefix(prefix))?;
    let digits = number.strip_suffix(['a', 'f']).unwrap_or(number);
    let is_valid = matches!(digits.len(), 2 | 3)
        && !digits.starts_with('0')
        && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_valid.then(|| format!("sm_{number}"))
}

pub(super) fn capability(name: &str) -> Option<(u32, u32)> {
    let number: u32 = name.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok()?;
    Some((number / 10, number % 10))
}

/// Code such as `sm_90a` or `sm_100f` uses instructions that later generations lack.
pub(super) fn is_specific(name: &str) -> bool {
    name.ends_with(['a', 'f'])
}

/// NVIDIA's tools keep the GPUs of its Tegra processors out of their generations.
pub(super) fn is_tegra(capability: (u32, u32)) -> bool {
    matches!(capability, (3, 2) | (5, 3) | (6, 2) | (7, 2) | (8, 7) | (10, 1))
}

/// A cubin stays within its generation, and one such as `sm_90a` or a Tegra's on its very GPU.
pub(super) fn runs_on(code: &str, device: &str) -> bool {
    capability(code).zip(capability(device)).is_some_and(|(needed, present)| {
        if code.ends_with('a') || is_tegra(needed) || code.ends_with('f') && is_tegra(present) {
            needed == present
        } else {
            needed.0 == present.0 && needed <= present
        }
    })
}
