//! Finds the imports of an executable file that will not be met.

use foldhash::HashMap;

use super::images::spell_names;
use super::{Code, Finding};
use crate::properties::sets;
use crate::sycl::State;
use crate::target::Arch;
use crate::{Binary, Image};

/// A set of a file's architectures, so that a name costs the same however many there are.
type Targets = u128;

/// Portable code can be built for any importer, and may have to run anywhere.
const ANYWHERE: Targets = Targets::MAX;

/// Gives each architecture a bit. All past the 127th share one.
#[derive(Default)]
struct TargetBits(HashMap<Arch, usize>);

impl TargetBits {
    fn of(&mut self, image: Image<'_>) -> Targets {
        let bits = image.archs().unwrap_or_default().into_iter().map(|arch| {
            let next = self.0.len().min(Targets::BITS as usize - 1);
            1 << *self.0.entry(arch).or_insert(next)
        });
        bits.reduce(|all, bit| all | bit).unwrap_or(ANYWHERE)
    }
}

fn is_executable(image: &Image<'_>) -> bool {
    image.state() == Ok(Some(State::Executable))
}

/// One finding for each executable image whose imports no image for its targets exports.
pub(super) fn unresolved(binary: &Binary<'_>) -> Vec<Finding> {
    let with = |set: &'static str| {
        let candidates =
            binary.distinct_images().filter(move |image| image.property_text().mentions(set));
        candidates.filter_map(|image| Some((image, image.properties().ok()?)))
    };
    let mut importers = with(sets::IMPORTS).filter(|(image, _)| is_executable(image)).peekable();
    if importers.peek().is_none() {
        return Vec::new();
    }
    let mut bits = TargetBits::default();
    let mut exported: HashMap<String, Targets> = HashMap::default();
    for (image, properties) in with(sets::EXPORTS) {
        let targets = bits.of(image);
        for name in properties.exports() {
            *exported.entry(name.to_owned()).or_default() |= targets;
        }
    }
    let findings = importers.filter_map(|(image, properties)| {
        let needed = bits.of(image);
        let is_missing = |name: &&str| exported.get(*name).is_none_or(|has| needed & !has != 0);
        let names = spell_names(properties.imports().filter(is_missing))?;
        let message = format_args!("is executable, but nothing exports its imports: {names}");
        Some(Finding::about(Code::UnresolvedImport, image, message))
    });
    findings.collect()
}
