//! The keys of a block, as TOML has them. This is a stored format: a key keeps its meaning.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use toml::Spanned;

use crate::format::Format;
use crate::state::{Blend, Cull, DepthBias, DepthTest, Topology};

/// The newest version of the format, which is also that of a block that names none.
pub const VERSION: i64 = 1;

pub type Name = Spanned<String>;

/// Where in the frame a file's passes run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum At {
    /// Before the tone curve, on radiance.
    #[default]
    Linear,
    /// After the tone curve, on 8-bit sRGB.
    Display,
}

/// A part of the scene that a file's passes may query.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Use {
    Surface,
    Lights,
    Rays,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    Compute,
    Vertex,
    Mesh,
    Fragment,
}

/// What a raster pass's depth buffer starts with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DepthLoad {
    #[default]
    Scene,
    Clear,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { format = \"rgba16f\", scale = 0.5 }")]
pub struct Scratch {
    pub format: Format,
    pub scale: Option<f64>,
    pub size: Option<[u32; 2]>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { file = \"noise.png\" }")]
pub struct TextureFile {
    pub file: PathBuf,
    #[serde(default)]
    pub color_space: ColorSpace,
    #[serde(default)]
    pub filter: Filter,
    #[serde(default)]
    pub wrap: Wrap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ColorSpace {
    #[default]
    Srgb,
    Linear,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Filter {
    #[default]
    Linear,
    Nearest,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Wrap {
    #[default]
    Repeat,
    Mirror,
    Clamp,
}

/// Declares the file's table and a pass's. The file's also has the keys of a pass, for when it has only one.
/// Serde's `flatten` would lose the lines and the refusal of unknown keys.
macro_rules! tables {
    ($($key:ident: $type:ty,)*) => {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct FileTable {
            pub version: Option<i64>,
            pub at: At,
            pub uses: Vec<Use>,
            pub animated: Option<bool>,
            pub params: BTreeMap<Name, toml::Value>,
            pub images: BTreeMap<Name, Scratch>,
            pub textures: BTreeMap<Name, TextureFile>,
            pub pass: Vec<Spanned<PassTable>>,
            $($key: Option<Spanned<$type>>,)*
        }

        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a [[pass]] table")]
        pub struct PassTable {
            $(pub $key: Option<Spanned<$type>>,)*
        }

        impl FileTable {
            pub fn take_pass(&mut self) -> PassTable {
                PassTable { $($key: self.$key.take(),)* }
            }
        }

        impl PassTable {
            /// The keys that are given, each with its offset in the block.
            pub fn keys(&self) -> impl Iterator<Item = (&'static str, usize)> {
                [$(self.$key.as_ref().map(|value| (stringify!($key), value.span().start))),*].into_iter().flatten()
            }
        }
    };
}

tables! {
    name: String,
    reads: Vec<Name>,
    history: Vec<Name>,
    writes: Vec<Name>,
    stages: Vec<Stage>,
    modules: Vec<PathBuf>,
    groups: [u16; 3],
    vertices: u32,
    topology: Topology,
    cull: Cull,
    depth_load: DepthLoad,
    depth_test: DepthTest,
    depth_write: bool,
    depth_bias: DepthBias,
    blend: Blend,
}
