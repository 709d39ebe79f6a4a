//! Turns a bundle back into a SYCLBIN.

use foldhash::HashSet;
use syclbin::Release;
use syclbin::edit::{Draft, Part};
use syclbin::interface::{Interface, SymbolKind};
use syclbin::options::BuildOptions;
use syclbin::sycl::State;
use syclbin::target::{Arch, CodeFormat};

use super::{FileState, KernelBundle, Shared};
use crate::select::{Candidate, Constants, Inventory, Plan};
use crate::{CodeFile, Device, Error, ImageRef, Result};

impl<S: FileState> KernelBundle<S> {
    /// The bundle as a SYCLBIN of the same state, for its first file's release; see
    /// [`draft`](Self::draft). It fails where that release could not use the file, and
    /// [`Draft::force_write_for`] writes it all the same.
    pub fn to_syclbin(&self) -> Result<Vec<u8>> {
        let first = self.shared.inventory.files.first();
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
    /// Kernels that use virtual functions or function pointers, or that link IR with native code,
    /// gain none.
    pub fn draft(&self) -> Result<Draft<'_>> {
        let shared = &*self.shared;
        if S::STATE != State::Executable && !shared.inventory.sources.is_empty() {
            let problem = "a SYCLBIN cannot hold OpenCL C; link the bundle before saving it";
            return Err(Error::Invalid(problem.to_owned()));
        }
        let mut draft = stored_draft(&shared.inventory, &shared.inventory.files, S::STATE)?;
        if S::STATE == State::Executable {
            let mut archs = HashSet::default();
            for device in &shared.devices {
                if device.info().arch().is_none_or(|arch| archs.insert(arch)) {
                    draft.extend(shared.built_parts(device)?);
                }
            }
        }
        Ok(draft)
    }
}

impl Shared {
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
                let file = self.inventory.files.get(root.image.file());
                let file = file.expect("it came from the inventory");
                let code = program.native_code(Some(&root.image))?.to_vec();
                let arch = device.info().profile.arch.clone();
                parts.push(built_part(file, root, &program.plan, code, arch, &program.constants)?);
            }
        }
        for (sources, kernels) in self.built_sources() {
            let code = self.source_program(device, sources)?.native_code(None)?.to_vec();
            let arch = device.info().profile.arch.clone();
            parts.push(Part::built_from_source(code, arch, kernels)?);
        }
        Ok(parts)
    }
}

/// What is kept of `files`, which are those of `inventory`.
pub(crate) fn stored_draft<'a>(
    inventory: &Inventory,
    files: impl IntoIterator<Item = &'a CodeFile>,
    state: State,
) -> Result<Draft<'a>> {
    let stored =
        files.into_iter().map(|file| Ok((file.name(), stored_parts(inventory, file, state)?)));
    let mut draft = Draft::merge(stored.collect::<Result<Vec<_>>>()?)?;
    draft.set_state(state);
    Ok(draft)
}

fn stored_parts<'a>(inventory: &Inventory, file: &'a CodeFile, state: State) -> Result<Draft<'a>> {
    let mut draft = Draft::of(file.binary())?;
    draft.set_state(state);
    let options = BuildOptions::new(file.options(), "", Default::default());
    if let Some(option) = options.affecting_results().next() {
        // Only what is built from this source computes what it should.
        return match state {
            State::Executable => Ok(Draft::new(state)),
            _ => Err(Error::Invalid(format!(
                "a SYCLBIN cannot hold the option {option:?}; link the bundle before saving it"
            ))),
        };
    }
    let constants = &inventory.constants;
    if constants.0.is_empty() && inventory.hidden.is_empty() {
        return Ok(draft);
    }
    for mut part in std::mem::take(draft.parts_mut()) {
        let Some(image) = part.image().map(|image| file.image(image.id())) else { continue };
        let interface = image.interface();
        let is_hidden = inventory.hidden.contains(&image);
        let serves_others =
            interface.exports().next().is_some() || !interface.virtual_sets_defined().is_empty();
        if is_hidden && !serves_others || constants.rule_out(&interface) {
            continue;
        }
        if is_hidden {
            part.hide_kernels()?;
        }
        save_constants(&mut part, &interface, constants)?;
        draft.push(part);
    }
    Ok(draft)
}

/// The native code that was built from `plan`, as a twin of its image `root` in `file`.
pub(crate) fn built_part<'a>(
    file: &'a CodeFile,
    root: &Candidate,
    plan: &Plan,
    code: Vec<u8>,
    arch: Option<Arch>,
    constants: &Constants,
) -> Result<Part<'a>> {
    let image = file.binary().image(root.image.id()).expect("it came from this file");
    let linked = plan.picks.iter().map(|pick| &*pick.interface);
    let from_spirv = root.fit.format == CodeFormat::Spirv;
    let mut part = Part::of(image)?.built(code, arch, from_spirv, linked)?;
    save_constants(&mut part, &root.interface, constants)?;
    Ok(part)
}

/// Whether the driver compiles it into one binary that the first image's properties describe.
pub(crate) fn stands_alone_once_built(plan: &Plan) -> bool {
    plan.picks.iter().all(|pick| pick.fit.is_jit())
        && !plan.passes_addresses()
        && plan.picks.iter().skip(1).all(|pick| pick.interface.constants().is_empty())
}

fn save_constants(part: &mut Part<'_>, image: &Interface<'_>, constants: &Constants) -> Result<()> {
    let values = constants.laid_out(image);
    if values != image.constant_values() {
        part.save_constants(&values)?;
    }
    Ok(())
}
