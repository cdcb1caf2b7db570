//! The public material.

use anyhow::{Result, ensure};
use triptych_scene::rig::{MaterialProperty, Parameters};
use triptych_scene::shared::LAYER_MAP_COUNT;
use triptych_scene::{AlphaMode, Map, TextureIndex};

use super::TextureId;

/// glTF's metallic-roughness material. Each factor multiplies its texture, and colours are linear.
/// The default is a rough, white, double-sided plastic.
///
/// A copy of a model's material keeps what is not listed here: its samplers, its UV transforms,
/// and its `KHR_materials_` layers, such as transmission and clearcoat.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// The material's name, which need not be unique.
    pub name: String,
    /// The base colour and alpha, each from 0 to 1.
    pub base_color: [f32; 4],
    /// The texture of the base colour and alpha.
    pub base_color_texture: Option<TextureId>,
    /// The metalness, from 0 to 1.
    pub metallic: f32,
    /// The perceptual roughness, from 0 to 1. Its square is GGX's alpha.
    pub roughness: f32,
    /// A linear texture with roughness in green and metalness in blue.
    pub metallic_roughness_texture: Option<TextureId>,
    /// A linear, tangent-space normal map. It needs tangents, which only geometry that came with a
    /// normal map has.
    pub normal_texture: Option<TextureId>,
    /// A linear texture with ambient occlusion in red.
    pub occlusion_texture: Option<TextureId>,
    /// The emitted radiance, which may be more than 1.
    pub emissive: [f32; 3],
    /// The texture of the emitted radiance.
    pub emissive_texture: Option<TextureId>,
    /// Whether alpha is ignored, tested or blended.
    pub alpha: AlphaMode,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Whether the base colour is shown as it is, with no lighting and no emission.
    pub unlit: bool,
    /// The material as it was imported, for what the public fields leave out: samplers, UV
    /// transforms and layers.
    imported: Box<triptych_scene::Material>,
    layer_textures: Vec<(usize, TextureId)>,
}

impl Default for Material {
    fn default() -> Self {
        Self::of(&triptych_import::plain_material(), |_| None)
    }
}

impl Material {
    /// Converts an imported material. `handle` gives the handle of each of its textures.
    pub(super) fn of(
        imported: &triptych_scene::Material,
        handle: impl Fn(TextureIndex) -> Option<TextureId>,
    ) -> Self {
        let texture = |map: Option<Map>| handle(map?.texture);
        let layer_maps = imported.layers.maps.into_iter().enumerate();
        Self {
            name: imported.name.clone(),
            base_color: imported.base_color.into(),
            base_color_texture: texture(imported.base_color_map),
            metallic: imported.metallic,
            roughness: imported.roughness,
            metallic_roughness_texture: texture(imported.metallic_roughness_map),
            normal_texture: texture(imported.normal_map),
            occlusion_texture: texture(imported.occlusion_map),
            emissive: imported.emissive.into(),
            emissive_texture: texture(imported.emissive_map),
            alpha: imported.alpha,
            double_sided: imported.double_sided,
            unlit: imported.unlit,
            layer_textures: layer_maps
                .filter_map(|(role, map)| Some((role, texture(map)?)))
                .collect(),
            imported: imported.clone().into(),
        }
    }

    /// The material as backends read it. `index` gives the index of each of its textures.
    pub(super) fn flatten(
        &self,
        mut index: impl FnMut(TextureId) -> TextureIndex,
    ) -> triptych_scene::Material {
        let mut map = |imported: Option<Map>, texture: Option<TextureId>| {
            let texture = index(texture?);
            Some(Map { texture, ..imported.unwrap_or(Map::of(texture)) })
        };
        let imported = &*self.imported;
        let mut layers = imported.layers.clone();
        layers.maps = [None; LAYER_MAP_COUNT as usize];
        for &(role, texture) in &self.layer_textures {
            layers.maps[role] = map(imported.layers.maps[role], Some(texture));
        }
        triptych_scene::Material {
            name: self.name.clone(),
            base_color: self.base_color.into(),
            base_color_map: map(imported.base_color_map, self.base_color_texture),
            metallic: self.metallic,
            roughness: self.roughness,
            metallic_roughness_map: map(
                imported.metallic_roughness_map,
                self.metallic_roughness_texture,
            ),
            normal_map: map(imported.normal_map, self.normal_texture),
            occlusion_map: map(imported.occlusion_map, self.occlusion_texture),
            emissive: self.emissive.into(),
            emissive_map: map(imported.emissive_map, self.emissive_texture),
            alpha: self.alpha,
            double_sided: self.double_sided,
            unlit: self.unlit,
            layers,
            normal_scale: imported.normal_scale,
            occlusion_strength: imported.occlusion_strength,
        }
    }

    /// Sets a property that an animation changes, and keeps what a program has made of the others.
    pub(super) fn animate(&mut self, property: MaterialProperty, parameters: Parameters) {
        let mut posed = self.flatten(|_| TextureIndex(0));
        property.set(&mut posed, parameters);
        (self.base_color, self.emissive) = (posed.base_color.into(), posed.emissive.into());
        (self.metallic, self.roughness, self.alpha) =
            (posed.metallic, posed.roughness, posed.alpha);
        *self.imported = posed;
    }

    /// The textures that hold data and not colour, each with the name of its field.
    pub(super) fn data_textures(&self) -> [(&'static str, Option<TextureId>); 3] {
        [
            ("metallic_roughness_texture", self.metallic_roughness_texture),
            ("normal_texture", self.normal_texture),
            ("occlusion_texture", self.occlusion_texture),
        ]
    }

    /// Every texture that the material reads, once for each use.
    pub(super) fn textures(&self) -> impl Iterator<Item = TextureId> {
        let data = self.data_textures().map(|(_, texture)| texture);
        let core = [self.base_color_texture, self.emissive_texture].into_iter().chain(data);
        core.flatten().chain(self.layer_textures.iter().map(|&(_, texture)| texture))
    }

    /// Whether the geometry that has this material needs tangents.
    pub(super) fn needs_tangents(&self) -> bool {
        self.flatten(|_| TextureIndex(0)).tangent_map().is_some()
    }

    /// Whether the material is opaque, and whether it is double-sided. These decide an instance's
    /// class, and so its draw call and its BLAS.
    pub(super) fn class(&self) -> (bool, bool) {
        (self.flatten(|_| TextureIndex(0)).is_opaque(), self.double_sided)
    }

    /// Rejects factors that are out of range.
    pub(super) fn check(&self) -> Result<()> {
        for (field, values) in [
            ("base_color", &self.base_color[..]),
            ("metallic", &[self.metallic]),
            ("roughness", &[self.roughness]),
        ] {
            ensure!(
                values.iter().all(|value| (0.0..=1.0).contains(value)),
                "`Material::{field}` must be from 0 to 1"
            );
        }
        let is_radiance = |value: &f32| (0.0..=f32::MAX).contains(value);
        ensure!(
            self.emissive.iter().all(is_radiance),
            "`Material::emissive` must be finite, and not negative"
        );
        let has_bad_cutoff =
            matches!(self.alpha, AlphaMode::Mask { cutoff } if !cutoff.is_finite());
        ensure!(!has_bad_cutoff, "`Material::alpha`: the cutoff must be finite");
        Ok(())
    }
}
