//! The path tracer, against Mitsuba 3 and against closed forms.

use std::path::PathBuf;

use glam::{DVec3, Vec3};
use serde_json::json;
use triptych::{Aov, Background, Lighting, Picture, Scene, Settings, Sky};

use crate::lighting::{assert_near, material, sky_of};
use crate::materials::{every_kind, matte, with};
use crate::support::{
    Geometry, Model, Shell, Way, corpus, each_tracer, in_project, looking, on_device, settings,
};

pub fn traced(mut settings: Settings, samples: u32, sky: &Sky) -> Settings {
    (settings.lighting, settings.samples, settings.sky) =
        (Lighting::Path, Some(samples), sky.clone());
    settings
}

pub fn colors(way: &mut Way, scene: &Scene, settings: &Settings) -> Vec<DVec3> {
    let floats = way.floats(scene, settings, Aov::Color);
    floats.chunks(4).map(|pixel| Vec3::from_slice(pixel).as_dvec3()).collect()
}

pub fn mean(colors: &[DVec3]) -> DVec3 {
    colors.iter().sum::<DVec3>() / colors.len() as f64
}

/// The means of the 8×8 blocks of a 96×96 picture.
fn blocks(path: PathBuf) -> Vec<DVec3> {
    let picture = Picture::load(path).unwrap();
    let (floats, mut blocks) = (picture.floats().unwrap(), vec![DVec3::ZERO; 144]);
    for (index, pixel) in floats.chunks(floats.len() / (96 * 96)).enumerate() {
        blocks[index / (96 * 8) * 12 + index % 96 / 8] += Vec3::from_slice(pixel).as_dvec3() / 64.0;
    }
    blocks
}

fn matches_mitsuba(name: &str, most_bias: f64, most_local: f64) {
    let (shell, folder) = (Shell::new(), in_project("tests/light"));
    for file in [format!("{name}.glb"), "sun.hdr".into()] {
        std::fs::copy(folder.join(&file), shell.path(&file)).unwrap();
    }
    let cases = std::fs::read(folder.join("cases.json")).unwrap();
    let flags = serde_json::from_slice::<serde_json::Value>(&cases).unwrap()[name].clone();
    let theirs = blocks(folder.join(format!("{name}.npy")));
    each_tracer(|Way { pipeline, .. }| {
        let flags = format!("{} --background env --samples 256", flags.as_str().unwrap());
        shell.ok(&format!(
            "render {name}.glb {flags} --lighting path --pipeline {pipeline} -o x.npy"
        ));
        let pairs = || blocks(shell.path("x.npy")).into_iter().zip(&theirs);
        // Blocks that look straight at a lamp would swamp the bias.
        let lit = pairs().filter(|(_, theirs)| theirs.max_element() < 1.0);
        let (own, other) =
            lit.fold((DVec3::ZERO, DVec3::ZERO), |sums, it| (sums.0 + it.0, sums.1 + it.1));
        let bias = (own / other - 1.0).abs().max_element();
        let errors: Vec<_> =
            pairs().map(|(own, other)| (own - other).abs() / (other + 0.01)).collect();
        let local = mean(&errors).element_sum() / 3.0;
        assert!(
            bias <= most_bias && local <= most_local,
            "{pipeline}: bias {bias}, blocks {local}"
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
fn a_glowing_box_fills_with_the_sum_of_its_bounces_at_any_scale_and_place() {
    let mut glowing = matte(0.9);
    glowing["emissiveFactor"] = json!([1, 1, 1]);
    on_device(|way| {
        // The last has a speck far away, which makes the box a ten-thousandth of the scene.
        for (half, offset, speck) in
            [(1.0, 0.0, 0.0), (1e-6, 0.0, 0.0), (1.0, 500.0, 0.0), (1.0, 0.0, 1e4)]
        {
            let cube = Geometry::cube(-half).moved(|[x, y, z]| [x + offset, y, z + offset]);
            let mut model = Model::of(&cube, glowing.clone());
            if speck > 0.0 {
                model.place(&Geometry::cube(1.0).moved(|[x, y, z]| [x + speck, y, z]), matte(0.5));
            }
            let eye = [offset, 0.0, offset].map(f64::from);
            let view = looking([32, 32], eye, [eye[0] + 0.3, 0.2, eye[2] - 1.0], 90.0);
            let mut settings = traced(view, 8, &Sky::None);
            settings.bounces = Some(3);
            let (scene, what) = (model.scene(), format!("{half} at {offset}, {speck}"));
            assert_near(mean(&colors(way, &scene, &settings)).x, 1.0 + 0.9 + 0.81 + 0.729, &what);
            if (half, offset, speck) == (1.0, 0.0, 0.0) {
                (settings.bounces, settings.samples) = (None, Some(32));
                assert_near(mean(&colors(way, &scene, &settings)).x, 10.0, &what);
                settings.clamp = Some(0.01);
                assert!(mean(&colors(way, &scene, &settings)).x < 3.0);
            }
        }
    });
}

#[test]
fn under_a_white_sky_nothing_returns_more_than_it_gets_and_white_matte_and_glass_vanish() {
    let (_file, white) = sky_of(|_| DVec3::ONE);
    on_device(|way| {
        for (name, material) in every_kind(1.0) {
            // From above to a grazing view, with a sky under the floor too.
            let scene = Model::of(&Geometry::floor(100.0), material).scene();
            for height in [5.0, 0.5, 0.08] {
                let settings =
                    traced(looking([16, 16], [0.3, height, 1.0], [0.0; 3], 0.5), 16, &white);
                let found = mean(&colors(way, &scene, &settings));
                // Light that refracts into a denser medium is spread over a wider angle.
                assert!(
                    found.max_element() < 1.01 && found.min_element() > 0.1,
                    "{name}, {height}: {found}"
                );
            }
        }
        let clear = with(material(1.0, 0.0, 0.0), "transmission", json!({"transmissionFactor": 1}));
        let glass = with(clear, "volume", json!({"thicknessFactor": 1}));
        let vanishing = [matte(1.0), material(1.0, 0.0, 0.4), glass];
        for (material, shape) in
            vanishing.iter().flat_map(|it| [(it, Geometry::sphere()), (it, Geometry::cube(0.7))])
        {
            let mut settings =
                traced(looking([24, 24], [2.0, 1.5, 3.0], [0.0; 3], 30.0), 32, &white);
            settings.background = Background::Sky;
            let found = colors(way, &Model::of(&shape, material.clone()).scene(), &settings);
            assert_near(mean(&found).y, 1.0, &material.to_string());
        }
    });
}

#[test]
fn on_a_lone_convex_object_direct_light_is_close_to_traced() {
    on_device(|way| {
        let plain = [("plastic", material(0.6, 0.0, 0.3)), ("metal", material(0.9, 1.0, 0.4))];
        let opaque = every_kind(0.6).into_iter().filter(|(name, _)| !name.contains("glass"));
        for (name, material) in opaque.chain(plain) {
            let scene = Model::of(&Geometry::sphere(), material).scene();
            let mut settings = traced(settings([32, 32]), 32, &Sky::Studio);
            settings.background = Background::Transparent;
            let path = mean(&colors(way, &scene, &settings));
            settings.lighting = Lighting::Direct;
            let direct = mean(&colors(way, &scene, &settings));
            assert!((direct / path - 1.0).abs().max_element() < 0.05, "{name}: {direct}, {path}");
        }
    });
}

#[test]
fn error_falls_at_least_as_the_root_of_the_samples_and_a_seed_fixes_the_picture() {
    let scene = Scene::load(in_project("assets/cornell.glb")).unwrap();
    on_device(|way| {
        let mut render = |samples, seed| {
            // Below the lamp, whose edge would be most of the error.
            let view = looking([32, 32], [0.0, 1.0, 3.0], [0.0, 0.7, 0.0], 30.0);
            let mut settings = traced(view, samples, &Sky::None);
            settings.seed = seed;
            colors(way, &scene, &settings)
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
fn sixteen_denoised_samples_beat_sixty_four() {
    let scene = Scene::load(in_project("assets/cornell.glb")).unwrap();
    let reference = Picture::load(in_project("tests/light/converged.png")).unwrap();
    on_device(|way| {
        let [denoised, plain] = [(16, true), (64, false)].map(|(samples, denoise)| {
            let mut settings = traced(settings([256, 256]), samples, &Sky::None);
            (settings.denoise, settings.camera.from_file) = (denoise, Some("0".into()));
            reference.diff(&way.render(&scene, &settings, [Aov::Color])[0]).unwrap().mean_flip()
        });
        assert!(denoised < plain, "{denoised}, {plain}");
    });
}

#[test]
#[ignore = "needs TRIPTYCH_CORPUS; ./dev test runs it when that is set"]
fn a_real_sun_casts_a_clean_shadow_in_64_samples() {
    let sky = corpus("env/noon_grass_1k.hdr");
    let mut model = Model::of(&Geometry::floor(8.0), matte(0.5));
    model.place(&Geometry::floor(1.0).moved(|[x, _, z]| [x, 1.0, z]), matte(0.0));
    let scene = model.scene();
    on_device(|way| {
        // From just under the roof, which is out of sight.
        let mut settings =
            traced(looking([48, 48], [0.0, 0.9, 0.0], [0.0; 3], 140.0), 64, &Sky::File(sky));
        let one = colors(way, &scene, &settings);
        settings.seed = 1;
        let pairs: Vec<_> =
            one.iter().zip(colors(way, &scene, &settings)).map(|(a, b)| (a.y, b.y)).collect();
        let sunlit = pairs.iter().fold(0.0, |most, it| it.0.max(most));
        for (levels, most_noise) in [(0.0..0.35, 0.1), (0.85..1.01, 0.02)] {
            let region: Vec<_> =
                pairs.iter().filter(|it| levels.contains(&(it.0 / sunlit))).collect();
            let squares = region.iter().map(|(a, b)| 2.0 * ((a - b) / (a + b)).powi(2));
            let noise = (squares.sum::<f64>() / region.len() as f64).sqrt();
            assert!(region.len() > 200 && noise < most_noise, "{} pixels: {noise}", region.len());
        }
    });
}

#[test]
#[ignore = "needs TRIPTYCH_CORPUS; ./dev test runs it when that is set"]
fn no_model_of_the_corpus_gives_a_nan() {
    let folder = corpus("gltf");
    let entries = |folder: PathBuf| std::fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let is_model = |path: &PathBuf| path.extension().is_some_and(|it| it == "glb" || it == "gltf");
    let models: Vec<_> =
        entries(folder).filter_map(|it| entries(it).filter(is_model).min()).collect();
    assert!(models.len() > 40);
    on_device(|way| {
        for model in models {
            let (scene, mut settings) =
                (Scene::load(&model).unwrap(), traced(settings([32, 24]), 2, &Sky::Studio));
            settings.denoise = true;
            let is_sound = |color: &DVec3| color.is_finite() && color.min_element() >= 0.0;
            assert!(colors(way, &scene, &settings).iter().all(is_sound), "{}", model.display());
        }
    });
}

#[test]
fn ctrl_c_writes_the_samples_so_far() {
    let (shell, model) = (Shell::new(), in_project("assets/cornell.glb"));
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_triptych"));
    let flags =
        "--camera 0 --env none --size 32x32 --lighting path --samples 65536 --validate -o x.npy";
    command.arg("render").arg(model).args(flags.split(' ')).current_dir(shell.0.path());
    let mut child = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    let process = child.id().to_string();
    // Linux lists the signals that a process catches, and SIGINT is the second bit.
    let catches_it = || {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        u64::from_str_radix(caught.trim(), 16).unwrap() & 2 != 0
    };
    while child.try_wait().unwrap().is_none() && !catches_it() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -INT {process}")])
        .status()
        .unwrap();
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(130) && said.contains("of 65536 samples"), "{said}");
    let picture = Picture::load(shell.path("x.npy")).unwrap();
    let reds: Vec<_> =
        picture.floats().unwrap().iter().step_by(4).filter(|&&red| red < 2.0).collect();
    let mean = reds.iter().copied().sum::<f32>() / reds.len() as f32;
    assert!((0.08..0.2).contains(&mean), "{mean}");
}
