//! Puts the command line's arguments on a device.

use std::borrow::Cow;

use syclbin_runtime::{Arg, Buffer, MemoryKind, Queue, bf16, f16};

use super::syntax::{Argument, Field, Initial, Type};
use crate::outcome::{Failure, Outcome};
use crate::text;

pub(super) struct Array {
    /// Its argument's position. Later buffers of one struct are `3.1`, `3.2`.
    pub(super) key: String,
    pub(super) element: Type,
    pub(super) buffer: Buffer<u8>,
}

/// Evaluates `$body` with `$T` as the Rust type of `$element`, by which the runtime checks it.
macro_rules! with_type {
    ($element:expr, $T:ident => $body:expr) => {
        with_type!($element, $T, $body;
            Type::Float(2) => f16, Type::Float(4) => f32, Type::Float(_) => f64, Type::Bfloat16 => bf16,
            Type::Signed(1) | Type::Unsigned(1) => u8, Type::Signed(2) | Type::Unsigned(2) => u16,
            Type::Signed(4) | Type::Unsigned(4) => u32, Type::Signed(_) | Type::Unsigned(_) => u64)
    };
    ($element:expr, $T:ident, $body:expr; $($pattern:pat => $type:ty),+) => {
        match $element {
            $($pattern => {
                type $T = $type;
                $body
            })+
        }
    };
}

/// Makes the buffers of the argument at `position`.
pub(super) fn arrays(queue: &Queue, position: usize, argument: &Argument) -> Outcome<Vec<Array>> {
    let Argument::Fields(fields) = argument else { return Ok(Vec::new()) };
    let mut arrays = Vec::new();
    for field in fields {
        let Field::Buffer { element, length, initial } = field else { continue };
        let key = match arrays.len() {
            0 => position.to_string(),
            later => format!("{position}.{later}"),
        };
        arrays.push(Array {
            key,
            element: *element,
            buffer: fill(queue, *element, *length, initial)?,
        });
    }
    Ok(arrays)
}

/// An argument, given the [`arrays`] that were made for it.
pub(super) fn arg<'a>(argument: &Argument, arrays: &'a [Array]) -> Outcome<Arg<'a>> {
    let fields = match argument {
        Argument::Local(size) => return Ok(Arg::local(*size)),
        Argument::Handler => return Ok(Arg::kernel_handler()),
        Argument::Fields(fields) => &fields[..],
    };
    Ok(match fields {
        [Field::Null] => Arg::null(),
        [Field::Buffer { element, .. }] => {
            with_type!(element, T => arrays[0].buffer.cast::<T>()?.into())
        }
        [Field::Values(element, bytes)] if bytes.len() == element.size() => {
            with_type!(element, T => T::from_le_bytes(std::array::from_fn(|at| bytes[at])).into())
        }
        _ => Arg::bytes(&bytes(fields, arrays)),
    })
}

/// The bytes of a struct.
pub(super) fn bytes(fields: &[Field], arrays: &[Array]) -> Vec<u8> {
    let mut addresses = arrays.iter().map(|array| array.buffer.address());
    let bytes = |field: &Field| match field {
        Field::Values(_, values) => values.clone(),
        Field::Null => 0_usize.to_le_bytes().into(),
        Field::Buffer { .. } => addresses.next().expect("each has an array").to_le_bytes().into(),
    };
    fields.iter().flat_map(bytes).collect()
}

fn fill(
    queue: &Queue,
    element: Type,
    length: Option<usize>,
    initial: &Initial,
) -> Outcome<Buffer<u8>> {
    let wanted = length.map(|length| length.saturating_mul(element.size()));
    let bytes: Cow<'_, [u8]> = match initial {
        Initial::Bytes(bytes) => bytes.into(),
        Initial::File(path) => {
            let bytes = crate::input::read_data(path)?;
            let (name, size) = (text::path(path), bytes.len());
            if !size.is_multiple_of(element.size()) {
                let each = element.size();
                return Err(Failure::usage(format!(
                    "{name} has {size} bytes, not a multiple of {each}"
                )));
            }
            if let Some(room) = wanted.filter(|&room| room < size) {
                return Err(Failure::usage(format!(
                    "{name} has {size} bytes, and its buffer {room}"
                )));
            }
            bytes.into()
        }
    };
    let mut buffer = queue.alloc(MemoryKind::Device, wanted.unwrap_or(bytes.len()))?;
    queue.write(&mut buffer, &bytes)?;
    Ok(buffer)
}

/// The fields of a constant or global.
pub(super) fn value(text: &str) -> Result<Vec<Field>, String> {
    match text.parse()? {
        Argument::Fields(fields)
            if fields.iter().all(|field| matches!(field, Field::Values(..))) =>
        {
            Ok(fields)
        }
        _ => Err(VALUES_ONLY.to_owned()),
    }
}

const VALUES_ONLY: &str = "expected values, such as i32:7, f32:1,2,3 or i8:1+u8:0,0,0+i32:10";
