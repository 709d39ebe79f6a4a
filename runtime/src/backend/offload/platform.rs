//! What follows from the driver behind a device.

use syclbin::properties::Aspect;
use syclbin::target::{Family, Profile};

use super::{BACKEND, sys};
use crate::backend::with_aspects;
use crate::{DeviceInfo, DeviceKind};

/// In the order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Platform {
    LevelZero,
    Cuda,
    Amd,
}

impl Platform {
    /// Nothing for the host, which stands for the process's memory and runs no SYCL code.
    pub(super) fn of(backend: u32) -> Option<Self> {
        match backend {
            sys::OL_PLATFORM_BACKEND_LEVEL_ZERO => Some(Self::LevelZero),
            sys::OL_PLATFORM_BACKEND_CUDA => Some(Self::Cuda),
            sys::OL_PLATFORM_BACKEND_AMDGPU => Some(Self::Amd),
            _ => None,
        }
    }

    /// What holds for all of its devices. Other aspects stay unknown: the library's answers on
    /// floating-point types are constants, which deny `fp16` to every GPU.
    pub(super) fn describe(self, kind: DeviceKind) -> DeviceInfo {
        let known = match self {
            Self::LevelZero => Profile::of_family(Some(Family::IntelGpu), None),
            Self::Cuda => Profile::of_family(Some(Family::NvidiaGpu), None),
            Self::Amd => Profile {
                code_object_versions: Some(5..=6),
                ..Profile::of_family(Some(Family::AmdGpu), None)
            },
        };
        let facts = [
            (Aspect::USM_DEVICE_ALLOCATIONS, true),
            (Aspect::USM_HOST_ALLOCATIONS, true),
            (Aspect::USM_SHARED_ALLOCATIONS, true),
            (Aspect::ONLINE_LINKER, false),
        ];
        DeviceInfo {
            backend: Some(BACKEND),
            kind,
            profile: with_aspects(known, kind, facts),
            ..DeviceInfo::default()
        }
    }
}

/// The devices that run kernels, best platform first, from each one's `ol_platform_backend_t`.
pub(super) fn in_order<Device>(listed: Vec<(u32, Device)>) -> Vec<(Platform, Device)> {
    let known = |(backend, device)| Some((Platform::of(backend)?, device));
    let mut devices: Vec<_> = listed.into_iter().filter_map(known).collect();
    devices.sort_by_key(|(platform, _)| *platform);
    devices
}

#[cfg(test)]
mod tests {
    use syclbin::target::CodeFormat;

    use super::*;

    #[test]
    fn level_zero_leads_then_cuda_then_amd_in_any_listing() {
        let mut listed = vec![
            (sys::OL_PLATFORM_BACKEND_AMDGPU, "amd"),
            (sys::OL_PLATFORM_BACKEND_HOST, "host"),
            (sys::OL_PLATFORM_BACKEND_CUDA, "nvidia"),
            (sys::OL_PLATFORM_BACKEND_LEVEL_ZERO, "intel"),
        ];
        for _ in 0..listed.len() {
            listed.rotate_left(1);
            for listed in [listed.clone(), listed.iter().rev().copied().collect()] {
                let names: Vec<_> = in_order(listed).into_iter().map(|(_, name)| name).collect();
                assert_eq!(names, ["intel", "nvidia", "amd"]);
            }
        }
    }

    #[test]
    fn one_platform_keeps_its_order() {
        let cuda = sys::OL_PLATFORM_BACKEND_CUDA;
        let devices = in_order(vec![(cuda, 'b'), (cuda, 'a')]);
        assert_eq!(devices, [(Platform::Cuda, 'b'), (Platform::Cuda, 'a')]);
    }

    #[test]
    fn the_platform_decides_which_code_a_device_gets() {
        let takes = |platform: Platform| {
            let info = platform.describe(DeviceKind::Gpu);
            (info.profile.family.unwrap(), info.profile.formats)
        };
        assert_eq!(
            takes(Platform::LevelZero),
            (Family::IntelGpu, vec![CodeFormat::Spirv, CodeFormat::Native])
        );
        assert_eq!(
            takes(Platform::Cuda),
            (Family::NvidiaGpu, vec![CodeFormat::Ptx, CodeFormat::Native])
        );
        assert_eq!(takes(Platform::Amd), (Family::AmdGpu, vec![CodeFormat::Native]));
    }
}
