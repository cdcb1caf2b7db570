//! The `KHR_materials_` extensions that add layers to the core material.

use anyhow::{Context, Result};
use glam::{DVec3, Vec2, Vec3};
use serde::Deserialize;
use serde_json::Value;

use super::maps::Maps;
use crate::scene::{ColorSpace, Layers};
use crate::shared::{self, LayerFactors};

/// No factor needs more, and squares of this still fit a float.
const HUGE: f32 = 1e12;
/// Stands for an infinite index of refraction, which a file writes as 0.
const INFINITE_IOR: f32 = 1e6;

/// One extension's object in a material, or null.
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

    /// Held between 0 and `most`.
    pub fn factor(&self, key: &str, default: f32, most: f32) -> Result<f32> {
        Ok(self.member(key, default)?.clamp(0.0, most))
    }

    fn color(&self, key: &str, default: Vec3, most: f32) -> Result<Vec3> {
        Ok(Vec3::from(self.member(key, default.to_array())?).clamp(Vec3::ZERO, Vec3::splat(most)))
    }

    fn member<T: Deserialize<'a>>(&self, key: &str, default: T) -> Result<T> {
        let member = Option::deserialize(&self.json[key]);
        Ok(member.with_context(|| format!("{}: {key}", self.name))?.unwrap_or(default))
    }
}

pub(super) fn read(material: &Value, maps: &mut Maps) -> Result<Layers> {
    use ColorSpace::{Linear, Srgb};
    let [specular, ior, transmission, volume, coat, sheen, anisotropy, film] = [
        "specular",
        "ior",
        "transmission",
        "volume",
        "clearcoat",
        "sheen",
        "anisotropy",
        "iridescence",
    ]
    .map(|name| Extension::of(material, name));
    let Layers { factors: plain, maps: mut found } = Layers::default();
    let factors = LayerFactors {
        specular: specular.factor("specularFactor", plain.specular, 1.0)?,
        specular_color: specular.color("specularColorFactor", plain.specular_color, HUGE)?,
        ior: match ior.factor("ior", plain.ior, INFINITE_IOR)? {
            0.0 => INFINITE_IOR,
            ior => ior.max(1.0),
        },
        transmission: transmission.factor("transmissionFactor", 0.0, 1.0)?,
        thickness: volume.factor("thicknessFactor", 0.0, HUGE)?,
        absorption: absorption(&volume)?,
        coat: coat.factor("clearcoatFactor", 0.0, 1.0)?,
        coat_roughness: coat.factor("clearcoatRoughnessFactor", 0.0, 1.0)?,
        coat_normal_scale: (coat.json["clearcoatNormalTexture"]["scale"].as_f64())
            .map_or(plain.coat_normal_scale, |scale| (scale as f32).clamp(-HUGE, HUGE)),
        sheen_color: sheen.color("sheenColorFactor", Vec3::ZERO, 1.0)?,
        sheen_roughness: sheen.factor("sheenRoughnessFactor", 0.0, 1.0)?,
        anisotropy: anisotropy.factor("anisotropyStrength", 0.0, 1.0)?,
        grain: Vec2::from_angle(anisotropy.member("anisotropyRotation", 0_f32)?.clamp(-HUGE, HUGE)),
        iridescence: film.factor("iridescenceFactor", 0.0, 1.0)?,
        film_ior: film.factor("iridescenceIor", plain.film_ior, INFINITE_IOR)?.max(1.0),
        film_min_thickness: film.factor(
            "iridescenceThicknessMinimum",
            plain.film_min_thickness,
            1e6,
        )?,
        film_thickness: film.factor("iridescenceThicknessMaximum", plain.film_thickness, 1e6)?,
    };
    for (role, extension, key, space) in [
        (shared::LAYER_MAP_SPECULAR, &specular, "specularTexture", Linear),
        (shared::LAYER_MAP_SPECULAR_COLOR, &specular, "specularColorTexture", Srgb),
        (shared::LAYER_MAP_TRANSMISSION, &transmission, "transmissionTexture", Linear),
        (shared::LAYER_MAP_THICKNESS, &volume, "thicknessTexture", Linear),
        (shared::LAYER_MAP_COAT, &coat, "clearcoatTexture", Linear),
        (shared::LAYER_MAP_COAT_ROUGHNESS, &coat, "clearcoatRoughnessTexture", Linear),
        (shared::LAYER_MAP_COAT_NORMAL, &coat, "clearcoatNormalTexture", Linear),
        (shared::LAYER_MAP_SHEEN_COLOR, &sheen, "sheenColorTexture", Srgb),
        (shared::LAYER_MAP_SHEEN_ROUGHNESS, &sheen, "sheenRoughnessTexture", Linear),
        (shared::LAYER_MAP_ANISOTROPY, &anisotropy, "anisotropyTexture", Linear),
        (shared::LAYER_MAP_IRIDESCENCE, &film, "iridescenceTexture", Linear),
        (shared::LAYER_MAP_FILM_THICKNESS, &film, "iridescenceThicknessTexture", Linear),
    ] {
        let map = maps.read(&extension.json[key], space);
        found[role as usize] = map.with_context(|| format!("{}: {key}", extension.name))?;
    }
    Ok(Layers { factors, maps: found })
}

/// By Beer's law, from the colour that white light has after some distance.
fn absorption(volume: &Extension) -> Result<Vec3> {
    let color = volume.color("attenuationColor", Vec3::ONE, 1.0)?.as_dvec3();
    // Exporters write 0 where they mean no limit.
    let distance = Some(volume.member("attenuationDistance", 0_f64)?).filter(|&it| it > 0.0);
    let absorption =
        distance.map_or(DVec3::ZERO, |distance| color.map(|left| -left.ln()) / distance);
    Ok(absorption.min(DVec3::splat(HUGE.into())).as_vec3().abs())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::import::tests::Model;

    #[test]
    fn an_extension_at_its_defaults_adds_no_layer_and_a_bad_member_is_named() {
        let mut model = Model::triangle();
        let empty = json!({"KHR_materials_specular": {}, "KHR_materials_ior": {"ior": 1.5}});
        model.material(json!({"extensions": empty}));
        assert!(!model.scene().has_layers());
        model.material(json!({"extensions": {"KHR_materials_ior": {"ior": 0}}}));
        assert_eq!(model.scene().layer_names(), ["KHR_materials_ior"]);
        model.material(json!({"extensions": {"KHR_materials_sheen": {"sheenColorFactor": 1}}}));
        model.assert_refused("KHR_materials_sheen: sheenColorFactor");
    }
}
