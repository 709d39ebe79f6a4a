//! The code from which the GPUs that were asked for would run each kernel, whatever its name.

use foldhash::HashMap;
use syclbin::ImageId;
use syclbin::fit::Delivery;
use syclbin::link::{Linker, List};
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
pub(super) fn by_gpus<'a>(
    input: &'a Input,
    scope: &Scope,
    damage: &Damage,
) -> HashMap<Place<'a>, Taken> {
    let mut taken = HashMap::<_, Taken>::default();
    if scope.gpus().next().is_none() {
        return taken;
    }
    let images = Vec::from_iter(input.binary.distinct_images());
    let list = List::new(images.iter().map(|image| image.salvage_interface()), Delivery::Checked);
    let mut holders = HashMap::<_, Vec<usize>>::default();
    for (position, (image, interface)) in images.iter().zip(list.images()).enumerate() {
        interface.damage().for_each(|error| damage.add(error));
        let (code, unit) = (image.members().iter().filter_map(|it| it.symbols()), image.unit());
        for kernel in code.flat_map(|code| code.kernels()) {
            let known = holders.entry((unit, kernel.name())).or_default();
            known.extend((known.last() != Some(&position)).then_some(position));
        }
    }
    for (value, gpu) in scope.gpus() {
        let mut linker = Linker::new(&list, Profile::typical(&gpu));
        for (&(_, symbol), holders) in &holders {
            for candidate in linker.contenders(symbol, holders.clone()) {
                let (image, fit) = (images[candidate.image].id(), &candidate.fit);
                for &member in &fit.members {
                    let taken = taken.entry((image, member, symbol)).or_default();
                    taken.is_compiled |= fit.is_jit();
                    taken.is_run |= !fit.is_jit();
                }
                if !fit.is_jit() {
                    scope.count_as_matched(value);
                }
            }
        }
    }
    taken
}
