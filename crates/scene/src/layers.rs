//! The layers that glTF's `KHR_materials_` extensions add to the core material.

use glam::{Vec2, Vec3};

use super::Map;
use crate::shared::{LAYER_MAP_COUNT, LAYER_MAP_SPECULAR, LAYER_MAP_SPECULAR_COLOR, LayerFactors};

/// A material's extension parameters. The default leaves the core material unchanged.
#[derive(Clone, Debug, PartialEq)]
pub struct Layers {
    /// The factors, which `shaders/lib/layers.glsl` documents.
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
            ..Default::default()
        };
        Self { factors, maps: Default::default() }
    }
}

impl Layers {
    pub fn map(&self, role: u32) -> Option<Map> {
        self.maps[role as usize]
    }

    /// For each `KHR_materials_` extension, whether it changes how the material looks.
    pub(super) fn effects(&self) -> [(&'static str, bool); 8] {
        let (factors, defaults) = (&self.factors, Self::default().factors);
        let has_specular = (factors.specular, factors.specular_color)
            != (defaults.specular, defaults.specular_color)
            || self.map(LAYER_MAP_SPECULAR).or(self.map(LAYER_MAP_SPECULAR_COLOR)).is_some();
        [
            ("specular", has_specular),
            ("ior", factors.ior != defaults.ior),
            ("transmission", factors.transmission > 0.0),
            ("volume", factors.transmission > 0.0 && factors.thickness > 0.0),
            ("clearcoat", factors.coat > 0.0),
            ("sheen", factors.sheen_color != Vec3::ZERO),
            ("anisotropy", factors.anisotropy > 0.0),
            ("iridescence", factors.iridescence > 0.0),
        ]
    }
}
