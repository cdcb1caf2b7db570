//! Bindless textures that differ between neighbouring pixels, which needs non-uniform indexing.

use serde_json::json;
use triptych::Aov;

use crate::support::{Geometry, Model, each_backend, noise, on_device, pixel_grid, srgb_to_linear};

const TEXTURES: u32 = 1024;
const SIDE: u32 = 64;

/// The texture that a pixel uses. No two neighbours have the same.
fn texture_at(pixel: u32) -> u32 {
    pixel * 397 % TEXTURES
}

fn color_of(texture: u32) -> [u8; 3] {
    [(texture % 16 * 16) as u8, (texture / 16 % 16 * 16) as u8, (texture / 256 * 64) as u8]
}

/// A square for each pixel, with the texture that the pixel uses.
fn mosaic(texel: impl Fn(u32) -> [u8; 4], alpha_mode: &str) -> Model {
    let mut model = Model::new();
    for texture in 0..TEXTURES {
        // Samplers differ between neighbours too.
        let sampler = json!({ "wrapS": ([10497, 33071, 33648][texture as usize % 3]) });
        let map = model.texture([1, 1], sampler, |_, _| texel(texture));
        let material =
            json!({ "alphaMode": alpha_mode, "pbrMetallicRoughness": { "baseColorTexture": map } });
        model.mesh(&Geometry::rectangle([0.1, 0.2], [0.9, 0.9]), material);
    }
    for pixel in 0..SIDE * SIDE {
        let place = [(pixel % SIDE) as f32, -((pixel / SIDE) as f32), 0.0];
        model.add("nodes", json!({ "mesh": texture_at(pixel), "translation": place }));
    }
    model
}

#[test]
fn shading_indexes_textures_non_uniformly() {
    let opaque = |texture| {
        let [red, green, blue] = color_of(texture);
        [red, green, blue, 255]
    };
    let scene = mosaic(opaque, "OPAQUE").scene();
    each_backend(|backend| {
        let colors = backend.floats(&scene, &pixel_grid([SIDE; 2]), Aov::BaseColor);
        let is_right = |(pixel, found): &(u32, &[f32])| {
            found
                .iter()
                .zip(color_of(texture_at(*pixel)))
                .all(|(found, level)| (found - srgb_to_linear(level)).abs() < 0.003)
        };
        let wrong = (0..).zip(colors.chunks(3)).filter(|pixel| !is_right(pixel)).count();
        assert_eq!(wrong, 0, "{}: pixels with another's colour", backend.name);
    });
}

#[test]
fn alpha_test_of_small_triangles_indexes_textures_non_uniformly() {
    let is_opaque = |texture| noise(texture) < 0.5;
    let scene =
        mosaic(|texture| [255, 255, 255, if is_opaque(texture) { 200 } else { 50 }], "MASK")
            .scene();
    each_backend(|backend| {
        let instances = backend.ids(&scene, &pixel_grid([SIDE; 2]), Aov::Instance);
        let expected = |pixel: u32| if is_opaque(texture_at(pixel)) { pixel as i32 } else { -1 };
        let wrong =
            (0..).zip(instances).filter(|&(pixel, instance)| instance != expected(pixel)).count();
        assert_eq!(wrong, 0, "{}: pixels with another's mask", backend.name);
    });
}

#[test]
fn alpha_test_of_stacked_large_triangles_indexes_textures_non_uniformly() {
    let mut model = Model::new();
    for layer in 0..TEXTURES {
        let texel = |x, y| [255, 255, 255, if texture_at(y * SIDE + x) == layer { 255 } else { 0 }];
        let map = model.texture([SIDE; 2], json!({ "magFilter": 9728 }), texel);
        let material =
            json!({ "alphaMode": "MASK", "pbrMetallicRoughness": { "baseColorTexture": map } });
        let mesh = model.mesh(&Geometry::rectangle([0.0; 2], [SIDE as f32; 2]), material);
        model.add("nodes", json!({ "mesh": mesh, "translation": [0.1, 0, -noise(layer) * 20.0] }));
    }
    let (scene, mut settings) = (model.scene(), pixel_grid([SIDE; 2]));
    settings.camera.ortho = true;
    each_backend(|backend| {
        let instances = backend.ids(&scene, &settings, Aov::Instance);
        let wrong = (0..)
            .zip(instances)
            .filter(|&(pixel, instance)| instance != texture_at(pixel) as i32)
            .count();
        assert_eq!(wrong, 0, "{}: pixels that stop at another's layer", backend.name);
    });
}

#[test]
fn documented_texture_limit_is_accepted_and_one_more_is_rejected() {
    let (mut model, size) = (Model::new(), [128, 128]);
    let add_square = |model: &mut Model, pixel: u32| {
        let (x, y) = (pixel % 128, pixel / 128);
        let map = model.texture([1, 1], json!({}), |_, _| [x as u8, y as u8, 0, 255]);
        let square = Geometry::rectangle([x as f32, y as f32], [x as f32 + 1.0, y as f32 + 1.0]);
        model.place(&square, json!({ "pbrMetallicRoughness": { "baseColorTexture": map } }));
    };
    (0..16_384).for_each(|pixel| add_square(&mut model, pixel));
    on_device(|backend| {
        let mut settings = pixel_grid(size);
        let [_, colors] = backend.render(&model.scene(), &settings, [Aov::Color, Aov::BaseColor]);
        for (pixel, color) in colors.floats().unwrap().chunks(3).enumerate() {
            let exact = [pixel % 128, pixel / 128].map(|level| srgb_to_linear(level as u8));
            assert!((0..2).all(|channel| (color[channel] - exact[channel]).abs() < 2e-3));
        }
        add_square(&mut model, 16_384);
        settings.pipeline = backend.pipeline;
        let error = backend.renderer.render(&model.scene(), &settings).unwrap_err().to_string();
        assert!(error.contains("16385 textures") && error.contains("16384"), "{error}");
    });
}
