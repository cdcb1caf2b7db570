//! Frame captures, replayed by RenderDoc itself.

use std::process::Command;

use serde_json::Value;

use crate::cli::{names, shell_with_tile};
#[cfg(feature = "viewer")]
use crate::support::Viewer;
use crate::support::{Run, Shell};

/// Replays a capture, and returns the report of `replay.py` and the tone-mapped image's bytes.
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

fn contains(list: &Value, name: &str) -> bool {
    list.as_array().unwrap().iter().any(|item| item == name)
}

#[test]
fn capture_has_debug_names_shader_source_and_the_rendered_image() {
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
            let missing: Vec<_> =
                expected.iter().filter(|name| !contains(&found[list], name)).collect();
            assert!(expected.len() > 5 && missing.is_empty(), "{missing:?} not in {}", found[list]);
        }
        // RenderDoc keeps no debug names for these kinds of object.
        let kinds = ["Instance", "Physical Device", "Command Buffer"];
        for name in found["unnamed"].as_array().unwrap() {
            assert!(kinds.iter().any(|kind| name.as_str().unwrap().contains(kind)), "{name}");
        }
        let sources = &found["with_source"];
        assert!(contains(&sources["shade/shade.comp"], "shaders/shade/shade.comp"), "{sources}");
    }
}

#[test]
fn users_passes_are_captured_with_their_names_and_source() {
    let shell = shell_with_tile();
    let example = |name: &str| crate::support::project_path("assets/passes").join(name);
    let mut capture = shell.command("render tile.glb --size 64x48 -o a.png --capture frame.rdc");
    capture.args(
        ["ssao.glsl", "lens.slang"].map(|name| format!("--pass={}", example(name).display())),
    );
    capture.env_remove("VK_KHRONOS_VALIDATION_GPUAV_ENABLE").assert().success();
    let (found, pixels) = replay(&shell, "frame.rdc");
    assert!(pixels == image::open(shell.path("a.png")).unwrap().into_rgba8().into_raw());
    for (name, file) in
        [("ssao: occlusion", "ssao.glsl"), ("ssao: blur", "ssao.glsl"), ("lens", "lens.slang")]
    {
        let has_source = contains(&found["with_source"][name], example(file).to_str().unwrap());
        assert!(contains(&found["labels"], name) && has_source, "{name}: {found}");
    }
    assert!(contains(&found["named"], "ao"), "{found}");
}

#[cfg(feature = "viewer")]
#[test]
fn the_viewer_captures_on_x11_even_where_wayland_is_offered() {
    let shell = shell_with_tile();
    let flags = "tile.glb --size 64x48 --no-panel --samples 2 --capture frame.rdc";
    let mut viewer = Viewer::open_with(&shell, flags, &[("WAYLAND_DISPLAY", "absent")]);
    assert!(viewer.next_stdout_line().ends_with("frame.rdc"));
    viewer.xdotool("key F12");
    assert!(viewer.next_stdout_line().ends_with("frame-2.rdc"));
    // RenderDoc 1.24 hides mesh shaders and ray tracing; a later version may not. The triptych must
    // work either way.
    viewer.xdotool("key t");
    viewer.wait_for_log("left panel: compute");
    viewer.quit(0);

    let (found, pixels) = replay(&shell, "frame-2.rdc");
    assert!(contains(&found["labels"], "window") && contains(&found["labels"], "shade"), "{found}");
    assert_eq!(pixels.len(), 64 * 48 * 4);
}

#[test]
fn error_names_renderdoc_when_it_hides_a_pipeline() {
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
