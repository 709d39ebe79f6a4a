//! Adds machine code to a library, in the form that Intel's runtime picks up.
//!
//! That runtime prefers any machine code of a device's family to SPIR-V, and never falls back. So
//! GPU code goes into one ocloc archive with the SPIR-V, from which the driver serves other GPUs.

mod plan;
mod task;

use indexmap::IndexMap;

use self::task::Placement;
pub use self::task::{Obstacle, Task, Tasks};
use super::Rewrite;
use crate::edit::model::COMPILE_TARGET;
use crate::edit::operations::Survey;
use crate::edit::{Part, Result};
use crate::fit::Verdict;
use crate::options::{Api, Driver};
use crate::properties::sets;
use crate::target::{Arch, Family};

impl<'a> Rewrite<'a> {
    /// Adds the machine code that a driver or ocloc has made for each of these [`tasks`](Self::tasks).
    ///
    /// # Errors
    /// Intel's runtime could not load the code, or would serve some GPU worse with it. Nothing has
    /// changed then.
    pub fn add_native(
        &mut self,
        built: impl IntoIterator<Item = (Task<'a>, Vec<u8>)>,
    ) -> Result<()> {
        let mut parts = self.parts.clone();
        let mut archives = IndexMap::<_, (Task<'a>, Vec<_>)>::new();
        let mut is_for_gpus = false;
        for (task, code) in built {
            task.check(&code)?;
            is_for_gpus |= task.placement != Placement::Cpu;
            let member = (task.arch.clone(), code);
            match task.placement {
                Placement::Cpu | Placement::Labelled => parts.push(twin(&task, member.1)?),
                Placement::NewArchive | Placement::OwnArchive => {
                    let key = (task.image.id(), task.part.is_built(), task.placement);
                    archives.entry(key).or_insert((task, Vec::new())).1.push(member);
                }
            }
        }
        let key =
            |part: &Part<'_>| (part.image().map(|it| it.id()), part.is_built(), part.archs.clone());
        let positions = IndexMap::<_, _>::from_iter(self.parts.iter().map(key).zip(0..));
        for (task, members) in archives.into_values() {
            let any_gpu = Driver::new(Api::OpenCl, None).of_family(Some(Family::IntelGpu));
            let mut part = match task.placement {
                Placement::NewArchive => twin(&task, task.spirv()?.into_owned())?,
                _ => task.part.clone(),
            };
            part.add_members(members, task.options(any_gpu)?)?;
            match positions
                .get(&key(&task.part))
                .filter(|_| task.placement == Placement::OwnArchive)
            {
                Some(&position) => parts[position] = part,
                None => parts.push(part),
            }
        }
        if is_for_gpus {
            Survey::of_library(&parts)?.check_no_worse(
                &Survey::of_library(&self.parts)?,
                Arch::intel_gpus(),
                |_| true,
                Verdict::Unusable,
            )?;
        }
        self.parts = parts;
        Ok(())
    }
}

/// A part for `code` that has the properties of the task's image, as far as they still hold.
fn twin<'a>(task: &Task<'a>, code: Vec<u8>) -> Result<Part<'a>> {
    let mut part = task.part.built(code, Some(task.arch.clone()), true, [])?;
    let globals = part.properties().device_globals()?;
    part.edit_properties(|all| {
        // Its kernels do not use these, and the host must not reach for them here.
        for global in globals.iter().filter(|global| global.image_scope) {
            all.remove(sets::DEVICE_GLOBALS, &global.name);
        }
        if task.placement == Placement::Labelled {
            all.put(sets::REQUIREMENTS, COMPILE_TARGET, &*task.arch.long_name());
        }
    })?;
    Ok(part.beside(Some(task.image)))
}
