//! Compiles and audits every shader, and generates the Rust side of what host and shaders share.
//!
//! Writes three files into `OUT_DIR`: `shaders.rs`, the list of shaders; `shared.rs`, the
//! `SHARED` structs and constants with an assertion for each offset that the SPIR-V gives; and
//! `built.rs`, by which hot reload tells what has changed since.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use triptych_spirv::glsl::{Compiler, Declarations, Layouts, Sources, Stage};
use triptych_spirv::{Module, words_of};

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
    let mut sources = Sources::read(Path::new(SHADERS))?;
    if env::var_os("CARGO_FEATURE_VIEWER").is_none() {
        sources.files.retain(|name, _| !name.starts_with("overlay/"));
    }
    compile_changed(&sources, for_debugger, &out)?;

    let mut layouts = Layouts::default();
    let (mut table, mut all) = (String::new(), String::new());
    for name in sources.shaders() {
        let item = field_name(name);
        layouts.read(&Module::read(&words_of(&fs::read(spirv_path(&out, name))?)?)?);
        let stage = Stage::of(name).context("not a shader")?;
        // A fragment shader's source has the block that declares its pipeline's state.
        let source = if stage == Stage::Fragment { sources.text(name)? } else { "" };
        writeln!(
            table,
            "{item}: {name:?}, {stage:?}, include_bytes!(concat!(env!(\"OUT_DIR\"), \"/{item}.spv\")), {source:?};",
        )?;
        writeln!(all, "({name:?}, {}),", sources.fingerprint(name))?;
    }
    let declarations = Declarations::read(&sources)?;
    let shared = declarations.fingerprints();
    let built = format!("Built {{ shaders: &[{all}], shared: &{shared:?} }}");
    let table = format!("shaders! {{ {table} }}\npub const FOR_DEBUGGER: bool = {for_debugger};");
    fs::write(out.join("shaders.rs"), table)?;
    fs::write(out.join("built.rs"), built)?;

    // `triptych-scene` generates the declarations of `shaders/shared/`.
    let own = Declarations::read_only(&sources, |name| !name.starts_with("shared/"))?;
    fs::write(out.join("shared.rs"), own.to_rust()? + &declarations.assertions(&layouts)?)?;
    Ok(())
}

/// Compiles the shaders whose sources, or whose compiler, have changed since the last build.
fn compile_changed(sources: &Sources, for_debugger: bool, out: &Path) -> Result<()> {
    let script_built = env::current_exe()?.metadata()?.modified()?;
    let stamp = |name| format!("{} {for_debugger} {script_built:?}", sources.fingerprint(name));
    let stamp_path = |name| spirv_path(out, name).with_extension("stamp");
    let is_current =
        |name| fs::read_to_string(stamp_path(name)).is_ok_and(|old| old == stamp(name));
    let changed: Vec<_> = sources.shaders().filter(|name| !is_current(name)).collect();
    let compiler = if for_debugger { Compiler::ForDebugger } else { Compiler::Optimising };
    for (name, words) in changed.iter().zip(compiler.build_all(sources, &changed)?) {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
        // Without its stamp, a file that an interrupted build leaves is compiled again.
        fs::write(stamp_path(name), "")?;
        fs::write(spirv_path(out, name), bytes)?;
        fs::write(stamp_path(name), stamp(name))?;
    }
    Ok(())
}

fn spirv_path(out: &Path, name: &str) -> PathBuf {
    out.join(field_name(name)).with_extension("spv")
}

/// `cull/scan.comp` becomes `cull_scan`, and `tonemap/tonemap.comp` just `tonemap`.
fn field_name(name: &str) -> String {
    let bare = name.rsplit_once('.').map_or(name, |(bare, _)| bare);
    let mut parts: Vec<_> = bare.split('/').collect();
    parts.dedup();
    parts.join("_").replace('-', "_")
}
