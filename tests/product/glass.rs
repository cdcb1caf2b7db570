//! Transmission and volumes, against their specs and against physics.

use std::f64::consts::PI;

use glam::DVec3;
use serde_json::{Value, json};
use triptych::{Background, Lighting, Sky};

use crate::lighting::{assert_near, environment_map, material, radiance, single_pixel_view};
use crate::materials::{matte, with_extension};
use crate::paths::{colors, mean, path_traced};
use crate::support::{Geometry, Model, look_at, on_device};

fn glass(metallic: f64, roughness: f64) -> Value {
    with_extension(
        material(1.0, metallic, roughness),
        "transmission",
        json!({"transmissionFactor": 1}),
    )
}

#[test]
fn thin_wall_and_slab_transmittance_follows_fresnel_and_beer_lambert() {
    // Light comes only from below, and is seen at 60° from the normal.
    let (_file, below) =
        environment_map(|direction| if direction.y < 0.0 { DVec3::ONE } else { DVec3::ZERO });
    let mut settings =
        path_traced(look_at([16, 16], [0.0, 5.0, 75_f64.sqrt()], [0.0; 3], 0.1), 64, &below);
    settings.background = Background::Sky;
    let clear = |color| {
        with_extension(material(color, 0.0, 0.0), "transmission", json!({"transmissionFactor": 1}))
    };
    let wall = Model::of(&Geometry::floor(50.0), clear(0.6)).scene();
    let volume =
        json!({"thicknessFactor": 1, "attenuationColor": [0.5, 1, 0.25], "attenuationDistance": 2});
    let slab = Geometry::cube(0.5).transformed(|[x, y, z]| [x * 100.0, y - 0.5, z * 100.0]);
    let slab = Model::of(&slab, with_extension(clear(1.0), "volume", volume)).scene();

    let (cos_theta_i, cos_theta_t) = (0.5, (1.0_f64 - 0.75 / 2.25).sqrt());
    let amplitudes = [
        (cos_theta_i - 1.5 * cos_theta_t) / (cos_theta_i + 1.5 * cos_theta_t),
        (1.5 * cos_theta_i - cos_theta_t) / (1.5 * cos_theta_i + cos_theta_t),
    ];
    let fresnel = (amplitudes[0].powi(2) + amplitudes[1].powi(2)) / 2.0;
    on_device(|backend| {
        let found = mean(&colors(backend, &slab, &settings));
        for (channel, color) in [0.5_f64, 1.0, 0.25].into_iter().enumerate() {
            let transmittance = color.powf(1.0 / cos_theta_t / 2.0);
            let exact =
                (1.0 - fresnel).powi(2) * transmittance / (1.0 - (fresnel * transmittance).powi(2));
            assert_near(found[channel], exact, "slab");
        }
        for lighting in [Lighting::Path, Lighting::Hybrid, Lighting::Direct] {
            settings.lighting = lighting;
            let exact = 0.6 * (1.0 - (0.04 + 0.96 * 0.5_f64.powi(5)));
            assert_near(
                mean(&colors(backend, &wall, &settings)).x,
                exact,
                &format!("{lighting:?} wall"),
            );
        }
        // Direct lighting attenuates over `thicknessFactor`, whatever the view direction.
        assert_near(
            mean(&colors(backend, &slab, &settings)).x,
            (1.0 - fresnel) * 0.5_f64.sqrt(),
            "direct slab",
        );
    });
}

#[test]
fn volume_ignores_double_sided_and_absorbs_a_black_attenuation_channel() {
    let (_file, below) =
        environment_map(|direction| if direction.y < 0.0 { DVec3::ONE } else { DVec3::ZERO });
    let mut settings = single_pixel_view(DVec3::new(0.0, 5.0, 75_f64.sqrt()), below);
    settings.background = Background::Sky;
    let volume =
        json!({"thicknessFactor": 0.1, "attenuationColor": [1, 0, 1], "attenuationDistance": 9});
    let slab = Geometry::cube(0.5).transformed(|[x, y, z]| [x * 100.0, y - 0.5, z * 100.0]);
    on_device(|backend| {
        let [single, double] = [false, true].map(|double_sided| {
            let mut material = with_extension(glass(0.0, 0.0), "volume", volume.clone());
            material["doubleSided"] = json!(double_sided);
            radiance(backend, &Model::of(&slab, material).scene(), &settings)
        });
        assert!(single == double && single.x > 0.9 && single.y < 1e-3, "{single}, {double}");
    });
}

#[test]
fn specular_colour_tints_f0_but_not_f90_of_a_volume() {
    let (_file, above) =
        environment_map(|direction| if direction.y > 0.0 { DVec3::ONE } else { DVec3::ZERO });
    let solid = with_extension(glass(0.0, 0.0), "volume", json!({"thicknessFactor": 1}));
    let red = with_extension(solid, "specular", json!({"specularColorFactor": [1, 0, 0]}));
    let mut settings = single_pixel_view(DVec3::new(0.0, 10_f64.to_radians().tan(), 1.0), above);
    settings.background = Background::Color([0; 3]);
    on_device(|backend| {
        let found = radiance(backend, &Model::of(&Geometry::floor(9.0), red).scene(), &settings);
        // Fresnel's equations give 0.388 at 80°, of which 0.04 is there head-on.
        assert_near(found.x, 0.388, "red");
        assert_near(found.y, (0.388 - 0.04) / 0.96, "green");
    });
}

#[test]
fn rough_transmission_of_a_back_light_matches_between_direct_and_path() {
    let mut model = Model::of(&Geometry::floor(9.0), glass(0.0, 0.6));
    model.light(json!({"type": "point", "intensity": 9}), json!({"translation": [0.5, -3, 0]}));
    let mut settings = single_pixel_view(DVec3::new(0.0, 2.0, 0.5), Sky::None);
    (settings.background, settings.bounces) = (Background::Color([0; 3]), Some(1));
    on_device(|backend| {
        let [direct, path] = [Lighting::Direct, Lighting::Path].map(|lighting| {
            settings.lighting = lighting;
            radiance(backend, &model.scene(), &settings).x
        });
        assert!(path > 0.1, "{path}");
        assert_near(direct, path, "direct");
    });
}

#[test]
fn hybrid_shadow_rays_pass_through_transmission_unless_it_is_metallic() {
    let mut settings =
        path_traced(single_pixel_view(DVec3::new(0.0, 0.5, 0.5), Sky::None), 256, &Sky::None);
    (settings.lighting, settings.bounces) = (Lighting::Hybrid, Some(1));
    on_device(|backend| {
        let [clear, metal] = [0.0, 1.0].map(|metallic| {
            let mut model = Model::of(&Geometry::floor(9.0), matte(1.0));
            model.place(
                &Geometry::floor(1.0).transformed(|[x, _, z]| [x, 1.0, z]),
                glass(metallic, 0.0),
            );
            model.light(
                json!({"type": "point", "intensity": 4.0 * PI}),
                json!({"translation": [0, 2, 0]}),
            );
            radiance(backend, &model.scene(), &settings).x
        });
        assert!(clear > 0.8 && metal == 0.0, "{clear}, {metal}");
    });
}
