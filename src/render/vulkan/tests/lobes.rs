//! Tests that the shaders sample each lobe of the BSDF with the pdf that they claim.

use std::f64::consts::PI;
use std::path::Path;

use glam::{DVec2, UVec2};
use triptych_scene::Layers;
use triptych_spirv::glsl::{Compiler, Sources};

use crate::gpu::Shader;
use crate::graph::Graph;
use crate::render::vulkan::Vulkan;
use crate::render::vulkan::resources::upload_environment;
use crate::render::{DeviceOptions, Sky};
use crate::shared::{Albedos, BufferIndex, LayerFactors};

const SIDE: usize = 384;
/// The histogram's bins along each side of the sphere's grid.
const BINS: usize = 6;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Lobes {
    factors: LayerFactors,
    albedos: Albedos,
    results: BufferIndex,
    material: [f32; 3],
    side: u32,
}

fn shader() -> std::sync::Arc<Shader> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders");
    let (mut sources, name) = (Sources::read(&root).unwrap(), "lobes.comp");
    sources.files.insert(name.into(), include_str!("../../../../tests/shaders/lobes.comp").into());
    let words = Compiler::optimising().unwrap().build(&sources, name).unwrap();
    Shader::new(name, triptych_spirv::glsl::Stage::Compute, bytemuck::cast_slice(&words).to_vec())
}

#[test]
fn samples_follow_the_pdf_and_carry_the_bsdf() {
    let device = std::env::var("TRIPTYCH_TEST_DEVICE").ok();
    let mut vulkan =
        Vulkan::new(&DeviceOptions { device, validate: true, ..Default::default() }).unwrap();
    let (sky, shader) = (upload_environment(&vulkan.device, &Sky::None).unwrap(), shader());
    let plain = Layers::default().factors;
    let glass = LayerFactors { transmission: 1.0, thickness: 1.0, ..plain };
    let sheen = LayerFactors { sheen_color: glam::Vec3::ONE, sheen_roughness: 0.5, ..plain };
    let cases = [
        ("diffuse", LayerFactors { specular: 0.0, ..plain }, 0.0),
        ("plastic", plain, 0.0),
        ("metal", plain, 1.0),
        ("anisotropy", LayerFactors { anisotropy: 0.7, ..plain }, 1.0),
        ("film", LayerFactors { iridescence: 1.0, ..plain }, 0.5),
        ("sheen", sheen, 0.0),
        ("coat", LayerFactors { coat: 1.0, coat_roughness: 0.45, ..sheen }, 0.0),
        ("thin wall", LayerFactors { thickness: 0.0, ..glass }, 0.0),
        ("volume", glass, 0.0),
        ("half a volume", LayerFactors { transmission: 0.5, ..glass }, 0.3),
    ];
    for (name, factors, metallic) in cases {
        for n_dot_v in [0.9, 0.3, -0.9, -0.5] {
            let mut graph = Graph::new(&vulkan.device);
            let mut results = graph.buffer::<[f32; 8]>("results", (SIDE * SIDE) as u32);
            let mut pass = graph.compute("sample and evaluate");
            let (albedos, side) = (sky.indices(false).albedos, SIDE as u32);
            let material = [0.6, metallic, n_dot_v];
            let push =
                Lobes { factors, albedos, results: pass.write(&mut results), material, side };
            pass.dispatch_pixels(shader.specialized([1]), UVec2::splat(side), push);
            let results = graph.read_back_buffer(&results);
            let results =
                vulkan.executor.submit(graph).unwrap().wait().unwrap().read::<[f32; 8]>(results);

            // For each bin: the probability of landing in it, and the light that goes there.
            let [mut sampled, mut claimed] = [[DVec2::ZERO; BINS * BINS]; 2];
            let bin = |fraction: f64| ((fraction * BINS as f64) as usize).min(BINS - 1);
            for (index, result) in results.into_iter().enumerate() {
                let [x, y, z, weight, pdf, value, ..] = result.map(f64::from);
                let landed = bin(z / 2.0 + 0.5) * BINS + bin(y.atan2(x) / (2.0 * PI) + 0.5);
                sampled[landed] += DVec2::new((weight > 0.0).into(), weight);
                claimed[index / SIDE * BINS / SIDE * BINS + index % SIDE * BINS / SIDE] +=
                    DVec2::new(pdf, value) * 4.0 * PI;
            }
            let total = claimed.iter().sum::<DVec2>();
            assert!(total.x > 0.5 * (SIDE * SIDE) as f64, "{name}, {n_dot_v}: {total}");
            for (sampled, claimed) in sampled.into_iter().zip(claimed) {
                let tolerance = 0.02 * claimed + 0.0005 * total;
                assert!(
                    (sampled - claimed).abs().cmple(tolerance).all(),
                    "{name}, {n_dot_v}: {sampled}, not {claimed}"
                );
            }
        }
    }
    drop(sky);
    vulkan.close().unwrap();
}
