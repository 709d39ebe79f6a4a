//! What each release does with the images of a SYCLBIN.
//!
//! Each rule was seen in the releases that it names, on the OpenCL CPU driver. Those about machine
//! code were also seen on Level Zero, with a GPU driver that executes nothing. Nothing is known
//! of NVIDIA's and AMD's code.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::{Fault, Module, Release, linking};
use crate::Limits;
use crate::fingerprint;
use crate::fit::{self, Delivery};
use crate::payload::PayloadKind;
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
        _ => linking::fault(modules, state, release),
    };
    let skipped = || match state {
        _ if is_old => skipped_ir(modules),
        State::Executable => None,
        _ => skipped_native(modules, state, release),
    };
    in_use
        .or_else(skipped)
        .or_else(|| mixed_cpu_code(modules, state, release))
        .or_else(|| ignored_constants(modules))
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

pub(super) fn find<M: Module>(modules: &[M], mut fault: impl FnMut(&M) -> Option<Fault>) -> Found {
    modules.iter().enumerate().find_map(|(position, module)| Some((position, fault(module)?)))
}

fn unlinked(modules: &[impl Module], release: Release) -> Found {
    let builds_spirv = builds_spirv(modules, release);
    find(modules, |module| {
        let fault = match module.keys(sets::IMPORTS).into_iter().next() {
            Some(import) => Fault::Unlinked { import },
            None => module.needs_virtual_functions().then_some(Fault::UnlinkedVirtualFunctions)?,
        };
        (module.is_native() || module.is_spirv() && builds_spirv).then_some(fault)
    })
}

fn skipped_native(modules: &[impl Module], state: State, release: Release) -> Found {
    if !modules.iter().any(Module::is_native) {
        return None;
    }
    let portable = modules.iter().filter(|module| module.is_spirv()).flat_map(Module::definitions);
    let portable = HashSet::from_iter(portable.map(fingerprint::of));
    find(modules, |module| {
        if !module.is_native() || linking::is_linked_native(module, state, release) {
            return None;
        }
        let symbol =
            module.definitions().find(|name| !portable.contains(&fingerprint::of(name)))?;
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
        let is_apart = family != Some(Family::Cpu) && native.len() < Limits::ARCHS;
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

/// Once Intel's CPU driver has loaded code for an older processor, it refuses code for a newer
/// one, and the runtime loads images in no fixed order.
fn mixed_cpu_code(modules: &[impl Module], state: State, release: Release) -> Found {
    let is_for_cpus = |kind: PayloadKind| kind == PayloadKind::OpenClCpu;
    let is_loaded = state == State::Executable || release == Release::V2025_3;
    if !is_loaded || modules.iter().filter(|module| is_for_cpus(module.kind())).count() < 2 {
        return None;
    }
    let mut first = None;
    find(modules, |module| {
        let code = is_for_cpus(module.kind()).then(|| module.interface())??;
        let own = code.members().first()?.symbols()?.instruction_set()?;
        let first = *first.get_or_insert(own);
        (first != own).then_some(Fault::MixedCpuCode { instructions: [first, own] })
    })
}

fn ignored_constants(modules: &[impl Module]) -> Found {
    find(modules, |module| {
        let has_values = module.is_spirv() && module.mentions(sets::SPEC_SET_VALUES);
        let properties = has_values.then(|| module.properties())?;
        let (saved, defaults) =
            (properties.spec_set_values().ok()??, properties.spec_defaults().ok()??);
        (saved != defaults).then_some(Fault::IgnoredConstants)
    })
}
