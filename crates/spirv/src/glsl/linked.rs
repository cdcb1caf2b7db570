//! Compiles GLSL with the shaderc library.

use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail};
use shaderc::{CompileOptions, EnvVersion, OptimizationLevel, ResolvedInclude, ShaderKind};

use super::{Sources, Stage};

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

pub fn with_shaderc(sources: &Sources, name: &str) -> Result<Vec<u32>> {
    // shaderc takes longer to set up its built-ins than to compile a shader, so it is kept.
    static SHADERC: LazyLock<shaderc::Result<shaderc::Compiler>> =
        LazyLock::new(shaderc::Compiler::new);
    let shaderc = SHADERC.as_ref().map_err(|error| anyhow!("{error}"))?;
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
