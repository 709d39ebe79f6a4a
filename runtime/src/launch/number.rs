//! The numeric types that arguments are checked by.

use std::any::TypeId;
use std::fmt;

use half::{bf16, f16};
use syclbin::payload::{Parameter, ParameterKind};

/// What an error says about a number or buffer of another type.
pub(crate) const REINTERPRET: &str =
    "if that is meant, reinterpret it (`Arg::reinterpret`, or `--reinterpret`)";

/// A number's type, as far as compiled code records it: integers have no sign there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    /// Of this many bytes.
    Integer(u8),
    Float(u8),
    Bfloat16,
}

impl Number {
    /// `None` for a struct or an array.
    #[inline]
    pub(crate) fn of<T: 'static>() -> Option<Self> {
        macro_rules! is_one_of {
            ($($type:ty),+) => { $(TypeId::of::<T>() == TypeId::of::<$type>())||+ };
        }
        if is_one_of!(f16, f32, f64) {
            Some(Self::Float(size_of::<T>() as u8))
        } else if is_one_of!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize) {
            Some(Self::Integer(size_of::<T>() as u8))
        } else {
            is_one_of!(bf16).then_some(Self::Bfloat16)
        }
    }

    /// The type of a parameter that is a number.
    pub(crate) fn of_parameter(parameter: &Parameter) -> Option<Self> {
        let size = parameter.size()?.try_into().ok()?;
        match parameter.kind() {
            ParameterKind::Integer => Some(Self::Integer(size)),
            ParameterKind::Float => Some(Self::Float(size)),
            _ => None,
        }
    }

    /// Whether code that records the type `recorded` takes this one. Compilers often keep a float
    /// of 16 bits as an integer.
    #[inline]
    pub(crate) fn suits(self, recorded: Self) -> bool {
        self == recorded
            || matches!((self, recorded), (Self::Float(2) | Self::Bfloat16, Self::Integer(2)))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(size) => write!(f, "an integer of {} bits", u32::from(*size) * 8),
            Self::Float(size) => write!(f, "a float of {} bits", u32::from(*size) * 8),
            Self::Bfloat16 => f.write_str("a bfloat16"),
        }
    }
}
