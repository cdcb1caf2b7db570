//! Generates the Rust side of `shaders/shared/`. The main crate's build checks the layouts.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use triptych_spirv::glsl::{Declarations, Sources};

fn main() -> Result<()> {
    // A package cannot reach outside its folder, so it has `packaged.rs`, which a test keeps up to date.
    let source = Path::new("../../shaders/shared");
    let (source, rust) = match source.is_dir() {
        true => (source, Declarations::read(&Sources::read(source)?)?.to_rust()?),
        false => (Path::new("packaged.rs"), fs::read_to_string("packaged.rs")?),
    };
    println!("cargo::rerun-if-changed={}", source.display());
    let out = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    Ok(fs::write(out.join("shared.rs"), rust)?)
}
