//! GLSL to SPIR-V, by shaderc.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use shaderc::{CompileOptions, EnvVersion, OptimizationLevel, ResolvedInclude, ShaderKind};

#[derive(Clone, Copy)]
pub struct Stage {
    kind: ShaderKind,
    /// The name of its `VkShaderStageFlagBits`.
    pub vulkan_name: &'static str,
}

/// The stage that a file's extension names; `None` for an include.
pub fn stage_of(path: &Path) -> Option<Stage> {
    let (kind, vulkan_name) = match path.extension()?.to_str()? {
        "comp" => (ShaderKind::Compute, "COMPUTE"),
        "vert" => (ShaderKind::Vertex, "VERTEX"),
        "frag" => (ShaderKind::Fragment, "FRAGMENT"),
        "task" => (ShaderKind::Task, "TASK_EXT"),
        "mesh" => (ShaderKind::Mesh, "MESH_EXT"),
        "rgen" => (ShaderKind::RayGeneration, "RAYGEN_KHR"),
        "rmiss" => (ShaderKind::Miss, "MISS_KHR"),
        "rchit" => (ShaderKind::ClosestHit, "CLOSEST_HIT_KHR"),
        "rahit" => (ShaderKind::AnyHit, "ANY_HIT_KHR"),
        _ => return None,
    };
    Some(Stage { kind, vulkan_name })
}

pub struct Compiler {
    shaderc: shaderc::Compiler,
    root: PathBuf,
}

impl Compiler {
    /// Every `#include` is relative to `root`.
    pub fn new(root: &Path) -> Result<Self> {
        Ok(Self { shaderc: shaderc::Compiler::new()?, root: root.to_owned() })
    }

    pub fn compile(&self, path: &Path, source: &str, stage: Stage) -> Result<Vec<u32>> {
        let mut options = CompileOptions::new()?;
        options.set_target_env(shaderc::TargetEnv::Vulkan, EnvVersion::Vulkan1_2 as u32);
        options.set_optimization_level(OptimizationLevel::Performance);
        options.set_warnings_as_errors();
        // Keeps the names that the layout check goes by, and the source that RenderDoc shows.
        options.set_generate_debug_info();
        options.set_include_callback(|name, _, _, _| {
            let path = self.root.join(name);
            let resolved_name = path.display().to_string();
            match fs::read_to_string(&path) {
                Ok(content) => Ok(ResolvedInclude { resolved_name, content }),
                Err(error) => Err(format!("{resolved_name}: {error}")),
            }
        });
        let name = path.display().to_string();
        match self.shaderc.compile_into_spirv(source, stage.kind, &name, "main", Some(&options)) {
            Ok(artifact) => Ok(artifact.as_binary().to_vec()),
            // Each line of these already starts with a file and a line.
            Err(shaderc::Error::CompilationError(_, messages)) => Err(anyhow!(messages)),
            Err(error) => Err(anyhow!("{name}: {error}")),
        }
    }
}
