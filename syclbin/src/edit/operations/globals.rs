//! Keeps the device globals of different sources apart.

use foldhash::{HashMap, HashSet};

use crate::edit::{Error, Part, Result};
use crate::fingerprint;
use crate::names::display_name;
use crate::properties::{DeviceGlobal, sets};
use crate::release::Module;

/// The first source to have a global, with the kernels and exports of its parts that do.
struct Owner {
    source: usize,
    global: DeviceGlobal,
    symbols: HashSet<u64>,
}

/// Fails if one name would stand for two variables. `parts` has each part with its source, in
/// the order of `sources`.
pub(super) fn check_apart(parts: &[(&Part<'_>, usize)], sources: &[String]) -> Result<()> {
    let mut owners: HashMap<String, Owner> = HashMap::default();
    for group in parts.chunk_by(|(_, first), (_, second)| first == second) {
        for (name, new) in globals_of(group)? {
            let Some(old) = owners.get_mut(&name) else {
                owners.insert(name, new);
                continue;
            };
            let pair = || [old.source, new.source].map(|source| sources[source].clone());
            let global = display_name(&name).into_owned();
            // Files that define the same kernel hold one source, built for different devices.
            if DeviceGlobal::is_file_local(&name) && old.symbols.is_disjoint(&new.symbols) {
                return Err(Error::StaticGlobal { sources: pair(), global });
            }
            let shape = |owner: &Owner| (owner.global.size, owner.global.image_scope);
            if shape(old) != shape(&new) {
                return Err(Error::GlobalTypes { sources: pair(), global });
            }
            old.symbols.extend(new.symbols);
        }
    }
    Ok(())
}

fn globals_of(source: &[(&Part<'_>, usize)]) -> Result<indexmap::IndexMap<String, Owner>> {
    let mut owners = indexmap::IndexMap::new();
    for &(part, source) in source.iter().filter(|(part, _)| part.mentions(sets::DEVICE_GLOBALS)) {
        let properties = part.properties();
        // One name stands for the part, which keeps the work linear.
        let symbol = properties.kernel_names().chain(properties.exports()).min();
        for global in properties.device_globals()? {
            let owner = owners.entry(global.name.clone());
            let owner = owner.or_insert(Owner { source, global, symbols: HashSet::default() });
            owner.symbols.extend(symbol.map(fingerprint::of));
        }
    }
    Ok(owners)
}
