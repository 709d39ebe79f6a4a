//! The code from which the GPUs that were asked for would run each kernel, whatever its name.

use std::cmp::Ordering;
use std::rc::Rc;

use foldhash::HashMap;
use syclbin::ImageId;
use syclbin::fit::{Delivery, Fit, fit};
use syclbin::link::LibraryRank;
use syclbin::target::Profile;

use crate::damage::Damage;
use crate::input::Input;
use crate::scope::Scope;

/// What the GPUs do with a kernel in one member. Those of a group may differ.
#[derive(Clone, Copy, Default)]
pub(super) struct Taken {
    /// Some GPU runs this machine code.
    pub(super) is_run: bool,
    /// Some GPU compiles this IR, or the SPIR-V inside this machine code.
    pub(super) is_compiled: bool,
}

/// An image, the position of a member in it, and a kernel's symbol.
pub(super) type Place<'a> = (ImageId, usize, &'a str);

/// Machine code that a GPU runs counts as a match for the `--arch` that names the GPU.
///
/// Unlike a `Linker`, this ignores imports. Another file may meet them, and the kernel's
/// figures must pass a limit then too.
pub(super) fn by_gpus<'a>(
    input: &'a Input,
    scope: &Scope,
    damage: &Damage,
) -> HashMap<Place<'a>, Taken> {
    let gpus = Vec::from_iter(scope.gpus().map(|(value, gpu)| (value, Profile::typical(&gpu))));
    if gpus.is_empty() {
        return HashMap::default();
    }
    // Where several images suit a GPU equally well, it may get any of them.
    let mut best = HashMap::<_, Vec<(_, Rc<Fit>, Place<'a>)>>::default();
    for (position, image) in input.binary.distinct_images().enumerate() {
        let (interface, members, unit) = (image.salvage_interface(), image.members(), image.unit());
        interface.damage().for_each(|error| damage.add(error));
        for (gpu, (_, profile)) in gpus.iter().enumerate() {
            let (delivery, in_library) = match LibraryRank::of(&interface, position, profile) {
                _ if !interface.is_in_library() => (Delivery::Checked, None),
                None => continue,
                rank => (Delivery::AsStored, rank),
            };
            let Ok(fit) = fit(&interface, profile, delivery).map(Rc::new) else { continue };
            for &member in &fit.members {
                for kernel in members[member].symbols().map_or(&[][..], |code| code.kernels()) {
                    let rivals = best.entry((gpu, unit, kernel.name())).or_default();
                    let rank = (in_library, fit.rank());
                    match rivals.first().map(|(rival, ..)| rank.cmp(rival)) {
                        Some(Ordering::Greater) => continue,
                        Some(Ordering::Less) => rivals.clear(),
                        Some(Ordering::Equal) | None => {}
                    }
                    rivals.push((rank, Rc::clone(&fit), (image.id(), member, kernel.name())));
                }
            }
        }
    }
    let mut taken = HashMap::<_, Taken>::default();
    for ((gpu, ..), rivals) in best {
        for (_, fit, place) in rivals {
            let taken = taken.entry(place).or_default();
            if fit.is_jit() {
                taken.is_compiled = true;
            } else {
                taken.is_run = true;
                scope.count_as_matched(gpus[gpu].0);
            }
        }
    }
    taken
}
