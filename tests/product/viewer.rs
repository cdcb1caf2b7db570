//! The real window, driven as a user drives it, with validation on.

use std::time::Duration;

use image::RgbImage;
use serde_json::json;

use crate::support::{Geometry, Model, NO_DRIVER, Shell, Viewer};

/// A chequered, wavy sheet of one hue.
fn sheet(hue: [u8; 3]) -> Model {
    let point = |column: u32, row: u32| {
        let (x, y) = (column as f32 / 12.0 - 1.0, 1.0 - row as f32 / 12.0);
        [x, y, 0.2 * (4.0 * x).sin() * (3.0 * y).cos()]
    };
    let geometry = Geometry::grid([24; 2], point);
    let uvs = geometry.positions.iter().flat_map(|&[x, y, _]| [x, y]).collect();
    let mut model = Model::new();
    let texture = model.texture([8; 2], json!({}), |x, y| {
        let [red, green, blue] = hue.map(|level| level >> ((x / 4 + y / 4) % 2));
        [red, green, blue, 255]
    });
    let pbr = json!({ "baseColorTexture": texture, "metallicFactor": 0 });
    let material = json!({ "pbrMetallicRoughness": pbr, "doubleSided": true });
    model.place(&geometry.with("TEXCOORD_0", uvs), material);
    model
}

pub fn shell_with_sheet() -> Shell {
    let shell = Shell::new();
    sheet([255, 20, 20]).save(&shell.path("sheet.glb"));
    shell
}

fn load(shell: &Shell, name: &str) -> RgbImage {
    image::open(shell.path(name)).unwrap().into_rgb8()
}

/// The fraction of the pixels in these rows that differ by more than rounding.
fn differing_fraction(a: &RgbImage, b: &RgbImage, rows: std::ops::Range<u32>) -> f32 {
    if a.dimensions() != b.dimensions() {
        return 1.0;
    }
    let differs = |&(x, y, pixel): &(u32, u32, &image::Rgb<u8>)| {
        rows.contains(&y) && (0..3).any(|c| pixel[c].abs_diff(b[(x, y)][c]) > 1)
    };
    a.enumerate_pixels().filter(differs).count() as f32 / (a.width() * rows.len() as u32) as f32
}

fn is_same(a: &RgbImage, b: &RgbImage) -> bool {
    differing_fraction(a, b, 0..a.height()) == 0.0
}

fn has_dominant_channel(picture: &RgbImage, channel: usize) -> bool {
    let is_hue =
        |pixel: &&image::Rgb<u8>| (1..3).all(|c| pixel[channel] / 2 > pixel[(channel + c) % 3]);
    picture.pixels().filter(is_hue).count() * 20 > picture.pixels().len()
}

/// Presses C to print the view's command line, and waits until the window matches what that line
/// renders headless. Returns the line.
pub fn matches_its_command_line(viewer: &mut Viewer, shell: &Shell) -> String {
    viewer.xdotool("key c");
    let line = viewer.next_stdout_line();
    viewer.xdotool("key Escape");
    shell.ok(line.strip_prefix("triptych ").unwrap());
    let name = line.rsplit(' ').next().unwrap();
    let rendered = load(shell, name);
    std::fs::remove_file(shell.path(name)).unwrap();
    viewer.wait_for_image(&line, |shown| is_same(shown, &rendered));
    line
}

#[test]
pub fn viewer_matches_its_printed_command_line_after_every_camera_control() {
    let shell = shell_with_sheet();
    let mut viewer = Viewer::open(&shell, "sheet.glb --size 161x121 --no-panel --samples 3");
    viewer.wait_for_log("shade");
    viewer.assert_title("Triptych - sheet.glb");
    let mut lines = vec![matches_its_command_line(&mut viewer, &shell)];
    let drag =
        |button| format!("mousemove 70 50 mousedown {button} mousemove 85 58 mouseup {button}");
    let shifted = format!("keydown shift {} keyup shift", drag(1));
    let moves = [
        &drag(1),
        &drag(2),
        &shifted,
        "click 4",
        "mousemove 95 70 click --repeat 2 --delay 1 1",
        "mousedown 3 keydown w sleep 0.3 mousemove 96 70 keyup w mouseup 3",
        "key f",
    ];
    for input in moves {
        viewer.xdotool(input);
        let line = matches_its_command_line(&mut viewer, &shell);
        assert!(!lines.contains(&line), "{input} changed nothing: {line}");
        lines.push(line);
    }

    let shown = viewer.screenshot();
    viewer.xdotool("key F2");
    assert!(viewer.next_stdout_line().ends_with("sheet-view.png"));
    assert!(is_same(&load(&shell, "sheet-view.png"), &shown));
    viewer.quit(0);
}

#[test]
pub fn each_key_draws_with_its_pipeline_and_an_unavailable_one_says_why() {
    let shell = shell_with_sheet();
    let flags = "sheet.glb --size 96x72 --no-panel --samples 2 --pipeline vertex";
    let mut viewer = Viewer::open(&shell, flags);
    viewer.wait_for_log("shade");
    for (key, pipeline) in (1..).zip(crate::support::PIPELINES) {
        viewer.xdotool(&format!("key {key}"));
        let line = matches_its_command_line(&mut viewer, &shell);
        assert!(line.contains(&format!("--pipeline={pipeline} ")), "{line}");
    }
    viewer.quit(0);

    let mut viewer = Viewer::open(&shell, &format!("{flags} --disable rt"));
    viewer.wait_for_log("shade");
    viewer.xdotool("key 3");
    assert!(viewer.wait_for_log("error:").contains("--disable"));
    assert!(matches_its_command_line(&mut viewer, &shell).contains("--pipeline=vertex"));
    viewer.quit(1);
}

#[test]
pub fn the_triptych_has_labels_and_no_seams_and_render_writes_the_same() {
    let shell = shell_with_sheet();
    let flags = "sheet.glb --size 420x300 --samples 1 --anisotropy 1 --eye 0.3,0.2,1.3";
    shell.ok(&format!("render {flags} --pipeline compute -o one.png"));
    shell.ok(&format!("render {flags} --triptych -o three.png"));
    let (one, three) = (load(&shell, "one.png"), load(&shell, "three.png"));
    let (labels, middle) = (0..40, 50..250);
    assert!(differing_fraction(&one, &three, labels.clone()) > 0.1);
    assert!(differing_fraction(&one, &three, middle.clone()) < 0.001);

    let mut viewer = Viewer::open(&shell, &format!("{flags} --no-panel"));
    viewer.wait_for_log("shade");
    viewer.xdotool("key t");
    let report = viewer.wait_for_log("left panel: compute");
    assert!(report.contains("middle panel: mesh") && report.contains("right panel: rt"));
    viewer.wait_for_image("the triptych", |shown| {
        differing_fraction(shown, &one, labels.clone()) > 0.1
            && differing_fraction(shown, &three, middle.clone()) == 0.0
    });
    viewer.xdotool("key x");
    viewer.wait_for_log("difference");
    viewer.xdotool("key x key Escape");
    viewer.wait_for_image("one pipeline", |shown| is_same(shown, &one));
    viewer.quit(0);
}

#[test]
pub fn difference_view_highlights_only_pixels_where_pipelines_disagree() {
    // The sliver covers the pixel centres of row 60 but collapses under subpixel snapping, so only
    // rays hit it.
    let (shell, sliver) = (Shell::new(), Geometry::rectangle([0.0, 60.499], [128.0, 60.501]));
    Model::of(&sliver, json!({})).save(&shell.path("sliver.glb"));
    let view = "sliver.glb --size 128x128 --eye 64,-64,64 --target 64,-64,0 --fov 90 --difference";
    for (three, is_lit) in [("compute,mesh,rt", true), ("compute,mesh,vertex", false)] {
        shell.ok(&format!("render {view} --triptych={three} -o difference.png"));
        let picture = load(&shell, "difference.png");
        let is_bright = |y| picture[(64, y)].0.iter().any(|&level| level > 200);
        assert_eq!([57, 60, 63].map(is_bright), [false, is_lit, false], "{three}");
    }
}

#[test]
pub fn viewer_survives_resizing_and_unmapping_at_a_fractional_scale_factor() {
    let shell = shell_with_sheet();
    let flags = "--validate sheet.glb --size 641x403 --samples 2";
    let mut viewer = Viewer::open_with(&shell, flags, &[("WINIT_X11_SCALE_FACTOR", "1.37")]);
    assert!(viewer.wait_for_log("culling left").contains("1 instances"));
    viewer.xdotool("mousemove 500 200 key h key h");
    for size in ["333 7", "1 1", "2 301", "1 1", "700 500", "499 301"] {
        viewer.xdotool(&format!("windowsize --sync %w {size}"));
        viewer.wait_for_log("at rest");
    }
    // The panel, 280 points wide, is not part of the view.
    viewer.xdotool("key c");
    assert!(viewer.next_stdout_line().contains("--size=115x301"));
    viewer.xdotool("windowunmap --sync %w windowmap --sync %w windowfocus --sync %w key p");
    assert!(matches_its_command_line(&mut viewer, &shell).contains("--size=499x301"));
    viewer.quit(0);
}

#[test]
pub fn watch_keeps_the_scene_on_a_broken_file_and_the_camera_on_a_reload() {
    let shell = shell_with_sheet();
    let mut viewer =
        Viewer::open(&shell, "sheet.glb --size 160x120 --no-panel --samples 1 --watch");
    viewer.wait_for_log("shade");
    viewer.xdotool("mousemove 70 50 mousedown 1 mousemove 90 58 mouseup 1");
    let (line, red) = (matches_its_command_line(&mut viewer, &shell), viewer.screenshot());

    std::fs::write(shell.path("sheet.glb"), "glTF and no more").unwrap();
    assert!(viewer.wait_for_log("error:").contains("sheet.glb"));
    viewer.wait_for_image("the error", |shown| !is_same(shown, &red));
    viewer.xdotool("key Escape");
    viewer.wait_for_image("the old scene", |shown| is_same(shown, &red));

    sheet([20, 20, 255]).save(&shell.path("sheet.glb"));
    viewer.wait_for_image("the new scene", |shown| has_dominant_channel(shown, 2));
    assert_eq!(matches_its_command_line(&mut viewer, &shell), line);
    viewer.quit(1);
}

#[test]
pub fn dropped_model_or_environment_map_loads_and_a_bad_one_keeps_the_scene() {
    let shell = shell_with_sheet();
    sheet([20, 255, 20]).save(&shell.path("green.glb"));
    std::fs::write(shell.path("bad.hdr"), "not a sky").unwrap();
    let sky = image::Rgb32FImage::from_pixel(8, 4, [0.5, 1.0, 2.0].into());
    sky.save(shell.path("blue.hdr")).unwrap();

    let mut viewer = Viewer::open(&shell, "sheet.glb --size 96x72 --no-panel --samples 1");
    viewer.wait_for_image("the first model", |shown| has_dominant_channel(shown, 0));
    viewer.drop_file(&shell.path("green.glb"));
    viewer.wait_for_image("the dropped model", |shown| has_dominant_channel(shown, 1));
    viewer.assert_title("Triptych - green.glb");
    let line = matches_its_command_line(&mut viewer, &shell);
    let green = viewer.screenshot();

    viewer.drop_file(&shell.path("bad.hdr"));
    assert!(viewer.wait_for_log("error:").contains("bad.hdr"));
    assert_eq!(matches_its_command_line(&mut viewer, &shell), line);

    viewer.drop_file(&shell.path("blue.hdr"));
    viewer.wait_until("the map to load", |viewer| {
        viewer.xdotool("key c Escape");
        viewer.next_stdout_line().contains("blue.hdr").then_some(())
    });
    viewer.wait_for_image("a bluer light", |shown| {
        has_dominant_channel(shown, 1) && differing_fraction(shown, &green, 0..72) > 0.1
    });
    assert!(matches_its_command_line(&mut viewer, &shell).contains("blue.hdr"));
    viewer.quit(1);
}

#[test]
pub fn two_thousand_frames_leak_nothing_and_the_viewer_then_idles() {
    let shell = shell_with_sheet();
    let flags = "sheet.glb --size 40x30 --no-panel --samples 100 --watch --pipeline rt";
    let mut viewer = Viewer::open(&shell, flags);
    // `wait_for_idle` waits for 100 more frames, and returns the counts of frames, allocations and
    // descriptors.
    let mut frames = 0;
    let mut wait_for_idle = |viewer: &mut Viewer| loop {
        let line = viewer.wait_for_log("at rest");
        let numbers: Vec<u64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
        if numbers[0] >= frames + 100 {
            frames = numbers[0];
            return (frames, numbers[1], numbers[2]);
        }
    };
    // By the end of the first round, TAA has both its sets of images.
    let mut held = None;
    wait_for_idle(&mut viewer);
    loop {
        let inputs = ["key 2", "windowsize %w 33 17", "key 1", "key 4", "key 5", "key t", "key 3"];
        for input in inputs.into_iter().chain(["windowsize %w 40 30"]) {
            viewer.xdotool(input);
            wait_for_idle(&mut viewer);
        }
        sheet([20, 20, 255]).save(&shell.path("sheet.glb"));
        let (frames, allocations, descriptors) = wait_for_idle(&mut viewer);
        assert_eq!(*held.get_or_insert((allocations, descriptors)), (allocations, descriptors));
        if frames >= 2000 {
            break;
        }
    }

    viewer.wait_until("a second without any work", |viewer| {
        let cpu_ticks = viewer.cpu_ticks();
        std::thread::sleep(Duration::from_secs(1));
        (viewer.cpu_ticks() == cpu_ticks).then_some(())
    });
    viewer.quit(0);
}

#[test]
pub fn viewer_without_a_driver_falls_back_to_the_cpu_with_a_reason() {
    let shell = shell_with_sheet();
    let mut viewer = Viewer::open_with(&shell, "sheet.glb --size 400x130 --samples 2", &NO_DRIVER);
    assert!(viewer.wait_for_log("on the CPU").contains("Vulkan driver"));
    viewer.wait_for_log("shade");
    viewer.xdotool("mousemove 70 50 mousedown 1 mousemove 85 58 mouseup 1 key 1 key t");
    assert!(viewer.wait_for_log("error:").contains("compute"));
    assert!(viewer.wait_for_log("error:").contains("triptych"));
    let line = matches_its_command_line(&mut viewer, &shell);
    assert!(line.contains("--pipeline=cpu") && line.contains("--size=400x130"), "{line}");
    viewer.quit(2);
}

#[test]
pub fn viewer_without_a_driver_traces_paths_as_render_does() {
    let shell = shell_with_sheet();
    let flags = "sheet.glb --size 120x90 --no-panel --samples 5 --lighting hybrid --denoise --ground --sun 20,40";
    let mut viewer = Viewer::open_with(&shell, flags, &NO_DRIVER);
    viewer.wait_for_log("on the CPU");
    viewer.wait_for_log("trace paths");
    assert!(matches_its_command_line(&mut viewer, &shell).contains("--lighting=hybrid"));
    viewer.xdotool("key l");
    let line = matches_its_command_line(&mut viewer, &shell);
    assert!(line.contains("--lighting=path") && line.contains("--ground"), "{line}");
    viewer.quit(0);
}

#[test]
pub fn l_key_cycles_lighting_modes_and_progressive_rendering_matches_headless() {
    let shell = shell_with_sheet();
    let mut viewer =
        Viewer::open(&shell, "sheet.glb --size 200x100 --no-panel --samples 2 --denoise");
    viewer.wait_for_log("shade");
    for lighting in ["--lighting=hybrid --denoise", "--lighting=path --denoise"] {
        viewer.xdotool("key l");
        assert!(matches_its_command_line(&mut viewer, &shell).contains(lighting));
    }
    viewer.xdotool("key l key c");
    assert!(viewer.next_stdout_line().contains("--lighting=realtime --"));
    viewer.wait_for_log("real-time paths");
    viewer.xdotool("key l");
    assert!(!matches_its_command_line(&mut viewer, &shell).contains("--lighting"));
    viewer.quit(0);
}

#[test]
pub fn the_status_line_shows_without_the_panel_until_it_is_dismissed() {
    let shell = shell_with_sheet();
    let mut viewer = Viewer::open(&shell, "sheet.glb --size 320x130 --no-panel --samples 2");
    viewer.wait_for_log("at rest");
    matches_its_command_line(&mut viewer, &shell);
    let bare = viewer.screenshot();
    viewer.xdotool("key f");
    viewer.wait_for_image("the status line", |shown| {
        differing_fraction(shown, &bare, 0..110) == 0.0
            && differing_fraction(shown, &bare, 118..130) > 0.3
    });
    viewer.quit(0);
}

#[test]
pub fn glass_is_see_through_in_the_preview_of_paths() {
    // The samples never end, so all that the window can show at first is the preview.
    let (shell, mut model) = (Shell::new(), Model::new());
    let square =
        |z: f32| Geometry::quad([[-1.0, -1.0, z], [1.0, -1.0, z], [1.0, 1.0, z], [-1.0, 1.0, z]]);
    let pbr = json!({ "metallicFactor": 0, "roughnessFactor": 0 });
    let glass = json!({ "KHR_materials_transmission": { "transmissionFactor": 1 } });
    model.place(&square(0.2), json!({ "pbrMetallicRoughness": pbr, "extensions": glass }));
    model.place(&square(0.0), json!({ "emissiveFactor": [0, 1, 0] }));
    model.save(&shell.path("pane.glb"));
    let flags = "pane.glb --size 200x150 --no-panel --lighting path --samples 65536 --env none --exposure 0 --eye 0,0,3";
    for pipeline in ["cpu", "compute"] {
        let mut viewer = Viewer::open(&shell, &format!("{flags} --pipeline {pipeline}"));
        let has_background = |shown: &RgbImage| shown[(0, 0)].0 == [0x25, 0x27, 0x2b];
        let first = viewer
            .wait_until("a picture", |viewer| Some(viewer.screenshot()).filter(has_background));
        let greens = [30, 120].map(|row| first[(100, row)][1]);
        assert!(greens.iter().all(|&green| green > 200), "{pipeline}: {greens:?}");
        viewer.quit(0);
    }
}

#[test]
pub fn viewer_opens_with_the_named_material_variant() {
    let (shell, mut model) = (Shell::new(), sheet([255, 20, 20]));
    let pbr = json!({ "baseColorFactor": [0, 1, 0, 1], "metallicFactor": 0 });
    let green = model.add("materials", json!({ "pbrMetallicRoughness": pbr }));
    model.add_variant("green", green);
    model.save(&shell.path("sheet.glb"));
    let mut viewer = Viewer::open(&shell, "sheet.glb --size 64x48 --no-panel --variant green");
    viewer.wait_for_image("the variant", |shown| has_dominant_channel(shown, 1));
    assert!(matches_its_command_line(&mut viewer, &shell).contains(" --variant=green "));
    viewer.quit(0);
}

#[test]
pub fn viewer_uses_lod_except_in_the_triptych_and_can_freeze_culling() {
    let shell = shell_with_sheet();
    let flags = "sheet.glb --grid 3 --no-panel --samples 1 --eye 0,0,3.2 --target 0,0,0 --fov 15";
    for pipeline in ["compute", "mesh", "cpu"] {
        let mut viewer =
            Viewer::open(&shell, &format!("{flags} --pipeline {pipeline} --size 96x72"));
        viewer.wait_for_log("at rest");
        let line = matches_its_command_line(&mut viewer, &shell);
        assert!(line.contains("--lod-error=1 ") && line.contains("--grid=3 "), "{line}");

        viewer.xdotool("mousemove 48 36 click --repeat 12 --delay 1 5 key t key c");
        assert!(!viewer.next_stdout_line().contains("--lod-error"));
        viewer.xdotool("key t");
        matches_its_command_line(&mut viewer, &shell);
        let red = |picture: &RgbImage| {
            picture.pixels().filter(|pixel| pixel[0] / 2 > pixel[1].max(pixel[2])).count()
        };
        let whole = red(&viewer.screenshot());
        viewer.xdotool("click --repeat 12 --delay 1 4 key z click --repeat 12 --delay 1 5 key c");
        viewer.next_stdout_line();
        // The saved picture lacks the frustum's lines, which hide the sheets in so small a window.
        viewer.xdotool("key F2");
        let saved = load(&shell, viewer.next_stdout_line().rsplit('/').next().unwrap());
        // Of three columns of sheets, only the middle one is in the narrow frustum. On a device, the
        // frozen view's Hi-Z pyramid also culls the two sheets behind the first.
        let expected = whole as f64 / if pipeline == "cpu" { 3.0 } else { 9.0 };
        assert!((0.85..1.15).contains(&(red(&saved) as f64 / expected)), "{pipeline}");
        viewer.quit(0);
    }
}

#[test]
pub fn viewer_auto_exposes_a_scene_with_lights_unless_an_exposure_is_given() {
    let (shell, mut lit) = (Shell::new(), sheet([255, 20, 20]));
    lit.light(json!({ "type": "point", "intensity": 5e4 }), json!({ "translation": [3, 4, 3] }));
    lit.save(&shell.path("lit.glb"));
    for (flags, is_metered) in [
        ("--pipeline compute", true),
        ("--pipeline cpu", true),
        ("--pipeline compute --exposure 0", false),
    ] {
        let mut viewer =
            Viewer::open(&shell, &format!("lit.glb --size 96x72 --no-panel --samples 2 {flags}"));
        viewer.wait_for_log("at rest");
        let line = matches_its_command_line(&mut viewer, &shell);
        assert_eq!(line.contains("--exposure=-"), is_metered, "{line}");
        assert_eq!(has_dominant_channel(&viewer.screenshot(), 0), is_metered, "{line}");
        viewer.quit(0);
    }
}

#[test]
fn ctrl_o_opens_the_chosen_file_and_a_system_without_a_dialog_says_so() {
    let shell = shell_with_sheet();
    sheet([20, 255, 20]).save(&shell.path("green one.glb"));
    let flags = "sheet.glb --size 96x72 --no-panel --samples 1";
    let mut viewer = Viewer::open(&shell, flags);
    viewer.wait_for_image("the first model", |shown| has_dominant_channel(shown, 0));
    viewer.open_file(&shell.path("green one.glb"));
    viewer.wait_for_image("the chosen model", |shown| has_dominant_channel(shown, 1));
    viewer.quit(0);

    let mut viewer = Viewer::open_with(&shell, flags, &[("PATH", "/nonexistent")]);
    viewer.xdotool("key ctrl+o");
    assert!(viewer.wait_for_log("error:").contains("zenity"));
    viewer.quit(1);
}

#[test]
fn a_screen_of_30_bits_shows_the_same_picture() {
    let (shell, flags) =
        (shell_with_sheet(), "--validate sheet.glb --size 96x72 --no-panel --samples 1");
    let mut viewer = Viewer::open_at_depth(&shell, flags, &[], 30);
    viewer.wait_for_log("at rest");
    matches_its_command_line(&mut viewer, &shell);
    viewer.quit(0);
}
