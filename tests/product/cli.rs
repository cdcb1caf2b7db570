//! What the commands print and write.

use serde_json::{Value, json};
use triptych::Picture;

use crate::errors::assert_rejected;
use crate::support::{Geometry, Model, Run, Shell};

/// A shell with `tile.glb`: a square from -1 to 1 that faces +Z, whose names need escaping.
pub fn shell_with_tile() -> Shell {
    let (shell, mut model) = (Shell::new(), Model::new());
    let mesh =
        model.mesh(&Geometry::rectangle([-1.0; 2], [1.0; 2]), json!({ "name": "<b>\"red\"" }));
    model.add("nodes", json!({ "mesh": mesh, "name": "a \"tile\"\\" }));
    model.save(&shell.path("tile.glb"));
    shell
}

pub fn names(items: &Value, key: &str) -> Vec<String> {
    items.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn render_writes_every_aov_in_every_format_and_prints_nothing() {
    let shell = shell_with_tile();
    let aovs = "color,depth,base-color,normal,uv,barycentric,mip,instance,triangle,cluster";
    for format in ["png", "jpg", "exr", "npy"] {
        let line = format!(
            "render tile.glb --size 9x7 --eye -0.5,0,3 --target=-0.5,0,0 --aov {aovs} -o {{model}}-{{aov}}.{format}"
        );
        let run = shell.run(&line);
        assert_eq!((run.status, run.stdout + &run.stderr), (0, String::new()));
        for aov in aovs.split(',') {
            let picture = Picture::load(shell.path(&format!("tile-{aov}.{format}"))).unwrap();
            assert_eq!((picture.width(), picture.height()), (9, 7));
        }
    }
    assert_eq!(shell.files().len(), 41);
    for format in ["exr", "npy"] {
        let depths = Picture::load(shell.path(&format!("tile-depth.{format}"))).unwrap();
        let (empty, middle) = (depths.floats().unwrap()[0], depths.floats().unwrap()[3 * 9 + 4]);
        assert!(empty == 0.0 && (middle - 3.0).abs() < 1e-5, "{format}: {empty}, {middle}");
    }
}

#[test]
fn viewer_without_a_display_fails_and_suggests_render() {
    let shell = Shell::new();
    let run = Run::of(shell.command("").env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"));
    assert_eq!((run.status, shell.files().len()), (2, 0));
    assert!(run.stderr.contains("no display") && run.stderr.contains("triptych render"));
}

#[test]
fn compare_reports_each_pipeline_and_says_why_one_is_missing() {
    let shell = shell_with_tile();
    std::fs::rename(shell.path("tile.glb"), shell.path("<u>.glb")).unwrap();
    let found = shell.json("compare <u>.glb --size 64x48 --disable query --json --report out");
    assert_eq!(found["same"], true);
    assert_eq!(names(&found["results"], "pipeline"), ["compute", "mesh", "rt", "vertex", "cpu"]);
    assert_eq!(names(&found["unavailable"], "pipeline"), ["query"]);
    for result in found["results"].as_array().unwrap() {
        let number = |key: &str| result[key].as_f64().unwrap();
        assert!(number("same_triangle") > 0.99 && number("same_depth") > 0.99, "{result}");
        assert!(number("mean_flip") < 0.001 && number("frame_ms") > 0.0, "{result}");
    }
    let page = std::fs::read_to_string(shell.path("out/index.html")).unwrap();
    assert!(
        page.matches("data:image/png").count() >= 7
            && page.contains("&#60;u&#62;")
            && !page.contains("<u>")
    );
}

#[test]
fn compare_fails_where_the_pipelines_really_differ() {
    // Each sliver covers a row's pixel centres but collapses under subpixel snapping, so only rays
    // hit it.
    let (shell, mut model) = (Shell::new(), Model::new());
    for row in (0..32).step_by(2) {
        let centre = row as f32 + 0.5;
        model.place(&Geometry::rectangle([0.0, centre - 0.001], [32.0, centre + 0.001]), json!({}));
    }
    model.save(&shell.path("slivers.glb"));
    let run = shell.run(
        "compare slivers.glb --size 32x32 --eye 16,-16,16 --target 16,-16,0 --fov 90 --samples 1",
    );
    assert_eq!(run.status, 1, "{}{}", run.stdout, run.stderr);
    assert!(
        run.stdout.contains("rt disagrees") && !run.stdout.contains("vertex disagrees"),
        "{}",
        run.stdout
    );
}

#[test]
fn compare_tolerates_z_fighting() {
    let (shell, mut model) = (Shell::new(), Model::new());
    for (cells, color) in [(1, [1, 0, 0, 1]), (7, [0, 0, 1, 1])] {
        let sheet = Geometry::grid([cells; 2], |column, row| {
            [column as f32, -(row as f32), 0.0].map(|x| x / cells as f32)
        });
        model.place(&sheet, json!({ "pbrMetallicRoughness": { "baseColorFactor": color } }));
    }
    model.save(&shell.path("decal.glb"));
    let found = shell.json("compare decal.glb --size 96x96 --json");
    assert!(
        found["results"]
            .as_array()
            .unwrap()
            .iter()
            .any(|result| result["same_triangle"].as_f64() < Some(0.95)),
        "{found}"
    );
}

#[test]
fn diff_passes_noise_and_fails_a_block_pinholes_and_darkening() {
    let shell = Shell::new();
    shell.ok("render --samples 1 -o original.png");
    let original = image::open(shell.path("original.png")).unwrap().into_rgb8();
    type Change = fn(u32, u32, u8) -> u8;
    let changes: [(&str, i32, Change); 4] =
        [
            ("noise", 0, |x, y, v| {
                if crate::support::noise(y * 1280 + x) < 0.5 {
                    v.saturating_add(1)
                } else {
                    v.saturating_sub(1)
                }
            }),
            ("block", 1, |x, y, v| {
                if (603..611).contains(&x) && (101..109).contains(&y) { v / 2 } else { v }
            }),
            ("pinholes", 1, |x, y, v| if x % 97 == 50 && y % 89 == 44 { 0 } else { v }),
            ("darker", 1, |_, _, v| (f32::from(v) * 0.8) as u8),
        ];
    for (name, status, change) in changes {
        let changed = image::RgbImage::from_fn(1280, 720, |x, y| {
            original[(x, y)].0.map(|v| change(x, y, v)).into()
        });
        changed.save(shell.path("changed.png")).unwrap();
        let run = shell.run("diff original.png changed.png --json --heatmap heat.png");
        assert_eq!(run.status, status, "{name}: {}{}", run.stdout, run.stderr);
        assert_eq!(serde_json::from_str::<Value>(&run.stdout).unwrap()["same"], status == 0);
    }
    assert_eq!(Picture::load(shell.path("heat.png")).unwrap().height(), 720);
}

#[test]
fn bench_times_frames_visibility_and_passes() {
    let found = shell_with_tile()
        .json("bench tile.glb --size 64x48 --pipelines vertex,compute --repeat 1 --json");
    assert_eq!((&found["triangles"], found["device"].is_string()), (&json!(2), true));
    assert_eq!(names(&found["results"], "pipeline"), ["vertex", "compute"]);
    for result in found["results"].as_array().unwrap() {
        let time = |value: &Value| value.as_f64().unwrap();
        let (visibility, passes) = (time(&result["visibility_ms"]), &result["passes"]);
        assert!(
            time(&passes["cull clusters"]) < visibility && time(&passes["tonemap"]) > 0.0,
            "{result}"
        );
        assert!(visibility + time(&passes["shade"]) < time(&result["frame_ms"]), "{result}");
    }
}

#[test]
fn graph_shows_barriers_culled_passes_and_memory_aliasing() {
    let shell = shell_with_tile();
    let found = shell.json("graph tile.glb --pipeline compute --aov depth --format json");
    let pass = |name: &str| {
        found["passes"].as_array().unwrap().iter().find(|pass| pass["name"] == name).unwrap()
    };
    assert_eq!(
        (&pass("tonemap")["culled"], &pass("write depth")["culled"]),
        (&json!(true), &json!(false))
    );
    let is_on_vis_buffer = |barrier: &Value| {
        found["resources"][barrier["resource"].as_u64().unwrap() as usize]["name"] == "visibility"
    };
    assert!(pass("write depth")["barriers"].as_array().unwrap().iter().any(is_on_vis_buffer));
    assert!(found["memory"]["bytes"].as_u64() < found["memory"]["bytes_without_sharing"].as_u64());

    let dot = shell.ok("graph tile.glb --pipeline compute --disable atomics64");
    assert!(dot.starts_with("digraph") && dot.contains("\"small triangles: IDs\""), "{dot}");
}

#[test]
fn info_lists_pipelines_with_reasons_and_a_model_s_instances() {
    let shell = shell_with_tile();
    let found = shell.json("info --disable mesh --json");
    let device = found["devices"]
        .as_array()
        .unwrap()
        .iter()
        .find(|device| device["selected"] == true)
        .unwrap();
    assert_eq!(
        names(&device["pipelines"], "pipeline"),
        ["compute", "mesh", "rt", "query", "vertex", "cpu"]
    );
    assert_eq!(
        (&device["pipelines"][0]["available"], &device["pipelines"][1]["available"]),
        (&json!(true), &json!(false))
    );
    assert!(device["pipelines"][1]["reason"].is_string());

    let found = shell.json("info tile.glb --json");
    assert_eq!(names(&found["instances"], "node"), ["a \"tile\"\\"]);
    assert_eq!(
        (&found["triangles"], &found["bounds"]["max"]),
        (&json!(2), &json!([1.0, 1.0, 0.0]))
    );
}

#[test]
fn only_the_threads_flag_may_precede_the_subcommand() {
    let shell = shell_with_tile();
    assert_eq!(shell.json("--threads 1 info tile.glb --json")["triangles"], 2);
    for (line, argument) in [("--size 9x9 render -o a.png", "--size"), ("tile.glb info", "MODEL")] {
        assert_rejected(&shell.run(line), line, &[argument, "goes after the command"]);
    }
    assert_eq!(shell.files(), ["tile.glb"]);
}
