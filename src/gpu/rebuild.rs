//! Compiles the program's own shaders again from a folder of sources, as build.rs would.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use triptych_spirv::Module;
use triptych_spirv::glsl::{Compiler, Declarations, Layouts, Sources};

use super::shaders::{BUILT, FOR_DEBUGGER, Shader, Shaders};

/// The fingerprint of each shader's sources, by its name.
pub type Fingerprints = HashMap<String, u64>;

pub fn built_fingerprints() -> Fingerprints {
    BUILT.shaders.iter().map(|&(name, fingerprint)| (name.to_owned(), fingerprint)).collect()
}

/// A folder's shaders that differ from those that are running.
pub struct ChangedShaders {
    sources: Sources,
    /// The shaders as they were built, each with the fingerprint of its sources now.
    pub stale: Vec<(Arc<Shader>, u64)>,
}

impl ChangedShaders {
    pub fn find(folder: &Path, running: &Fingerprints) -> Result<Self> {
        let (sources, mut built) = (Sources::read(folder)?, Shaders::built_in());
        let all =
            built.iter_mut().map(|shader| (shader.clone(), sources.fingerprint(&shader.name)));
        let stale =
            all.filter(|(shader, fingerprint)| running[&shader.name] != *fingerprint).collect();
        Ok(Self { sources, stale })
    }

    /// Compiles and audits some of the stale shaders. One that is refused does not hold back the others.
    pub fn rebuild(&self, stale: &[(Arc<Shader>, u64)]) -> Vec<Result<(Arc<Shader>, u64)>> {
        stale
            .par_iter()
            .map(|(built, fingerprint)| Ok((self.rebuild_one(built)?, *fingerprint)))
            .collect()
    }

    fn rebuild_one(&self, built: &Shader) -> Result<Arc<Shader>> {
        let (sources, name) = (&self.sources, &*built.name);
        let files = sources.files_of(name);
        let declarations = Declarations::read_only(sources, |file| files.contains(file))?;
        let shared = declarations.fingerprints();
        let changed = shared.iter().filter(|declared| !BUILT.shared.contains(declared));
        ensure_unchanged(changed.map(|(name, _)| *name).collect())?;

        let words = if FOR_DEBUGGER { Compiler::ForDebugger } else { Compiler::Optimising }
            .build(sources, name)?;
        ensure_unchanged(moved_structs(built, &words)?)?;
        Shader::guarded(name, built.stage, &words)
            .with_block(&sources.path_of(name), sources.text(name)?)
    }
}

/// The `SHARED` structs whose layout differs between `shader` and its recompiled SPIR-V, `words`. A
/// macro or a layout qualifier can move a member without changing its declaration.
fn moved_structs(shader: &Shader, words: &[u32]) -> Result<BTreeSet<&'static str>> {
    let (mut built, mut current) = (Layouts::default(), Layouts::default());
    built.read(&Module::read(&shader.words())?);
    current.read(&Module::read(words)?);
    let has_moved =
        |name: &&str| built.get(name).zip(current.get(name)).is_some_and(|(a, b)| a.contradicts(b));
    Ok(BUILT.shared.iter().map(|(name, _)| *name).filter(has_moved).collect())
}

fn ensure_unchanged(changed: BTreeSet<&str>) -> Result<()> {
    ensure!(
        changed.is_empty(),
        "a shader is not reloaded, since the program shares what has changed: {}. Build it again and restart it.",
        Vec::from_iter(changed).join(", ")
    );
    Ok(())
}
