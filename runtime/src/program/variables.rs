//! Gives each device global one value on a device, however many programs hold it.

use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};
use syclbin::names::display_name;
use syclbin::properties::DeviceGlobal;

use crate::backend::{RawProgram, lock};
use crate::context::DeviceContext;
use crate::memory::Region;
use crate::queue::Stream;
use crate::select::Plan;
use crate::{CodeFile, Error, ImageRef, MemoryKind, Result};

const POINTER_SIZE: usize = 8;

/// Files do not record a global's alignment. This is that of the widest vector.
const ALIGNMENT: usize = 128;

#[derive(Default)]
pub(super) struct Variables(Mutex<HashMap<QualifiedName, Known>>);

/// A global's name, and its file if the name means nothing outside that.
type QualifiedName = (String, Option<CodeFile>);

struct Known {
    variable: Arc<Variable>,
    global: DeviceGlobal,
    first_holder: ImageRef,
}

pub(crate) enum Variable {
    /// The default kind: each program holds a pointer to this memory.
    Pointed(Region),
    /// With `device_image_scope`, each program holds a value of its own.
    InImage(Mutex<Copies>),
}

pub(crate) struct Copies {
    regions: Vec<Region>,
    /// What every copy held after the host last wrote, or at first.
    baseline: Vec<u8>,
}

fn identity(holder: &ImageRef, name: &str) -> QualifiedName {
    (name.to_owned(), DeviceGlobal::is_file_local(name).then(|| holder.file().clone()))
}

fn globals(plan: &Plan) -> impl Iterator<Item = (&ImageRef, &DeviceGlobal)> {
    plan.picks
        .iter()
        .flat_map(|pick| pick.interface.globals().iter().map(|global| (&pick.image, global)))
}

/// Fails if `name` means a different variable in each of two images.
pub(crate) fn check_one_owner(name: &str, [first, second]: [&ImageRef; 2]) -> Result<()> {
    if !DeviceGlobal::is_file_local(name) || first.file() == second.file() {
        return Ok(());
    }
    let (name, first, second) = (display_name(name), first.file().name(), second.file().name());
    Err(Error::Invalid(format!(
        "{first} and {second} each have a static device global {name}, \
         and nothing tells them apart; rename one"
    )))
}

fn check_same_type(
    known: (&ImageRef, &DeviceGlobal),
    new: (&ImageRef, &DeviceGlobal),
) -> Result<()> {
    if (known.1.size, known.1.image_scope) == (new.1.size, new.1.image_scope) {
        return Ok(());
    }
    let symbol = display_name(&new.1.name).into_owned();
    Err(Error::DuplicateSymbol { symbol, images: [known.0, new.0].map(ImageRef::to_string) })
}

/// Checks that the images of one program mean the same by each global's name.
pub(super) fn check_agree(plan: &Plan) -> Result<()> {
    let mut seen = HashMap::default();
    globals(plan).try_for_each(|(holder, global)| {
        let first = *seen.entry(&global.name).or_insert((holder, global));
        check_one_owner(&global.name, [first.0, holder])?;
        check_same_type(first, (holder, global))
    })
}

impl Variables {
    pub(super) fn get(&self, holder: &ImageRef, name: &str) -> Option<Arc<Variable>> {
        lock(&self.0).get(&identity(holder, name)).map(|known| Arc::clone(&known.variable))
    }

    /// Readies the globals of a new program, and returns the memory that must outlive it.
    pub(super) fn attach(
        &self,
        context: &Arc<DeviceContext>,
        program: &Arc<dyn RawProgram>,
        plan: &Plan,
    ) -> Result<Vec<Region>> {
        if globals(plan).next().is_none() {
            return Ok(Vec::new());
        }
        let stream = context.internal_stream()?;
        let mut all = lock(&self.0);
        let (mut seen, mut storage) = (HashSet::default(), Vec::new());
        for (holder, global) in globals(plan).filter(|(_, global)| seen.insert(&global.name)) {
            let needed = if global.image_scope { global.size } else { POINTER_SIZE };
            let copies = Region::globals(context, program, &global.symbol, needed)?;
            // A module lists globals that it does not use, and the compiler may drop them.
            let Some(first) = copies.first() else { continue };
            let known = match all.entry(identity(holder, &global.name)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => slot.insert(Known {
                    variable: Arc::new(Variable::starting_as(first, global, context, stream)?),
                    global: global.clone(),
                    first_holder: holder.clone(),
                }),
            };
            check_same_type((&known.first_holder, &known.global), (holder, global))?;
            storage.extend(known.variable.adopt(copies, stream)?);
        }
        Ok(storage)
    }
}

impl Variable {
    /// A variable with the initial value that `symbol` holds.
    fn starting_as(
        symbol: &Region,
        global: &DeviceGlobal,
        context: &Arc<DeviceContext>,
        stream: &Arc<Stream>,
    ) -> Result<Self> {
        if global.image_scope {
            let baseline = bytes_of(symbol, stream, 0, global.size)?;
            return Ok(Self::InImage(Mutex::new(Copies { regions: Vec::new(), baseline })));
        }
        let memory = Region::allocate(context, MemoryKind::Device, global.size, ALIGNMENT)?;
        // The value follows the pointer at its own alignment. Only one aligned to 16 or more starts
        // later than byte 8, and then nothing pads it. Before C++20 there is no value.
        let copy_from =
            |offset| stream.write(&memory, &bytes_of(symbol, stream, offset, global.size)?);
        match symbol.size.checked_sub(global.size) {
            Some(offset @ 16..) => copy_from(offset),
            Some(POINTER_SIZE..) => copy_from(POINTER_SIZE),
            _ => stream.fill(&memory, &[0])?.wait(),
        }?;
        Ok(Self::Pointed(memory))
    }

    /// Makes a new program's symbols stand for it, and returns the memory that they point to.
    fn adopt(&self, symbols: Vec<Region>, stream: &Arc<Stream>) -> Result<Option<Region>> {
        match self {
            Self::Pointed(memory) => {
                let pointer = (memory.address as u64).to_le_bytes();
                symbols.iter().try_for_each(|symbol| stream.write(symbol, &pointer))?;
                Ok(Some(memory.clone()))
            }
            Self::InImage(copies) => {
                let mut copies = lock(copies);
                symbols.iter().try_for_each(|symbol| stream.write(symbol, &copies.baseline))?;
                copies.regions.extend(symbols);
                Ok(None)
            }
        }
    }

    pub(crate) fn check_size(&self, name: &str, given: usize) -> Result<()> {
        let size = match self {
            Self::Pointed(memory) => memory.size,
            Self::InImage(copies) => lock(copies).baseline.len(),
        };
        let problem = || format!("the device global {name} has {size} bytes, not {given}");
        (size == given).then_some(()).ok_or_else(|| Error::Invalid(problem()))
    }

    pub(crate) fn address(&self, name: &str) -> Result<usize> {
        match self {
            Self::Pointed(memory) => Ok(memory.address),
            Self::InImage(_) => Err(Error::Invalid(format!(
                "{name} has device_image_scope, so each program holds a copy at its own address"
            ))),
        }
    }

    pub(crate) fn read(&self, stream: &Arc<Stream>) -> Result<Vec<u8>> {
        match self {
            Self::Pointed(memory) => bytes_of(memory, stream, 0, memory.size),
            Self::InImage(copies) => lock(copies).value(stream),
        }
    }

    pub(crate) fn write(&self, stream: &Arc<Stream>, bytes: &[u8]) -> Result<()> {
        let copies = match self {
            Self::Pointed(memory) => return stream.write(memory, bytes),
            Self::InImage(copies) => &mut *lock(copies),
        };
        let mut value = copies.value(stream)?;
        let size = value.len();
        let Some(start) = value.get_mut(..bytes.len()) else {
            let problem = format!("{} bytes at offset 0 do not fit in {size} bytes", bytes.len());
            return Err(Error::Invalid(problem));
        };
        start.copy_from_slice(bytes);
        copies.regions.iter().try_for_each(|copy| stream.write(copy, &value))?;
        copies.baseline = value;
        Ok(())
    }
}

impl Copies {
    /// SYCL lets only one image use such a variable, so at most one copy has changed.
    fn value(&self, stream: &Arc<Stream>) -> Result<Vec<u8>> {
        for copy in &self.regions {
            let value = bytes_of(copy, stream, 0, self.baseline.len())?;
            if value != self.baseline {
                return Ok(value);
            }
        }
        Ok(self.baseline.clone())
    }
}

fn bytes_of(region: &Region, stream: &Arc<Stream>, offset: usize, size: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; size];
    stream.read(&region.part(offset, size)?, &mut bytes).map(|()| bytes)
}
