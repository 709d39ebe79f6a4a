use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

use crate::driver::start_logging;
use crate::outcome::{Failure, Outcome, Status};
use crate::shell::{GOOD, Shell};
use crate::table::fact;
use crate::{json, text};

/// Show the build cache's place and size, or empty it
///
/// SYCLBIN_CACHE_DIR moves the cache. SYCLBIN_CACHE_SIZE is its limit in MiB, and 0 turns it off.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin cache
  syclbin cache --clear")]
pub(crate) struct Cache {
    /// Remove every entry first
    #[arg(long)]
    clear: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize, JsonSchema)]
struct Report<'a> {
    /// Its folder, which may not exist yet.
    path: Cow<'a, str>,
    entries: usize,
    /// The bytes in its entries.
    size: u64,
    /// The most bytes that it keeps; 0 if it is off.
    limit: u64,
}

pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<Report<'_>>()
}

impl Cache {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        start_logging(false);
        let homeless = || Failure::no("there is no home folder for a cache; set SYCLBIN_CACHE_DIR");
        let cache = syclbin_runtime::Cache::current().ok_or_else(homeless)?;
        let (folder, limit) = (cache.folder(), cache.limit());
        let amount =
            |entries, size| format!("{} in {}", text::bytes(size), text::count(entries, "build"));
        if self.clear {
            let removed = cache.clear().map_err(|error| Failure::io("clear", folder, error))?;
            shell.aside("removed", GOOD, amount(removed.entries, removed.size));
        }
        let usage = cache.usage().map_err(|error| Failure::io("read", folder, error))?;
        if self.json {
            let (path, entries, size) = (folder.to_string_lossy(), usage.entries, usage.size);
            json::print(shell, &Report { path, entries, size, limit })?;
        } else {
            fact(shell, "folder", text::path(folder))?;
            fact(shell, "size", amount(usage.entries, usage.size))?;
            fact(
                shell,
                "limit",
                if limit == 0 { "0, so it is off".to_owned() } else { text::bytes(limit) },
            )?;
        }
        Ok(Status::Yes)
    }
}
