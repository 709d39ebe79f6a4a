//! Reports as JSON, one object to a line.

use std::cell::Cell;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::text::{self, Safe};

pub(crate) fn print(out: &mut impl Write, report: &impl Serialize) -> io::Result<()> {
    report.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, TerminalSafe))?;
    out.write_all(b"\n")
}

/// A list that is made while it is written.
pub(crate) struct Stream<I>(Cell<Option<I>>);

impl<I> Stream<I> {
    pub(crate) fn of(items: I) -> Self {
        Self(Cell::new(Some(items)))
    }
}

impl<I: Iterator<Item: Serialize>> Serialize for Stream<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.take().into_iter().flatten())
    }
}

/// JSON itself lets some control codes through.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        if Safe(fragment).is_plain() {
            return out.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|c| match c {
            _ if text::is_active(c) => write!(out, "\\u{:04x}", u32::from(c)),
            _ => write!(out, "{c}"),
        })
    }
}
