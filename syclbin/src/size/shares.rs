//! Divides one image among rows, member by member.

use foldhash::HashSet;

use super::{By, RowKind};
use crate::interface::{Interface, MemberInfo};
use crate::payload::{Anatomy, Payload, PayloadKind};
use crate::target::Arch;
use crate::{Image, Result};

const NO_KERNEL: &str = "code without named kernels";

pub(super) struct Share {
    /// The row; `None` for the framing of an archive or fatbin.
    pub(super) owner: Option<(RowKind, String)>,
    pub(super) weight: u64,
    pub(super) debug_fraction: f64,
    pub(super) is_duplicate: bool,
}

/// The shares of an image. There is at least one. `seen` has the fingerprints of the code so far.
pub(super) fn of(image: Image<'_>, by: By, seen: &mut HashSet<u64>) -> Result<Vec<Share>> {
    let code = image.read()?;
    let payload = Payload::new(&code);
    let members = image.in_code(payload.members())?;
    let interface = (by == By::Kernel).then(|| image.interface()).transpose()?;
    let code_row = |name: String| (RowKind::Code, name);
    let mut shares = Vec::new();
    for (index, member) in members.iter().enumerate() {
        let (anatomy, size) = (Anatomy::of(member), member.stored().len() as u64);
        let owners = match &interface {
            Some(interface) => kernels(interface, interface.members().get(index), &anatomy, size),
            None if by == By::Payload => vec![(code_row(payload.kind().to_string()), size)],
            None if payload.kind().has_members() => {
                let archs = member.arch().map_or(&[][..], std::slice::from_ref);
                vec![(code_row(audience(member.kind(), archs)), size)]
            }
            None => vec![(code_row(audience(member.kind(), &image.archs()?)), size)],
        };
        let debug_fraction = anatomy.debug_fraction();
        let is_duplicate = !seen.insert(anatomy.fingerprint());
        shares.extend(owners.into_iter().map(|(owner, weight)| Share {
            owner: Some(owner),
            weight,
            debug_fraction,
            is_duplicate,
        }));
    }
    // By kernel, the kernels bear the framing in proportion.
    if by != By::Kernel || shares.is_empty() {
        shares.push(Share {
            owner: (by == By::Payload).then(|| code_row(payload.kind().to_string())),
            weight: (code.len() as u64).saturating_sub(shares.iter().map(|it| it.weight).sum()),
            debug_fraction: 0.0,
            is_duplicate: !shares.is_empty() && shares.iter().all(|share| share.is_duplicate),
        });
    }
    Ok(shares)
}

/// Splits a member of `size` bytes among the kernels that it holds.
fn kernels(
    interface: &Interface<'_>,
    member: Option<&MemberInfo>,
    anatomy: &Anatomy<'_>,
    size: u64,
) -> Vec<((RowKind, String), u64)> {
    let names = member.map(|member| interface.kernels_in(member)).unwrap_or_default();
    if names.is_empty() {
        return vec![((RowKind::Code, NO_KERNEL.to_owned()), size)];
    }
    let sizes = anatomy.kernel_sizes();
    let weights = names.iter().map(|name| sizes.get(name.as_bytes()).copied().unwrap_or(1));
    let rows = names.iter().map(|&name| (RowKind::Kernel, name.to_owned()));
    rows.zip(apportion(size, weights)).collect()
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
