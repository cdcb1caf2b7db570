//! Real-time lighting, against the path tracer.

use glam::{DMat4, DQuat, DVec3};
use serde_json::json;
use triptych::{Aov, Light, Lighting, Mesh, Picture, Pipeline, Scene, Settings, Sky};

use crate::animation::arm;
use crate::lighting::material;
use crate::paths::path_traced;
use crate::support::{
    Backend, Geometry, Model, Shell, look_at, on_device, project_path, with_renderer,
};

fn cornell_box() -> Scene {
    Scene::load(project_path("assets/cornell.glb")).unwrap()
}

/// The box's own view, turned about its middle.
fn box_view(side: u32, degrees: f64) -> Settings {
    let eye = DVec3::Y + DQuat::from_rotation_y(degrees.to_radians()) * DVec3::Z * 3.8;
    realtime(look_at([side; 2], eye.into(), [0.0, 1.0, 0.0], 39.0))
}

fn realtime(mut settings: Settings) -> Settings {
    (settings.lighting, settings.history, settings.sky) = (Lighting::Realtime, true, Sky::None);
    settings
}

/// The same view, path traced on the CPU.
fn reference(backend: &mut Backend, scene: &Scene, settings: &Settings, samples: u32) -> Picture {
    let mut settings = path_traced(settings.clone(), samples, &settings.sky);
    (settings.pipeline, settings.history) = (Pipeline::Cpu, false);
    backend.renderer.render(scene, &settings).unwrap()
}

fn frame(backend: &mut Backend, scene: &Scene, settings: &Settings) -> Picture {
    let [picture] = backend.render(scene, settings, [Aov::Color]);
    picture
}

fn brightness(picture: &Picture) -> Vec<f32> {
    picture.floats().unwrap().chunks(4).map(|pixel| pixel[..3].iter().sum::<f32>() / 3.0).collect()
}

#[test]
fn a_turning_cornell_box_is_as_close_to_converged_as_sixty_four_samples() {
    let (scene, converged) =
        (cornell_box(), Picture::load(project_path("tests/light/converged.png")).unwrap());
    on_device(|backend| {
        let mut errors = [0.0; 2];
        for index in 0..32 {
            let mut settings = box_view(256, 0.25 * f64::from(index - 31));
            settings.samples = Some(1);
            let picture = frame(backend, &scene, &settings);
            if index == 31 {
                let plain = reference(backend, &scene, &settings, 64);
                errors =
                    [picture, plain].map(|picture| converged.diff(&picture).unwrap().mean_flip());
            }
        }
        assert!(errors[0] <= errors[1], "{errors:?}");
    });
}

#[test]
fn a_still_camera_has_the_light_of_paths_and_no_visible_flicker() {
    let (scene, settings) = (cornell_box(), box_view(96, 0.0));
    on_device(|backend| {
        let frames: Vec<_> = (0..24).map(|_| frame(backend, &scene, &settings)).collect();
        // The lamp itself is most of the total, and is left out so that it hides nothing.
        let exact = brightness(&reference(backend, &scene, &settings, 128));
        let lit = |picture: &[f32]| {
            picture
                .iter()
                .zip(&exact)
                .filter(|(_, exact)| **exact < 0.6)
                .map(|pair| pair.0)
                .sum::<f32>()
        };
        let total =
            frames.iter().map(|frame| lit(&brightness(frame))).sum::<f32>() / (24.0 * lit(&exact));

        let steps = frames.windows(2).flat_map(|pair| {
            let [before, after] = [&pair[0], &pair[1]].map(Picture::rgba8);
            Vec::from_iter(before.iter().zip(after.iter()).map(|(a, b)| a[1].abs_diff(b[1])))
        });
        let steps: Vec<_> = steps.collect();
        let mean = steps.iter().map(|&step| f32::from(step)).sum::<f32>() / steps.len() as f32;
        let visible = steps.iter().filter(|&&step| step > 4).count() as f32 / steps.len() as f32;
        let report = format!(
            "total {total:.4}; steps of {mean:.3} levels, and {:.3} % over 4",
            100.0 * visible
        );
        println!("{report}");
        assert!((total - 1.0).abs() < 0.03 && mean < 0.25 && visible < 0.001, "{report}");
    });
}

#[test]
fn eight_frames_after_a_change_under_a_tenth_of_it_remains() {
    let mut scene = cornell_box();
    let lamp = scene.add_light(Light::point([0.5, 1.2, 0.6], [0.3; 3])).unwrap();
    let Geometry { positions, triangles, .. } = Geometry::cube(0.17);
    let cube = scene.add_mesh(Mesh::new(positions, triangles)).unwrap();
    let place = |scene: &mut Scene, x: f64| {
        scene
            .set_transform(
                cube,
                DMat4::from_translation(DVec3::new(x, 1.4, 0.4)).to_cols_array_2d(),
            )
            .unwrap()
    };
    place(&mut scene, -0.4);
    let settings = box_view(96, 0.0);
    on_device(|backend| {
        for name in ["a lamp", "a move"] {
            backend.renderer.clear_history();
            frame(backend, &scene, &settings);
            let before = brightness(&reference(backend, &scene, &settings, 128));
            match name {
                "a lamp" => scene.remove_light(lamp).unwrap(),
                _ => place(&mut scene, 0.3),
            }
            let after = brightness(&reference(backend, &scene, &settings, 128));
            let eighth = (0..8)
                .map(|_| frame(backend, &scene, &settings))
                .collect::<Vec<_>>()
                .pop()
                .unwrap();
            // The ghost is the part of the error that lies along the change, which noise adds nothing to.
            let (mut ghost, mut whole) = (0.0, 0.0);
            for ((found, before), after) in brightness(&eighth).into_iter().zip(before).zip(after) {
                if before.max(after) < 0.6 && (before - after).abs() > 0.1 * after {
                    ghost += (found - after) * (before - after).signum();
                    whole += (before - after).abs();
                }
            }
            println!("{name}: {:.1} % remains", 100.0 * ghost / whole);
            assert!((ghost / whole).abs() < 0.1, "{name}: {}", ghost / whole);
        }
    });
}

#[test]
fn what_a_mirror_or_glass_shows_stays_sharp_as_the_camera_moves() {
    let pane =
        Geometry::quad([[-4.0, -3.0, 0.0], [4.0, -3.0, 0.0], [4.0, 3.0, 0.0], [-4.0, 3.0, 0.0]]);
    let mut glass = material(1.0, 0.0, 0.0);
    glass["extensions"] = json!({ "KHR_materials_transmission": { "transmissionFactor": 1 } });
    on_device(|backend| {
        for (name, surface, wall_z) in
            [("mirror", material(1.0, 1.0, 0.0), 6.0), ("glass", glass.clone(), -6.0)]
        {
            // Lit stripes lie far behind the surface, and so move across it.
            let mut model = Model::of(&pane, surface);
            for stripe in -12..12 {
                let bar = pane
                    .clone()
                    .transformed(|[x, y, _]| [stripe as f32 + x / 16.0, 2.0 * y, wall_z]);
                let mut matte = material(0.8, 0.0, 1.0);
                matte["doubleSided"] = true.into();
                model.place(&bar, matte);
            }
            let mut scene = model.scene();
            scene.add_light(Light::point([0.0, 5.0, f64::from(wall_z) / 6.0], [100.0; 3])).unwrap();
            let view = |index: i32| {
                let x = 0.03 * f64::from(index);
                let mut settings = realtime(look_at([96, 32], [x, 0.0, 2.0], [x, 0.0, 0.0], 20.0));
                settings.samples = Some(1);
                settings
            };
            let last = (0..20)
                .map(|index| frame(backend, &scene, &view(index)))
                .collect::<Vec<_>>()
                .pop()
                .unwrap();
            let exact = brightness(&reference(backend, &scene, &view(19), 128));
            let error: f32 = brightness(&last)
                .iter()
                .zip(&exact)
                .map(|(found, exact)| (found - exact).abs())
                .sum();
            let error = error / exact.iter().sum::<f32>();
            println!("{name}: an error of {error:.3}");
            assert!(error < 0.1, "{name}: {error}");
        }
    });
}

#[test]
fn every_pipeline_gives_the_same_light_through_resizes_poses_and_changes_of_scene() {
    let mut totals = Vec::new();
    with_renderer(&[], |renderer| {
        for pipeline in renderer.pipelines() {
            let (mut total, mut scenes) = (0.0, [arm().scene(), arm().scene()]);
            let frames = [
                (0, [40, 30]),
                (0, [40, 30]),
                (0, [61, 17]),
                (0, [1, 1]),
                (0, [40, 30]),
                (1, [40, 30]),
            ];
            for (index, (scene, size)) in (0..).zip(frames) {
                let scene = &mut scenes[scene];
                scene.pose(None, 1.2 + 0.1 * f64::from(index)).unwrap();
                let mut settings = realtime(look_at(size, [-0.7, 0.6, 4.0], [0.0, 0.3, 0.0], 45.0));
                (settings.pipeline, settings.sky, settings.samples) =
                    (pipeline, Sky::Studio, Some(3));
                let session =
                    renderer.session(scene, &settings, &[Aov::Color, Aov::Motion]).unwrap();
                // Only the first picture of each scene is warmed up.
                assert_eq!(session.plan().samples(), if index % 5 == 0 { 3 } else { 1 });
                total += brightness(&session.finish().unwrap()[0]).iter().sum::<f32>();
            }
            totals.push(total);
        }
    });
    assert!(totals.iter().all(|total| (total / totals[0] - 1.0).abs() < 0.01), "{totals:?}");
}

#[test]
fn a_seed_gives_the_same_frames_and_each_model_of_a_batch_starts_afresh() {
    let shell = Shell::new();
    for name in ["a.glb", "b.glb"] {
        arm().save(&shell.path(name));
    }
    shell.ok("render a.glb b.glb --size 48x32 --lighting realtime --samples 4 --turntable 90 --fps 8 --frames 9..11 -o {model}{frame}.npy");
    let read = |name| std::fs::read(shell.path(name)).unwrap();
    assert!(read("a0011.npy") == read("b0011.npy") && read("a0010.npy") != read("a0011.npy"));
}
