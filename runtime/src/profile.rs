//! What an architecture's name says about its devices.

use syclbin::target::{Arch, Family};

use crate::backend::{Format, common_aspects, intel, nvidia};
use crate::{DeviceInfo, DeviceKind};

type Aspects = Vec<(&'static str, bool)>;

impl DeviceInfo {
    /// A typical device of an architecture, for [selection](crate::select) without hardware.
    /// What differs between such devices is left unknown.
    pub fn profile(arch: &Arch) -> Self {
        let mut info = Self {
            name: arch.to_string(),
            family: arch.family(),
            arch: Some(arch.clone()),
            ..Self::default()
        };
        let aspects = match arch.family() {
            Some(Family::IntelGpu) => info.describe_intel_gpu(arch),
            Some(Family::NvidiaGpu) => info.describe_nvidia_gpu(arch),
            Some(Family::AmdGpu) => info.describe_amd_gpu(arch),
            Some(Family::Cpu) => info.describe_cpu(arch),
            _ => Vec::new(),
        };
        info.aspects = common_aspects(info.kind, aspects);
        info.aspects.extend(crate::info::aspects([("usm_device_allocations", true)]));
        info
    }

    fn describe_intel_gpu(&mut self, arch: &Arch) -> Aspects {
        self.formats = vec![Format::Spirv, Format::Native];
        // A series has no IP version, but its members agree on all that follows.
        let first_member = match arch.processor() {
            "dg2" => "acm_g10".parse().ok(),
            "mtl" => "mtl_u".parse().ok(),
            "bmg" => "bmg_g21".parse().ok(),
            "ptl" => "ptl_h".parse().ok(),
            _ => None,
        };
        let arch = first_member.as_ref().unwrap_or(arch);
        let mut aspects: Aspects = intel::aspects(Some(arch)).collect();
        let is_named = !arch.processor().contains('.');
        let Some(version) = arch.ip_version().filter(|_| is_named) else { return aspects };
        let generation = (version >> 22, version >> 14 & 0xff);
        let is_wide = matches!(generation, (12, 60..=61) | (20.., _));
        self.sub_group_sizes = Some(if is_wide { vec![16, 32] } else { vec![8, 16, 32] });
        self.limit_groups_to(match generation {
            (..=11, _) => 256,
            (12, ..=10) => 512,
            _ => 1024,
        });
        self.native_bfloat16 = is_wide || matches!(generation, (12, 55..=57));
        aspects.extend([
            ("fp16", true),
            ("fp64", !matches!(generation, (11, _) | (12, ..=57))),
            ("ext_intel_esimd", true),
            ("usm_host_allocations", true),
            ("usm_shared_allocations", true),
        ]);
        if generation >= (12, 55) {
            aspects.extend(ATOMIC64);
        }
        aspects
    }

    fn describe_nvidia_gpu(&mut self, arch: &Arch) -> Aspects {
        self.formats = vec![Format::Ptx, Format::Native];
        self.sub_group_sizes = Some(vec![nvidia::WARP_SIZE]);
        self.max_work_group_size = Some(1024);
        self.max_work_item_sizes = Some([1024, 1024, 64]);
        arch.compute_capability().into_iter().flat_map(nvidia::aspects).collect()
    }

    fn describe_amd_gpu(&mut self, arch: &Arch) -> Aspects {
        self.formats = vec![Format::Native];
        let is_rdna = arch.processor().starts_with("gfx1");
        self.sub_group_sizes = Some(if is_rdna { vec![32, 64] } else { vec![64] });
        self.limit_groups_to(1024);
        // These devices are reached through liboffload, which cannot link.
        let aspects = [("fp64", true), ("ext_intel_esimd", false), ("online_linker", false)];
        aspects.into_iter().chain(ATOMIC64).collect()
    }

    /// As Intel's OpenCL CPU driver has it.
    fn describe_cpu(&mut self, arch: &Arch) -> Aspects {
        self.kind = DeviceKind::Cpu;
        self.formats = vec![Format::Spirv, Format::Native];
        self.sub_group_sizes = Some(vec![4, 8, 16, 32, 64]);
        self.limit_groups_to(8192);
        let aspects = [("fp16", true), ("fp64", true), ("ext_intel_esimd", false)];
        let named = Some(arch).filter(|arch| arch.processor() != "x86_64");
        intel::aspects(named).chain(aspects).chain(ATOMIC64).collect()
    }

    fn limit_groups_to(&mut self, size: usize) {
        self.max_work_group_size = Some(size);
        self.max_work_item_sizes = Some([size; 3]);
    }
}

const ATOMIC64: [(&str, bool); 3] =
    [("atomic64", true), ("int64_base_atomics", true), ("int64_extended_atomics", true)];
