//! Animation, skinning and morph targets, against static models that are posed analytically.

use serde_json::{Value, json};
use triptych::{Aov, Scene};

#[cfg(feature = "viewer")]
use crate::support::Viewer;
use crate::support::{Geometry, Model, Shell, each_backend, each_shading_backend, look_at};

const CELLS: u32 = 16;
/// How far the elbow turns about +Y in the animation's two seconds, in radians.
const ELBOW_ANGLE: f32 = 2.8;

/// A vertex of the sheet in the rest pose. The sheet faces -Z, so its clusters (meshlets) are
/// back-facing until the elbow turns.
fn rest_position(column: u32, row: u32) -> [f32; 3] {
    [2.0 - 2.0 * column as f32 / CELLS as f32, 0.5 - row as f32 / CELLS as f32, 0.0]
}

fn morph_delta([x, y, _]: [f32; 3]) -> [f32; 3] {
    [0.0, 0.2 * x * y, 0.3 * y * y]
}

/// A vertex's skin weight for the elbow joint. The shoulder has the remainder.
fn elbow_weight(x: f32) -> f32 {
    (4.0 * x - 1.0).clamp(0.0, 1.0)
}

fn rotate_y([x, y, z]: [f32; 3], angle: f32) -> [f32; 3] {
    [x * angle.cos() + z * angle.sin(), y, z * angle.cos() - x * angle.sin()]
}

pub fn float_accessor(model: &mut Model, kind: &str, count: usize, values: &[f32]) -> usize {
    model.accessor(5126, kind, count, bytemuck::cast_slice(values))
}

/// Adds a channel and its sampler to the first animation.
pub fn add_channel(
    model: &mut Model,
    node: usize,
    path: &str,
    interpolation: &str,
    times: &[f32],
    values: &[f32],
) {
    let (kind, width) = match path {
        "rotation" => ("VEC4", 4),
        "weights" => ("SCALAR", 1),
        _ => ("VEC3", 3),
    };
    let input = float_accessor(model, "SCALAR", times.len(), times);
    let output = float_accessor(model, kind, values.len() / width, values);
    if model.document["animations"].is_null() {
        model.add("animations", json!({ "name": "wave", "samplers": [], "channels": [] }));
    }
    let animation = &mut model.document["animations"][0];
    let sampler = animation["samplers"].as_array().unwrap().len();
    let mut push = |list: &str, item: Value| animation[list].as_array_mut().unwrap().push(item);
    push("samplers", json!({ "input": input, "output": output, "interpolation": interpolation }));
    push("channels", json!({ "sampler": sampler, "target": { "node": node, "path": path } }));
}

fn tile() -> Geometry {
    Geometry::quad([[-0.3, -0.3, 0.0], [0.3, -0.3, 0.0], [0.3, 0.3, 0.0], [-0.3, 0.3, 0.0]])
}

fn backdrop() -> Geometry {
    Geometry::quad([[-3.0, -2.0, -3.0], [1.0, -2.0, -3.0], [1.0, 0.0, -3.0], [-3.0, 0.0, -3.0]])
}

/// A model of a tile that is hidden at rest, a static backdrop, and a morphed, skinned sheet.
pub fn arm() -> Model {
    let mut model = Model::new();
    let tile = model.mesh(&tile(), json!({}));
    model.add("nodes", json!({ "mesh": tile, "translation": [-1, 1, 0], "scale": [0, 0, 0] }));
    model.place(&backdrop(), json!({}));

    let sheet = Geometry::grid([CELLS; 2], rest_position);
    let (points, count) = (sheet.positions.clone(), sheet.positions.len());
    let weights = points
        .iter()
        .flat_map(|p| [1.0 - elbow_weight(p[0]), elbow_weight(p[0]), 0.0, 0.0])
        .collect();
    let sheet = sheet.with("WEIGHTS_0", weights).with("NORMAL", [0.0, 0.0, -1.0].repeat(count));
    let mesh = model.mesh(&sheet, json!({}));
    let joints = model.accessor(5121, "VEC4", count, &[0, 1, 200, 0].repeat(count));
    let position_deltas: Vec<_> = points.iter().copied().flat_map(morph_delta).collect();
    let position_deltas = float_accessor(&mut model, "VEC3", count, &position_deltas);
    let normal_deltas = float_accessor(&mut model, "VEC3", count, &[0.0, 0.5, 0.0].repeat(count));
    let primitive = &mut model.document["meshes"][mesh]["primitives"][0];
    primitive["attributes"]["JOINTS_0"] = json!(joints);
    primitive["targets"] = json!([{ "POSITION": position_deltas, "NORMAL": normal_deltas }]);
    // glTF ignores the transform of a skinned mesh's own node.
    let sheet = model.add("nodes", json!({ "mesh": mesh, "skin": 0, "translation": [9, 9, 9] }));
    let elbow = model.add("nodes", json!({ "translation": [0.5, 0, 0] }));
    let shoulder = model.add("nodes", json!({ "children": [elbow] }));
    let inverse_bind = |x: f32| [1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1., 0., -x, 0., 0., 1.];
    let matrices = float_accessor(
        &mut model,
        "MAT4",
        2,
        [inverse_bind(0.0), inverse_bind(0.5)].as_flattened(),
    );
    model.add("skins", json!({ "joints": [shoulder, elbow], "inverseBindMatrices": matrices }));

    // The second quaternion is negated, which is the same rotation: slerp must take the short arc.
    let (sine, cosine) = (ELBOW_ANGLE / 2.0).sin_cos();
    let rotations = [0.0, 0.0, 0.0, 1.0, 0.0, -sine, 0.0, -cosine];
    add_channel(&mut model, elbow, "rotation", "LINEAR", &[0.0, 2.0], &rotations);
    add_channel(&mut model, sheet, "weights", "LINEAR", &[0.5, 1.5], &[0.0, 2.0]);
    // y = t³/8 - t/4, whose slopes at the keys are -1/4 and 5/4.
    let rise = [9.0, 0.0, -0.25, 1.25, 0.5, 9.0].map(|y| [0.0, y, 0.0]);
    add_channel(
        &mut model,
        shoulder,
        "translation",
        "CUBICSPLINE",
        &[0.0, 2.0],
        rise.as_flattened(),
    );
    let scales = [0.0, 0.0, 0.0, 2.0, 1.0, 0.0, 1.0, 2.0, 1.0];
    add_channel(&mut model, 0, "scale", "STEP", &[0.0, 1.1, 1.7], &scales);
    model
}

/// The sheet of [`arm`] at a time of its animation, in closed form.
pub fn posed_sheet(t: f32) -> Geometry {
    let (angle, rise, weight) =
        (ELBOW_ANGLE * t / 2.0, t * t * t / 8.0 - t / 4.0, (2.0 * t - 1.0).clamp(0.0, 2.0));
    let mix =
        |a: [f32; 3], b: [f32; 3], factor: f32| [0, 1, 2].map(|i| a[i] + (b[i] - a[i]) * factor);
    let sheet = Geometry::grid([CELLS; 2], |column, row| {
        let point = rest_position(column, row);
        let [x, y, z] = [0, 1, 2].map(|i| point[i] + weight * morph_delta(point)[i]);
        let bent = rotate_y([x - 0.5, y, z], angle);
        let [x, y, z] = mix([x, y, z], [bent[0] + 0.5, y, bent[2]], elbow_weight(point[0]));
        [x, y + rise, z]
    });
    // A linear blend of two rotations about Y is a rotation that also shrinks X and Z.
    let normal = |vertex: u32| {
        let factor = elbow_weight(rest_position(vertex % (CELLS + 1), 0)[0]);
        let [x, _, z] = mix([0.0, 0.0, -1.0], rotate_y([0.0, 0.0, -1.0], angle), factor);
        [x, 0.5 * weight * (x * x + z * z), z]
    };
    let normals = (0..sheet.positions.len() as u32).flat_map(normal).collect();

    sheet.with("NORMAL", normals)
}

fn static_arm(time: f32) -> Scene {
    let t = time.clamp(0.0, 2.0);
    let mut model = Model::new();
    let mut tile = tile();
    let [width, height] =
        [[0.0, 0.0], [2.0, 1.0], [1.0, 2.0]][usize::from(t >= 1.1) + usize::from(t >= 1.7)];
    tile.positions.iter_mut().for_each(|p| *p = [p[0] * width - 1.0, p[1] * height + 1.0, 0.0]);
    model.place(&tile, json!({}));
    model.place(&backdrop(), json!({}));
    model.place(&posed_sheet(t), json!({}));
    model.scene()
}

#[test]
fn every_pipeline_follows_node_animation_skinning_and_morph_targets() {
    const AOVS: [Aov; 3] = [Aov::Instance, Aov::Depth, Aov::Normal];
    let times = [1.6, 0.3, 1.1, 5.0];
    let settings = look_at([96, 64], [-0.7, 0.6, 4.0], [0.0, 0.3, 0.0], 45.0);
    let mut expected = Vec::new();
    each_shading_backend(|backend| {
        expected.extend(times.map(|time| backend.render(&static_arm(time), &settings, AOVS)))
    });
    let pixel_count = |pose: usize, id| {
        expected[pose][0].ids().unwrap().iter().filter(|&&instance| instance == id).count()
    };
    assert!(
        pixel_count(0, 2) > 300
            && pixel_count(1, 2) < 30
            && pixel_count(1, 0) == 0
            && pixel_count(2, 0) > 100
    );

    let mut scene = arm().scene();
    each_backend(|backend| {
        for (time, [ids, depths, normals]) in times.into_iter().zip(&expected) {
            scene.pose(Some("wave"), time.into()).unwrap();
            let found = backend.render(&scene, &settings, AOVS);
            let floats =
                [&found[1], depths, &found[2], normals].map(|picture| picture.floats().unwrap());
            let is_right = |&pixel: &usize| {
                found[0].ids().unwrap()[pixel] == ids.ids().unwrap()[pixel]
                    && (floats[0][pixel] - floats[1][pixel]).abs() < 1e-3
                    && (3 * pixel..3 * pixel + 3)
                        .all(|at| (floats[2][at] - floats[3][at]).abs() < 2e-3)
            };
            // Ray tracing and rasterization differ along edges.
            let wrong = (0..96 * 64).filter(|pixel| !is_right(pixel)).count();
            assert!(wrong <= 4, "{} at {time} s: {wrong} pixels are wrong", backend.name);
        }
    });
}

pub fn shell_with_arm() -> Shell {
    let shell = Shell::new();
    arm().save(&shell.path("arm.glb"));
    shell
}

#[test]
fn lights_cameras_and_framing_follow_animated_nodes() {
    let build = |at: f32| {
        let mut model = Model::of(&Geometry::floor(1.0), json!({}));
        model
            .light(json!({ "type": "point", "intensity": 9 }), json!({ "translation": [0, 1, 0] }));
        model.add("cameras", json!({ "type": "perspective", "perspective": { "yfov": 1 } }));
        model.add("nodes", json!({ "camera": 0, "translation": [0, 0.5, 2] }));
        let tile = model.mesh(&tile(), json!({}));
        model.add("nodes", json!({ "mesh": tile, "translation": [2, 0, 0] }));
        model.add("nodes", json!({ "children": [1, 2, 3], "translation": [at, 0, 0] }));
        model
    };
    let (shell, mut moving) = (Shell::new(), build(0.0));
    add_channel(
        &mut moving,
        4,
        "translation",
        "LINEAR",
        &[0.0, 1.0],
        &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0],
    );
    moving.save(&shell.path("moving.glb"));
    build(0.75).save(&shell.path("still.glb"));
    for camera in ["", "--camera 0"] {
        shell.ok(&format!(
            "render moving.glb still.glb --time 0.75 {camera} --size 48x32 -o {{model}}.npy"
        ));
        let [moving, still] =
            ["moving.npy", "still.npy"].map(|name| std::fs::read(shell.path(name)).unwrap());
        assert!(moving == still, "with {camera:?}");
    }
    // Path tracing must also follow the change of pose from the previous frame.
    let path_traced = "--camera 0 --lighting path --samples 2 --bounces 2 --size 24x16";
    shell.ok(&format!("render moving.glb --fps 4 --frames 2..3 {path_traced} -o {{frame}}.npy"));
    shell.ok(&format!("render still.glb {path_traced} -o still.npy"));
    let [before, moving, still] =
        ["0002.npy", "0003.npy", "still.npy"].map(|name| std::fs::read(shell.path(name)).unwrap());
    assert!(moving == still && before != still);
}

#[test]
fn pointers_animate_a_material_a_light_and_a_camera_from_frame_to_frame() {
    let build = |level: f32| {
        let material = json!({ "pbrMetallicRoughness": { "roughnessFactor": level } });
        let mut model = Model::of(&Geometry::floor(1.0), material);
        model.light(
            json!({ "type": "point", "intensity": level }),
            json!({ "translation": [0, 1, 0] }),
        );
        model.add("cameras", json!({ "type": "perspective", "perspective": { "yfov": level } }));
        model.add("nodes", json!({ "camera": 0, "translation": [0, 0.2, 2] }));
        model
    };
    let (shell, mut changing) = (Shell::new(), build(0.25));
    let pointers = [
        "/materials/0/pbrMetallicRoughness/roughnessFactor",
        "/extensions/KHR_lights_punctual/lights/0/intensity",
        "/cameras/0/perspective/yfov",
    ];
    for (channel, pointer) in pointers.into_iter().enumerate() {
        add_channel(&mut changing, 0, "weights", "LINEAR", &[0.0, 1.0], &[0.5, 1.0]);
        changing.document["animations"][0]["channels"][channel]["target"] = json!({ "path": "pointer", "extensions": { "KHR_animation_pointer": { "pointer": pointer } } });
    }
    changing.save(&shell.path("changing.glb"));
    build(0.75).save(&shell.path("still.glb"));
    for pipeline in ["cpu", "vertex"] {
        let flags = format!("--camera 0 --size 48x32 --pipeline {pipeline}");
        shell.ok(&format!("render changing.glb --fps 2 {flags} -o {{frame}}.npy"));
        shell.ok(&format!("render still.glb {flags} -o still.npy"));
        let [before, changed, still] = ["0000.npy", "0001.npy", "still.npy"]
            .map(|name| std::fs::read(shell.path(name)).unwrap());
        assert!(changed == still && before != still, "on {pipeline}");
    }
}

#[test]
fn invalid_skin_is_rejected_and_invalid_channel_is_skipped_with_its_location() {
    let shell = Shell::new();
    for (pointer, value, message) in [
        ("/skins/0/joints", json!([4]), "node 2, skin 0: a vertex names joint 1"),
        ("/skins/0/joints/1", json!(77), "node index 77 is out of range"),
        (
            "/animations/0/channels/1/sampler",
            json!(9),
            "animation 0, channel 1 is left out: sampler index 9",
        ),
        ("/animations/0/samplers/0/interpolation", json!("CUBICSPLINE"), "its keys need 6"),
    ] {
        let mut model = arm();
        *model.document.pointer_mut(pointer).unwrap() = value;
        model.save(&shell.path("bad.glb"));
        let run = shell.run("info bad.glb");
        let status = if pointer.starts_with("/skins") { 2 } else { 0 };
        assert!(run.status == status && run.stderr.contains(message), "{}", run.stderr);
    }
    let run = shell_with_arm().run("render arm.glb --animation jump -o a.png");
    assert!(run.status == 2 && run.stderr.contains("only 0 \"wave\""), "{}", run.stderr);
}

#[test]
fn morphing_updates_flat_normals_under_a_normal_map() {
    let mut model = Model::new();
    let flat = model.texture([1, 1], json!({}), |_, _| [128, 128, 255, 255]);
    let floor = Geometry::floor(1.0);
    model.place(&floor, json!({ "normalTexture": flat }));
    let tilt: Vec<_> = floor.positions.iter().flat_map(|&[x, ..]| [0.0, x, 0.0]).collect();
    let target = float_accessor(&mut model, "VEC3", 4, &tilt);
    model.document["meshes"][0]["primitives"][0]["targets"] = json!([{ "POSITION": target }]);
    model.document["meshes"][0]["weights"] = json!([1]);
    crate::support::each_shading_backend(|backend| {
        let view = look_at([1, 1], [0.0, 3.0, 0.1], [0.0; 3], 1.0);
        let normal = glam::Vec3::from_slice(&backend.floats(&model.scene(), &view, Aov::Normal));
        assert!(normal.abs_diff_eq(glam::vec3(-1.0, 1.0, 0.0).normalize(), 0.01), "{normal}");
    });
}

#[cfg(feature = "viewer")]
#[test]
pub fn viewer_plays_and_steps_animation_and_matches_headless_rendering() {
    let shell = shell_with_arm();
    let flags = "arm.glb --time 1.5 --pipeline compute --no-panel --size 160x400 --samples 1";
    let mut viewer = Viewer::open(&shell, flags);
    let line_after = |viewer: &mut Viewer, keys: &str| {
        viewer.xdotool(&format!("key {keys} c Escape"));
        let line = viewer.next_stdout_line();
        let flags = line.strip_prefix("triptych ").unwrap().split(" -o ").next().unwrap();
        shell.ok(&format!("{flags} -o still.png"));
        let still = image::open(shell.path("still.png")).unwrap().into_rgb8();
        viewer.wait_for_image(&line, |shown| {
            shown.iter().zip(still.iter()).all(|(a, b)| a.abs_diff(*b) <= 1)
        });
        (line, still)
    };
    viewer.wait_for_image("the model", |shown| shown.pixels().any(|pixel| pixel[0] > 120));
    viewer.wait_for_log("allocations");
    let (line, paused) = line_after(&mut viewer, "Right Right Right Right Left");
    assert!(line.contains("--time=1.625"), "{line}");
    viewer.xdotool("key space");
    viewer.wait_for_image("another pose", |shown| *shown != paused);
    assert!(!line_after(&mut viewer, "space").0.contains("--time=1.625 "));
    viewer.quit(0);
}

/// [`arm`] without its morph target, and with a normal map, so that a device skins all its attributes.
pub fn skinned_arm() -> Model {
    let mut model = arm();
    let count = ((CELLS + 1) * (CELLS + 1)) as usize;
    let tangents = float_accessor(&mut model, "VEC4", count, &[0.8, 0.6, 0.0, -1.0].repeat(count));
    let uvs = float_accessor(&mut model, "VEC2", count, &[0.5; 2].repeat(count));
    let texture = model.texture([1; 2], json!({}), |_, _| [200, 170, 210, 255]);
    let material = model.add("materials", json!({ "normalTexture": texture, "doubleSided": true }));
    let primitive = &mut model.document["meshes"][2]["primitives"][0];
    primitive.as_object_mut().unwrap().remove("targets");
    (primitive["attributes"]["TANGENT"], primitive["material"]) =
        (json!(tangents), json!(material));
    primitive["attributes"]["TEXCOORD_0"] = json!(uvs);
    model.document["animations"][0]["channels"].as_array_mut().unwrap().remove(1);
    model
}

#[test]
fn the_skinning_pass_gives_the_positions_normals_and_tangents_of_the_host() {
    let mut scene = skinned_arm().scene();
    let settings = look_at([96, 64], [-0.7, 0.6, 4.0], [0.0, 0.3, 0.0], 45.0);
    crate::support::with_renderer(&[], |renderer| {
        let mut seen = Vec::new();
        for time in [0.3, 1.6, 0.9] {
            scene.pose(None, time).unwrap();
            let [host, device] =
                [triptych::Pipeline::Cpu, triptych::Pipeline::Compute].map(|pipeline| {
                    let mut settings = settings.clone();
                    settings.pipeline = pipeline;
                    let pictures = renderer
                        .render_aovs(&scene, &settings, &[Aov::Depth, Aov::Normal])
                        .unwrap();
                    Vec::from_iter(
                        pictures.iter().flat_map(|picture| picture.floats().unwrap().to_vec()),
                    )
                });
            let wrong = host.iter().zip(&device).filter(|(a, b)| (*a - *b).abs() > 2e-3).count();
            assert!(wrong == 0 && !seen.contains(&device), "at {time} s, {wrong} values differ");
            seen.push(device);
        }
    });
}
