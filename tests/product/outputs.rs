//! Where `render`, `diff` and `compare` write, and what they refuse to overwrite.

use std::fs;

use serde_json::json;
use triptych::Picture;

use crate::errors::assert_rejected;
use crate::support::{Geometry, Model, Run, Shell};

const QUAD: &str = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nusemtl m\nf 1/1 2/1 3/1 4/1\n";

fn write(shell: &Shell, name: &str, content: impl AsRef<[u8]>) {
    fs::create_dir_all(shell.path(name).parent().unwrap()).unwrap();
    fs::write(shell.path(name), content).unwrap();
}

fn write_png(shell: &Shell, name: &str) -> Vec<u8> {
    image::RgbImage::from_pixel(4, 4, [200, 80, 40].into()).save(shell.path(name)).unwrap();
    fs::read(shell.path(name)).unwrap()
}

/// Writes `NAME.obj`, whose material has one statement.
fn write_obj(shell: &Shell, name: &str, statement: &str) {
    write(shell, &format!("{name}.obj"), format!("mtllib {name}.mtl\n{QUAD}"));
    write(shell, &format!("{name}.mtl"), format!("newmtl m\n{statement}\n"));
}

fn write_floor(shell: &Shell, name: &str) {
    write(shell, name, "");
    Model::of(&Geometry::floor(1.0), json!({})).save(&shell.path(name));
}

fn run(shell: &Shell, line: &str) -> Run {
    Run::of(&mut shell.plain(line))
}

#[track_caller]
fn render(shell: &Shell, flags: &str) -> Run {
    let run = run(shell, &format!("render --size 16x16 --pipeline cpu {flags}"));
    assert_eq!(run.status, 0, "{}", run.stderr);
    run
}

#[cfg(unix)]
#[test]
fn no_command_overwrites_a_file_that_it_reads() {
    let shell = Shell::new();
    let texture = write_png(&shell, "chair.png");
    write_obj(&shell, "chair", "map_Kd chair.png");
    write_obj(&shell, "shiny", "map_Ks -s 2 2 CHAIR.PNG");
    let mut gltf = Model::of(&Geometry::floor(1.0), json!({}));
    gltf.add("images", json!({ "uri": "ch%61ir.png" }));
    gltf.save(&shell.path("unused.glb"));
    write(&shell, "scan.ply", "ply\nformat ascii 1.0\ncomment TextureFile chair.png\nend_header\n");
    write_floor(&shell, "report/index.html");
    write_floor(&shell, "model.rdc");
    std::os::unix::fs::symlink("chair.png", shell.path("soft.png")).unwrap();
    std::os::unix::fs::symlink(".", shell.path("here")).unwrap();
    fs::hard_link(shell.path("chair.png"), shell.path("0002.png")).unwrap();
    render(&shell, "chair.obj -o sky.exr");
    let (files, sky) = (shell.files(), fs::read(shell.path("sky.exr")).unwrap());

    for (line, input) in [
        ("render chair.obj -o {model}.png", "chair.png"),
        ("render chair.obj -o ./here/chair.png", "chair.png"),
        ("render chair.obj -o new/../chair.png", "chair.png"),
        ("render chair.obj -o soft.png", "chair.png"),
        ("render chair.obj --turntable 3 -o {frame}.png", "chair.png"),
        ("render chair.obj --aov depth -o chair.png", "chair.png"),
        ("render shiny.obj -o chair.png", "shiny.obj"),
        ("render unused.glb -o chair.png", "unused.glb"),
        ("render chair.obj --env here/sky.exr -o sky.exr", "the environment map"),
        ("render model.rdc --capture model.rdc -o a.png", "the model"),
        ("compare report/index.html --report report", "the model"),
        ("diff chair.png sky.exr --heatmap soft.png", "chair.png"),
        ("diff chair.png sky.exr --heatmap sky.exr", "sky.exr"),
    ] {
        assert_rejected(&run(&shell, line), line, &["would overwrite", input]);
    }
    let batch = run(&shell, "render report/index.html scan.ply -o {dir}/../chair.png");
    assert!(batch.stderr.contains("a part of scan.ply"), "{}", batch.stderr);
    assert_eq!(shell.files(), files);
    assert!(fs::read(shell.path("chair.png")).unwrap() == texture);
    assert!(fs::read(shell.path("sky.exr")).unwrap() == sky);
}

#[test]
fn batch_does_not_overwrite_textures_of_later_models_even_missing_ones() {
    let shell = Shell::new();
    let texture = write_png(&shell, "a.png");
    ["a.glb", "b.glb"].into_iter().for_each(|name| write_floor(&shell, name));
    write_obj(&shell, "later", "map_Kd a.png\nmap_Ke b.png");
    let run = run(&shell, "render a.glb b.glb later.obj --size 8x8 -o {model}.png");
    assert!(run.status == 2 && run.stderr.contains("2 of 3 models failed"), "{}", run.stderr);
    assert!(fs::read(shell.path("a.png")).unwrap() == texture);
    assert!(!shell.path("b.png").exists() && shell.path("later.png").exists());
}

#[test]
fn model_name_of_dots_cannot_escape_the_output_directory() {
    let shell = Shell::new();
    ["...glb", "..glb"].into_iter().for_each(|name| write_floor(&shell, name));
    render(&shell, "...glb ..glb -o out/{model}/x.png");
    assert_eq!(shell.files(), ["...glb", "..glb", "out"]);
    assert!(shell.path("out/__/x.png").exists() && shell.path("out/_/x.png").exists());
}

#[test]
fn batch_keeps_its_order_and_distinguishes_models_with_the_same_name() {
    let shell = Shell::new();
    let models = ["c/Duck.glb", "a/Duck.glb", "b/Duck.glb"];
    models.into_iter().for_each(|name| write_floor(&shell, name));
    let flags = "c/Duck.glb a/Duck.glb --json b/Duck.glb -o new/deep/{index}-{dir}-{model}.png";
    let report: serde_json::Value = serde_json::from_str(&render(&shell, flags).stdout).unwrap();
    for (index, model) in models.into_iter().enumerate() {
        let file = format!("new/deep/000{index}-{}-Duck.png", &model[..1]);
        assert_eq!(report["models"][index]["model"], model);
        assert_eq!(report["models"][index]["files"], json!([file]));
        assert!(shell.path(&file).exists());
    }
}

#[test]
fn json_and_every_warning_name_their_model_and_strict_fails_on_a_warning() {
    let shell = Shell::new();
    write_floor(&shell, "good.glb");
    write_obj(&shell, "bare", "map_Kd gone.png");
    let flags = "--size 8x8 --time 1 --denoise -o {model}.png";
    let batch = run(&shell, &format!("render good.glb bad.glb bare.obj --json --strict {flags}"));
    let report: serde_json::Value = serde_json::from_str(&batch.stdout).unwrap();
    let [good, bad, bare] = &report["models"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(batch.status, 2);
    assert!(report["warnings"][0].as_str().unwrap().starts_with("--denoise"));
    assert!(good["error"].is_null() && good["pipeline"].is_string());
    assert!(good["time_ms"].as_f64().unwrap() > 0.0);
    assert!(bad["error"].as_str().unwrap().contains("bad.glb") && bad["files"] == json!([]));
    for (model, count) in [(good, 1), (bare, 2)] {
        let warnings = model["warnings"].as_array().unwrap();
        assert_eq!(warnings.len(), count, "{report}");
        for warning in warnings.iter().map(|warning| warning.as_str().unwrap()) {
            assert!(warning.starts_with(model["model"].as_str().unwrap()), "{warning}");
            assert!(batch.stderr.contains(&format!("warning: {warning}\n")));
        }
    }

    for (line, status) in [
        ("render bare.obj --size 8x8 -o lax.png", 0),
        ("render bare.obj --size 8x8 -o strict.png --strict", 1),
        ("render good.glb --size 8x8 -o good.png --strict", 0),
        ("info bare.obj --strict", 1),
    ] {
        assert_eq!(run(&shell, line).status, status, "{line}");
    }
    assert!(shell.path("strict.png").exists());
}

#[test]
fn webp_holds_the_same_pixels_as_png() {
    let shell = Shell::new();
    write_floor(&shell, "floor.glb");
    let [webp, png] = ["a.webp", "a.png"].map(|name| {
        render(&shell, &format!("floor.glb --background transparent -o {name}"));
        Picture::load(shell.path(name)).unwrap().rgba8().into_owned()
    });
    assert!(webp == png && webp[0][3] == 0);
    assert_eq!(&fs::read(shell.path("a.webp")).unwrap()[8..12], b"WEBP");
}

#[test]
fn unsupported_file_extension_is_reported_before_other_errors() {
    let shell = Shell::new();
    for line in [
        "render gone.glb also.glb --aov color,depth --turntable 2 --fov 500 -o new/x.bmp",
        "diff gone.png also.png --heatmap x.bmp",
    ] {
        let run = run(&shell, line);
        assert!(
            run.stderr.starts_with("error: the ending .bmp is not supported"),
            "{}",
            run.stderr
        );
    }
    assert!(shell.files().is_empty());
}

#[cfg(target_os = "linux")]
mod signals {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, Command, Stdio};

    use super::*;

    /// Starts a render that spends most of its time writing files, and returns during a write.
    fn spawn_until_writing(shell: &Shell, launcher: &[&str]) -> Child {
        write_floor(shell, "floor.glb");
        let line = "render floor.glb --pipeline cpu --size 1500x1500 --samples 1 --turntable 999";
        let child = Command::new("env")
            .args(launcher)
            .arg(env!("CARGO_BIN_EXE_triptych"))
            .args(line.split(' ').chain(["-o", "{frame}.npy"]))
            .current_dir(shell.0.path())
            .stdout(Stdio::null())
            .spawn();
        let mut child = child.unwrap();
        let is_growing = |name: &String| {
            name.starts_with(".triptych-")
                && shell.path(name).metadata().is_ok_and(|metadata| metadata.len() > 0)
        };
        while !shell.files().iter().any(is_growing) {
            assert!(child.try_wait().unwrap().is_none(), "it ended before it wrote");
        }
        child
    }

    fn send(child: &Child, signal: i32) {
        let pid = rustix::process::Pid::from_child(child);
        rustix::process::kill_process(
            pid,
            rustix::process::Signal::from_named_raw(signal).unwrap(),
        )
        .unwrap();
    }

    #[test]
    fn signal_during_a_write_leaves_no_partial_file() {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            let shell = Shell::new();
            let mut child = spawn_until_writing(&shell, &["--default-signal"]);
            send(&child, signal);
            assert_eq!(child.wait().unwrap().signal(), Some(signal));
            for name in shell.files().iter().filter(|name| *name != "floor.glb") {
                assert!(
                    name.ends_with(".npy") && Picture::load(shell.path(name)).is_ok(),
                    "{name}"
                );
            }
        }
    }

    #[test]
    fn a_hangup_does_not_end_a_run_under_nohup() {
        let shell = Shell::new();
        let mut child = spawn_until_writing(&shell, &["nohup"]);
        send(&child, libc::SIGHUP);
        send(&child, libc::SIGTERM);
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    }
}
