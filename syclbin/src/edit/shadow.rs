//! Kernels that a release would overlook in a sound file.

use foldhash::{HashMap, HashSet};

use super::{Draft, Part};
use crate::payload::PayloadKind;
use crate::target::{Arch, Family};
use crate::{Release, fingerprint};

impl Draft<'_> {
    /// The symbol of a kernel that `release` would not find on an architecture, if there is one.
    ///
    /// Once oneAPI 2025.3 has found native code for a device, it ignores all of the file's SPIR-V.
    pub fn overlooked_kernel(&self, release: Release) -> Option<(String, &Arch)> {
        let is_rival =
            |part: &&Part<'_>| matches!(part.kind().family(), Some(Family::Cpu | Family::IntelGpu));
        let portable = self.parts.iter().filter(|part| part.kind() == PayloadKind::Spirv);
        if release != Release::V2025_3 || portable.clone().next().is_none() {
            return None;
        }
        let mut native: HashMap<&Arch, HashSet<u64>> = HashMap::default();
        for part in self.parts.iter().filter(is_rival) {
            let kernels = Vec::from_iter(part.properties().kernel_names().map(fingerprint::of));
            for arch in part.archs().iter().take(fingerprint::MAX_ARCHS) {
                native.entry(arch).or_default().extend(&kernels);
            }
        }
        let mut native = Vec::from_iter(native);
        native.sort_unstable_by_key(|(arch, _)| *arch);
        let mut seen = HashSet::default();
        portable.take_while(|_| !native.is_empty()).find_map(|part| {
            part.properties().kernel_names().find_map(|kernel| {
                let print = Some(fingerprint::of(kernel)).filter(|&print| seen.insert(print))?;
                let (arch, _) = native.iter().find(|(_, kernels)| !kernels.contains(&print))?;
                Some((kernel.to_owned(), *arch))
            })
        })
    }
}
