//! The material and light tables that shading reads, on the GPU and in the CPU pipeline alike.

use glam::{Affine2, UVec2, Vec2, Vec3, Vec4};

use crate::shared::{LayerTable, Light, Map, Material, SampledIndex, SamplerIndex};
use crate::{self as scene, FlatScene, LightKind, SceneSpace};

/// The background of pixels that show no surface.
#[derive(Clone, Copy, PartialEq)]
pub enum Backdrop {
    /// An opaque colour, in linear RGB.
    Color(Vec3),
    Sky,
    Transparent,
}

impl Backdrop {
    /// The background's constant RGBA. It is opaque black for the environment map.
    pub fn rgba(self) -> Vec4 {
        match self {
            Self::Color(color) => color.extend(1.0),
            Self::Sky => Vec4::W,
            Self::Transparent => Vec4::ZERO,
        }
    }
}

/// The descriptor indices of a map's texture and sampler in a pipeline.
pub struct TextureBinding {
    pub image: SampledIndex,
    pub with: SamplerIndex,
    /// The size of the largest mip level that the pipeline keeps.
    pub size: UVec2,
}

impl Map {
    #[inline]
    pub fn is_present(&self) -> bool {
        self.image != SampledIndex::default()
    }

    #[inline]
    pub fn uv_transform(&self) -> Affine2 {
        Affine2::from_cols(self.uv_axes[0], self.uv_axes[1], self.uv_offset)
    }
}

pub fn material_table<E>(
    scene: &FlatScene,
    mut bind: impl FnMut(scene::Map) -> Result<TextureBinding, E>,
) -> Result<Vec<Material>, E> {
    let mut map = |map| bind_map(map, &mut bind);
    let entry = |material: &scene::Material| {
        Ok(Material {
            base_color: material.base_color,
            emissive: material.emissive,
            alpha_cutoff: material.alpha_cutoff(),
            flags: material.flags(),
            metallic: material.metallic,
            roughness: material.roughness,
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            base_color_map: map(material.base_color_map)?,
            metallic_roughness_map: map(material.metallic_roughness_map)?,
            normal_map: map(material.normal_map)?,
            occlusion_map: map(material.occlusion_map)?,
            emissive_map: map(material.emissive_map)?,
            ..Default::default()
        })
    };
    scene.materials.iter().map(entry).collect()
}

/// Builds the layer table, which has an entry for each material.
pub fn layer_table<E>(
    scene: &FlatScene,
    mut bind: impl FnMut(scene::Map) -> Result<TextureBinding, E>,
) -> Result<Vec<LayerTable>, E> {
    scene.materials.iter().map(|material| layer_entry(&material.layers, &mut bind)).collect()
}

pub fn layer_entry<E>(
    layers: &scene::Layers,
    mut bind: impl FnMut(scene::Map) -> Result<TextureBinding, E>,
) -> Result<LayerTable, E> {
    let mut entry = LayerTable { factors: layers.factors, ..Default::default() };
    for (role, map) in layers.maps.into_iter().enumerate() {
        entry.maps[role] = bind_map(map, &mut bind)?;
        entry.present |= u32::from(map.is_some()) << role;
    }
    Ok(entry)
}

fn bind_map<E>(
    map: Option<scene::Map>,
    bind: impl FnOnce(scene::Map) -> Result<TextureBinding, E>,
) -> Result<Map, E> {
    let Some(map) = map else { return Ok(Map::default()) };
    let TextureBinding { image, with, size } = bind(map)?;
    let last_level = map.sampler.mip.map_or(0.0, |_| size.max_element().ilog2() as f32);
    let [x, y, uv_offset] = map.transform.to_cols_array_2d().map(Vec2::from);
    let (size, uv_set) = (size.as_vec2(), map.uv_set.into());
    let (uv_axes, is_smooth) = ([x, y], map.sampler.is_smooth().into());
    Ok(Map { image, with, size, uv_axes, uv_offset, last_level, uv_set, is_smooth, padding: 0 })
}

pub fn light_table(scene: &FlatScene) -> Vec<Light> {
    let space = scene.space();
    scene.lights().map(|light| in_scene_space(&light, &space)).collect()
}

/// Converts a light to scene space, in the one form that serves all three kinds.
fn in_scene_space(light: &scene::Light, space: &SceneSpace) -> Light {
    let no_cone = Light { cone_offset: 1.0, ..Default::default() };
    if light.kind == LightKind::Directional {
        return Light { position: -light.direction, intensity: light.intensity, ..no_cone };
    }
    let radius = space.radius;
    let point = Light {
        position: space.point(light.position).as_vec3(),
        is_local: 1.0,
        // Distances are divided by the radius, so this preserves I/r².
        intensity: (light.intensity.as_dvec3() / (radius * radius)).as_vec3(),
        inverse_range: light.range.map_or(0.0, |range| (radius / f64::from(range)).min(1e9) as f32),
        ..no_cone
    };
    let LightKind::Spot { inner, outer } = light.kind else { return point };
    // The falloff that KHR_lights_punctual recommends: linear in the cosine, and then squared.
    let scale = 1.0 / (inner.cos() - outer.cos()).max(0.001);
    Light { cone_axis: -light.direction * scale, cone_offset: -outer.cos() * scale, ..point }
}
