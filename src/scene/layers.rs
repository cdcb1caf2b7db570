//! What glTF's material extensions add to the core material.

use glam::{Vec2, Vec3};

use super::{Map, Scene};
use crate::shared::{LAYER_MAP_COUNT, LAYER_MAP_SPECULAR, LAYER_MAP_SPECULAR_COLOR, LayerFactors};

/// The default adds nothing.
#[derive(Clone, Debug)]
pub struct Layers {
    /// `shaders/lib/layers.glsl` says what each means.
    pub factors: LayerFactors,
    /// By the `LAYER_MAP_` constants.
    pub maps: [Option<Map>; LAYER_MAP_COUNT as usize],
}

impl Default for Layers {
    /// Each extension's own defaults.
    fn default() -> Self {
        let factors = LayerFactors {
            specular_color: Vec3::ONE,
            specular: 1.0,
            ior: 1.5,
            grain: Vec2::X,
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
    fn effects(&self) -> [(&'static str, bool); 8] {
        let (own, plain) = (&self.factors, Self::default().factors);
        let is_tinted = (own.specular, own.specular_color)
            != (plain.specular, plain.specular_color)
            || self.map(LAYER_MAP_SPECULAR).or(self.map(LAYER_MAP_SPECULAR_COLOR)).is_some();
        [
            ("specular", is_tinted),
            ("ior", own.ior != plain.ior),
            ("transmission", own.transmission > 0.0),
            ("volume", own.transmission > 0.0 && own.thickness > 0.0),
            ("clearcoat", own.coat > 0.0),
            ("sheen", own.sheen_color != Vec3::ZERO),
            ("anisotropy", own.anisotropy > 0.0),
            ("iridescence", own.iridescence > 0.0),
        ]
    }
}

impl Scene {
    /// The names of the extensions that the materials' layers come from.
    pub(crate) fn layer_names(&self) -> Vec<String> {
        let mut effects = Layers::default().effects();
        for material in &self.materials {
            for (effect, (_, has)) in effects.iter_mut().zip(material.layers.effects()) {
                effect.1 |= has;
            }
        }
        let had = effects.into_iter().filter(|&(_, has)| has);
        had.map(|(name, _)| format!("KHR_materials_{name}")).collect()
    }

    pub(crate) fn has_layers(&self) -> bool {
        self.materials.iter().flat_map(|it| it.layers.effects()).any(|(_, has)| has)
    }
}
