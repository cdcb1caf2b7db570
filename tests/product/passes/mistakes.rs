//! Passes that are wrong, and what is said of each.

use std::fs;

use triptych::{ErrorKind, Pass};

use super::{shell_with_fog, write_pass};
use crate::cli::shell_with_tile;
use crate::support::{NO_DRIVER, Run, Shell, noise};

fn assert_refused(shell: &Shell, flags: &str, parts: &[&str]) {
    let run = shell.run(&format!("render tile.glb --size 8x8 {flags} -o a.png"));
    assert!(
        run.status == 2 && parts.iter().all(|part| run.stderr.contains(part)),
        "{flags}: {parts:?} not in\n{}",
        run.stderr
    );
    assert!(!shell.path("a.png").exists());
}

const TEXTURES: &str = "layout(set = 0, binding = 0) uniform texture2D textures[];\nlayout(set = 0, binding = 1) uniform sampler samplers[];\n";

#[test]
fn each_mistake_in_the_code_is_refused_with_the_users_own_line() {
    let shell = shell_with_tile();
    let main = |body: &str| format!("vec4 pass_main(ivec2 p) {{\n    {body};\n}}");
    // The code starts on line 4.
    let cases: [(&str, String, &[&str]); 18] = [
        ("", main("return colour"), &["error: a.glsl:5: ", "colour"]),
        ("", main("return load_color(p)"), &["a.glsl:5: ", "`reads`"]),
        ("", "vec4 shade(ivec2 p) { return vec4(0); }".into(), &["a.glsl:1: ", "must define vec4 pass_main(ivec2 pixel)"]),
        ("", TEXTURES.to_owned() + &main("return textureLod(sampler2D(textures[p.x], samplers[0]), vec2(0), 0)"), &["a.glsl:7: missing-decoration: textures", "nonuniformEXT"]),
        ("", "layout(set = 1, binding = 0) uniform sampler2D own;\n".to_owned() + &main("return textureLod(own, vec2(0), 0)"), &["a.glsl:6: own is not part of the interface"]),
        ("", "layout(binding = 3) buffer B { float x[]; } b[];\n".to_owned() + &main("b[0].x[p.x] = 1; return vec4(0)"), &["a.glsl:6: it writes to b"]),
        ("", main("return vec4(sqrt(double(p.x)))"), &["Float64"]),
        ("", "layout(local_size_x = 1024, local_size_y = 64) in;\nvoid main() { store_color(ivec2(0), vec4(1)); }".into(), &["a.glsl:", "1024x64x1"]),
        (
            "stages = [\"vertex\", \"fragment\"]",
            "#ifdef VERTEX\nlayout(location = 0) out vec2 a;\nvoid main() { a = vec2(1); gl_Position = vec4(0); }\n#else\nlayout(location = 0) in vec4 a;\nlayout(location = 0) out vec4 b;\nvoid main() { b = a; }\n#endif".into(),
            &["a.glsl:2: ", "no output of its type"],
        ),
        (
            "stages = [\"vertex\", \"fragment\"]\ntopology = \"points\"",
            "#ifdef VERTEX\nvoid main() { gl_Position = vec4(0); }\n#else\nlayout(location = 0) out vec4 b;\nvoid main() { b = vec4(1); }\n#endif".into(),
            &["a.glsl", "must write gl_PointSize"],
        ),
        ("reads = [\"depht\"]", main("return vec4(load_depth(p))"), &["a.glsl:5: ", "`depht` is no AOV"]),
        ("reads = [\"color\"]", main("return load_color(vec2(p))"), &["a.glsl:5: ", "a pixel in integers"]),
        ("", main("if (p.x > 0) { return vec4(0)"), &["a.glsl:4: this { has no }"]),
        ("", main("return dFdx(vec4(p.x))"), &["a.glsl:5: ", "only a fragment shader"]),
        ("", main("debugPrintfEXT(\"%d %d\", p.x); return vec4(0)"), &["a.glsl:5: the format has 2 conversions"]),
        ("textures.t = { file = \"a\\t.png\" }", main("return vec4(0)"), &["a.glsl:2: ", "write the path with /"]),
        (
            "stages = [\"vertex\", \"fragment\"]",
            "#ifdef VERTEX\nvoid main() { gl_Position = vec4(0); }\n#else\nlayout(location = 2) in vec4 a;\nlayout(location = 0) out vec4 b;\nvoid main() { b = a; }\n#endif".into(),
            &["a.glsl:2: ", "an input at location 2"],
        ),
        ("reads = [\"depht\"]", main("return vec4(0)"), &["a.glsl:2: ", "`depht`", "`depth`"]),
    ];
    for (block, code, parts) in cases {
        write_pass(&shell, "a.glsl", block, &code);
        assert_refused(&shell, "--pass a.glsl", parts);
    }
    write_pass(&shell, "a.slang", "", "float4 pass_main(int2 p) {\n    return colour;\n}");
    assert_refused(&shell, "--pass a.slang", &["error: a.slang:5: ", "colour"]);
    let two = "[[pass]]\nname = \"a\"\nreads = [\"depth\"]\n[[pass]]\nname = \"b\"";
    write_pass(
        &shell,
        "a.glsl",
        two,
        "vec4 a(ivec2 p) { return vec4(load_depth(p)); }\nvec4 b(ivec2 p) {\n    return vec4(load_depth(p));\n}",
    );
    assert_refused(
        &shell,
        "--pass a.glsl",
        &["a.glsl:10: the pass `b` uses `depth`, which is not in its `reads`"],
    );
}

#[test]
fn includes_with_a_byte_order_mark_compile_and_keep_their_own_lines() {
    let shell = shell_with_tile();
    fs::create_dir(shell.path("lib")).unwrap();
    fs::write(shell.path("lib/outer.glsl"), "\u{feff}#include \"../inner.glsl\"\r\n").unwrap();
    let code = "#include \"lib/outer.glsl\"\nvec4 pass_main(ivec2 p) { return TINT; }";
    write_pass(&shell, "a.glsl", "at = \"display\"", code);
    fs::write(shell.path("inner.glsl"), "\u{feff}\r\nconst vec4 TINT = tint;\r\n").unwrap();
    assert_refused(
        &shell,
        "--pass a.glsl",
        &[&format!("{}:2: 'tint'", shell.path("inner.glsl").display())],
    );
    fs::write(shell.path("inner.glsl"), "\u{feff}const vec4 TINT = vec4(0, 1, 0, 1);").unwrap();
    assert_eq!(shell.run("render tile.glb --size 8x8 --pass a.glsl -o a.png").status, 0);
    assert_eq!(image::open(shell.path("a.png")).unwrap().to_rgb8()[(3, 3)].0, [0, 255, 0]);
}

#[test]
fn a_pass_that_shows_nowhere_or_has_a_workgroup_of_one_is_warned_of() {
    let shell = shell_with_tile();
    let block = "images.x = { format = \"r8\" }\nwrites = [\"x\"]";
    write_pass(&shell, "a.glsl", block, "void main() { store_x(ivec2(0), vec4(1)); }");
    let run = shell.run("render tile.glb --size 8x8 --pass a.glsl -o a.png");
    let warnings = ["has one thread", "a.glsl does not write `color`"];
    assert!(
        run.status == 0 && warnings.iter().all(|part| run.stderr.contains(part)),
        "{}",
        run.stderr
    );
}

#[test]
fn frames_of_a_model_at_rest_need_a_range_and_then_have_their_time() {
    let shell = shell_with_tile();
    let code = "vec4 pass_main(ivec2 p) { return vec4(vec3(frame.time), 1); }";
    write_pass(&shell, "a.glsl", "at = \"display\"", code);
    let line = "render tile.glb --size 8x8 --pass a.glsl --fps 5 -o {frame}.png";
    assert!(shell.run(line).stderr.contains("has no animations"));
    assert_eq!(shell.run(&format!("{line} --frames 0..2")).status, 0);
    let level =
        |frame| image::open(shell.path(&format!("{frame:04}.png"))).unwrap().to_rgb8()[(0, 0)][0];
    assert_eq!([0, 1, 2].map(level), [0, 51, 102]);
}

#[test]
fn cycles_huge_images_wrong_values_and_missing_tools_are_each_named() {
    let shell = shell_with_fog();
    for (name, other) in [("x", "y"), ("y", "x")] {
        let block = format!(
            "reads = [\"{other}\"]\nwrites = [\"{name}\"]\nimages.{name} = {{ format = \"r8\", scale = 8.0 }}"
        );
        write_pass(
            &shell,
            &format!("{name}.glsl"),
            &block,
            "vec4 pass_main(ivec2 p) { return vec4(0); }",
        );
    }
    assert_refused(
        &shell,
        "--pass x.glsl --pass y.glsl",
        &["x.glsl:2: `y` is read before y.glsl:3", "cycle"],
    );
    write_pass(
        &shell,
        "big.glsl",
        "images.a = { format = \"r8\", scale = 8.0 }\nwrites = [\"a\"]",
        "vec4 pass_main(ivec2 p) { return vec4(0); }",
    );
    let run = shell.run("render tile.glb --size 4000x10 --pass big.glsl -o a.png");
    assert!(
        run.status == 2 && run.stderr.contains("big.glsl:3: `a`: it would be 32000x80"),
        "{}",
        run.stderr
    );
    write_pass(
        &shell,
        "rays.glsl",
        "uses = [\"rays\"]",
        "vec4 pass_main(ivec2 p) { return vec4(0); }",
    );
    assert_refused(&shell, "--pass rays.glsl --disable query", &["rays.glsl:", "ray queries"]);
    assert_refused(&shell, "--pass fog.glsl --set fog=1", &["--set fog", "fog.density"]);
    assert_refused(&shell, "--pass fog.glsl --set density=2", &["--set density", "0 to 1"]);
    assert_refused(&shell, "--pass fog.glsl --set density=1,1", &["one value"]);
    assert_refused(&shell, "--pass absent.glsl", &["cannot read absent.glsl"]);

    for (file, compiler) in [("fog.glsl", "glslc"), ("fog.slang", "slangc")] {
        let run = Run::of(
            shell.plain(&format!("render --pass {file} -o a.png")).env("PATH", shell.path("")),
        );
        assert!(
            run.status == 2
                && run.stderr.contains(&format!("{compiler} is not on the PATH; install")),
            "{}",
            run.stderr
        );
    }
    let run = Run::of(shell.plain("render tile.glb --pass fog.glsl -o a.png").envs(NO_DRIVER));
    assert!(run.status == 2 && run.stderr.contains("--pass needs Vulkan"), "{}", run.stderr);
    write_pass(
        &shell,
        "late.glsl",
        "at = \"display\"",
        "vec4 pass_main(ivec2 p) { return vec4(0); }",
    );
    assert!(
        shell
            .run("render tile.glb --size 8x8 --pass late.glsl -o a.exr")
            .stderr
            .contains("late.glsl runs after the tone curve")
    );
}

#[test]
fn damaged_spirv_is_an_error_that_names_the_file() {
    let shell = shell_with_fog();
    let (sound, mut refused) = (fs::read(shell.path("fog.spv")).unwrap(), 0);
    for seed in 0..60 {
        let (mut bytes, at) = (sound.clone(), (noise(seed) * sound.len() as f32) as usize & !3);
        match seed % 3 {
            0 => bytes.truncate(at),
            1 => bytes[at] ^= 1 << (seed % 8),
            _ => bytes[at..at + 4].fill(255),
        }
        fs::write(shell.path("fog.spv"), bytes).unwrap();
        if let Err(error) = Pass::load(shell.path("fog.spv")) {
            assert!(
                error.kind() == ErrorKind::InvalidData && error.to_string().contains("fog.spv"),
                "{error}"
            );
            refused += 1;
        }
    }
    assert!(refused > 45, "{refused}");

    fs::write(shell.path("fog.spv"), sound).unwrap();
    fs::write(shell.path("fog.toml"), "at = \"display\"\nreads = [\"color\"]").unwrap();
    assert_refused(
        &shell,
        "--pass fog.spv",
        &["fog.spv", "a format that none of the block's images has"],
    );
    // This block has no second image to read, so the module's third is not there.
    fs::write(shell.path("fog.toml"), "reads = [\"color\"]\nparams.density = 0.1").unwrap();
    assert_refused(&shell, "--pass fog.spv", &["descriptor index -1 is out of range"]);
    fs::remove_file(shell.path("fog.toml")).unwrap();
    assert_refused(&shell, "--pass fog.spv", &["needs its block in a .toml file"]);
}

#[test]
fn a_descriptor_index_out_of_range_is_reported_with_its_line() {
    let shell = shell_with_tile();
    let own = "textureLod(nonuniformEXT(sampler2D(textures[nonuniformEXT(index)], samplers[0])), vec2(0), 0)";
    for (index, call) in
        [(5000, own), (99_999_999, own), (5000, "sample_texture(index, vec2(0), 0)")]
    {
        let code = format!(
            "{TEXTURES}vec4 pass_main(ivec2 p) {{\n    uint index = p.x == 3 ? {index} : 0;\n    return {call};\n}}"
        );
        write_pass(&shell, "a.glsl", "", &code);
        assert_refused(
            &shell,
            "--pass a.glsl",
            &[&format!("a.glsl:8: descriptor index {index} is out of range")],
        );
    }
}

#[test]
fn printf_prints_in_both_languages_with_and_without_validation() {
    let shell = shell_with_tile();
    let arguments = r#"("100%% at %v2d: %.2f %04x\n", p, 1.5, 255u)"#;
    write_pass(
        &shell,
        "a.glsl",
        "",
        &format!(
            "vec4 pass_main(ivec2 p) {{\n    if (p == ivec2(3, 2)) debugPrintfEXT{arguments};\n    return vec4(1);\n}}"
        ),
    );
    write_pass(
        &shell,
        "a.slang",
        "",
        &format!(
            "float4 pass_main(int2 p) {{\n    if (all(p == int2(3, 2))) printf{arguments};\n    return 1;\n}}"
        ),
    );
    for name in ["a.glsl", "a.slang"] {
        let line = format!("render tile.glb --size 8x8 --pass {name} -o a.png");
        for run in [shell.run(&line), Run::of(&mut shell.plain(&line))] {
            assert_eq!(
                (run.status, run.stderr),
                (0, format!("{name}:5: 100% at 3, 2: 1.50 00ff\n"))
            );
        }
    }
    write_pass(
        &shell,
        "a.glsl",
        "",
        "vec4 pass_main(ivec2 p) { debugPrintfEXT(\"%v2d\", p); return vec4(1); }",
    );
    assert!(
        shell
            .run("render tile.glb --size 128x128 --pass a.glsl -o a.png")
            .stderr
            .contains("the rest are lost")
    );
}
