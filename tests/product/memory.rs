//! What does not fit in memory is refused with a message, and stops no other model.

use std::process::Command;

use serde_json::json;

use crate::errors::assert_rejected;
use crate::support::{Geometry, Model, Run, Shell};

/// Runs the binary with 500 MB under one of `prlimit`'s limits.
fn run_with_memory_limit(shell: &Shell, limit: &str, line: &str) -> Run {
    let mut command = Command::new("prlimit");
    command.arg(format!("--{limit}=500000000")).arg(env!("CARGO_BIN_EXE_triptych"));
    command.args(line.split(' ')).arg("--threads=2").current_dir(shell.0.path());
    Run::of(&mut command.into())
}

/// A shell with `quad.glb`, and `flat.glb`, whose one small PNG makes a gigabyte of textures.
fn shell_with_models() -> Shell {
    let (shell, mut flat) = (Shell::new(), Model::new());
    Model::of(&Geometry::floor(1.0), json!({})).save(&shell.path("quad.glb"));
    flat.texture([1024, 1024], json!({}), |_, _| [9; 4]);
    for _ in 0..200 {
        let source = flat.add("images", flat.document["images"][0].clone());
        let index = flat.add("textures", json!({ "source": source }));
        flat.place(&Geometry::floor(1.0), json!({ "emissiveTexture": { "index": index } }));
    }
    flat.save(&shell.path("flat.glb"));
    shell
}

#[test]
fn each_oversized_input_is_rejected_with_the_memory_that_it_needs() {
    let shell = shell_with_models();
    let mut shared =
        Model::of(&Geometry::grid([200, 200], |x, y| [x as f32, y as f32, 0.0]), json!({}));
    let primitives = &mut shared.document["meshes"][0]["primitives"];
    *primitives = json!(vec![primitives[0].clone(); 500]);
    shared.save(&shell.path("shared.glb"));
    let mut layers = Model::new();
    let blended = json!({ "alphaMode": "BLEND", "pbrMetallicRoughness": { "baseColorFactor": [1, 1, 1, 0.5] } });
    let mesh = layers.mesh(&Geometry::floor(1.0), blended);
    (0..400).for_each(|_| _ = layers.add("nodes", json!({ "mesh": mesh })));
    layers.save(&shell.path("layers.glb"));
    image::GrayImage::new(4096, 4096).save(shell.path("a.png")).unwrap();
    std::fs::write(
        shell.path("sky.hdr"),
        "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 8192 +X 16384\n",
    )
    .unwrap();
    std::fs::File::create(shell.path("huge.stl")).unwrap().set_len(1 << 30).unwrap();
    let before = shell.files();

    for (line, words) in [
        ("info flat.glb", ["flat.glb", "textures"]),
        ("info shared.glb", ["shared.glb", "40000000 triangles"]),
        ("info huge.stl", ["huge.stl", "1.1 GB"]),
        ("render quad.glb --grid 4096 --pipeline cpu -o x.png", ["quad.glb", "--grid 4096"]),
        ("render quad.glb --size 8192x8192 --pipeline cpu -o x.png", ["quad.glb", "--size"]),
        ("render quad.glb --env sky.hdr --pipeline cpu -o x.png", ["sky.hdr", "16384x8192"]),
        ("render layers.glb --pipeline cpu -o x.png", ["layers.glb", "blended fragments"]),
        ("diff a.png a.png", ["a.png", "4096x4096"]),
    ] {
        let run = run_with_memory_limit(&shell, "data", line);
        assert_rejected(&run, line, &[&words[..], &["needs", "of memory", "ulimit -d"]].concat());
    }
    assert_rejected(
        &run_with_memory_limit(&shell, "as", "info flat.glb"),
        "info",
        &["flat.glb", "ulimit -v"],
    );
    assert_eq!(shell.files(), before);
}

#[test]
fn a_batch_goes_on_after_a_model_that_does_not_fit() {
    let shell = shell_with_models();
    let run = run_with_memory_limit(
        &shell,
        "data",
        "render flat.glb quad.glb --pipeline cpu -o {model}.png",
    );
    assert!(run.status == 2 && run.stderr.contains("1 of 2 models failed"), "{}", run.stderr);
    assert_eq!(shell.files(), ["flat.glb", "quad.glb", "quad.png"]);
}
