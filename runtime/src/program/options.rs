//! The compiler options that an image's properties call for.

use std::env;

use syclbin::properties::BuildHints;
use syclbin::target::Family;

use crate::select::Pick;
use crate::{Backend, DeviceInfo};

/// The options for a SPIR-V image. As in Intel's runtime, one environment variable replaces them
/// and another adds to them.
pub(super) fn for_spirv(pick: &Pick, device: &DeviceInfo) -> String {
    if device.backend == Some(Backend::Offload) {
        return pick.image.file().options().to_owned();
    }
    let labelled = pick.image.image().labels().ok().and_then(|labels| labels.compile_options);
    let own = env::var("SYCL_PROGRAM_COMPILE_OPTIONS").unwrap_or_else(|_| {
        let labelled = labelled.iter().flat_map(|options| options.split_whitespace());
        // These are addressed to the SYCL runtime, and no driver knows them.
        let labelled = labelled.filter(|option| !option.starts_with("-ftarget-"));
        labelled.chain(hinted(pick.interface.hints(), device)).collect::<Vec<_>>().join(" ")
    });
    let appended = env::var("SYCL_PROGRAM_APPEND_COMPILE_OPTIONS").unwrap_or_default();
    let parts = [&own, pick.image.file().options(), &appended];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

fn hinted<'a>(hints: &BuildHints, device: &DeviceInfo) -> impl Iterator<Item = &'a str> + use<'a> {
    let is_level_zero = device.backend == Some(Backend::LevelZero);
    let mode = match hints.opt_level {
        _ if hints.esimd => Some("-vc-codegen -disable-finalizer-msg"),
        Some(0) if is_level_zero => Some("-ze-opt-disable"),
        Some(0) => Some("-cl-opt-disable"),
        Some(1..=3) if is_level_zero => Some("-ze-opt-level=2"),
        _ => None,
    };
    // The CPU driver refuses these.
    let registers = match hints.register_file_size {
        _ if device.profile.family != Some(Family::IntelGpu) => None,
        Some(256) if hints.esimd => Some("-doubleGRF"),
        Some(256) => Some("-ze-opt-large-register-file"),
        Some(512) => Some("-ze-opt-register-file-size=512"),
        Some(0) => Some("-ze-intel-enable-auto-large-GRF-mode"),
        _ => None,
    };
    mode.into_iter().chain(registers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(backend: Backend, arch: &str, change: impl FnOnce(&mut BuildHints)) -> String {
        let mut hints = BuildHints::default();
        change(&mut hints);
        let mut device = DeviceInfo::profile(&arch.parse().unwrap());
        device.backend = Some(backend);
        hinted(&hints, &device).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_backend_spells_the_optimization_level_its_own_way() {
        let level = |backend, level| options(backend, "pvc", |h| h.opt_level = Some(level));
        assert_eq!(level(Backend::OpenCl, 0), "-cl-opt-disable");
        assert_eq!(level(Backend::OpenCl, 2), "");
        assert_eq!(level(Backend::LevelZero, 0), "-ze-opt-disable");
        assert_eq!(level(Backend::LevelZero, 3), "-ze-opt-level=2");
    }

    #[test]
    fn only_intel_gpus_are_told_the_register_file_size() {
        let large = |arch| options(Backend::OpenCl, arch, |h| h.register_file_size = Some(256));
        assert_eq!(large("pvc"), "-ze-opt-large-register-file");
        assert_eq!(large("x86_64"), "");
    }

    #[test]
    fn explicit_simd_replaces_the_optimization_level() {
        let esimd = options(Backend::LevelZero, "pvc", |hints| {
            (hints.esimd, hints.opt_level, hints.register_file_size) = (true, Some(0), Some(256));
        });
        assert_eq!(esimd, "-vc-codegen -disable-finalizer-msg -doubleGRF");
    }
}
