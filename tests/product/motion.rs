//! Motion vectors against their closed form, and temporal anti-aliasing against many samples.

use glam::{DAffine3, DMat3, DMat4, DVec2, DVec3, Vec3};
use serde_json::json;
use triptych::{Aov, Picture, Scene, Settings};

use crate::animation::{arm, posed_sheet};
use crate::errors::assert_rejected;
use crate::support::{
    Backend, Geometry, Model, Shell, each_backend, each_shading_backend, look_at,
};

const SIZE: [u32; 2] = [96, 64];

/// One frame: a camera with a field of view of 45°, and a mesh in world space.
struct Frame {
    eye: DVec3,
    target: DVec3,
    mesh: Geometry,
}

impl Frame {
    fn settings(&self) -> Settings {
        let mut settings = look_at(SIZE, self.eye.into(), self.target.into(), 45.0);
        settings.history = true;
        settings
    }

    /// The matrix that takes a pixel's offset from the picture's centre, with a z of 1, to its ray.
    fn rays(&self) -> DMat3 {
        let forward = (self.target - self.eye).normalize();
        let right = forward.cross(DVec3::Y).normalize();
        let pixel = 22.5_f64.to_radians().tan() / f64::from(SIZE[1] / 2);
        DMat3::from_cols(right * pixel, forward.cross(right) * pixel, forward)
    }

    fn corners(&self, triangle: i32) -> DMat3 {
        let corner =
            |index: u32| Vec3::from(self.mesh.positions[index as usize]).as_dvec3() - self.eye;
        let [a, b, c] = self.mesh.triangles[triangle as usize].map(corner);
        DMat3::from_cols(a, b, c)
    }
}

/// Renders the frame `now`, and checks the motion of one instance's pixels since `before`.
fn assert_closed_form(
    backend: &mut Backend,
    scene: &Scene,
    instance: i32,
    [before, now]: [&Frame; 2],
) {
    let aovs = [Aov::Motion, Aov::Instance, Aov::Triangle];
    let [motion, instances, triangles] = backend.render(scene, &now.settings(), aovs);
    let (mut worst, mut moved) = (0.0_f64, 0);
    for (pixel, found) in motion.floats().unwrap().chunks(2).enumerate() {
        let (found, triangle) =
            (DVec2::new(found[0].into(), found[1].into()), triangles.ids().unwrap()[pixel]);
        assert!(triangle >= 0 || found == DVec2::ZERO);
        if instances.ids().unwrap()[pixel] == instance {
            let at =
                glam::UVec2::new(pixel as u32 % SIZE[0], pixel as u32 / SIZE[0]).as_dvec2() + 0.5;
            let offset = at - glam::UVec2::from(SIZE).as_dvec2() / 2.0;
            let weights = now.corners(triangle).inverse() * now.rays() * offset.extend(1.0);
            let earlier = before.rays().inverse() * before.corners(triangle) * weights;
            worst = worst.max(found.distance(earlier.truncate() / earlier.z - offset));
            moved += u32::from(found.length() > 0.5);
        }
    }
    println!("{}: within {worst:.5} pixel", backend.name);
    assert!(worst < 0.01 && moved > 150, "{}: {worst} in {moved} pixels", backend.name);
}

#[test]
fn motion_vectors_have_the_closed_form_for_a_camera_an_instance_and_a_skin_with_a_morph() {
    each_backend(|backend| {
        let mut scene = Model::of(&Geometry::cube(0.6), json!({})).scene();
        let (cube, mut before) = (scene.objects().next().unwrap(), None);
        // The last move takes the cube far enough to change the scene's space.
        let moves = [(2.0, 0.0, 0.0), (1.6, 0.0, 0.0), (1.6, 0.2, 0.1), (1.9, 0.7, -0.9)];
        for (x, angle, shift) in moves {
            let transform =
                DAffine3::from_translation(DVec3::X * shift) * DAffine3::from_rotation_y(angle);
            scene.set_transform(cube, DMat4::from(transform).to_cols_array_2d()).unwrap();
            let mesh = Geometry::cube(0.6)
                .transformed(|point| transform.as_affine3a().transform_point3(point.into()).into());
            let now =
                Frame { eye: DVec3::new(x, 1.0, 3.0), target: DVec3::new(x - 2.0, 0.0, 0.0), mesh };
            match &before {
                Some(before) => assert_closed_form(backend, &scene, 0, [before, &now]),
                None => assert!(
                    backend
                        .floats(&scene, &now.settings(), Aov::Motion)
                        .iter()
                        .all(|value| value.abs() < 1e-4)
                ),
            }
            before = Some(now);
        }

        let mut scene = arm().scene();
        let frame = |x, time| Frame {
            eye: DVec3::new(x, 0.6, 4.0),
            target: DVec3::Y * 0.3,
            mesh: posed_sheet(time),
        };
        let (before, now) = (frame(-0.7, 1.4), frame(-0.6, 1.6));
        scene.pose(None, 1.4).unwrap();
        backend.ids(&scene, &before.settings(), Aov::Instance);
        scene.pose(None, 1.6).unwrap();
        assert_closed_form(backend, &scene, 2, [&before, &now]);

        backend.renderer.clear_history();
        assert!(
            backend
                .floats(&scene, &before.settings(), Aov::Motion)
                .iter()
                .all(|value| value.abs() < 1e-4)
        );
    });
}

#[test]
fn a_frame_s_motion_does_not_depend_on_the_range_and_a_still_has_none() {
    let shell = Shell::new();
    arm().save(&shell.path("arm.glb"));
    let render = "render arm.glb --size 48x32 --pipeline cpu --aov motion";
    shell.ok(&format!("{render} --fps 4 --turntable 40 --frames ..6 -o all/{{frame}}.npy"));
    shell.ok(&format!("{render} --fps 4 --turntable 40 --frames 6 -o one.npy"));
    let [all, one] =
        ["all/0006.npy", "one.npy"].map(|name| Picture::load(shell.path(name)).unwrap());
    assert_eq!(all.floats(), one.floats());
    assert!(
        one.floats().unwrap().len() == 48 * 32 * 2
            && one.floats().unwrap().iter().any(|&value| value > 0.5)
    );
    assert!(shell.run(&format!("{render} -o still.npy")).stderr.contains("no frame before"));
    assert_rejected(
        &shell.run("render --taa --aperture 0.1 -o x.png"),
        "a lens",
        &["--aperture", "--taa"],
    );
}

#[test]
fn taa_brings_a_moving_picture_of_one_sample_near_one_of_many_on_both_backends() {
    let mut model = Model::new();
    let unlit = json!({ "extensions": { "KHR_materials_unlit": {} } });
    for spoke in 0..12 {
        let turn = glam::Quat::from_rotation_z(spoke as f32 * 0.52);
        let bar = Geometry::quad([
            [0.2, -0.03, 0.0],
            [1.0, -0.06, 0.0],
            [1.0, 0.06, 0.0],
            [0.2, 0.03, 0.0],
        ]);
        model.place(&bar.transformed(|point| (turn * Vec3::from(point)).into()), unlit.clone());
    }
    let (scene, mut pictures) = (model.scene(), Vec::new());
    let distance =
        |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt();
    each_shading_backend(|backend| {
        let view = |frame: u32| {
            look_at(
                SIZE,
                [0.02 * f64::from(frame), 0.0, 3.0],
                [0.01 * f64::from(frame), 0.0, 0.0],
                45.0,
            )
        };
        let frames = (0..32).map(|frame| {
            let mut settings = view(frame);
            (settings.taa, settings.history) = (true, true);
            backend.floats(&scene, &settings, Aov::Color)
        });
        // One frame's error depends on its jitter, so two whole rounds of four are measured.
        let blended = frames.collect::<Vec<_>>()[24..].concat();
        let [one, many] = [1, 128].map(|samples| {
            Vec::from_iter((24..32).flat_map(|frame| {
                let mut settings = view(frame);
                settings.samples = Some(samples);
                backend.floats(&scene, &settings, Aov::Color)
            }))
        });
        let errors = [&blended, &one].map(|picture| distance(picture, &many));
        assert!(errors[0] < 0.3 * errors[1], "{}: {errors:?}", backend.name);
        pictures.push((blended, errors[0]));
    });
    assert!(distance(&pictures[0].0, &pictures[1].0) < 0.1 * pictures[0].1);
}
