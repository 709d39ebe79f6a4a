//! Which of several devices suits some files best.

use std::cmp::Reverse;

use syclbin::interface::SymbolKind;
use syclbin::target::Family;

use super::{Inventory, Planner};
use crate::{CodeFile, DeviceInfo, DeviceKind};

/// The position of the device that can run `kernel`, or else the most kernels.
pub(crate) fn best_device<'a>(
    files: &[CodeFile],
    kernel: Option<&str>,
    devices: impl ExactSizeIterator<Item = &'a DeviceInfo>,
) -> Option<usize> {
    if devices.len() == 1 {
        return Some(0);
    }
    let inventory = Inventory::of(files);
    let wanted = kernel.and_then(|name| inventory.resolve(SymbolKind::Kernel, name, &[]).ok());
    let kernels: Vec<&str> = match &wanted {
        Some(symbol) => vec![symbol],
        None => inventory.names(SymbolKind::Kernel).into_iter().collect(),
    };
    let rank = |device: &DeviceInfo| {
        let mut planner = Planner::new(&inventory, device);
        let usable = kernels.iter().filter(|name| planner.link_kernel(name).0.is_some()).count();
        let kinds = [DeviceKind::Gpu, DeviceKind::Cpu, DeviceKind::Accelerator];
        // liboffload lists its platforms in any order.
        let families = [Family::IntelGpu, Family::NvidiaGpu, Family::AmdGpu].map(Some);
        (
            usable == 0,
            device.cannot_launch.is_some(),
            Reverse(usable),
            kinds.iter().position(|kind| *kind == device.kind),
            device.backend,
            families
                .iter()
                .position(|family| *family == device.profile.family)
                .unwrap_or(families.len()),
        )
    };
    devices.enumerate().min_by_key(|(_, device)| rank(device)).map(|(position, _)| position)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Backend;

    fn device(backend: Backend, arch: &str) -> DeviceInfo {
        DeviceInfo { backend: Some(backend), ..DeviceInfo::profile(&arch.parse().unwrap()) }
    }

    fn best(files: &[CodeFile], devices: &[DeviceInfo]) -> String {
        devices[best_device(files, None, devices.iter()).unwrap()].name.clone()
    }

    #[test]
    fn liboffload_prefers_level_zero_then_cuda_then_amd_in_any_order() {
        let mut devices =
            ["gfx90a", "sm_90", "pvc", "x86_64"].map(|arch| device(Backend::Offload, arch));
        for _ in 0..devices.len() {
            devices.rotate_left(1);
            assert_eq!(best(&[], &devices), "pvc");
            let others = Vec::from_iter(devices.iter().filter(|d| d.name != "pvc").cloned());
            assert_eq!(best(&[], &others), "sm_90");
        }
    }

    #[test]
    fn a_device_that_cannot_launch_comes_last() {
        let mut devices = [device(Backend::Offload, "pvc"), device(Backend::Offload, "gfx90a")];
        devices[0].cannot_launch = Some("no argument sizes".to_owned());
        assert_eq!(best(&[], &devices), "gfx90a");
    }

    #[test]
    fn the_default_device_is_one_that_can_run_the_file() {
        let ptx = |target: &str| {
            let text = format!(".version 8.0\n.target {target}\n.entry k() {{}}");
            [CodeFile::from_bytes("ptx", text).unwrap()]
        };
        let devices = [
            device(Backend::LevelZero, "pvc"),
            device(Backend::Cuda, "sm_80"),
            device(Backend::Cuda, "sm_90"),
        ];
        assert_eq!(best(&ptx("sm_70"), &devices), "sm_80");
        assert_eq!(best(&ptx("sm_90"), &devices), "sm_90");
    }
}
