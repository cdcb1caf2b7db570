//! Composes three models, moves one of them over 60 frames, and shows the progress.
//!
//! ```sh
//! cargo run --release --example compose -- FOLDER
//! ```

use std::f64::consts::TAU;

use glam::{DMat4, DQuat, DVec3};
use triptych::{Aov, Light, Mesh, Model, Renderer, Scene, Settings};

const FRAMES: u32 = 60;

fn main() -> triptych::Result<()> {
    let folder = std::env::args().nth(1).unwrap_or("frames".into());
    let asset = |name: &str| Model::load(format!("{}/assets/{name}", env!("CARGO_MANIFEST_DIR")));

    let mut scene = Scene::default();
    let cornell_box = scene.add(&asset("cornell.glb")?);
    let swatches = scene.add(&asset("swatches.glb")?);
    let gem = scene.add_mesh(octahedron())?;
    scene.set_transform(cornell_box, placed([-1.6, 0.01, 0.0], 0.3, 1.0))?;
    scene.set_transform(swatches, placed([1.6, 0.0, 0.0], -0.3, 0.25))?;
    scene.add_light(Light::directional([-1.0, -2.0, -2.0], [1.5; 3]))?;

    // A camera that framed the scene would follow its bounds, and so move with the gem.
    let mut settings = Settings::default();
    (settings.camera.eye, settings.camera.target) = (Some([0.0, 2.0, 6.5]), Some([0.0, 0.6, 0.0]));
    settings.size = [640, 360];

    let mut renderer = Renderer::default();
    for frame in 0..FRAMES {
        let angle = TAU * f64::from(frame) / f64::from(FRAMES);
        scene
            .set_transform(gem, placed([2.0 * angle.sin(), 0.6, 2.0 * angle.cos()], angle, 0.4))?;
        let mut session = renderer.session(&scene, &settings, &[Aov::Color])?;
        while session.step()? {
            let done = (f64::from(frame) + session.progress()) / f64::from(FRAMES);
            eprint!("\r{:3.0} %", 100.0 * done);
        }
        session.finish()?[0].save(format!("{folder}/{frame:04}.png"))?;
    }
    eprintln!(": {FRAMES} frames are in {folder}");
    renderer.close()
}

/// The matrix that scales, then turns about +Y by `angle` radians, and then moves to `position`.
fn placed(position: [f64; 3], angle: f64, scale: f64) -> [[f64; 4]; 4] {
    let (scale, rotation) = (DVec3::splat(scale), DQuat::from_rotation_y(angle));
    DMat4::from_scale_rotation_translation(scale, rotation, position.into()).to_cols_array_2d()
}

fn octahedron() -> Mesh {
    let corners =
        [[1., 0., 0.], [0., 0., -1.], [-1., 0., 0.], [0., 0., 1.], [0., 1., 0.], [0., -1., 0.]];
    let faces = (0..4).flat_map(|side| [[side, (side + 1) % 4, 4], [(side + 1) % 4, side, 5]]);
    let mut mesh = Mesh::new(corners, Vec::from_iter(faces));
    (mesh.base_color, mesh.metallic, mesh.roughness) = ([1.0, 0.7, 0.2], 1.0, 0.3);
    mesh
}
