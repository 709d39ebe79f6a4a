//! Where a file's bytes go.
//!
//! ```
//! use syclbin::Binary;
//! use syclbin::size::{self, By};
//!
//! let ptx = b".version 8.0\n.target sm_90\n.entry scale(.param .f32 by) {}";
//! let rows = size::breakdown(&Binary::open(ptx)?, By::Arch)?;
//! assert_eq!((&*rows[0].name, rows[0].bytes), ("sm_90", ptx.len() as u64));
//! # Ok::<(), syclbin::Error>(())
//! ```

mod layout;
mod shares;

use std::cmp::Reverse;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};

use self::shares::{Share, apportion};
use crate::interface::Unit;
use crate::{Binary, Format, Image, Result, Scope};

/// What the rows of a [`breakdown`] stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum By {
    /// An architecture, or a kind of portable code. Archives and fatbins count member by member.
    Arch,
    /// A kernel. Those of one member share it by the size of their own code, or else equally.
    Kernel,
    /// A [family](crate::names::family) of kernels: the instances of one template.
    Family,
    /// A [kind of code](crate::payload::PayloadKind).
    Payload,
}

/// Some of a file's bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// What they are for. A kernel goes by its symbol.
    pub name: String,
    /// What kind of thing that is.
    pub kind: RowKind,
    /// How many there are, as stored: compressed code counts as compressed.
    pub bytes: u64,
    /// How many of them are debug information.
    pub debug: u64,
    /// How many of them are in a member whose code the file has already.
    pub duplicate: u64,
}

/// What a [`Row`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum RowKind {
    /// The code of one kernel.
    Kernel,
    /// The code of the instances of one template.
    Family,
    /// Other device code.
    Code,
    /// What is not device code.
    Overhead,
    /// All that a [`Scope`] leaves out.
    Rest,
}

const PROPERTIES: &str = "properties";
const OVERHEAD: &str = "container overhead";
const REST: &str = "the rest of the file";
const HOST: &str = "host code and container overhead";

/// Rows that add up to the file's size: code from largest to smallest, then overhead.
///
/// # Errors
/// The file's first damage.
pub fn breakdown(binary: &Binary<'_>, by: By) -> Result<Vec<Row>> {
    breakdown_within(binary, by, None)
}

/// As [`breakdown`]. With a `scope`, one last row has all the bytes outside it.
pub fn breakdown_within(
    binary: &Binary<'_>,
    by: By,
    scope: Option<&dyn Scope>,
) -> Result<Vec<Row>> {
    if let Some(damage) = binary.damage().first() {
        return Err(damage.clone());
    }
    let is_host = |format| {
        matches!(format, Format::ElfObject | Format::ElfLinked | Format::CoffObject | Format::Pe)
    };
    let has_host = binary.containers().any(|container| is_host(container.format()));
    let mut tally = Tally {
        by,
        scope,
        overhead: if has_host { HOST } else { OVERHEAD },
        parts: Vec::new(),
        units: Vec::new(),
        seen: HashSet::default(),
    };
    let layout = layout::Layout::of(binary);
    for (bytes, images) in layout.code() {
        let sizes = images.iter().map(|image| image.stored().len() as u64);
        for (&image, bytes) in images.iter().zip(apportion(bytes, sizes)) {
            tally.image(image, bytes)?;
        }
    }
    tally.add((RowKind::Overhead, PROPERTIES.to_owned()), None, [layout.properties, 0, 0]);
    tally.add((RowKind::Overhead, tally.overhead.to_owned()), None, [layout.rest, 0, 0]);

    let mut rows = sum_by_owner(tally.parts, &tally.units);
    rows.retain(|row| row.bytes > 0 || row.kind < RowKind::Overhead);
    rows.sort_by_cached_key(|row| (row.kind >= RowKind::Overhead, Reverse(row.bytes)));
    Ok(rows)
}

struct Tally<'a> {
    by: By,
    scope: Option<&'a dyn Scope>,
    /// The name of the row for all that has no other.
    overhead: &'static str,
    /// Several may belong to one row.
    parts: Vec<Row>,
    /// For each part that is a kernel's, the translation unit of that.
    units: Vec<Option<Unit>>,
    /// The fingerprints of the code so far.
    seen: HashSet<u64>,
}

impl Tally<'_> {
    /// Counts an image that takes `bytes` of the file.
    fn image(&mut self, image: Image<'_>, bytes: u64) -> Result<()> {
        let shares = shares::of(image, self.by, self.scope, &mut self.seen)?;
        let unit = image.unit();
        let amounts =
            Vec::<u64>::from_iter(apportion(bytes, shares.iter().map(|share| share.weight)));
        for (Share { owner, debug_fraction, is_duplicate, .. }, bytes) in
            shares.into_iter().zip(amounts)
        {
            let owner = owner.unwrap_or_else(|| (RowKind::Overhead, self.overhead.to_owned()));
            let debug = (bytes as f64 * debug_fraction).round() as u64;
            self.add(owner, unit, [bytes, debug, if is_duplicate { bytes } else { 0 }]);
        }
        Ok(())
    }

    fn add(
        &mut self,
        (kind, name): (RowKind, String),
        unit: Option<Unit>,
        [bytes, debug, duplicate]: [u64; 3],
    ) {
        self.units.push(unit.filter(|_| kind == RowKind::Kernel));
        self.parts.push(match (kind, self.scope) {
            (RowKind::Overhead, Some(_)) => {
                Row { name: REST.to_owned(), kind: RowKind::Rest, bytes, debug: 0, duplicate: 0 }
            }
            _ => Row { name, kind, bytes, debug, duplicate },
        });
    }
}

fn sum_by_owner(mut parts: Vec<Row>, units: &[Option<Unit>]) -> Vec<Row> {
    let mut firsts = HashMap::with_capacity_and_hasher(parts.len(), RandomState::default());
    let owners: Vec<usize> = (parts.iter().enumerate())
        .map(|(position, part)| {
            *firsts.entry((part.kind, units[position], &part.name)).or_insert(position)
        })
        .collect();
    for (position, &owner) in
        owners.iter().enumerate().filter(|&(position, &owner)| owner != position)
    {
        let Row { bytes, debug, duplicate, .. } = parts[position];
        let sum = &mut parts[owner];
        (sum.bytes, sum.debug, sum.duplicate) =
            (sum.bytes + bytes, sum.debug + debug, sum.duplicate + duplicate);
    }
    let mut is_first = owners.iter().enumerate().map(|(position, &owner)| position == owner);
    parts.retain(|_| is_first.next() == Some(true));
    parts
}
