//! Gives each device global one value on a device, however many programs hold it.

use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};
use syclbin::properties::DeviceGlobal;

use crate::backend::{RawProgram, RawQueue, Span, lock};
use crate::context::Site;
use crate::select::Plan;
use crate::{MemoryKind, Result};

const POINTER_SIZE: usize = 8;

#[derive(Default)]
pub(super) struct Variables(Mutex<HashMap<String, Arc<Variable>>>);

pub(crate) enum Variable {
    /// The default kind: each program holds a pointer to this memory.
    Pointed(Span),
    /// With `device_image_scope`, each program holds a value of its own.
    InImage(Mutex<Copies>),
}

pub(crate) struct Copies {
    spans: Vec<Span>,
    /// What every copy held after the host last wrote, or at first.
    baseline: Vec<u8>,
}

impl Variables {
    pub(super) fn get(&self, name: &str) -> Option<Arc<Variable>> {
        lock(&self.0).get(name).cloned()
    }

    /// Readies the globals of a new program, and returns the memory that must outlive it.
    pub(super) fn attach(
        &self,
        site: &Site,
        program: &Arc<dyn RawProgram>,
        plan: &Plan,
    ) -> Result<Vec<Span>> {
        let mut seen = HashSet::default();
        let globals = plan.picks.iter().flat_map(|pick| &pick.facts.globals);
        let globals: Vec<&DeviceGlobal> =
            globals.filter(|global| seen.insert(&global.name)).collect();
        if globals.is_empty() {
            return Ok(Vec::new());
        }
        let queue = Arc::clone(&site.raw).queue()?;
        let mut known = lock(&self.0);
        let mut storage = Vec::new();
        for global in globals {
            let needed = if global.image_scope { global.size } else { POINTER_SIZE };
            let copies = Span::globals(program, &global.symbol, needed)?;
            // A module lists globals that it does not use, and the compiler may drop them.
            let Some(first) = copies.first() else { continue };
            if !known.contains_key(&global.name) {
                let variable = Variable::starting_as(first, global, site, &*queue)?;
                known.insert(global.name.clone(), Arc::new(variable));
            }
            match &*known[&global.name] {
                Variable::Pointed(memory) => {
                    let pointer = (memory.address() as u64).to_le_bytes();
                    copies.iter().try_for_each(|copy| copy.write(&*queue, 0, &pointer))?;
                    storage.push(memory.clone());
                }
                Variable::InImage(all) => {
                    let mut all = lock(all);
                    copies.iter().try_for_each(|copy| copy.write(&*queue, 0, &all.baseline))?;
                    all.spans.extend(copies);
                }
            }
        }
        Ok(storage)
    }
}

impl Variable {
    /// A variable with the initial value that `symbol` holds.
    fn starting_as(
        symbol: &Span,
        global: &DeviceGlobal,
        site: &Site,
        queue: &dyn RawQueue,
    ) -> Result<Self> {
        if global.image_scope {
            let baseline = bytes_of(symbol, queue, 0, global.size)?;
            return Ok(Self::InImage(Mutex::new(Copies { spans: Vec::new(), baseline })));
        }
        let memory = Span::allocate(&site.raw, MemoryKind::Device, global.size)?;
        // The value follows the pointer at its own alignment. Only one aligned to 16 or more starts
        // later than byte 8, and then nothing pads it. Before C++20 there is no value.
        let value = match symbol.size().checked_sub(global.size) {
            Some(offset @ 16..) => bytes_of(symbol, queue, offset, global.size)?,
            Some(POINTER_SIZE..) => bytes_of(symbol, queue, POINTER_SIZE, global.size)?,
            _ => vec![0; global.size],
        };
        memory.write(queue, 0, &value)?;
        Ok(Self::Pointed(memory))
    }

    pub(crate) fn read(&self, queue: &dyn RawQueue) -> Result<Vec<u8>> {
        match self {
            Self::Pointed(memory) => bytes_of(memory, queue, 0, memory.size()),
            Self::InImage(copies) => lock(copies).value(queue),
        }
    }

    pub(crate) fn write(&self, queue: &dyn RawQueue, bytes: &[u8]) -> Result<()> {
        let copies = match self {
            Self::Pointed(memory) => return memory.write(queue, 0, bytes),
            Self::InImage(copies) => &mut *lock(copies),
        };
        let mut value = copies.value(queue)?;
        let size = value.len();
        let Some(start) = value.get_mut(..bytes.len()) else {
            let problem = format!("{} bytes at offset 0 do not fit in {size} bytes", bytes.len());
            return Err(crate::Error::Invalid(problem));
        };
        start.copy_from_slice(bytes);
        copies.spans.iter().try_for_each(|copy| copy.write(queue, 0, &value))?;
        copies.baseline = value;
        Ok(())
    }
}

impl Copies {
    /// SYCL lets only one image use such a variable, so at most one copy has changed.
    fn value(&self, queue: &dyn RawQueue) -> Result<Vec<u8>> {
        for copy in &self.spans {
            let value = bytes_of(copy, queue, 0, self.baseline.len())?;
            if value != self.baseline {
                return Ok(value);
            }
        }
        Ok(self.baseline.clone())
    }
}

fn bytes_of(span: &Span, queue: &dyn RawQueue, offset: usize, size: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; size];
    span.read(queue, offset, &mut bytes).map(|()| bytes)
}
