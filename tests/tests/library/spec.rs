//! The tables in `spec/` say what the library does.

use syclbin::Release;
use syclbin::properties::Aspect;
use syclbin::validate::{Code, Severity};

/// The cells of the rows under `heading` that start with a name in backticks.
fn rows<'a>(page: &'a str, heading: &str) -> Vec<Vec<&'a str>> {
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let rows = section.lines().filter_map(|line| line.strip_prefix("| `"));
    rows.map(|row| row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect()).collect()
}

#[test]
fn every_finding_code_is_listed_under_its_severity() {
    for (heading, severity) in [("Errors", Severity::Error), ("Warnings", Severity::Warning)] {
        let listed = rows(include_str!("../../../spec/validation.md"), heading);
        let codes = Code::ALL.iter().filter(|code| code.severity() == severity);
        assert_eq!(
            Vec::from_iter(listed.iter().map(|row| row[0])),
            Vec::from_iter(codes.map(|code| code.name()))
        );
    }
}

#[test]
fn every_aspect_is_listed_with_its_numbers() {
    let listed = rows(include_str!("../../../spec/properties.md"), "Aspects");
    for (column, release) in [(1, Release::V2025_3), (2, Release::V2026_2)] {
        for number in 0..200 {
            let row = listed.iter().find(|row| row[column] == number.to_string());
            assert_eq!(row.map(|row| row[0]), Aspect::from_number(number, release).name());
        }
    }
}
