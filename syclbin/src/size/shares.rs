//! Divides one image among rows, member by member.

use foldhash::HashSet;

use super::{By, RowKind};
use crate::interface::{Interface, MemberInfo};
use crate::names::family;
use crate::payload::{Anatomy, Payload, PayloadKind};
use crate::target::Arch;
use crate::{Image, Result, Scope};

const NO_KERNEL: &str = "code without named kernels";

pub(super) struct Share {
    /// The row; `None` for the framing of an archive or fatbin, and for what is out of scope.
    pub(super) owner: Option<(RowKind, String)>,
    pub(super) weight: u64,
    pub(super) debug_fraction: f64,
    pub(super) is_duplicate: bool,
}

/// The shares of an image. There is at least one. `seen` has the fingerprints of the code so far.
pub(super) fn of(
    image: Image<'_>,
    by: By,
    scope: Option<&dyn Scope>,
    seen: &mut HashSet<u64>,
) -> Result<Vec<Share>> {
    let code = image.read()?;
    let payload = Payload::new(&code);
    let members = image.in_code(payload.members())?;
    let is_by_name = matches!(by, By::Kernel | By::Family);
    let interface = (is_by_name || scope.is_some()).then(|| image.interface()).transpose()?;
    let counted = scope.map(|scope| scope.members(image));
    let code_row = |name: String| (RowKind::Code, name);
    let mut shares = Vec::new();
    for (index, member) in members.iter().enumerate() {
        let (anatomy, size) = (Anatomy::of(member), member.stored().len() as u64);
        let parts = match &interface {
            Some(interface) => kernels(interface, interface.members().get(index), &anatomy, size),
            None => vec![(None, size)],
        };
        let whole = match by {
            By::Kernel | By::Family => NO_KERNEL.to_owned(),
            By::Payload => payload.kind().to_string(),
            By::Arch if payload.kind().has_members() => {
                audience(member.kind(), member.arch().map_or(&[][..], std::slice::from_ref))
            }
            By::Arch => audience(member.kind(), &image.archs()?),
        };
        let is_counted = counted.as_ref().is_none_or(|all| all.get(index) == Some(&true));
        let owner = |kernel: Option<&str>| match (by, kernel) {
            _ if !is_counted || scope.is_some_and(|scope| !scope.has_kernel(kernel)) => None,
            (By::Kernel, Some(symbol)) => Some((RowKind::Kernel, symbol.to_owned())),
            (By::Family, Some(symbol)) => Some((RowKind::Family, family(symbol).into_owned())),
            _ => Some(code_row(whole.clone())),
        };
        let debug_fraction = anatomy.debug_fraction();
        let is_duplicate = !seen.insert(anatomy.fingerprint());
        shares.extend(parts.into_iter().map(|(kernel, weight)| Share {
            owner: owner(kernel),
            weight,
            debug_fraction,
            is_duplicate,
        }));
    }
    // By kernel, the kernels bear the framing in proportion.
    if !is_by_name || shares.is_empty() {
        shares.push(Share {
            owner: (by == By::Payload && scope.is_none())
                .then(|| code_row(payload.kind().to_string())),
            weight: (code.len() as u64).saturating_sub(shares.iter().map(|it| it.weight).sum()),
            debug_fraction: 0.0,
            is_duplicate: !shares.is_empty() && shares.iter().all(|share| share.is_duplicate),
        });
    }
    Ok(shares)
}

/// Splits a member of `size` bytes among the kernels that it holds.
fn kernels<'a>(
    interface: &'a Interface<'_>,
    member: Option<&'a MemberInfo>,
    anatomy: &Anatomy<'_>,
    size: u64,
) -> Vec<(Option<&'a str>, u64)> {
    let names = member.map(|member| interface.kernels_in(member)).unwrap_or_default();
    if names.is_empty() {
        return vec![(None, size)];
    }
    let sizes = anatomy.kernel_sizes();
    let weights = names.iter().map(|name| sizes.get(name.as_bytes()).copied().unwrap_or(1));
    names.iter().copied().map(Some).zip(apportion(size, weights)).collect()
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
