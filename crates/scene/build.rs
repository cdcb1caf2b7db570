//! Generates the Rust side of `shaders/shared/`. The main crate's build checks the layouts.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use triptych_spirv::glsl::{Declarations, Sources};

fn main() -> Result<()> {
    // `shared` is a link that `cargo package` follows. Git on Windows checks it out as a file.
    let folder = if Path::new("shared").is_dir() { "shared" } else { "../../shaders/shared" };
    println!("cargo::rerun-if-changed={folder}");
    let rust = Declarations::read(&Sources::read(Path::new(folder))?)?.to_rust()?;
    let out = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    Ok(fs::write(out.join("shared.rs"), rust)?)
}
