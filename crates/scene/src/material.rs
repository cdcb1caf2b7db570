//! glTF's metallic-roughness material.

use glam::{Vec3, Vec4};

use super::Layers;
use super::texture::{Map, TextureIndex};
use crate::shared::{self, MATERIAL_BLENDED, MATERIAL_TRANSMITS, MATERIAL_UNLIT};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MaterialIndex(pub usize);

/// A metallic-roughness material. Each factor multiplies its map; a missing map is white. Colours
/// are linear.
#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    pub name: String,
    pub base_color: Vec4,
    pub base_color_map: Option<Map>,
    pub metallic: f32,
    pub roughness: f32,
    /// The map that holds roughness in green and metalness in blue.
    pub metallic_roughness_map: Option<Map>,
    pub normal_scale: f32,
    pub normal_map: Option<Map>,
    pub occlusion_strength: f32,
    /// The map that holds ambient occlusion in red.
    pub occlusion_map: Option<Map>,
    pub emissive: Vec3,
    pub emissive_map: Option<Map>,
    pub alpha: AlphaMode,
    pub double_sided: bool,
    /// `KHR_materials_unlit`: the base colour is shown unshaded, with no emission and no layers.
    pub unlit: bool,
    pub layers: Layers,
}

impl Material {
    /// Whether the surface hides all that is behind it: it has no alpha and no transmission.
    pub fn is_opaque(&self) -> bool {
        self.alpha == AlphaMode::Opaque && self.layers.factors.transmission == 0.0
    }

    /// The alpha test's threshold; 0 for the modes that have no test.
    pub fn alpha_cutoff(&self) -> f32 {
        if let AlphaMode::Mask { cutoff } = self.alpha { cutoff } else { 0.0 }
    }

    pub fn maps_mut(&mut self) -> impl Iterator<Item = &mut Option<Map>> {
        [
            &mut self.base_color_map,
            &mut self.metallic_roughness_map,
            &mut self.normal_map,
            &mut self.occlusion_map,
            &mut self.emissive_map,
        ]
        .into_iter()
        .chain(&mut self.layers.maps)
    }

    /// The map whose UVs define the tangent frame, or `None` if the material needs no tangents.
    pub fn tangent_map(&self) -> Option<Map> {
        let anisotropy_map =
            self.layers.map(shared::LAYER_MAP_ANISOTROPY).unwrap_or(Map::of(TextureIndex(0)));
        let anisotropy_map = (self.layers.factors.anisotropy > 0.0).then_some(anisotropy_map);
        self.normal_map.or(self.layers.map(shared::LAYER_MAP_COAT_NORMAL)).or(anisotropy_map)
    }

    /// The material's `MATERIAL_` bits for the shaders: blended, transmissive and unlit.
    pub fn flags(&self) -> u32 {
        let flag = |flag, applies| if applies { flag } else { 0 };
        flag(MATERIAL_BLENDED, self.alpha == AlphaMode::Blend)
            | flag(MATERIAL_TRANSMITS, self.layers.factors.transmission > 0.0)
            | flag(MATERIAL_UNLIT, self.unlit)
    }
}

impl Default for Material {
    /// glTF's default material, for a primitive that names none.
    fn default() -> Self {
        Self {
            name: String::new(),
            base_color: Vec4::ONE,
            base_color_map: None,
            metallic: 1.0,
            roughness: 1.0,
            metallic_roughness_map: None,
            normal_scale: 1.0,
            normal_map: None,
            occlusion_strength: 1.0,
            occlusion_map: None,
            emissive: Vec3::ZERO,
            emissive_map: None,
            alpha: AlphaMode::Opaque,
            double_sided: false,
            unlit: false,
            layers: Layers::default(),
        }
    }
}

/// What a material's alpha means, as in glTF's `alphaMode`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlphaMode {
    /// Alpha is ignored.
    Opaque,
    /// Alpha testing: the surface is opaque where alpha is at least `cutoff`, and absent elsewhere.
    Mask {
        /// The alpha test's threshold.
        cutoff: f32,
    },
    /// Alpha blending, by order-independent transparency (OIT).
    Blend,
}
