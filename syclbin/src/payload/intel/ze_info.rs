//! A zebin's `.ze_info`: the YAML that describes its kernels and device globals.

use foldhash::HashMap;

use crate::Result;
use crate::payload::parameter::{Space, Value};
use crate::payload::yaml::{self, Node};
use crate::payload::{KernelCode, Parameter, Resources};
use crate::region::Region;

/// From this version on, `spill_size` and `private_size` are there unless they are zero. Before it
/// there is only the rounded size of a buffer that holds both.
const FIRST_WITH_SIZES: (u32, u32) = (1, 39);

pub(super) struct ZeInfo {
    pub(super) kernels: Vec<KernelCode>,
    /// The names by which the host finds device globals.
    pub(super) globals: Vec<String>,
    /// Their symbols, in the same order.
    pub(super) global_symbols: Vec<String>,
    pub(super) is_bindless: bool,
}

/// An item of `kernels` or of `kernels_misc_info`.
#[derive(Default)]
struct Kernel {
    name: String,
    has_arguments: bool,
    arguments: Vec<Argument>,
    extents: Vec<u32>,
    sub_group_size: Option<u32>,
    /// The outer `None` is a key that is not there, and the inner one a value that is no number.
    figures: [Option<Option<u32>>; FIGURES.len()],
    has_buffers: bool,
    has_stack_calls: bool,
}

const FIGURES: [&str; 5] = ["grf_count", "simd_size", "spill_size", "private_size", "slm_size"];

/// An item of `args_info`.
#[derive(Default)]
struct Argument {
    name: String,
    address_qualifier: String,
    /// The OpenCL C type and its size: `float*;8`.
    type_name: String,
}

impl ZeInfo {
    pub(super) fn read(section: Region<'_>) -> Result<Self> {
        let (mut kernels, mut details, mut globals) = (Vec::new(), Vec::new(), Vec::new());
        let (mut version, mut global_symbols, mut is_bindless) = (None, Vec::new(), false);
        yaml::walk(section, ".ze_info", |keys, node| match (keys, node) {
            (["version"], Node::Scalar(text)) => {
                let parts = text.split_once('.');
                version =
                    parts.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
            }
            (["kernels", "payload_arguments", "addrmode"], Node::Scalar(mode)) => {
                is_bindless |= mode == "bindless";
            }
            (["kernels", keys @ ..], node) => read_item(&mut kernels, keys, node),
            (["kernels_misc_info", keys @ ..], node) => read_item(&mut details, keys, node),
            (["global_host_access_table", "host_name"], Node::Scalar(name)) => {
                globals.push(name.to_owned());
            }
            (["global_host_access_table", "device_name"], Node::Scalar(name)) => {
                global_symbols.push(name.to_owned());
            }
            _ => {}
        })?;
        let mut arguments: HashMap<_, _> =
            details.into_iter().map(|kernel| (kernel.name, kernel.arguments)).collect();
        let kernels = kernels.into_iter().map(|kernel| {
            let arguments = arguments.remove(&kernel.name).unwrap_or_default();
            Kernel { arguments, ..kernel }.into_code(version >= Some(FIRST_WITH_SIZES))
        });
        Ok(Self { kernels: kernels.collect(), globals, global_symbols, is_bindless })
    }
}

fn read_item(list: &mut Vec<Kernel>, keys: &[&str], node: Node<'_>) {
    match (keys, node, list.last_mut()) {
        ([], Node::Mapping, _) => list.push(Kernel::default()),
        (["args_info"], Node::Mapping, Some(kernel)) => kernel.arguments.push(Argument::default()),
        (_, Node::Scalar(value), Some(kernel)) => kernel.read(keys, value),
        _ => {}
    }
}

impl Kernel {
    fn read(&mut self, keys: &[&str], value: &str) {
        match (keys, self.arguments.last_mut()) {
            (["name"], _) => self.name = value.to_owned(),
            (["execution_env", "required_work_group_size"], _) => {
                self.extents.extend(value.parse::<u32>());
            }
            (["execution_env", "required_sub_group_size"], _)
            | (["user_attributes", "intel_reqd_sub_group_size"], _) => {
                // ESIMD kernels say 1.
                self.sub_group_size = value.parse().ok().filter(|&size| size > 1);
            }
            (["execution_env", "has_stack_calls"], _) => self.has_stack_calls = value == "true",
            (["execution_env", key], _) => {
                if let Some(position) = FIGURES.iter().position(|figure| figure == key) {
                    self.figures[position] = Some(value.parse().ok());
                }
            }
            (["per_thread_memory_buffers", _], _) => self.has_buffers = true,
            (["payload_arguments", "arg_index"], _) => self.has_arguments = true,
            (["args_info", "name"], Some(last)) => last.name = value.to_owned(),
            (["args_info", "address_qualifier"], Some(last)) => {
                last.address_qualifier = value.to_owned()
            }
            (["args_info", "type_name"], Some(last)) => last.type_name = value.to_owned(),
            _ => {}
        }
    }

    fn into_code(self, has_sizes: bool) -> KernelCode {
        let [registers, simd, spill, private, local] = self.figures;
        let unstated = (has_sizes || !self.has_buffers).then_some(0);
        let resources = Resources {
            registers: registers.flatten(),
            simd: simd.flatten(),
            spill: spill.unwrap_or(unstated),
            private: private.unwrap_or(unstated),
            has_dynamic_stack: self.has_stack_calls,
            local: local.unwrap_or(Some(0)),
            code_size: None,
        };
        let is_described = !self.arguments.is_empty() || !self.has_arguments;
        let parameters = is_described.then(|| self.arguments.iter().map(parameter).collect());
        KernelCode {
            work_group_size: self.extents.try_into().ok(),
            sub_group_size: self.sub_group_size,
            ..KernelCode::new(self.name.as_bytes(), parameters).taking(resources)
        }
    }
}

fn parameter(argument: &Argument) -> Parameter {
    let (name, size) = argument.type_name.rsplit_once(';').unwrap_or((&argument.type_name, ""));
    let size = size.parse().ok();
    let pointer = |space, pointee| Parameter::pointer(space, value(pointee), size.unwrap_or(8));
    let parameter = match (&*argument.address_qualifier, name.strip_suffix('*')) {
        ("__local", Some(pointee)) => pointer(Space::Local, pointee),
        ("__constant", Some(pointee)) => pointer(Space::Constant, pointee),
        ("__global", Some(pointee)) => pointer(Space::Global, pointee),
        _ => match value(name) {
            opaque @ Value::Opaque(_) => Parameter::by_value(opaque, None),
            value => Parameter::by_value(value, size),
        },
    };
    parameter.named(Some(argument.name.as_bytes())).of_type(name.as_bytes())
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
