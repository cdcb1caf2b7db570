//! Light, the sky and tone mapping, against closed forms.

use std::f64::consts::{PI, TAU};

use glam::{DVec3, Vec3};
use serde_json::{Value, json};
use triptych::{Aov, Background, Scene, Settings, Sky, Tonemap};

use crate::support::{Geometry, Model, Way, linear, looking, one_way, pixel_grid};

/// One pixel, which sees the origin from `eye`.
pub fn probe(eye: DVec3, sky: Sky) -> Settings {
    let mut settings = looking([1, 1], eye.into(), [0.0; 3], 1.0);
    (settings.samples, settings.sky) = (Some(1), sky);
    settings
}

pub fn radiance(way: &mut Way, scene: &Scene, settings: &Settings) -> DVec3 {
    Vec3::from_slice(&way.floats(scene, settings, Aov::Color)).as_dvec3()
}

pub fn material(color: f64, metallic: f64, roughness: f64) -> Value {
    let pbr = json!({ "baseColorFactor": [color, color, color, 1], "metallicFactor": metallic, "roughnessFactor": roughness });
    json!({ "pbrMetallicRoughness": pbr })
}

/// Writes an equirectangular sky.
pub fn sky_of(radiance: impl Fn(DVec3) -> DVec3 + Sync) -> (tempfile::NamedTempFile, Sky) {
    let file = tempfile::NamedTempFile::new().unwrap();
    exr::prelude::write_rgb_file(file.path(), 256, 128, |x, y| {
        let (turn, polar) = (((x as f64 + 0.5) / 256.0 - 0.5) * TAU, (y as f64 + 0.5) / 128.0 * PI);
        radiance(DVec3::new(polar.sin() * turn.cos(), polar.cos(), polar.sin() * turn.sin()))
            .as_vec3()
            .into()
    })
    .unwrap();
    let sky = Sky::File(file.path().into());
    (file, sky)
}

/// The specular BRDF of the glTF spec's appendix B, for a floor.
pub fn specular(f0: f64, roughness: f64, to_eye: DVec3, to_light: DVec3) -> f64 {
    let (a2, half) = (roughness.powi(4), (to_eye + to_light).normalize());
    let distribution = a2 / (PI * (half.y * half.y * (a2 - 1.0) + 1.0).powi(2));
    let term = |a: f64, b: f64| a * (a2 + (1.0 - a2) * b * b).sqrt();
    let visibility = 0.5 / (term(to_eye.y, to_light.y) + term(to_light.y, to_eye.y));
    (f0 + (1.0 - f0) * (1.0 - half.dot(to_eye)).powi(5)) * distribution * visibility
}

/// What that lobe reflects of a white sky, by quadrature.
fn specular_albedo(f0: f64, roughness: f64, to_eye: DVec3) -> f64 {
    let cells = (0..400 * 400)
        .map(|i| ((f64::from(i % 400) + 0.5) / 400.0, (f64::from(i / 400) + 0.5) / 400.0 * TAU));
    let reflected = cells.map(|(y, turn): (f64, f64)| {
        let ring = (1.0 - y * y).sqrt();
        specular(f0, roughness, to_eye, DVec3::new(ring * turn.cos(), y, ring * turn.sin())) * y
    });
    reflected.sum::<f64>() * TAU / (400.0 * 400.0)
}

pub fn assert_near(found: f64, exact: f64, what: &str) {
    assert!((found - exact).abs() <= 0.01 * exact, "{what}: {found}, not {exact}");
}

#[test]
fn punctual_lights_keep_gltf_s_units() {
    let (eye, lamp) = (DVec3::new(-2.0, 3.0, 1.0), DVec3::new(3.0, 4.0, 0.0));
    let down = [-0.5_f64.sqrt(), 0.0, 0.0, 0.5_f64.sqrt()];
    // The lamp is 5 away, and the origin acos(0.8) off its axis.
    let cone = (0.8 - 0.8_f64.cos()) / (0.4_f64.cos() - 0.8_f64.cos());
    let lights = [
        (json!({ "type": "point", "intensity": 50 }), lamp / 5.0, 2.0),
        (
            json!({ "type": "point", "intensity": 50, "range": 10 }),
            lamp / 5.0,
            2.0 * (1.0 - 0.5_f64.powi(4)),
        ),
        (
            json!({ "type": "spot", "intensity": 50, "spot": { "innerConeAngle": 0.4, "outerConeAngle": 0.8 } }),
            lamp / 5.0,
            2.0 * cone * cone,
        ),
        (json!({ "type": "directional", "intensity": 3 }), DVec3::Y, 3.0),
    ];
    one_way(|way| {
        for (light, to_light, irradiance) in lights.clone() {
            for metallic in [0.0, 1.0] {
                let mut model = Model::of(&Geometry::floor(7.0), material(0.6, metallic, 0.5));
                model.light(
                    light.clone(),
                    json!({ "translation": lamp.to_array(), "rotation": down }),
                );
                let to_eye = eye.normalize();
                let brdf = if metallic == 1.0 {
                    specular(0.6, 0.5, to_eye, to_light)
                } else {
                    specular(0.04, 0.5, to_eye, to_light)
                        + 0.6 / PI * (1.0 - specular_albedo(0.04, 0.5, to_eye))
                };
                let found = radiance(way, &model.scene(), &probe(eye, Sky::None)).x;
                assert_near(
                    found,
                    brdf * irradiance * to_light.y,
                    &format!("{light}, metallic {metallic}"),
                );
            }
        }
    });
}

#[test]
fn under_a_white_sky_a_white_dielectric_vanishes_and_a_metal_shows_its_albedo() {
    let (_file, sky) = sky_of(|_| DVec3::ONE);
    one_way(|way| {
        for (eye, roughness) in [
            (DVec3::new(0.0, 1.0, 0.1), 0.4),
            (DVec3::new(0.0, 1.0, 1.0), 1.0),
            (DVec3::new(0.0, 0.2, 1.0), 0.6),
        ] {
            let mut lit = |material| {
                radiance(
                    way,
                    &Model::of(&Geometry::floor(1.0), material).scene(),
                    &probe(eye, sky.clone()),
                )
                .x
            };
            assert_near(lit(material(1.0, 0.0, roughness)), 1.0, "dielectric");
            assert_near(
                lit(material(0.5, 1.0, roughness)),
                specular_albedo(0.5, roughness, eye.normalize()),
                "metal",
            );
        }
    });
}

#[test]
fn the_background_and_a_mirror_show_the_sky_the_right_way_round() {
    let (_file, sky) = sky_of(|direction| direction + 2.0);
    let mirror = Model::of(&Geometry::floor(1.0), material(1.0, 1.0, 0.0)).scene();
    one_way(|way| {
        for eye in
            [DVec3::new(2.0, 3.0, 1.0), DVec3::new(-1.0, 1.0, -3.0), DVec3::new(1.0, 2.0, -0.001)]
        {
            let mut shown = |eye: DVec3, z_up| {
                let mut settings = probe(eye, sky.clone());
                (settings.background, settings.camera.z_up) = (Background::Sky, z_up);
                radiance(way, &mirror, &settings) - 2.0
            };
            // From below, the floor is culled.
            let (sight, below) = (eye.normalize(), -eye);
            assert!(
                shown(eye, false).distance(sight * DVec3::new(-1.0, 1.0, -1.0)) < 0.01,
                "in the mirror from {eye}"
            );
            assert!(shown(below, false).distance(sight) < 0.01, "from {below}");
            assert!(
                shown(below, true).distance(DVec3::new(sight.x, sight.z, -sight.y)) < 0.01,
                "from {below}, z up"
            );
        }
    });
}

#[test]
fn maps_give_emission_occlusion_roughness_and_metalness() {
    let (_file, sky) = sky_of(|_| DVec3::ONE);
    let eye = DVec3::new(0.0, 1.0, 1.0);
    let mut model = Model::new();
    let packed = model.texture([1, 1], json!({}), |_, _| [51, 153, 255, 255]);
    let mut material = material(0.5, 1.0, 1.0);
    material["pbrMetallicRoughness"]["metallicRoughnessTexture"] = packed.clone();
    material["occlusionTexture"] = json!({ "index": packed["index"], "strength": 0.5 });
    material["emissiveTexture"] = packed;
    material["emissiveFactor"] = json!([0, 0.5, 1]);
    model.place(&Geometry::floor(1.0), material);
    one_way(|way| {
        let found = radiance(way, &model.scene(), &probe(eye, sky.clone()));
        let reflected = (1.0 + 0.5 * (0.2 - 1.0)) * specular_albedo(0.5, 0.6, eye.normalize());
        for (channel, emitted) in [0.0, 0.5 * f64::from(linear(153)), 1.0].into_iter().enumerate() {
            assert_near(found[channel], reflected + emitted, &format!("channel {channel}"));
        }
    });
}

/// A lamp over the left pixel and half of the middle one, of three.
fn lamp(emitted: [f64; 3]) -> (Scene, Settings) {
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
fn tone_curves_and_exposure_change_only_the_8_bit_picture() {
    let (scene, mut settings) = lamp([0.5, 0.25, 0.125]);
    // Worked out from each curve's published formula.
    let cases = [
        (Tonemap::None, 0.0, [188, 137, 99]),
        (Tonemap::None, 1.0, [255, 188, 137]),
        (Tonemap::Neutral, 0.0, [181, 126, 82]),
        (Tonemap::Neutral, 3.0, [253, 209, 182]),
        (Tonemap::Aces, 0.0, [163, 115, 77]),
        (Tonemap::Agx, 0.0, [177, 144, 114]),
    ];
    one_way(|way| {
        for (tonemap, exposure, expected) in cases {
            (settings.tonemap, settings.exposure) = (tonemap, exposure);
            let [picture] = way.render(&scene, &settings, [Aov::Color]);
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
    let (scene, mut settings) = lamp([0.5, 0.25, 0.125]);
    settings.exposure = 0.5;
    one_way(|way| {
        for color in [[255; 3], [0; 3], [10, 200, 77]] {
            settings.background = Background::Color(color);
            let [picture] = way.render(&scene, &settings, [Aov::Color]);
            assert_eq!(picture.rgba8()[2], [color[0], color[1], color[2], 255]);
            assert_eq!(
                picture.floats().unwrap()[8..],
                [linear(color[0]), linear(color[1]), linear(color[2]), 0.0]
            );
        }
        settings.background = Background::Transparent;
        let [picture] = way.render(&scene, &settings, [Aov::Color]);
        let [inside, edge, outside] = picture.rgba8()[..] else { panic!() };
        assert_eq!((&edge[..3], outside), (&inside[..3], [0; 4]));
        assert!(inside[3] == 255 && (127..=128).contains(&edge[3]));
    });
}

#[test]
fn a_parent_s_uneven_scale_turns_a_light() {
    let mut model = Model::of(&Geometry::floor(1.0), crate::materials::matte(1.0));
    let (sine, cosine) = (-22.5_f64).to_radians().sin_cos();
    model.light(json!({"type": "directional"}), json!({"rotation": [sine, 0, 0, cosine]}));
    model.add("nodes", json!({"scale": [1, 4, 1], "children": [1]}));
    model.document["scenes"] = json!([{"nodes": [0, 2]}]);
    crate::support::on_device(|way| {
        let found = radiance(way, &model.scene(), &probe(DVec3::ONE, Sky::None));
        assert_near(found.x, 4.0 / 17_f64.sqrt() / std::f64::consts::PI, "the cosine");
    });
}
