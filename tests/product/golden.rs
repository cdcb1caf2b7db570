//! The built-in scene against stored pictures. They show only that nothing has changed.
//!
//! After a change that is meant: `TRIPTYCH_UPDATE_GOLDEN=1 ./dev test golden`, and look at them.

use triptych::{Aov, Background, Picture, Pipeline, Scene};

use crate::support::{every_way, in_project, looking, plain_built_in, settings, updates_golden};

#[test]
fn every_pipeline_and_fallback_matches_the_golden_pictures() {
    let mut close_up = looking([256, 192], [1.9, 0.45, 0.9], [-1.0, 0.6, -0.5], 70.0);
    close_up.background = Background::Sky;
    let (plain, layered) = (plain_built_in(), Scene::built_in());
    let shots = [
        ("courtyard", &plain, settings([384, 216]), Aov::Color),
        ("close-up", &plain, close_up.clone(), Aov::Color),
        ("normals", &plain, close_up, Aov::Normal),
        (
            "layers",
            &layered,
            looking([256, 96], [0.0, 1.0, 7.0], [-0.5, 0.2, 1.6], 18.0),
            Aov::Color,
        ),
    ];
    let mut updates = updates_golden();
    every_way(|way| {
        let is_cpu = way.pipeline == Pipeline::Cpu;
        for (name, scene, settings, aov) in shots.iter().filter(|it| !is_cpu || it.0 != "layers") {
            let golden = in_project(&format!("tests/golden/{name}.png"));
            let [picture] = way.render(scene, settings, [*aov]);
            if updates {
                picture.save(&golden).unwrap();
            }
            let difference = Picture::load(&golden).unwrap().diff(&picture).unwrap();
            if !difference.is_same() {
                let stem = format!("{}/{name}-{}", env!("CARGO_TARGET_TMPDIR"), way.pipeline);
                picture.save(format!("{stem}.png")).unwrap();
                difference.heatmap().save(format!("{stem}-difference.png")).unwrap();
                panic!(
                    "{}, {name}: {difference}\nsee {stem}.png and {stem}-difference.png",
                    way.name
                );
            }
        }
        // The first pipeline writes them, and the others must still match.
        updates = false;
    });
}
