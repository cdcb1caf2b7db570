//! Golden-image tests of the built-in scene. They detect change, and do not prove correctness.
//!
//! After an intended change, run `TRIPTYCH_UPDATE_GOLDEN=1 ./dev test golden` and view the images.

use triptych::{Aov, Background, Picture, Scene};

use crate::support::{each_backend, look_at, project_path, settings, updates_golden};

#[test]
fn every_pipeline_and_fallback_matches_the_golden_images() {
    let mut close_up = look_at([256, 192], [1.9, 0.45, 0.9], [-1.0, 0.6, -0.5], 70.0);
    close_up.background = Background::Sky;
    let scene = Scene::built_in();
    let cases = [
        ("courtyard", settings([384, 216]), Aov::Color),
        ("close-up", close_up.clone(), Aov::Color),
        ("normals", close_up, Aov::Normal),
        ("layers", look_at([256, 96], [0.0, 1.0, 7.0], [-0.5, 0.2, 1.6], 18.0), Aov::Color),
    ];
    let mut updates = updates_golden();
    each_backend(|backend| {
        for (name, settings, aov) in &cases {
            let golden = project_path(&format!("tests/golden/{name}.png"));
            let [picture] = backend.render(&scene, settings, [*aov]);
            if updates {
                picture.save(&golden).unwrap();
            }
            let difference = Picture::load(&golden).unwrap().diff(&picture).unwrap();
            if !difference.is_same() {
                let stem = format!("{}/{name}-{}", env!("CARGO_TARGET_TMPDIR"), backend.pipeline);
                picture.save(format!("{stem}.png")).unwrap();
                difference.heatmap().save(format!("{stem}-difference.png")).unwrap();
                panic!(
                    "{}, {name}: {difference}\nsee {stem}.png and {stem}-difference.png",
                    backend.name
                );
            }
        }
        // Only the first pipeline writes the golden images, and the others must still match.
        updates = false;
    });
}
