//! Users' passes, and the views into a frame.

mod images;
mod inspection;
mod mistakes;
mod raster;
mod scene;
#[cfg(feature = "viewer")]
pub mod window;

use std::fs;
use std::process::Command;

use triptych::{Aov, Pass, Picture, Pipeline, Renderer, Scene, Settings};

use crate::support::{PIPELINES, Shell, project_path, settings, with_renderer};

/// Writes a pass file. Its block starts on line 2.
pub fn write_pass(shell: &Shell, name: &str, block: &str, code: &str) {
    fs::write(shell.path(name), format!("/* triptych\n{block}\n*/\n{code}\n")).unwrap();
}

/// Loads a pass. For Slang, GLSL's names of types are replaced.
fn pass(name: &str, block: &str, code: &str) -> Pass {
    let types = [("ivec", "int"), ("uvec", "uint"), ("vec", "float")]
        .into_iter()
        .filter(|_| name.ends_with(".slang"));
    let shell = Shell::new();
    write_pass(
        &shell,
        name,
        block,
        &types.fold(code.to_owned(), |code, (glsl, slang)| code.replace(glsl, slang)),
    );
    Pass::load(shell.path(name)).unwrap_or_else(|error| panic!("{error}"))
}

/// Copies the stored fog into a folder, and compiles its SPIR-V.
fn shell_with_fog() -> Shell {
    let shell = crate::cli::shell_with_tile();
    for name in ["fog.glsl", "fog.slang", "fog.toml", "fog.comp"] {
        fs::copy(project_path("tests/passes").join(name), shell.path(name)).unwrap();
    }
    assert!(
        Command::new("glslc")
            .args(["fog.comp", "-o", "fog.spv"])
            .current_dir(shell.path(""))
            .status()
            .unwrap()
            .success()
    );
    shell
}

fn small() -> Settings {
    let mut settings = settings([61, 35]);
    (settings.pipeline, settings.samples) = (Pipeline::Compute, Some(1));
    settings
}

fn pixels(picture: &Picture) -> Vec<[f32; 4]> {
    picture.floats().unwrap().as_chunks().0.to_vec()
}

fn render(
    renderer: &mut Renderer,
    scene: &Scene,
    settings: &Settings,
    passes: impl Into<Vec<Pass>>,
) -> Vec<[f32; 4]> {
    let mut settings = settings.clone();
    settings.passes = passes.into();
    pixels(&renderer.render(scene, &settings).unwrap_or_else(|error| panic!("{error}")))
}

#[test]
fn fog_in_each_language_equals_its_formula_after_each_pipeline() {
    let (shell, scene, mut settings) = (shell_with_fog(), Scene::built_in(), settings([61, 35]));
    let mut passes =
        ["fog.glsl", "fog.slang", "fog.spv"].map(|name| Pass::load(shell.path(name)).unwrap());
    passes.iter_mut().for_each(|pass| pass.set("density", &[0.25]).unwrap());
    with_renderer(&[], |renderer| {
        for pipeline in PIPELINES.into_iter().filter(|&pipeline| pipeline != Pipeline::Cpu) {
            settings.pipeline = pipeline;
            let plain = renderer.render_aovs(&scene, &settings, &[Aov::Color, Aov::Depth]).unwrap();
            assert!(plain[1].floats().unwrap().iter().any(|&depth| depth > 5.0));
            for fog in &passes {
                let found = render(renderer, &scene, &settings, [fog.clone()]);
                for ((found, color), depth) in
                    found.iter().zip(pixels(&plain[0])).zip(plain[1].floats().unwrap())
                {
                    let is_near = |channel: usize| {
                        (found[channel] - color[channel] * (-0.25 * depth).exp()).abs()
                            <= 1e-5 * color[channel]
                    };
                    assert!(
                        (0..3).all(is_near) && found[3] == color[3],
                        "{pipeline}, {fog:?}: {found:?} of {color:?}"
                    );
                }
            }
        }
    });
}

#[test]
fn every_example_changes_the_picture_and_a_pass_that_changes_nothing_does_not() {
    let (scene, mut settings) = (Scene::built_in(), settings([96, 54]));
    with_renderer(&[], |renderer| {
        let plain = renderer.render(&scene, &settings).unwrap().rgba8().to_vec();
        let mut changed = |pass| {
            settings.passes = vec![pass];
            renderer
                .render(&scene, &settings)
                .unwrap()
                .rgba8()
                .iter()
                .zip(&plain)
                .filter(|(a, b)| a != b)
                .count()
        };
        let examples = Vec::from_iter(
            fs::read_dir(project_path("assets/passes")).unwrap().map(|entry| entry.unwrap().path()),
        );
        assert_eq!(examples.len(), 8);
        for path in examples {
            assert!(changed(Pass::load(&path).unwrap()) > 100, "{}", path.display());
        }
        for at in ["linear", "display"] {
            let block = format!("at = \"{at}\"\nreads = [\"color\"]");
            assert_eq!(
                changed(pass(
                    "same.glsl",
                    &block,
                    "vec4 pass_main(ivec2 pixel) { return load_color(pixel); }"
                )),
                0
            );
        }
    });
}

#[test]
fn light_that_a_linear_pass_adds_shows_over_a_plain_background() {
    let shell = crate::cli::shell_with_tile();
    write_pass(
        &shell,
        "glow.glsl",
        "reads = [\"color\"]",
        "vec4 pass_main(ivec2 p) { return load_color(p) * vec4(1, 0, 1, 1) + vec4(0.25, 0, 0, 0); }",
    );
    shell.ok("render tile.glb --size 64x16 --pass glow.glsl --background #00ff00 --tonemap none -o a.png");
    assert_eq!(image::open(shell.path("a.png")).unwrap().into_rgb8()[(0, 0)].0, [137, 0, 0]);
}

#[test]
fn the_commands_take_passes_and_values() {
    let shell = shell_with_fog();
    let fogged = |flags: &str| {
        shell.ok(&format!("render tile.glb --size 16x16 {flags} -o a.npy"));
        pixels(&Picture::load(shell.path("a.npy")).unwrap())[8 * 16 + 8][0]
    };
    let (clear, once) = (fogged(""), fogged("--pass fog.glsl --set density=0.5"));
    let twice = fogged("--pass fog.glsl --pass fog.slang --set density=0.5");
    assert!(once < 0.5 * clear && (twice * clear / (once * once) - 1.0).abs() < 1e-4);
    assert_eq!(
        fogged("--pass fog.glsl --pass fog.glsl --set 1.density=0 --set 2.density=0.5"),
        once
    );

    let timed = shell
        .json("bench tile.glb --size 16x16 --repeat 1 --pipelines vertex --pass fog.glsl --json");
    assert!(timed["results"][0]["passes"]["fog"].is_number(), "{timed}");
    let graph = shell.json("graph tile.glb --pass fog.glsl --format json");
    let fog =
        graph["passes"].as_array().unwrap().iter().find(|pass| pass["name"] == "fog").unwrap();
    assert!(fog["culled"] == false && fog["barriers"].as_array().unwrap().len() == 3, "{fog}");
}
