//! Tests that the shaders sample each lobe of the BSDF with the pdf that they claim, and that the
//! BSDF in Rust is the same function.

use std::f32::consts::{PI, TAU};
use std::path::Path;

use bytemuck::Zeroable;
use glam::{DVec2, UVec2, Vec2, Vec3};
use triptych_cpu::bsdf::{BsdfQuery, BsdfResult};
use triptych_scene::{Layers, SkyPlacement};
use triptych_spirv::glsl::{Compiler, Sources, Stage};

use crate::gpu::Shader;
use crate::graph::Graph;
use crate::render::vulkan::Vulkan;
use crate::render::vulkan::resources::upload_environment;
use crate::render::{DeviceOptions, Sky};
use crate::shared::{Albedos, BufferIndex, LayerFactors};

/// The side of the square of threads, each of which runs one query.
const SIDE: usize = 384;
/// The histogram's bins along each side of the sphere's grid.
const BINS: usize = 6;

#[derive(Clone, Copy, bytemuck::Pod, Zeroable)]
#[repr(C)]
struct Lobes {
    albedos: Albedos,
    queries: BufferIndex,
    results: BufferIndex,
    side: u32,
}

/// Gives `test` a function that runs `SIDE`² queries through the shaders' BSDF.
fn with_shader(test: impl FnOnce(&mut dyn FnMut(&[BsdfQuery]) -> Vec<BsdfResult>)) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders");
    let (mut sources, name) = (Sources::read(&root).unwrap(), "lobes.comp");
    sources.files.insert(name.into(), include_str!("../../../../tests/shaders/lobes.comp").into());
    let words = Compiler::Optimising.build(&sources, name).unwrap();
    let shader = std::sync::Arc::new(Shader::new(
        name,
        Stage::Compute,
        bytemuck::cast_slice(&words).to_vec(),
    ));

    let device = std::env::var("TRIPTYCH_TEST_DEVICE").ok();
    let mut vulkan =
        Vulkan::new(&DeviceOptions { device, validate: true, ..Default::default() }).unwrap();
    let sky = upload_environment(&vulkan.device, &Sky::None).unwrap();
    let albedos = sky.indices(SkyPlacement { z_up: false, rotation: 0.0, intensity: 1.0 }).albedos;
    test(&mut |queries| {
        let mut graph = Graph::new(&vulkan.device);
        let queries = graph.upload_all("queries", queries);
        let mut results = graph.buffer::<BsdfResult>("results", (SIDE * SIDE) as u32);
        let mut pass = graph.compute("sample and evaluate");
        let push = Lobes {
            albedos,
            queries: pass.read(&queries),
            results: pass.write(&mut results),
            side: SIDE as u32,
        };
        pass.dispatch_pixels(shader.specialized([1]), UVec2::splat(push.side), push);
        let results = graph.read_back_buffer(&results);
        vulkan.executor.submit(graph).unwrap().wait().unwrap().read(results)
    });
    drop(sky);
    vulkan.close().unwrap();
}

/// Maps the unit square to the sphere, and keeps areas in proportion.
fn on_sphere(u: f32, v: f32) -> Vec3 {
    let z = 2.0 * v - 1.0;
    (Vec2::from_angle(u * TAU - PI) * (1.0 - z * z).sqrt()).extend(z)
}

#[test]
fn samples_follow_the_pdf_and_carry_the_bsdf() {
    let plain = Layers::default().factors;
    let glass = LayerFactors { transmission: 1.0, thickness: 1.0, ..plain };
    let sheen = LayerFactors { sheen_color: Vec3::ONE, sheen_roughness: 0.5, ..plain };
    let cases = [
        ("diffuse", LayerFactors { specular: 0.0, ..plain }, 0.0),
        ("plastic", plain, 0.0),
        ("metal", plain, 1.0),
        ("anisotropy", LayerFactors { anisotropy: 0.7, ..plain }, 1.0),
        ("film", LayerFactors { iridescence: 1.0, ..plain }, 0.5),
        ("sheen", sheen, 0.0),
        ("coat", LayerFactors { coat: 1.0, coat_roughness: 0.45, ..sheen }, 0.0),
        ("leaf", LayerFactors { diffuse_transmission: 0.4, ..plain }, 0.0),
        ("thin wall", LayerFactors { thickness: 0.0, ..glass }, 0.0),
        ("volume", glass, 0.0),
        ("half a volume", LayerFactors { transmission: 0.5, ..glass }, 0.3),
    ];
    with_shader(|run| {
        for (name, factors, metallic) in cases {
            for n_dot_v in [0.9_f32, 0.3, -0.9, -0.5] {
                let wo = (Vec2::new(0.6, 0.8) * (1.0 - n_dot_v * n_dot_v).sqrt()).extend(n_dot_v);
                let (base_color, normal) = (Vec3::splat(0.7), Vec3::Z * n_dot_v.signum());
                let surface = BsdfQuery {
                    factors,
                    base_color,
                    metallic,
                    normal,
                    roughness: 0.6,
                    wo,
                    ..BsdfQuery::zeroed()
                };
                let queries = Vec::from_iter((0..SIDE * SIDE).map(|index| {
                    // A Kronecker sequence fills the cube evenly, and leaves no counting noise.
                    let [choice, x, y] =
                        [3_518_319_155_u32, 2_882_110_345, 2_360_945_575].map(|step| {
                            (step.wrapping_mul(index as u32) >> 8) as f32 / (1 << 24) as f32
                        });
                    let [u, v] =
                        [index % SIDE, index / SIDE].map(|cell| (cell as f32 + 0.5) / SIDE as f32);
                    BsdfQuery { wi: on_sphere(u, v), choice, random: Vec2::new(x, y), ..surface }
                }));

                // For each bin: the probability of landing in it, and the light that goes there.
                let [mut sampled, mut claimed] = [[DVec2::ZERO; BINS * BINS]; 2];
                let bin = |fraction: f32| ((fraction * BINS as f32) as usize).min(BINS - 1);
                for (index, result) in run(&queries).into_iter().enumerate() {
                    let (Vec3 { x, y, z }, weight) =
                        (result.sampled_direction, result.sampled_weight.y);
                    let landed = bin(z / 2.0 + 0.5) * BINS + bin(y.atan2(x) / TAU + 0.5);
                    sampled[landed] += DVec2::new((weight > 0.0).into(), weight.into());
                    claimed[index / SIDE * BINS / SIDE * BINS + index % SIDE * BINS / SIDE] +=
                        (Vec2::new(result.pdf, result.value.y) * 4.0 * PI).as_dvec2();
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
    });
}

/// A material in which each layer is present half of the time, and directions on all sides of it.
fn random_query(next: &mut impl FnMut() -> f32) -> BsdfQuery {
    let mut sometimes = || (2.0 * next() - 1.0).max(0.0);
    let [
        transmission,
        thickness,
        coat,
        sheen,
        anisotropy,
        iridescence,
        diffuse_transmission,
        metallic,
    ] = [(); 8].map(|()| sometimes());
    let [base_color, specular_color, sheen_color, diffuse_transmission_color, tilt] =
        [(); 5].map(|()| Vec3::new(next(), next(), next()));
    let [roughness, coat_roughness] =
        [(); 2].map(|()| if next() < 0.1 { 0.0 } else { 0.2 + 0.8 * next() });
    let (wo, wi) = (on_sphere(next(), next()), on_sphere(next(), next()));
    let factors = LayerFactors {
        specular_color: specular_color * 2.0,
        specular: next(),
        ior: 1.1 + 1.5 * next(),
        transmission,
        thickness,
        coat,
        coat_roughness,
        sheen_color: sheen_color * sheen,
        sheen_roughness: next(),
        anisotropy,
        anisotropy_direction: Vec2::from_angle(TAU * next()),
        iridescence,
        film_ior: 1.1 + next(),
        film_thickness: 800.0 * next(),
        diffuse_transmission,
        diffuse_transmission_color,
        ..Layers::default().factors
    };
    let normal = (Vec3::Z * wo.z.signum() + 0.4 * (tilt - 0.5)).normalize();
    let (choice, random) = (next(), Vec2::new(next(), next()));
    BsdfQuery {
        factors,
        base_color,
        metallic,
        normal,
        roughness,
        wo,
        choice,
        wi,
        random,
        ..BsdfQuery::zeroed()
    }
}

#[test]
fn the_glsl_and_the_rust_bsdf_agree_on_random_materials_and_directions() {
    let mut state = 15_u64;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 40) as f32 / (1 << 24) as f32
    };
    let queries = Vec::from_iter((0..SIDE * SIDE).map(|_| random_query(&mut next)));
    let table = triptych_cpu::bsdf::Albedos::new(&crate::assets::albedo_tables());
    with_shader(|run| {
        // A device reads the albedos as half floats, and may filter them with 8 bits of weight.
        let is_near =
            |a: Vec3, b: Vec3| (a - b).abs().max_element() <= 0.01 * a.max_element() + 1e-4;
        let (mut other_samples, mut lit) = (0, 0);
        for (query, glsl) in queries.iter().zip(run(&queries)) {
            let rust = query.run(&table);
            let is_same = is_near(rust.value, glsl.value)
                && is_near(Vec3::splat(rust.pdf), Vec3::splat(glsl.pdf));
            assert!(is_same, "{query:?}\n{rust:?}\n{glsl:?}");
            let is_same_sample = is_near(rust.sampled_weight, glsl.sampled_weight)
                && (rust.sampled_weight == Vec3::ZERO
                    || rust.sampled_direction.abs_diff_eq(glsl.sampled_direction, 1e-3));
            other_samples += usize::from(!is_same_sample);
            lit += usize::from(rust.value.max_element() > 1e-3);
        }
        // A random number that falls within rounding of a lobe's probability picks another lobe.
        assert!(
            lit > queries.len() / 2 && other_samples < queries.len() / 1000,
            "{lit}, {other_samples}"
        );
    });
}
