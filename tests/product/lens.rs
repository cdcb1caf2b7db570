//! Depth of field, against the thin lens's circle of confusion.

use serde_json::json;
use triptych::{Aov, Background, Lighting};

use crate::errors::assert_rejected;
use crate::support::{Geometry, Model, Shell, each_shading_backend, pixel_grid};

#[test]
fn an_edge_blurs_over_the_circle_of_confusion_and_is_sharp_in_focus() {
    let left_half = Geometry::rectangle([-99.0, -99.0], [32.0, 99.0]);
    let scene =
        Model::of(&left_half, json!({ "extensions": { "KHR_materials_unlit": {} } })).scene();
    each_shading_backend(|backend| {
        for lighting in [Lighting::Direct, Lighting::Path] {
            // The sheet is 4 away, where a pixel is 1 wide.
            let mut settings = pixel_grid([64, 8]);
            (settings.lighting, settings.background) = (lighting, Background::Transparent);
            let depth = backend.floats(&scene, &settings, Aov::Depth);
            (settings.aperture, settings.samples) = (0.5, Some(256));
            for (focus, radius) in [(None, 0.0_f32), (Some(0.5), 3.5)] {
                settings.focus = focus;
                let [color, blurred_depth] =
                    backend.render(&scene, &settings, [Aov::Color, Aov::Depth]);
                assert!(blurred_depth.floats().unwrap() == depth);
                for (x, pixel) in color.floats().unwrap().chunks(4).take(64).enumerate() {
                    // The share of a disc that lies left of a chord.
                    let chord = ((31.5 - x as f32) / radius).clamp(-1.0, 1.0);
                    let exact = 0.5
                        + (chord.asin() + chord * (1.0 - chord * chord).sqrt())
                            / std::f32::consts::PI;
                    assert!(
                        (pixel[3] - exact).abs() < 0.025,
                        "{} {lighting} {focus:?} at {x}: {}, not {exact}",
                        backend.name,
                        pixel[3]
                    );
                }
            }
        }
    });
}

#[test]
fn a_lens_or_a_light_that_makes_no_sense_is_refused() {
    let shell = Shell::new();
    for (flags, words) in [
        ("--aperture -1", "--aperture -1"),
        ("--aperture nan", "--aperture"),
        ("--aperture 1000", "radius"),
        ("--aperture 0.1 --ortho", "--ortho"),
        ("--aperture 0.1 --focus 0", "--focus 0"),
        ("--sun 30", "--sun"),
        ("--sun 30,91", "elevation"),
        ("--sun 30,40,-1", "irradiance"),
        ("--env-intensity -1", "--env-intensity"),
        ("--env-rotation inf", "--env-rotation"),
    ] {
        assert_rejected(
            &shell.run(&format!("render -o x.png --size 8x8 --pipeline cpu {flags}")),
            flags,
            &[words],
        );
    }
    assert!(
        shell
            .run("render -o x.png --size 8x8 --pipeline cpu --focus 2")
            .stderr
            .contains("--aperture")
    );
}
