//! Device code with nothing around it.

use syclbin::payload::{ParameterKind, Payload, PayloadKind, Symbols};

use super::lies_in;

/// Parts lie inside their payload, and symbols are consistent with one another.
pub fn payloads(bytes: &[u8]) {
    let payload = Payload::new(bytes);
    let kind = payload.kind();
    assert!(payload.spirv_version().is_none() || kind == PayloadKind::Spirv);
    if let Some(spirv) = payload.embedded_spirv() {
        assert!(lies_in(spirv, bytes) && PayloadKind::of(spirv) == PayloadKind::Spirv);
    }
    match payload.archs() {
        Ok(archs) => {
            assert!(archs.iter().all(|arch| arch.family().is_none_or(|f| Some(f) == kind.family())))
        }
        Err(error) => assert!(error.offset() <= bytes.len() as u64, "{error}"),
    }
    for member in payload.members().unwrap_or_default().iter().take(4) {
        assert!(lies_in(member.stored(), bytes));
        assert!(member.arch().is_none_or(|arch| arch.family() == kind.family()));
        if let Err(error) = member.bytes() {
            assert!(error.offset() <= bytes.len() as u64, "{error}");
        }
    }
    match payload.symbols() {
        Ok(symbols) => symbols.iter().for_each(check_symbols),
        Err(error) => assert!(error.offset() <= bytes.len() as u64 || !error.path().is_empty()),
    }
}

fn check_symbols(symbols: &Symbols) {
    assert!(symbols.exports().is_sorted_by(|earlier, later| earlier < later));
    assert!(symbols.exports().iter().all(|name| symbols.kernel(name).is_none()));
    assert!(symbols.imports().iter().all(|name| symbols.exports().binary_search(name).is_err()));
    for kernel in symbols.kernels() {
        assert!(symbols.kernel(kernel.name()).is_some_and(|found| found.name() == kernel.name()));
        for parameter in kernel.parameters().unwrap_or_default().iter().take(32) {
            let is_pointer =
                matches!(parameter.kind(), ParameterKind::Pointer | ParameterKind::LocalPointer);
            assert!(!is_pointer || parameter.to_string().ends_with('*'));
            assert!(!parameter.to_string().is_empty() && parameter.name() != Some(""));
            // A launcher pads arguments to this.
            assert!(parameter.align().is_none_or(usize::is_power_of_two), "{parameter:?}");
        }
    }
}
