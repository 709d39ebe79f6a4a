//! What each release does with the images of a SYCLBIN.
//!
//! Each rule was seen in the releases that it names, on the OpenCL CPU driver. Those about machine
//! code were also seen on Level Zero, with a GPU driver that executes nothing. Nothing is known
//! of NVIDIA's and AMD's code.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::{Fault, Module, Release};
use crate::fingerprint;
use crate::fit::{self, Delivery};
use crate::properties::sets;
use crate::sycl::State;
use crate::target::{Arch, Family, Profile};

/// A fault, and the position of a module that has it.
pub(crate) type Found = Option<(usize, Fault)>;

/// Why `release` would fail to load, build or link the modules, or would lose a kernel.
pub(crate) fn loading_fault(modules: &[impl Module], state: State, release: Release) -> Found {
    let is_old = release == Release::V2025_3;
    let in_use = match state {
        State::Executable => unlinked(modules, release),
        // A caller who finds that it does not build alone can compile and link it.
        State::Input if unlinked(modules, release).is_none() => None,
        _ => link_fault(modules, state, release),
    };
    let skipped = || match state {
        _ if is_old => skipped_ir(modules),
        State::Executable => None,
        _ => skipped_native(modules, state, release),
    };
    in_use.or_else(skipped).or_else(|| ignored_constants(modules, release))
}

/// The first of `modules` with a device global that lives behind a pointer. No release sets it.
pub(crate) fn null_global<'m>(modules: impl Iterator<Item = &'m (impl Module + 'm)>) -> Found {
    let mut listing =
        modules.enumerate().filter(|(_, module)| module.mentions(sets::DEVICE_GLOBALS));
    listing.find_map(|(position, module)| {
        let globals = module.properties().device_globals().ok()?;
        let global = globals.into_iter().find(|global| !global.image_scope)?;
        Some((position, Fault::NullGlobal { name: global.name }))
    })
}

/// Whether `release` builds the SPIR-V of an executable file, on a device that has native code.
pub(crate) fn builds_spirv(modules: &[impl Module], release: Release) -> bool {
    release != Release::V2025_3 || !modules.iter().any(Module::is_native)
}

fn find<M: Module>(modules: &[M], mut fault: impl FnMut(&M) -> Option<Fault>) -> Found {
    modules.iter().enumerate().find_map(|(position, module)| Some((position, fault(module)?)))
}

fn unlinked(modules: &[impl Module], release: Release) -> Found {
    let builds_spirv = builds_spirv(modules, release);
    find(modules, |module| {
        let import = module.first_import()?;
        (module.is_native() || module.is_spirv() && builds_spirv)
            .then_some(Fault::Unlinked { import })
    })
}

/// An import that nothing here exports is no fault, as other files may join the link.
fn link_fault(modules: &[impl Module], state: State, release: Release) -> Found {
    let mut portable = HashSet::default();
    let among_spirv = find(modules, |module| {
        if module.is_native() && release == Release::V2025_3 {
            return Some(Fault::LinkedNative);
        }
        let mut symbols = module.is_spirv().then(|| definitions(module))?;
        let symbol = symbols.find(|symbol| !portable.insert(fingerprint::of(symbol)))?;
        Some(Fault::DefinedTwice { symbol })
    });
    among_spirv.or_else(|| {
        find(modules, |module| {
            let is_linked = is_linked_native(module, state, release);
            let mut kernels = is_linked.then(|| module.keys(sets::KERNEL_NAMES))?.into_iter();
            let symbol = kernels.find(|kernel| portable.contains(&fingerprint::of(kernel)))?;
            Some(Fault::DefinedTwice { symbol })
        })
    })
}

/// From oneAPI 2026.2, a link takes Intel GPU code that imports, or that only exports.
fn is_linked_native(module: &impl Module, state: State, release: Release) -> bool {
    (state == State::Object && release >= Release::V2026_2)
        && module.kind().family() == Some(Family::IntelGpu)
        && (module.first_import().is_some() || module.keys(sets::KERNEL_NAMES).is_empty())
}

fn definitions(module: &impl Module) -> impl Iterator<Item = String> {
    module.keys(sets::KERNEL_NAMES).into_iter().chain(module.keys(sets::EXPORTS))
}

fn skipped_native(modules: &[impl Module], state: State, release: Release) -> Found {
    if !modules.iter().any(Module::is_native) {
        return None;
    }
    let portable = modules.iter().filter(|module| module.is_spirv()).flat_map(definitions);
    let portable = HashSet::from_iter(portable.map(fingerprint::of));
    find(modules, |module| {
        if !module.is_native() || is_linked_native(module, state, release) {
            return None;
        }
        let symbol = definitions(module).find(|name| !portable.contains(&fingerprint::of(name)))?;
        Some(Fault::SkippedNative { symbol, state })
    })
}

/// The devices that take some machine code: one architecture's, or a whole family's.
type Devices = (Option<Family>, Option<Arch>);

fn skipped_ir(modules: &[impl Module]) -> Found {
    if !modules.iter().any(Module::is_spirv) {
        return None;
    }
    let mut native: IndexMap<Devices, HashSet<u64>> = IndexMap::new();
    for module in modules.iter().filter(|module| module.is_native()) {
        let family = module.kind().family();
        let is_apart = family != Some(Family::Cpu) && native.len() < fingerprint::MAX_ARCHS;
        let kernels = native.entry((family, module.compile_target().filter(|_| is_apart)));
        kernels.or_default().extend(module.keys(sets::KERNEL_NAMES).iter().map(fingerprint::of));
    }
    if native.is_empty() {
        return None;
    }
    find(modules, |module| {
        let kernels = module.is_spirv().then(|| module.keys(sets::KERNEL_NAMES))?;
        let mut runs = HashMap::default();
        kernels.into_iter().find_map(|kernel| {
            let print = fingerprint::of(&kernel);
            let has =
                |devices: &Devices| native.get(devices).is_some_and(|all| all.contains(&print));
            let (family, arch) = native.keys().find(|&devices| {
                !has(devices)
                    && !has(&(devices.0, None))
                    && *runs.entry(devices).or_insert_with(|| could_run(module, devices))
            })?;
            let device = match (arch, family) {
                (Some(arch), _) => arch.to_string(),
                (None, Some(Family::Cpu)) => "a CPU".to_owned(),
                (None, _) => "an Intel GPU".to_owned(),
            };
            Some(Fault::SkippedIr { kernel, device })
        })
    })
}

/// A kernel that a device could not run anyway is not lost there.
fn could_run(module: &impl Module, (family, arch): &Devices) -> bool {
    let device = arch.as_ref().map_or_else(|| Profile::of_family(*family, None), Profile::typical);
    module.interface().is_none_or(|code| fit::fit(&code, &device, Delivery::Checked).is_ok())
}

fn ignored_constants(modules: &[impl Module], release: Release) -> Found {
    if release.reads_saved_constants() {
        return None;
    }
    find(modules, |module| {
        let properties = module.mentions(sets::SPEC_SET_VALUES).then(|| module.properties())?;
        let (saved, defaults) =
            (properties.spec_set_values().ok()??, properties.spec_defaults().ok()??);
        (saved != defaults).then_some(Fault::IgnoredConstants)
    })
}
