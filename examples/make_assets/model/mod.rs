//! What a scene is built from, how its shadows are baked, and how it is written as glTF.

mod bake;
mod bvh;
pub mod geometry;
mod glb;
pub mod texture;

use std::sync::Arc;

pub use bake::bake;
use geometry::Geometry;
use glam::{Affine3A, Vec3};
pub use glb::glb;
use serde_json::{Map, Value, json};
use texture::Texture;

/// The length of the animation's loop in seconds, and the number of steps between its keys.
pub const LOOP_SECONDS: f32 = 4.0;
pub const LOOP_KEYS: usize = 32;

/// A mesh and its instances.
#[derive(Clone)]
pub struct Object {
    pub name: String,
    pub geometry: Arc<Geometry>,
    pub material: Material,
    /// The instances' transforms, which have no shear or mirroring.
    pub transforms: Vec<Affine3A>,
    /// The keys of each instance's translation. It is empty if they stand still.
    pub paths: Vec<Vec<Vec3>>,
    pub occlusion_bake: OcclusionBake,
}

impl Object {
    pub fn new(name: &str, geometry: impl Into<Arc<Geometry>>, material: &Material) -> Self {
        Self {
            name: name.into(),
            geometry: geometry.into(),
            material: material.clone(),
            transforms: vec![Affine3A::IDENTITY],
            paths: Vec::new(),
            occlusion_bake: OcclusionBake::PerInstance,
        }
    }

    pub fn at(self, transforms: impl IntoIterator<Item = Affine3A>) -> Self {
        Self { transforms: transforms.into_iter().collect(), ..self }
    }

    /// Places an instance of this scale on each path, along which it is animated.
    pub fn along(self, paths: impl Iterator<Item = Vec<Vec3>>, scale: f32) -> Self {
        let paths: Vec<_> = paths.collect();
        let start = |path: &Vec<Vec3>| {
            Affine3A::from_translation(path[0]) * Affine3A::from_scale(Vec3::splat(scale))
        };
        Self { transforms: paths.iter().map(start).collect(), paths, ..self }
    }

    pub fn bake_occlusion_map(self, width: u32, height: u32) -> Self {
        Self { occlusion_bake: OcclusionBake::Map { width, height }, ..self }
    }
}

/// How an object's occlusion is baked.
#[derive(Clone, Copy)]
pub enum OcclusionBake {
    /// An occlusion map over the geometry's lightmap UVs, baked for the first instance.
    Map { width: u32, height: u32 },
    /// One occlusion value for each instance.
    PerInstance,
}

/// glTF's metallic-roughness material. Colours are linear.
#[derive(Clone)]
pub struct Material {
    pub color: Vec3,
    pub metallic: f32,
    pub roughness: f32,
    /// The base colour map. If it has alpha, the material is alpha-tested and double-sided.
    pub color_map: Option<Texture>,
    pub metallic_roughness_map: Option<Texture>,
    pub normal_map: Option<Texture>,
    pub emissive_map: Option<Texture>,
    /// The occlusion map and its strength.
    pub occlusion: Option<(Texture, f32)>,
    /// The emissive factor of a material that has no emissive map.
    pub emissive: Vec3,
    /// The material's glTF extensions, by their full names.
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

    pub fn textured(color_map: Texture, roughness: f32) -> Self {
        Self { color_map: Some(color_map), ..Self::dielectric(Vec3::ONE, roughness) }
    }

    /// Glass for a solid of radius 1. White light has the colour `tint` after crossing it.
    pub fn glass(tint: Vec3, roughness: f32) -> Self {
        let volume = json!({"thicknessFactor": 2, "attenuationColor": tint.to_array(), "attenuationDistance": 2});
        let clear = Self::dielectric(Vec3::ONE, roughness)
            .with("transmission", json!({"transmissionFactor": 1}));
        clear.with("volume", volume)
    }

    pub fn with_clearcoat(self) -> Self {
        self.with("clearcoat", json!({"clearcoatFactor": 1}))
    }

    pub fn with_emission(self, color: Vec3, strength: f32) -> Self {
        Self {
            emissive: color,
            ..self.with("emissive_strength", json!({"emissiveStrength": strength}))
        }
    }

    /// Adds the extension `KHR_materials_{name}`.
    pub fn with(mut self, name: &str, members: Value) -> Self {
        self.extensions.insert(format!("KHR_materials_{name}"), members);
        self
    }

    pub fn with_normal_map(self, normal_map: Texture) -> Self {
        Self { normal_map: Some(normal_map), ..self }
    }

    /// Takes both metalness and roughness from a map.
    pub fn with_metallic_roughness_map(self, map: Texture) -> Self {
        Self { metallic: 1.0, roughness: 1.0, metallic_roughness_map: Some(map), ..self }
    }

    fn cutout(&self) -> Option<&Texture> {
        self.color_map.as_ref().filter(|map| map.image.color().has_alpha())
    }
}

pub struct Camera {
    pub eye: Vec3,
    pub target: Vec3,
    /// The vertical field of view, in degrees.
    pub fov: f32,
}
