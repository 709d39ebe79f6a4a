//! The grammar of device selectors.

use syclbin_runtime::{Backend, Error, Selector};

fn backends(text: &str) -> Vec<Backend> {
    text.parse::<Selector>().unwrap().backends().collect()
}

#[test]
fn only_the_backends_that_are_named_are_loaded() {
    assert_eq!(backends("opencl:cpu,1;LEVEL_ZERO:0.*.1;"), [Backend::LevelZero, Backend::OpenCl]);
    assert_eq!(backends("hip:*"), [Backend::Offload]);
    assert_eq!(backends("native_cpu:*"), []);
    assert_eq!(backends("cuda:*;!opencl:*"), [Backend::Cuda]);
}

#[test]
fn discards_alone_leave_all_backends() {
    assert_eq!(backends("!cuda:0"), Backend::ALL);
    assert_eq!(backends("!hip:*;!opencl:*.*"), Backend::ALL);
}

#[test]
fn a_backend_that_is_wholly_discarded_is_not_loaded() {
    assert_eq!(backends("!cuda:*;!offload:*"), [Backend::LevelZero, Backend::OpenCl]);
}

#[test]
fn a_mistake_is_an_error_that_quotes_it() {
    for (text, part) in [
        ("", "\"\" needs a backend"),
        ("opencl", "\"opencl\" needs a backend"),
        ("metal:0", "the backend \"metal\""),
        ("opencl:cpus", "the device \"cpus\""),
        ("opencl:0.0.0.0", "the device \"0.0.0.0\""),
        ("opencl: 0", "the device \" 0\""),
        ("cuda:99999999999999999999", "the device \"9999"),
    ] {
        let error = text.parse::<Selector>().unwrap_err();
        assert!(matches!(error, Error::InvalidSelector { .. }));
        assert!(error.to_string().contains(part), "{error}");
    }
}
