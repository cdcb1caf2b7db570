//! The pipelines in use, each created when it is first needed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::guard::Guard;
use super::pipeline::{Pipeline, Program, create, create_shader_module};
use super::raster::RasterTarget;
use super::{Device, Shader};

pub struct Pipelines {
    device: Arc<Device>,
    cache: HashMap<Key, Pipeline>,
    /// The guard, which is made for the first guarded shader.
    guard: Option<Arc<Guard>>,
}

type Key = (Program, Option<RasterTarget>);

impl Pipelines {
    pub fn new(device: &Arc<Device>) -> Self {
        Self { device: device.clone(), cache: HashMap::new(), guard: None }
    }

    /// Returns a program's pipeline, creating it if need be. `raster` must be `Some` for a graphics
    /// program, and `None` for a compute or ray-tracing one.
    pub fn get(&mut self, program: Program, raster: Option<RasterTarget>) -> Result<&Pipeline> {
        let key = (program, raster);
        if !self.cache.contains_key(&key) {
            self.evict_orphans();
            let pipeline = self.compile(&key)?.with_sbt(&key.0)?;
            self.cache.insert(key.clone(), pipeline);
        }
        Ok(&self.cache[&key])
    }

    pub fn guard(&mut self) -> Result<&Arc<Guard>> {
        let guard = self.guard.take().map_or_else(|| Guard::new(&self.device), Ok)?;
        Ok(self.guard.insert(guard))
    }

    /// Drops the pipelines of shaders that only this cache still holds, such as those of a pass that was reloaded.
    fn evict_orphans(&mut self) {
        let mut uses = HashMap::<_, usize>::new();
        for shader in self.cache.keys().flat_map(|(program, _)| &program.shaders) {
            *uses.entry((Arc::as_ptr(shader), Arc::strong_count(shader))).or_default() += 1;
        }
        let orphans = HashSet::<_>::from_iter(
            uses.into_iter()
                .filter(|((_, holders), uses)| holders == uses)
                .map(|((shader, _), _)| shader),
        );
        self.cache.retain(|(program, _), _| {
            !program.shaders.iter().any(|shader| orphans.contains(&Arc::as_ptr(shader)))
        });
    }

    /// Compiles a pipeline, without the shader binding table that it may need, and without caching it.
    pub fn compile(&mut self, (program, raster): &Key) -> Result<Pipeline> {
        let (device, name) = (
            self.device.clone(),
            Vec::from_iter(program.shaders.iter().map(|shader| &*shader.name)).join(" + "),
        );
        let modules = program.shaders.iter().map(|shader| {
            let words =
                if shader.is_guarded { self.guard()?.instrument(shader)? } else { shader.words() };
            create_shader_module(&device, &shader.name, &words)
        });
        let pipeline = modules
            .collect::<Result<Vec<_>>>()
            .and_then(|modules| create(&device, &name, program, &modules, *raster));
        pipeline.with_context(|| format!("{} cannot compile {name}", device.adapter.name))
    }

    #[cfg(any(test, feature = "viewer"))]
    pub fn shaders_in_use(&self) -> std::collections::BTreeSet<String> {
        let shaders = self.cache.keys().flat_map(|(program, _)| &program.shaders);
        shaders.map(|shader| shader.name.clone()).collect()
    }

    /// What each cached pipeline was made from.
    #[cfg(all(test, target_os = "linux"))]
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.cache.keys()
    }

    /// Rebuilds each cached pipeline that uses a shader named like one of `shaders`, with the new
    /// shader in its place. If any fails to compile, nothing changes.
    pub fn replace(&mut self, shaders: &[Arc<Shader>]) -> Result<()> {
        let replacement = |old: &Arc<Shader>| shaders.iter().find(|new| new.name == old.name);
        let is_stale =
            |program: &Program| program.shaders.iter().any(|old| replacement(old).is_some());
        let rebuilt =
            self.cache.keys().filter(|(program, _)| is_stale(program)).map(|(program, raster)| {
                let shaders = program.shaders.iter().map(|old| replacement(old).unwrap_or(old));
                (Program { constants: program.constants.clone(), ..Program::of(shaders) }, *raster)
            });
        let rebuilt = Vec::from_iter(rebuilt)
            .into_iter()
            .map(|key| Ok((key.clone(), self.compile(&key)?.with_sbt(&key.0)?)));
        let rebuilt = rebuilt.collect::<Result<Vec<_>>>()?;
        self.cache.retain(|(program, _), _| !is_stale(program));
        self.cache.extend(rebuilt);
        Ok(())
    }
}
