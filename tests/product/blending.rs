//! Alpha blending and order-independent transparency (OIT), against closed forms.

use glam::{DVec3, DVec4, Vec4};
use serde_json::{Value, json};
use triptych::{Aov, Background, Lighting, Scene, Settings, Sky, Tonemap};

use crate::materials::with_extension;
use crate::support::{
    Backend, Geometry, Model, each_backend, each_ray_tracing_backend, each_shading_backend,
    look_at, noise, on_device, pixel_grid,
};

fn blended_material(color: DVec4) -> Value {
    let pbr = json!({"baseColorFactor": color.to_array()});
    with_extension(
        json!({"pbrMetallicRoughness": pbr, "alphaMode": "BLEND", "doubleSided": true}),
        "unlit",
        json!({}),
    )
}

/// The slope, offset and colour of sheets in the planes z = slope × x + offset, which cross in
/// three places. The last is opaque.
const SHEETS: [(f64, f64, DVec4); 4] = [
    (0.5, 0.1, DVec4::new(1.0, 0.0, 0.0, 0.5)),
    (0.0, 0.0, DVec4::new(0.0, 1.0, 0.0, 0.3)),
    (-0.5, 0.3, DVec4::new(0.0, 0.0, 1.0, 0.7)),
    (0.0, -0.2, DVec4::new(0.2, 0.2, 0.2, 1.0)),
];

fn sheets(count: usize) -> Scene {
    let mut model = Model::new();
    for &(slope, offset, color) in &SHEETS[..count] {
        let onto_plane = |[x, y, _]: [f32; 3]| [x, y, (slope * f64::from(x) + offset) as f32];
        // One sheet is finely tessellated, so that the small-triangle paths also emit OIT
        // fragments.
        let cells = if slope > 0.0 { 48 } else { 1 };
        let point = |column, row| {
            [column, cells - row, 0].map(|index| index as f32 / cells as f32 * 4.0 - 2.0)
        };
        model.place(
            &Geometry::grid([cells; 2], point).transformed(onto_plane),
            blended_material(color),
        );
    }
    model.scene()
}

/// A square view along the z axis, whose pixels' centres lie on the sheets' diagonals.
fn view_from(side: f64) -> Settings {
    let mut settings =
        look_at([32, 32], [0.0, 0.0, 5.0 * side], [0.0; 3], 2.0 * 0.2_f64.atan().to_degrees());
    (settings.samples, settings.background, settings.sky) =
        (Some(1), Background::Transparent, Sky::None);
    settings
}

/// The exact premultiplied colour of a column of `view_from(side)`, composited front to back.
fn composite(count: usize, side: f64, column: usize) -> DVec4 {
    let (eye, direction) =
        (5.0 * side, DVec3::new(((column as f64 + 0.5) / 16.0 - 1.0) * 0.2 * side, 0.0, -side));
    let mut hits: Vec<_> = SHEETS[..count]
        .iter()
        .map(|sheet| ((sheet.1 - eye) / (direction.z - sheet.0 * direction.x), sheet.2))
        .collect();
    hits.sort_by(|a, b| a.0.total_cmp(&b.0));
    hits.iter()
        .fold(DVec4::ZERO, |sum, (_, color)| sum + color.with_w(1.0) * color.w * (1.0 - sum.w))
}

fn pixels(backend: &mut Backend, scene: &Scene, settings: &Settings) -> Vec<DVec4> {
    backend
        .floats(scene, settings, Aov::Color)
        .chunks(4)
        .map(|pixel| Vec4::from_slice(pixel).as_dvec4())
        .collect()
}

#[test]
fn oit_sorts_intersecting_sheets_from_either_side_in_every_pipeline() {
    let scenes = [3, 4].map(|count| (count, sheets(count)));
    each_backend(|backend| {
        for ((count, scene), side) in scenes.iter().flat_map(|scene| [(scene, 1.0), (scene, -1.0)])
        {
            for (index, found) in pixels(backend, scene, &view_from(side)).into_iter().enumerate() {
                let exact = composite(*count, side, index % 32);
                assert!(
                    found.abs_diff_eq(exact, 1e-5),
                    "{}, {side}, {index}: {found}, not {exact}",
                    backend.name
                );
            }
        }
        // The other AOVs show the nearest surface, however low its alpha.
        let [_, instances] =
            backend.render(&scenes[0].1, &view_from(1.0), [Aov::Color, Aov::Instance]);
        assert_eq!(
            [0, 31].map(|column| instances.ids().unwrap()[column]),
            [2, 0],
            "{}",
            backend.name
        );
    });
}

#[test]
fn path_tracer_blends_camera_rays_and_reflected_rays_alike() {
    let mut mirrored = Model::of(
        &Geometry::floor(9.0).transformed(|[x, _, z]| [x, -z, -3.0]),
        crate::lighting::material(1.0, 1.0, 0.0),
    );
    mirrored.place(
        &Geometry::rectangle([-9.0; 2], [9.0; 2]).transformed(|[x, y, _]| [x, y, 6.0]),
        blended_material(SHEETS[0].2),
    );
    mirrored.place(
        &Geometry::rectangle([-9.0; 2], [9.0; 2]).transformed(|[x, y, _]| [x, y, 7.0]),
        blended_material(SHEETS[2].2),
    );
    let (sheets, mirrored) = (sheets(3), mirrored.scene());
    each_ray_tracing_backend(|backend| {
        let mut settings = view_from(1.0);
        (settings.lighting, settings.samples) = (Lighting::Path, Some(32));
        let found = pixels(backend, &sheets, &settings);
        // These columns lie wholly between the crossings.
        for column in [2, 17, 22, 29] {
            let mean = found.iter().skip(column).step_by(32).sum::<DVec4>() / 32.0;
            assert!(
                mean.abs_diff_eq(composite(3, 1.0, column), 0.01),
                "{}, {column}: {mean}",
                backend.name
            );
        }
        let mean = pixels(backend, &mirrored, &settings).iter().sum::<DVec4>() / 1024.0;
        assert!(
            mean.abs_diff_eq(DVec4::new(0.5, 0.0, 0.35, 1.0), 0.01),
            "{}: {mean}",
            backend.name
        );
    });
}

#[test]
fn transparent_png_has_straight_alpha_even_at_low_coverage() {
    let (shell, tint) = (crate::support::Shell::new(), DVec4::new(0.8, 0.2, 0.0, 0.4));
    let diamond =
        Geometry::quad([[8.0, -15.0, 0.0], [15.0, -8.0, 0.0], [8.0, -1.0, 0.0], [1.0, -8.0, 0.0]]);
    let scene = Model::of(&diamond, blended_material(tint)).scene();
    each_shading_backend(|backend| {
        let mut settings = pixel_grid([16, 16]);
        (settings.samples, settings.background, settings.tonemap) =
            (Some(16), Background::Transparent, Tonemap::None);
        backend.render(&scene, &settings, [Aov::Color])[0].save(shell.path("x.png")).unwrap();
        let picture = image::open(shell.path("x.png")).unwrap().into_rgba8();
        let covered: Vec<_> = picture.pixels().filter(|pixel| pixel[3] > 0).collect();
        assert!(
            covered.iter().any(|pixel| pixel[3] < 70)
                && covered.iter().any(|pixel| pixel[3] == 102)
        );
        assert!(
            covered.iter().all(|pixel| pixel.0[..3] == [231, 124, 0]),
            "{}: {covered:?}",
            backend.name
        );
    });
}

#[test]
fn oit_fragment_overflow_is_rendered_in_bands() {
    // This makes 7 million fragments. The 128 MiB that Vulkan guarantees a buffer hold 6.7 million.
    let (mut model, layers) = (Model::new(), 28);
    let mesh = model.mesh(
        &Geometry::rectangle([-99.0; 2], [999.0; 2]),
        blended_material(DVec4::new(1.0, 1.0, 1.0, 0.05)),
    );
    for layer in 0..layers {
        model.add("nodes", json!({"mesh": mesh, "translation": [0, 0, -layer]}));
    }
    on_device(|backend| {
        let mut settings = pixel_grid([500, 500]);
        settings.background = Background::Transparent;
        let exact = DVec4::splat(1.0 - 0.95_f64.powi(layers));
        assert!(
            pixels(backend, &model.scene(), &settings)
                .iter()
                .all(|pixel| pixel.abs_diff_eq(exact, 1e-4))
        );
    });
}

#[test]
fn oit_sorts_hundreds_of_shuffled_layers_in_every_pipeline() {
    const LAYERS: u32 = 301;
    let color = |layer: u32| {
        let [red, green] = [layer, layer + LAYERS].map(|seed| f64::from(noise(seed)));
        DVec4::new(red, green, 0.5, 0.01)
    };
    // Layers share their depths in pairs, of which the later in the scene lies on top.
    let height = |layer: u32| layer * 97 % LAYERS / 2;
    let mut model = Model::new();
    for layer in 0..LAYERS {
        let z = height(layer) as f32 / 100.0;
        let corners = [[-3.0, -3.0, z], [3.0, -3.0, z], [3.0, 3.0, z], [-3.0, 3.0, z]];
        model.place(&Geometry::quad(corners), blended_material(color(layer)));
    }
    let mut order = Vec::from_iter(0..LAYERS);
    order.sort_by_key(|&layer| std::cmp::Reverse((height(layer), layer)));
    let over = |sum: DVec4, color: DVec4| sum + color.with_w(1.0) * color.w * (1.0 - sum.w);
    let (exact, scene) = (order.into_iter().map(color).fold(DVec4::ZERO, over), model.scene());
    each_backend(|backend| {
        for found in pixels(backend, &scene, &view_from(1.0)) {
            assert!(found.abs_diff_eq(exact, 1e-5), "{}: {found}, not {exact}", backend.name);
        }
    });
}
