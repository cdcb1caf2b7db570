//! Compiles every pipeline with AMD's compiler, through RADV's null device, which can run none of them.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use triptych_picture::Aov;

use crate::gpu::{
    Adapter, Device, Features, Instance, InstanceOptions, Limits, Pipelines, Program, Shaders,
};
use crate::render::vulkan::Vulkan;
use crate::render::{DeviceOptions, Pipeline, Renderer, Settings, Triptych};
use crate::{DebugView, Feature, Scene};

/// The variable by which RADV makes a null device, and by which the test knows itself for the child process.
const FAMILY: &str = "RADV_FORCE_FAMILY";
const COLUMNS: [&str; 6] =
    ["VGPRs", "SGPRs", "Spilled VGPRs", "Spilled SGPRs", "Scratch size", "Subgroups per SIMD"];

fn open_lavapipe(disable: &[Feature], edit: impl Fn(&mut Limits)) -> Renderer {
    let options = DeviceOptions {
        device: Some("llvmpipe".into()),
        disable: disable.into(),
        ..Default::default()
    };
    let vulkan = Vulkan::open(&options, InstanceOptions::default(), |instance| {
        let mut all = Adapter::all(instance)?;
        all.iter_mut().for_each(|adapter| edit(&mut adapter.limits));
        Ok(all)
    });
    Renderer::with(options, OnceLock::from(Ok(vulkan.unwrap())))
}

/// Renders with each pipeline, and the effects of direct lighting that are not plain compute shaders.
fn render_everything(renderer: &mut Renderer) {
    let scene = Scene::built_in();
    let base = Settings {
        size: [16, 9],
        samples: Some(1),
        pipeline: Pipeline::Compute,
        ..Settings::default()
    };
    let mut all = vec![Settings {
        debug_view: Some(DebugView::Overdraw),
        taa: true,
        history: true,
        ..base.clone()
    }];
    for pipeline in renderer.pipelines() {
        all.push(Settings { pipeline, ..base.clone() });
    }
    all.push(Settings {
        triptych: Some(Triptych { shows_difference: true, ..Default::default() }),
        ..base
    });
    for settings in all {
        renderer.render_aovs(&scene, &settings, &[Aov::Color, Aov::Depth]).unwrap();
    }
}

/// Finds the pipelines by rendering on lavapipe with AMD's workgroup sizes, and compiles each for AMD.
fn compile_all() {
    let instance = Instance::new(false).unwrap();
    let adapter = Adapter::choose(&Adapter::all(&instance).unwrap(), Some("null")).unwrap().clone();
    let amd = Arc::new(Device::without_queue(instance, adapter, Features::default()).unwrap());
    let Limits { subgroup_size, mesh_threads, .. } = *amd.limits();
    let lacked = [Feature::Mesh, Feature::Rt, Feature::Query, Feature::Atomics64];
    let lacked = Vec::from_iter(lacked.into_iter().filter(|&feature| !amd.features.has(feature)));
    eprintln!("lacks: {lacked:?}");
    let mut lavapipe = open_lavapipe(&lacked, |limits| {
        *limits = Limits { is_software: false, subgroup_size, mesh_threads, ..*limits };
    });
    render_everything(&mut lavapipe);
    let (found, mut pipelines) =
        (&lavapipe.vulkan_mut().unwrap().executor.pipelines, Pipelines::new(&amd));
    let (in_use, mut shaders) = (found.shaders_in_use(), Shaders::built_in());
    // The compute shaders that these frames lacked, and that need no optional feature, take their default constants.
    let is_left = |name: &String| name.ends_with(".comp") && !in_use.contains(name);
    let left = shaders
        .iter_mut()
        .filter(|shader| is_left(&shader.name))
        .map(|shader| ((&*shader).into(), None));
    // These come with and without layered materials. The path tracers are missing as ray-tracing pipelines, on which
    // RADV 22.3 runs out of memory.
    let others = Shaders::built_in();
    let variants = [&others.shade, &others.path_queries, &others.realtime_queries];
    let variants = variants
        .into_iter()
        .flat_map(|shader| [0, 1].map(|layered| (shader.specialized([layered]), None)));
    let left =
        left.filter(|(program, _): &(Program, _)| !program.shaders[0].name.contains("queries"));
    for (program, target) in found.keys().cloned().chain(left).chain(variants) {
        let names = Vec::from_iter(program.shaders.iter().map(|shader| &*shader.name));
        eprintln!("pipeline: {} {:?}", names.join(" + "), program.constants);
        pipelines.compile(&(program, target)).unwrap();
    }
}

#[test]
#[ignore = "needs RADV; ./dev test runs it when TRIPTYCH_CORPUS is set"]
fn every_pipeline_compiles_for_amd_and_only_the_path_tracers_spill_vector_registers() {
    if std::env::var_os(FAMILY).is_some() {
        return compile_all();
    }
    let toolchain = Path::new(env!("CARGO_MANIFEST_DIR")).join(".toolchain");
    // Lavapipe does not load once RADV has brought in the system's older libraries.
    let drivers = ["links/lavapipe.json", "drivers/radv.json"].map(|path| toolchain.join(path));
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["compiles_for_amd", "--include-ignored", "--nocapture"]);
    child.env("VK_DRIVER_FILES", std::env::join_paths(drivers).unwrap());
    child.envs([
        (FAMILY, "navi21"),
        ("RADV_PERFTEST", "rt"),
        ("RADV_DEBUG", "shaderstats,nocache"),
    ]);
    let output = child.output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{log}");

    let mut table = BTreeMap::new();
    for section in log.split("pipeline: ").skip(1) {
        // A pipeline of several stages counts as its worst.
        let figures = COLUMNS.map(|column| {
            let values = section.lines().filter_map(|line| {
                line.strip_prefix(column)?.strip_prefix(": ")?.parse::<u32>().ok()
            });
            if column.starts_with("Subgroups") { values.min() } else { values.max() }
                .expect(section)
        });
        table.insert(section.lines().next().unwrap(), figures);
    }
    println!(
        "{}\n| Pipeline | {} |",
        log.lines().find(|line| line.starts_with("lacks")).unwrap(),
        COLUMNS.join(" | ")
    );
    for (name, figures) in &table {
        println!("| {name} | {} |", figures.map(|figure| figure.to_string()).join(" | "));
    }
    for shader in [
        "compute/tiles.comp",
        "shade/shade.comp",
        "path/queries.comp",
        "rt/camera.rgen",
        "vertex/ids.frag",
    ] {
        assert!(table.keys().any(|name| name.contains(shader)), "{shader} has not been compiled");
    }
    let spilling = Vec::from_iter(
        table.iter().filter(|(name, figures)| figures[2] > 0 && !name.contains("queries")),
    );
    assert!(spilling.is_empty(), "{spilling:?}");
}
