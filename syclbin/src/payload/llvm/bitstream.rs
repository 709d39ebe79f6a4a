//! LLVM's bitstream: blocks of records, read one block at a time.

use crate::region::Region;
use crate::{Error, ErrorKind, Result};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const PLAIN_RECORD: u64 = 3;
/// A constant operand takes no bits, so only this bounds the work of reading a record.
const MOST_OPERANDS: u64 = 64;
/// How many fields of a record are kept. The first is its code.
const KEPT_FIELDS: usize = 8;
/// In the block of shared abbreviations, the record that names the block that the next are for.
const SET_BLOCK_RECORD: u64 = 1;

/// A reader at some bit of a block.
pub(super) struct Block<'data> {
    bytes: Region<'data>,
    bit: u64,
    id_width: u64,
    abbreviations: Vec<Vec<Operand>>,
}

pub(super) enum Item<'data> {
    /// A block inside this one, and its ID.
    Block(u64, Block<'data>),
    Record(Record<'data>),
}

#[derive(Default)]
pub(super) struct Record<'data> {
    pub(super) fields: [u64; KEPT_FIELDS],
    /// The field after those, which is where a variable names its section.
    pub(super) next_field: u64,
    length: usize,
    pub(super) blob: Option<Region<'data>>,
    array: Option<Array>,
}

/// Where the last array of a record lies in its block.
#[derive(Clone, Copy)]
struct Array {
    bit: u64,
    length: u64,
    element: Operand,
}

/// The abbreviations that every block with some ID starts with.
#[derive(Default)]
pub(super) struct Abbreviations(Vec<Vec<Operand>>);

#[derive(Clone, Copy)]
enum Operand {
    Constant(u64),
    Fixed(u64),
    Variable(u64),
    /// The next operand describes its elements.
    Array,
    Blob,
}

impl<'data> Block<'data> {
    /// The top level, given the bytes after the magic.
    pub(super) fn top(bytes: Region<'data>) -> Self {
        Self::new(bytes, 2)
    }

    fn new(bytes: Region<'data>, id_width: u64) -> Self {
        Self { bytes, bit: 0, id_width, abbreviations: Vec::new() }
    }

    /// The next item; none at the block's end.
    pub(super) fn next(&mut self) -> Result<Option<Item<'data>>> {
        while self.bit / 8 < self.bytes.len() {
            match self.fixed(self.id_width)? {
                END_BLOCK => break,
                ENTER_BLOCK => return self.block().map(Some),
                DEFINE_ABBREVIATION => self.define()?,
                PLAIN_RECORD => return self.plain().map(|record| Some(Item::Record(record))),
                id => return self.abbreviated(id).map(|record| Some(Item::Record(record))),
            }
        }
        Ok(None)
    }

    /// Reads this, the block of shared abbreviations, and returns those for blocks with `id`.
    pub(super) fn abbreviations_for(mut self, id: u64) -> Result<Abbreviations> {
        let (mut found, mut current) = (Vec::new(), None);
        loop {
            let item = self.next()?;
            found.extend(self.abbreviations.drain(..).filter(|_| current == Some(id)));
            match item {
                Some(Item::Record(Record { fields: [SET_BLOCK_RECORD, id, ..], .. })) => {
                    current = Some(id);
                }
                Some(_) => {}
                None => return Ok(Abbreviations(found)),
            }
        }
    }

    /// This block, not yet read, with the abbreviations that it shares with others.
    pub(super) fn with(self, shared: Abbreviations) -> Self {
        Self { abbreviations: shared.0, ..self }
    }

    /// The array in one of this block's records as bytes, and where it is stored.
    pub(super) fn string(&self, record: &Record<'_>) -> Result<(Vec<u8>, Region<'data>)> {
        let Some(Array { bit, length, element }) = record.array else {
            return Ok((Vec::new(), self.rest().head(0)));
        };
        let (stored, skipped) = (self.bytes.tail(bit / 8), bit % 8);
        if let Operand::Fixed(8) = element {
            let stored = stored.head(length + u64::from(skipped > 0));
            let shifted = |pair: &[u8]| (u16::from_le_bytes([pair[0], pair[1]]) >> skipped) as u8;
            let bytes = match skipped {
                0 => stored.bytes.to_vec(),
                _ => stored.bytes.windows(2).map(shifted).collect(),
            };
            return Ok((bytes, stored));
        }
        let mut reader = Self { bit: skipped, ..Self::new(stored, 0) };
        let bytes = (0..length).map(|_| reader.scalar(element).map(|byte| byte as u8));
        Ok((bytes.collect::<Result<_>>()?, stored.head(reader.bit.div_ceil(8))))
    }

    /// The bytes after the block that was read last.
    pub(super) fn rest(&self) -> Region<'data> {
        self.bytes.tail(self.bit / 8)
    }

    fn block(&mut self) -> Result<Item<'data>> {
        let (id, id_width) = (self.variable(8)?, self.variable(4)?);
        self.bit = self.bit.next_multiple_of(32);
        let size = self.fixed(32)? * 4;
        Ok(Item::Block(id, Self::new(self.aligned(size, "a block of bitcode")?, id_width)))
    }

    fn define(&mut self) -> Result<()> {
        let count = self.variable(5)?;
        if count > MOST_OPERANDS {
            return Err(self.broken("an abbreviation has too many operands"));
        }
        let operands = (0..count).map(|_| self.operand()).collect::<Result<_>>()?;
        self.abbreviations.push(operands);
        Ok(())
    }

    fn operand(&mut self) -> Result<Operand> {
        if self.fixed(1)? == 1 {
            return self.variable(8).map(Operand::Constant);
        }
        match self.fixed(3)? {
            1 => self.variable(5).map(Operand::Fixed),
            2 => self.variable(5).map(Operand::Variable),
            3 => Ok(Operand::Array),
            4 => Ok(Operand::Fixed(6)),
            5 => Ok(Operand::Blob),
            _ => Err(self.broken("an operand has an unknown encoding")),
        }
    }

    fn plain(&mut self) -> Result<Record<'data>> {
        let mut record = Record::default();
        record.push(self.variable(6)?);
        self.array(Operand::Variable(6), &mut record)?;
        Ok(record)
    }

    fn abbreviated(&mut self, id: u64) -> Result<Record<'data>> {
        let known = self.abbreviations.get((id - PLAIN_RECORD - 1) as usize).cloned();
        let mut operands =
            known.ok_or_else(|| self.broken("a record's abbreviation is not defined"))?.into_iter();
        let mut record = Record::default();
        while let Some(operand) = operands.next() {
            match operand {
                Operand::Array => self.array(operands.next().unwrap_or(operand), &mut record)?,
                Operand::Blob => {
                    let size = self.variable(6)?;
                    record.blob = Some(self.aligned(size, "a blob of bitcode")?);
                }
                scalar => record.push(self.scalar(scalar)?),
            }
        }
        Ok(record)
    }

    fn array(&mut self, element: Operand, record: &mut Record<'data>) -> Result<()> {
        if !matches!(element, Operand::Fixed(1..) | Operand::Variable(1..)) {
            return Err(self.broken("an array's elements take no bits"));
        }
        let length = self.variable(6)?;
        record.array = Some(Array { bit: self.bit, length, element });
        for index in 0..length {
            if let (Operand::Fixed(width), true) = (element, record.length > KEPT_FIELDS) {
                return self.skip((length - index).saturating_mul(width));
            }
            record.push(self.scalar(element)?);
        }
        Ok(())
    }

    fn skip(&mut self, bits: u64) -> Result<()> {
        let end = self.bit.saturating_add(bits);
        self.bytes.slice(0, end.div_ceil(8), "an array of bitcode")?;
        self.bit = end;
        Ok(())
    }

    fn scalar(&mut self, operand: Operand) -> Result<u64> {
        match operand {
            Operand::Constant(value) => Ok(value),
            Operand::Fixed(width) => self.fixed(width),
            Operand::Variable(width @ 1..) => self.variable(width),
            _ => Ok(0),
        }
    }

    /// `size` bytes between two 32-bit boundaries.
    fn aligned(&mut self, size: u64, what: &str) -> Result<Region<'data>> {
        let start = self.bit.next_multiple_of(32) / 8;
        let bytes = self.bytes.slice(start, size, what)?;
        self.bit = (start + size).next_multiple_of(4) * 8;
        Ok(bytes)
    }

    fn fixed(&mut self, width: u64) -> Result<u64> {
        if width > 32 {
            return Err(self.broken("a field is wider than 32 bits"));
        }
        let skipped = self.bit % 8;
        let stored =
            self.bytes.slice(self.bit / 8, (skipped + width).div_ceil(8), "a bit field")?;
        let word = stored.bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        self.bit += width;
        Ok(word >> skipped & ((1 << width) - 1))
    }

    /// A number in chunks of `width` bits, each but the last with its top bit set.
    fn variable(&mut self, width: u64) -> Result<u64> {
        let (mut value, mut shift) = (0, 0);
        while shift < u64::from(u64::BITS) {
            let chunk = self.fixed(width)?;
            let more = 1 << (width - 1);
            value |= (chunk & !more) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
            shift += width - 1;
        }
        Err(self.broken("a number is wider than 64 bits"))
    }

    fn broken(&self, problem: &str) -> Error {
        let message = format_args!("broken bitcode: {problem}");
        self.bytes.error(ErrorKind::Malformed, self.bit / 8, message)
    }
}

impl Record<'_> {
    fn push(&mut self, field: u64) {
        match self.length {
            ..KEPT_FIELDS => self.fields[self.length] = field,
            KEPT_FIELDS => self.next_field = field,
            _ => return,
        }
        self.length += 1;
    }
}
