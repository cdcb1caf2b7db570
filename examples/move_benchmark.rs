//! Times a frame in which 100 of 10,000 instances move, against one in which none does.
//!
//! ```sh
//! cargo run --release --example move_benchmark -- [MODEL] [PIPELINE,...]
//! ```
//!
//! The two kinds of frame alternate, so that a drift in the machine's speed falls on both. A moving
//! frame's time includes the edits. Without a model, each instance is a sphere of 288 triangles.

use std::f32::consts::PI;
use std::time::Instant;

use glam::{DMat4, DQuat, DVec3};
use triptych::{ColorOutput, Mesh, Model, Renderer, Scene, Settings};

const SIDE: usize = 100;
const MOVING: usize = 100;
const WARM_UP_PAIRS: usize = 3;
const TIMED_PAIRS: usize = 41;

fn main() -> triptych::Result<()> {
    let (models, lists): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word.contains('.'));
    let model = models.first().map_or_else(|| Model::from_mesh(sphere()), Model::load)?;
    let [min, max] = Scene::from(model.clone()).bounds().map(DVec3::from);
    let matrix = |index: usize, time: f64| {
        let position = DVec3::new((index % SIDE) as f64, 1.0 + time.sin(), (index / SIDE) as f64);
        let scale = DVec3::splat(0.8 / (max - min).max_element());
        DMat4::from_scale_rotation_translation(scale, DQuat::from_rotation_y(time), position)
            .to_cols_array_2d()
    };
    let mut scene = Scene::default();
    let objects: Vec<_> = (0..SIDE * SIDE).map(|_| scene.add(&model)).collect();
    for (index, &object) in objects.iter().enumerate() {
        scene.set_transform(object, matrix(index, 0.0))?;
    }

    let (mut renderer, mut settings) = (Renderer::default(), Settings::default());
    (settings.camera.eye, settings.camera.target) =
        (Some([50.0, 60.0, 150.0]), Some([50.0, 0.0, 55.0]));
    (settings.samples, settings.color_output) = (Some(1), ColorOutput::Rgba8);
    println!("pipeline  still frame  moving frame  extra");
    for pipeline in lists.first().map_or("cpu,compute", String::as_str).split(',') {
        settings.pipeline = pipeline.parse()?;
        let mut times = [Vec::new(), Vec::new()];
        for pair in 0..WARM_UP_PAIRS + TIMED_PAIRS {
            for (times, moving) in times.iter_mut().zip([0, MOVING]) {
                let start = Instant::now();
                // A stride of 101 spreads the moving instances over the grid's diagonal.
                for index in (0..moving).map(|number| number * (SIDE + 1)) {
                    scene.set_transform(objects[index], matrix(index, 0.1 * (pair + 1) as f64))?;
                }
                renderer.render(&scene, &settings)?;
                times.extend((pair >= WARM_UP_PAIRS).then(|| start.elapsed().as_secs_f64() * 1e3));
            }
        }
        let [still, moving] =
            times.map(|mut times| *times.select_nth_unstable_by(TIMED_PAIRS / 2, f64::total_cmp).1);
        println!(
            "{pipeline:8} {still:9.2} ms {moving:10.2} ms {:+5.1} %",
            100.0 * (moving / still - 1.0)
        );
    }
    renderer.close()
}

fn sphere() -> Mesh {
    const STEPS: u32 = 12;
    let point = |index: u32| {
        let [polar, azimuth] =
            [index / STEPS, 2 * (index % STEPS)].map(|step| PI * step as f32 / STEPS as f32);
        [polar.sin() * azimuth.sin(), polar.cos(), polar.sin() * azimuth.cos()]
    };
    let quad = |corner: u32| {
        let next = corner - corner % STEPS + (corner + 1) % STEPS;
        [[corner, corner + STEPS, next], [next, corner + STEPS, next + STEPS]]
    };
    let mut mesh = Mesh::new(
        Vec::from_iter((0..STEPS * (STEPS + 1)).map(point)),
        Vec::from_iter((0..STEPS * STEPS).flat_map(quad)),
    );
    (mesh.normals, mesh.double_sided) = (mesh.positions.clone(), false);
    mesh
}
