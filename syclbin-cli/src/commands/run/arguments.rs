//! Puts the command line's arguments on a device.

use std::borrow::Cow;

use syclbin_runtime::{Arg, Buffer, MemoryKind, Queue};

use super::syntax::{Argument, Contents, Field, Type};
use crate::outcome::{Failure, Outcome};
use crate::text;

pub(super) struct Array {
    /// Its argument's position. Later buffers of one struct are `3.1`, `3.2`.
    pub(super) key: String,
    pub(super) element: Type,
    pub(super) buffer: Buffer<u8>,
}

/// Makes the buffers of the argument at `position`, and the argument that points to them.
pub(super) fn place(
    queue: &Queue,
    position: usize,
    argument: &Argument,
    arrays: &mut Vec<Array>,
) -> Outcome<Arg<'static>> {
    let fields = match argument {
        Argument::Local(size) => return Ok(Arg::local(*size)),
        Argument::Fields(fields) => fields,
    };
    let (mut bytes, mut address, first) = (Vec::new(), 0, arrays.len());
    for field in fields {
        match field {
            Field::Values(_, values) => bytes.extend(values),
            Field::Null => bytes.extend(0_usize.to_le_bytes()),
            Field::Buffer { element, length, contents } => {
                let buffer = fill(queue, *element, *length, contents)?;
                address = buffer.address();
                bytes.extend(address.to_le_bytes());
                let key = match arrays.len() - first {
                    0 => position.to_string(),
                    later => format!("{position}.{later}"),
                };
                arrays.push(Array { key, element: *element, buffer });
            }
        }
    }
    Ok(match fields[..] {
        [Field::Null | Field::Buffer { .. }] => Arg::pointer(address),
        [Field::Values(element, _)] if bytes.len() == element.size() => scalar(element, &bytes),
        _ => Arg::bytes(&bytes),
    })
}

/// Typed, so that an integer is refused where a float belongs.
fn scalar(element: Type, bytes: &[u8]) -> Arg<'static> {
    match (element, bytes) {
        (Type::Float(_), &[a, b, c, d]) => f32::from_le_bytes([a, b, c, d]).into(),
        (Type::Float(_), &[a, b, c, d, e, f, g, h]) => {
            f64::from_le_bytes([a, b, c, d, e, f, g, h]).into()
        }
        (Type::Float(_), _) => Arg::bytes(bytes),
        (_, &[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]).into(),
        (_, &[a, b, c, d, e, f, g, h]) => u64::from_le_bytes([a, b, c, d, e, f, g, h]).into(),
        _ => Arg::bytes(bytes),
    }
}

fn fill(
    queue: &Queue,
    element: Type,
    length: Option<usize>,
    contents: &Contents,
) -> Outcome<Buffer<u8>> {
    let wanted = length.map(|length| length.saturating_mul(element.size()));
    let bytes: Cow<'_, [u8]> = match contents {
        Contents::Bytes(bytes) => bytes.into(),
        Contents::File(path) => {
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

/// The bytes of a constant or global.
pub(super) fn value(text: &str) -> Result<Vec<u8>, String> {
    let bytes = |field: Field| match field {
        Field::Values(_, bytes) => Ok(bytes),
        _ => Err(VALUES_ONLY.to_owned()),
    };
    match text.parse()? {
        Argument::Fields(fields) => {
            Ok(fields.into_iter().map(bytes).collect::<Result<Vec<_>, _>>()?.concat())
        }
        Argument::Local(_) => Err(VALUES_ONLY.to_owned()),
    }
}

const VALUES_ONLY: &str = "expected values, such as i32:7, f32:1,2,3 or i8:1+u8:0,0,0+i32:10";
