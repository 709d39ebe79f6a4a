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
    length: usize,
    pub(super) blob: Option<Region<'data>>,
}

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
        (0..self.variable(6)?)
            .try_for_each(|_| self.scalar(element).map(|field| record.push(field)))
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
        if let Some(place) = self.fields.get_mut(self.length) {
            *place = field;
            self.length += 1;
        }
    }
}
