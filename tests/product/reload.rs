//! The program's own shaders from a folder: in `render`, and reloaded in the running viewer.

use std::fs;
use std::path::Path;

use image::RgbImage;
use serde_json::json;

use crate::support::{Geometry, Model, Run, Shell, Viewer};

const TONEMAP: &str = "shaders/tonemap/tonemap.comp";
const BINDLESS: &str = "shaders/lib/bindless.glsl";

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name())),
            false => _ = fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
        }
    }
}

fn shell_with_shaders() -> Shell {
    let shell = Shell::new();
    copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders"), &shell.path("shaders"));
    Model::of(&Geometry::floor(1.0), json!({})).save(&shell.path("floor.glb"));
    shell
}

/// Saves the project's own file with one change, by a rename as editors do.
fn edit(shell: &Shell, file: &str, old: &str, new: &str) {
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap();
    assert!(text.contains(old), "{file} lacks {old}");
    fs::write(shell.path("saving"), text.replace(old, new)).unwrap();
    fs::rename(shell.path("saving"), shell.path(file)).unwrap();
}

/// The background's colour, from a corner that no notice covers.
fn corner(picture: &RgbImage) -> [u8; 3] {
    picture[(2, 2)].0
}

pub fn shows_error(picture: &RgbImage) -> bool {
    let is_salmon = |&&image::Rgb([r, g, b]): &&_| r > 200_u8 && (90..150).contains(&g) && b < g;
    picture.pixels().filter(is_salmon).count() > 30
}

#[test]
fn hot_reload_applies_a_saved_shader_and_keeps_the_old_one_on_error() {
    let shell = shell_with_shaders();
    let flags = "floor.glb --validate --pipeline compute --no-panel --size 480x360 --samples 1 \
                 --background #ff0000";
    let mut viewer = Viewer::open_with(&shell, flags, &[("TRIPTYCH_SHADERS", "shaders")]);
    viewer.wait_for_image("the red background", |shown| corner(shown) == [255, 0, 0]);

    let stored = "encode_srgb(color)";
    edit(&shell, TONEMAP, stored, "encode_srgb(color.brg)");
    viewer.wait_for_image("green", |shown| corner(shown) == [0, 255, 0]);

    let faults = [
        (TONEMAP, stored, "encode_srgb(colour)", "'colour' : undeclared"),
        (TONEMAP, "    float gain;", "    int gain;", "has changed: Tonemap."),
        (TONEMAP, "SHARED struct", "#define padding extra, padding\nSHARED struct", "Tonemap."),
        (BINDLESS, "nonuniformEXT(sampler2D(", "(sampler2D(", "fails the audit"),
    ];
    for (file, old, new, message) in faults {
        edit(&shell, file, old, new);
        viewer.wait_for_log(message);
        assert_eq!(corner(&viewer.wait_for_image("the error", shows_error)), [0, 255, 0]);
        match file {
            TONEMAP => edit(&shell, file, stored, "encode_srgb(color.brg)"),
            _ => edit(&shell, file, old, old),
        }
        viewer.wait_for_image("no error", |shown| !shows_error(shown));
    }

    edit(
        &shell,
        "shaders/tonemap/curves.glsl",
        "vec3 encode_srgb(vec3 linear) {",
        "vec3 encode_srgb(vec3 linear) { linear = linear.brg;",
    );
    viewer.wait_for_image("blue, by way of an include", |shown| corner(shown) == [0, 0, 255]);
    viewer.quit(4);
}

#[test]
fn a_shader_that_is_refused_or_cannot_be_read_does_not_hold_back_another() {
    let shell = shell_with_shaders();
    edit(&shell, "shaders/shade/shade.comp", "void main() {", "void main() { oops;");
    edit(&shell, "shaders/aov/aov.comp", "    float scene_radius;", "    int scene_radius;");
    fs::write(shell.path("shaders/rt/empty.rmiss"), [0xff, 0xfe, 0]).unwrap();
    edit(&shell, TONEMAP, "encode_srgb(color)", "encode_srgb(color.brg)");
    let flags = "floor.glb --validate --pipeline compute --no-panel --size 480x360 --samples 1 --background #ff0000";
    let mut viewer = Viewer::open_with(&shell, flags, &[("TRIPTYCH_SHADERS", "shaders")]);
    viewer.wait_for_image("green beside an error", |shown| {
        corner(shown) == [0, 255, 0] && shows_error(shown)
    });
    viewer.quit(3);
}

#[test]
fn a_bad_index_in_a_reloaded_shader_is_reported_and_the_viewer_goes_on() {
    let shell = shell_with_shaders();
    let flags = "floor.glb --validate --pipeline compute --no-panel --size 480x360 --samples 1 --background #ff0000";
    let mut viewer = Viewer::open_with(&shell, flags, &[("TRIPTYCH_SHADERS", "shaders")]);
    viewer.wait_for_image("the red background", |shown| corner(shown) == [255, 0, 0]);
    edit(&shell, TONEMAP, "load_rgba32f(push.from,", "load_rgba32f(push.from + 100000,");
    assert!(viewer.wait_for_log("is out of range").contains("storage images"));
    viewer.wait_for_image("the error", shows_error);
    edit(&shell, TONEMAP, "encode_srgb(color)", "encode_srgb(color.brg)");
    viewer.wait_for_image("green", |shown| corner(shown) == [0, 255, 0]);
    viewer.quit(1);
}

#[test]
fn render_takes_its_shaders_from_the_folder_and_none_of_ours_has_a_bad_index() {
    let shell = shell_with_shaders();
    let render = |flags: &str, folder: &str| {
        let run = Run::of(
            shell
                .command(&format!("render --size 48x27 {flags} -o a.png"))
                .env("TRIPTYCH_SHADERS", folder),
        );
        assert_eq!((run.status, &*run.stderr), (0, ""), "{flags}");
        image::open(shell.path("a.png")).unwrap().into_rgb8()
    };
    edit(&shell, TONEMAP, "encode_srgb(color)", "encode_srgb(color.brg)");
    assert_eq!(corner(&render("--background #ff0000", "shaders")), [0, 255, 0]);

    // A change to these includes has the shaders of the rasterizers rebuilt, and so guarded.
    edit(&shell, TONEMAP, "main", "main");
    edit(&shell, "shaders/lib/cull.glsl", "#endif", "// Changed.\n#endif");
    edit(&shell, "shaders/shade/shade.comp", "void main", "// Changed.\nvoid main");
    assert!(
        render("--triptych=compute,mesh,vertex --difference", "shaders").dimensions() == (48, 27)
    );
    assert!(render("--pipeline compute", "shaders") == render("--pipeline compute", ""));

    edit(&shell, TONEMAP, "encode_srgb(color)", "encode_srgb(colour)");
    let run = Run::of(shell.command("render -o a.png").env("TRIPTYCH_SHADERS", "shaders"));
    assert!(
        run.status == 2 && run.stderr.contains("TRIPTYCH_SHADERS: shaders/tonemap/tonemap.comp:"),
        "{}",
        run.stderr
    );
}
