//! What a scene is built from, how its shadows are baked, and how it is written as glTF.

mod bake;
mod bvh;
pub mod geometry;
mod glb;
pub mod texture;

use std::sync::Arc;

use glam::{Affine3A, Vec3};

pub use bake::bake;
use geometry::Geometry;
pub use glb::glb;
use serde_json::{Map, Value, json};
use texture::Texture;

/// One mesh, and everywhere that it stands.
#[derive(Clone)]
pub struct Object {
    pub name: String,
    pub geometry: Arc<Geometry>,
    pub material: Material,
    /// Without shear or mirroring.
    pub placements: Vec<Affine3A>,
    pub shade: Shade,
}

impl Object {
    pub fn new(name: &str, geometry: impl Into<Arc<Geometry>>, material: &Material) -> Self {
        Self {
            name: name.into(),
            geometry: geometry.into(),
            material: material.clone(),
            placements: vec![Affine3A::IDENTITY],
            shade: Shade::Even,
        }
    }

    pub fn at(self, placements: impl IntoIterator<Item = Affine3A>) -> Self {
        Self { placements: placements.into_iter().collect(), ..self }
    }

    pub fn shade_map(self, width: u32, height: u32) -> Self {
        Self { shade: Shade::Map { width, height }, ..self }
    }
}

/// How an object's occlusion is baked.
#[derive(Clone, Copy)]
pub enum Shade {
    /// A map over the geometry's chart, as the first placement is lit.
    Map { width: u32, height: u32 },
    /// One value for each placement.
    Even,
}

/// glTF's metallic-roughness material. Colours are linear.
#[derive(Clone)]
pub struct Material {
    pub color: Vec3,
    pub metallic: f32,
    pub roughness: f32,
    /// If it has alpha, the material is masked and double-sided.
    pub color_map: Option<Texture>,
    pub metallic_roughness_map: Option<Texture>,
    pub normal_map: Option<Texture>,
    pub emissive_map: Option<Texture>,
    /// The map and its strength.
    pub occlusion: Option<(Texture, f32)>,
    /// Without a map.
    pub emissive: Vec3,
    /// By their full names.
    pub extensions: Map<String, Value>,
}

impl Material {
    pub fn dielectric(color: Vec3, roughness: f32) -> Self {
        Self {
            color,
            metallic: 0.0,
            roughness,
            color_map: None,
            metallic_roughness_map: None,
            normal_map: None,
            emissive_map: None,
            occlusion: None,
            emissive: Vec3::ZERO,
            extensions: Map::new(),
        }
    }

    pub fn metal(color: Vec3, roughness: f32) -> Self {
        Self { metallic: 1.0, ..Self::dielectric(color, roughness) }
    }

    pub fn painted(color_map: Texture, roughness: f32) -> Self {
        Self { color_map: Some(color_map), ..Self::dielectric(Vec3::ONE, roughness) }
    }

    /// For a solid of radius 1. White light has the `tint` after crossing it.
    pub fn glass(tint: Vec3, roughness: f32) -> Self {
        let volume = json!({"thicknessFactor": 2, "attenuationColor": tint.to_array(), "attenuationDistance": 2});
        let clear = Self::dielectric(Vec3::ONE, roughness)
            .with("transmission", json!({"transmissionFactor": 1}));
        clear.with("volume", volume)
    }

    pub fn coated(self) -> Self {
        self.with("clearcoat", json!({"clearcoatFactor": 1}))
    }

    pub fn glowing(self, color: Vec3, strength: f32) -> Self {
        Self {
            emissive: color,
            ..self.with("emissive_strength", json!({"emissiveStrength": strength}))
        }
    }

    /// Adds the extension `KHR_materials_` and `name`.
    pub fn with(mut self, name: &str, members: Value) -> Self {
        self.extensions.insert(format!("KHR_materials_{name}"), members);
        self
    }

    pub fn bumpy(self, normal_map: Texture) -> Self {
        Self { normal_map: Some(normal_map), ..self }
    }

    /// Takes both metalness and roughness from a map.
    pub fn finished(self, map: Texture) -> Self {
        Self { metallic: 1.0, roughness: 1.0, metallic_roughness_map: Some(map), ..self }
    }

    fn cutout(&self) -> Option<&Texture> {
        self.color_map.as_ref().filter(|map| map.image.color().has_alpha())
    }
}

pub struct Camera {
    pub eye: Vec3,
    pub target: Vec3,
    /// Vertical, in degrees.
    pub fov: f32,
}
