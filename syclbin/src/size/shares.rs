//! Divides one image among rows.

use foldhash::HashMap;

use super::{By, Role};
use crate::edit::listing;
use crate::payload::{Member, Payload, PayloadKind};
use crate::target::Arch;
use crate::{Image, Result};

const NO_KERNEL: &str = "code without named kernels";

pub(super) struct Share {
    /// The row; `None` for the framing of an archive or fatbin.
    pub(super) owner: Option<(Role, String)>,
    pub(super) weight: u64,
    pub(super) debug_fraction: f64,
}

/// The shares of an image with this `code`. There is at least one.
pub(super) fn of(image: Image<'_>, code: &[u8], by: By) -> Result<Vec<Share>> {
    let payload = Payload::new(code);
    let mut members = image.in_code(payload.members())?;
    members.retain(|_| payload.kind().has_members());
    let (mut pieces, mut sizes) = (Vec::new(), HashMap::default());
    let mut measure = |code: Payload<'_>, name: String, weight: usize| {
        if by == By::Kernel {
            for (kernel, size) in code.kernel_sizes() {
                *sizes.entry(kernel.to_vec()).or_default() += size;
            }
        }
        let debug_fraction = code.debug_size() as f64 / code.bytes().len().max(1) as f64;
        pieces.push(Share {
            owner: Some((Role::Code, name)),
            weight: weight as u64,
            debug_fraction,
        });
    };
    if members.is_empty() {
        measure(payload, audience(payload.kind(), &image.archs()?), code.len());
    }
    for member in &members {
        let name = audience(member.kind(), member.arch().map_or(&[], std::slice::from_ref));
        measure(Payload::new(&member.bytes().unwrap_or_default()), name, member.stored().len());
    }

    let debug: f64 = pieces.iter().map(|piece| piece.weight as f64 * piece.debug_fraction).sum();
    let debug_fraction = debug / code.len().max(1) as f64;
    let share = |role: Role, name: &str, weight: u64| Share {
        owner: Some((role, name.to_owned())),
        weight,
        debug_fraction,
    };
    Ok(match by {
        By::Arch if members.is_empty() => pieces,
        By::Arch => {
            let framing =
                code.len() - members.iter().map(Member::stored).map(<[u8]>::len).sum::<usize>();
            pieces.push(Share { owner: None, weight: framing as u64, debug_fraction: 0.0 });
            pieces
        }
        By::Payload => vec![share(Role::Code, payload.kind().name(), 1)],
        By::Kernel => {
            let symbols = match image.property_text().text() {
                [] => image.in_code(payload.symbols())?,
                _ => None,
            };
            let properties =
                symbols.as_ref().map_or_else(|| image.properties(), |code| Ok(listing(code)))?;
            let weight = |name: &str| sizes.get(name.as_bytes()).copied().unwrap_or(1);
            let mut shares = Vec::from_iter(
                properties.kernel_names().map(|name| share(Role::Kernel, name, weight(name))),
            );
            shares.extend(shares.is_empty().then(|| share(Role::Code, NO_KERNEL, 1)));
            shares
        }
    })
}

fn audience(kind: PayloadKind, archs: &[Arch]) -> String {
    match archs {
        [] => kind.to_string(),
        _ => archs.iter().map(Arch::to_string).collect::<Vec<_>>().join(","),
    }
}

/// Splits `total` by `weights`, exactly. If all weights are zero, the first takes it.
pub(super) fn apportion(
    total: u64,
    weights: impl Iterator<Item = u64> + Clone,
) -> impl Iterator<Item = u64> {
    let sum: u128 = weights.clone().map(u128::from).sum();
    let (mut passed, mut given) = (0, 0);
    weights.map(move |weight| {
        passed += u128::from(weight);
        let due = (u128::from(total) * passed).checked_div(sum).map_or(total, |due| due as u64);
        due - std::mem::replace(&mut given, due)
    })
}
