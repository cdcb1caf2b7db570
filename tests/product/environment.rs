//! The sun, the placement of the environment map, and the ground's shadow, against closed forms.

use std::f64::consts::PI;

use glam::DVec3;
use triptych::{Aov, Background, Lighting, Picture, Settings, Sky, Sun};

use crate::lighting::{assert_near, environment_map, radiance, single_pixel_view};
use crate::materials::matte;
use crate::paths::{colors, mean, path_traced};
use crate::support::{Backend, Geometry, Model, Shell, each_shading_backend, look_at, settings};

pub const LIGHTINGS: [Lighting; 3] = [Lighting::Direct, Lighting::Hybrid, Lighting::Path];
/// The sun's angular diameter, in radians.
const SUN_DIAMETER: f64 = 0.0093;

/// A black, level square of side 2 at this height.
fn roof(height: f32) -> Geometry {
    Geometry::floor(1.0).transformed(|[x, _, z]| [x, height, z])
}

/// The mean alpha of a view.
pub fn alpha(backend: &mut Backend, scene: &triptych::Scene, settings: &Settings) -> f64 {
    let floats = backend.floats(scene, settings, Aov::Color);
    floats.chunks(4).map(|pixel| f64::from(pixel[3])).sum::<f64>() / (floats.len() / 4) as f64
}

#[test]
fn the_sun_has_the_camera_s_angles_and_lights_by_lambert_s_law() {
    // The wall faces +X, which is an azimuth of 90° whichever axis is up.
    let wall = Geometry::floor(1.0).transformed(|[x, _, z]| [0.0, -x, z]);
    let scene = Model::of(&wall, matte(0.5)).scene();
    each_shading_backend(|backend| {
        for (lighting, z_up) in LIGHTINGS.into_iter().zip([true, false, true]) {
            let mut settings = single_pixel_view(DVec3::new(2.0, 0.5, 0.5), Sky::None);
            let mut sun = Sun::new(50.0, 30.0);
            sun.irradiance = 7.0;
            (settings.lighting, settings.sun, settings.camera.z_up) = (lighting, Some(sun), z_up);
            let cosine = 50_f64.to_radians().sin() * 30_f64.to_radians().cos();
            assert_near(
                radiance(backend, &scene, &settings).x,
                0.5 / PI * 7.0 * cosine,
                &backend.name.clone(),
            );
        }
    });
}

#[test]
fn the_sun_s_disc_has_its_real_size_in_the_sky_and_in_a_penumbra() {
    let mut model = Model::of(&Geometry::floor(9.0), matte(1.0));
    model.place(&roof(10.0), matte(0.0));
    let scene = model.scene();
    each_shading_backend(|backend| {
        // Half way across the penumbra's inner half, a chord cuts 19.55 % off the disc.
        for (offset, lit) in [(-0.51, 0.0), (-0.25, 0.1955), (0.0, 0.5), (0.51, 1.0)] {
            let x = 1.0 + offset * 10.0 * SUN_DIAMETER;
            let mut settings =
                path_traced(look_at([8, 8], [x, 1.0, 1.0], [x, 0.0, 0.0], 0.001), 64, &Sky::None);
            settings.sun = Some(Sun::new(0.0, 90.0));
            let found = mean(&colors(backend, &scene, &settings)).x;
            assert!((found - lit).abs() < 0.01, "{}, {offset}: {found}", backend.name);
        }
        let mut settings = look_at([64, 64], [0.0, 20.0, 0.0], [0.0, 21.0, 1.0], 1.0);
        (settings.sky, settings.background, settings.sun) =
            (Sky::None, Background::Sky, Some(Sun::new(0.0, 45.0)));
        let solid_angle = 1_f64.to_radians().powi(2);
        assert_near(mean(&colors(backend, &scene, &settings)).x * solid_angle, PI, "the disc");
    });
}

#[test]
fn rotating_the_environment_is_the_same_as_a_map_that_was_made_rotated() {
    let towards = |azimuth: f64, gain: f64| {
        let axis =
            DVec3::new(azimuth.to_radians().sin(), 0.6, azimuth.to_radians().cos()).normalize();
        environment_map(move |direction| DVec3::splat(gain * direction.dot(axis).max(0.0).powi(8)))
    };
    let ((_first, sky), (_second, rotated)) = (towards(-20.0, 2.0), towards(70.0, 6.0));
    let scene = Model::of(&Geometry::cube(1.0), matte(0.8)).scene();
    each_shading_backend(|backend| {
        for lighting in [Lighting::Direct, Lighting::Path] {
            let mut settings = path_traced(settings([48, 32]), 64, &rotated);
            (settings.lighting, settings.background, settings.ground) =
                (lighting, Background::Sky, true);
            let expected = colors(backend, &scene, &settings);
            (settings.sky, settings.env_rotation, settings.env_intensity) =
                (sky.clone(), -270.0, 3.0);
            let errors = Vec::from_iter(
                colors(backend, &scene, &settings)
                    .iter()
                    .zip(&expected)
                    .map(|(a, b)| (a - b).abs()),
            );
            assert!(
                mean(&errors).x < 0.03 * mean(&expected).x,
                "{} {lighting}: {}",
                backend.name,
                mean(&errors)
            );
        }
    });
}

#[test]
fn the_ground_s_alpha_is_the_form_factor_of_what_is_above_it() {
    let (_file, white) = environment_map(|_| DVec3::ONE);
    let scene = Model::of(&roof(1.0), matte(0.0)).scene();
    // The form factor from a point to a rectangle, a by b, whose corner is at unit height above it.
    let corner = |a: f64, b: f64| {
        let side = |a: f64, b: f64| a / a.hypot(1.0) * (b / a.hypot(1.0)).atan();
        (side(a, b) + side(b, a)) / (2.0 * PI)
    };
    each_shading_backend(|backend| {
        for (lighting, x) in LIGHTINGS.into_iter().zip([0.0, 0.4, 0.7]) {
            let mut settings = look_at([2, 2], [x, 0.5, 3.0], [x, 0.0, 0.0], 0.1);
            (settings.lighting, settings.sky, settings.samples) =
                (lighting, white.clone(), Some(1));
            (settings.ground, settings.ground_height, settings.background) =
                (true, Some(0.0), Background::Transparent);
            let (found, exact) = (
                alpha(backend, &scene, &settings),
                2.0 * (corner(1.0 + x, 1.0) + corner(1.0 - x, 1.0)),
            );
            assert!(
                (found - exact).abs() < 0.015,
                "{} {lighting}: {found}, not {exact}",
                backend.name
            );

            // A sun as bright as the sky halves the soft shadow's weight, and adds a sharp one.
            settings.sun = Some(Sun::new(0.0, 90.0));
            let found = alpha(backend, &scene, &settings);
            assert!(
                (found - (exact + 1.0) / 2.0).abs() < 0.015,
                "{} {lighting}: {found}",
                backend.name
            );
            settings.background = Background::Color([255; 3]);
            assert_near(radiance(backend, &scene, &settings).x, 1.0 - found, "over white");
        }
    });
}

#[test]
fn the_ground_has_no_horizon_and_leaves_the_model_and_the_other_outputs_alone() {
    let scene = Model::of(&Geometry::cube(1.0), matte(0.5)).scene();
    each_shading_backend(|backend| {
        for (elevation, z_up, ortho) in
            [(4.0, false, false), (30.0, true, true), (-50.0, false, false)]
        {
            let mut settings = settings([160, 32]);
            (settings.camera.elevation, settings.camera.z_up, settings.camera.ortho) =
                (Some(elevation), z_up, ortho);
            (settings.background, settings.samples) = (Background::Transparent, Some(1));
            let [plain, grounded] = [false, true].map(|ground| {
                settings.ground = ground;
                backend
                    .render(&scene, &settings, [Aov::Color, Aov::Depth, Aov::Normal])
                    .map(|picture| picture.floats().unwrap().to_vec())
            });
            assert!(plain[1..] == grounded[1..]);
            let mut shadow = 0.0;
            for (index, (before, after)) in
                plain[0].chunks(4).zip(grounded[0].chunks(4)).enumerate()
            {
                assert!(
                    before == after
                        || before[3] == 0.0
                            && after[..3] == [0.0; 3]
                            && (1..159).contains(&(index % 160))
                );
                shadow += after[3] - before[3];
            }
            assert_eq!(
                shadow > 5.0,
                elevation > 0.0,
                "{} from {elevation}: {shadow}",
                backend.name
            );
        }
    });
}

#[test]
fn the_ground_keeps_still_under_an_animation() {
    let (shell, mut model) = (Shell::new(), Model::of(&Geometry::cube(0.5), matte(0.5)));
    let times = model.accessor(5126, "SCALAR", 2, bytemuck::cast_slice(&[0_f32, 2.0]));
    let places =
        model.accessor(5126, "VEC3", 2, bytemuck::cast_slice(&[0_f32, 0.0, 0.0, 0.0, 40.0, 0.0]));
    let channel =
        serde_json::json!({ "sampler": 0, "target": { "node": 0, "path": "translation" } });
    model.add("animations", serde_json::json!({ "samplers": [{ "input": times, "output": places }], "channels": [channel] }));
    model.save(&shell.path("jump.glb"));
    let view = "--eye 0,23,4 --target 0,20,0 --size 32x32 --background transparent --pipeline cpu";
    let coverage = |flags: &str| {
        shell.ok(&format!("render jump.glb {view} {flags} -o x.npy"));
        Picture::load(shell.path("x.npy"))
            .unwrap()
            .floats()
            .unwrap()
            .iter()
            .skip(3)
            .step_by(4)
            .sum::<f32>()
    };
    let cube = coverage("--time 1");
    assert!(coverage("--time 1 --ground") > cube + 5.0);
    assert!(coverage("--fps 1 --frames 1..1 --ground") < cube + 0.5);
}
