//! What a release would overlook or refuse in a sound file.

use foldhash::{HashMap, HashSet};

use super::Draft;
use crate::payload::PayloadKind;
use crate::properties::sets;
use crate::sycl::State;
use crate::target::Arch;
use crate::{Release, fingerprint};

impl Draft<'_> {
    /// An import for which `release` would fail to load the file, if there is one.
    ///
    /// In the executable state, Intel's runtime builds each SPIR-V image alone.
    pub fn unlinked_import(&self, release: Release) -> Option<String> {
        let has_native = self.parts.iter().any(|part| part.kind().rivals_spirv());
        if self.state() != State::Executable || has_native && release.skips_ir_beside_native_code()
        {
            return None;
        }
        let portable = self.parts.iter().filter(|part| part.kind() == PayloadKind::Spirv);
        let mut importers = portable.filter(|part| part.metadata.mentions(sets::IMPORTS));
        importers.find_map(|part| part.properties().imports().next().map(str::to_owned))
    }

    /// The symbol of a kernel that `release` would not find on an architecture, if there is one.
    ///
    /// Once oneAPI 2025.3 has found native code for a device, it ignores all of the file's SPIR-V.
    pub fn overlooked_kernel(&self, release: Release) -> Option<(String, &Arch)> {
        let portable = self.parts.iter().filter(|part| part.kind() == PayloadKind::Spirv);
        if !release.skips_ir_beside_native_code() || portable.clone().next().is_none() {
            return None;
        }
        let mut native: HashMap<&Arch, HashSet<u64>> = HashMap::default();
        for part in self.parts.iter().filter(|part| part.kind().rivals_spirv()) {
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
