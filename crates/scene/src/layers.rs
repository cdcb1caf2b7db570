//! The layers that glTF's `KHR_materials_` extensions add to the core material.

use glam::{Vec2, Vec3};

use super::Map;
use crate::shared::{LAYER_MAP_COUNT, LAYER_MAP_SPECULAR, LAYER_MAP_SPECULAR_COLOR, LayerFactors};

/// A material's extension parameters. The default leaves the core material unchanged.
#[derive(Clone, Debug, PartialEq)]
pub struct Layers {
    /// The factors, which `shaders/shared/shading.glsl` documents.
    pub factors: LayerFactors,
    /// The maps, indexed by the `LAYER_MAP_` constants.
    pub maps: [Option<Map>; LAYER_MAP_COUNT as usize],
}

impl Default for Layers {
    /// Uses the defaults that each extension specifies.
    fn default() -> Self {
        let factors = LayerFactors {
            specular_color: Vec3::ONE,
            specular: 1.0,
            ior: 1.5,
            anisotropy_direction: Vec2::X,
            coat_normal_scale: 1.0,
            film_ior: 1.3,
            film_min_thickness: 100.0,
            film_thickness: 400.0,
            diffuse_transmission_color: Vec3::ONE,
            ..Default::default()
        };
        Self { factors, maps: Default::default() }
    }
}

impl Layers {
    pub fn map(&self, role: u32) -> Option<Map> {
        self.maps[role as usize]
    }

    /// Whether the material looks any different from the core material.
    pub fn has_effect(&self) -> bool {
        let (factors, defaults) = (&self.factors, Self::default().factors);
        (factors.specular, factors.specular_color, factors.ior)
            != (defaults.specular, defaults.specular_color, defaults.ior)
            || self.map(LAYER_MAP_SPECULAR).or(self.map(LAYER_MAP_SPECULAR_COLOR)).is_some()
            || factors.sheen_color != Vec3::ZERO
            || [
                factors.transmission,
                factors.diffuse_transmission,
                factors.coat,
                factors.anisotropy,
                factors.iridescence,
            ] != [0.0; 5]
    }
}
