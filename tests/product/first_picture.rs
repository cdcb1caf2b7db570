//! Auto-exposure, tight framing, and the warnings for a blank or badly exposed image.

use serde_json::{Value, json};
use triptych::{Aov, Lighting, Picture, Sky};

use crate::batches::shell_with_models;
use crate::errors::assert_rejected;
use crate::materials::with_extension;
use crate::support::{Geometry, Model, Run, Shell, each_shading_backend, on_device, settings};

fn emissive(radiance: f64) -> Value {
    let black = json!({ "baseColorFactor": [0, 0, 0, 1] });
    let material = json!({ "pbrMetallicRoughness": black, "emissiveFactor": [1, 1, 1] });
    with_extension(material, "emissive_strength", json!({ "emissiveStrength": radiance }))
}

/// Renders `model` on the CPU and on the device, checks that their warnings match, and returns
/// them.
fn warnings(model: &Model, flags: &str) -> Vec<String> {
    let shell = Shell::new();
    model.save(&shell.path("m.glb"));
    let line = format!("render m.glb --size 48x32 {flags}");
    let runs = [Run::of(&mut shell.plain(&format!("{line} --pipeline cpu"))), shell.run(&line)];
    let [cpu, device] = runs.map(|Run { status, stderr, .. }| {
        assert_eq!(status, 0, "{stderr}");
        Vec::from_iter(stderr.lines().filter(|line| line.starts_with("warning")).map(String::from))
    });
    assert_eq!(cpu, device, "{flags}");
    cpu
}

#[track_caller]
fn assert_warned(model: &Model, flags: &str, words: &[&str]) {
    let warnings = warnings(model, flags);
    let [warning] = &warnings[..] else { panic!("{flags}: {warnings:?}") };
    assert!(words.iter().all(|word| warning.contains(word)), "{flags}: {warning}");
}

#[test]
fn auto_exposure_maps_covered_pixels_to_the_key_value_however_few_they_are() {
    let mut settings = settings([400, 300]);
    settings.sky = Sky::None;
    let scene = |stops: f64| Model::of(&Geometry::cube(1.0), emissive(0.25 / stops.exp2())).scene();
    each_shading_backend(|backend| {
        for (stops, eye) in [(-9.0, None), (6.5, None), (3.0, Some([0.0, 0.0, 300.0]))] {
            (settings.pipeline, settings.camera.eye) = (backend.pipeline, eye);
            assert_eq!(backend.renderer.meter(&scene(stops), &settings).unwrap(), stops as f32);
        }
    });
    (settings.lighting, settings.camera.eye) = (Lighting::Path, None);
    on_device(|backend| {
        settings.pipeline = backend.pipeline;
        assert_eq!(backend.renderer.meter(&scene(2.0), &settings).unwrap(), 2.0);
    });
}

#[test]
fn a_sequence_has_one_exposure_whichever_of_its_frames_are_rendered() {
    let shell = Shell::new();
    let mut model = Model::of(&Geometry::cube(1.0), json!({}));
    model.light(json!({ "type": "point", "intensity": 5e4 }), json!({ "translation": [3, 2, 4] }));
    model.save(&shell.path("m.glb"));
    let render = |flags: &str| {
        let line = format!("render m.glb --size 32x32 --turntable 12 --json {flags}");
        let run = Run::of(&mut shell.plain(&line));
        (
            serde_json::from_str::<Value>(&run.stdout).unwrap()["models"][0]["exposure"].clone(),
            run.stderr,
        )
    };
    let (stops, stderr) = render("--exposure auto -o all/{frame}.png");
    assert!(stops.as_f64().unwrap() < -5.0);
    assert_eq!(stderr.matches(&format!("{:+.1} stops", stops.as_f64().unwrap())).count(), 1);
    assert_eq!(render("--exposure auto --frames 6 -o part.png").0, stops);
    render(&format!("--exposure {stops} --frames 6 -o given.png"));
    let [all, part, given] = ["all/0006.png", "part.png", "given.png"]
        .map(|name| std::fs::read(shell.path(name)).unwrap());
    assert!(all == part && all == given);
}

#[test]
fn overexposure_and_underexposure_warn_only_where_exposure_applies() {
    let cube = |radiance| Model::of(&Geometry::cube(1.0), emissive(radiance));
    for flags in [
        "",
        "--samples 1",
        "--samples 1 --background env",
        "--background white --tonemap aces --samples 1",
    ] {
        let flags = format!("--env none -o a.png {flags}");
        assert_warned(&cube(50.0), &flags, &["washed out", "--exposure auto"]);
        assert_warned(&cube(0.004), &flags, &["nearly black", "--exposure auto"]);
        assert_eq!(warnings(&cube(1.0), &flags), [""; 0]);
    }
    assert_warned(&cube(0.0), "--env none --background black --samples 1 -o a.png", &["no light"]);
    assert_warned(&cube(1.0), "--exposure 6 --turntable 3 -o {frame}.png", &["washed out"]);
    for flags in
        ["-o a.exr", "--exposure auto -o a.png", "--exposure -7 -o a.png", "--aov depth -o a.png"]
    {
        assert_eq!(warnings(&cube(50.0), flags), [""; 0], "{flags}");
    }
}

#[test]
fn blank_image_warns_with_its_cause() {
    let floor = |material| Model::of(&Geometry::floor(1.0), material);
    let clear = |mode| json!({ "alphaMode": mode, "pbrMetallicRoughness": { "baseColorFactor": [1, 1, 1, 0] } });
    let mut mirrored = floor(json!({}));
    mirrored.document["nodes"][0]["scale"] = json!([1, -1, 1]);
    let inside = Model::of(&Geometry::cube(1.0), json!({}));
    for (model, flags, cause) in [
        (&floor(json!({})), "--eye 0,1,3 --target 0,2,6 -o a.png", "looks away"),
        (
            &floor(json!({})),
            "--eye 0,1,3 --target 9,1,3 --ortho --fov 5 --aov uv -o a.npy",
            "looks away",
        ),
        (&floor(json!({})), "--elevation -30 --samples 1 -o a.png", "back faces"),
        (&mirrored, "--aov triangle -o a.npy", "back faces"),
        (&inside, "--eye 0.1,0,0 --background env -o a.png", "back faces"),
        (&floor(clear("BLEND")), "-o a.png", "transparent"),
        (&floor(clear("MASK")), "--aov depth -o a.exr", "transparent"),
        (&floor(json!({})), "--eye 0,9000,9000 -o a.png", "too small"),
    ] {
        assert_warned(model, flags, &["blank", cause]);
    }
    assert_eq!(warnings(&inside, "--aov uv -o a.npy"), [""; 0]);
}

/// The empty margins of all the pictures together, as fractions: left, right, top and bottom.
fn margins(pictures: &[Picture]) -> [f64; 4] {
    let (width, height) = (pictures[0].width() as usize, pictures[0].height() as usize);
    let covered = pictures
        .iter()
        .flat_map(|picture| picture.ids().unwrap().iter().enumerate())
        .filter(|entry| *entry.1 >= 0);
    let min_margins = covered.fold([usize::MAX; 4], |min_margins, (pixel, _)| {
        let (x, y) = (pixel % width, pixel / width);
        let distances = [x, width - 1 - x, y, height - 1 - y];
        std::array::from_fn(|side| min_margins[side].min(distances[side]))
    });
    std::array::from_fn(|side| min_margins[side] as f64 / [width, height][side / 2] as f64)
}

#[track_caller]
fn assert_framed([left, right, top, bottom]: [f64; 4], margin: f64, what: &str) {
    let errors = [left - right, top - bottom, left.min(top) - margin];
    assert!(
        errors.iter().all(|error| error.abs() < 0.006),
        "{what}: {left} {right} {top} {bottom}"
    );
}

#[test]
fn a_margin_centres_the_projected_vertices_and_is_met_on_the_tighter_axis() {
    let mut model = Model::of(&Geometry::sphere(), json!({}));
    let cube = model.mesh(&Geometry::cube(0.4), json!({}));
    for place in [[3.0, 1.0, 2.0], [-1.0, 0.5, -4.0]] {
        model.add("nodes", json!({ "mesh": cube, "translation": place, "rotation": [1, 2, 0, 5] }));
    }
    let scene = model.scene();
    each_shading_backend(|backend| {
        for (size, fov, ortho, margin) in [
            ([600, 400], 45.0, false, 5.0),
            ([900, 300], 100.0, false, 20.0),
            ([400, 600], 45.0, true, 0.0),
        ] {
            let mut settings = settings(size);
            let camera = &mut settings.camera;
            (camera.fov, camera.ortho, camera.margin) = (Some(fov), ortho, Some(margin));
            let pictures = backend.render(&scene, &settings, [Aov::Instance]);
            assert_framed(margins(&pictures), margin / 100.0, &format!("{size:?}"));
        }
    });
}

#[test]
fn margin_preserves_the_view_direction() {
    // From 20° up, a cube's top is a sliver that a camera which slid down would lose.
    let (scene, mut settings) =
        (Model::of(&Geometry::cube(1.0), json!({})).scene(), settings([200, 150]));
    settings.camera.margin = Some(5.0);
    each_shading_backend(|backend| {
        let normals = backend.floats(&scene, &settings, Aov::Normal);
        assert!(normals.chunks(3).filter(|normal| normal[1] > 0.99).count() > 300);
    });
}

#[test]
fn a_sequence_meets_its_margin_with_one_steady_camera() {
    let shell = shell_with_models();
    Model::of(&Geometry::cube(1.0), json!({})).save(&shell.path("cube.glb"));
    for flags in ["arm.glb --fps 3", "cube.glb --turntable 6", "cube.glb --turntable 6 --ortho"] {
        let picture = "--margin 10 --size 600x600 --aov instance --pipeline cpu -o {frame}.npy";
        assert_eq!(Run::of(&mut shell.plain(&format!("render {flags} {picture}"))).status, 0);
        let frames =
            (0..6).map(|frame| Picture::load(shell.path(&format!("000{frame}.npy"))).unwrap());
        assert_framed(margins(&frames.collect::<Vec<_>>()), 0.1, flags);
    }
    for (flags, cause) in [("--margin 50", "49"), ("--margin 5 --eye 1,2,3", "--eye")] {
        assert_rejected(
            &shell.run(&format!("render {flags} -o a.png")),
            flags,
            &["--margin", cause],
        );
    }
}
