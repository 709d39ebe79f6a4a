//! A zebin's `.ze_info`: YAML in the one layout that the compiler writes, read line by line.

use indexmap::IndexMap;

use crate::payload::parameter::{Space, Value};
use crate::payload::{KernelCode, Parameter};

#[derive(Default)]
struct Kernel<'data> {
    has_code: bool,
    has_arguments: bool,
    arguments: Vec<Argument<'data>>,
    work_group_size: Option<[u32; 3]>,
}

/// An item of `args_info`.
#[derive(Default)]
struct Argument<'data> {
    name: Option<&'data str>,
    address_qualifier: &'data str,
    /// The OpenCL C type and its size: `float*;8`.
    type_name: &'data str,
}

struct Line<'data> {
    indent: usize,
    starts_item: bool,
    key: &'data str,
    value: &'data str,
}

pub(super) fn kernels(info: &[u8]) -> impl Iterator<Item = KernelCode> {
    let mut kernels: IndexMap<&str, Kernel<'_>> = IndexMap::new();
    let (mut section, mut current) = ("", None);
    for line in info.split(|&byte| byte == b'\n').filter_map(Line::parse) {
        if line.indent == 0 && !line.starts_item {
            (section, current) = (line.key, None);
        } else if !matches!(section, "kernels" | "kernels_misc_info") {
            continue;
        } else if line.starts_item && line.key == "name" {
            let entry = kernels.entry(line.value);
            current = Some(entry.index());
            entry.or_default().has_code |= section == "kernels";
        } else if let Some(index) = current {
            kernels[index].read(&line);
        }
    }
    let with_code = kernels.into_iter().filter(|(_, kernel)| kernel.has_code);
    with_code.map(|(name, kernel)| kernel.into_code(name))
}

impl<'data> Line<'data> {
    fn parse(line: &'data [u8]) -> Option<Self> {
        let unindented = str::from_utf8(line).ok()?.trim_start();
        let item = unindented.strip_prefix("- ");
        let (key, value) = item.unwrap_or(unindented).split_once(':')?;
        Some(Self {
            indent: line.len() - unindented.len(),
            starts_item: item.is_some(),
            key,
            value: value.trim().trim_matches(['\'', '"']),
        })
    }
}

impl<'data> Kernel<'data> {
    fn read(&mut self, line: &Line<'data>) {
        match (line.key, self.arguments.last_mut()) {
            ("required_work_group_size", _) => self.work_group_size = extents(line.value),
            ("arg_index", _) => self.has_arguments = true,
            ("index", _) => self.arguments.push(Argument::default()),
            ("name", Some(argument)) => argument.name = Some(line.value),
            ("address_qualifier", Some(argument)) => argument.address_qualifier = line.value,
            ("type_name", Some(argument)) => argument.type_name = line.value,
            _ => {}
        }
    }

    fn into_code(self, name: &str) -> KernelCode {
        let is_described = !self.arguments.is_empty() || !self.has_arguments;
        let parameters = is_described.then(|| self.arguments.iter().map(parameter).collect());
        let work_group_size = self.work_group_size;
        KernelCode { work_group_size, ..KernelCode::new(name.as_bytes(), parameters) }
    }
}

fn extents(list: &str) -> Option<[u32; 3]> {
    let mut numbers = list.trim_matches(['[', ']']).split(',').map(|n| n.trim().parse().ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??])
}

fn parameter(argument: &Argument<'_>) -> Parameter {
    let (name, size) = argument.type_name.rsplit_once(';').unwrap_or((argument.type_name, ""));
    let size = size.parse().ok();
    let pointer = |space, pointee| Parameter::pointer(space, value(pointee), size.unwrap_or(8));
    let parameter = match (argument.address_qualifier, name.strip_suffix('*')) {
        ("__local", Some(pointee)) => pointer(Space::Local, pointee),
        ("__constant", Some(pointee)) => pointer(Space::Constant, pointee),
        ("__global", Some(pointee)) => pointer(Space::Global, pointee),
        _ => match value(name) {
            opaque @ Value::Opaque(_) => Parameter::by_value(opaque, None),
            value => Parameter::by_value(value, size),
        },
    };
    parameter.named(argument.name.map(str::as_bytes))
}

fn value(name: &str) -> Value {
    match name {
        "bool" | "char" | "uchar" => Value::Integer(8),
        "short" | "ushort" => Value::Integer(16),
        "int" | "uint" => Value::Integer(32),
        "long" | "ulong" => Value::Integer(64),
        "half" => Value::Float(16),
        "float" => Value::Float(32),
        "double" => Value::Float(64),
        "sampler_t" => Value::Opaque("sampler"),
        _ if name.starts_with("image") && name.ends_with("_t") => Value::Opaque("image"),
        _ if name.starts_with("struct") || name.starts_with("class") => Value::Struct,
        _ => Value::Untyped,
    }
}
