//! Transmission and volumes, against their specs and against physics.

use std::f64::consts::PI;

use glam::DVec3;
use serde_json::{Value, json};
use triptych::{Background, Lighting, Sky};

use crate::lighting::{assert_near, material, probe, radiance, sky_of};
use crate::materials::{matte, with};
use crate::paths::{colors, mean, traced};
use crate::support::{Geometry, Model, looking, on_device};

fn glass(metallic: f64, roughness: f64) -> Value {
    with(material(1.0, metallic, roughness), "transmission", json!({"transmissionFactor": 1}))
}

#[test]
fn a_thin_wall_and_a_slab_pass_what_fresnel_and_beer_say() {
    // Light comes only from below, and is seen at 60° from the normal.
    let (_file, below) = sky_of(|way| if way.y < 0.0 { DVec3::ONE } else { DVec3::ZERO });
    let mut settings =
        traced(looking([16, 16], [0.0, 5.0, 75_f64.sqrt()], [0.0; 3], 0.1), 64, &below);
    settings.background = Background::Sky;
    let clear =
        |color| with(material(color, 0.0, 0.0), "transmission", json!({"transmissionFactor": 1}));
    let wall = Model::of(&Geometry::floor(50.0), clear(0.6)).scene();
    let volume =
        json!({"thicknessFactor": 1, "attenuationColor": [0.5, 1, 0.25], "attenuationDistance": 2});
    let slab = Geometry::cube(0.5).moved(|[x, y, z]| [x * 100.0, y - 0.5, z * 100.0]);
    let slab = Model::of(&slab, with(clear(1.0), "volume", volume)).scene();

    let (outer, inner) = (0.5, (1.0_f64 - 0.75 / 2.25).sqrt());
    let amplitudes = [
        (outer - 1.5 * inner) / (outer + 1.5 * inner),
        (1.5 * outer - inner) / (1.5 * outer + inner),
    ];
    let fresnel = (amplitudes[0].powi(2) + amplitudes[1].powi(2)) / 2.0;
    on_device(|way| {
        let found = mean(&colors(way, &slab, &settings));
        for (channel, color) in [0.5_f64, 1.0, 0.25].into_iter().enumerate() {
            let left = color.powf(1.0 / inner / 2.0);
            let exact = (1.0 - fresnel).powi(2) * left / (1.0 - (fresnel * left).powi(2));
            assert_near(found[channel], exact, "slab");
        }
        for lighting in [Lighting::Path, Lighting::Hybrid, Lighting::Direct] {
            settings.lighting = lighting;
            let exact = 0.6 * (1.0 - (0.04 + 0.96 * 0.5_f64.powi(5)));
            assert_near(
                mean(&colors(way, &wall, &settings)).x,
                exact,
                &format!("{lighting:?} wall"),
            );
        }
        // Without rays, the volume is as thick as it says, from any side.
        assert_near(
            mean(&colors(way, &slab, &settings)).x,
            (1.0 - fresnel) * 0.5_f64.sqrt(),
            "direct slab",
        );
    });
}

#[test]
fn a_volume_ignores_double_sidedness_and_a_black_channel_lets_nothing_through() {
    let (_file, below) = sky_of(|way| if way.y < 0.0 { DVec3::ONE } else { DVec3::ZERO });
    let mut settings = probe(DVec3::new(0.0, 5.0, 75_f64.sqrt()), below);
    settings.background = Background::Sky;
    let volume =
        json!({"thicknessFactor": 0.1, "attenuationColor": [1, 0, 1], "attenuationDistance": 9});
    let slab = Geometry::cube(0.5).moved(|[x, y, z]| [x * 100.0, y - 0.5, z * 100.0]);
    on_device(|way| {
        let [single, double] = [false, true].map(|double_sided| {
            let mut material = with(glass(0.0, 0.0), "volume", volume.clone());
            material["doubleSided"] = json!(double_sided);
            radiance(way, &Model::of(&slab, material).scene(), &settings)
        });
        assert!(single == double && single.x > 0.9 && single.y < 1e-3, "{single}, {double}");
    });
}

#[test]
fn a_specular_colour_leaves_a_volume_s_grazing_reflection_white() {
    let (_file, above) = sky_of(|way| if way.y > 0.0 { DVec3::ONE } else { DVec3::ZERO });
    let solid = with(glass(0.0, 0.0), "volume", json!({"thicknessFactor": 1}));
    let red = with(solid, "specular", json!({"specularColorFactor": [1, 0, 0]}));
    let mut settings = probe(DVec3::new(0.0, 10_f64.to_radians().tan(), 1.0), above);
    settings.background = Background::Color([0; 3]);
    on_device(|way| {
        let found = radiance(way, &Model::of(&Geometry::floor(9.0), red).scene(), &settings);
        // Fresnel's equations give 0.388 at 80°, of which 0.04 is there head-on.
        assert_near(found.x, 0.388, "red");
        assert_near(found.y, (0.388 - 0.04) / 0.96, "green");
    });
}

#[test]
fn a_frosted_wall_glows_from_a_light_behind_it_in_every_lighting() {
    let mut model = Model::of(&Geometry::floor(9.0), glass(0.0, 0.6));
    model.light(json!({"type": "point", "intensity": 9}), json!({"translation": [0.5, -3, 0]}));
    let mut settings = probe(DVec3::new(0.0, 2.0, 0.5), Sky::None);
    (settings.background, settings.bounces) = (Background::Color([0; 3]), Some(1));
    on_device(|way| {
        let [direct, path] = [Lighting::Direct, Lighting::Path].map(|lighting| {
            settings.lighting = lighting;
            radiance(way, &model.scene(), &settings).x
        });
        assert!(path > 0.1, "{path}");
        assert_near(direct, path, "direct");
    });
}

#[test]
fn a_hybrid_shadow_is_light_under_glass_but_whole_under_its_metal() {
    let mut settings = traced(probe(DVec3::new(0.0, 0.5, 0.5), Sky::None), 256, &Sky::None);
    (settings.lighting, settings.bounces) = (Lighting::Hybrid, Some(1));
    on_device(|way| {
        let [clear, metal] = [0.0, 1.0].map(|metallic| {
            let mut model = Model::of(&Geometry::floor(9.0), matte(1.0));
            model.place(&Geometry::floor(1.0).moved(|[x, _, z]| [x, 1.0, z]), glass(metallic, 0.0));
            model.light(
                json!({"type": "point", "intensity": 4.0 * PI}),
                json!({"translation": [0, 2, 0]}),
            );
            radiance(way, &model.scene(), &settings).x
        });
        assert!(clear > 0.8 && metal == 0.0, "{clear}, {metal}");
    });
}
