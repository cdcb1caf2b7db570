//! A program written against the release at commit 660e052, which uses every public item of it.
//!
//! It must compile and pass with every later release. Never edit it: a later release gets a
//! program of its own.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::path::PathBuf;
use std::str::FromStr;

use triptych::{
    Aov, Background, Camera, DeviceOptions, Difference, Error, Feature, Lighting, Mesh, Picture,
    Pipeline, Renderer, Result, Scene, Settings, Sky, Tonemap,
};

fn assert_names<T>(named: &[(T, &str)])
where
    T: Copy + Debug + Display + Eq + Hash + FromStr<Err: Debug + Display> + Send + Sync,
{
    for &(value, name) in named {
        assert_eq!((value.to_string().as_str(), name.parse::<T>().unwrap()), (name, value));
    }
    assert_eq!(named.iter().map(|(value, _)| value).collect::<HashSet<_>>().len(), named.len());
    assert!("nonesuch".parse::<T>().is_err());
}

const AOVS: [(Aov, &str); 11] = [
    (Aov::Color, "color"),
    (Aov::Depth, "depth"),
    (Aov::BaseColor, "base-color"),
    (Aov::Normal, "normal"),
    (Aov::Uv, "uv"),
    (Aov::Barycentric, "barycentric"),
    (Aov::Mip, "mip"),
    (Aov::Instance, "instance"),
    (Aov::Triangle, "triangle"),
    (Aov::Cluster, "cluster"),
    (Aov::Level, "level"),
];

#[test]
fn enums_keep_their_names_and_defaults() {
    assert_names(&AOVS);
    assert_eq!(AOVS.map(|(aov, _)| aov.channels()), [4, 1, 3, 3, 2, 3, 1, 1, 1, 1, 1]);
    assert_names(&[
        (Feature::Mesh, "mesh"),
        (Feature::Rt, "rt"),
        (Feature::Query, "query"),
        (Feature::Atomics64, "atomics64"),
    ]);
    assert_names(&[
        (Lighting::Direct, "direct"),
        (Lighting::Hybrid, "hybrid"),
        (Lighting::Path, "path"),
    ]);
    assert_names(&[
        (Pipeline::Auto, "auto"),
        (Pipeline::Compute, "compute"),
        (Pipeline::Mesh, "mesh"),
        (Pipeline::Rt, "rt"),
        (Pipeline::Query, "query"),
        (Pipeline::Vertex, "vertex"),
        (Pipeline::Cpu, "cpu"),
    ]);
    assert_names(&[
        (Tonemap::Neutral, "neutral"),
        (Tonemap::Aces, "aces"),
        (Tonemap::Agx, "agx"),
        (Tonemap::None, "none"),
    ]);
    assert_eq!(
        (Lighting::Direct, Pipeline::Auto, Tonemap::Neutral, Sky::Studio),
        Default::default()
    );
    assert_eq!(Background::default(), Background::Color([0x25, 0x27, 0x2b]));
}

#[test]
fn types_keep_their_traits() {
    fn is_shared_value<T: Clone + Debug + Send + Sync + 'static>() {}
    fn is_comparable<T: Clone + Debug + PartialEq + Send + Sync + 'static>() {}
    fn is_error<T: std::error::Error + Send + Sync + 'static>() {}
    fn is_sendable<T: Debug + Default + Send>() {}
    is_shared_value::<(DeviceOptions, Difference, Picture, Scene)>();
    is_comparable::<(Background, Camera, Mesh, Settings, Sky)>();
    is_error::<Error>();
    is_sendable::<Renderer>();
    let failed: Result<Scene, Error> = Scene::load("no/such/model.glb");
    assert!(failed.unwrap_err().to_string().contains("model.glb"));
}

#[test]
fn settings_keep_their_fields_and_defaults() {
    let Settings {
        size,
        pipeline,
        camera,
        lighting,
        sky,
        background,
        samples,
        seed,
        bounces,
        clamp,
        denoise,
        anisotropy,
        tonemap,
        exposure,
        lod_error,
        cull,
        ..
    } = Settings::default();
    assert_eq!((size, samples, seed, bounces), ([1280_u32, 720], None::<u32>, 0_u32, None::<u32>));
    assert_eq!((clamp, denoise, anisotropy), (None::<f32>, false, 1_u32));
    assert_eq!((exposure, lod_error, cull), (0.0_f32, 0.0_f32, true));
    assert_eq!((pipeline, lighting, sky, background, tonemap), Default::default());
    assert_eq!(camera, Camera::default());
    let Camera { from_file, eye, target, up, fov, azimuth, elevation, ortho, z_up, .. } = camera;
    assert_eq!((from_file, ortho, z_up), (None::<String>, false, false));
    assert_eq!(
        ([eye, target, up], [fov, azimuth, elevation]),
        ([None::<[f64; 3]>; 3], [None::<f64>; 3])
    );
}

/// A red square of side 2 that faces +Z.
fn square() -> Scene {
    let corners = [[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [1.0, 1.0, 0.0], [-1.0, 1.0, 0.0]];
    let mut mesh = Mesh::new(corners, vec![[0, 1, 2], [0, 2, 3]]);
    assert_eq!((mesh.positions[2], mesh.triangles[1]), ([1.0_f32, 1.0, 0.0], [0_u32, 2, 3]));
    (mesh.normals, mesh.colors) = (vec![[0.0, 0.0, 1.0]; 4], vec![[1.0, 0.0, 0.0]; 4]);
    (mesh.base_color, mesh.metallic, mesh.roughness, mesh.double_sided) =
        ([0.5; 3], 0.0, 1.0, true);
    Scene::from_meshes([mesh]).unwrap()
}

fn facing_the_square() -> Settings {
    let mut settings = Settings::default();
    (settings.size, settings.background) = ([32, 24], Background::Transparent);
    (settings.camera.eye, settings.camera.target) = (Some([0.0, 0.0, 4.0]), Some([0.0; 3]));
    settings
}

const CENTRE: usize = 12 * 32 + 16;

#[test]
fn every_output_keeps_its_meaning_on_the_cpu_and_on_a_device() -> Result<()> {
    let mut options = DeviceOptions::default();
    options.device = std::env::var("TRIPTYCH_TEST_DEVICE").ok();
    (options.disable, options.validate) = (vec![Feature::Mesh], true);
    let mut renderer = Renderer::new(&options)?;
    let offered: Vec<Pipeline> = renderer.pipelines();
    assert!(!renderer.device_name().is_empty() && !offered.contains(&Pipeline::Mesh));
    for pipeline in [Pipeline::Cpu, Pipeline::Compute] {
        let mut settings = facing_the_square();
        settings.pipeline = pipeline;
        let pictures = renderer.render_aovs(&square(), &settings, &AOVS.map(|(aov, _)| aov))?;
        assert!(pictures.iter().map(Picture::aov).eq(AOVS.map(|(aov, _)| aov)));
        assert_eq!((pictures[0].width(), pictures[0].height()), (32, 24));
        let floats = |output: usize| pictures[output].floats().unwrap();
        assert_eq!([floats(0)[3], floats(0)[4 * CENTRE + 3]], [0.0, 1.0]);
        assert!((floats(1)[CENTRE] - 4.0).abs() < 1e-4 && floats(1)[0] == 0.0);
        assert!((floats(2)[3 * CENTRE] - 0.5).abs() < 1e-2 && floats(2)[3 * CENTRE + 1] == 0.0);
        assert!(floats(3)[3 * CENTRE + 2] > 0.999);
        for indices in &pictures[7..] {
            let ids = indices.ids().unwrap();
            assert_eq!([ids[0], ids[CENTRE]], [-1, 0]);
        }
    }
    renderer.close()
}

#[test]
fn pictures_are_saved_loaded_and_compared() -> Result<()> {
    let (folder, mut renderer) = (tempfile::tempdir().unwrap(), Renderer::default());
    let mut settings = facing_the_square();
    settings.pipeline = Pipeline::Cpu;
    let lit = renderer.render(&square(), &settings)?;
    let pixels: Cow<'_, [[u8; 4]]> = lit.rgba8();
    assert!(pixels[CENTRE][0] > 100 && pixels[CENTRE][1] < 64);
    for name in ["a.png", "a.exr", "a.npy"] {
        lit.save(folder.path().join(name))?;
        assert!(lit.diff(&Picture::load(folder.path().join(name))?)?.is_same());
    }
    settings.sky = Sky::None;
    let difference: Difference = lit.diff(&renderer.render(&square(), &settings)?)?;
    assert!(!difference.is_same() && difference.mean_flip() > 0.0);
    assert!(difference.heatmap().width() == 32 && !difference.to_string().is_empty());
    (settings.sky, settings.background) = (Sky::File(PathBuf::from("no/sky.hdr")), Background::Sky);
    assert!(renderer.render(&square(), &settings).is_err());
    Ok(())
}

#[test]
fn the_default_framing_and_the_built_in_scene_stay() -> Result<()> {
    let mut settings = Settings::default();
    (settings.size, settings.pipeline) = ([64, 64], Pipeline::Cpu);
    let mut renderer = Renderer::default();
    let framed = renderer.render_aovs(&square(), &settings, &[Aov::Depth])?.remove(0);
    let depths = framed.floats().unwrap();
    assert!((depths[32 * 64 + 32] - 3.0795).abs() < 1e-3, "{}", depths[32 * 64 + 32]);

    let mut scene = Scene::built_in();
    scene.pose(None, 0.5)?;
    assert!(scene.pose(Some("nonesuch"), 0.5).is_err());
    let instances = renderer.render_aovs(&scene, &settings, &[Aov::Instance])?.remove(0);
    assert!(instances.ids().unwrap().iter().any(|&instance| instance > 0));
    Ok(())
}
