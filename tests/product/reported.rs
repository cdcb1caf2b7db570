//! Regression tests of the files in `tests/reported/`, and of back-to-back duplicate faces.

use serde_json::{Value, json};
use triptych::{Aov, Picture, Scene};

use crate::support::{Geometry, Model, Run, Shell, each_backend, pixel_grid, project_path};

fn meets_expectation(expectation: &Value, picture: &Picture) -> bool {
    const CENTRE: usize = 32 * 64 + 32;
    if let Some(limit) = expectation["png_centre_darkest_below"].as_u64() {
        return picture.rgba8()[CENTRE][..3].iter().any(|&level| u64::from(level) < limit);
    }
    let pixels: Vec<_> = picture.floats().unwrap().chunks(picture.aov().channels()).collect();
    let matches = |pixel: &[f32], expected: &Value| {
        let errors = pixel
            .iter()
            .enumerate()
            .map(|(n, &value)| f64::from(value) - expected[n].as_f64().unwrap());
        errors.map(f64::abs).all(|error| error <= expectation["tolerance"].as_f64().unwrap())
    };
    match (expectation.get("centre"), expectation.get("everywhere")) {
        (Some(expected), _) => matches(pixels[CENTRE], expected),
        (_, Some(expected)) => {
            let covered = pixels.iter().filter(|pixel| pixel.iter().any(|&value| value != 0.0));
            100 * covered.clone().filter(|pixel| matches(pixel, expected)).count()
                > 99 * covered.count()
        }
        _ => {
            let coverage = pixels.iter().map(|pixel| f64::from(pixel[3])).sum::<f64>() / 4096.0;
            coverage > expectation["coverage_above"].as_f64().unwrap()
        }
    }
}

#[test]
fn every_reported_file_renders_its_expected_values() {
    let (shell, folder) = (Shell::new(), project_path("tests/reported"));
    let cases: Value =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    for (name, case) in cases.as_object().unwrap() {
        let expectations = case["facts"].as_array().unwrap().iter();
        for (expectation, pipeline) in
            expectations.flat_map(|expectation| [(expectation, "cpu"), (expectation, "compute")])
        {
            let is_png = expectation.get("png_centre_darkest_below").is_some();
            let output = shell.path(if is_png { "out.png" } else { "out.npy" });
            let line = format!("render --size 64x64 --pipeline {pipeline}");
            let mut command =
                if pipeline == "cpu" { shell.plain(&line) } else { shell.command(&line) };
            command
                .current_dir(&folder)
                .arg(case["model"].as_str().unwrap())
                .arg("-o")
                .arg(&output);
            command.args(
                expectation["flags"].as_array().unwrap().iter().map(|flag| flag.as_str().unwrap()),
            );
            let Run { status, stderr, .. } = Run::of(&mut command);
            assert_eq!(status, 0, "{name} on {pipeline}: {stderr}");
            let mut warnings = stderr.lines().filter(|line| line.starts_with("warning"));
            assert!(
                expectation["no_warning"] != true || warnings.next().is_none(),
                "{name}: {stderr}"
            );
            let accepted_warning =
                expectation["or_warning"].as_str().map(|text| text.trim_matches('.'));
            assert!(
                accepted_warning.is_some_and(|text| warnings.any(|line| line.contains(text)))
                    || meets_expectation(expectation, &Picture::load(output).unwrap()),
                "{name} on {pipeline}: {expectation} does not hold\n{stderr}"
            );
        }
    }
}

/// Five cells of 8×8 pixels in a row, red in front. All but the first have a blue back: a triangle
/// at a time, a quad with the other diagonal, a pentagon, and from copies of the points in another
/// object.
const SHEETS: &str = "mtllib sheets.mtl
v 0 -8 0\nv 8 -8 0\nv 16 -8 0\nv 24 -8 0\nv 32 -8 0\nv 40 -8 0
v 0 0 0\nv 8 0 0\nv 16 0 0\nv 24 0 0\nv 32 0 0\nv 40 0 0\nv 28 3 0
v 32 -8 -0\nv 40 -8 -0\nv 40 0 -0\nv 32 0 -0
usemtl red\nf 1 2 8 7\nf 2 3 9\nf 3 4 10 9\nf 4 5 11 13 10\nf 5 6 12 11\nf 2 9 8
usemtl blue\nf 9 3 2\nf 9 10 4 3\nf 13 11 5 4 10\nf 2 8 9\no other\nf 17 16 15\nf 17 15 14\n";

#[test]
fn back_to_back_obj_faces_each_show_from_their_front_and_keep_their_ids() {
    let shell = Shell::new();
    std::fs::write(shell.path("sheets.obj"), SHEETS).unwrap();
    std::fs::write(shell.path("sheets.mtl"), "newmtl red\nKd 1 0 0\nnewmtl blue\nKd 0 0 1")
        .unwrap();
    let instances = &shell.json("info sheets.obj --json")["instances"];
    let counts = instances
        .as_array()
        .unwrap()
        .iter()
        .map(|instance| instance["triangles"].as_u64().unwrap());
    assert_eq!(counts.collect::<Vec<_>>(), [11, 7, 2]);

    let (scene, front) = (Scene::load(shell.path("sheets.obj")).unwrap(), pixel_grid([40, 8]));
    let mut back = front.clone();
    back.camera.eye = Some([20.0, -4.0, -4.0]);
    each_backend(|backend| {
        let aovs = [Aov::BaseColor, Aov::Instance, Aov::Triangle];
        let [colors, instances, triangles] = backend.render(&scene, &front, aovs);
        assert!(
            colors.floats().unwrap().chunks(3).all(|color| color == [1.0, 0.0, 0.0]),
            "{}",
            backend.name
        );
        assert!(instances.ids().unwrap().iter().all(|&instance| instance == 0), "{}", backend.name);
        let top_left_corners = [0, 8, 16, 32].map(|x| triangles.ids().unwrap()[x]);
        assert_eq!(top_left_corners, [1, 10, 4, 9], "{}", backend.name);
        for (pixel, instance) in backend.ids(&scene, &back, Aov::Instance).into_iter().enumerate() {
            assert_eq!(instance, [2, 1, 1, 1, 0][pixel % 40 / 8], "{}, {pixel}", backend.name);
        }
    });
}

#[test]
fn back_to_back_gltf_meshes_show_the_front_facing_one() {
    let front = Geometry::rectangle([0.0, 0.0], [8.0, 8.0]);
    let back = Geometry { triangles: vec![[3, 2, 1], [3, 1, 0]], ..front.clone() };
    let scenes = [true, false].map(|is_double_sided| {
        let mut model = Model::of(&back, json!({ "doubleSided": true }));
        model.place(&front, json!({ "doubleSided": is_double_sided }));
        model.scene()
    });
    each_backend(|backend| {
        for scene in &scenes {
            assert_eq!(backend.ids(scene, &pixel_grid([8, 8]), Aov::Instance), [1; 64]);
        }
    });
}
