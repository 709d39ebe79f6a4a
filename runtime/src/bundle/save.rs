//! Turns a bundle back into a SYCLBIN.

use foldhash::HashSet;
use syclbin::Release;
use syclbin::edit::{Draft, Part};
use syclbin::interface::{Interface, SymbolKind};
use syclbin::properties::{ByteArray, InvalidName, PropertySets, sets};
use syclbin::sycl::State;
use syclbin::target::CodeFormat;

use super::{Contents, FileState, KernelBundle};
use crate::program::{Program, check_one_owner};
use crate::select::{Constants, Pick, Plan};
use crate::{CodeFile, Device, Error, ImageRef, Result};

impl<S: FileState> KernelBundle<S> {
    /// The bundle as a SYCLBIN of the same state, for its first file's release; see
    /// [`draft`](Self::draft).
    pub fn to_syclbin(&self) -> Result<Vec<u8>> {
        let first = self.contents.inventory.files.first();
        let release: Release = first.and_then(|file| file.binary().release()).unwrap_or_default();
        let (mut draft, mut bytes) = (self.draft()?, Vec::new());
        let release = draft.release_like(release);
        draft.adapt_to(release)?;
        draft.write_for(release, &mut bytes)?;
        Ok(bytes)
    }

    /// The bundle as a file that has yet to be written, with the values of its constants.
    ///
    /// Images for other devices are kept. An executable bundle is built in full, and gains the
    /// drivers' machine code beside its IR, labelled with the true target and architecture.
    /// Kernels that use virtual functions or function pointers, or that link IR with native code, gain none.
    pub fn draft(&self) -> Result<Draft<'_>> {
        let contents = &*self.contents;
        if S::STATE != State::Executable && !contents.inventory.sources.is_empty() {
            let problem = "a SYCLBIN cannot hold OpenCL C; link the bundle before saving it";
            return Err(Error::Invalid(problem.to_owned()));
        }
        contents.check_globals_stay_apart()?;
        let files = contents.inventory.files.iter();
        let stored = files.map(|file| Ok((file.name(), contents.stored_parts(file, S::STATE)?)));
        let mut draft = Draft::merge(stored.collect::<Result<Vec<_>>>()?)?;
        draft.set_state(S::STATE);
        if S::STATE == State::Executable {
            let mut archs = HashSet::default();
            for device in &contents.devices {
                if device.info().arch().is_none_or(|arch| archs.insert(arch)) {
                    draft.extend(contents.built_parts(device)?);
                }
            }
        }
        Ok(draft)
    }
}

impl Contents {
    /// In one file, two static globals of one name would become one variable.
    fn check_globals_stay_apart(&self) -> Result<()> {
        for mut planner in self.planners() {
            for name in self.inventory.names(SymbolKind::Global) {
                let (picks, _) = planner.candidates(SymbolKind::Global, name);
                picks
                    .iter()
                    .try_for_each(|p| check_one_owner(name, [&picks[0].image, &p.image]))?;
            }
        }
        Ok(())
    }

    fn stored_parts<'a>(&self, file: &'a CodeFile, state: State) -> Result<Draft<'a>> {
        let mut draft = Draft::of(file.binary())?;
        draft.set_state(state);
        let constants = &self.inventory.constants;
        if constants.0.is_empty() && self.inventory.hidden.is_empty() {
            return Ok(draft);
        }
        for mut part in std::mem::take(draft.parts_mut()) {
            let Some(image) = part.image().map(|image| file.image(image.id())) else { continue };
            let interface = image.interface();
            let is_hidden = self.inventory.hidden.contains(&image);
            let serves_others = interface.exports().next().is_some()
                || !interface.virtual_sets_defined().is_empty();
            if is_hidden && !serves_others || constants.rule_out(&interface) {
                continue;
            }
            edit(&mut part, |properties| {
                properties.retain(|set, _| !is_hidden || set != sets::KERNEL_NAMES);
                record_constants(properties, &interface, constants)
            })?;
            draft.push(part);
        }
        Ok(draft)
    }

    fn built_parts(&self, device: &Device) -> Result<Vec<Part<'_>>> {
        let mut planner = self.planner(device);
        let mut done: HashSet<ImageRef> = HashSet::default();
        let mut parts = Vec::new();
        for name in self.inventory.names(SymbolKind::Kernel) {
            if planner.link_kernel(name).0.is_none() {
                continue;
            }
            let (plan, program) = self.build_kernel(&mut planner, device, name)?;
            if let Some(root) = plan.root().filter(|_| stands_alone_once_built(&plan))
                && done.insert(root.image.clone())
            {
                parts.push(self.built_part(root, &program)?);
            }
        }
        for (sources, kernels) in self.built_sources() {
            let code = self.source_program(device, sources)?.native_code(None)?.to_vec();
            let mut part = Part::from_code(code.clone())?
                .with_code(code, device.info().profile.arch.clone())?;
            edit(&mut part, |properties| {
                properties.retain(|_, _| false);
                kernels
                    .iter()
                    .try_for_each(|name| properties.insert(sets::KERNEL_NAMES, name.clone(), 1))
            })?;
            parts.push(part);
        }
        Ok(parts)
    }

    fn built_part(&self, root: &Pick, program: &Program) -> Result<Part<'_>> {
        let file = self.inventory.files.get(root.image.file()).expect("it came from the inventory");
        let image = file.binary().image(root.image.id()).expect("it came from this file");
        let code = program.native_code(Some(&root.image))?.to_vec();
        let mut part =
            Part::of(image)?.with_code(code, program.context.device.info().profile.arch.clone())?;
        edit(&mut part, |properties| {
            properties.retain(|set, _| set != sets::IMPORTS && set != sets::EXPORTS);
            for linked in &program.plan.picks {
                let own = linked.interface.properties();
                let is_global = |(set, property): &(&str, &syclbin::properties::Property<'_>)| {
                    *set == sets::DEVICE_GLOBALS || property.key().ends_with("@global_id_mapping")
                };
                for (set, property) in own.iter().filter(is_global) {
                    properties.insert(
                        set.to_owned(),
                        property.key().to_owned(),
                        property.value().clone(),
                    )?;
                }
            }
            if root.fit.format == CodeFormat::Spirv && !root.interface.constants().is_empty() {
                properties.insert(sets::MISC, "specConstsReplacedWithDefault", 1)?;
            }
            record_constants(properties, &root.interface, &program.constants)
        })?;
        Ok(part)
    }
}

/// Whether the driver compiles it into one binary that the first image's properties describe.
fn stands_alone_once_built(plan: &Plan) -> bool {
    let is_plain =
        |pick: &Pick| pick.fit.is_jit() && pick.interface.virtual_sets().next().is_none();
    plan.picks.iter().all(|pick| is_plain(pick))
        && !plan.uses_function_pointers()
        && plan.picks.iter().skip(1).all(|pick| pick.interface.constants().is_empty())
}

fn record_constants(
    properties: &mut PropertySets<'_>,
    interface: &Interface<'_>,
    constants: &Constants,
) -> Result<(), InvalidName> {
    let values = constants.laid_out(interface);
    if values == interface.constant_values() {
        return Ok(());
    }
    properties.insert(sets::SPEC_SET_VALUES, "all", ByteArray::new(&values))
}

fn edit(
    part: &mut Part<'_>,
    change: impl FnOnce(&mut PropertySets<'_>) -> Result<(), InvalidName>,
) -> Result<()> {
    Ok(part.edit_properties(change)?.map_err(syclbin::edit::Error::from)?)
}
