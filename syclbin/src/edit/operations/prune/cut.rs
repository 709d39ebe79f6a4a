//! Makes the parts that stay, with only the members that do.

use foldhash::{HashMap, HashSet};

use super::Destination;
use super::choice::{Choice, Users};
use crate::edit::{Part, Result};
use crate::identical::Rereadable;
use crate::interface::MemberInfo;
use crate::link::List;
use crate::payload::{Payload, PayloadKind, Symbols};
use crate::properties::sets;
use crate::target::Arch;
use crate::{fingerprint, fit};

/// The positions of members, each perhaps with another architecture to be filed under.
type Subset = Vec<(usize, Option<Arch>)>;

pub(super) fn cut<'a>(
    parts: &[Part<'a>],
    interfaces: &List<'_>,
    choice: &Choice<'_, '_>,
    place: Destination<'_>,
) -> Result<Vec<Part<'a>>> {
    let mut left: Vec<Part<'a>> = Vec::with_capacity(parts.len());
    // Parts that share their code go on sharing it.
    let mut trimmed: HashMap<_, usize> = HashMap::default();
    for (position, (part, interface)) in parts.iter().zip(interfaces.images()).enumerate() {
        if !choice.stays(position) {
            continue;
        }
        let (mut part, members) = (part.clone(), interface.members());
        let mut subset = subset(&part, members, &choice.kept[position])?;
        // A SYCLBIN labels an archive by its members' names, so there each name counts.
        if part.kind() == PayloadKind::OclocArchive && matches!(place, Destination::Back(_)) {
            drop_copies(&part, members, &mut subset)?;
        }
        let is_whole = subset.iter().cloned().eq((0..members.len()).map(|member| (member, None)));
        // The members of an OpenMP wrapper are not alternatives.
        if !is_whole && part.kind() != PayloadKind::OpenMpWrapper {
            let key = (&part.code).place().map(|place| (place, subset.clone()));
            let kept = Vec::from_iter(subset.iter().map(|&(member, _)| &members[member]));
            let is_spirv = kept.iter().all(|member| member.kind == PayloadKind::Spirv);
            if is_spirv && matches!(place, Destination::Syclbin) {
                part.reduce_to_ir()?;
            } else if let Some(&twin) = key.as_ref().and_then(|key| trimmed.get(key)) {
                (part.code, part.archs) = (left[twin].code.clone(), left[twin].archs.clone());
            } else {
                part.trim(subset)?;
                trimmed.extend(key.map(|key| (key, left.len())));
            }
            unlist(&mut part, members, &kept)?;
        }
        left.push(part);
    }
    Ok(left)
}

/// The members that stay, each once, under names that their devices' drivers look for.
fn subset(part: &Part<'_>, members: &[MemberInfo], kept: &[Option<Users>]) -> Result<Subset> {
    let mut firsts = HashMap::default();
    let mut subset = Subset::new();
    let mut prints = None;
    for (position, (member, users)) in members.iter().zip(kept).enumerate() {
        let Some(users) = users else { continue };
        let alike: &mut Vec<usize> =
            firsts.entry((member.kind, &member.name, &member.archs, member.size)).or_default();
        if !alike.is_empty() && prints.is_none() {
            let code = part.code()?;
            prints = Some(Vec::from_iter(
                Payload::new(&code).members()?.iter().map(|it| fingerprint::of(it.stored())),
            ));
        }
        let print = |member: usize| prints.as_ref().map(|prints| prints[member]);
        if alike.first().is_some_and(|&first| print(first) == print(position)) {
            continue;
        }
        alike.push(position);
        let names = if part.kind() == PayloadKind::OclocArchive {
            fit::names_for(member, users)
        } else {
            vec![None]
        };
        subset.extend(names.into_iter().map(|name| (position, name)));
    }
    Ok(subset)
}

/// Takes out a member whose code its drivers find under a series' name too, as ocloc writes it for
/// `-device bmg,bmg-g21`.
fn drop_copies(part: &Part<'_>, members: &[MemberInfo], subset: &mut Subset) -> Result<()> {
    /// An archive has a member for each GPU at most, and the search takes cubic time.
    const MOST_MEMBERS: usize = 64;
    let sizes = HashSet::from_iter(subset.iter().map(|&(member, _)| members[member].size));
    let is_renamed = subset.iter().any(|(_, name)| name.is_some());
    if sizes.len() == subset.len() || subset.len() > MOST_MEMBERS || is_renamed {
        return Ok(());
    }
    let code = part.code()?;
    let stored = Payload::new(&code).members()?;
    let mut names =
        Vec::from_iter(subset.iter().map(|&(member, _)| members[member].name.as_deref()));
    for spare in (0..subset.len()).rev() {
        let bytes = |kept: usize| stored[subset[kept].0].stored();
        let mut twins =
            (0..subset.len()).filter(|&twin| twin != spare && bytes(twin) == bytes(spare));
        if twins.any(|twin| fit::is_spare(&names, spare, twin)) {
            subset.remove(spare);
            names.remove(spare);
        }
    }
    Ok(())
}

/// Takes out of a part's lists the names that only the dropped members had.
fn unlist(part: &mut Part<'_>, all: &[MemberInfo], kept: &[&MemberInfo]) -> Result<()> {
    let all = Vec::from_iter(all.iter().filter_map(MemberInfo::symbols));
    // Code that cannot be read may have any name.
    let Some(kept) = kept.iter().map(|member| member.symbols()).collect::<Option<Vec<_>>>() else {
        return Ok(());
    };
    let [defined, still_defined] = [&all, &kept]
        .map(|code| HashSet::from_iter(code.iter().copied().flat_map(Symbols::definitions)));
    let [imported, still_imported] = [&all, &kept].map(|code| {
        HashSet::from_iter(code.iter().flat_map(|code| code.imports()).map(String::as_str))
    });
    part.edit_properties(|properties| {
        properties.retain(|set, property| match (set, property.key()) {
            (sets::KERNEL_NAMES | sets::EXPORTS, name) => {
                still_defined.contains(name) || !defined.contains(name)
            }
            (sets::IMPORTS, name) => still_imported.contains(name) || !imported.contains(name),
            _ => true,
        });
    })
}
