//! Hybrid lighting, against the path tracer.

use glam::DVec3;
use serde_json::json;
use triptych::{Lighting, Sky};

use crate::errors::assert_rejected;
use crate::lighting::{assert_near, environment_map, material};
use crate::materials::matte;
use crate::paths::{colors, mean, path_traced};
use crate::support::{Geometry, Model, Shell, each_shading_backend, look_at};

/// A matte block over a floor, under a point light.
fn block_over(floor: serde_json::Value) -> Model {
    let mut model = Model::of(&Geometry::floor(4.0), floor);
    model.place(&Geometry::cube(0.5).transformed(|[x, y, z]| [x, y + 1.0, z]), matte(0.8));
    model.light(json!({"type": "point", "intensity": 30}), json!({"translation": [2, 4, 3]}));
    model
}

#[test]
fn hybrid_shadows_match_the_path_tracer_on_every_pipeline_with_rt_or_ray_queries() {
    let shell = Shell::new();
    block_over(matte(0.6)).save(&shell.path("block.glb"));
    let render = |flags: &str, name: &str| {
        let view = "block.glb --size 96x72 --eye -3,4,2 --target 0,0,-0.5 --env none --samples 4";
        shell.run(&format!("render {view} {flags} -o {name}.png"))
    };
    render("--lighting path --bounces 1", "path");
    render("--lighting direct", "direct");
    assert_eq!(shell.run("diff path.png direct.png").status, 1);
    for flags in ["compute --disable query", "vertex --disable rt", "mesh", "rt", "query", "cpu"] {
        let run = render(&format!("--lighting hybrid --pipeline {flags}"), "hybrid");
        assert_eq!(run.status, 0, "{flags}: {}", run.stderr);
        shell.ok("diff path.png hybrid.png");
    }
    // No shader accesses this frame's visibility buffer.
    let stderr = render("--lighting hybrid --pipeline cpu --aov triangle", "ids").stderr;
    assert_eq!(stderr, "warning: --lighting shows only in --aov color\n");
    let run = render("--lighting hybrid --disable rt,query", "none");
    assert_rejected(&run, "no rays", &["--lighting", "--disable"]);
}

#[test]
fn hybrid_reflections_match_the_path_tracer() {
    let scene = block_over(material(0.9, 1.0, 0.0)).scene();
    each_shading_backend(|backend| {
        // The block is out of sight, but for its reflection.
        let mut settings =
            path_traced(look_at([48, 48], [2.0, 1.5, 4.0], [0.0, -1.0, 0.0], 20.0), 4, &Sky::None);
        let path = colors(backend, &scene, &settings);
        settings.lighting = Lighting::Hybrid;
        let hybrid = colors(backend, &scene, &settings);
        let errors: Vec<_> = path.iter().zip(hybrid).map(|(a, b)| (a - b).abs()).collect();
        assert!(
            mean(&path).x > 0.02 && mean(&errors).x < 0.01 * mean(&path).x,
            "{}",
            mean(&errors)
        );
    });
}

#[test]
fn ambient_occlusion_halves_the_light_in_a_corner() {
    let (_file, white) = environment_map(|_| DVec3::ONE);
    let mut model = Model::of(&Geometry::floor(50.0), matte(1.0));
    model.place(&Geometry::rectangle([-50.0, -50.0], [50.0, 0.0]), matte(0.0));
    each_shading_backend(|backend| {
        let mut settings =
            path_traced(look_at([16, 16], [0.0, 1.0, 1.0], [0.0, 0.0, 0.01], 0.1), 64, &white);
        settings.lighting = Lighting::Hybrid;
        // The black wall occludes half of the environment.
        assert_near(mean(&colors(backend, &model.scene(), &settings)).x, 0.5, "corner");
    });
}
