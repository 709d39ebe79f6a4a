//! The metadata of code object version 2, which is YAML.

use crate::Result;
use crate::payload::parameter::{Space, Value};
use crate::payload::yaml::{self, Node};
use crate::payload::{KernelCode, Parameter, Resources};
use crate::region::Region;

#[derive(Default)]
struct Kernel {
    name: String,
    arguments: Vec<Argument>,
    extents: Vec<u32>,
    max_work_group_size: Option<u32>,
    resources: Resources,
}

#[derive(Default)]
struct Argument {
    name: String,
    kind: String,
    size: Option<usize>,
    align: Option<usize>,
}

pub(super) fn kernels(note: Region<'_>) -> Result<impl Iterator<Item = KernelCode>> {
    let mut kernels: Vec<Kernel> = Vec::new();
    yaml::walk(note, "the code object's metadata", |keys, node| {
        match (keys, node, kernels.last_mut()) {
            (["Kernels"], Node::Mapping, _) => kernels.push(Kernel::default()),
            (["Kernels", keys @ ..], node, Some(kernel)) => kernel.read(keys, node),
            _ => {}
        }
    })?;
    Ok(kernels.into_iter().map(Kernel::into_code))
}

impl Kernel {
    fn read(&mut self, keys: &[&str], node: Node<'_>) {
        match (keys, node, self.arguments.last_mut()) {
            (["Name"], Node::Scalar(name), _) => self.name = name.to_owned(),
            (["Attrs", "ReqdWorkGroupSize"], Node::Scalar(extent), _) => {
                self.extents.extend(extent.parse::<u32>());
            }
            // The count of spills is left out where it is zero.
            (["CodeProps"], Node::Mapping, _) => self.resources.spill = Some(0),
            (["CodeProps", key], Node::Scalar(value), _) => match (*key, value.parse().ok()) {
                ("MaxFlatWorkGroupSize", size) => self.max_work_group_size = size,
                ("NumVGPRs", count) => self.resources.registers = count,
                ("WavefrontSize", size) => self.resources.simd = size,
                ("NumSpilledVGPRs", count) => {
                    self.resources.spill = count.map(u64::from).and_then(super::spill_size);
                }
                ("PrivateSegmentFixedSize", size) => self.resources.private = size,
                ("IsDynamicCallStack", _) => self.resources.has_dynamic_stack = value == "true",
                ("GroupSegmentFixedSize", size) => self.resources.local = size,
                _ => {}
            },
            (["Args"], Node::Mapping, _) => self.arguments.push(Argument::default()),
            (["Args", key], Node::Scalar(value), Some(argument)) => match *key {
                "Name" => argument.name = value.to_owned(),
                "ValueKind" => argument.kind = value.to_owned(),
                "Size" => argument.size = value.parse().ok(),
                "Align" => argument.align = value.parse().ok(),
                _ => {}
            },
            _ => {}
        }
    }

    fn into_code(self) -> KernelCode {
        let given = self.arguments.iter().filter(|argument| !argument.kind.starts_with("Hidden"));
        KernelCode {
            work_group_size: self.extents.try_into().ok(),
            max_work_group_size: self.max_work_group_size,
            ..KernelCode::new(self.name.as_bytes(), given.map(parameter).collect())
                .taking(self.resources)
        }
    }
}

fn parameter(argument: &Argument) -> Option<Parameter> {
    let parameter = match &*argument.kind {
        "ByValue" => Parameter::by_value(Value::Untyped, argument.size),
        "GlobalBuffer" => Parameter::pointer(Space::Global, Value::Untyped, argument.size?),
        "DynamicSharedPointer" => Parameter::pointer(Space::Local, Value::Untyped, argument.size?),
        _ => Parameter::by_value(Value::Opaque("opaque"), argument.size),
    };
    Some(parameter.aligned(argument.align).named(Some(argument.name.as_bytes())))
}
