//! PTX: the target, and the declarations of kernels and functions. Bodies are skipped.

use std::iter::Peekable;

use crate::payload::parameter::{Space, Value};
use crate::payload::symbols::Linkage;
use crate::payload::{KernelCode, Parameter, Symbols, text};
use crate::region::Region;
use crate::target::Arch;
use crate::{Error, ErrorKind, Result};

pub(in crate::payload) fn is_ptx(bytes: &[u8]) -> bool {
    Tokens(bytes).next() == Some(b".version")
}

pub(in crate::payload) fn version(text: &[u8]) -> Option<String> {
    let mut tokens = Tokens(text).skip(1);
    Some(crate::payload::text(&[tokens.next()?, tokens.next()?].concat()))
}

/// The directives `.version` and `.target` open every module.
pub(in crate::payload) fn arch(code: Region<'_>) -> Option<Arch> {
    let mut header = Tokens(code.bytes).take(16).skip_while(|token| *token != b".target");
    header.find(|token| token.starts_with(b"sm_")).and_then(|name| text(name).parse().ok())
}

pub(in crate::payload) fn symbols(code: Region<'_>) -> Result<Symbols> {
    let mut parser = Parser { code, tokens: Tokens(code.bytes).peekable() };
    let (mut kernels, mut exports, mut imports) = (Vec::new(), Vec::new(), Vec::new());
    let mut linkage: &[u8] = b"";
    while let Some(token) = parser.tokens.next() {
        match token {
            b".entry" => kernels.extend(parser.kernel()?),
            b".func" => match (parser.function()?, linkage) {
                ((name, true), b".visible" | b".weak") => exports.push(text(name)),
                ((name, false), b".extern") => imports.push(text(name)),
                _ => {}
            },
            _ => {}
        }
        linkage = token;
    }
    Ok(Symbols::new(kernels, Linkage { exports, imports, variables: Vec::new() }))
}

/// Words, strings, single marks, and whole blocks in braces. Comments are dropped.
struct Tokens<'data>(&'data [u8]);

impl<'data> Iterator for Tokens<'data> {
    type Item = &'data [u8];

    fn next(&mut self) -> Option<&'data [u8]> {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$%".contains(byte);
        loop {
            let rest = self.0.trim_ascii_start();
            let length = match rest.split_first()? {
                (b'{', _) => block_length(rest).unwrap_or(rest.len()),
                (b'/' | b'"', _) => comment_or_string_length(rest),
                (first, more) if *first == b'.' || is_word(first) => {
                    1 + more.iter().take_while(|byte| is_word(byte)).count()
                }
                _ => 1,
            };
            let token;
            (token, self.0) = rest.split_at(length);
            if !matches!(token, [b'/', _, ..]) {
                return Some(token);
            }
        }
    }
}

fn comment_or_string_length(text: &[u8]) -> usize {
    let end = match text {
        [b'/', b'/', ..] => memchr::memchr(b'\n', text),
        [b'/', b'*', rest @ ..] => memchr::memmem::find(rest, b"*/").map(|end| end + 4),
        [b'"', rest @ ..] => memchr::memchr2(b'"', b'\n', rest).map(|end| end + 2),
        _ => Some(1),
    };
    end.unwrap_or(text.len())
}

/// The length of the block that `text` starts with, if it is closed.
fn block_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut length) = (1_usize, 1);
    while depth > 0 {
        length +=
            text[length..].iter().position(|byte| matches!(byte, b'{' | b'}' | b'/' | b'"'))?;
        depth = depth + usize::from(text[length] == b'{') - usize::from(text[length] == b'}');
        length += comment_or_string_length(&text[length..]);
    }
    Some(length)
}

struct Parser<'data> {
    code: Region<'data>,
    tokens: Peekable<Tokens<'data>>,
}

impl<'data> Parser<'data> {
    fn next(&mut self) -> Result<&'data [u8]> {
        self.tokens.next().ok_or_else(|| self.ends_early())
    }

    fn ends_early(&self) -> Error {
        self.code.error(ErrorKind::OutOfBounds, self.code.len(), "PTX ends inside a function")
    }

    fn take(&mut self, expected: &[u8]) -> bool {
        self.tokens.next_if_eq(&expected).is_some()
    }

    fn number<T: std::str::FromStr>(&mut self) -> Option<T> {
        let digits = self.tokens.next_if(|token| token[0].is_ascii_digit())?;
        str::from_utf8(digits).ok()?.parse().ok()
    }

    /// Whether `token` ends a declaration, and if so whether with a body.
    fn ending(&self, token: &[u8]) -> Result<Option<bool>> {
        match token {
            b";" => Ok(Some(false)),
            [b'{', .., b'}'] => Ok(Some(true)),
            [b'{', ..] => Err(self.ends_early()),
            _ => Ok(None),
        }
    }

    /// What follows `.entry`; `None` for a declaration without a body.
    fn kernel(&mut self) -> Result<Option<KernelCode>> {
        let name = self.next()?;
        let mut parameters = Vec::new();
        let mut work_group_size = None;
        loop {
            let token = self.next()?;
            match (token, self.ending(token)?) {
                (_, Some(has_body)) => {
                    let kernel = KernelCode::new(name, Some(parameters));
                    return Ok(has_body.then_some(KernelCode { work_group_size, ..kernel }));
                }
                (b".param", _) => parameters.push(self.parameter()?),
                (b".reqntid", _) => work_group_size = Some([(); 3].map(|()| self.extent())),
                (b".pragma", _) => while self.next()? != b";" {},
                _ => {}
            }
        }
    }

    fn extent(&mut self) -> u32 {
        self.take(b",");
        self.number().unwrap_or(1)
    }

    /// What follows `.param`: attributes in any order, the name, and perhaps a length.
    fn parameter(&mut self) -> Result<Parameter> {
        let (mut parameter, mut align, mut space) = (None, None, None);
        loop {
            match self.next()? {
                b".align" => align = self.number(),
                b".ptr" => space = Some(Space::Generic),
                b".global" => space = Some(Space::Global),
                b".const" => space = Some(Space::Constant),
                b".shared" => space = Some(Space::Local),
                [b'.', attribute @ ..] => parameter = parameter.or_else(|| scalar(attribute)),
                _ => break,
            }
        }
        let parameter = parameter.unwrap_or(Parameter::by_value(Value::Opaque("opaque"), None));
        if self.take(b"[") {
            let size =
                self.number::<usize>().and_then(|count| count.checked_mul(parameter.size()?));
            return Ok(
                Parameter::by_value(Value::Struct, size).aligned(align.or(parameter.align()))
            );
        }
        Ok(match (space, parameter.size()) {
            (Some(space), Some(size)) => Parameter::pointer(space, Value::Untyped, size),
            _ => parameter.aligned(align),
        })
    }

    /// What follows `.func`: the name, and whether a body follows.
    fn function(&mut self) -> Result<(&'data [u8], bool)> {
        let (mut name, mut depth) = (None, 0_usize);
        loop {
            let token = self.next()?;
            match (token, self.ending(token)?) {
                (_, Some(has_body)) => return Ok((name.unwrap_or_default(), has_body)),
                (b"(", _) => depth += 1,
                (b")", _) => depth = depth.saturating_sub(1),
                ([first, ..], _) if depth == 0 && *first != b'.' => name = name.or(Some(token)),
                _ => {}
            }
        }
    }
}

/// A type such as `f32`. A 64-bit integer may be a pointer, and `b32` may be anything.
fn scalar(name: &[u8]) -> Option<Parameter> {
    let (class, bits) = name.split_first()?;
    let size = str::from_utf8(bits).ok()?.parse::<u16>().ok()? / 8;
    match (class, size) {
        (b'f', _) => Some(Parameter::float(size)),
        (b'u' | b's', ..8) => Some(Parameter::integer(size)),
        (b'u' | b's' | b'b', _) => {
            Some(Parameter::by_value(Value::Untyped, Some(size.into())).aligned(Some(size.into())))
        }
        _ => None,
    }
}
