//! The imports that no image meets, on the devices that the importing code is for.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::{Cause, Linker, List};
use crate::target::{Arch, Profile};

/// Each device costs a pass over the imports. Real files have a few dozen at most.
const MOST_DEVICES: usize = 128;

/// The missing symbols by the position of the image that needs them, for the images at `importers`
/// and all that they reach.
pub(crate) fn missing_imports(
    list: &List<'_>,
    importers: impl Iterator<Item = usize>,
) -> BTreeMap<usize, IndexSet<String>> {
    let mut linkers: HashMap<Option<Arch>, Linker<'_, &List<'_>>> = HashMap::default();
    let mut missing: BTreeMap<usize, IndexSet<String>> = BTreeMap::new();
    for position in importers {
        let interface = &list.images()[position];
        let named = interface.archs().iter().map(|arch| Some(arch.devices().swap_remove(0)));
        let is_portable = interface.labelled_members().any(|(_, archs)| archs.is_empty());
        for device in named.chain(is_portable.then_some(None)) {
            if linkers.len() >= MOST_DEVICES && !linkers.contains_key(&device) {
                continue;
            }
            let profile = || device.as_ref().map_or_else(Profile::portable, Profile::typical);
            let linker =
                linkers.entry(device.clone()).or_insert_with(|| Linker::new(list, profile()));
            let Ok(importer) = linker.judge(&position) else { continue };
            if let Err(Cause::Missing { symbols, needed_by, .. }) = linker.link(&importer)
                && (needed_by == position || !missing.contains_key(&needed_by))
            {
                missing.entry(needed_by).or_default().extend(symbols.iter().cloned());
            }
        }
    }
    missing
}
