//! Intel's current GPU driver in capture mode, as `tests/sid` starts it: one process for each GPU.
//!
//! These tests lie below the seam, as they also give the driver code that selection turns down.
//! Nothing executes and OpenCL's queues never finish, so no test here uses one.

mod cases;
mod verdicts;

use std::path::PathBuf;
use std::sync::Arc;

use syclbin::options::{BuildOptions, Driver};
use syclbin::payload::PayloadKind;
use syclbin::target::{Arch, CodeFormat};

use super::{BuildUnit, RawProgram};
use crate::context::DeviceContext;
use crate::{Backend, CodeFile, Context, Device, ImageRef, Result};

const BACKENDS: [Backend; 2] = [Backend::LevelZero, Backend::OpenCl];

fn fixtures() -> PathBuf {
    concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures").into()
}

fn open(name: &str) -> CodeFile {
    CodeFile::open(fixtures().join(name)).unwrap()
}

/// The GPU that the driver was asked to be.
fn arch() -> Arch {
    std::env::var("SYCLBIN_SID_GPU").expect("run `tests/sid`").parse().unwrap()
}

fn context(backend: Backend) -> (Context, Arc<DeviceContext>) {
    let device = Device::of(backend).unwrap().remove(0);
    assert_eq!(device.info().arch(), Some(&arch()));
    let context = Context::new(&device);
    let own = context.on(&device).unwrap();
    (context, own)
}

/// Hands an image to the driver as it is stored, whatever selection says of it.
fn build_as_stored(context: &DeviceContext, image: &ImageRef) -> Result<Arc<dyn RawProgram>> {
    let (interface, code) = (image.interface(), image.code()?);
    let mut unit =
        BuildUnit { format: CodeFormat::Native, code, options: String::new(), constants: vec![] };
    if interface.kind() == PayloadKind::Spirv {
        let options = image.located(BuildOptions::of(image.image(), interface.properties()))?;
        let driver =
            Driver::new(context.capabilities.options.unwrap(), context.device.info().arch());
        (unit.format, unit.options) = (CodeFormat::Spirv, options.for_build(driver));
    }
    Arc::clone(&context.raw).build(&[unit], "")
}
