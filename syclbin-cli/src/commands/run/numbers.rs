//! Bytes from a device, shown as numbers.

use std::fmt;

use half::{bf16, f16};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::syntax::Type;

/// A list of numbers. It displays with spaces between them.
/// In JSON, an infinity or NaN is null.
#[derive(JsonSchema)]
#[schemars(with = "Vec<Option<f64>>")]
pub(super) struct Numbers {
    pub(super) element: Type,
    pub(super) bytes: Vec<u8>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Number {
    Signed(i64),
    Unsigned(u64),
    Single(f32),
    Double(f64),
}

impl Numbers {
    fn iter(&self) -> impl Iterator<Item = Number> {
        self.bytes.chunks_exact(self.element.size()).map(|bytes| {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let unused = 64 - 8 * bytes.len();
            match self.element {
                Type::Signed(_) => Number::Signed((bits << unused).cast_signed() >> unused),
                Type::Unsigned(_) => Number::Unsigned(bits),
                Type::Float(2) => Number::Single(f16::from_bits(bits as u16).to_f32()),
                Type::Bfloat16 => Number::Single(bf16::from_bits(bits as u16).to_f32()),
                Type::Float(4) => Number::Single(f32::from_bits(bits as u32)),
                Type::Float(_) => Number::Double(f64::from_bits(bits)),
            }
        })
    }
}

impl Serialize for Numbers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl fmt::Display for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |size: f64| size == 0.0 || (1e-5..1e16).contains(&size);
        for (position, number) in self.iter().enumerate() {
            f.write_str(if position > 0 { " " } else { "" })?;
            match number {
                Number::Signed(number) => write!(f, "{number}"),
                Number::Unsigned(number) => write!(f, "{number}"),
                Number::Single(number) if is_plain(number.abs().into()) => write!(f, "{number}"),
                Number::Single(number) => write!(f, "{number:e}"),
                Number::Double(number) if is_plain(number.abs()) => write!(f, "{number}"),
                Number::Double(number) => write!(f, "{number:e}"),
            }?;
        }
        Ok(())
    }
}
