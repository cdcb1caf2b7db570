//! Scene data. Importers make a [`Model`], and backends draw a [`FlatScene`], which places models.
//! A backend keeps a [`Snapshot`] of what it drew last, and redoes only the [`Changes`] since.
//!
//! World space is glTF's: right-handed, +Y up, in the models' own units. Transforms stay in `f64`
//! until they are taken to [`SceneSpace`].

mod batches;
mod bounds;
mod camera;
mod changes;
mod chunk;
mod cluster;
mod deformer;
mod environment;
mod extent;
mod flat;
mod footprint;
mod gaussians;
mod invariants;
mod layers;
mod levels;
mod light;
mod material;
mod mesh;
mod model;
pub mod motion;
mod pose;
mod revision;
pub mod rig;
pub mod sampling;
pub mod shading;
pub mod shared;
mod sky;
mod space;
mod spatial_split;
mod support_points;
pub mod tables;
mod texture;
pub mod transform;

pub use batches::{MIN_CLOUD_POINTS, point_spacing};
pub use bounds::Bounds;
pub use camera::{FileCamera, Lens, Up};
pub use changes::{Changes, GeometryChanges, GeometryKey, InstanceChanges, Snapshot};
pub use chunk::Chunk;
pub use cluster::Clustered;
pub use deformer::{Deformer, Influences, JointMatrices, MorphTarget};
pub use environment::{GroundShadow, SkyPlacement};
pub use flat::{FlatInstance, FlatLight, FlatScene, Object, Revisions};
pub use footprint::MemoryFootprint;
pub use gaussians::Gaussians;
pub use layers::Layers;
pub use levels::{Geometry, LodHierarchy};
pub use light::{Light, LightKind};
pub use material::{AlphaMode, Material, MaterialIndex};
pub use mesh::{Half, Instance, Mesh, MeshIndex, Placement, Primitive, PrimitiveIndex, Topology};
pub use model::Model;
pub use revision::Revision;
pub use shading::Backdrop;
pub use sky::{AlbedoTables, FloatImage, PrefilteredEnvironment};
pub use space::SceneSpace;
pub use texture::{ColorSpace, Filter, Map, Sampler, Texture, TextureIndex, Wrap};
