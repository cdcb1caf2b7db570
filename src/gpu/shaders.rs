//! Compiled shaders, and the library of those that build.rs has compiled.

use std::borrow::Cow;
use std::ffi::CString;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use anyhow::Result;
use triptych_pass::{RasterState, parse_state};
use triptych_scene::Revision;
use triptych_spirv::glsl::Stage;

/// A compiled shader. It equals only itself, so a reloaded one gets pipelines of its own.
pub struct Shader {
    pub name: String,
    pub stage: Stage,
    pub entry_point: CString,
    /// For a fragment shader, the state of its pipeline.
    pub state: RasterState,
    /// Whether the shader was not built with the program, and so runs under the guard.
    pub is_guarded: bool,
    spirv: Cow<'static, [u8]>,
    revision: Revision,
}

impl Shader {
    /// Wraps SPIR-V, which must have passed the `NonUniform` audit of `crates/spirv`, and must lay
    /// out the `SHARED` structs as the host does.
    pub fn new(name: &str, stage: Stage, spirv: impl Into<Cow<'static, [u8]>>) -> Self {
        let (entry_point, state) = (c"main".into(), RasterState::default());
        Self {
            name: name.into(),
            stage,
            entry_point,
            state,
            is_guarded: false,
            spirv: spirv.into(),
            revision: Revision::next(),
        }
    }

    /// As [`Self::new`], for a shader that has been compiled or read at run time.
    pub fn guarded(name: &str, stage: Stage, words: &[u32]) -> Self {
        Self { is_guarded: true, ..Self::new(name, stage, bytemuck::cast_slice(words).to_vec()) }
    }

    /// Gives a fragment shader the state that the block in its source declares.
    pub fn with_block(mut self, path: &str, source: &str) -> Result<Arc<Self>> {
        if self.stage == Stage::Fragment {
            self.state = parse_state(path, source)?;
        }
        Ok(self.into())
    }

    pub fn words(&self) -> Vec<u32> {
        bytemuck::pod_collect_to_vec(&self.spirv)
    }

    /// A shader like this one, with other code.
    #[cfg(test)]
    pub fn with_words(&self, words: &[u32]) -> Arc<Self> {
        Self {
            state: self.state,
            ..Self::new(&self.name, self.stage, bytemuck::cast_slice(words).to_vec())
        }
        .into()
    }
}

impl PartialEq for Shader {
    fn eq(&self, other: &Self) -> bool {
        self.revision == other.revision
    }
}

impl Eq for Shader {}

impl Hash for Shader {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.revision.hash(state);
    }
}

macro_rules! shaders {
    ($($field:ident: $name:literal, $stage:ident, $spirv:expr, $source:expr;)*) => {
        /// Every compiled shader, in a field named after its path: `shaders/cull/scan.comp` is
        /// `cull_scan`.
        pub struct Shaders {
            $(pub $field: Arc<Shader>,)*
        }

        impl Shaders {
            pub fn built_in() -> Self {
                Self { $($field: Shader::new($name, Stage::$stage, $spirv).with_block($name, $source).expect("its block is valid"),)* }
            }

            pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Arc<Shader>> {
                [$(&mut self.$field),*].into_iter()
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/shaders.rs"));

/// Fingerprints of the sources that the shaders were built from, by name, for hot reloading.
pub struct Built {
    pub shaders: &'static [(&'static str, u64)],
    /// The fingerprint of each `SHARED` struct and constant.
    pub shared: &'static [(&'static str, u64)],
}

pub static BUILT: Built = include!(concat!(env!("OUT_DIR"), "/built.rs"));
