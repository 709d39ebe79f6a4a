//! Writes each fuzz target's first inputs into a folder of its name, under the folder given.

use std::path::PathBuf;
use std::{env, fs, io};

use syclbin_tests::checks::TARGETS;

fn main() -> io::Result<()> {
    let root: PathBuf = env::args_os().nth(1).ok_or(io::Error::other("name a folder"))?.into();
    for target in TARGETS {
        let folder = root.join(target.name);
        fs::create_dir_all(&folder)?;
        for (index, seed) in (target.seeds)().iter().enumerate() {
            fs::write(folder.join(format!("seed-{index}")), seed)?;
        }
    }
    Ok(())
}
