//! Every error gives exit status 2 and one message, and leaves existing files intact.

use std::fs;

use crate::cli::shell_with_tile;
use crate::support::Run;

pub fn assert_rejected(run: &Run, what: &str, words: &[&str]) {
    let Run { status, stdout, stderr } = run;
    assert_eq!((*status, stdout.as_str()), (2, ""), "{what}: {stderr}");
    assert!(
        stderr.starts_with("error: ") && stderr.matches("error:").count() == 1,
        "{what}: {stderr}"
    );
    assert!(
        words.iter().all(|word| stderr.contains(word)),
        "{what}: {stderr} does not say {words:?}"
    );
}

#[test]
fn bad_files_and_flags_are_named_with_the_cause() {
    let shell = shell_with_tile();
    let whole = fs::read(shell.path("tile.glb")).unwrap();
    fs::write(shell.path("cut.glb"), &whole[..whole.len() / 2]).unwrap();
    fs::write(shell.path("old.png"), "mine").unwrap();
    fs::create_dir(shell.path("folder.png")).unwrap();
    let before = shell.files();

    let cases: [(&str, &[&str]); 23] = [
        ("render gone.glb -o old.png", &["gone.glb", "o such file"]),
        ("render cut.glb -o old.png", &["cut.glb", "truncated"]),
        ("render old.png -o new.png", &["old.png", "not glTF"]),
        ("render cut.glb -o never/made.png", &["cut.glb"]),
        ("render tile.glb -o tile.glb/x.png", &["tile.glb"]),
        ("render tile.glb -o folder.png", &["folder.png"]),
        ("render tile.glb -o x.bmp", &["x.bmp", "png"]),
        ("render tile.glb -o old.png --aov color,depth", &["old.png", "{aov}"]),
        ("render tile.glb -o old.png --size 0x10", &["--size", "16384"]),
        ("render tile.glb -o old.png --size 100000x100000", &["--size", "16384"]),
        ("render tile.glb -o old.png --size 16000x16000", &["--size", "pixels"]),
        ("render tile.glb -o old.png --size 99999999999x1", &["--size"]),
        (
            "render tile.glb -o old.png --pipeline mesh --disable mesh",
            &["mesh", "not available", "--disable"],
        ),
        ("bench tile.glb --pipelines compute,rt --disable rt", &["rt", "not available"]),
        ("render tile.glb -o old.png --device nonesuch", &["--device nonesuch"]),
        ("render tile.glb -o old.png --env gone.hdr", &["gone.hdr"]),
        ("render tile.glb -o old.png --camera 3", &["--camera 3", "no cameras"]),
        ("render tile.glb -o old.png --eye 1,1,1 --target 1,1,1", &["--eye", "same point"]),
        ("render tile.glb -o old.png --eye nan,0,0", &["--eye", "finite"]),
        ("render tile.glb -o old.png --eye 0,0,2 --up 0,0,1", &["--up", "line of sight"]),
        ("render tile.glb -o old.png --fov 180", &["--fov 180"]),
        ("render tile.glb -o old.png --samples 0", &["--samples 0"]),
        ("diff old.png gone.png", &["old.png"]),
    ];
    for (line, words) in cases {
        assert_rejected(&shell.run(line), line, words);
    }
    assert_eq!((shell.files(), fs::read(shell.path("old.png")).unwrap()), (before, b"mine".into()));
}

#[test]
fn validating_without_the_layer_is_an_error() {
    let shell = shell_with_tile();
    let mut command = shell.command("render tile.glb -o x.png");
    let run = Run::of(command.env("VK_LAYER_PATH", shell.0.path()).env_remove("VK_ADD_LAYER_PATH"));
    assert_rejected(&run, "render", &["--validate", "layer"]);
}
