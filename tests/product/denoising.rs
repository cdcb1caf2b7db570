//! The two denoisers, against a converged picture.

use triptych::{Aov, Denoiser, Picture, Pipeline, Scene, Settings, Sky, Sun};

use crate::errors::assert_rejected;
use crate::lighting::material;
use crate::paths::{colors, path_traced};
use crate::support::{
    Geometry, Model, Run, Shell, each_shading_backend, look_at, project_path, settings,
};

fn cornell_box(samples: u32, denoiser: Option<Denoiser>) -> (Scene, Settings) {
    let mut settings = path_traced(settings([256, 256]), samples, &Sky::None);
    (settings.denoise, settings.denoiser) = (denoiser.is_some(), denoiser.unwrap_or_default());
    settings.camera.from_file = Some("0".into());
    (Scene::load(project_path("assets/cornell.glb")).unwrap(), settings)
}

fn converged() -> Picture {
    Picture::load(project_path("tests/light/converged.png")).unwrap()
}

#[test]
fn sixteen_denoised_samples_beat_sixty_four() {
    let mut errors = Vec::new();
    each_shading_backend(|backend| {
        let is_cpu = backend.pipeline == Pipeline::Cpu;
        let mut error = |(scene, settings)| {
            let [picture] = backend.render(&scene, &settings, [Aov::Color]);
            errors.push(converged().diff(&picture).unwrap().mean_flip());
        };
        error(cornell_box(16, Some(Denoiser::Atrous)));
        // Both backends have the same noise, and this one makes it sooner.
        if is_cpu {
            error(cornell_box(64, None));
        }
    });
    let [vulkan, cpu, plain] = errors[..] else { panic!("{errors:?}") };
    assert!(vulkan < plain && cpu < plain, "{errors:?}");
}

#[test]
fn each_denoiser_gives_one_picture_on_both_backends_with_few_specks() {
    let reference = converged().rgba8().into_owned();
    for denoiser in [Denoiser::Atrous, Denoiser::Oidn] {
        let ((scene, settings), mut pictures) = (cornell_box(8, Some(denoiser)), Vec::new());
        each_shading_backend(|backend| {
            pictures.extend(backend.render(&scene, &settings, [Aov::Color]))
        });
        let difference = pictures[0].diff(&pictures[1]).unwrap();
        assert!(difference.mean_flip() < 0.005, "{denoiser}: {difference}");
        // A speck is a pixel that is 16 levels outside the range of the converged ones around it.
        let pixels = pictures[0].rgba8();
        let specks = (257..255 * 256 - 1).filter(|&index| {
            let around = [0, 1, 2, 256, 257, 258, 512, 513, 514]
                .map(|offset| i32::from(reference[index - 257 + offset][1]));
            let range = around.iter().min().unwrap() - 16..=around.iter().max().unwrap() + 16;
            !range.contains(&pixels[index][1].into())
        });
        let (specks, flip) = (specks.count(), converged().diff(&pictures[0]).unwrap().mean_flip());
        assert!(specks < 20 && flip < 0.05, "{denoiser}: {specks} specks, FLIP {flip}");
    }
}

#[test]
fn the_sun_s_image_in_a_mirror_is_not_spread() {
    let mirror = Model::of(&Geometry::floor(9.0), material(1.0, 1.0, 0.0)).scene();
    let mut settings =
        path_traced(look_at([48, 48], [0.0, 1.0, 1.0], [0.0; 3], 20.0), 8, &Sky::None);
    settings.sun = Some(Sun::new(180.0, 45.0));
    each_shading_backend(|backend| {
        let [plain, denoised] = [false, true].map(|denoise| {
            settings.denoise = denoise;
            colors(backend, &mirror, &settings).iter().filter(|color| color.x > 0.01).count()
        });
        assert!((1..10).contains(&plain) && denoised == plain, "{plain}, {denoised}");
    });
}

#[test]
fn without_its_library_oidn_says_how_to_get_it() {
    // The loader takes the first file of the name that it finds, and this one is no library.
    let shell = Shell::new();
    std::fs::write(shell.path("libOpenImageDenoise.so.2"), "").unwrap();
    let mut command = shell.plain("render --lighting path --denoiser oidn --pipeline cpu -o x.png");
    let path = format!(
        "{}:{}",
        shell.0.path().display(),
        std::env::var("LD_LIBRARY_PATH").unwrap_or_default()
    );
    assert_rejected(
        &Run::of(command.env("LD_LIBRARY_PATH", path)),
        "oidn",
        &["--denoiser", "openimagedenoise"],
    );
}
