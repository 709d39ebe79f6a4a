//! Facts about NVIDIA's devices and code, for CUDA and liboffload alike.

use std::borrow::Cow;
use std::cmp::Reverse;

use syclbin::payload::{Member, Payload, PayloadKind};
use syclbin::target::Arch;

/// Whether the driver can compile PTX written for `code` on `device`.
pub(crate) fn compiles(code: &Arch, device: &Arch) -> bool {
    code.runs_on(device)
        || !is_specific(code) && code.compute_capability() <= device.compute_capability()
}

/// A fatbin's members of one kind, those for the latest GPU first.
pub(super) fn newest_first(
    fatbin: Payload<'_>,
    kind: PayloadKind,
) -> syclbin::Result<Vec<Member<'_>>> {
    let mut members = fatbin.members()?;
    members.retain(|member| member.kind() == kind);
    let rank = |arch: &Arch| (arch.compute_capability(), is_specific(arch));
    members.sort_by_key(|member| Reverse(member.arch().map(rank)));
    Ok(members)
}

/// The cubin or the PTX that suits `device` best. Bare code is left for the driver to judge.
pub(super) fn best<'a>(
    code: Payload<'a>,
    kind: PayloadKind,
    device: &Arch,
) -> syclbin::Result<Option<Cow<'a, [u8]>>> {
    if code.kind() == kind {
        return Ok(Some(code.bytes().into()));
    }
    let suits = |arch: &Arch| match kind {
        PayloadKind::Ptx => compiles(arch, device),
        _ => arch.runs_on(device),
    };
    let members = newest_first(code, kind)?;
    members.iter().find(|member| member.arch().is_some_and(suits)).map(Member::bytes).transpose()
}

/// Code such as `sm_90a` or `sm_100f` uses instructions that later generations lack.
fn is_specific(arch: &Arch) -> bool {
    arch.processor().ends_with(['a', 'f'])
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: u16 = 1;
    const CUBIN: u16 = 2;

    /// Each member holds the name of its architecture.
    fn fatbin(members: &[(u16, &str)]) -> Vec<u8> {
        let mut body = Vec::new();
        for (kind, name) in members {
            let sm: u32 = name.trim_end_matches('a').parse().unwrap();
            let mut header = [0; 64];
            header[..2].copy_from_slice(&kind.to_le_bytes());
            header[4] = 64;
            header[8] = name.len() as u8;
            header[28..32].copy_from_slice(&sm.to_le_bytes());
            header[42] = if name.ends_with('a') { 0x10 } else { 0 };
            body.extend(header.iter().chain(name.as_bytes()));
        }
        [b"\x50\xed\x55\xba\x01\0\x10\0", &(body.len() as u64).to_le_bytes(), &body[..]].concat()
    }

    fn choices(members: &[(u16, &str)], device: &str) -> [String; 2] {
        let code = fatbin(members);
        [PayloadKind::Cubin, PayloadKind::Ptx].map(|kind| {
            let chosen = best(Payload::new(&code), kind, &device.parse().unwrap()).unwrap();
            String::from_utf8(chosen.unwrap_or_default().into()).unwrap()
        })
    }

    #[test]
    fn a_cubin_stays_in_its_generation_and_ptx_goes_forward() {
        let members = [(CUBIN, "80"), (CUBIN, "86"), (PTX, "70"), (PTX, "86")];
        assert_eq!(choices(&members, "sm_61"), ["", ""]);
        assert_eq!(choices(&members, "sm_80"), ["80", "70"]);
        assert_eq!(choices(&members, "sm_89"), ["86", "86"]);
        assert_eq!(choices(&members, "sm_120"), ["", "86"]);
    }

    #[test]
    fn specific_code_is_preferred_but_goes_no_further() {
        let members = [(CUBIN, "90"), (CUBIN, "90a"), (PTX, "80"), (PTX, "90a")];
        assert_eq!(choices(&members, "sm_90"), ["90a", "90a"]);
        assert_eq!(choices(&members, "sm_100"), ["", "80"]);
    }
}
