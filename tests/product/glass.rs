//! Transmission and volumes, against their specs and against physics.

use std::f64::consts::PI;

use glam::DVec3;
use serde_json::{Value, json};
use triptych::{Background, Lighting, Sky, Sun};

use crate::environment::{LIGHTINGS, alpha};
use crate::lighting::{assert_near, environment_map, material, radiance, single_pixel_view};
use crate::materials::{matte, with_extension};
use crate::paths::{colors, mean, path_traced};
use crate::support::{Geometry, Model, each_shading_backend, look_at};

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
    each_shading_backend(|backend| {
        settings.lighting = Lighting::Path;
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
    each_shading_backend(|backend| {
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
    each_shading_backend(|backend| {
        let found =
            radiance(backend, &Model::of(&Geometry::floor(9.0), red.clone()).scene(), &settings);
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
    each_shading_backend(|backend| {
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
    each_shading_backend(|backend| {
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

fn solid_glass(ior: f64, roughness: f64, volume: Value) -> Value {
    let mut material = with_extension(glass(0.0, roughness), "ior", json!({ "ior": ior }));
    material["extensions"]["KHR_materials_volume"] = volume;
    material["extensions"]["KHR_materials_volume"]["thicknessFactor"] = json!(1);
    material
}

/// A wide, level slab between two heights.
fn slab([bottom, top]: [f32; 2]) -> Geometry {
    Geometry::cube(0.5)
        .transformed(|[x, y, z]| [x * 100.0, if y < 0.0 { bottom } else { top }, z * 100.0])
}

#[test]
fn white_metal_and_glass_of_every_roughness_vanish_in_a_white_furnace() {
    let (_file, white) = environment_map(|_| DVec3::ONE);
    let mut settings = path_traced(look_at([32, 32], [2.0, 1.5, 3.0], [0.0; 3], 20.0), 32, &white);
    settings.background = Background::Sky;
    each_shading_backend(|backend| {
        for roughness in [0.0, 0.1, 0.3, 0.5, 0.75, 1.0] {
            let solids = [1.33, 1.5, 2.4].map(|ior| solid_glass(ior, roughness, json!({})));
            for material in
                [material(1.0, 1.0, roughness), glass(0.0, roughness)].into_iter().chain(solids)
            {
                let found = mean(&colors(
                    backend,
                    &Model::of(&Geometry::sphere(), material.clone()).scene(),
                    &settings,
                ));
                assert_near(found.y, 1.0, &format!("{} {material}", backend.name));
            }
        }
    });
}

#[test]
fn where_volumes_overlap_the_one_that_was_entered_last_holds() {
    let (_file, below) = environment_map(|direction| DVec3::splat((direction.y < 0.0).into()));
    let absorbing =
        |color: [f64; 3]| json!({ "attenuationColor": color, "attenuationDistance": 1 });
    let mut model =
        Model::of(&slab([-2.0, 0.0]), solid_glass(1.5, 0.0, absorbing([0.5, 1.0, 1.0])));
    model.place(&slab([-3.0, -1.0]), solid_glass(1.33, 0.0, absorbing([1.0, 0.8, 1.0])));
    let mut settings = path_traced(look_at([16, 16], [0.0, 5.0, 0.01], [0.0; 3], 0.1), 64, &below);
    settings.background = Background::Sky;
    // Light crosses three interfaces, one unit of glass and two of water.
    let interfaces: f64 = [1.5, 1.5 / 1.33, 1.33]
        .map(|eta: f64| 1.0 - ((eta - 1.0) / (eta + 1.0)).powi(2))
        .iter()
        .product();
    each_shading_backend(|backend| {
        let found = mean(&colors(backend, &model.scene(), &settings));
        for (found, absorbed) in found.to_array().into_iter().zip([0.5, 0.64, 1.0]) {
            assert_near(found, interfaces * absorbed, "overlapping slabs");
        }
    });
}

#[test]
fn dispersion_refracts_each_colour_by_the_index_of_the_spec_s_cauchy_equation() {
    // A floor of glass refracts the view at 60° towards a sky that brightens with the angle's sine.
    let (_file, ramp) = environment_map(|direction| {
        DVec3::splat(if direction.y < 0.0 { direction.z.abs() } else { 0.0 })
    });
    let clear = with_extension(
        solid_glass(1.5, 0.0, json!({})),
        "specular",
        json!({ "specularFactor": 0 }),
    );
    let scene = Model::of(
        &Geometry::floor(9.0),
        with_extension(clear, "dispersion", json!({ "dispersion": 5 })),
    )
    .scene();
    let settings =
        path_traced(look_at([16, 16], [0.0, 1.0, 3_f64.sqrt()], [0.0; 3], 0.1), 64, &ramp);
    each_shading_backend(|backend| {
        let found = mean(&colors(backend, &scene, &settings));
        for (found, wavelength) in found.to_array().into_iter().zip([620.0, 545.0, 470.0]) {
            let ior: f64 =
                1.5 + 0.5 * 5.0 / 20.0 * (523_655.0 / (wavelength * wavelength) - 1.5168);
            // Radiance in air is that in the glass over the squared index.
            assert_near(found, 0.75_f64.sqrt() / ior.powi(3), "dispersion");
        }
    });
}

#[test]
fn diffuse_transmission_is_lambertian_from_behind_in_every_lighting() {
    let members = json!({ "diffuseTransmissionFactor": 0.25, "diffuseTransmissionColorFactor": [0.8, 0.4, 1] });
    each_shading_backend(|backend| {
        for (height, exact) in [(-2, DVec3::new(0.2, 0.1, 0.25)), (2, DVec3::splat(0.6 * 0.75))] {
            let mut model = Model::of(
                &Geometry::floor(9.0),
                with_extension(matte(0.6), "diffuse_transmission", members.clone()),
            );
            model.light(
                json!({"type": "point", "intensity": 4.0 * PI}),
                json!({"translation": [0, height, 0]}),
            );
            for lighting in LIGHTINGS {
                let mut settings = single_pixel_view(DVec3::new(0.0, 1.0, 0.5), Sky::None);
                settings.lighting = lighting;
                let found = radiance(backend, &model.scene(), &settings);
                assert!(found.abs_diff_eq(exact, 0.002), "{} {lighting}: {found}", backend.name);
            }
        }
    });
}

#[test]
fn a_point_light_and_the_sun_shine_through_a_thin_pane_in_a_path_tracer() {
    let mut settings = path_traced(look_at([8, 8], [0.0, 0.5, 0.5], [0.0; 3], 0.1), 64, &Sky::None);
    let tinted =
        with_extension(material(0.5, 0.0, 0.0), "transmission", json!({"transmissionFactor": 1}));
    // The floor is dark, so that little of its light comes back from the pane.
    let mut model = Model::of(&Geometry::floor(9.0), matte(0.1));
    model.place(&Geometry::floor(1.0).transformed(|[x, _, z]| [x, 1.0, z]), tinted);
    model.light(json!({"type": "point", "intensity": 4.0 * PI}), json!({"translation": [0, 2, 0]}));
    each_shading_backend(|backend| {
        for (sun, lights) in [(None, 1.0), (Some(Sun::new(0.0, 90.0)), 2.0)] {
            settings.sun = sun;
            assert_near(
                mean(&colors(backend, &model.scene(), &settings)).x,
                lights * 0.1 * 0.5 * 0.96,
                "behind the pane",
            );
        }
    });
}

#[test]
fn tinted_glass_keeps_its_colour_over_a_transparent_background_and_absorbs_the_ground_s_light() {
    let (_file, white) = environment_map(|_| DVec3::ONE);
    let volume = json!({ "attenuationColor": [0.8, 0.2, 0.2], "attenuationDistance": 1 });
    let scene = Model::of(&slab([0.0, 1.0]), solid_glass(1.0, 0.0, volume)).scene();
    each_shading_backend(|backend| {
        for lighting in [Lighting::Direct, Lighting::Path] {
            let view = look_at([4, 4], [0.0, 5.0, 0.01], [0.0; 3], 1.0);
            let mut settings = path_traced(view, 4, &white);
            (settings.lighting, settings.background) = (lighting, Background::Transparent);
            let found = mean(&colors(backend, &scene, &settings));
            assert!(found.abs_diff_eq(DVec3::X * 0.6, 0.01), "{lighting}: {found}");
            assert_near(alpha(backend, &scene, &settings), 0.8, "alpha");
        }
        let mut settings = look_at([2, 2], [0.0, -0.5, 0.1], [0.0, -1.0, 0.0], 1.0);
        (settings.ground, settings.ground_height) = (true, Some(-1.0));
        (settings.sky, settings.sun) = (Sky::None, Some(Sun::new(0.0, 90.0)));
        settings.background = Background::Transparent;
        assert_near(alpha(backend, &scene, &settings), 0.6, "the shadow");
    });
}

#[test]
fn over_a_transparent_background_glass_has_the_alpha_of_what_it_reflects() {
    let solid = solid_glass(1.5, 0.0, json!({}));
    let cases = [
        (Geometry::floor(9.0), glass(0.0, 0.0), 0.04),
        (slab([-1.0, 0.0]), solid, 0.08),
        (Geometry::floor(9.0), glass(0.0, 1.0), 1.0),
    ];
    each_shading_backend(|backend| {
        for (shape, material, reflected) in &cases {
            for lighting in LIGHTINGS {
                let mut settings = path_traced(
                    look_at([16, 16], [0.0, 5.0, 0.01], [0.0; 3], 1.0),
                    32,
                    &Sky::Studio,
                );
                (settings.lighting, settings.background) = (lighting, Background::Transparent);
                let found = alpha(backend, &Model::of(shape, material.clone()).scene(), &settings);
                // Direct lighting sees only the front of a solid.
                let exact = if lighting == Lighting::Direct && *reflected < 1.0 {
                    0.04
                } else {
                    *reflected
                };
                assert!(
                    (found - exact).abs() < 0.01,
                    "{} {lighting}: {found}, not {exact}",
                    backend.name
                );
            }
        }
    });
}
