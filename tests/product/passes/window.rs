//! Passes, the graph's images and the scene's editors in the real window.

use std::fs;

use image::RgbImage;
use serde_json::json;

use super::write_pass;
use crate::reload::shows_error;
use crate::support::{Geometry, Model, PLATFORM, Platform, Shell, Viewer};

/// A point of the viewport that the model covers, beside the panel of a window of 640×480.
const ON_MODEL: (u32, u32) = (440, 260);
const FLAGS: &str = "lit.glb --size 640x480 --samples 1 --exposure 0 --eye 0,0,4 --target 0,0,0";

/// A white square with an unnamed material, under a point light.
fn shell_with_square() -> Shell {
    let (shell, mut model) =
        (Shell::new(), Model::of(&Geometry::rectangle([-0.5; 2], [0.5; 2]), json!({})));
    model.light(json!({ "type": "point", "intensity": 5 }), json!({ "translation": [0, 0, 2] }));
    model.save(&shell.path("lit.glb"));
    shell
}

fn paint(shell: &Shell, name: &str, block: &str, color: &str) {
    write_pass(
        shell,
        name,
        &format!("at = \"display\"\n{block}"),
        &format!("vec4 pass_main(ivec2 p) {{\n    return vec4({color}, 1);\n}}"),
    );
}

fn corner(shown: &RgbImage) -> [u8; 3] {
    shown[(shown.width() - 2, 1)].0
}

fn count(shown: &RgbImage, color: [u8; 3]) -> usize {
    shown.pixels().filter(|pixel| pixel.0 == color).count()
}

/// Drags a number of the panel sideways until the window shows what `is_done` accepts.
fn drag(
    viewer: &mut Viewer,
    [x, y, step]: [i32; 3],
    what: &str,
    is_done: impl Fn(&RgbImage) -> bool,
) {
    let before = viewer.screenshot();
    viewer.xdotool(&format!("mousemove {x} {y}"));
    viewer.wait_for_image("the number to light up", |shown| {
        shown[(x as u32, y as u32 - 8)] != before[(x as u32, y as u32 - 8)]
    });
    viewer.xdotool("mousedown 1");
    viewer.wait_until(what, |viewer| {
        viewer.xdotool(&format!("mousemove_relative -- {step} 0"));
        is_done(&viewer.screenshot()).then_some(())
    });
    viewer.xdotool("mouseup 1");
}

#[test]
pub fn a_saved_pass_is_reloaded_with_its_values_and_the_last_good_one_outlives_each_mistake() {
    let (shell, block) =
        (shell_with_square(), "params.k = { default = 0.0, min = 0.0, max = 1.0 }");
    paint(&shell, "a.glsl", block, "1, params.k, 0");
    let mut viewer = Viewer::open(&shell, &format!("{FLAGS} --pass a.glsl"));
    viewer.wait_for_image("red", |shown| corner(shown) == [255, 0, 0]);
    viewer.xdotool("mousemove 107 98 mousedown 1");
    viewer.wait_for_image("yellow, from the slider", |shown| corner(shown) == [255, 255, 0]);
    viewer.xdotool("mouseup 1");
    paint(&shell, "a.glsl", block, "0, params.k, 1");
    viewer.wait_for_image("cyan, with the slider's value", |shown| corner(shown) == [0, 255, 255]);

    let mistakes = [
        (block, "colour"),
        ("reads = 1", "0, 0, 0"),
        (block, "sample_texture(p.x + 9000, vec2(0), 0).rgb"),
        ("reads = [\"other\"]", "0, 0, 0"),
    ];
    for ((broken, color), line) in mistakes.into_iter().zip([6, 3, 6, 3]) {
        paint(&shell, "a.glsl", broken, color);
        viewer.wait_for_log(&format!("error: a.glsl:{line}: "));
        viewer.wait_for_image("an error over cyan", |shown| {
            shows_error(shown) && corner(shown) == [0, 255, 255]
        });
        paint(&shell, "a.glsl", block, "0, params.k, 1");
        viewer.wait_for_image("no error", |shown| !shows_error(shown));
    }

    paint(&shell, "b.glsl", "reads = [\"color\"]", "1 - load_color(p).gbr");
    viewer.drop_file(&shell.path("b.glsl"));
    viewer.wait_for_image("blue, from the dropped pass", |shown| corner(shown) == [0, 0, 255]);
    viewer.xdotool("key c");
    let line = viewer.next_stdout_line();
    assert!(line.contains("--set=1.k=1"), "{line}");
    shell.ok(line.strip_prefix("triptych ").unwrap());
    assert_eq!(corner(&image::open(shell.path("lit-view.png")).unwrap().into_rgb8()), [0, 0, 255]);
    viewer.quit(mistakes.len());
}

#[test]
pub fn a_pass_is_given_the_running_time_its_history_and_the_mouse() {
    let shell = shell_with_square();
    let block = "history = [\"color\"]";
    paint(
        &shell,
        "a.glsl",
        block,
        "frame.time > 0.3, load_previous_color(p).g + 0.1, frame.mouse.x > 0.9",
    );
    let mut viewer =
        Viewer::open(&shell, "lit.glb --size 128x128 --samples 1 --no-panel --pass a.glsl");
    viewer.wait_for_image("yellow", |shown| corner(shown) == [255, 255, 0]);
    viewer.xdotool("mousemove 124 30");
    viewer.wait_for_image("white", |shown| corner(shown) == [255; 3]);
    viewer.quit(0);
}

#[test]
pub fn the_graph_tab_shows_an_image_with_its_channels_and_a_debug_view_with_its_legend() {
    let shell = shell_with_square();
    let mut viewer = Viewer::open(&shell, &format!("{FLAGS} --pipeline compute"));
    assert!(viewer.wait_for_log("at rest").contains("visibility (cull instances"));
    let picture = viewer.screenshot();
    viewer.xdotool("key g key g key v key v");
    let (blue, orange) = ([0x2c, 0x6f, 0xd6], [0xf0, 0x83, 0x2a]);
    viewer.wait_for_image("overdraw, and a colour that only its legend has", |shown| {
        shown[ON_MODEL].0 == blue && count(shown, orange) > 50
    });
    viewer.xdotool("key v key v key v key v key v key v");
    let closed = viewer.wait_for_image("the picture", |shown| {
        shown[ON_MODEL] == picture[ON_MODEL] && count(shown, orange) == 0
    });

    viewer.xdotool("mousemove 120 135 click 1");
    viewer.wait_for_image("the list of images", |shown| {
        shown[(200, 164)].0 == [0, 92, 128] && shown[(200, 164)] != closed[(200, 164)]
    });
    viewer.xdotool("mousemove 60 187 click 1");
    // The visibility buffer is black over the background, and has a colour for each of the model's triangles.
    viewer.wait_for_image("the visibility buffer", |shown| {
        let [red, green, blue] = shown[ON_MODEL].0;
        corner(shown) == [0; 3]
            && (red != green || green != blue)
            && shown[ON_MODEL] != picture[ON_MODEL]
    });
    let value = |shown: &RgbImage| image::imageops::crop_imm(shown, 0, 215, 200, 18).to_image();
    let before = value(&viewer.screenshot());
    viewer.xdotool("mousemove 440 260");
    viewer.wait_for_image("the value under the cursor", |shown| value(shown) != before);
    viewer.xdotool("mousemove 112 179 click 1");
    viewer.wait_for_image("its first channel alone", |shown| {
        corner(shown) == [0; 3] && shown[ON_MODEL].0 == [255; 3]
    });
    viewer.xdotool("key c");
    assert!(viewer.next_stdout_line().contains("--dump=visibility"));
    viewer.quit(0);
}

#[test]
pub fn a_click_selects_and_outlines_and_materials_transforms_and_lights_are_edited_live() {
    for pipeline in ["cpu", if PLATFORM.get() == Platform::Default { "rt" } else { "vertex" }] {
        let shell = shell_with_square();
        let mut viewer = Viewer::open(&shell, &format!("{FLAGS} --pipeline {pipeline} --env none"));
        viewer.wait_for_log("at rest");
        viewer.xdotool("mousemove 440 260 click 1");
        let selected =
            viewer.wait_for_image("the outline", |shown| count(shown, [255, 160, 0]) > 500);
        let [_, green, blue] = selected[ON_MODEL].0;

        drag(&mut viewer, [86, 368, 3], "red emission", |shown| shown[ON_MODEL][0] > green + 40);
        drag(&mut viewer, [76, 232, 2], "the square to move right", |shown| {
            shown[(545, 260)][0] > 100
        });
        viewer.xdotool("mousemove 70 184 click 1");
        viewer.wait_for_image("no outline", |shown| count(shown, [255, 160, 0]) == 0);
        drag(&mut viewer, [172, 208, 3], "a bluer light", |shown| shown[(545, 260)][2] > blue + 30);
        viewer.quit(0);
    }
}

#[test]
pub fn frozen_culling_draws_its_frustum() {
    let shell = shell_with_square();
    let mut viewer =
        Viewer::open(&shell, "lit.glb --size 320x240 --samples 1 --no-panel --pipeline compute");
    viewer.wait_for_log("at rest");
    viewer.xdotool("mousemove 100 100 key z click --repeat 8 --delay 1 5");
    let is_cyan = |pixel: &&image::Rgb<u8>| pixel[0] < 60 && pixel[1] > 200 && pixel[2] > 200;
    viewer.wait_for_image("the frustum", |shown| shown.pixels().filter(is_cyan).count() > 100);
    viewer.xdotool("key z");
    viewer.wait_for_image("no frustum", |shown| shown.pixels().filter(is_cyan).count() == 0);
    viewer.quit(0);
}

#[test]
pub fn the_help_and_a_long_error_fit_a_window_of_640_by_400() {
    let shell = shell_with_square();
    paint(&shell, "a.glsl", "", "0, 1, 0");
    let mut viewer =
        Viewer::open(&shell, "lit.glb --size 640x400 --samples 1 --no-panel --pass a.glsl");
    viewer.wait_for_image("green", |shown| corner(shown) == [0, 255, 0]);
    // A card that fits leaves the picture, or its own shadow on that, all round the window's edge.
    let fits = |shown: &RgbImage| {
        let mut edge = (0..640)
            .flat_map(|x| [(x, 0), (x.max(300), 399)])
            .chain((0..380).flat_map(|y| [(0, y), (639, y)]));
        edge.all(|at| shown[at][0] == 0)
            && shown.pixels().filter(|pixel| pixel[1] < 60).count() > 640 * 400 / 4
    };
    viewer.xdotool("key h");
    viewer.wait_for_image("the whole help", fits);
    viewer.xdotool("key Escape");
    let text = fs::read_to_string(shell.path("a.glsl")).unwrap();
    fs::write(
        shell.path("a.glsl"),
        text + &"#error a mistake whose message is rather long, and then is longer still\n"
            .repeat(60),
    )
    .unwrap();
    viewer
        .wait_for_image("as much of the error as fits", |shown| shows_error(shown) && fits(shown));
    viewer.quit(1);
}
