//! Compiles GLSL to SPIR-V, and audits it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use shaderc::{CompileOptions, EnvVersion, OptimizationLevel, ResolvedInclude, ShaderKind};

use super::patch_nonuniform::{as_debug_info_100, patch_nonuniform};
use super::{Sources, Stage};
use crate::{Module, audit, words_of};

/// The most audit findings that a compile error lists. One wrong shader accessor causes dozens.
const MAX_FINDINGS: usize = 4;

fn shader_kind(stage: Stage) -> ShaderKind {
    match stage {
        Stage::Compute => ShaderKind::Compute,
        Stage::Vertex => ShaderKind::Vertex,
        Stage::Fragment => ShaderKind::Fragment,
        Stage::Task => ShaderKind::Task,
        Stage::Mesh => ShaderKind::Mesh,
        Stage::RayGeneration => ShaderKind::RayGeneration,
        Stage::Miss => ShaderKind::Miss,
        Stage::ClosestHit => ShaderKind::ClosestHit,
        Stage::AnyHit => ShaderKind::AnyHit,
    }
}

pub enum Compiler {
    Shaderc(&'static shaderc::Compiler),
    /// The `glslangValidator` program, with a folder for its output.
    Glslang(PathBuf),
}

impl Compiler {
    pub fn optimising() -> Result<Self> {
        // shaderc takes longer to set up its built-ins than to compile a shader, so it is kept.
        static SHADERC: LazyLock<shaderc::Result<shaderc::Compiler>> =
            LazyLock::new(shaderc::Compiler::new);
        SHADERC.as_ref().map(Self::Shaderc).map_err(|error| anyhow!("{error}"))
    }

    /// A compiler that does not optimise, and adds `NonSemantic.Shader.DebugInfo.100`, which
    /// shaderc cannot.
    pub fn for_debugger(scratch: &Path) -> Self {
        Self::Glslang(scratch.to_owned())
    }

    /// Builds the shaders on all cores. After a failure it starts no more, as an error in an
    /// include would only be repeated.
    pub fn build_all(&self, sources: &Sources, names: &[&str]) -> Result<Vec<Vec<u32>>> {
        let mut results: Vec<_> = names.iter().map(|_| Ok(Vec::new())).collect();
        let jobs = Mutex::new(names.iter().zip(&mut results));
        let next = || jobs.lock().ok()?.next();
        thread::scope(|scope| {
            for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(names.len()) {
                scope.spawn(|| {
                    while let Some((name, result)) = next() {
                        *result = self.build(sources, name);
                        while result.is_err() && next().is_some() {}
                    }
                });
            }
        });
        results.into_iter().collect()
    }

    /// Compiles one shader, restores its dropped `NonUniform` decorations, and audits its
    /// descriptor indexing. Any finding of the audit is an error.
    pub fn build(&self, sources: &Sources, name: &str) -> Result<Vec<u32>> {
        let words = match self {
            Self::Shaderc(shaderc) => with_shaderc(shaderc, sources, name),
            Self::Glslang(scratch) => with_glslang(scratch, sources, name),
        }?;
        let path = sources.path_of(name);
        let words =
            patch_nonuniform(&words).with_context(|| format!("cannot read {path} as compiled"))?;
        let findings = audit(&Module::read(&words)?);
        let findings = findings.with_context(|| format!("cannot audit {path}"))?;
        let mut lines: Vec<_> =
            findings.iter().take(MAX_FINDINGS).map(|finding| finding.to_string()).collect();
        if findings.len() > MAX_FINDINGS {
            lines.push(format!("and {} more", findings.len() - MAX_FINDINGS));
        }
        ensure!(findings.is_empty(), "{path} fails the audit\n{}", lines.join("\n"));
        Ok(words)
    }
}

fn with_shaderc(shaderc: &shaderc::Compiler, sources: &Sources, name: &str) -> Result<Vec<u32>> {
    let mut options = CompileOptions::new()?;
    options.set_target_env(shaderc::TargetEnv::Vulkan, EnvVersion::Vulkan1_2 as u32);
    options.set_optimization_level(OptimizationLevel::Performance);
    options.set_warnings_as_errors();
    // Keeps the names and lines that the checks use, and the source that RenderDoc shows.
    options.set_generate_debug_info();
    options.set_include_callback(|name, _, _, depth| match sources.text(name) {
        _ if depth > 64 => Err(format!("{name} includes itself, with no guard")),
        Ok(text) => {
            Ok(ResolvedInclude { resolved_name: sources.path_of(name), content: text.into() })
        }
        Err(error) => Err(error.to_string()),
    });
    let (path, stage) = (sources.path_of(name), Stage::of(name).context("not a shader")?);
    match shaderc.compile_into_spirv(
        sources.text(name)?,
        shader_kind(stage),
        &path,
        "main",
        Some(&options),
    ) {
        Ok(artifact) => Ok(artifact.as_binary().to_vec()),
        // Each line of these already starts with a file and a line.
        Err(shaderc::Error::CompilationError(_, messages)) => bail!("{}", messages.trim_end()),
        Err(error) => Err(anyhow!("{path}: {error}")),
    }
}

fn with_glslang(scratch: &Path, sources: &Sources, name: &str) -> Result<Vec<u32>> {
    let output = scratch.join(name.replace('/', "-")).with_added_extension("debug");
    let mut glslang = Command::new("glslangValidator");
    glslang.args(["--quiet", "--target-env", "vulkan1.2", "-gVS", "-Od"]);
    glslang.arg("-P#extension GL_GOOGLE_include_directive : require");
    glslang.arg(format!("-I{}", sources.root.display())).arg(sources.path_of(name));
    let run = glslang.arg("-o").arg(&output).output();
    let run = run.context("debug information needs glslangValidator, which ./dev puts on PATH")?;
    let messages = String::from_utf8_lossy(&run.stdout) + String::from_utf8_lossy(&run.stderr);
    ensure!(run.status.success(), "{}", messages.trim_end());
    as_debug_info_100(&words_of(&fs::read(output)?)?)
}
