//! What each release does when it links the images of a SYCLBIN, which it does all at once.

use foldhash::{HashMap, HashSet};

use super::rules::find;
use super::{Fault, Found, Module, Release};
use crate::fingerprint;
use crate::properties::sets;
use crate::sycl::State;
use crate::target::Family;

/// The requirements of which a link takes the union. All others must be equal.
const UNITED: [&str; 4] = ["aspects", "joint_matrix", "joint_matrix_mad", "compile_target"];

/// An import that nothing here exports is no fault, as other files may join the link.
pub(super) fn fault(modules: &[impl Module], state: State, release: Release) -> Found {
    let mut portable = HashSet::default();
    let among_spirv = find(modules, |module| {
        if module.is_native() && release == Release::V2025_3 {
            return Some(Fault::LinkedNative);
        }
        let mut symbols = module.is_spirv().then(|| module.definitions())?;
        let symbol = symbols.find(|symbol| !portable.insert(fingerprint::of(symbol)))?;
        Some(Fault::DefinedTwice { symbol })
    });
    among_spirv.or_else(|| disagreement(modules, release)).or_else(|| {
        find(modules, |module| {
            let is_linked = is_linked_native(module, state, release);
            let mut kernels = is_linked.then(|| module.keys(sets::KERNEL_NAMES))?.into_iter();
            let symbol = kernels.find(|kernel| portable.contains(&fingerprint::of(kernel)))?;
            Some(Fault::DefinedTwice { symbol })
        })
    })
}

/// From oneAPI 2026.2, a link takes Intel GPU code that imports, or that only exports.
pub(super) fn is_linked_native(module: &impl Module, state: State, release: Release) -> bool {
    (state == State::Object && release >= Release::V2026_2)
        && module.kind().family() == Some(Family::IntelGpu)
        && (module.has_imports() || module.keys(sets::KERNEL_NAMES).is_empty())
}

fn disagreement(modules: &[impl Module], release: Release) -> Found {
    let mut values = HashMap::default();
    find(modules, |module| {
        let properties = module.is_spirv().then(|| module.properties())?;
        let masks = properties.set(sets::DEVICELIB_MASK).filter(|_| release == Release::V2025_3);
        let needs = properties.set(sets::REQUIREMENTS).filter(|it| !UNITED.contains(&it.key()));
        let differing = needs.chain(masks).find(|property| {
            let value = property.value().to_string();
            *values.entry(property.key().to_owned()).or_insert_with(|| value.clone()) != value
        })?;
        Some(Fault::Unmergeable { property: differing.key().to_owned() })
    })
}
