//! Tests that the shaders ask nothing of a device that only lavapipe would grant.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use glam::{Vec2, Vec3};
use rspirv::spirv::{Decoration, GlslStd450Op, Op};
use triptych_picture::Aov;
use triptych_spirv::Module;
use triptych_spirv::glsl::{Compiler, Sources};

use crate::Scene;
use crate::gpu::{Feature, Shader, Shaders};
use crate::render::{DeviceOptions, Pipeline, Renderer, Settings};

fn shipped_shaders() -> impl Iterator<Item = Arc<Shader>> {
    Vec::from_iter(Shaders::built_in().iter_mut().map(|shader| shader.clone())).into_iter()
}

fn sources() -> Sources {
    Sources::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders")).unwrap()
}

/// Runs a command line on a SPIR-V module, which it must accept, and returns its standard output.
fn run_tool(words: &[u32], name: &str, line: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytemuck::cast_slice(words)).unwrap();
    let (program, flags) = line.split_once(' ').unwrap();
    let output = Command::new(program).arg(file.path()).args(flags.split_whitespace()).output();
    let output = output.unwrap_or_else(|error| panic!("./dev test installs {program}: {error}"));
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{program} refuses {name}:\n{stdout}{stderr}");
    stdout
}

fn validate(words: &[u32], name: &str) {
    run_tool(words, name, "spirv-val --target-env vulkan1.2");
}

fn instruction(op: Op, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | op as u32], operands].concat()
}

/// Rewrites a module by calling `edit` on each instruction's words. It may take new IDs from the ID
/// bound that it is given.
fn rewrite(words: &[u32], mut edit: impl FnMut(usize, &mut u32, &mut Vec<u32>)) -> Vec<u32> {
    let mut new = words[..5].to_vec();
    for inst in Module::read(words).unwrap().instructions {
        let mut inst_words =
            words[inst.offset / 4..][..words[inst.offset / 4] as usize >> 16].to_vec();
        edit(inst.index, &mut new[3], &mut inst_words);
        new.extend(inst_words);
    }
    new
}

fn new_id(bound: &mut u32) -> u32 {
    *bound += 1;
    *bound - 1
}

#[test]
fn every_shader_is_valid_for_vulkan_1_2() {
    shipped_shaders().for_each(|shader| validate(&shader.words(), &shader.name));
}

#[test]
fn the_build_for_debuggers_is_valid_and_holds_the_source_of_includes() {
    let name = "compute/tiles.comp";
    let words = Compiler::ForDebugger.build(&sources(), name).unwrap();
    validate(&words, name);
    let listing = run_tool(&words, name, "spirv-dis --no-color");
    for part in ["NonSemantic.Shader.DebugInfo.100", "DebugLocalVariable", "#define COMBINED"] {
        assert!(listing.contains(part), "it lacks {part}");
    }
}

/// Gives each runtime descriptor array a length, as MoltenVK does from its binding.
fn with_sized_arrays(words: &[u32]) -> Vec<u32> {
    let module = Module::read(words).unwrap();
    let mut integer = 0;
    rewrite(words, |index, bound, inst_words| match &module.instructions[index] {
        inst if inst.op == Op::TypeInt && inst.word(0) == 32 => integer = inst.id,
        inst if inst.op == Op::TypeRuntimeArray && !module.is(inst.id, Decoration::ArrayStride) => {
            let length = new_id(bound);
            *inst_words = instruction(Op::Constant, &[integer, length, 1024]);
            inst_words.extend(instruction(Op::TypeArray, &[inst.id, inst.word(0), length]));
        }
        _ => {}
    })
}

fn renderer(disable: &[Feature]) -> Renderer {
    let device = std::env::var("TRIPTYCH_TEST_DEVICE").ok();
    let (disable, validate) = (disable.to_vec(), true);
    Renderer::new(&DeviceOptions { device, disable, validate, ..Default::default() }).unwrap()
}

#[test]
fn what_a_baseline_device_runs_translates_to_metal() {
    let mut renderer = renderer(&[Feature::Mesh, Feature::Rt, Feature::Query, Feature::Atomics64]);
    let scene = Scene::built_in();
    for pipeline in [Pipeline::Compute, Pipeline::Vertex] {
        let settings =
            Settings { size: [32, 18], pipeline, samples: Some(1), ..Settings::default() };
        let aovs = renderer.render_aovs(&scene, &settings, &[Aov::Color, Aov::Depth]);
        assert_eq!(aovs.unwrap().len(), 2);
    }
    let in_use = renderer.vulkan_mut().unwrap().executor.pipelines.shaders_in_use();
    assert!(in_use.contains("compute/small_32.comp") && in_use.contains("vertex/ids.frag"));

    // The viewer adds its own, and settings that were not used here may add others.
    let is_optional = |name: &str| {
        let folder = name.split('/').next().unwrap();
        ["mesh", "rt", "query", "path", "realtime", "svgf"].contains(&folder)
            || name.contains("_64.")
    };
    let line = "spirv-cross --msl --msl-version 30000 --msl-argument-buffers \
                --msl-argument-buffer-tier 1 --msl-device-argument-buffer 0";
    for shader in shipped_shaders()
        .filter(|shader| in_use.contains(&shader.name) || !is_optional(&shader.name))
    {
        let metal = run_tool(&with_sized_arrays(&shader.words()), &shader.name, line);
        assert!(metal.contains(" main0(") && !metal.contains("unimplemented"), "{metal}");
        // Metal reads and writes in one shader only images of one or four channels.
        let mut declarations = metal.lines().filter(|line| line.contains("access::read_write"));
        assert!(!declarations.any(|line| line.contains("rg32")), "{}", shader.name);

        // Older versions of MoltenVK give an array the default of the specialization constant that is its length.
        let words = shader.words();
        let module = Module::read(&words).unwrap();
        let arrays = module.instructions.iter().filter(|inst| inst.op == Op::TypeArray);
        let mut lengths = arrays.map(|array| module.definition(array.word(1)).unwrap().op);
        assert!(lengths.all(|op| op == Op::Constant), "{}", shader.name);
    }
}

/// Makes each `min`, `max` and `clamp` propagate NaN, where lavapipe returns another operand.
fn with_nan_propagation(words: &[u32]) -> Vec<u32> {
    let module = Module::read(words).unwrap();
    let width =
        |ty| module.definition(ty).filter(|ty| ty.op == Op::TypeVector).map_or(1, |ty| ty.word(1));
    let is_bool = |id| module.definition(id).is_some_and(|ty| ty.op == Op::TypeBool);
    let mut bools: HashMap<u32, u32> = (module.instructions.iter())
        .filter(|ty| is_bool(ty.id) || ty.op == Op::TypeVector && is_bool(ty.word(0)))
        .map(|ty| (width(ty.id), ty.id))
        .collect();
    let min_max_ops =
        [GlslStd450Op::FMin, GlslStd450Op::FMax, GlslStd450Op::FClamp].map(|op| op as u32);
    rewrite(words, |index, bound, inst_words| {
        let inst = &module.instructions[index];
        if index + 1 == module.global_count {
            for width in (1..=4).filter(|width| !bools.contains_key(width)).collect::<Vec<_>>() {
                bools.insert(width, new_id(bound));
                inst_words.extend(match width {
                    1 => instruction(Op::TypeBool, &[bools[&1]]),
                    _ => instruction(Op::TypeVector, &[bools[&width], bools[&1], width]),
                });
            }
        } else if inst.op == Op::ExtInst
            && !module.is_non_semantic(inst)
            && min_max_ops.contains(&inst.word(1))
        {
            let mut result = new_id(bound);
            inst_words[2] = result;
            for &operand in inst.words_from(2) {
                let (is_nan, so_far) =
                    (new_id(bound), std::mem::replace(&mut result, new_id(bound)));
                inst_words
                    .extend(instruction(Op::IsNan, &[bools[&width(inst.ty)], is_nan, operand]));
                inst_words
                    .extend(instruction(Op::Select, &[inst.ty, result, is_nan, operand, so_far]));
            }
            inst_words.extend(instruction(Op::CopyObject, &[inst.ty, inst.id, result]));
        }
    })
}

/// The built-in scene with inputs that cause 0/0: zero area, normals, UV extent and roughness.
fn degenerate_scene() -> Scene {
    let mut scene = Arc::unwrap_or_clone(crate::Model::built_in().0);
    for primitive in &mut scene.primitives {
        primitive.triangles.iter_mut().step_by(5).for_each(|corners| corners[1] = corners[0]);
        let half = primitive.positions.len() / 2;
        primitive.normals.iter_mut().take(half).for_each(|normal| *normal = Vec3::ZERO);
        primitive.uvs[0].iter_mut().skip(half / 2).take(half).for_each(|uv| *uv = Vec2::ONE);
    }
    scene.materials.iter_mut().step_by(2).for_each(|material| material.roughness = 0.0);
    crate::Model(scene.into()).into()
}

#[test]
fn no_picture_depends_on_what_min_max_or_clamp_make_of_nan() {
    let (mut renderer, scene) = (renderer(&[]), degenerate_scene());
    let pictures = |renderer: &mut Renderer| {
        let mut settings = Settings { size: [96, 54], samples: Some(2), ..Settings::default() };
        settings.pipeline = Pipeline::Compute;
        let mut from_above = settings.clone();
        (from_above.camera.elevation, from_above.camera.ortho) = (Some(90.0), true);
        [settings, from_above].map(|settings| {
            renderer
                .render_aovs(&scene, &settings, &[Aov::Color, Aov::Mip, Aov::Barycentric])
                .unwrap()
        })
    };
    let before = pictures(&mut renderer);
    let propagating =
        |shader: Arc<Shader>| shader.with_words(&with_nan_propagation(&shader.words()));
    renderer
        .vulkan_mut()
        .unwrap()
        .replace_shaders(&Vec::from_iter(shipped_shaders().map(propagating)))
        .unwrap();
    for (before, after) in before.iter().flatten().zip(pictures(&mut renderer).iter().flatten()) {
        assert!(before.floats() == after.floats(), "{:?} changes", before.aov());
        assert!(before.rgba8() == after.rgba8(), "{:?} changes in 8 bits", before.aov());
    }
    renderer.close().unwrap();

    // Check that a shader that does rely on it is caught. GPU-assisted validation would refuse it.
    let device = std::env::var("TRIPTYCH_TEST_DEVICE").ok();
    let mut renderer = Renderer::new(&DeviceOptions { device, ..Default::default() }).unwrap();
    let (mut sources, name) = (sources(), "tonemap/tonemap.comp");
    let relying = "encode_srgb(max(color, uintBitsToFloat(0x7fc00000 | push.size.x)))";
    sources.files.insert(name.into(), sources.files[name].replace("encode_srgb(color)", relying));
    let words = Compiler::Optimising.build(&sources, name).unwrap();
    let [plain, propagating] = [words.clone(), with_nan_propagation(&words)].map(|words| {
        renderer
            .vulkan_mut()
            .unwrap()
            .replace_shaders(&[Shaders::built_in().tonemap.with_words(&words)])
            .unwrap();
        pictures(&mut renderer)[0][0].rgba8().to_vec()
    });
    assert!(plain != propagating || std::env::var_os("TRIPTYCH_TEST_DEVICE").is_some());
    renderer.close().unwrap();
}
