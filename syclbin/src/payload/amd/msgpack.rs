//! As much MessagePack as AMDGPU metadata needs. `None` means that it is not as expected.

pub(super) struct Reader<'data>(pub(super) &'data [u8]);

enum Item<'data> {
    Number(u64),
    Flag(bool),
    Text(&'data [u8]),
    /// This many items follow.
    Array(u64),
    /// This many pairs of items follow.
    Map(u64),
    Other,
}

impl<'data> Reader<'data> {
    fn take(&mut self, count: u64) -> Option<&'data [u8]> {
        self.0.split_off(..usize::try_from(count).ok()?)
    }

    fn big_endian(&mut self, size: u64) -> Option<u64> {
        Some(self.take(size)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn counted(&mut self, count_size: u64) -> Option<&'data [u8]> {
        let count = self.big_endian(count_size)?;
        self.take(count)
    }

    fn item(&mut self) -> Option<Item<'data>> {
        let tag = self.big_endian(1)?;
        Some(match tag {
            0x00..=0x7f => Item::Number(tag),
            0x80..=0x8f => Item::Map(tag & 0x0f),
            0x90..=0x9f => Item::Array(tag & 0x0f),
            0xa0..=0xbf => Item::Text(self.take(tag & 0x1f)?),
            0xc0 | 0xe0..=0xff => Item::Other,
            0xc2 | 0xc3 => Item::Flag(tag == 0xc3),
            0xc4..=0xc6 => self.counted(1 << (tag - 0xc4)).map(|_| Item::Other)?,
            0xca | 0xcb => self.take(4 << (tag - 0xca)).map(|_| Item::Other)?,
            0xcc..=0xcf => Item::Number(self.big_endian(1 << (tag - 0xcc))?),
            0xd0..=0xd3 => self.take(1 << (tag - 0xd0)).map(|_| Item::Other)?,
            0xd9..=0xdb => Item::Text(self.counted(1 << (tag - 0xd9))?),
            0xdc | 0xdd => Item::Array(self.big_endian(2 << (tag - 0xdc))?),
            0xde | 0xdf => Item::Map(self.big_endian(2 << (tag - 0xde))?),
            _ => return None,
        })
    }

    pub(super) fn number(&mut self) -> Option<u64> {
        if let Item::Number(number) = self.item()? { Some(number) } else { None }
    }

    pub(super) fn flag(&mut self) -> Option<bool> {
        Some(matches!(self.item()?, Item::Flag(true) | Item::Number(1..)))
    }

    pub(super) fn text(&mut self) -> Option<&'data [u8]> {
        if let Item::Text(text) = self.item()? { Some(text) } else { None }
    }

    pub(super) fn array<T>(&mut self, element: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let Item::Array(count) = self.item()? else { return None };
        (0..count).map(|_| element(self)).collect()
    }

    /// Calls `value` with each key; it must read or [skip](Self::skip) one item.
    pub(super) fn map(
        &mut self,
        mut value: impl FnMut(&mut Self, &'data [u8]) -> Option<()>,
    ) -> Option<()> {
        let Item::Map(count) = self.item()? else { return None };
        (0..count).try_for_each(|_| {
            let key = self.text()?;
            value(self, key)
        })
    }

    /// Passes over one item and all that is nested in it.
    pub(super) fn skip(&mut self) -> Option<()> {
        let mut pending = 1_u64;
        while pending > 0 {
            pending = (pending - 1).checked_add(match self.item()? {
                Item::Array(count) => count,
                Item::Map(count) => 2 * count,
                _ => 0,
            })?;
        }
        Some(())
    }
}
