//! Many lights: the noise and the mean of their direct light on a floor, against the closed form.

use std::f64::consts::PI;

use glam::{DVec3, Vec3};
use serde_json::json;
use triptych::{Denoiser, Light, Lighting, Scene, Settings, Sky};

use crate::paths::colors;
use crate::support::{Backend, Geometry, Model, each_shading_backend, look_at, noise, on_device};

const SIDE: u32 = 64;
const EYE_HEIGHT: f64 = 8.0;
const LAMP_HALF_WIDTH: f32 = 0.02;

/// A thousand positions over a floor of 20 by 20, each with an intensity.
fn lamps() -> Vec<(DVec3, f64)> {
    let lamp = |index: u32| {
        let [x, y, z, intensity] = [0, 1, 2, 3].map(|part| f64::from(noise(4 * index + part)));
        (DVec3::new(20.0 * x - 10.0, 0.5 + y, 20.0 * z - 10.0), 0.2 + intensity)
    };
    (0..1000).map(lamp).collect()
}

fn matte_floor() -> Model {
    let specular = json!({ "KHR_materials_specular": { "specularFactor": 0 } });
    let material =
        json!({ "pbrMetallicRoughness": { "metallicFactor": 0 }, "extensions": specular });
    Model::of(&Geometry::floor(10.0), material)
}

fn point_lights() -> Scene {
    let mut scene = matte_floor().scene();
    for (position, intensity) in lamps() {
        scene.add_light(Light::point(position.into(), [intensity as f32; 3])).unwrap();
    }
    scene
}

/// Small squares that face down, away from the camera: as one mesh, or as an instance each.
fn emissive_squares(is_one_mesh: bool) -> Scene {
    let (mut model, mut all) = (matte_floor(), Geometry::floor(0.0));
    let strength = json!({ "emissiveStrength": 1.0 / (2.0 * LAMP_HALF_WIDTH).powi(2) });
    let material = json!({ "emissiveFactor": [1, 1, 1], "extensions": { "KHR_materials_emissive_strength": strength } });
    let square = Geometry::floor(LAMP_HALF_WIDTH).transformed(|[x, y, z]| [-x, y, z]);
    let mesh = model.mesh(&square, material.clone());
    (all.positions, all.triangles, all.attributes) = Default::default();
    for (position, intensity) in lamps() {
        let (scale, first) = (intensity.sqrt() as f32, all.positions.len() as u32);
        all.positions.extend(
            square
                .positions
                .iter()
                .map(|&corner| (position.as_vec3() + scale * Vec3::from(corner)).to_array()),
        );
        all.triangles
            .extend(square.triangles.iter().map(|corners| corners.map(|corner| first + corner)));
        if !is_one_mesh {
            model.add("nodes", json!({ "mesh": mesh, "translation": position.to_array(), "scale": [scale, scale, scale] }));
        }
    }
    if is_one_mesh {
        model.place(&all, material);
    }
    model.scene()
}

fn one_sample(lighting: Lighting) -> Settings {
    let mut settings = look_at([SIDE; 2], [0.0, EYE_HEIGHT, 0.0], [0.0; 3], 90.0);
    (settings.camera.up, settings.sky) = (Some([0.0, 0.0, -1.0]), Sky::None);
    (settings.lighting, settings.samples, settings.bounces) = (lighting, Some(1), Some(1));
    settings
}

/// The picture's RMS error over that of picking one light uniformly, and its total over the true one.
/// Light falls off with the cosine to the power of `cosines`.
fn judge(backend: &mut Backend, scene: &Scene, settings: &Settings, cosines: i32) -> [f64; 2] {
    let (lamps, mut sums) = (lamps(), [0.0; 4]);
    for (pixel, color) in (0..).zip(colors(backend, scene, settings)) {
        let [x, z] = [pixel % SIDE, pixel / SIDE]
            .map(|at| EYE_HEIGHT * ((2.0 * f64::from(at) + 1.0) / f64::from(SIDE) - 1.0));
        let radiances = lamps.iter().map(|&(position, intensity)| {
            let (wi, distance) = (position - DVec3::new(x, 0.0, z)).normalize_and_length();
            intensity * wi.y.powi(cosines) / (PI * distance * distance)
        });
        let (exact, squares) =
            radiances.fold((0.0, 0.0), |(sum, squares), one| (sum + one, squares + one * one));
        let terms = [
            (color.x - exact).powi(2),
            lamps.len() as f64 * squares - exact * exact,
            color.x,
            exact,
        ];
        sums = std::array::from_fn(|index| sums[index] + terms[index]);
    }
    [(sums[0] / sums[1]).sqrt(), sums[2] / sums[3]]
}

#[test]
fn one_sample_of_a_thousand_lights_has_under_a_quarter_of_the_error_of_uniform_picking() {
    let scenes = [
        ("points", point_lights(), 1),
        ("instances", emissive_squares(false), 2),
        ("one mesh", emissive_squares(true), 2),
    ];
    each_shading_backend(|backend| {
        for (name, scene, cosines) in &scenes {
            for lighting in [Lighting::Path, Lighting::Hybrid] {
                let [error, total] = judge(backend, scene, &one_sample(lighting), *cosines);
                let report = format!(
                    "{name}, {lighting} on {}: error {error:.3}, total {total:.3}",
                    backend.name
                );
                println!("{report}");
                assert!(error <= 0.25 && (total - 1.0).abs() < 0.04, "{report}");
            }
        }
    });
}

#[test]
fn restir_has_less_error_than_the_light_bvh_alone_and_less_still_with_reuse() {
    on_device(|backend| {
        for (name, scene, cosines) in
            [("points", point_lights(), 1), ("instances", emissive_squares(false), 2)]
        {
            let [plain, _] = judge(backend, &scene, &one_sample(Lighting::Path), cosines);
            let [[first, _], [reused, total]] = [1, 8].map(|frames| {
                let mut settings = one_sample(Lighting::Realtime);
                (settings.denoiser, settings.samples) = (Denoiser::None, Some(frames));
                judge(backend, &scene, &settings, cosines)
            });
            let report = format!(
                "{name}: error {plain:.3}, {first:.3} resampled, {reused:.3} with reuse; total {total:.3}"
            );
            println!("{report}");
            assert!(
                reused < 0.8 * first && first < 0.8 * plain && (total - 1.0).abs() < 0.03,
                "{report}"
            );
        }
    });
}
