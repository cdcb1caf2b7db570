//! Punctual lights, image-based lighting (IBL) and tone mapping, against closed forms.

use std::f64::consts::{PI, TAU};

use glam::{DVec3, Vec3};
use serde_json::{Value, json};
use triptych::{Aov, Background, Scene, Settings, Sky, Tonemap};

use crate::support::{
    Backend, Geometry, Model, each_shading_backend, look_at, pixel_grid, srgb_to_linear,
};

/// Settings for a one-pixel image that looks at the origin from `eye`.
pub fn single_pixel_view(eye: DVec3, sky: Sky) -> Settings {
    let mut settings = look_at([1, 1], eye.into(), [0.0; 3], 1.0);
    (settings.samples, settings.sky) = (Some(1), sky);
    settings
}

pub fn radiance(backend: &mut Backend, scene: &Scene, settings: &Settings) -> DVec3 {
    Vec3::from_slice(&backend.floats(scene, settings, Aov::Color)).as_dvec3()
}

pub fn material(color: f64, metallic: f64, roughness: f64) -> Value {
    let pbr = json!({ "baseColorFactor": [color, color, color, 1], "metallicFactor": metallic, "roughnessFactor": roughness });
    json!({ "pbrMetallicRoughness": pbr })
}

/// Writes an equirectangular environment map, which lasts as long as the returned file.
pub fn environment_map(radiance: impl Fn(DVec3) -> DVec3 + Sync) -> (tempfile::NamedTempFile, Sky) {
    let file = tempfile::NamedTempFile::new().unwrap();
    exr::prelude::write_rgb_file(file.path(), 256, 128, |x, y| {
        let (phi, theta) = (((x as f64 + 0.5) / 256.0 - 0.5) * TAU, (y as f64 + 0.5) / 128.0 * PI);
        radiance(DVec3::new(theta.sin() * phi.cos(), theta.cos(), theta.sin() * phi.sin()))
            .as_vec3()
            .into()
    })
    .unwrap();
    let sky = Sky::File(file.path().into());
    (file, sky)
}

/// The GGX specular BRDF of the glTF spec's appendix B, for the normal +Y.
pub fn specular_brdf(f0: f64, roughness: f64, wo: DVec3, wi: DVec3) -> f64 {
    let (alpha2, half) = (roughness.powi(4), (wo + wi).normalize());
    let distribution = alpha2 / (PI * (half.y * half.y * (alpha2 - 1.0) + 1.0).powi(2));
    let smith_term = |a: f64, b: f64| a * (alpha2 + (1.0 - alpha2) * b * b).sqrt();
    let visibility = 0.5 / (smith_term(wo.y, wi.y) + smith_term(wi.y, wo.y));
    (f0 + (1.0 - f0) * (1.0 - half.dot(wo)).powi(5)) * distribution * visibility
}

/// The directional albedo of `specular_brdf`, by quadrature.
fn specular_albedo(f0: f64, roughness: f64, wo: DVec3) -> f64 {
    let cells = (0..400 * 400)
        .map(|i| ((f64::from(i % 400) + 0.5) / 400.0, (f64::from(i / 400) + 0.5) / 400.0 * TAU));
    let reflected = cells.map(|(y, phi): (f64, f64)| {
        let sin_theta = (1.0 - y * y).sqrt();
        specular_brdf(
            f0,
            roughness,
            wo,
            DVec3::new(sin_theta * phi.cos(), y, sin_theta * phi.sin()),
        ) * y
    });
    reflected.sum::<f64>() * TAU / (400.0 * 400.0)
}

/// The factor by which multiple scattering brightens a metal (Turquin 2019).
pub fn multiscatter(f0: f64, roughness: f64, wo: DVec3) -> f64 {
    1.0 + f0 * (1.0 / specular_albedo(1.0, roughness, wo) - 1.0)
}

/// The directional albedo of a metal.
fn metal_albedo(f0: f64, roughness: f64, wo: DVec3) -> f64 {
    specular_albedo(f0, roughness, wo) * multiscatter(f0, roughness, wo)
}

pub fn assert_near(found: f64, exact: f64, what: &str) {
    assert!((found - exact).abs() <= 0.01 * exact, "{what}: {found}, not {exact}");
}

#[test]
fn punctual_lights_use_gltf_units_and_falloff() {
    let (eye, light_position) = (DVec3::new(-2.0, 3.0, 1.0), DVec3::new(3.0, 4.0, 0.0));
    let down = [-0.5_f64.sqrt(), 0.0, 0.0, 0.5_f64.sqrt()];
    // The lamp is 5 away, and the origin acos(0.8) off its axis.
    let cone = (0.8 - 0.8_f64.cos()) / (0.4_f64.cos() - 0.8_f64.cos());
    let lights = [
        (json!({ "type": "point", "intensity": 50 }), light_position / 5.0, 2.0),
        (
            json!({ "type": "point", "intensity": 50, "range": 10 }),
            light_position / 5.0,
            2.0 * (1.0 - 0.5_f64.powi(4)),
        ),
        (
            json!({ "type": "spot", "intensity": 50, "spot": { "innerConeAngle": 0.4, "outerConeAngle": 0.8 } }),
            light_position / 5.0,
            2.0 * cone * cone,
        ),
        (json!({ "type": "directional", "intensity": 3 }), DVec3::Y, 3.0),
    ];
    each_shading_backend(|backend| {
        for (light, wi, irradiance) in lights.clone() {
            for metallic in [0.0, 1.0] {
                let mut model = Model::of(&Geometry::floor(7.0), material(0.6, metallic, 0.5));
                model.light(
                    light.clone(),
                    json!({ "translation": light_position.to_array(), "rotation": down }),
                );
                let wo = eye.normalize();
                let brdf = if metallic == 1.0 {
                    specular_brdf(0.6, 0.5, wo, wi) * multiscatter(0.6, 0.5, wo)
                } else {
                    specular_brdf(0.04, 0.5, wo, wi)
                        + 0.6 / PI * (1.0 - specular_albedo(0.04, 0.5, wo))
                };
                let found = radiance(backend, &model.scene(), &single_pixel_view(eye, Sky::None)).x;
                assert_near(
                    found,
                    brdf * irradiance * wi.y,
                    &format!("{light}, metallic {metallic}"),
                );
            }
        }
    });
}

#[test]
fn white_furnace_hides_a_white_dielectric_and_shows_a_metal_s_directional_albedo() {
    let (_file, sky) = environment_map(|_| DVec3::ONE);
    each_shading_backend(|backend| {
        for (eye, roughness) in [
            (DVec3::new(0.0, 1.0, 0.1), 0.4),
            (DVec3::new(0.0, 1.0, 1.0), 1.0),
            (DVec3::new(0.0, 0.2, 1.0), 0.6),
        ] {
            let mut lit = |material| {
                radiance(
                    backend,
                    &Model::of(&Geometry::floor(1.0), material).scene(),
                    &single_pixel_view(eye, sky.clone()),
                )
                .x
            };
            assert_near(lit(material(1.0, 0.0, roughness)), 1.0, "dielectric");
            assert_near(
                lit(material(0.5, 1.0, roughness)),
                metal_albedo(0.5, roughness, eye.normalize()),
                "metal",
            );
        }
    });
}

#[test]
fn environment_map_is_oriented_correctly_in_the_background_and_in_a_mirror() {
    let (_file, sky) = environment_map(|direction| direction + 2.0);
    let mirror = Model::of(&Geometry::floor(1.0), material(1.0, 1.0, 0.0)).scene();
    each_shading_backend(|backend| {
        for eye in
            [DVec3::new(2.0, 3.0, 1.0), DVec3::new(-1.0, 1.0, -3.0), DVec3::new(1.0, 2.0, -0.001)]
        {
            let mut shown = |eye: DVec3, z_up| {
                let mut settings = single_pixel_view(eye, sky.clone());
                (settings.background, settings.camera.z_up) = (Background::Sky, z_up);
                radiance(backend, &mirror, &settings) - 2.0
            };
            // From below, the floor is culled.
            let (view_direction, below) = (eye.normalize(), -eye);
            assert!(
                shown(eye, false).distance(view_direction * DVec3::new(-1.0, 1.0, -1.0)) < 0.01,
                "in the mirror from {eye}"
            );
            assert!(shown(below, false).distance(view_direction) < 0.01, "from {below}");
            assert!(
                shown(below, true).distance(DVec3::new(
                    view_direction.x,
                    view_direction.z,
                    -view_direction.y
                )) < 0.01,
                "from {below}, z up"
            );
        }
    });
}

#[test]
fn emissive_occlusion_and_metallic_roughness_maps_are_applied() {
    let (_file, sky) = environment_map(|_| DVec3::ONE);
    let eye = DVec3::new(0.0, 1.0, 1.0);
    let mut model = Model::new();
    let packed = model.texture([1, 1], json!({}), |_, _| [51, 153, 255, 255]);
    let mut material = material(0.5, 1.0, 1.0);
    material["pbrMetallicRoughness"]["metallicRoughnessTexture"] = packed.clone();
    material["occlusionTexture"] = json!({ "index": packed["index"], "strength": 0.5 });
    material["emissiveTexture"] = packed;
    material["emissiveFactor"] = json!([0, 0.5, 1]);
    model.place(&Geometry::floor(1.0), material);
    each_shading_backend(|backend| {
        let found = radiance(backend, &model.scene(), &single_pixel_view(eye, sky.clone()));
        let reflected = (1.0 + 0.5 * (0.2 - 1.0)) * metal_albedo(0.5, 0.6, eye.normalize());
        for (channel, emitted) in
            [0.0, 0.5 * f64::from(srgb_to_linear(153)), 1.0].into_iter().enumerate()
        {
            assert_near(found[channel], reflected + emitted, &format!("channel {channel}"));
        }
    });
}

/// An emissive rectangle that covers the left pixel and half of the middle one, of three.
fn emitter(emitted: [f64; 3]) -> (Scene, Settings) {
    let scene = Model::of(
        &Geometry::rectangle([0.0, -1.0], [1.5, 2.0]),
        json!({ "emissiveFactor": emitted }),
    )
    .scene();
    let mut settings = pixel_grid([3, 1]);
    (settings.sky, settings.samples) = (Sky::None, Some(4));
    (scene, settings)
}

#[test]
fn tone_mapping_and_exposure_change_only_the_8_bit_output() {
    let (scene, mut settings) = emitter([0.5, 0.25, 0.125]);
    // The expected values come from each operator's published formula.
    let cases = [
        (Tonemap::None, 0.0, [188, 137, 99]),
        (Tonemap::None, 1.0, [255, 188, 137]),
        (Tonemap::Neutral, 0.0, [181, 126, 82]),
        (Tonemap::Neutral, 3.0, [253, 209, 182]),
        (Tonemap::Aces, 0.0, [163, 115, 77]),
        (Tonemap::Agx, 0.0, [177, 144, 114]),
    ];
    each_shading_backend(|backend| {
        for (tonemap, exposure, expected) in cases {
            (settings.tonemap, settings.exposure) = (tonemap, exposure);
            let [picture] = backend.render(&scene, &settings, [Aov::Color]);
            assert_eq!(picture.floats().unwrap()[..4], [0.5, 0.25, 0.125, 1.0]);
            let found = picture.rgba8()[0];
            assert!(
                found.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 1),
                "{tonemap:?} at {exposure}: {found:?}"
            );
        }
    });
}

#[test]
fn a_background_colour_comes_out_as_given_and_a_transparent_one_leaves_no_fringe() {
    let (scene, mut settings) = emitter([0.5, 0.25, 0.125]);
    settings.exposure = 0.5;
    each_shading_backend(|backend| {
        for color in [[255; 3], [0; 3], [10, 200, 77]] {
            settings.background = Background::Color(color);
            let [picture] = backend.render(&scene, &settings, [Aov::Color]);
            assert_eq!(picture.rgba8()[2], [color[0], color[1], color[2], 255]);
            assert_eq!(
                picture.floats().unwrap()[8..],
                [srgb_to_linear(color[0]), srgb_to_linear(color[1]), srgb_to_linear(color[2]), 0.0]
            );
        }
        settings.background = Background::Transparent;
        let [picture] = backend.render(&scene, &settings, [Aov::Color]);
        let [inside, edge, outside] = picture.rgba8()[..] else { panic!() };
        assert_eq!((&edge[..3], outside), (&inside[..3], [0; 4]));
        assert!(inside[3] == 255 && (127..=128).contains(&edge[3]));
    });
}

#[test]
fn non_uniform_parent_scale_changes_a_light_s_direction() {
    let mut model = Model::of(&Geometry::floor(1.0), crate::materials::matte(1.0));
    let (sine, cosine) = (-22.5_f64).to_radians().sin_cos();
    model.light(json!({"type": "directional"}), json!({"rotation": [sine, 0, 0, cosine]}));
    model.add("nodes", json!({"scale": [1, 4, 1], "children": [1]}));
    model.document["scenes"] = json!([{"nodes": [0, 2]}]);
    each_shading_backend(|backend| {
        let found = radiance(backend, &model.scene(), &single_pixel_view(DVec3::ONE, Sky::None));
        assert_near(found.x, 4.0 / 17_f64.sqrt() / std::f64::consts::PI, "the cosine");
    });
}
