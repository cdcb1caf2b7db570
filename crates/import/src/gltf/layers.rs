//! The `KHR_materials_` extensions that add layers to the core material.

use anyhow::{Context, Result};
use glam::{DVec3, Vec2, Vec3};
use serde::Deserialize;
use serde_json::Value;
use triptych_scene::ColorSpace::{Linear, Srgb};
use triptych_scene::shared::{self, LayerFactors};
use triptych_scene::{ColorSpace, Layers};

use super::maps::Maps;

/// An upper limit beyond any real factor, whose square still fits an `f32`.
pub(super) const MAX_FACTOR: f32 = 1e12;
/// Stands in for an infinite index of refraction, which a file writes as 0.
pub(super) const INFINITE_IOR: f32 = 1e6;

/// Each map's role, the short name of its extension, its key there, and its colour space.
pub(super) const MAPS: [(u32, &str, &str, ColorSpace); shared::LAYER_MAP_COUNT as usize] = [
    (shared::LAYER_MAP_SPECULAR, "specular", "specularTexture", Linear),
    (shared::LAYER_MAP_SPECULAR_COLOR, "specular", "specularColorTexture", Srgb),
    (shared::LAYER_MAP_TRANSMISSION, "transmission", "transmissionTexture", Linear),
    (shared::LAYER_MAP_THICKNESS, "volume", "thicknessTexture", Linear),
    (shared::LAYER_MAP_COAT, "clearcoat", "clearcoatTexture", Linear),
    (shared::LAYER_MAP_COAT_ROUGHNESS, "clearcoat", "clearcoatRoughnessTexture", Linear),
    (shared::LAYER_MAP_COAT_NORMAL, "clearcoat", "clearcoatNormalTexture", Linear),
    (shared::LAYER_MAP_SHEEN_COLOR, "sheen", "sheenColorTexture", Srgb),
    (shared::LAYER_MAP_SHEEN_ROUGHNESS, "sheen", "sheenRoughnessTexture", Linear),
    (shared::LAYER_MAP_ANISOTROPY, "anisotropy", "anisotropyTexture", Linear),
    (shared::LAYER_MAP_IRIDESCENCE, "iridescence", "iridescenceTexture", Linear),
    (shared::LAYER_MAP_FILM_THICKNESS, "iridescence", "iridescenceThicknessTexture", Linear),
    (
        shared::LAYER_MAP_DIFFUSE_TRANSMISSION,
        "diffuse_transmission",
        "diffuseTransmissionTexture",
        Linear,
    ),
    (
        shared::LAYER_MAP_DIFFUSE_TRANSMISSION_COLOR,
        "diffuse_transmission",
        "diffuseTransmissionColorTexture",
        Srgb,
    ),
];

/// One extension's JSON object in a material; null if the material lacks the extension.
pub(super) struct Extension<'a> {
    name: String,
    json: &'a Value,
}

impl<'a> Extension<'a> {
    pub fn of(material: &'a Value, short_name: &str) -> Self {
        let name = format!("KHR_materials_{short_name}");
        Self { json: &material["extensions"][&name], name }
    }

    pub fn is_present(&self) -> bool {
        !self.json.is_null()
    }

    /// Reads a scalar factor, clamped between 0 and `max`.
    pub fn factor(&self, key: &str, default: f32, max: f32) -> Result<f32> {
        Ok(self.member(key, default)?.clamp(0.0, max))
    }

    fn color(&self, key: &str, default: Vec3, max: f32) -> Result<Vec3> {
        Ok(Vec3::from(self.member(key, default.to_array())?).clamp(Vec3::ZERO, Vec3::splat(max)))
    }

    fn member<T: Deserialize<'a>>(&self, key: &str, default: T) -> Result<T> {
        let member = Option::deserialize(&self.json[key]);
        Ok(member.with_context(|| format!("{}: {key}", self.name))?.unwrap_or(default))
    }
}

pub(super) fn read(material: &Value, maps: &mut Maps) -> Result<Layers> {
    let [
        specular,
        ior,
        transmission,
        volume,
        coat,
        sheen,
        anisotropy,
        film,
        translucency,
        dispersion,
    ] = [
        "specular",
        "ior",
        "transmission",
        "volume",
        "clearcoat",
        "sheen",
        "anisotropy",
        "iridescence",
        "diffuse_transmission",
        "dispersion",
    ]
    .map(|name| Extension::of(material, name));
    let Layers { factors: defaults, maps: mut layer_maps } = Layers::default();
    let factors = LayerFactors {
        specular: specular.factor("specularFactor", defaults.specular, 1.0)?,
        specular_color: specular.color(
            "specularColorFactor",
            defaults.specular_color,
            MAX_FACTOR,
        )?,
        ior: match ior.factor("ior", defaults.ior, INFINITE_IOR)? {
            0.0 => INFINITE_IOR,
            ior => ior.max(1.0),
        },
        transmission: transmission.factor("transmissionFactor", 0.0, 1.0)?,
        thickness: volume.factor("thicknessFactor", 0.0, MAX_FACTOR)?,
        absorption: absorption(
            volume.color("attenuationColor", Vec3::ONE, 1.0)?.into(),
            volume.member("attenuationDistance", 0.0)?,
        ),
        coat: coat.factor("clearcoatFactor", 0.0, 1.0)?,
        coat_roughness: coat.factor("clearcoatRoughnessFactor", 0.0, 1.0)?,
        coat_normal_scale: (coat.json["clearcoatNormalTexture"]["scale"].as_f64())
            .map_or(defaults.coat_normal_scale, |scale| {
                (scale as f32).clamp(-MAX_FACTOR, MAX_FACTOR)
            }),
        sheen_color: sheen.color("sheenColorFactor", Vec3::ZERO, 1.0)?,
        sheen_roughness: sheen.factor("sheenRoughnessFactor", 0.0, 1.0)?,
        anisotropy: anisotropy.factor("anisotropyStrength", 0.0, 1.0)?,
        anisotropy_direction: Vec2::from_angle(
            anisotropy.member("anisotropyRotation", 0_f32)?.clamp(-MAX_FACTOR, MAX_FACTOR),
        ),
        iridescence: film.factor("iridescenceFactor", 0.0, 1.0)?,
        film_ior: film.factor("iridescenceIor", defaults.film_ior, INFINITE_IOR)?.max(1.0),
        film_min_thickness: film.factor(
            "iridescenceThicknessMinimum",
            defaults.film_min_thickness,
            1e6,
        )?,
        film_thickness: film.factor("iridescenceThicknessMaximum", defaults.film_thickness, 1e6)?,
        diffuse_transmission: translucency.factor("diffuseTransmissionFactor", 0.0, 1.0)?,
        diffuse_transmission_color: translucency.color(
            "diffuseTransmissionColorFactor",
            Vec3::ONE,
            1.0,
        )?,
        dispersion: dispersion.factor("dispersion", 0.0, 1e3)?,
        padding: [0; 3],
    };
    for (role, extension, key, space) in MAPS {
        let extension = Extension::of(material, extension);
        let map = maps.read(&extension.json[key], space);
        layer_maps[role as usize] = map.with_context(|| format!("{}: {key}", extension.name))?;
    }
    Ok(Layers { factors, maps: layer_maps })
}

/// The absorption coefficient, by the Beer–Lambert law from the attenuation colour and distance.
pub(super) fn absorption(color: DVec3, distance: f64) -> Vec3 {
    // Exporters write 0 where they mean an infinite distance.
    let absorption = match distance > 0.0 {
        true => color.map(|transmittance| -transmittance.ln()) / distance,
        false => DVec3::ZERO,
    };
    absorption.min(DVec3::splat(MAX_FACTOR.into())).as_vec3().abs()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use triptych_scene::FlatScene;

    use crate::tests::GltfBuilder;

    #[test]
    fn an_extension_at_its_defaults_adds_no_layer_and_a_bad_member_is_named() {
        let mut model = GltfBuilder::triangle();
        let empty = json!({"KHR_materials_specular": {}, "KHR_materials_ior": {"ior": 1.5}});
        model.material(json!({"extensions": empty}));
        assert!(!FlatScene::from(model.scene()).has_layers());
        model.material(json!({"extensions": {"KHR_materials_ior": {"ior": 0}}}));
        assert!(FlatScene::from(model.scene()).has_layers());
        model.material(json!({"extensions": {"KHR_materials_sheen": {"sheenColorFactor": 1}}}));
        model.assert_refused("KHR_materials_sheen: sheenColorFactor");
    }
}
