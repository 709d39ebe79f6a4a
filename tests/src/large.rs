//! Large files for the benchmarks, shaped like a library that is split per kernel.

use std::io::Write;

use syclbin::Release;
use syclbin::edit::{Draft, Part};
use syclbin::properties::{ByteArray, sets};
use syclbin::sycl::State;

use crate::synthetic::words;
use crate::variants::{bare, edited};

/// The symbol of the kernel in [`real_module`] `number`, below 36⁴.
pub fn real_kernel(number: usize) -> String {
    let digit = |place: u32| char::from_digit((number / 36_usize.pow(place) % 36) as u32, 36);
    format!("__sycl_kernel_{}", (0..4).rev().filter_map(digit).collect::<String>())
}

/// The compiler's `iota` module with another name for its kernel, so that no two are alike.
pub fn real_module(iota: &Part<'static>, number: usize, padding: usize) -> Part<'static> {
    const OLD: &str = "__sycl_kernel_iota";
    const OP_NOP: u32 = 0x1_0000;
    let (name, mut code) = (real_kernel(number), iota.code().expect("a fixture").into_owned());
    while let Some(start) = code.windows(OLD.len()).position(|bytes| bytes == OLD.as_bytes()) {
        code[start..start + OLD.len()].copy_from_slice(name.as_bytes());
        // One number spells the old name.
        if name == OLD {
            break;
        }
    }
    code.extend(words(&vec![OP_NOP; padding / 4]));
    edited(iota.with_code(code, None).expect("SPIR-V"), |properties| {
        properties.retain(|_, property| property.key() != OLD);
        properties.insert(sets::KERNEL_NAMES, name, 1).expect("a plain name");
    })
}

/// Writes `modules` real modules that each list `kernels` kernels, of which the code has the first.
pub fn write(out: impl Write, state: State, modules: usize, kernels: usize, padding: usize) {
    let iota = bare("iota_input.syclbin");
    let mut draft = Draft::new(state);
    draft.extend((0..modules).map(|module| {
        edited(real_module(&iota, module, padding), |properties| {
            for kernel in 1..kernels {
                let name = format!("_ZTSN7library6kernelILi{module}ELi{kernel}EEE");
                let mask = ByteArray::with_bits(&[kernel as u8], 4);
                properties.insert(sets::KERNEL_NAMES, name.clone(), 1).expect("a plain name");
                properties.insert(sets::ARGUMENT_MASKS, name, mask).expect("a plain name");
            }
        })
    }));
    // `syclbin-dump` 2025.3 reads no later form.
    draft.write_for(Release::V2025_3, out).expect("a writable file");
}
