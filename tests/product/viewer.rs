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

fn shell_with_sheet() -> Shell {
    let shell = Shell::new();
    sheet([255, 20, 20]).save(&shell.path("sheet.glb"));
    shell
}

fn load(shell: &Shell, name: &str) -> RgbImage {
    image::open(shell.path(name)).unwrap().into_rgb8()
}

/// The share of the pixels in these rows that differ by more than rounding.
fn differing(a: &RgbImage, b: &RgbImage, rows: std::ops::Range<u32>) -> f32 {
    if a.dimensions() != b.dimensions() {
        return 1.0;
    }
    let differs = |&(x, y, pixel): &(u32, u32, &image::Rgb<u8>)| {
        rows.contains(&y) && (0..3).any(|c| pixel[c].abs_diff(b[(x, y)][c]) > 1)
    };
    a.enumerate_pixels().filter(differs).count() as f32 / (a.width() * rows.len() as u32) as f32
}

fn is_same(a: &RgbImage, b: &RgbImage) -> bool {
    differing(a, b, 0..a.height()) == 0.0
}

fn is_mostly(picture: &RgbImage, channel: usize) -> bool {
    let is_hue = |it: &&image::Rgb<u8>| (1..3).all(|c| it[channel] / 2 > it[(channel + c) % 3]);
    picture.pixels().filter(is_hue).count() * 20 > picture.pixels().len()
}

/// Presses C, and waits for the window to show what that line renders. Returns the line.
fn matches_its_command_line(viewer: &mut Viewer, shell: &Shell) -> String {
    viewer.xdotool("key c");
    let line = viewer.printed();
    viewer.xdotool("key Escape");
    shell.ok(line.strip_prefix("triptych ").unwrap());
    let name = line.rsplit(' ').next().unwrap();
    let rendered = load(shell, name);
    std::fs::remove_file(shell.path(name)).unwrap();
    viewer.shows(&line, |shown| is_same(shown, &rendered));
    line
}

#[test]
fn after_each_way_of_moving_the_window_shows_what_the_printed_line_renders() {
    let shell = shell_with_sheet();
    let mut viewer = Viewer::open(&shell, "sheet.glb --size 161x121 --no-panel --samples 3");
    viewer.hear("shade");
    assert_eq!(viewer.title(), "Triptych - sheet.glb");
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
    assert!(viewer.printed().ends_with("sheet-view.png"));
    assert!(is_same(&load(&shell, "sheet-view.png"), &shown));
    viewer.quit(0);
}

#[test]
fn each_key_draws_with_its_pipeline_and_an_unavailable_one_says_why() {
    let shell = shell_with_sheet();
    let flags = "sheet.glb --size 96x72 --no-panel --samples 2 --pipeline vertex";
    let mut viewer = Viewer::open(&shell, flags);
    viewer.hear("shade");
    for (key, pipeline) in (1..).zip(crate::support::PIPELINES) {
        viewer.xdotool(&format!("key {key}"));
        let line = matches_its_command_line(&mut viewer, &shell);
        assert!(line.contains(&format!("--pipeline={pipeline} ")), "{line}");
    }
    viewer.quit(0);

    let mut viewer = Viewer::open(&shell, &format!("{flags} --disable rt"));
    viewer.hear("shade");
    viewer.xdotool("key 3");
    assert!(viewer.hear("error:").contains("--disable"));
    assert!(matches_its_command_line(&mut viewer, &shell).contains("--pipeline=vertex"));
    viewer.quit(1);
}

#[test]
fn the_triptych_has_labels_and_no_seams_and_render_writes_the_same() {
    let shell = shell_with_sheet();
    let flags = "sheet.glb --size 420x300 --samples 1 --anisotropy 1 --eye 0.3,0.2,1.3";
    shell.ok(&format!("render {flags} --pipeline compute -o one.png"));
    shell.ok(&format!("render {flags} --triptych -o three.png"));
    let (one, three) = (load(&shell, "one.png"), load(&shell, "three.png"));
    let (labels, middle) = (0..40, 50..250);
    assert!(differing(&one, &three, labels.clone()) > 0.1);
    assert!(differing(&one, &three, middle.clone()) < 0.001);

    let mut viewer = Viewer::open(&shell, &format!("{flags} --no-panel"));
    viewer.hear("shade");
    viewer.xdotool("key t");
    let report = viewer.hear("left panel: compute");
    assert!(report.contains("middle panel: mesh") && report.contains("right panel: rt"));
    viewer.shows("the triptych", |shown| {
        differing(shown, &one, labels.clone()) > 0.1
            && differing(shown, &three, middle.clone()) == 0.0
    });
    viewer.xdotool("key x");
    viewer.hear("difference");
    viewer.xdotool("key x");
    viewer.shows("one pipeline", |shown| is_same(shown, &one));
    viewer.quit(0);
}

#[test]
fn the_difference_lights_up_only_what_one_pipeline_sees_otherwise() {
    // Too thin to survive snapping, over the centres of row 60: only rays hit it.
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
fn it_survives_any_size_and_being_hidden_at_an_odd_scale() {
    let shell = shell_with_sheet();
    let flags = "--validate sheet.glb --size 641x403 --samples 2";
    let mut viewer = Viewer::open_with(&shell, flags, &[("WINIT_X11_SCALE_FACTOR", "1.37")]);
    assert!(viewer.hear("culling left").contains("1 instances"));
    viewer.xdotool("mousemove 500 200 key h key h");
    for size in ["333 7", "1 1", "2 301", "1 1", "700 500", "499 301"] {
        viewer.xdotool(&format!("windowsize --sync %w {size}"));
        viewer.hear("at rest");
    }
    // The panel, 280 points wide, is not part of the view.
    viewer.xdotool("key c");
    assert!(viewer.printed().contains("--size=115x301"));
    viewer.xdotool("windowunmap --sync %w windowmap --sync %w windowfocus --sync %w key p");
    assert!(matches_its_command_line(&mut viewer, &shell).contains("--size=499x301"));
    viewer.quit(0);
}

#[test]
fn under_watch_a_broken_file_changes_nothing_and_a_good_one_keeps_the_camera() {
    let shell = shell_with_sheet();
    let mut viewer =
        Viewer::open(&shell, "sheet.glb --size 160x120 --no-panel --samples 1 --watch");
    viewer.hear("shade");
    viewer.xdotool("mousemove 70 50 mousedown 1 mousemove 90 58 mouseup 1");
    let (line, red) = (matches_its_command_line(&mut viewer, &shell), viewer.screenshot());

    std::fs::write(shell.path("sheet.glb"), "glTF and no more").unwrap();
    assert!(viewer.hear("error:").contains("sheet.glb"));
    viewer.shows("the error", |shown| !is_same(shown, &red));
    viewer.xdotool("key Escape");
    viewer.shows("the old scene", |shown| is_same(shown, &red));

    sheet([20, 20, 255]).save(&shell.path("sheet.glb"));
    viewer.shows("the new scene", |shown| is_mostly(shown, 2));
    assert_eq!(matches_its_command_line(&mut viewer, &shell), line);
    viewer.quit(1);
}

#[test]
fn a_dropped_model_or_sky_loads_and_a_bad_one_leaves_the_scene() {
    let shell = shell_with_sheet();
    sheet([20, 255, 20]).save(&shell.path("green.glb"));
    std::fs::write(shell.path("bad.hdr"), "not a sky").unwrap();
    let sky = image::Rgb32FImage::from_pixel(8, 4, [0.5, 1.0, 2.0].into());
    sky.save(shell.path("blue.hdr")).unwrap();

    let mut viewer = Viewer::open(&shell, "sheet.glb --size 96x72 --no-panel --samples 1");
    viewer.shows("the first model", |shown| is_mostly(shown, 0));
    viewer.drop_file(&shell.path("green.glb"));
    viewer.shows("the dropped model", |shown| is_mostly(shown, 1));
    assert_eq!(viewer.title(), "Triptych - green.glb");
    let line = matches_its_command_line(&mut viewer, &shell);
    let green = viewer.screenshot();

    viewer.drop_file(&shell.path("bad.hdr"));
    assert!(viewer.hear("error:").contains("bad.hdr"));
    assert_eq!(matches_its_command_line(&mut viewer, &shell), line);

    viewer.drop_file(&shell.path("blue.hdr"));
    viewer.shows("a bluer light", |shown| {
        is_mostly(shown, 1) && differing(shown, &green, 0..72) > 0.1
    });
    assert!(matches_its_command_line(&mut viewer, &shell).contains("blue.hdr"));
    viewer.quit(1);
}

#[test]
fn two_thousand_frames_leave_nothing_behind_and_then_it_idles() {
    let shell = shell_with_sheet();
    let flags = "sheet.glb --size 40x30 --no-panel --samples 100 --watch --pipeline rt";
    let mut viewer = Viewer::open(&shell, flags);
    // Frames so far, allocations and descriptors, once this many more frames have been drawn.
    let mut frames = 0;
    let mut rest = |viewer: &mut Viewer| loop {
        let line = viewer.hear("at rest");
        let numbers: Vec<u64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
        if numbers[0] >= frames + 100 {
            frames = numbers[0];
            return (frames, numbers[1], numbers[2]);
        }
    };
    let (_, allocations, descriptors) = rest(&mut viewer);
    loop {
        let inputs = ["key 2", "windowsize %w 33 17", "key 1", "key 4", "key 5", "key t", "key 3"];
        for input in inputs.into_iter().chain(["windowsize %w 40 30"]) {
            viewer.xdotool(input);
            rest(&mut viewer);
        }
        sheet([20, 20, 255]).save(&shell.path("sheet.glb"));
        let (frames, now_allocations, now_descriptors) = rest(&mut viewer);
        assert_eq!((now_allocations, now_descriptors), (allocations, descriptors));
        if frames >= 2000 {
            break;
        }
    }

    viewer.until("a second without any work", |viewer| {
        let ticks = viewer.ticks();
        std::thread::sleep(Duration::from_secs(1));
        (viewer.ticks() == ticks).then_some(())
    });
    viewer.quit(0);
}

#[test]
fn with_no_driver_the_window_shows_the_cpu_s_picture_and_one_line_says_why() {
    let shell = shell_with_sheet();
    let mut viewer = Viewer::open_with(&shell, "sheet.glb --size 400x90 --samples 2", &NO_DRIVER);
    assert!(viewer.hear("on the CPU").contains("Vulkan driver"));
    viewer.hear("shade");
    viewer.xdotool("mousemove 70 50 mousedown 1 mousemove 85 58 mouseup 1 key 1 key t");
    assert!(viewer.hear("error:").contains("compute"));
    assert!(viewer.hear("error:").contains("triptych"));
    let line = matches_its_command_line(&mut viewer, &shell);
    assert!(line.contains("--pipeline=cpu") && line.contains("--size=400x90"), "{line}");
    viewer.quit(2);
}

#[test]
fn l_cycles_the_lighting_and_paths_refine_band_by_band_to_what_render_gives() {
    let shell = shell_with_sheet();
    let mut viewer =
        Viewer::open(&shell, "sheet.glb --size 200x100 --no-panel --samples 2 --denoise");
    viewer.hear("shade");
    for lighting in ["--lighting=hybrid --denoise", "--lighting=path --denoise"] {
        viewer.xdotool("key l");
        assert!(matches_its_command_line(&mut viewer, &shell).contains(lighting));
    }
    viewer.xdotool("key l");
    assert!(!matches_its_command_line(&mut viewer, &shell).contains("--lighting"));
    viewer.quit(0);
}

#[test]
fn it_opens_in_the_variant_that_is_named() {
    let (shell, mut model) = (Shell::new(), sheet([255, 20, 20]));
    let pbr = json!({ "baseColorFactor": [0, 1, 0, 1], "metallicFactor": 0 });
    let green = model.add("materials", json!({ "pbrMetallicRoughness": pbr }));
    model.add_variant("green", green);
    model.save(&shell.path("sheet.glb"));
    let mut viewer = Viewer::open(&shell, "sheet.glb --size 64x48 --no-panel --variant green");
    viewer.shows("the variant", |shown| is_mostly(shown, 1));
    assert!(matches_its_command_line(&mut viewer, &shell).contains(" --variant=green "));
    viewer.quit(0);
}

#[test]
fn it_simplifies_unless_it_compares_and_frozen_culling_leaves_a_gap_to_look_at() {
    let shell = shell_with_sheet();
    let flags = "sheet.glb --grid 3 --size 96x72 --no-panel --samples 1 --eye 0,0,3.2 --target 0,0,0 --fov 15";
    for pipeline in ["compute", "mesh", "cpu"] {
        let mut viewer = Viewer::open(&shell, &format!("{flags} --pipeline {pipeline}"));
        viewer.hear("at rest");
        let line = matches_its_command_line(&mut viewer, &shell);
        assert!(line.contains("--lod-error=1 ") && line.contains("--grid=3 "), "{line}");

        viewer.xdotool("mousemove 48 36 click --repeat 12 --delay 1 5 key t key c");
        assert!(!viewer.printed().contains("--lod-error"));
        viewer.xdotool("key t");
        matches_its_command_line(&mut viewer, &shell);
        let red = |it: &RgbImage| it.pixels().filter(|it| it[0] / 2 > it[1].max(it[2])).count();
        let whole = red(&viewer.screenshot());
        viewer.xdotool(
            "click --repeat 12 --delay 1 4 key z click --repeat 12 --delay 1 5 key Escape",
        );
        // Of three columns of sheets, only the middle one's clusters in the narrow view are left.
        // On a device, the frozen view's depths also keep out the sheets behind the first.
        let most = if pipeline == "cpu" { whole / 2 } else { whole / 4 };
        viewer.shows("the middle alone", |it| (1..most).contains(&red(it)));
        viewer.quit(0);
    }
}

#[test]
fn it_meters_a_scene_with_lights_unless_an_exposure_is_given() {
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
        viewer.hear("at rest");
        let line = matches_its_command_line(&mut viewer, &shell);
        assert_eq!(line.contains("--exposure=-"), is_metered, "{line}");
        assert_eq!(is_mostly(&viewer.screenshot(), 0), is_metered, "{line}");
        viewer.quit(0);
    }
}
