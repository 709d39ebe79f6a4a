//! The runtime's choice of images, on generated files.

use std::collections::BTreeMap;

use arbitrary::Arbitrary;
use syclbin::Binary;
use syclbin::target::Arch;
use syclbin_runtime::select::{self, Choice, Verdict};
use syclbin_runtime::{CodeFile, DeviceInfo, ImageRef};

use super::generated;
use crate::synthetic::Program;

#[derive(Arbitrary, Debug)]
struct Case {
    device: Arch,
    /// The other architecture and the uneven modules, for [`Program::crowd`].
    crowd: Option<(Arch, u8)>,
    /// Where each module goes when they are reordered.
    places: [u8; 6],
    programs: [Program; 2],
}

/// Every kernel gets one verdict, and neither that nor its code depends on the order of files or
/// images.
pub fn selection(bytes: &[u8]) {
    let Some(Case { device, crowd, places, mut programs }) = generated(bytes) else { return };
    if let Some((other, uneven)) = crowd {
        programs.iter_mut().for_each(|program| program.crowd([&device, &other], uneven));
    }
    super::agreement(programs[0].to_bytes(), &device);
    let device = DeviceInfo::profile(&device);
    let first = choose(&programs, &device);

    programs.reverse();
    for Program { modules, .. } in &mut programs {
        let mut placed = Vec::from_iter(places.into_iter().zip(modules.drain(..)));
        placed.sort_by_key(|(place, _)| *place);
        modules.extend(placed.into_iter().map(|(_, module)| module));
    }
    assert!(choose(&programs, &device) == first, "on {}: {programs:?}", device.name());
}

/// By kernel: the verdict, then the code of its image and of those that are linked in.
type Outcome = BTreeMap<String, (Verdict, Vec<Vec<u8>>)>;

fn choose(programs: &[Program; 2], device: &DeviceInfo) -> Outcome {
    let open = |program: &Program| Binary::open(program.to_bytes()).expect("our own output");
    let files = programs.each_ref().map(|program| CodeFile::new("generated", open(program)));
    let mut outcome = Outcome::new();
    for choice in select::choose(&files, device).into_iter().filter(|choice| choice.is_kernel) {
        check_choice(&choice, device);
        let code = |image: &ImageRef| image.image().stored().to_vec();
        let mut linked = Vec::from_iter(choice.linked().iter().map(code));
        linked.sort();
        let all = choice.image.iter().map(code).chain(linked).collect();
        assert!(outcome.insert(choice.name, (choice.verdict, all)).is_none());
    }
    outcome
}

fn check_choice(choice: &Choice, device: &DeviceInfo) {
    assert!(
        choice.verdict == Verdict::Unknown
            || choice.image.is_none() == (choice.verdict == Verdict::Unusable)
    );
    assert!(choice.reasons.iter().all(|reason| !reason.to_string().is_empty()));
    let Some(chosen) = &choice.image else {
        return assert!(!choice.reasons.is_empty(), "{} is refused for no reason", choice.name);
    };
    let properties = chosen.image().properties().expect("sound properties");
    assert!(properties.kernel_names().any(|name| name == choice.name));
    for image in choice.linked().iter().chain([chosen]).map(ImageRef::image) {
        let kind = image.kind().expect("sound code");
        assert!(!kind.is_ir() || choice.verdict != Verdict::Native);
        assert!(kind.family().is_none() || kind.family() == device.arch().and_then(Arch::family));
        let aspects = image.interface().expect("sound requirements").aspects();
        assert!(aspects.into_iter().all(|aspect| device.has(aspect) != Some(false)));
    }
}
