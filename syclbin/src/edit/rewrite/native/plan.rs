//! Finds the images that a device would compile, and where their machine code can go.

use foldhash::HashSet;

use super::task::{Obstacle, Placement, Task, Tasks};
use crate::Image;
use crate::edit::operations::Survey;
use crate::edit::writers::elf::refusal;
use crate::edit::{Result, Rewrite};
use crate::interface::Interface;
use crate::link::Closure;
use crate::options::BuildOptions;
use crate::payload::spirv;
use crate::properties::sets;
use crate::target::{Family, Profile};

impl<'a> Rewrite<'a> {
    /// What a device would compile when the library runs, and which of that can be compiled now.
    ///
    /// # Errors
    /// The file has no images for Intel's runtime, or the device is no Intel GPU or x86-64 CPU.
    pub fn tasks(&self, device: &Profile) -> Result<Tasks<'a>> {
        let library = self.library("precompiled")?;
        let (Some(Family::IntelGpu | Family::Cpu), Some(arch)) = (device.family, &device.arch)
        else {
            return Err(refusal("code can be added only for known Intel GPUs and x86-64 CPUs"));
        };
        let plain =
            HashSet::from_iter(library.registered().filter_map(|slot| Some(slot.image()?.id())));
        let survey = Survey::of_library(&self.parts)?;
        let (mut linker, mut tasks) = (survey.linker(device.clone()), Tasks::default());
        let mut seen = HashSet::default();
        for (kernel, holders) in survey.holders.iter().filter(|(_, all)| survey.is_sycl[all[0]]) {
            let Some(linked) = survey.choose(&mut linker, kernel) else {
                // Another library may export what it lacks.
                let imports = |part: &&usize| {
                    survey.interface(**part).imports().next().is_some()
                        && linker.judge(part).is_ok()
                };
                match holders.iter().find(imports).and_then(|&part| self.parts[part].image()) {
                    Some(image) => tasks
                        .left
                        .extend(seen.insert(image.id()).then_some((image.id(), Obstacle::Imports))),
                    None => tasks.unusable.push(kernel.1.to_string()),
                }
                continue;
            };
            let part = &self.parts[linked.root.image];
            let is_new = |it: &Image<'_>| plain.contains(&it.id()) && seen.insert(it.id());
            let Some(image) = part.image().filter(|_| linked.root.fit.is_jit()).filter(is_new)
            else {
                continue;
            };
            let mut closure = Closure::default();
            linker.graph().collect(linked.node, &mut closure);
            let others = Vec::from_iter(closure.images[1..].iter().map(|it| it.image));
            let options = BuildOptions::of(image, &image.properties()?)?;
            let differs_by_gpu = !others.is_empty() || options.differ_by_gpu();
            let placement = placement(&survey, linked.root.image, device, differs_by_gpu);
            let mut task =
                Task { part: part.clone(), image, arch: arch.clone(), linked: None, placement };
            match self.prepare(&mut task, &survey, linked.root.image, &others)? {
                Some(obstacle) => tasks.left.push((image.id(), obstacle)),
                None => tasks.ready.push(task),
            }
        }
        Ok(tasks)
    }

    /// Links the `others` into a task's code, unless something stands in its way.
    fn prepare(
        &self,
        task: &mut Task<'_>,
        survey: &Survey<'_>,
        root: usize,
        others: &[usize],
    ) -> Result<Option<Obstacle>> {
        if let Some(obstacle) = obstacle(survey.interface(root), &task.spirv()?, task.placement) {
            return Ok(Some(obstacle));
        }
        let is_library = |part: usize| survey.interface(part).bfloat16_library().is_some();
        task.linked = match *others {
            [] => return Ok(None),
            [only] if is_library(only) && task.placement != Placement::OwnArchive => {
                spirv::link(&task.spirv()?, &self.parts[only].code()?)
            }
            _ => None,
        };
        Ok(task.linked.is_none().then_some(Obstacle::Imports))
    }
}

fn placement(
    survey: &Survey<'_>,
    root: usize,
    device: &Profile,
    differs_by_gpu: bool,
) -> Placement {
    let is_for_gpu =
        |&part: &usize| survey.interface(part).kind().family() == Some(Family::IntelGpu);
    let holders =
        survey.interface(root).kernels().filter_map(|it| survey.holders.get(&(None, it.into())));
    match device.family {
        Some(Family::Cpu) => Placement::Cpu,
        _ if is_for_gpu(&root) => Placement::OwnArchive,
        _ if differs_by_gpu || holders.flatten().any(is_for_gpu) => Placement::Labelled,
        _ => Placement::NewArchive,
    }
}

fn obstacle(image: &Interface<'_>, spirv: &[u8], placement: Placement) -> Option<Obstacle> {
    let mut code = image.members().iter().filter_map(|member| member.symbols());
    let (hints, pipes) = (image.hints(), image.properties().set(sets::HOST_PIPES).count());
    if placement != Placement::OwnArchive && !image.used_image_scope_globals(spirv).is_empty() {
        Some(Obstacle::ImageScopeGlobal)
    } else if placement == Placement::Cpu && spirv::has_debug_information(spirv) {
        Some(Obstacle::DebugInformation)
    } else if image.virtual_sets().next().is_some() || code.any(|it| it.uses_function_pointers()) {
        Some(Obstacle::FunctionAddresses)
    } else {
        let has_libraries = hints.devicelib_mask.is_some_and(|mask| mask != 0);
        (has_libraries || hints.sanitizer.is_some() || pipes > 0)
            .then_some(Obstacle::RuntimeSupport)
    }
}
