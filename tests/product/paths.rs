//! The path tracer, against Mitsuba 3 and against closed forms.

use std::path::PathBuf;

use glam::{DVec3, Vec3};
use serde_json::json;
use triptych::{Aov, Background, Lighting, Picture, Pipeline, Scene, Settings, Sky, Sun};

use crate::lighting::{assert_near, environment_map, material};
use crate::materials::{extension_materials, matte, with_extension};
use crate::support::{
    Backend, Geometry, Model, NO_DRIVER, Run, Shell, corpus, each_ray_tracing_backend,
    each_shading_backend, look_at, project_path, settings,
};

pub fn path_traced(mut settings: Settings, samples: u32, sky: &Sky) -> Settings {
    (settings.lighting, settings.samples, settings.sky) =
        (Lighting::Path, Some(samples), sky.clone());
    settings
}

pub fn colors(backend: &mut Backend, scene: &Scene, settings: &Settings) -> Vec<DVec3> {
    let floats = backend.floats(scene, settings, Aov::Color);
    floats.chunks(4).map(|pixel| Vec3::from_slice(pixel).as_dvec3()).collect()
}

pub fn mean(colors: &[DVec3]) -> DVec3 {
    colors.iter().sum::<DVec3>() / colors.len() as f64
}

/// The means of the 8×8 blocks of a 96×96 picture.
fn block_means(picture: &Picture) -> Vec<DVec3> {
    let (floats, mut block_means) = (picture.floats().unwrap(), vec![DVec3::ZERO; 144]);
    for (index, pixel) in floats.chunks(floats.len() / (96 * 96)).enumerate() {
        block_means[index / (96 * 8) * 12 + index % 96 / 8] +=
            Vec3::from_slice(pixel).as_dvec3() / 64.0;
    }
    block_means
}

/// The bias of the total light, and the mean relative error of the blocks.
fn light_error(blocks: &[DVec3], reference: &[DVec3]) -> (f64, f64) {
    let pairs = || blocks.iter().zip(reference);
    // Blocks that look straight at a lamp would swamp the bias.
    let lit = pairs().filter(|(_, reference)| reference.max_element() < 1.0);
    let (actual, expected) =
        lit.fold((DVec3::ZERO, DVec3::ZERO), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
    let errors = Vec::from_iter(
        pairs().map(|(actual, expected)| (actual - expected).abs() / (expected + 0.01)),
    );
    ((actual / expected - 1.0).abs().max_element(), mean(&errors).element_sum() / 3.0)
}

fn matches_mitsuba(name: &str, max_bias: f64, max_block_error: f64) {
    let (shell, folder) = (Shell::new(), project_path("tests/light"));
    for file in [format!("{name}.glb"), "sun.hdr".into()] {
        std::fs::copy(folder.join(&file), shell.path(&file)).unwrap();
    }
    let cases = std::fs::read(folder.join("cases.json")).unwrap();
    let flags = serde_json::from_slice::<serde_json::Value>(&cases).unwrap()[name].clone();
    let blocks_of = |path: PathBuf| block_means(&Picture::load(path).unwrap());
    let (reference, mut has_run) = (blocks_of(folder.join(format!("{name}.npy"))), false);
    each_ray_tracing_backend(|Backend { pipeline, .. }| {
        // `query` shares its integrator with `rt`, so one scene is enough for it where both exist.
        if *pipeline == Pipeline::Query && has_run && name != "sun" {
            return;
        }
        has_run = true;
        let flags = format!("{} --background env --samples 256", flags.as_str().unwrap());
        let line =
            format!("render {name}.glb {flags} --lighting path --pipeline {pipeline} -o x.npy");
        let run = match pipeline {
            Pipeline::Cpu => Run::of(shell.plain(&line).envs(NO_DRIVER)),
            _ => shell.run(&line),
        };
        assert_eq!(run.status, 0, "{}", run.stderr);
        let (bias, block_error) = light_error(&blocks_of(shell.path("x.npy")), &reference);
        assert!(
            bias <= max_bias && block_error <= max_block_error,
            "{pipeline}: bias {bias}, blocks {block_error}"
        );
    });
}

#[test]
fn a_cornell_box_matches_mitsuba() {
    matches_mitsuba("cornell", 0.01, 0.02);
}

#[test]
fn a_point_light_in_a_room_matches_mitsuba() {
    matches_mitsuba("lamp", 0.01, 0.02);
}

#[test]
fn a_sun_matches_mitsuba() {
    matches_mitsuba("sun", 0.01, 0.02);
}

#[test]
fn glass_and_a_mirror_match_mitsuba() {
    matches_mitsuba("glass", 0.02, 0.04);
}

#[test]
fn ice_in_water_in_glass_matches_mitsuba() {
    matches_mitsuba("nested", 0.02, 0.02);
}

#[test]
fn depth_of_field_matches_mitsuba() {
    matches_mitsuba("lens", 0.01, 0.02);
}

#[test]
fn emissive_box_converges_to_the_geometric_series_at_any_scale_and_offset() {
    let mut emissive = matte(0.9);
    emissive["emissiveFactor"] = json!([1, 1, 1]);
    each_shading_backend(|backend| {
        // The last case adds a distant cube, which makes the box a ten-thousandth of the scene.
        for (half, offset, outlier_x) in
            [(1.0, 0.0, 0.0), (1e-6, 0.0, 0.0), (1.0, 500.0, 0.0), (1.0, 0.0, 1e4)]
        {
            let cube = Geometry::cube(-half).transformed(|[x, y, z]| [x + offset, y, z + offset]);
            let mut model = Model::of(&cube, emissive.clone());
            if outlier_x > 0.0 {
                model.place(
                    &Geometry::cube(1.0).transformed(|[x, y, z]| [x + outlier_x, y, z]),
                    matte(0.5),
                );
            }
            let eye = [offset, 0.0, offset].map(f64::from);
            let view = look_at([32, 32], eye, [eye[0] + 0.3, 0.2, eye[2] - 1.0], 90.0);
            let mut settings = path_traced(view, 8, &Sky::None);
            settings.bounces = Some(3);
            let (scene, what) = (model.scene(), format!("{half} at {offset}, {outlier_x}"));
            assert_near(
                mean(&colors(backend, &scene, &settings)).x,
                1.0 + 0.9 + 0.81 + 0.729,
                &what,
            );
            if (half, offset, outlier_x) == (1.0, 0.0, 0.0) {
                (settings.bounces, settings.samples) = (None, Some(32));
                assert_near(mean(&colors(backend, &scene, &settings)).x, 10.0, &what);
                settings.clamp = Some(0.01);
                assert!(mean(&colors(backend, &scene, &settings)).x < 3.0);
            }
        }
    });
}

#[test]
fn white_furnace_gains_no_energy_and_hides_lossless_materials() {
    let (_file, white) = environment_map(|_| DVec3::ONE);
    each_shading_backend(|backend| {
        for (name, material) in extension_materials(1.0) {
            // The views run from steep to grazing. The environment also lights the floor from
            // below.
            let scene = Model::of(&Geometry::floor(100.0), material).scene();
            for height in [5.0, 0.5, 0.08] {
                let settings =
                    path_traced(look_at([16, 16], [0.3, height, 1.0], [0.0; 3], 0.5), 16, &white);
                let found = mean(&colors(backend, &scene, &settings));
                // Light that refracts into a denser medium is spread over a wider angle.
                assert!(
                    found.max_element() < 1.01 && found.min_element() > 0.1,
                    "{name}, {height}: {found}"
                );
            }
        }
        let clear = with_extension(
            material(1.0, 0.0, 0.0),
            "transmission",
            json!({"transmissionFactor": 1}),
        );
        let glass = with_extension(clear, "volume", json!({"thicknessFactor": 1}));
        let vanishing = [matte(1.0), material(1.0, 0.0, 0.4), glass];
        for (material, shape) in vanishing
            .iter()
            .flat_map(|material| [(material, Geometry::sphere()), (material, Geometry::cube(0.7))])
        {
            let mut settings =
                path_traced(look_at([24, 24], [2.0, 1.5, 3.0], [0.0; 3], 30.0), 32, &white);
            settings.background = Background::Sky;
            let found = colors(backend, &Model::of(&shape, material.clone()).scene(), &settings);
            assert_near(mean(&found).y, 1.0, &material.to_string());
        }
    });
}

#[test]
fn ibl_is_close_to_path_tracing_on_a_convex_object() {
    each_shading_backend(|backend| {
        let plain = [("plastic", material(0.6, 0.0, 0.3)), ("metal", material(0.9, 1.0, 0.4))];
        // A ball that transmits light is concave to the light that is inside it.
        let opaque = extension_materials(0.6)
            .into_iter()
            .filter(|(name, _)| !name.contains("glass") && *name != "leaf");
        for (name, material) in opaque.chain(plain) {
            let scene = Model::of(&Geometry::sphere(), material).scene();
            let mut settings = path_traced(settings([32, 32]), 32, &Sky::Studio);
            settings.background = Background::Transparent;
            let path = mean(&colors(backend, &scene, &settings));
            settings.lighting = Lighting::Direct;
            let direct = mean(&colors(backend, &scene, &settings));
            assert!((direct / path - 1.0).abs().max_element() < 0.05, "{name}: {direct}, {path}");
        }
    });
}

#[test]
fn error_converges_at_the_monte_carlo_rate_or_better_and_a_seed_is_reproducible() {
    let scene = Scene::load(project_path("assets/cornell.glb")).unwrap();
    each_shading_backend(|backend| {
        let mut render = |samples, seed| {
            // The view excludes the lamp, whose edge would dominate the error.
            let view = look_at([32, 32], [0.0, 1.0, 3.0], [0.0, 0.7, 0.0], 30.0);
            let mut settings = path_traced(view, samples, &Sky::None);
            settings.seed = seed;
            colors(backend, &scene, &settings)
        };
        assert_eq!(render(4, 7), render(4, 7));
        let errors = [4, 16, 64].map(|samples| {
            let pairs = render(samples, 1).into_iter().zip(render(samples, 2));
            pairs.map(|(a, b)| a.distance_squared(b)).sum::<f64>().sqrt()
        });
        assert!(
            errors[2] > 0.0 && errors[1] <= errors[0] / 2.0 && errors[2] <= errors[1] / 2.0,
            "{errors:?}"
        );
    });
}

#[test]
fn traced_light_on_the_cpu_and_on_vulkan_converges_to_the_same_picture() {
    let swatches = Scene::load(project_path("assets/swatches.glb")).unwrap();
    for (scene, lighting) in [
        (&Scene::built_in(), Lighting::Path),
        (&swatches, Lighting::Path),
        (&swatches, Lighting::Hybrid),
    ] {
        let (mut settings, mut pictures) =
            (path_traced(settings([96, 96]), 32, &Sky::Studio), Vec::new());
        (settings.lighting, settings.sun) = (lighting, Some(Sun::new(-40.0, 50.0)));
        each_shading_backend(|backend| {
            // The seeds differ, so that the two agree in their means and not by sharing their noise.
            settings.seed += 1;
            pictures.push(block_means(&backend.render(scene, &settings, [Aov::Color])[0]));
        });
        let (bias, block_error) = light_error(&pictures[1], &pictures[0]);
        assert!(
            bias < 0.01 && block_error < 0.02,
            "{} {lighting}: {bias}, {block_error}",
            scene.name()
        );
    }
}

#[test]
#[ignore = "needs TRIPTYCH_CORPUS; ./dev test runs it when that is set"]
fn hdr_sun_casts_a_low_noise_shadow_in_64_samples() {
    let sky = corpus("env/noon_grass_1k.hdr");
    let mut model = Model::of(&Geometry::floor(8.0), matte(0.5));
    model.place(&Geometry::floor(1.0).transformed(|[x, _, z]| [x, 1.0, z]), matte(0.0));
    let scene = model.scene();
    each_shading_backend(|backend| {
        // The camera is just under the roof, which is out of view.
        let mut settings = path_traced(
            look_at([48, 48], [0.0, 0.9, 0.0], [0.0; 3], 140.0),
            64,
            &Sky::File(sky.clone()),
        );
        let one = colors(backend, &scene, &settings);
        settings.seed = 1;
        let pairs: Vec<_> =
            one.iter().zip(colors(backend, &scene, &settings)).map(|(a, b)| (a.y, b.y)).collect();
        let sunlit = pairs.iter().fold(0.0, |max, pair| pair.0.max(max));
        for (levels, max_noise) in [(0.0..0.35, 0.1), (0.85..1.01, 0.02)] {
            let region: Vec<_> =
                pairs.iter().filter(|pair| levels.contains(&(pair.0 / sunlit))).collect();
            let squares = region.iter().map(|(a, b)| 2.0 * ((a - b) / (a + b)).powi(2));
            let noise = (squares.sum::<f64>() / region.len() as f64).sqrt();
            assert!(region.len() > 200 && noise < max_noise, "{} pixels: {noise}", region.len());
        }
    });
}

#[test]
#[ignore = "needs TRIPTYCH_CORPUS; ./dev test runs it when that is set"]
fn no_model_of_the_corpus_gives_a_nan() {
    let folder = corpus("gltf");
    let entries =
        |folder: PathBuf| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_model = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "glb" || extension == "gltf")
    };
    let models: Vec<_> =
        entries(folder).filter_map(|subfolder| entries(subfolder).filter(is_model).min()).collect();
    assert!(models.len() > 40);
    each_shading_backend(|backend| {
        for model in &models {
            let (scene, mut settings) =
                (Scene::load(model).unwrap(), path_traced(settings([32, 24]), 2, &Sky::Studio));
            settings.denoise = true;
            let is_valid = |color: &DVec3| color.is_finite() && color.min_element() >= 0.0;
            assert!(colors(backend, &scene, &settings).iter().all(is_valid), "{}", model.display());
        }
    });
}

#[test]
fn ctrl_c_writes_the_samples_so_far() {
    let (shell, model) = (Shell::new(), project_path("assets/cornell.glb"));
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_triptych"));
    let flags =
        "--camera 0 --env none --size 32x32 --lighting path --samples 65536 --validate -o x.npy";
    command.arg("render").arg(model).args(flags.split(' ')).current_dir(shell.0.path());
    let mut child = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    let process = child.id().to_string();
    // Linux lists the signals that a process catches, and SIGINT is the second bit.
    let catches_sigint = || {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        u64::from_str_radix(caught.trim(), 16).unwrap() & 2 != 0
    };
    while child.try_wait().unwrap().is_none() && !catches_sigint() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -INT {process}")])
        .status()
        .unwrap();
    let output = child.wait_with_output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(130) && log.contains("of 65536 samples"), "{log}");
    let picture = Picture::load(shell.path("x.npy")).unwrap();
    let reds: Vec<_> =
        picture.floats().unwrap().iter().step_by(4).filter(|&&red| red < 2.0).collect();
    let mean = reds.iter().copied().sum::<f32>() / reds.len() as f32;
    assert!((0.08..0.2).contains(&mean), "{mean}");
}
