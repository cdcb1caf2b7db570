//! Poses, against still models whose vertices are worked out here, by trigonometry.

use serde_json::{Value, json};
use triptych::{Aov, Scene};

#[cfg(feature = "viewer")]
use crate::support::Viewer;
use crate::support::{Geometry, Model, Shell, every_way, looking, one_way};

const CELLS: u32 = 16;
/// How far the elbow turns about +Y in the animation's two seconds, in radians.
const TURN: f32 = 2.8;

/// The sheet faces -Z, so that clusters turn towards the eye only as the elbow does.
fn rest(column: u32, row: u32) -> [f32; 3] {
    [2.0 - 2.0 * column as f32 / CELLS as f32, 0.5 - row as f32 / CELLS as f32, 0.0]
}

fn bulge([x, y, _]: [f32; 3]) -> [f32; 3] {
    [0.0, 0.2 * x * y, 0.3 * y * y]
}

/// The elbow's share of a vertex; the shoulder has the rest.
fn share(x: f32) -> f32 {
    (4.0 * x - 1.0).clamp(0.0, 1.0)
}

fn turned([x, y, z]: [f32; 3], angle: f32) -> [f32; 3] {
    [x * angle.cos() + z * angle.sin(), y, z * angle.cos() - x * angle.sin()]
}

fn numbers(model: &mut Model, kind: &str, count: usize, values: &[f32]) -> usize {
    model.accessor(5126, kind, count, bytemuck::cast_slice(values))
}

/// Adds a track to the first animation.
fn track(model: &mut Model, node: usize, path: &str, how: &str, times: &[f32], values: &[f32]) {
    let (kind, width) = match path {
        "rotation" => ("VEC4", 4),
        "weights" => ("SCALAR", 1),
        _ => ("VEC3", 3),
    };
    let input = numbers(model, "SCALAR", times.len(), times);
    let output = numbers(model, kind, values.len() / width, values);
    if model.document["animations"].is_null() {
        model.add("animations", json!({ "name": "wave", "samplers": [], "channels": [] }));
    }
    let animation = &mut model.document["animations"][0];
    let sampler = animation["samplers"].as_array().unwrap().len();
    let mut push = |list: &str, item: Value| animation[list].as_array_mut().unwrap().push(item);
    push("samplers", json!({ "input": input, "output": output, "interpolation": how }));
    push("channels", json!({ "sampler": sampler, "target": { "node": node, "path": path } }));
}

fn tile() -> Geometry {
    Geometry::quad([[-0.3, -0.3, 0.0], [0.3, -0.3, 0.0], [0.3, 0.3, 0.0], [-0.3, 0.3, 0.0]])
}

fn backdrop() -> Geometry {
    Geometry::quad([[-3.0, -2.0, -3.0], [1.0, -2.0, -3.0], [1.0, 0.0, -3.0], [-3.0, 0.0, -3.0]])
}

/// A tile that is hidden at rest, a backdrop that stays, and a sheet that is morphed and skinned.
pub fn arm() -> Model {
    let mut model = Model::new();
    let tile = model.mesh(&tile(), json!({}));
    model.add("nodes", json!({ "mesh": tile, "translation": [-1, 1, 0], "scale": [0, 0, 0] }));
    model.place(&backdrop(), json!({}));

    let sheet = Geometry::grid([CELLS; 2], rest);
    let (points, count) = (sheet.positions.clone(), sheet.positions.len());
    let weights = points.iter().flat_map(|p| [1.0 - share(p[0]), share(p[0]), 0.0, 0.0]).collect();
    let sheet = sheet.with("WEIGHTS_0", weights).with("NORMAL", [0.0, 0.0, -1.0].repeat(count));
    let mesh = model.mesh(&sheet, json!({}));
    let joints = model.accessor(5121, "VEC4", count, &[0, 1, 200, 0].repeat(count));
    let bulges: Vec<_> = points.iter().copied().flat_map(bulge).collect();
    let bulges = numbers(&mut model, "VEC3", count, &bulges);
    let tilts = numbers(&mut model, "VEC3", count, &[0.0, 0.5, 0.0].repeat(count));
    let primitive = &mut model.document["meshes"][mesh]["primitives"][0];
    primitive["attributes"]["JOINTS_0"] = json!(joints);
    primitive["targets"] = json!([{ "POSITION": bulges, "NORMAL": tilts }]);
    // A skinned mesh's own transform counts for nothing.
    let sheet = model.add("nodes", json!({ "mesh": mesh, "skin": 0, "translation": [9, 9, 9] }));
    let elbow = model.add("nodes", json!({ "translation": [0.5, 0, 0] }));
    let shoulder = model.add("nodes", json!({ "children": [elbow] }));
    let unbind = |x: f32| [1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1., 0., -x, 0., 0., 1.];
    let matrices = numbers(&mut model, "MAT4", 2, [unbind(0.0), unbind(0.5)].as_flattened());
    model.add("skins", json!({ "joints": [shoulder, elbow], "inverseBindMatrices": matrices }));

    // The second key is negated, which is the same turn; the short way round has to be taken.
    let (sine, cosine) = (TURN / 2.0).sin_cos();
    let turn = [0.0, 0.0, 0.0, 1.0, 0.0, -sine, 0.0, -cosine];
    track(&mut model, elbow, "rotation", "LINEAR", &[0.0, 2.0], &turn);
    track(&mut model, sheet, "weights", "LINEAR", &[0.5, 1.5], &[0.0, 2.0]);
    // y = t³/8 - t/4, whose slopes at the keys are -1/4 and 5/4.
    let rise = [9.0, 0.0, -0.25, 1.25, 0.5, 9.0].map(|y| [0.0, y, 0.0]);
    track(&mut model, shoulder, "translation", "CUBICSPLINE", &[0.0, 2.0], rise.as_flattened());
    let scales = [0.0, 0.0, 0.0, 2.0, 1.0, 0.0, 1.0, 2.0, 1.0];
    track(&mut model, 0, "scale", "STEP", &[0.0, 1.1, 1.7], &scales);
    model
}

fn still_arm(time: f32) -> Scene {
    let t = time.clamp(0.0, 2.0);
    let (angle, rise, weight) =
        (TURN * t / 2.0, t * t * t / 8.0 - t / 4.0, (2.0 * t - 1.0).clamp(0.0, 2.0));
    let mix = |a: [f32; 3], b: [f32; 3], by: f32| [0, 1, 2].map(|i| a[i] + (b[i] - a[i]) * by);
    let sheet = Geometry::grid([CELLS; 2], |column, row| {
        let point = rest(column, row);
        let [x, y, z] = [0, 1, 2].map(|i| point[i] + weight * bulge(point)[i]);
        let bent = turned([x - 0.5, y, z], angle);
        let [x, y, z] = mix([x, y, z], [bent[0] + 0.5, y, bent[2]], share(point[0]));
        [x, y + rise, z]
    });
    // A blend of two turns about Y is a turn that also shrinks X and Z, by `size`.
    let normal = |vertex: u32| {
        let by = share(rest(vertex % (CELLS + 1), 0)[0]);
        let [x, _, z] = mix([0.0, 0.0, -1.0], turned([0.0, 0.0, -1.0], angle), by);
        [x, 0.5 * weight * (x * x + z * z), z]
    };
    let normals = (0..sheet.positions.len() as u32).flat_map(normal).collect();

    let mut model = Model::new();
    let mut tile = tile();
    let [width, height] =
        [[0.0, 0.0], [2.0, 1.0], [1.0, 2.0]][usize::from(t >= 1.1) + usize::from(t >= 1.7)];
    tile.positions.iter_mut().for_each(|p| *p = [p[0] * width - 1.0, p[1] * height + 1.0, 0.0]);
    model.place(&tile, json!({}));
    model.place(&backdrop(), json!({}));
    model.place(&sheet.with("NORMAL", normals), json!({}));
    model.scene()
}

#[test]
fn every_pipeline_follows_tracks_skins_and_morphs_from_pose_to_pose() {
    const AOVS: [Aov; 3] = [Aov::Instance, Aov::Depth, Aov::Normal];
    let times = [1.6, 0.3, 1.1, 5.0];
    let settings = looking([96, 64], [-0.7, 0.6, 4.0], [0.0, 0.3, 0.0], 45.0);
    let mut expected = Vec::new();
    one_way(|way| expected.extend(times.map(|time| way.render(&still_arm(time), &settings, AOVS))));
    let seen =
        |pose: usize, id| expected[pose][0].ids().unwrap().iter().filter(|&&it| it == id).count();
    assert!(seen(0, 2) > 300 && seen(1, 2) < 30 && seen(1, 0) == 0 && seen(2, 0) > 100);

    let mut scene = arm().scene();
    every_way(|way| {
        for (time, [ids, depths, normals]) in times.into_iter().zip(&expected) {
            scene.pose(Some("wave"), time.into()).unwrap();
            let found = way.render(&scene, &settings, AOVS);
            let floats = [&found[1], depths, &found[2], normals].map(|it| it.floats().unwrap());
            let is_right = |&pixel: &usize| {
                found[0].ids().unwrap()[pixel] == ids.ids().unwrap()[pixel]
                    && (floats[0][pixel] - floats[1][pixel]).abs() < 1e-3
                    && (3 * pixel..3 * pixel + 3)
                        .all(|at| (floats[2][at] - floats[3][at]).abs() < 2e-3)
            };
            // Rays and rasterizers part along edges.
            let wrong = (0..96 * 64).filter(|pixel| !is_right(pixel)).count();
            assert!(wrong <= 4, "{} at {time} s: {wrong} pixels are wrong", way.name);
        }
    });
}

fn shell_with_arm() -> Shell {
    let shell = Shell::new();
    arm().save(&shell.path("arm.glb"));
    shell
}

#[test]
fn lights_and_cameras_ride_on_their_nodes_and_framing_is_of_the_pose() {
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
    track(&mut moving, 4, "translation", "LINEAR", &[0.0, 1.0], &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    moving.save(&shell.path("moving.glb"));
    build(0.75).save(&shell.path("still.glb"));
    for camera in ["", "--camera 0"] {
        shell.ok(&format!(
            "render moving.glb still.glb --time 0.75 {camera} --size 48x32 -o {{model}}.npy"
        ));
        let [moving, still] =
            ["moving.npy", "still.npy"].map(|it| std::fs::read(shell.path(it)).unwrap());
        assert!(moving == still, "with {camera:?}");
    }
    // Traced light follows too, from the frame before.
    let traced = "--camera 0 --lighting path --samples 2 --bounces 2 --size 24x16";
    shell.ok(&format!("render moving.glb --fps 4 --frames 2..3 {traced} -o {{frame}}.npy"));
    shell.ok(&format!("render still.glb {traced} -o still.npy"));
    let [before, moving, still] =
        ["0002.npy", "0003.npy", "still.npy"].map(|it| std::fs::read(shell.path(it)).unwrap());
    assert!(moving == still && before != still);
}

#[test]
fn a_broken_skin_is_refused_and_a_broken_track_left_out_each_with_its_place() {
    let shell = Shell::new();
    for (pointer, value, complaint) in [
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
        assert!(run.status == status && run.stderr.contains(complaint), "{}", run.stderr);
    }
    let run = shell_with_arm().run("render arm.glb --animation jump -o a.png");
    assert!(run.status == 2 && run.stderr.contains("only 0 \"wave\""), "{}", run.stderr);
}

#[test]
fn a_morphed_face_with_a_normal_map_and_no_normals_is_lit_as_it_has_turned() {
    let mut model = Model::new();
    let flat = model.texture([1, 1], json!({}), |_, _| [128, 128, 255, 255]);
    let floor = Geometry::floor(1.0);
    model.place(&floor, json!({ "normalTexture": flat }));
    let tilt: Vec<_> = floor.positions.iter().flat_map(|&[x, ..]| [0.0, x, 0.0]).collect();
    let target = numbers(&mut model, "VEC3", 4, &tilt);
    model.document["meshes"][0]["primitives"][0]["targets"] = json!([{ "POSITION": target }]);
    model.document["meshes"][0]["weights"] = json!([1]);
    crate::support::one_way(|way| {
        let view = looking([1, 1], [0.0, 3.0, 0.1], [0.0; 3], 1.0);
        let normal = glam::Vec3::from_slice(&way.floats(&model.scene(), &view, Aov::Normal));
        assert!(normal.abs_diff_eq(glam::vec3(-1.0, 1.0, 0.0).normalize(), 0.01), "{normal}");
    });
}

#[cfg(feature = "viewer")]
#[test]
fn the_viewer_plays_and_steps_and_shows_what_its_command_line_renders() {
    let shell = shell_with_arm();
    let flags = "arm.glb --time 1.5 --pipeline compute --no-panel --size 160x400 --samples 1";
    let mut viewer = Viewer::open(&shell, flags);
    let line_after = |viewer: &mut Viewer, keys: &str| {
        viewer.xdotool(&format!("key {keys} c Escape"));
        let line = viewer.printed();
        let flags = line.strip_prefix("triptych ").unwrap().split(" -o ").next().unwrap();
        shell.ok(&format!("{flags} -o still.png"));
        let still = image::open(shell.path("still.png")).unwrap().into_rgb8();
        viewer.shows(&line, |it| it.iter().zip(still.iter()).all(|(a, b)| a.abs_diff(*b) <= 1));
        (line, still)
    };
    viewer.shows("the model", |it| it.pixels().any(|pixel| pixel[0] > 120));
    viewer.hear("allocations");
    let (line, paused) = line_after(&mut viewer, "Right Right Right Right Left");
    assert!(line.contains("--time=1.625"), "{line}");
    viewer.xdotool("key space");
    viewer.shows("another pose", |it| *it != paused);
    assert!(!line_after(&mut viewer, "space").0.contains("--time=1.625 "));
    viewer.quit(0);
}
