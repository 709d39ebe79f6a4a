//! PTX: the target, and the declarations of kernels, functions and variables. Bodies are skipped.

use std::iter::Peekable;

use foldhash::{HashMap, HashSet};

use super::tokens::{Tokens, is_word};
use crate::payload::parameter::{Space, Value};
use crate::payload::provided::is_provided;
use crate::payload::symbols::Linkage;
use crate::payload::{KernelCode, Parameter, PayloadKind, Symbols, text};
use crate::region::Region;
use crate::target::Arch;
use crate::{Error, ErrorKind, Result};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub(in crate::payload) fn is_ptx(bytes: &[u8]) -> bool {
    Tokens(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)).next() == Some(b".version")
}

pub(in crate::payload) fn version(text: &[u8]) -> Option<String> {
    let mut tokens = Tokens(text).skip_while(|token| *token != b".version").skip(1);
    Some(crate::payload::text(&[tokens.next()?, tokens.next()?].concat()))
}

/// The directives `.version` and `.target` open every module.
pub(in crate::payload) fn arch(code: Region<'_>) -> Option<Arch> {
    let mut header = Tokens(code.bytes).take(16).skip_while(|token| *token != b".target");
    header.find(|token| token.starts_with(b"sm_")).and_then(|name| text(name).parse().ok())
}

pub(in crate::payload) fn symbols(code: Region<'_>) -> Result<Symbols> {
    if code.bytes.starts_with(BYTE_ORDER_MARK) {
        let message =
            "PTX starts with a byte-order mark, which NVIDIA's compiler refuses; remove it";
        return Err(code.error(ErrorKind::Malformed, 0, message));
    }
    let mut parser = Parser { code, tokens: Tokens(code.bytes).peekable() };
    let (mut kernels, mut linkage) = (Vec::new(), Linkage::default());
    // Visible functions that have no body, which an alias may give one.
    let mut declared = HashSet::default();
    let mut previous: &[u8] = b"";
    while let Some(token) = parser.tokens.next() {
        let is_visible = matches!(previous, b".visible" | b".weak" | b".common");
        let is_extern = previous == b".extern";
        match token {
            b".entry" => match parser.kernel()? {
                (kernel, true) => kernels.push(KernelCode { is_internal: !is_visible, ..kernel }),
                (kernel, false) => linkage.imports.extend(is_extern.then_some(kernel.name)),
            },
            b".func" => match parser.function()? {
                (name, true) if is_visible => linkage.exports.push(text(name)),
                (name, false) if is_visible => drop(declared.insert(name)),
                (name, false) if is_extern => linkage.imports.push(text(name)),
                _ => {}
            },
            b".alias" => linkage.exports.extend(declared.take(parser.next()?).map(text)),
            b".global" | b".const" | b".shared" if is_visible || is_extern => {
                let name = text(parser.variable()?);
                // An `extern __shared__` array gets its memory from the launch.
                let is_dynamic = token == b".shared" && parser.take(b"[") && parser.take(b"]");
                let names = if is_extern { &mut linkage.imports } else { &mut linkage.variables };
                names.extend((!is_dynamic).then_some(name));
            }
            _ => {}
        }
        previous = token;
    }
    linkage.imports = used(linkage.imports, code.bytes);
    let mut symbols = Symbols::new(PayloadKind::Ptx, kernels, linkage);
    symbols.ptx_version = version(code.bytes);
    Ok(symbols)
}

/// The `imports` that occur again after their declaration. The others need no definition.
fn used(mut imports: Vec<String>, ptx: &[u8]) -> Vec<String> {
    imports.retain(|name| !is_provided(PayloadKind::Ptx, name));
    if imports.is_empty() {
        return imports;
    }
    let mut counts = HashMap::from_iter(imports.iter().map(|name| (name.as_bytes(), 0_usize)));
    for word in ptx.split(|byte| !is_word(byte)) {
        counts.get_mut(word).into_iter().for_each(|count| *count += 1);
    }
    imports.iter().filter(|name| counts[name.as_bytes()] != 1).cloned().collect()
}

/// A kernel's definition, from the start of its line to the end of its body.
pub(in crate::payload) fn kernel_text<'data>(ptx: &'data [u8], name: &str) -> Option<&'data [u8]> {
    let mut tokens = Tokens(ptx);
    loop {
        tokens.find(|token| *token == b".entry")?;
        let before = &ptx[..ptx.len() - tokens.0.len()];
        if tokens.next()? != name.as_bytes() {
            continue;
        }
        // A declaration ends with a semicolon, and so does a pragma before a body.
        while let Some(token) = tokens.next().filter(|token| *token != b";") {
            if token == b".pragma" {
                tokens.find(|token| *token == b";");
            } else if token.starts_with(b"{") {
                let start = memchr::memrchr(b'\n', before).map_or(0, |end| end + 1);
                return Some(&ptx[start..ptx.len() - tokens.0.len()]);
            }
        }
    }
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
        self.code.error(
            ErrorKind::OutOfBounds,
            self.code.len(),
            "PTX ends inside a function or variable",
        )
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

    /// What follows `.entry`: the kernel, and whether a body follows.
    fn kernel(&mut self) -> Result<(KernelCode, bool)> {
        let name = self.next()?;
        let mut parameters = Vec::new();
        let (mut work_group_size, mut limit) = (None, None);
        loop {
            let token = self.next()?;
            match (token, self.ending(token)?) {
                (_, Some(has_body)) => {
                    let kernel = KernelCode::new(name, Some(parameters)).limited_to(limit);
                    return Ok((KernelCode { work_group_size, ..kernel }, has_body));
                }
                (b".param", _) => parameters.push(self.parameter()?),
                (b".reqntid", _) => work_group_size = Some([(); 3].map(|()| self.extent())),
                (b".maxntid", _) => limit = Some([(); 3].map(|()| self.extent())),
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

    /// The name in what follows a variable's address space.
    fn variable(&mut self) -> Result<&'data [u8]> {
        loop {
            if let name @ [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'%', ..] = self.next()? {
                return Ok(name);
            }
        }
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
