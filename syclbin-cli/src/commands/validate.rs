use std::borrow::Cow;
use std::io::{self, Write};
use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use syclbin::Release;
use syclbin::validate::{self, Finding, Severity};

use crate::input::Input;
use crate::json;
use crate::outcome::{Outcome, Status};
use crate::shell::{BAD, DOUBTFUL, GOOD, Shell};
use crate::text::{self, Safe};

/// Check files, and list everything that is wrong with them
///
/// An error means that the file's structure is broken. A warning is a mistake that toolchains make
/// silently, such as a wrong label. Each finding has a code that never changes.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin validate kernels.syclbin
  syclbin validate --strict --for 2026.1 build/*.syclbin")]
pub(crate) struct Validate {
    /// The files, folders, wheels or zips; `-` reads stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Fail if this oneAPI release would refuse the file, lose a kernel or crash on it: 2025.3, 2026.0, 2026.1 or 2026.2
    #[arg(long = "for", value_name = "RELEASE")]
    release: Option<Release>,
    /// Print one JSON object for each file
    #[arg(long)]
    json: bool,
}

#[derive(Serialize, JsonSchema)]
struct Report<'a> {
    /// The input as it was given, followed by the path inside a folder, zip or thin archive.
    path: Cow<'a, str>,
    valid: bool,
    findings: Vec<Row<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Row<'a> {
    /// One of those in validation.md.
    code: &'static str,
    #[schemars(with = "String", extend("enum" = ["error", "warning"]))]
    severity: Severity,
    offset: u64,
    message: &'a str,
    /// The containers around it, outermost first.
    within: &'a [String],
}

pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<Report<'_>>()
}

impl Validate {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        shell.each(&self.files, |shell, input| {
            let mut findings = validate::check(&input.binary);
            if let Some(release) = self.release {
                findings.extend(validate::check_release(&input.binary, release));
            }
            let fails = |finding: &Finding| self.strict || finding.severity() == Severity::Error;
            let report = Report {
                path: input.path.to_string_lossy(),
                valid: !findings.iter().any(fails),
                findings: findings.iter().map(Row::of).collect(),
            };
            if self.json {
                json::print(shell, &report)?;
            } else {
                report.print(shell, input)?;
            }
            Ok(Status::yes_if(report.valid))
        })
    }
}

impl<'a> Row<'a> {
    fn of(finding: &'a Finding) -> Self {
        Self {
            code: finding.code().name(),
            severity: finding.severity(),
            offset: finding.offset(),
            message: finding.message(),
            within: finding.path(),
        }
    }
}

impl Report<'_> {
    fn print(&self, shell: &mut Shell, input: &Input) -> io::Result<()> {
        for Row { code, severity, offset, message, within } in &self.findings {
            let style = if *severity == Severity::Error { BAD } else { DOUBTFUL };
            let label = shell.paint(style, format!("{severity}[{code}]"));
            writeln!(shell, "{label}: {}", Safe(message))?;
            let within = if within.is_empty() {
                String::new()
            } else {
                format!(", in {}", within.join(" > "))
            };
            writeln!(shell, "  at offset {offset}{}", Safe(&within))?;
        }
        let amount = |severity: Severity| {
            self.findings.iter().filter(|row| row.severity == severity).count()
        };
        let mut remarks: Vec<String> = [Severity::Error, Severity::Warning]
            .into_iter()
            .filter(|&severity| amount(severity) > 0)
            .map(|severity| text::count(amount(severity), &severity.to_string()))
            .collect();
        if remarks.is_empty() && input.require_images().is_err() {
            remarks.push("no device code".to_owned());
        }
        let verdict =
            if self.valid { shell.paint(GOOD, "valid") } else { shell.paint(BAD, "invalid") };
        let remarks =
            if remarks.is_empty() { String::new() } else { format!(" ({})", text::list(remarks)) };
        writeln!(shell, "{}: {verdict}{remarks}", input.name())
    }
}
