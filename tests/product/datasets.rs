//! Calibrated cameras, `transforms.json`, and the outputs that datasets need.

use glam::{DAffine3, DMat4, DQuat, DVec2, DVec3, Vec3};
use serde_json::{Value, json};
use triptych::{
    Aov, Background, Backplate, Camera, Intrinsics, Mesh, Picture, Scene, Settings, Viewpoint,
};

use crate::cli::shell_with_tile;
use crate::errors::assert_rejected;
use crate::support::{Geometry, Model, Shell, each_backend, each_shading_backend, settings};

const SIZE: [u32; 2] = [96, 64];

fn cube(half: f32) -> Mesh {
    let Geometry { positions, triangles, .. } = Geometry::cube(half);
    Mesh::new(positions, triangles)
}

/// A rolled camera with unequal focal lengths and an off-centre principal point.
fn calibrated(eye: DVec3, numbers: [f64; 4]) -> (Settings, DMat4) {
    let back = DQuat::from_rotation_arc(DVec3::Z, eye.normalize());
    let pose = DMat4::from_rotation_translation(back * DQuat::from_rotation_z(0.6), eye);
    let mut settings = settings(SIZE);
    settings.camera = Camera::pinhole(Intrinsics::new(numbers, SIZE), pose.to_cols_array_2d());
    (settings, pose)
}

fn project(pose: DMat4, [fx, fy, cx, cy]: [f64; 4], point: DVec3) -> DVec2 {
    let point = pose.inverse().transform_point3(point);
    DVec2::new(cx - fx * point.x / point.z, cy + fy * point.y / point.z)
}

fn centre_of(pixel: usize) -> DVec2 {
    DVec2::new((pixel as u32 % SIZE[0]).into(), (pixel as u32 / SIZE[0]).into()) + 0.5
}

fn vectors(picture: &Picture) -> Vec<DVec3> {
    picture.floats().unwrap().chunks(3).map(|vector| Vec3::from_slice(vector).as_dvec3()).collect()
}

#[test]
fn a_pinhole_camera_sees_a_cube_where_the_slab_test_finds_it() {
    let (scene, numbers @ [fx, fy, cx, cy]) =
        (Scene::from_meshes([cube(1.0)]).unwrap(), [110.0, 60.0, 78.3, 12.6]);
    let (settings, pose) = calibrated(DVec3::new(2.0, 3.0, 4.0), numbers);
    let eye = pose.w_axis.truncate();
    each_backend(|backend| {
        let aovs = [Aov::Depth, Aov::Position, Aov::Normal, Aov::CameraNormal];
        let [depth, positions, normals, camera_normals] = backend.render(&scene, &settings, aovs);
        let [positions, normals, camera_normals] =
            [&positions, &normals, &camera_normals].map(vectors);
        let (mut covered, mut wrong) = (0, 0);
        for (pixel, &depth) in depth.floats().unwrap().iter().enumerate() {
            let at = centre_of(pixel);
            let ray = pose.transform_vector3(DVec3::new((at.x - cx) / fx, (cy - at.y) / fy, -1.0));
            let (low, high) = ((-1.0 - eye) / ray, (1.0 - eye) / ray);
            let (enter, leave) = (low.min(high).max_element(), low.max(high).min_element());
            if (f64::from(depth) - if enter < leave { enter } else { 0.0 }).abs() > 1e-3 {
                wrong += 1;
            } else if depth > 0.0 {
                covered += 1;
                assert!(
                    project(pose, numbers, positions[pixel]).distance(at) < 0.01,
                    "{}",
                    backend.name
                );
                assert!(
                    pose.transform_vector3(camera_normals[pixel]).distance(normals[pixel]) < 1e-5
                );
            }
        }
        assert!(covered > 800 && wrong <= 2, "{}: {wrong} of {covered} are wrong", backend.name);
    });
}

#[test]
fn motion_vectors_follow_a_change_of_intrinsics() {
    let scene = Scene::from_meshes([cube(1.0)]).unwrap();
    let lenses = [[90.0, 70.0, 40.0, 36.0], [110.0, 60.0, 55.0, 28.0]];
    let [(mut before, pose), (mut now, _)] = [0, 1]
        .map(|frame| calibrated(DVec3::new(2.0 + frame as f64 / 4.0, 3.0, 4.0), lenses[frame]));
    (before.history, now.history) = (true, true);
    each_shading_backend(|backend| {
        backend.render(&scene, &before, [Aov::Motion]);
        let [motion, positions] = backend.render(&scene, &now, [Aov::Motion, Aov::Position]);
        let on_cube =
            vectors(&positions).into_iter().enumerate().filter(|(_, point)| *point != DVec3::ZERO);
        let errors = Vec::from_iter(on_cube.map(|(pixel, point)| {
            let vector = glam::Vec2::from_slice(&motion.floats().unwrap()[2 * pixel..]).as_dvec2();
            project(pose, lenses[0], point).distance(centre_of(pixel) + vector)
        }));
        assert!(errors.len() > 500 && errors.iter().all(|&error| error < 0.01), "{}", backend.name);
    });
}

#[test]
fn the_resolved_projection_is_that_of_the_intrinsics() {
    let numbers = [110.0, 60.0, 78.3, 12.6];
    let ((settings, pose), point) =
        (calibrated(DVec3::new(2.0, 3.0, 4.0), numbers), DVec3::new(0.3, -0.8, 0.5));
    let camera = settings.camera.resolve(&Scene::default(), SIZE).unwrap();
    let [projection, view] = [camera.projection, camera.world_to_camera]
        .map(|matrix| DMat4::from_cols_array_2d(&matrix));
    let ndc = (projection * view).project_point3(point);
    assert!(
        DVec2::new(48.0 + 48.0 * ndc.x, 32.0 - 32.0 * ndc.y)
            .distance(project(pose, numbers, point))
            < 1e-9
    );
}

#[test]
fn an_object_has_one_id_whatever_its_instances_and_the_hidden_ones() {
    let at = |x: f64| DMat4::from(DAffine3::from_translation(DVec3::X * x)).to_cols_array_2d();
    let pair =
        triptych::Model::from_instanced_meshes([(cube(0.4), vec![at(0.0), at(1.0)])]).unwrap();
    let mut scene = Scene::default();
    let [_, hidden, last] = [(); 3].map(|()| scene.add(&pair));
    scene.set_transform(last, at(2.0)).unwrap();
    scene.set_visible(hidden, false).unwrap();
    let settings = crate::support::look_at([4, 1], [1.5, 0.0, 100.0], [1.5, 0.0, 0.0], 0.573);
    each_shading_backend(|backend| {
        assert_eq!(backend.ids(&scene, &settings, Aov::Object), [0, 0, 2, 2]);
        assert_eq!(backend.ids(&scene, &settings, Aov::Instance), [0, 1, 4, 5]);
    });
}

#[test]
fn a_backplate_of_one_colour_is_that_background() {
    let (scene, mut plain) = (Scene::from_meshes([cube(1.0)]).unwrap(), settings(SIZE));
    plain.background = Background::Color([200, 40, 90]);
    // Only the middle of this photo covers the picture.
    let row = |y| [if (4..12).contains(&y) { [200, 40, 90, 255] } else { [0, 255, 0, 255] }; 6];
    let mut photo = settings(SIZE);
    photo.backplate =
        Some(Backplate::from_rgba8([6, 16], &Vec::from_iter((0..16).flat_map(row))).unwrap());
    each_shading_backend(|backend| {
        let [[plain], [photo]] =
            [&plain, &photo].map(|settings| backend.render(&scene, settings, [Aov::Color]));
        let (levels, wanted) = (photo.rgba8(), plain.rgba8());
        assert!(
            levels
                .as_flattened()
                .iter()
                .zip(wanted.as_flattened())
                .all(|(a, b)| a.abs_diff(*b) <= 1)
        );
        assert!(
            photo
                .floats()
                .unwrap()
                .iter()
                .zip(plain.floats().unwrap())
                .all(|(a, b)| (a - b).abs() < 1e-5)
        );
    });
}

fn read(shell: &Shell, name: &str) -> Vec<u8> {
    std::fs::read(shell.path(name)).unwrap()
}

fn shell_with_cube() -> Shell {
    let shell = Shell::new();
    let geometry = Geometry::cube(1.0).transformed(|[x, y, z]| [2.0 * x + 7.0, y, z + y / 2.0]);
    Model::of(&geometry, json!({})).save(&shell.path("cube.glb"));
    shell
}

#[test]
fn written_views_give_the_same_bytes() {
    let shell = shell_with_cube();
    for (camera, both, frames) in [
        ("", "", 1),
        ("--ortho --margin 3", "--z-up", 1),
        ("--orbit 3 --intrinsics 50,44,17,14", "", 3),
        ("--turntable 2 --eye 12,3,4 --target 8,0,1 --up 1,2,0", "--aperture 0.2 --samples 4", 2),
    ] {
        let line = |folder| {
            format!(
                "render cube.glb --pipeline cpu {both} --aov color,position -o {folder}/{{frame}}.png -o {folder}/{{frame}}.npy"
            )
        };
        shell.ok(&format!("{} {camera} --size 41x31 --write-views a/views.json", line("a")));
        shell.ok(&format!("{} --views a/views.json", line("b")));
        for name in (0..frames)
            .flat_map(|frame| ["png", "npy"].map(|ending| format!("{frame:04}.{ending}")))
        {
            assert!(
                read(&shell, &format!("a/{name}")) == read(&shell, &format!("b/{name}")),
                "{camera}: {name}"
            );
        }
        let views: Value = serde_json::from_slice(&read(&shell, "a/views.json")).unwrap();
        assert_eq!(views["frames"][frames - 1]["file_path"], format!("{:04}.png", frames - 1));
    }
}

#[test]
fn an_orbit_covers_the_sphere_and_keeps_the_model_in_view() {
    let shell = shell_with_cube();
    for flags in ["", "--z-up --margin 4", "--ortho", "--intrinsics 60,40,12,20"] {
        shell.ok(&format!("render cube.glb --pipeline cpu --orbit 24 {flags} --size 32x32 --aov object -o {{frame}}.npy --write-views v.json"));
        let views = Viewpoint::load_all(shell.path("v.json"), [1, 1]).unwrap();
        let poses = views
            .iter()
            .map(|view| DMat4::from_cols_array_2d(&view.camera.camera_to_world.unwrap()));
        let offsets = Vec::from_iter(poses.map(|pose| pose.w_axis.truncate() - DVec3::X * 7.0));
        assert!(
            offsets.iter().all(|offset| (offset.length() / offsets[0].length() - 1.0).abs() < 1e-9)
        );
        assert!(
            offsets.iter().map(|offset| offset.normalize()).sum::<DVec3>().length() < 0.5,
            "{flags}"
        );
        for (frame, offset) in offsets.iter().enumerate() {
            assert!(
                offsets[..frame].iter().all(|other| other.angle_between(*offset) > 0.6),
                "{flags}"
            );
            let picture = Picture::load(shell.path(&format!("{frame:04}.npy"))).unwrap();
            let covered =
                Vec::from_iter((0..1024).filter(|&pixel| picture.ids().unwrap()[pixel] == 0));
            let is_inside =
                |pixel: &usize| [pixel % 32, pixel / 32].iter().all(|at| (1..31).contains(at));
            assert!(covered.len() > 20 && covered.iter().all(is_inside), "{flags}: frame {frame}");
        }
    }
}

const FRONT: [[i32; 4]; 4] = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 4], [0, 0, 0, 1]];

#[test]
fn views_take_shared_and_own_intrinsics_and_warn_of_distortion() {
    let shell = shell_with_tile();
    let views = json!({ "camera_angle_x": 2.0 * 0.5_f64.atan(), "frames": [
        { "file_path": "./train/r_0", "transform_matrix": FRONT },
        { "file_path": "images\\b.jpg", "transform_matrix": FRONT[..3], "w": 20.0, "h": 12, "fl_x": 8, "fl_y": 12, "cx": 4, "k1": 0.1 },
    ] });
    // As Notepad saves it.
    std::fs::write(shell.path("v.json"), format!("\u{feff}{views:#}").replace('\n', "\r\n"))
        .unwrap();
    let run = shell.run("render tile.glb --views v.json --aov object -o {view}.npy");
    assert!(
        run.status == 0 && run.stderr.contains("v.json: lens distortion is not applied, so 1 of 2"),
        "{}",
        run.stderr
    );
    let covered = |name: &str| {
        let picture = Picture::load(shell.path(name)).unwrap();
        let ids = picture.ids().unwrap();
        (
            picture.width(),
            ids.iter().position(|&id| id == 0).unwrap(),
            ids.iter().filter(|&&id| id == 0).count(),
        )
    };
    assert_eq!(covered("r_0.npy"), (1280, 40 * 1280 + 320, 640 * 640));
    assert_eq!(covered("b.npy"), (20, 3 * 20 + 2, 4 * 6));
}

#[test]
fn bad_views_and_cameras_are_refused_with_their_cause() {
    let shell = shell_with_tile();
    let mirrored = [[-1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 4]];
    for (views, cause) in [
        (json!([]), "it has no list `frames`"),
        (json!({ "frames": [] }), "it has 0 frames"),
        (json!({ "frames": [{ "transform_matrix": FRONT }] }), "frame 0: it has neither `fl_x`"),
        (json!({ "camera_angle_x": 40, "frames": [{}] }), "in radians"),
        (
            json!({ "fl_x": 900, "frames": [{ "transform_matrix": mirrored }] }),
            "the matrix mirrors",
        ),
        (
            json!({ "fl_x": 9e4, "w": 90000, "h": 9, "frames": [{ "transform_matrix": FRONT }] }),
            "90000x9",
        ),
        (json!({ "camera_model": "EQUIRECTANGULAR", "frames": [{}] }), "only pinhole"),
    ] {
        std::fs::write(shell.path("v.json"), views.to_string()).unwrap();
        assert_rejected(
            &shell.run("render tile.glb --views v.json -o {frame}.png"),
            cause,
            &["v.json", cause],
        );
    }
    std::fs::write(
        shell.path("v.json"),
        json!({ "fl_x": 900, "frames": [{ "transform_matrix": FRONT }] }).to_string(),
    )
    .unwrap();
    for (flags, cause) in [
        ("--views v.json --fov 30", "--views cannot be used with --fov"),
        ("--views v.json --write-views v.json", "overwrite an input"),
        ("--orbit 1 --elevation 5", "--orbit cannot be used with --elevation"),
        ("--intrinsics 0,1,2,3", "--intrinsics: the focal lengths"),
        ("--camera-to-world 1,1,0,0,0,1,0,0,0,0,1,5", "--camera-to-world: the matrix is not rigid"),
        ("--aov color,depth,uv -o b.png", "or one -o for each"),
        ("--turntable 2 -o {frame}.gif", "{frame}"),
        ("--background none.jpg", "--background: cannot load none.jpg"),
    ] {
        assert_rejected(&shell.run(&format!("render tile.glb -o a.png {flags}")), flags, &[cause]);
    }
}

#[test]
fn one_run_writes_each_output_in_its_own_format() {
    let shell = shell_with_tile();
    let line = "render tile.glb --size 8x8 --eye 0,0,3.2104 --aov color,color,depth,depth -o c.png -o c.exr -o d.npy -o d.png";
    shell.ok(&format!("{line} --depth-scale 1000"));
    let levels = image::open(shell.path("d.png")).unwrap().into_luma16();
    assert_eq!([levels[(4, 4)][0], levels[(0, 0)][0]], [3210, 0]);
    assert!(Picture::load(shell.path("c.exr")).unwrap().floats().is_some());
    assert!(shell.ok("diff d.png d.npy").starts_with("same"));
    let run = shell.run(&format!("{line} --depth-scale 1e5"));
    assert!(run.stderr.contains("holds depths up to 0.65535"), "{}", run.stderr);
}

#[test]
fn an_animated_file_holds_the_frames_of_a_turntable() {
    use image::AnimationDecoder;
    let shell = shell_with_cube();
    let report = shell.json("render cube.glb --size 24x16 --turntable 3 --fps 5 -o {frame}.png -o t.apng -o t.gif --json");
    assert_eq!(
        report["models"][0]["files"],
        json!(["0000.png", "0001.png", "0002.png", "t.apng", "t.gif"])
    );
    let apng =
        image::codecs::png::PngDecoder::new(std::io::Cursor::new(read(&shell, "t.apng"))).unwrap();
    let frames = apng.apng().unwrap().into_frames().collect_frames().unwrap();
    assert_eq!((frames.len(), frames[0].delay().numer_denom_ms()), (3, (200, 1)));
    assert!(*frames[2].buffer() == image::open(shell.path("0002.png")).unwrap().into_rgba8());
}

#[test]
fn diff_pairs_the_images_of_two_folders() {
    let shell = shell_with_cube();
    let render = "render cube.glb --pipeline cpu --size 32x32 --turntable 2";
    shell.ok(&format!("{render} -o a/in/{{frame}}.png -o b/in/{{frame}}.png"));
    assert_eq!(shell.ok("diff a b"), "same: 2 images\n");

    shell.ok(&format!("{render} --exposure 0.3 --frames 1 -o b/in/{{frame}}.png"));
    assert_eq!(shell.run("diff a b").status, 1);
    assert_eq!(shell.ok("diff a b --max-flip 0.2"), "same: 2 images\n");
    assert!(
        shell
            .run("diff a b --max-flip 0.2 --max-differing 1%")
            .stdout
            .contains("of the pixels differ, over 1 %")
    );

    std::fs::copy(shell.path("a/in/0000.png"), shell.path("b/&lt;.png")).unwrap();
    let run = shell.run("diff a b --json --report r");
    let files = serde_json::from_str::<Value>(&run.stdout).unwrap()["files"].take();
    assert_eq!((run.status, &files[0]["reason"]), (1, &json!("it is only in b")));
    assert_eq!([&files[1]["same"], &files[2]["same"]], [true, false]);
    let page = String::from_utf8(read(&shell, "r/index.html")).unwrap();
    assert!(page.contains("different: 2 of 3 images") && page.contains("&#38;lt;.png"));
    assert_eq!(page.matches("<img").count(), 3);

    std::fs::write(shell.path("a/&lt;.png"), "").unwrap();
    let run = shell.run("diff a b");
    assert!(
        run.status == 2
            && run.stdout.contains("the file is empty")
            && run.stdout.contains("0001.png")
    );
}
