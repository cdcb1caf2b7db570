//! Checks the SIMD kernels against a scalar rasterizer, and against themselves on every instruction
//! set.

mod scalar;

use fearless_simd::Level;
use glam::{DAffine3, DVec3, Mat4, UVec2, Vec2, Vec3, Vec4};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use triptych_import::sky;
use triptych_scene::shared::{AOV_DEPTH, AOV_MIP, CURVE_ACES, CURVE_AGX, CURVE_NEUTRAL, Sun, View};
use triptych_scene::{
    Backdrop, Bounds, FlatScene, Material, Mesh, MeshIndex, Model, Placement, Primitive,
    PrimitiveIndex, SkyPlacement,
};

use super::shade::{Environment, Film, Sky, SkyImages, TonemapSettings};
use super::{CpuScene, VisibilityBuffer, path};

const NEAR: f32 = 0.01;

fn with_threads<T: Send>(count: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(work)
}

/// A view along -Z, with a field of view of 90° both across and down.
fn view(size: UVec2, eye: Vec3) -> View {
    let pixel = 2.0 / size.as_vec2();
    View {
        clip_from_eye: Mat4::from_cols(Vec4::X, -Vec4::Y, -Vec4::W, Vec4::Z * NEAR),
        eye,
        forward: -Vec3::Z,
        pixel_right: Vec3::X * pixel.x,
        pixel_down: -Vec3::Y * pixel.y,
        axis_pixel: size.as_vec2() / 2.0,
        size,
        scissor_end: size,
        ..Default::default()
    }
}

/// The pixel coordinates of each corner, and its distance along the view axis.
type Triangle = [(Vec2, f32); 3];

fn triangle() -> impl Strategy<Value = Triangle> {
    let point = |radius: f32| (-radius..radius, -radius..radius).prop_map(Vec2::from);
    let around = move |radius: f32, distances: std::ops::Range<f32>| {
        let corners = prop::array::uniform3((point(radius), distances));
        (point(150.0), corners)
            .prop_map(|(centre, corners)| corners.map(|(p, w)| (p + centre + 110.0, w)))
    };
    // These vertices and edges pass exactly through pixel centres, where the top-left rule decides.
    let on_centres = |radius| {
        around(radius, 1.0..2.0).prop_map(|corners| corners.map(|(p, _)| (p.floor() + 0.5, 1.0)))
    };
    let sliver = |radius| {
        (around(radius, 1.0..2.0), point(0.6), 0.0..1_f32)
            .prop_map(|([a, b, c], offset, t)| [a, b, (a.0.lerp(b.0, t) + offset, c.1)])
    };
    let behind_the_eye = (around(200.0, 0.1..2.0), -1.0..NEAR);
    prop_oneof![
        6 => around(2.0, 1.0..2.0),
        6 => around(12.0, 1.0..2.0),
        2 => around(90.0, 1.0..2.0),
        3 => on_centres(4.0),
        1 => on_centres(60.0),
        2 => sliver(30.0),
        2 => sliver(9e3),
        1 => around(1.5e4, 2.0..9.0),
        1 => around(3e6, 2.0..9.0),
        1 => around(12.0, 1.0..2.0).prop_map(|corners| corners.map(|(p, w)| (p + 400.0, w))),
        1 => around(50.0, 1.0..2.0).prop_map(|[a, b, _]| [a, b, a]),
        1 => around(30.0, 0.0..3.0 * NEAR),
        1 => behind_the_eye.prop_map(|([a, b, c], w)| [a, b, (c.0, w)]),
    ]
}

fn scene_of(triangles: &[Triangle], size: UVec2, double_sided: bool, mirrored: bool) -> FlatScene {
    let flip = Vec3::new(if mirrored { -1.0 } else { 1.0 }, 1.0, 1.0);
    let position = |&(pixel, w): &(Vec2, f32)| {
        let ndc = pixel * 2.0 / size.as_vec2() - 1.0;
        Vec3::new(ndc.x, -ndc.y, -1.0) * w * flip
    };
    let primitive = Primitive {
        positions: triangles.as_flattened().iter().map(position).collect(),
        triangles: (0..triangles.len() as u32)
            .map(|triangle| [0, 1, 2].map(|c| triangle * 3 + c))
            .collect(),
        ..Default::default()
    };
    let transform = DAffine3::from_scale(flip.as_dvec3());
    FlatScene::from(Model {
        primitives: vec![primitive],
        meshes: vec![Mesh { primitives: vec![PrimitiveIndex(0)], ..Default::default() }],
        placements: vec![Placement {
            name: String::new(),
            mesh: MeshIndex(0),
            transform,
            anchor: None,
        }],
        materials: vec![Material { double_sided, ..Default::default() }],
        // The bounds give the unit sphere, so that scene space is world space.
        bounds: Bounds { min: -DVec3::X, max: DVec3::X },
        ..Model::empty()
    })
}

fn synced(scene: &FlatScene) -> CpuScene {
    let mut cpu_scene = CpuScene::default();
    cpu_scene.sync(scene).unwrap();
    cpu_scene
}

fn drawn(cpu_scene: &CpuScene, scene: &FlatScene, view: &View, culls: bool) -> VisibilityBuffer {
    let pixels = vec![VisibilityBuffer::EMPTY; view.size.element_product() as usize];
    let mut vis_buffer = VisibilityBuffer { size: view.size, pixels, ..Default::default() };
    cpu_scene.draw(scene, view, culls, None, &mut vis_buffer).unwrap();
    vis_buffer
}

proptest! {
    #![proptest_config(Config {
        cases: 100,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..Config::default()
    })]

    #[test]
    fn every_pixel_shows_the_nearest_triangle_that_a_scalar_rasterizer_finds(
        triangles in prop_oneof![
            prop::collection::vec(triangle(), 1..12),
            prop::collection::vec(triangle(), 40..100),
        ],
        size in prop_oneof![Just((256, 256)), (1..300_u32, 1..200_u32)],
        scissor in prop_oneof![Just(0.0), 0.0..0.5_f32],
        (double_sided, mirrored) in any::<(bool, bool)>(),
    ) {
        let size = UVec2::from(size);
        let scene = scene_of(&triangles, size, double_sided, mirrored);
        let margin = (size.as_vec2() * scissor).as_uvec2();
        let view = View { scissor_min: margin, scissor_end: size - margin / 2, ..view(size, Vec3::ZERO) };
        let mut cpu_scene = synced(&scene);
        let ours = drawn(&cpu_scene, &scene, &view, true);

        for (pixel, (ids, fragments)) in ours.pixels.iter().zip(scalar::fragments(&scene, &view)).enumerate() {
            let depth = fragments.iter().filter(|fragment| fragment.ids == *ids).map(|fragment| fragment.depth + fragment.tolerance).reduce(f64::max);
            prop_assert_eq!(depth.is_none(), *ids == VisibilityBuffer::EMPTY, "pixel {} is not covered", pixel);
            let nearest = fragments.iter().map(|fragment| fragment.depth - fragment.tolerance).reduce(f64::max);
            prop_assert!(depth >= nearest, "pixel {pixel} shows {ids:?} at {depth:?}, not {nearest:?}");
        }
        prop_assert!(ours.pixels == drawn(&cpu_scene, &scene, &view, false).pixels, "culling shows");
        cpu_scene.level = Level::baseline();
        prop_assert!(ours.pixels == drawn(&cpu_scene, &scene, &view, true).pixels, "the instruction set shows");
    }
}

#[test]
fn no_bit_of_a_picture_depends_on_the_instruction_set_or_the_threads() {
    let (scene, size) = (
        triptych_import::from_bytes(
            "",
            include_bytes!("../../../../assets/scene.glb"),
            None,
            &Default::default(),
        )
        .map(FlatScene::from)
        .unwrap(),
        UVec2::new(203, 141),
    );
    let (mut cpu_scene, view) = (synced(&scene), view(size, Vec3::new(0.05, -0.1, 0.4)));
    cpu_scene.sync_rays(&scene).unwrap();
    let tables = sky::albedo_tables(
        include_bytes!("../../../../assets/brdf.bin"),
        include_bytes!("../../../../assets/sheen.bin"),
        include_bytes!("../../../../assets/glass.bin"),
    );
    let images =
        &SkyImages::new(&sky::studio(include_bytes!("../../../../assets/studio.exr")), &tables);
    let sky =
        Sky { images, placement: SkyPlacement { z_up: false, rotation: 0.3, intensity: 1.0 } };
    let sun = Sun { direction: Vec3::new(0.6, 0.8, 0.0), irradiance: 2.0 };
    let environment = Environment { sky, backdrop: Backdrop::Sky, sun, ground: None };
    let render_all = |cpu_scene: &CpuScene| {
        let vis_buffer = drawn(cpu_scene, &scene, &view, true);
        let (context, count) =
            (cpu_scene.view_context(&scene, &view, &vis_buffer, 4.0), vis_buffer.pixels.len());
        assert!(
            vis_buffer.pixels.iter().filter(|&&ids| ids != VisibilityBuffer::EMPTY).count()
                > count / 3
        );
        let (mut accumulation, mut display) = (vec![[0.0; 4]; count], vec![[0; 4]; count]);
        let mut bytes: Vec<u8> = bytemuck::cast_slice(&vis_buffer.pixels).into();
        for (sample_index, curve) in (0..).zip([CURVE_NEUTRAL, CURVE_ACES, CURVE_AGX]) {
            let output = Some((&mut display[..], TonemapSettings { curve, exposure: 0.5 }));
            context.shade(
                &environment,
                Film { accumulation: Some(&mut accumulation), sample_index, display: output },
            );
            bytes.extend(display.as_flattened());
        }
        let settings =
            path::PathSettings { is_hybrid: false, seed: 0, bounces: 5, max_radiance: 1e18 };
        let film = path::Film { accumulation: &mut accumulation, guides: None, sample_index: 3 };
        path::trace_paths(&context, cpu_scene.rays(), &environment, &settings, film);
        let aovs = (AOV_DEPTH..=AOV_MIP).flat_map(|aov_code| context.aov(aov_code, 1));
        bytes.extend(aovs.chain(accumulation.into_flattened()).flat_map(f32::to_le_bytes));
        bytes
    };
    let first = with_threads(1, || render_all(&cpu_scene));
    for (level, threads) in [(Level::new(), 5), (Level::baseline(), 2)] {
        cpu_scene.level = level;
        assert!(
            first == with_threads(threads, || render_all(&cpu_scene)),
            "{level:?}, {threads} threads"
        );
    }
}
