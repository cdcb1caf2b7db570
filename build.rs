//! Compiles every shader, and generates the Rust side of what host and shaders share.
//!
//! Writes two files into `OUT_DIR`: `shaders.rs`, a static for each shader, and `shared.rs`, the
//! `SHARED` structs and constants with an assertion for each offset that the SPIR-V gives.

mod build {
    pub mod compile;
    pub mod layout;
    pub mod shared;
}

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result};
use build::{compile, layout, shared};

const SHADERS: &str = "shaders";

fn main() -> ExitCode {
    // Cargo watches the whole folder, so a changed include or a new file rebuilds too.
    println!("cargo::rerun-if-changed={SHADERS}");
    match generate() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            format!("{error:#}").lines().for_each(|line| println!("cargo::error={line}"));
            ExitCode::FAILURE
        }
    }
}

fn generate() -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    let compiler = compile::Compiler::new(Path::new(SHADERS))?;
    let mut declarations = shared::Declarations::default();
    let mut layouts = layout::Layouts::default();
    let mut table = String::new();

    for path in files_under(Path::new(SHADERS))? {
        let source = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        declarations.read(&path, &source)?;
        let Some(stage) = compile::stage_of(&path) else { continue };
        let words = compiler.compile(&path, &source, stage)?;
        layouts.read(&words).with_context(|| path.display().to_string())?;

        let name = static_name(&path);
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
        fs::write(out.join(format!("{name}.spv")), bytes)?;
        writeln!(
            table,
            "pub static {name}: Shader = Shader {{ name: {:?}, stage: Stage::{}, \
             spirv: include_bytes!(concat!(env!(\"OUT_DIR\"), \"/{name}.spv\")) }};",
            path.strip_prefix(SHADERS)?,
            stage.vulkan_name,
        )?;
    }
    fs::write(out.join("shaders.rs"), table)?;
    fs::write(out.join("shared.rs"), declarations.to_rust(&layouts)?)?;
    Ok(())
}

/// `cull/scan.comp` becomes `CULL_SCAN`, and `tonemap/tonemap.comp` just `TONEMAP`.
fn static_name(path: &Path) -> String {
    let bare = path.with_extension("");
    let mut parts: Vec<_> = bare.iter().skip(1).map(|part| part.to_string_lossy()).collect();
    parts.dedup();
    parts.join("_").to_uppercase().replace('-', "_")
}

/// In a fixed order, and without the hidden files and backups that editors leave.
fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_name().to_string_lossy().starts_with('.') {
            continue;
        } else if path.is_dir() {
            files.extend(files_under(&path)?);
        } else if compile::stage_of(&path).is_some() || path.extension() == Some("glsl".as_ref()) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
