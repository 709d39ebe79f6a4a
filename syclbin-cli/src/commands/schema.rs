use std::io::Write;

use schemars::generate::SchemaSettings;
use schemars::{Schema as JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::{
    cache, devices, diff, dump, extract, inspect, kernels, resources, run, select, size, validate,
};
use crate::outcome::{Outcome, Status};
use crate::shell::Shell;

/// Print the JSON Schema of the reports that `--json` prints
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin schema > reports.schema.json
  syclbin schema | jq '.[\"$defs\"].resources'")]
pub(crate) struct Schema {}

type Describe = fn(&mut SchemaGenerator) -> JsonSchema;

const REPORTS: [(&str, Describe); 12] = [
    ("cache", cache::schema),
    ("devices", devices::schema),
    ("diff", diff::schema),
    ("dump", dump::schema),
    ("extract", extract::schema),
    ("inspect", inspect::schema),
    ("kernels", kernels::schema),
    ("resources", resources::schema),
    ("run", run::schema),
    ("select", select::schema),
    ("size", size::schema),
    ("validate", validate::schema),
];

impl Schema {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        let mut settings = SchemaSettings::draft2020_12().for_serialize();
        // The types' names are not part of the promise, so none is shown.
        settings.inline_subschemas = true;
        let (dialect, mut generator) = (settings.meta_schema.clone(), settings.into_generator());
        let reports = REPORTS
            .map(|(name, describe)| (name.to_owned(), Value::from(describe(&mut generator))));
        let schema = json!({
            "$schema": dialect,
            "title": "The --json reports of syclbin",
            "description": "A command prints one object for each input, on one line. Its schema is \
                #/$defs/COMMAND. Later versions may add keys and values.",
            "$defs": Map::from_iter(reports),
        });
        writeln!(shell, "{schema:#}")?;
        Ok(Status::Yes)
    }
}
