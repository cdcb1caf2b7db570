//! Captures, replayed by RenderDoc itself.

use std::process::Command;

use serde_json::Value;

use crate::cli::{names, shell_with_tile};
#[cfg(feature = "viewer")]
use crate::support::Viewer;
use crate::support::{Run, Shell};

/// What a replay finds, and the bytes of the tone-mapped image.
fn replay(shell: &Shell, capture: &str) -> (Value, Vec<u8>) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/replay.py");
    let mut command = Command::new("/usr/bin/python3");
    command
        .args([script, capture, "--image", "tonemap", "output", "pixels"])
        .current_dir(shell.0.path());
    let output = command.env("HOME", shell.0.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    (serde_json::from_slice(&output.stdout).unwrap(), std::fs::read(shell.path("pixels")).unwrap())
}

fn holds(list: &Value, name: &str) -> bool {
    list.as_array().unwrap().iter().any(|it| it == name)
}

#[test]
fn a_replay_has_the_graph_s_names_the_shaders_source_and_the_picture() {
    let shell = shell_with_tile();
    for pipeline in ["compute", "vertex"] {
        let flags = format!("tile.glb --size 64x48 --samples 1 --pipeline {pipeline}");
        shell.ok(&format!("render {flags} -o plain.png"));
        // GPU-assisted validation needs buffer addresses, which RenderDoc hides.
        let mut capture =
            shell.command(&format!("render {flags} -o captured.png --capture frame.rdc"));
        capture.env_remove("VK_KHRONOS_VALIDATION_GPUAV_ENABLE").assert().success();
        let (found, pixels) = replay(&shell, "frame.rdc");
        assert!(pixels == image::open(shell.path("plain.png")).unwrap().into_rgba8().into_raw());

        let mut graph = shell.json(&format!("graph {flags} --format json"));
        graph["passes"].as_array_mut().unwrap().retain(|pass| pass["culled"] == false);
        // A group stands for several objects, each with a name of its own.
        graph["resources"].as_array_mut().unwrap().retain(|resource| resource["kind"] != "group");
        for (list, kind) in [("labels", "passes"), ("named", "resources")] {
            let expected = names(&graph[kind], "name");
            let missing: Vec<_> = expected.iter().filter(|it| !holds(&found[list], it)).collect();
            assert!(expected.len() > 5 && missing.is_empty(), "{missing:?} not in {}", found[list]);
        }
        // RenderDoc keeps no names for these.
        let kinds = ["Instance", "Physical Device", "Command Buffer"];
        for name in found["unnamed"].as_array().unwrap() {
            assert!(kinds.iter().any(|kind| name.as_str().unwrap().contains(kind)), "{name}");
        }
        assert!(holds(&found["with_source"], "shade/shade.comp"), "{}", found["with_source"]);
    }
}

#[cfg(feature = "viewer")]
#[test]
fn the_viewer_captures_on_x11_even_where_wayland_is_offered() {
    let shell = shell_with_tile();
    let flags = "tile.glb --size 64x48 --no-panel --samples 2 --capture frame.rdc";
    let mut viewer = Viewer::open_with(&shell, flags, &[("WAYLAND_DISPLAY", "absent")]);
    assert!(viewer.printed().ends_with("frame.rdc"));
    viewer.xdotool("key F12");
    assert!(viewer.printed().ends_with("frame-2.rdc"));
    // RenderDoc 1.24 hides mesh shaders and rays; a later one may not. The triptych must do either way.
    viewer.xdotool("key t");
    viewer.hear("left panel: compute");
    viewer.quit(0);

    let (found, pixels) = replay(&shell, "frame-2.rdc");
    assert!(holds(&found["labels"], "window") && holds(&found["labels"], "shade"), "{found}");
    assert_eq!(pixels.len(), 64 * 48 * 4);
}

#[test]
fn a_pipeline_that_renderdoc_hides_is_blamed_on_it() {
    let shell = shell_with_tile();
    let line = "render tile.glb --size 16x16 --pipeline rt -o tile.png --capture frame.rdc";
    let run = Run::of(shell.command(line).env_remove("VK_KHRONOS_VALIDATION_GPUAV_ENABLE"));
    assert!(run.status == 2 && run.stderr.contains("under RenderDoc"), "{}", run.stderr);
}

#[test]
fn without_renderdoc_a_capture_says_so_and_writes_nothing() {
    let shell = shell_with_tile();
    let mut command = shell.command("render tile.glb -o tile.png --capture frame.rdc");
    let run = Run::of(command.env("VK_IMPLICIT_LAYER_PATH", shell.0.path()));
    assert!(run.status == 2 && run.stderr.contains("RenderDoc is not installed"), "{}", run.stderr);
    assert_eq!(shell.files(), ["tile.glb"]);
}
