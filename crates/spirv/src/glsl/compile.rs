//! Compiles GLSL to SPIR-V, and audits it.

use std::process::Command;
use std::sync::Mutex;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};

use super::Sources;
use super::external::run;
use super::patch_nonuniform::{as_debug_info_100, patch_nonuniform};
use crate::{Module, audit, words_of};

/// The most audit findings that a compile error lists. One wrong shader accessor causes dozens.
const MAX_FINDINGS: usize = 4;

#[derive(Clone, Copy)]
pub enum Compiler {
    /// The shaderc library if it is linked, and otherwise the `glslc` program.
    Optimising,
    /// The `glslangValidator` program. It does not optimise, and adds `NonSemantic.Shader.DebugInfo.100`, which
    /// shaderc cannot.
    ForDebugger,
}

impl Compiler {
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
            #[cfg(any(test, feature = "compile"))]
            Self::Optimising => super::linked::with_shaderc(sources, name),
            #[cfg(not(any(test, feature = "compile")))]
            Self::Optimising => with_glslc(sources, name),
            Self::ForDebugger => with_glslang(sources, name),
        }?;
        patch_and_audit(&words, &sources.path_of(name))
    }
}

/// Restores the `NonUniform` decorations that glslang drops, and audits the module. Any finding is an error.
pub fn patch_and_audit(words: &[u32], path: &str) -> Result<Vec<u32>> {
    let words =
        patch_nonuniform(words).with_context(|| format!("cannot read {path} as compiled"))?;
    let findings = audit(&Module::read(&words)?).with_context(|| format!("cannot audit {path}"))?;
    let mut lines: Vec<_> =
        findings.iter().take(MAX_FINDINGS).map(|finding| finding.to_string()).collect();
    if findings.len() > MAX_FINDINGS {
        lines.push(format!("and {} more", findings.len() - MAX_FINDINGS));
    }
    ensure!(findings.is_empty(), "{path} fails the audit\n{}", lines.join("\n"));
    Ok(words)
}

#[cfg(not(any(test, feature = "compile")))]
fn with_glslc(sources: &Sources, name: &str) -> Result<Vec<u32>> {
    let output = tempfile::NamedTempFile::new()?.into_temp_path();
    run(super::external::glslc()
        .args(["-O", "-Werror"])
        .arg("-I")
        .arg(&sources.root)
        .arg(sources.path_of(name))
        .arg("-o")
        .arg(&output))?;
    words_of(&fs::read(output)?)
}

fn with_glslang(sources: &Sources, name: &str) -> Result<Vec<u32>> {
    let output = tempfile::NamedTempFile::new()?.into_temp_path();
    let mut glslang = Command::new("glslangValidator");
    glslang.args(["--quiet", "--target-env", "vulkan1.2", "-gVS", "-Od"]);
    glslang.arg("-P#extension GL_GOOGLE_include_directive : require");
    glslang.arg(format!("-I{}", sources.root.display())).arg(sources.path_of(name));
    run(glslang.arg("-o").arg(&output))?;
    as_debug_info_100(&words_of(&fs::read(output)?)?)
}
