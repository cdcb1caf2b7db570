//! A scene as plain data: what the importers make and every pipeline draws.
//!
//! Space is glTF's: right-handed, +Y up, in the model's own units. Transforms stay in `f64` here;
//! a renderer makes them relative to [`Bounds::centre`] before it rounds them.

mod bounds;
mod camera;
mod chunk;
mod cluster;
mod deformer;
mod extent;
mod footprint;
mod invariants;
mod layers;
mod levels;
mod light;
mod material;
mod mesh;
mod model;
mod pose;
pub mod rig;
pub mod shading;
pub mod shared;
mod sky;
mod spatial_split;
pub mod tables;
mod texture;
pub mod transform;

pub use bounds::Bounds;
pub use camera::{FileCamera, Lens};
pub use chunk::Chunk;
pub use cluster::Clustered;
pub use deformer::{Deformer, Influences, MorphTarget};
pub use footprint::MemoryFootprint;
pub use layers::Layers;
pub use levels::{Geometry, LodHierarchy};
pub use light::{Light, LightKind};
pub use material::{AlphaMode, Material, MaterialIndex};
pub use mesh::{Half, Instance, Mesh, MeshIndex, Placement, Primitive, PrimitiveIndex};
pub use model::{Identity, Scene};
pub use shading::Backdrop;
pub use sky::{FloatImage, PrefilteredEnvironment};
pub use texture::{ColorSpace, Filter, Map, Sampler, Texture, TextureIndex, Wrap};
