//! A thorough check that collects every finding.
//!
//! Errors are broken structure. Warnings are what real toolchains get wrong without a word.
//!
//! ```
//! use syclbin::{Binary, Limits, validate};
//!
//! let binary = Binary::salvage(b"IBYS, cut short", Limits::default());
//! let findings = validate::check(&binary);
//! assert_eq!(findings[0].code(), validate::Code::OutOfBounds);
//! ```

mod finding;
mod images;
mod labels;
mod loading;
mod values;

use foldhash::HashSet;

pub use finding::{Code, Finding, Severity};
pub use loading::{check_release, loadable_by};

use crate::sycl::{List, Syclbin};
use crate::{Binary, Container, Error, ErrorKind, Format, Release, Result};

/// Every finding about a file: first damage, then what its containers and images show.
///
/// Open the file with [`Binary::salvage`], so that one fault does not hide the others.
pub fn check(binary: &Binary<'_>) -> Vec<Finding> {
    let mut report = Report::default();
    binary.damage().iter().for_each(|error| report.error(error.clone()));
    // Past a limit, the containers' headers are no longer known to be cheap to walk.
    if binary.damage().iter().all(|error| error.kind() != ErrorKind::LimitExceeded) {
        for container in binary.containers() {
            if let Some(file) = container.as_syclbin() {
                check_syclbin(&file, container, &mut report);
            }
        }
    }
    check_ignored(binary, &mut report);
    images::check(binary, &mut report);
    report.findings
}

/// Findings, each once, though several images may lead to the same one.
#[derive(Default)]
struct Report {
    findings: Vec<Finding>,
    seen: HashSet<(Code, u64, String)>,
}

impl Report {
    fn add(&mut self, finding: Finding) {
        if self.seen.insert((finding.code(), finding.offset(), finding.message().to_owned())) {
            self.findings.push(finding);
        }
    }

    fn error(&mut self, error: Error) {
        self.add(error.into());
    }

    /// The value, or its error as a finding.
    fn ok<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.error(error)).ok()
    }
}

/// Checks the metadata that belongs to no image. Blobs out of bounds are damage already.
fn check_syclbin(file: &Syclbin<'_>, container: Container<'_>, report: &mut Report) {
    let release = container.release().unwrap_or(Release::V2026_0);
    let check = |text, report: &mut Report| values::check(text, release, container, report);
    if file.properties().ok().and_then(|global| check(global, report)).is_some() {
        report.ok(container.state());
    }
    let mut seen = HashSet::default();
    for module in file.modules().flatten() {
        let has_images = List::ALL.iter().any(|&list| module.images(list).len() > 0);
        let Some(text) = module
            .properties()
            .ok()
            .filter(|text| !has_images && seen.insert(text.region().range()))
        else {
            continue;
        };
        if let Some(kernel) =
            check(text, report).as_ref().and_then(|sets| sets.kernel_names().next())
        {
            let message = format!("an abstract module lists kernel {kernel:?}, but has no image");
            report.add(Finding::new(
                Code::KernelWithoutCode,
                container,
                module.header().start as u64,
                message,
            ));
        }
    }
}

fn check_ignored(binary: &Binary<'_>, report: &mut Report) {
    if binary.format() != Some(Format::Syclbin) {
        return;
    }
    for container in binary.containers().filter(|inner| inner.format() == Format::Syclbin).skip(1) {
        let message = "another SYCLBIN follows the first; Intel's runtime would ignore it";
        report.add(Finding::new(Code::IgnoredSyclbin, container, container.offset(), message));
    }
}
