//! Every feature with every other, in a seeded covering array: each pair of levels of two factors is in some case.
//!
//! A case is refused with a message that names both sides, or else it agrees with another pipeline, and each of its
//! levels either changes the pictures or is warned of.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::json;
use triptych::{
    Aov, Camera, ColorOutput, DebugView, Intrinsics, Lighting, Motion, Pass, Picture, Renderer,
    Scene, Sequence, Settings, Triptych,
};

use crate::animation::{add_channel, arm, float_accessor};
use crate::support::{Geometry, Model, Shell, noise, project_path, settings, with_renderer};

const SIZE: [u32; 2] = [30, 96];
/// The rows that are judged. A triptych's labels, which have times in them, cover the others.
const ROWS: Range<usize> = 34..62;

/// The levels of each factor. The first is the plain one.
const FACTORS: [&[&str]; 7] = [
    &["compute", "mesh", "rt", "query", "vertex", "cpu", "triptych", "difference"],
    &["direct", "hybrid", "path", "denoised", "realtime"],
    &["opaque", "masked", "blended", "glass", "morphed", "points", "lines", "splats"],
    &["framed", "eye", "ortho", "pinhole", "file camera", "aperture"],
    &["8-bit", "floats", "depth", "all outputs"],
    &["no pass", "fog", "outline", "wireframe", "rtao", "overdraw", "dump"],
    &["still", "posed", "fps", "taa", "turntable", "orbit", "views"],
];
const PIPELINE: usize = 0;
const PRIMITIVE: usize = 2;
const OUTPUTS: usize = 4;
const PASS: usize = 5;

/// The pairs that are refused, with what the message must name. docs/cli.md lists them too.
const REFUSED: [([&str; 2], [&str; 2]); 10] = [
    (["aperture", "realtime"], ["aperture", "realtime"]),
    (["aperture", "taa"], ["aperture", "taa"]),
    (["pinhole", "turntable"], ["camera_to_world", "turntable"]),
    (["pinhole", "orbit"], ["camera_to_world", "orbit"]),
    (["pinhole", "views"], ["camera_to_world", "views"]),
    (["file camera", "turntable"], ["from_file", "turntable"]),
    (["file camera", "orbit"], ["from_file", "orbit"]),
    (["file camera", "views"], ["from_file", "views"]),
    (["eye", "views"], ["eye", "views"]),
    (["ortho", "views"], ["ortho", "views"]),
];

/// The levels that change only colour, each with what a warning that it does nothing would name.
const OF_COLOR: [(&str, &str); 13] = [
    ("difference", "shows_difference"),
    ("hybrid", "::lighting"),
    ("path", "::lighting"),
    ("denoised", "::lighting"),
    ("realtime", "::lighting"),
    ("aperture", "::aperture"),
    ("taa", "::taa"),
    ("fog", "pass"),
    ("outline", "pass"),
    ("wireframe", "pass"),
    ("rtao", "pass"),
    ("overdraw", "::debug_view"),
    ("dump", "::dump"),
];

type Case = [&'static str; FACTORS.len()];

fn pairs(case: Case) -> Vec<[&'static str; 2]> {
    (0..case.len()).flat_map(|b| (0..b).map(move |a| [case[a], case[b]])).collect()
}

fn refusals(case: Case) -> Vec<([&'static str; 2], [&'static str; 2])> {
    REFUSED.into_iter().filter(|(pair, _)| pair.iter().all(|level| case.contains(level))).collect()
}

/// Cases that have every pair which is not refused. Each is the best of some random ones, as in Cohen et al., "The
/// AETG System" (1997).
fn covering_array() -> Vec<Case> {
    let mut numbers = (0..).map(noise);
    let mut random_case = || -> Case {
        FACTORS.map(|levels| levels[(numbers.next().unwrap() * levels.len() as f32) as usize])
    };
    let pair_count: usize = (0..FACTORS.len())
        .flat_map(|b| (0..b).map(move |a| FACTORS[a].len() * FACTORS[b].len()))
        .sum();
    let (mut cases, mut covered) = (Vec::new(), BTreeSet::new());
    while covered.len() < pair_count - REFUSED.len() {
        let candidates = (0..1000).map(|_| random_case()).filter(|&case| refusals(case).is_empty());
        let new_pairs = |case: &Case| pairs(*case).iter().filter(|p| !covered.contains(*p)).count();
        let best = candidates.max_by_key(new_pairs).unwrap();
        covered.extend(pairs(best));
        cases.push(best);
    }
    cases
}

/// Three spheres of one kind of primitive, one of which moves in an animation, and a camera.
fn scene_of(primitive: &str) -> Scene {
    let (mut model, sphere) = (Model::new(), Geometry::sphere());
    let stripes =
        model.texture([8, 1], json!({}), |x, _| [230, 30 * x as u8, 60, 255 * (x as u8 & 1)]);
    let mut material =
        json!({ "pbrMetallicRoughness": { "baseColorTexture": stripes, "metallicFactor": 0 } });
    match primitive {
        "masked" => material["alphaMode"] = json!("MASK"),
        "blended" => material["alphaMode"] = json!("BLEND"),
        "glass" => {
            material["extensions"]["KHR_materials_transmission"]["transmissionFactor"] = json!(0.8)
        }
        _ => {}
    }
    let (mesh, count) = (model.mesh(&sphere, material), sphere.positions.len());
    let mut constant =
        |kind, value: &[f32]| float_accessor(&mut model, kind, count, &value.repeat(count));
    let (offsets, scales) =
        (constant("VEC3", &[0.5, 0.2, 0.0]), constant("VEC3", &[0.1, 0.05, 0.08]));
    let (rotations, opacities) =
        (constant("VEC4", &[0.0, 0.0, 0.0, 1.0]), constant("SCALAR", &[0.9]));
    let drawn = &mut model.document["meshes"][mesh]["primitives"][0];
    if ["points", "lines", "splats"].contains(&primitive) {
        drawn.as_object_mut().unwrap().remove("indices");
        drawn["mode"] = json!(if primitive == "lines" { 3 } else { 0 });
    }
    if primitive == "morphed" {
        drawn["targets"] = json!([{ "POSITION": offsets }]);
    } else if primitive == "splats" {
        let colors = drawn["attributes"]["NORMAL"].as_u64().unwrap() as usize;
        let attributes = [
            ("SCALE", scales),
            ("ROTATION", rotations),
            ("OPACITY", opacities),
            ("SH_DEGREE_0_COEF_0", colors),
        ];
        for (name, accessor) in attributes {
            drawn["attributes"][format!("KHR_gaussian_splatting:{name}")] = json!(accessor);
        }
        drawn["extensions"]["KHR_gaussian_splatting"] =
            json!({ "kernel": "ellipse", "colorSpace": "srgb_rec709_display" });
    }
    let moving = model.add("nodes", json!({ "mesh": mesh }));
    for place in [[1.3, -0.4, 0.5], [-1.0, 0.2, -1.0]] {
        model.add("nodes", json!({ "mesh": mesh, "translation": place, "scale": [0.6, 0.6, 0.6] }));
    }
    match primitive {
        "morphed" => add_channel(&mut model, moving, "weights", "LINEAR", &[0.0, 1.0], &[0.0, 1.0]),
        _ => {
            let path = [0.0, 0.0, 0.0, -0.5, 0.4, 0.0];
            add_channel(&mut model, moving, "translation", "LINEAR", &[0.0, 1.0], &path)
        }
    }
    let camera = model.add(
        "cameras",
        json!({ "type": "perspective", "perspective": { "yfov": 1.7, "znear": 0.1 } }),
    );
    model.add("nodes", json!({ "camera": camera, "translation": [0.3, 0, 4] }));
    model.scene()
}

fn looking_from(eye: [f64; 3]) -> Camera {
    let mut camera = Camera::default();
    (camera.eye, camera.fov) = (Some(eye), Some(100.0));
    camera
}

fn request(case: Case, passes: &[(&str, Pass)]) -> (Settings, Motion, Vec<Aov>) {
    let (mut settings, mut motion, mut aovs) =
        (settings(SIZE), Motion::default(), vec![Aov::Color]);
    settings.samples = Some(2);
    for level in case {
        match level {
            "triptych" | "difference" => {
                settings.triptych.insert(Triptych::default()).shows_difference =
                    level == "difference"
            }
            "denoised" => (settings.lighting, settings.denoise) = (Lighting::Path, true),
            "eye" => settings.camera = looking_from([-2.0, 1.0, 3.5]),
            "ortho" => settings.camera.ortho = true,
            "pinhole" => {
                settings.camera.intrinsics = Some(Intrinsics::new([34.0, 30.0, 13.0, 50.0], SIZE));
                settings.camera.camera_to_world =
                    Some([[1., 0., 0., 0.], [0., 1., 0., 0.], [0., 0., 1., 0.], [0.2, 0., 4., 1.]]);
            }
            "file camera" => settings.camera.from_file = Some("0".into()),
            "aperture" => (settings.aperture, settings.focus) = (0.3, Some(2.0)),
            "8-bit" => settings.color_output = ColorOutput::Rgba8,
            "floats" => settings.color_output = ColorOutput::Floats,
            "depth" => aovs = vec![Aov::Depth],
            "all outputs" => aovs = <Aov as strum::VariantArray>::VARIANTS.into(),
            "overdraw" => settings.debug_view = Some(DebugView::Overdraw),
            "dump" => settings.dump = Some("visibility".into()),
            "posed" => motion.start = Some(0.7),
            "fps" | "taa" => (motion.fps, settings.taa) = (Some(2.0), level == "taa"),
            "turntable" => motion.turntable = Some(5),
            "orbit" => motion.orbit = Some(3),
            "views" => motion.views = [[0.0, 1.0, 5.0], [3.0, 2.0, 3.0]].map(looking_from).into(),
            _ => {}
        }
        settings.pipeline = level.parse().unwrap_or(settings.pipeline);
        settings.lighting = level.parse().unwrap_or(settings.lighting);
        settings
            .passes
            .extend(passes.iter().filter(|pass| pass.0 == level).map(|pass| pass.1.clone()));
    }
    settings.history = true;
    (settings, motion, aovs)
}

thread_local! {
    static WARNINGS: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Keeps the warnings of each thread, and so of each test, apart.
struct Logger;

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        WARNINGS.with_borrow_mut(|warnings| *warnings += &format!("{}\n", record.args()));
    }

    fn flush(&self) {}
}

/// The pictures of a case's second frame, or of its only one.
struct Outcome {
    pictures: Vec<Vec<f32>>,
    warnings: String,
}

struct Bench<'a> {
    renderer: &'a mut Renderer,
    passes: Vec<(&'static str, Pass)>,
}

impl Bench<'_> {
    fn render(&mut self, case: Case) -> triptych::Result<Outcome> {
        let (mut settings, motion, aovs) = request(case, &self.passes);
        let scene = &mut scene_of(case[PRIMITIVE]);
        self.renderer.clear_history();
        WARNINGS.take();
        let (sequence, mut pictures) =
            (Sequence::new(scene, &motion, &settings.camera, SIZE)?, Vec::new());
        for frame in 0..sequence.frame_count().min(2) {
            settings.camera = sequence.seek(scene, frame)?;
            pictures = self.renderer.render_aovs(scene, &settings, &aovs)?;
        }
        let takes_floats = case[OUTPUTS] == "floats" || settings.dump.is_some();
        let values = |picture: &Picture| match (picture.floats(), picture.ids()) {
            (Some(floats), _) if takes_floats || picture.aov() != Aov::Color => floats.to_vec(),
            (_, Some(ids)) => ids.iter().map(|&id| id as f32).collect(),
            _ => picture
                .rgba8()
                .as_flattened()
                .iter()
                .map(|&level| f32::from(level) / 255.0)
                .collect(),
        };
        let crop = |values: Vec<f32>| {
            let row = values.len() / SIZE[1] as usize;
            values[ROWS.start * row..ROWS.end * row].to_vec()
        };
        Ok(Outcome {
            pictures: pictures.iter().map(values).map(crop).collect(),
            warnings: WARNINGS.take(),
        })
    }

    /// What is wrong with a case that must work.
    fn faults(&mut self, case: Case) -> triptych::Result<Vec<String>> {
        let mut faults = Vec::new();
        let with = |factor: usize, level| {
            std::array::from_fn(|at| if at == factor { level } else { case[at] })
        };
        let Outcome { pictures, warnings } = self.render(case)?;
        let (first, has_color) = (&pictures[0], case[OUTPUTS] != "depth");
        if pictures.iter().flatten().any(|value| !value.is_finite()) {
            faults.push("a value is not finite".into());
        }
        let channels = first.len() / (SIZE[0] as usize * ROWS.len());
        let is_blank = first.chunks(channels).all(|pixel| pixel == &first[..channels]);
        if is_blank {
            // Splats are blended after the visibility buffer that is dumped, and overdraw is of triangles.
            let is_excused = [case[PASS], case[PRIMITIVE]] == ["dump", "splats"]
                || case[PASS] == "overdraw" && warnings.contains(case[PRIMITIVE]);
            faults.extend((!has_color || !is_excused).then(|| format!("it is blank: {warnings}")));
            return Ok(faults);
        }

        let other = if case[PIPELINE] == "cpu" { "compute" } else { "cpu" };
        let reference = self.render(with(PIPELINE, other))?.pictures;
        for (index, (ours, theirs)) in pictures.iter().zip(&reference).enumerate() {
            let differing = ours.iter().zip(theirs).filter(|(a, b)| (*a - *b).abs() > 0.03).count();
            let is_alike = index > 0 || !has_color || case[PIPELINE] != "difference";
            if is_alike && differing * 50 > ours.len() {
                faults.push(format!("{differing} values of output {index} are not {other}'s"));
            }
        }

        for (factor, level) in case.into_iter().enumerate() {
            let control = match level {
                "denoised" => "path",
                // Real-time lighting has TAA anyway.
                "taa" if case.contains(&"realtime") => "still",
                "taa" => "fps",
                "difference" => "compute",
                _ if [PIPELINE, PRIMITIVE, OUTPUTS].contains(&factor) => continue,
                _ => FACTORS[factor][0],
            };
            let setting =
                OF_COLOR.iter().find(|(name, _)| *name == level).map(|(_, setting)| setting);
            // A dump and the overdraw take the place of the lit picture.
            let is_hidden = factor != PASS && ["dump", "overdraw"].contains(&case[PASS]);
            if control == level || setting.is_some() && is_hidden {
                continue;
            }
            let without = self.render(with(factor, control))?.pictures.concat();
            let is_same = pictures.concat().iter().zip(without).all(|(a, b)| (a - b).abs() < 1e-4);
            match setting {
                Some(_) if !has_color && !is_same => faults.push(format!("{level} changes depth")),
                Some(setting) if !has_color || warnings.contains(setting) => {}
                _ if is_same => faults.push(format!("{level} is ignored in silence: {warnings}")),
                _ => {}
            }
        }
        Ok(faults)
    }
}

fn with_bench(test: impl FnOnce(&mut Bench)) {
    _ = log::set_logger(&Logger).map(|()| log::set_max_level(log::LevelFilter::Warn));
    let load =
        |name| (name, Pass::load(project_path(&format!("assets/passes/{name}.glsl"))).unwrap());
    let mut passes = Vec::from(["rtao", "fog", "outline", "wireframe"].map(load));
    passes[0].1.set("radius", &[1.0]).unwrap();
    with_renderer(&[], |renderer| test(&mut Bench { renderer, passes }));
}

#[test]
fn every_pair_of_features_works_or_is_warned_of() {
    with_bench(|bench| {
        let (cases, mut report) = (covering_array(), String::new());
        for &case in &cases {
            let faults = bench.faults(case).unwrap_or_else(|error| vec![error.to_string()]);
            report.extend(faults.iter().map(|fault| format!("{case:?}: {}\n", fault.trim_end())));
        }
        println!("{} cases", cases.len());
        assert!(report.is_empty(), "{report}");
    });
}

#[test]
fn a_pair_that_cannot_work_is_refused_with_both_names() {
    with_bench(|bench| {
        for (pair, names) in REFUSED {
            let case = FACTORS.map(|levels| {
                pair.into_iter().find(|level| levels.contains(level)).unwrap_or(levels[0])
            });
            let error = bench.render(case).err().expect(pair[0]).to_string();
            assert!(names.iter().all(|name| error.contains(name)), "{pair:?}: {error}");
        }
    });
}

#[test]
fn the_command_line_warns_once_of_each_flag_that_no_file_shows() {
    let shell = Shell::new();
    arm().save(&shell.path("a.glb"));
    for (flags, warning) in [
        ("--aov depth --lighting path", "--lighting shows only in --aov color"),
        ("--aov depth --aperture 0.1", "--aperture shows only in --aov color"),
        ("--bounces 2", "--bounces does nothing with --lighting direct"),
        ("--ortho --fov 20", "--fov does nothing with --ortho"),
        ("--point-size 3", "--point-size does nothing: the scene has no points"),
        ("--animation 0", "--animation does nothing without --time or --fps"),
        ("--pipeline rt --lod-error 1", "--lod-error does nothing with rays"),
        ("--difference --lighting path", "--lighting does nothing with --difference"),
    ] {
        let run =
            shell.run(&format!("render a.glb --size 8x8 --turntable 2 {flags} -o {{frame}}.png"));
        assert_eq!((run.status, run.stderr.matches(warning).count()), (0, 1), "{}", run.stderr);
    }
}
