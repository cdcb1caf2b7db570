//! Batch rendering: several models, or several frames, in one run.

use std::fs;

use serde_json::json;

use crate::animation::arm;
use crate::support::{Geometry, Model, Shell};

fn read(shell: &Shell, name: &str) -> Vec<u8> {
    fs::read(shell.path(name)).unwrap_or_else(|_| panic!("no {name} in {:?}", shell.files()))
}

pub fn shell_with_models() -> Shell {
    let shell = Shell::new();
    let mut arm = arm();
    let materials = arm.document["materials"].as_array_mut().unwrap();
    materials.iter_mut().for_each(|material| material["doubleSided"] = json!(true));
    arm.save(&shell.path("arm.glb"));
    Model::of(&Geometry::floor(1.0), json!({})).save(&shell.path("floor.glb"));
    shell
}

#[test]
fn batch_continues_after_a_bad_model_and_exits_with_an_error() {
    let shell = shell_with_models();
    fs::write(shell.path("bad.glb"), "glTF").unwrap();
    let run =
        shell.run("render bad.glb arm.glb absent.glb floor.glb --size 32x24 -o {model}/a.npy");
    assert_eq!(run.status, 2);
    for part in ["cannot load bad.glb", "cannot load absent.glb", "2 of 4 models"] {
        assert!(run.stderr.contains(part), "{}", run.stderr);
    }
    assert_eq!(shell.files(), ["arm", "arm.glb", "bad.glb", "floor", "floor.glb"]);
    shell.ok("render floor.glb --size 32x24 -o alone.npy");
    assert!(read(&shell, "alone.npy") == read(&shell, "floor/a.npy"));
}

#[test]
fn a_frame_is_the_same_whichever_range_it_is_rendered_in() {
    let shell = shell_with_models();
    for (flags, count) in [("--fps 3", 6), ("--fps 2 --turntable 7 --pipeline query", 7)] {
        let render = |range: &str, name: &str| {
            let picture = "--size 48x32 --samples 2 --aov color,cluster";
            shell.ok(&format!(
                "render arm.glb {flags} {range} {picture} -o {name}-{{aov}}-{{frame}}.npy"
            ))
        };
        render("", "whole");
        render("--frames 4..99", "part");
        render("--frames 2..3", "part");
        let written = |name| shell.files().iter().filter(|file| file.starts_with(name)).count();
        assert_eq!((written("whole-color"), written("part-color")), (count, count - 2));
        for (aov, frame) in (2..count).flat_map(|frame| [("color", frame), ("cluster", frame)]) {
            let file =
                |name: &str, frame: usize| read(&shell, &format!("{name}-{aov}-{frame:04}.npy"));
            assert!(file("whole", frame) == file("part", frame), "{flags}: {aov} {frame}");
            assert!(file("whole", frame) != file("whole", frame - 1));
        }
    }
}

#[test]
fn sequence_frames_match_single_renders_at_the_same_time_and_angle() {
    let shell = shell_with_models();
    let picture = "arm.glb --target 0,0,0 --size 48x32 --aov depth";
    shell.ok(&format!(
        "render {picture} --eye 0,1,6 --turntable 4 --fps 2 --time 1 -o {{frame}}.exr"
    ));
    // The animation lasts two seconds, and repeats.
    for (frame, eye, time) in [(1, "6,1,0", 1.5), (3, "-6,1,0", 0.5)] {
        shell.ok(&format!("render {picture} --eye {eye} --time {time} -o still.exr"));
        shell.ok(&format!("diff still.exr 000{frame}.exr"));
    }
}

#[test]
fn a_turntable_keeps_the_model_in_view_from_every_side() {
    let shell = shell_with_models();
    for projection in ["", "--ortho"] {
        let flags = "--turntable 6 --fps 3 --size 40x40 --background transparent";
        shell.ok(&format!("render arm.glb {flags} {projection} -o {{frame}}.png"));
        for frame in 0..6 {
            let picture = image::open(shell.path(&format!("000{frame}.png"))).unwrap().into_rgba8();
            let mut covered =
                picture.enumerate_pixels().filter(|(.., pixel)| pixel[3] > 0).peekable();
            assert!(covered.peek().is_some(), "frame {frame} is empty");
            assert!(covered.all(|(x, y, _)| x.min(y) > 0 && x.max(y) < 39), "frame {frame} is cut");
        }
    }
}

#[test]
fn colliding_output_names_and_invalid_frame_ranges_are_rejected() {
    let shell = shell_with_models();
    for (flags, message) in [
        ("arm.glb floor.glb -o a.png", "{model}"),
        ("arm.glb other/arm.glb -o {model}.png", "the same file"),
        ("arm.glb --turntable 2 -o a.png", "{frame}"),
        ("arm.glb --turntable 0 -o {frame}.png", "--turntable"),
        ("arm.glb --fps 1e30 -o {frame}.png", "over the limit"),
        ("arm.glb --fps 3 --frames 6..9 -o {frame}.png", "the last frame is 5"),
        ("arm.glb --fps 3 --frames 3..1 -o {frame}.png", "--frames"),
        ("arm.glb --frames 0..1 -o {frame}.png", "--turntable"),
        ("arm.glb --time nan -o a.png", "--time"),
        ("floor.glb --fps 3 -o {frame}.png", "no animations"),
    ] {
        let run = shell.run(&format!("render {flags}"));
        assert!(run.status == 2 && run.stderr.contains(message), "{flags}: {}", run.stderr);
    }
    assert_eq!(shell.files(), ["arm.glb", "floor.glb"]);
}
