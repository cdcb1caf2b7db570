//! A golden-image test, to copy into a project whose code makes geometry.
//!
//! ```sh
//! cargo test --example golden_test
//! ```
//!
//! After an intended change, run it with `TRIPTYCH_UPDATE_GOLDEN=1`, and inspect the image.

use triptych::Mesh;

/// The code under test.
pub fn pyramid() -> Mesh {
    let positions = [[0., 1.4, 0.], [-1., 0., 1.], [1., 0., 1.], [1., 0., -1.], [-1., 0., -1.]];
    let mut mesh = Mesh::new(positions, [[0, 1, 2], [0, 2, 3], [0, 3, 4], [0, 4, 1]]);
    mesh.base_color = [0.8, 0.4, 0.1];
    mesh
}

#[test]
fn the_pyramid_looks_as_it_did() -> triptych::Result<()> {
    use triptych::{Picture, Pipeline, Renderer, Scene, Settings};

    let mut settings = Settings::default();
    settings.size = [160, 120];
    // The CPU pipeline needs no driver, and gives the same bits on every machine.
    settings.pipeline = Pipeline::Cpu;
    let picture = Renderer::default().render(&Scene::from_meshes([pyramid()])?, &settings)?;

    let golden = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/golden_test.png");
    if std::env::var_os("TRIPTYCH_UPDATE_GOLDEN").is_some() {
        picture.save(golden)?;
    }
    let difference = picture.diff(&Picture::load(golden)?)?;
    if !difference.is_same() {
        let heatmap = std::env::temp_dir().join("pyramid-difference.png");
        difference.heatmap().save(&heatmap)?;
        panic!("{difference}; see {}", heatmap.display());
    }
    Ok(())
}
