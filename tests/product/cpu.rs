//! The CPU pipeline: running without Vulkan, what `auto` chooses, and threading.

use serde_json::json;
use triptych::Picture;

use crate::cli::shell_with_tile;
use crate::errors::assert_rejected;
use crate::support::{Geometry, Model, NO_DRIVER, Run, Shell};

fn without_vulkan(shell: &Shell, line: &str) -> Run {
    Run::of(shell.plain(line).envs(NO_DRIVER))
}

#[test]
fn missing_driver_falls_back_to_the_cpu_with_a_one_line_reason() {
    let shell = shell_with_tile();
    for line in ["render tile.glb --size 32x24 -o x.png", "bench tile.glb --size 32x24 --json"] {
        let Run { status, stdout, stderr } = without_vulkan(&shell, line);
        assert_eq!((status, stderr.lines().count()), (0, 1), "{line}: {stderr}");
        assert!(stderr.contains("CPU") && stderr.contains("Vulkan"), "{stderr}");
        assert_eq!(stdout.contains("\"pipeline\": \"cpu\""), line.starts_with("bench"));
    }
    shell.ok("render tile.glb --size 32x24 -o y.png --pipeline compute");
    shell.ok("diff x.png y.png");

    let named = without_vulkan(&shell, "render tile.glb --size 32x24 -o x.png --pipeline cpu");
    assert_eq!((named.status, named.stderr.as_str()), (0, ""));
    let info = without_vulkan(&shell, "info");
    assert!(info.status == 0 && info.stdout.contains("no usable Vulkan driver"), "{}", info.stdout);
    assert!(without_vulkan(&shell, "info tile.glb").stdout.contains("2 drawn"));
}

#[test]
fn options_that_need_vulkan_fail_without_it_and_never_fall_back() {
    let shell = shell_with_tile();
    for flags in ["--pipeline compute", "--validate", "--device 0", "--triptych"] {
        let run = without_vulkan(&shell, &format!("render tile.glb -o x.png {flags}"));
        assert_rejected(&run, flags, &["no usable Vulkan driver"]);
    }
    for line in ["compare tile.glb", "graph tile.glb"] {
        assert_rejected(&without_vulkan(&shell, line), line, &["no usable Vulkan driver"]);
    }
    assert_rejected(&shell.run("graph tile.glb --pipeline cpu"), "graph", &["no render graph"]);
    assert_rejected(&shell.run("render -o x.png --threads 0"), "threads", &["--threads"]);
    assert_eq!(shell.files(), ["tile.glb"]);
}

#[test]
fn auto_prefers_the_cpu_to_a_software_device_without_loading_its_driver() {
    let shell = shell_with_tile();
    let devices = shell.json("info --json")["devices"].as_array().unwrap().clone();
    let has_gpu = devices.iter().any(|device| device["type"] != "software");
    // With this variable, the Vulkan loader logs every search for drivers to standard error.
    let run = |line| Run::of(shell.plain(line).env("VK_LOADER_DEBUG", "driver")).stderr;
    for line in
        ["render tile.glb --size 8x8 -o x.png", "render --size 8x8 --lighting path -o x.png"]
    {
        let log = run(line);
        assert!(log.contains("Drawing on the CPU") || has_gpu, "{log}");
        assert_eq!(log.contains("DRIVER"), !log.contains("there is no GPU"), "{log}");
    }
    assert_eq!(run("render --size 8x8 --lighting hybrid --pipeline cpu -o x.png"), "");
    assert!(run("render tile.glb --size 8x8 -o x.png --pipeline compute").contains("DRIVER"));
}

#[test]
fn output_is_bit_identical_for_any_thread_count() {
    let shell = Shell::new();
    for threads in [1, 2] {
        let flags = format!("--aov color,triangle --threads {threads} -o {{aov}}{threads}.npy");
        assert_eq!(without_vulkan(&shell, &format!("render --size 301x170 {flags}")).status, 0);
    }
    let read = |name: String| std::fs::read(shell.path(&name)).unwrap();
    for aov in ["color", "triangle"] {
        assert!(read(format!("{aov}1.npy")) == read(format!("{aov}2.npy")), "{aov}");
    }
    let [one, three] = [1, 3].map(|threads| {
        let flags = "--lighting path --samples 2 --denoise --ground --sun 20,40 --aperture 0.05";
        assert_eq!(
            without_vulkan(
                &shell,
                &format!("render --size 301x170 {flags} --threads {threads} -o x.npy")
            )
            .status,
            0
        );
        read("x.npy".into())
    });
    assert!(one == three, "traced lighting");
    let report = without_vulkan(&shell, "bench --size 8x8 --threads 1").stdout;
    assert!(report.contains("1 thread)"), "{report}");
}

#[test]
fn the_cpu_fills_a_panel_of_the_triptych_without_a_seam() {
    let shell = Shell::new();
    let render = |flags: &str, name: &str| {
        shell.ok(&format!("render --size 200x113 --aov depth -o {name}.npy {flags}"));
        Picture::load(shell.path(&format!("{name}.npy"))).unwrap()
    };
    let whole = render("--pipeline compute", "whole");
    let difference = whole.diff(&render("--triptych=vertex,cpu,compute", "thirds")).unwrap();
    assert!(difference.is_same(), "{difference}");
}

#[test]
fn texture_that_no_aov_reads_is_not_decoded() {
    let (shell, mut model) = (Shell::new(), Model::new());
    let texture = model.texture([1, 1], json!({}), |_, _| [255; 4]);
    let missing = model.add("images", json!({ "uri": "missing.png" }));
    let normal_map = model.add("textures", json!({ "source": missing }));
    let pbr = json!({ "baseColorTexture": texture });
    let material = json!({ "pbrMetallicRoughness": pbr, "normalTexture": { "index": normal_map } });
    model.place(&Geometry::floor(1.0), material);
    model.save(&shell.path("floor.glb"));
    for (aov, is_read) in
        [("depth", false), ("base-color", false), ("normal", true), ("color", true)]
    {
        let run =
            without_vulkan(&shell, &format!("render floor.glb --size 8x8 --aov {aov} -o x.npy"));
        assert_eq!((run.status, run.stderr.contains("missing.png")), (0, is_read), "{aov}");
    }
}
