//! A file that has yet to be written.

use std::fmt;
use std::iter::successors;

use foldhash::{HashMap, HashSet};

use super::metadata::Metadata;
use crate::edit::{Part, Result};
use crate::payload::PayloadKind;
use crate::properties::PropertySets;
use crate::sycl::{List, State, Syclbin};
use crate::{Binary, Container, Format, Image};

/// A SYCLBIN that has yet to be written: a state, global properties and [`Part`]s.
#[derive(Clone, Default)]
pub struct Draft<'a> {
    /// Code from outside a SYCLBIN has none, and joins code of any.
    pub(crate) state: Option<State>,
    pub(crate) properties: PropertySets<'a>,
    pub(crate) parts: Vec<Part<'a>>,
    /// Abstract modules that have properties and no image.
    pub(crate) imageless: Vec<Metadata<'a>>,
}

impl<'a> Draft<'a> {
    /// A draft with no parts.
    pub fn new(state: State) -> Self {
        Self { state: Some(state), ..Self::default() }
    }

    /// Everything in a file of any format. Several SYCLBINs in it are [merged](Self::merge).
    /// A damaged file is refused.
    pub fn of(binary: &'a Binary<'_>) -> Result<Self> {
        if let Some(damage) = binary.damage().first() {
            return Err(damage.clone().into());
        }
        let mut sources = Vec::new();
        let mut positions = HashMap::default();
        for container in binary.containers() {
            if let Some(file) = container.as_syclbin() {
                positions.insert(address(container), sources.len());
                let name = format!("the SYCLBIN at offset {}", container.offset());
                sources.push((name, container.locate(Self::around(&file, container))?));
            }
        }
        let mut others = Self::default();
        for image in binary.distinct_images().filter(|image| !is_linked_lto_ir(image)) {
            let mut containers = successors(Some(image.container()), Container::parent);
            let owner = containers.find(|container| container.format() == Format::Syclbin);
            match owner.and_then(|owner| positions.get(&address(owner))) {
                Some(&position) => sources[position].1.push(Part::of(image)?),
                None => others.push(Part::of(image)?),
            }
        }
        if !others.parts.is_empty() {
            sources.push(("the code outside it".to_owned(), others));
        }
        match sources.len() {
            0 | 1 => Ok(sources.pop().map(|(_, only)| only).unwrap_or_default()),
            _ => Self::merge(sources),
        }
    }

    /// All of a SYCLBIN but its images.
    fn around(file: &Syclbin<'a>, container: Container<'_>) -> crate::Result<Self> {
        let mut draft = Self::new(file.state()?);
        draft.properties = file.properties()?.decode()?;
        draft.parts.reserve_exact(file.modules().len());
        let mut seen = HashSet::default();
        for module in file.modules() {
            let module = module?;
            let text = module.properties()?;
            let is_empty = List::ALL.iter().all(|&list| module.images(list).len() == 0);
            if is_empty && seen.insert(text.region().range()) {
                draft
                    .imageless
                    .push(Metadata::read(text, container.release().unwrap_or_default())?);
            }
        }
        Ok(draft)
    }

    /// The state that it will load as: executable, unless a source or the caller has chosen one.
    pub fn state(&self) -> State {
        self.state.unwrap_or(State::Executable)
    }

    /// Changes the [state](Self::state).
    pub fn set_state(&mut self, state: State) {
        self.state = Some(state);
    }

    /// The parts, in the order in which they will be written.
    pub fn parts(&self) -> &[Part<'a>] {
        &self.parts
    }

    /// The parts, to be changed, reordered or removed.
    pub fn parts_mut(&mut self) -> &mut Vec<Part<'a>> {
        &mut self.parts
    }

    /// Appends a part.
    pub fn push(&mut self, part: Part<'a>) {
        self.parts.push(part);
    }
}

/// No driver loads LTO IR, and the file has its kernels as linked code.
fn is_linked_lto_ir(image: &Image<'_>) -> bool {
    image.has_been_linked()
        && image.members().iter().all(|member| member.kind == PayloadKind::CudaLtoIr)
}

fn address(container: Container<'_>) -> usize {
    container.region().bytes.as_ptr().addr()
}

impl<'a> Extend<Part<'a>> for Draft<'a> {
    fn extend<T: IntoIterator<Item = Part<'a>>>(&mut self, parts: T) {
        self.parts.extend(parts);
    }
}

impl fmt::Debug for Draft<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draft")
            .field("state", &self.state())
            .field("parts", &self.parts)
            .finish_non_exhaustive()
    }
}
