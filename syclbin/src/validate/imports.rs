//! Finds the imports of an executable file that will not be met.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::images::spell_names;
use super::{Code, Finding};
use crate::fit::Delivery;
use crate::link::{Cause, Linker, List};
use crate::properties::sets;
use crate::sycl::State;
use crate::target::{Arch, Profile};
use crate::{Binary, Image};

/// Each device costs a pass over the imports. Real files have a few dozen at most.
const MOST_DEVICES: usize = 128;

fn is_executable(image: &Image<'_>) -> bool {
    image.state() == Ok(Some(State::Executable))
}

/// One finding for each executable image that `select` would find an import missing for, on a
/// device that its code is for.
pub(crate) fn unresolved(binary: &Binary<'_>) -> Vec<Finding> {
    let is_importer = |image: &Image<'_>| is_executable(image) && image.may_import();
    if !binary.distinct_images().any(|image| is_importer(&image)) {
        return Vec::new();
    }
    let is_linked = |image: &Image<'_>| {
        let mentions = |set| image.property_text().mentions(set);
        image.may_import() || mentions(sets::EXPORTS) || mentions(sets::VIRTUAL_FUNCTIONS)
    };
    let images = Vec::from_iter(binary.distinct_images().filter(is_linked));
    let list = List::new(images.iter().map(Image::salvage_interface), Delivery::Checked);
    let mut linkers: HashMap<Option<Arch>, Linker<'_, &List<'_>>> = HashMap::default();
    let mut missing: BTreeMap<usize, IndexSet<String>> = BTreeMap::new();
    for position in (0..images.len()).filter(|&position| is_importer(&images[position])) {
        let interface = &list.images()[position];
        let named = interface.archs().iter().map(|arch| Some(arch.devices().swap_remove(0)));
        let is_portable = interface.labelled_members().any(|(_, archs)| archs.is_empty());
        for device in named.chain(is_portable.then_some(None)) {
            if linkers.len() >= MOST_DEVICES && !linkers.contains_key(&device) {
                continue;
            }
            let profile = || device.as_ref().map_or_else(Profile::portable, Profile::typical);
            let linker =
                linkers.entry(device.clone()).or_insert_with(|| Linker::new(&list, profile()));
            let Ok(importer) = linker.judge(&position) else { continue };
            if let Err(Cause::Missing { symbols, needed_by, .. }) = linker.link(&importer)
                && (needed_by == position || !missing.contains_key(&needed_by))
            {
                missing.entry(needed_by).or_default().extend(symbols.iter().cloned());
            }
        }
    }
    let finding = |(position, names): (usize, IndexSet<String>)| {
        let names = spell_names(names.iter().map(String::as_str))?;
        let message =
            format_args!("is executable, but nothing exports its imports for its devices: {names}");
        Some(Finding::about(Code::UnresolvedImport, images[position], message))
    };
    missing.into_iter().filter_map(finding).collect()
}
