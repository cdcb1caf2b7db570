//! Compiles and audits every shader, and generates the Rust side of what host and shaders share.
//!
//! Writes three files into `OUT_DIR`: `shaders.rs`, a static for each shader; `shared.rs`, the
//! `SHARED` structs and constants with an assertion for each offset that the SPIR-V gives; and
//! `built.rs`, by which hot reload tells what has changed since.

#[allow(dead_code, reason = "the rest serves hot reload")]
#[path = "build/mod.rs"]
mod glsl;
#[allow(dead_code, reason = "the rest serves check-spirv")]
#[path = "src/spirv/mod.rs"]
mod spirv;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use glsl::{Compiler, Declarations, Layouts, Sources};

const SHADERS: &str = "shaders";
const DEBUG_SWITCH: &str = "TRIPTYCH_SHADER_DEBUG";

fn main() -> ExitCode {
    // Cargo watches the whole folder, so a changed include or a new file rebuilds too.
    println!("cargo::rerun-if-changed={SHADERS}");
    println!("cargo::rerun-if-env-changed={DEBUG_SWITCH}");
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
    let for_debugger = match env::var_os(DEBUG_SWITCH).unwrap_or_default().to_str() {
        Some("" | "0") => false,
        Some("1") => true,
        _ => bail!("{DEBUG_SWITCH} must be 0 or 1"),
    };
    let compiler =
        if for_debugger { Compiler::for_debugger(&out) } else { Compiler::optimising()? };
    let sources = Sources::read(Path::new(SHADERS))?;
    let declarations = Declarations::read(&sources)?;
    let names: Vec<_> = sources.shaders().collect();
    let mut layouts = Layouts::default();
    let (mut table, mut all) = (String::new(), String::new());

    for (name, words) in names.iter().zip(compiler.build_all(&sources, &names)?) {
        layouts.read(&spirv::Module::read(&words)?);
        let item = static_name(name);
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
        fs::write(out.join(format!("{item}.spv")), bytes)?;
        writeln!(
            table,
            "pub static {item}: Shader = Shader {{ name: {name:?}, stage: Stage::{}, \
             spirv: include_bytes!(concat!(env!(\"OUT_DIR\"), \"/{item}.spv\")) }};",
            glsl::stage_of(name).context("not a shader")?.vulkan_name,
        )?;
        writeln!(all, "(&{item}, {}),", sources.fingerprint(name))?;
    }
    let shared = declarations.fingerprints();
    let built = format!("Built {{ shaders: &[{all}], shared: &{shared:?} }}");
    writeln!(table, "pub const FOR_DEBUGGER: bool = {for_debugger};")?;
    fs::write(out.join("shaders.rs"), table)?;
    fs::write(out.join("built.rs"), built)?;
    fs::write(out.join("shared.rs"), declarations.to_rust(&layouts)?)?;
    Ok(())
}

/// `cull/scan.comp` becomes `CULL_SCAN`, and `tonemap/tonemap.comp` just `TONEMAP`.
fn static_name(name: &str) -> String {
    let bare = name.rsplit_once('.').map_or(name, |(bare, _)| bare);
    let mut parts: Vec<_> = bare.split('/').collect();
    parts.dedup();
    parts.join("_").to_uppercase().replace('-', "_")
}
