//! Compiled shaders, and the library of those that build.rs has compiled.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use triptych_scene::Revision;
use triptych_spirv::glsl::Stage;

/// A compiled shader. It equals only itself, so a reloaded one gets pipelines of its own.
pub struct Shader {
    pub name: String,
    pub stage: Stage,
    spirv: Cow<'static, [u8]>,
    revision: Revision,
}

impl Shader {
    /// Wraps SPIR-V, which must have passed the `NonUniform` audit of `crates/spirv`, and must lay
    /// out the `SHARED` structs as the host does.
    pub fn new(name: &str, stage: Stage, spirv: impl Into<Cow<'static, [u8]>>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), stage, spirv: spirv.into(), revision: Revision::next() })
    }

    pub fn words(&self) -> Vec<u32> {
        bytemuck::pod_collect_to_vec(&self.spirv)
    }

    /// A shader of the same name and stage, with other code.
    #[cfg(any(test, feature = "hot-reload"))]
    pub fn with_words(&self, words: &[u32]) -> Arc<Self> {
        Self::new(&self.name, self.stage, bytemuck::cast_slice(words).to_vec())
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
    ($($field:ident: $name:literal, $stage:ident, $spirv:expr;)*) => {
        /// Every compiled shader, in a field named after its path: `shaders/cull/scan.comp` is
        /// `cull_scan`.
        pub struct Shaders {
            $(pub $field: Arc<Shader>,)*
        }

        impl Shaders {
            pub fn built_in() -> Self {
                Self { $($field: Shader::new($name, Stage::$stage, $spirv),)* }
            }

            #[cfg(any(test, feature = "hot-reload"))]
            pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Arc<Shader>> {
                [$(&mut self.$field),*].into_iter()
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/shaders.rs"));

/// Fingerprints of the sources that the shaders were built from, by name, for hot reloading.
#[cfg(all(feature = "viewer", any(test, feature = "hot-reload")))]
pub struct Built {
    pub shaders: &'static [(&'static str, u64)],
    /// The fingerprint of each `SHARED` struct and constant.
    pub shared: &'static [(&'static str, u64)],
}

#[cfg(all(feature = "viewer", any(test, feature = "hot-reload")))]
pub static BUILT: Built = include!(concat!(env!("OUT_DIR"), "/built.rs"));
