//! The editable scene, and the models, materials, textures and lights that it is made of.

mod arena;
mod contents;
mod document;
mod handles;
mod light;
mod lights;
mod material;
mod materials;
mod mesh;
mod model;
mod objects;
mod posing;
mod texture;
mod transform;

pub use contents::{AnimationInfo, CameraInfo, InstanceInfo, Statistics};
pub use document::Scene;
pub use handles::{LightId, MaterialId, ObjectId, TextureId};
pub use light::Light;
pub use material::Material;
pub use mesh::Mesh;
pub use model::{LoadOptions, Model};
pub use texture::Texture;
