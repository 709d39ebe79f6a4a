//! Finds the imports of an executable file that will not be met.

use indexmap::IndexSet;

use super::images::spell_names;
use super::{Code, Finding};
use crate::fit::Delivery;
use crate::link::{List, missing_imports};
use crate::properties::sets;
use crate::sycl::State;
use crate::{Binary, Image};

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
    let importers = (0..images.len()).filter(|&position| is_importer(&images[position]));
    let finding = |(position, names): (usize, IndexSet<String>)| {
        let names = spell_names(names.iter().map(String::as_str))?;
        let message =
            format_args!("is executable, but nothing exports its imports for its devices: {names}");
        Some(Finding::about(Code::UnresolvedImport, images[position], message))
    };
    missing_imports(&list, importers).into_iter().filter_map(finding).collect()
}
