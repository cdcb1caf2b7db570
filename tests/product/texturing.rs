//! Textures and vertex attributes, against closed forms.

use glam::{DVec2, DVec3};
use serde_json::json;
use triptych::Aov;

use crate::support::{
    Geometry, Model, each_backend, each_shading_backend, look_at, pixel_grid, srgb_to_linear,
};

/// A floor from -8 to 8 under a 256² texture of 8-texel squares, seen from 1 above its middle.
mod checkerboard {
    use super::*;

    pub const SIZE: [u32; 2] = [128, 96];
    const EYE: DVec3 = DVec3::new(0.3, 1.0, 7.0);
    const TARGET: DVec3 = DVec3::new(0.0, 0.0, 4.5);

    pub fn scene() -> (triptych::Scene, triptych::Settings) {
        let mut model = Model::new();
        let map = model.texture([256; 2], json!({}), |x, y| {
            if (x / 8 + y / 8) % 2 == 0 { [0, 0, 0, 255] } else { [255; 4] }
        });
        model.place(
            &Geometry::floor(8.0),
            json!({ "pbrMetallicRoughness": { "baseColorTexture": map } }),
        );
        (model.scene(), look_at(SIZE, EYE.into(), TARGET.into(), 60.0))
    }

    /// The texel that a point of the picture sees.
    fn texel(at: DVec2) -> DVec2 {
        let forward = (TARGET - EYE).normalize();
        let right = forward.cross(DVec3::Y).normalize();
        let offset = (at - DVec2::new(64.0, 48.0)) / 48.0 * 30_f64.to_radians().tan();
        let ray = forward + right * offset.x + forward.cross(right) * offset.y;
        let point = EYE + ray * (EYE.y / -ray.y).max(0.0);
        (DVec2::new(point.x, point.z) + 8.0) * 16.0 + if ray.y < 0.0 { 0.0 } else { f64::NAN }
    }

    /// For each pixel well inside the floor: its index, its texel coordinate, and the lengths of
    /// that coordinate's screen-space derivatives in x and y.
    pub fn footprints() -> impl Iterator<Item = (usize, DVec2, [f64; 2])> {
        (0..128 * 96).filter_map(|pixel| {
            let centre = DVec2::new((pixel % 128) as f64, (pixel / 128) as f64) + 0.5;
            let step = |along: DVec2| {
                (texel(centre + along * 1e-4) - texel(centre - along * 1e-4)).length() / 2e-4
            };
            let at = texel(centre);
            (at.min_element() > 1.0 && at.max_element() < 255.0 && at.is_finite())
                .then(|| (pixel, at, [step(DVec2::X), step(DVec2::Y)]))
        })
    }

    /// The checkerboard's trilinearly filtered value, in linear space.
    pub fn filtered(texel: DVec2, level: f64) -> f64 {
        let bilinear = |level: f64| {
            // The board is the product of two square waves, so each axis filters by itself.
            let wave = |coordinate: f64| {
                let at = coordinate / level.exp2() - 0.5;
                let value = |index: f64| {
                    if (index * level.exp2() / 8.0).floor().rem_euclid(2.0) == 0.0 {
                        1.0
                    } else {
                        -1.0
                    }
                };
                value(at.floor())
                    + (value(at.floor() + 1.0) - value(at.floor())) * (at - at.floor())
            };
            if level > 3.0 { 0.5 } else { 0.5 - 0.5 * wave(texel.x) * wave(texel.y) }
        };
        bilinear(level.floor())
            + (bilinear(level.floor() + 1.0) - bilinear(level.floor())) * level.fract()
    }
}

#[test]
fn mip_selection_and_trilinear_filtering_match_the_analytic_result() {
    let (scene, settings) = checkerboard::scene();
    each_backend(|backend| {
        let [mips, colors] = backend.render(&scene, &settings, [Aov::Mip, Aov::BaseColor]);
        let mut is_level_used = [false; 9];
        for (pixel, texel, [x, y]) in checkerboard::footprints() {
            let level = x.max(y).log2().clamp(0.0, 8.0);
            let (mip, color) = (mips.floats().unwrap()[pixel], colors.floats().unwrap()[pixel * 3]);
            assert!(
                (f64::from(mip) - level).abs() < 0.002,
                "{}, pixel {pixel}: mip {mip}, not {level}",
                backend.name
            );
            // Samplers may keep only 4 bits of the LOD's fraction, and mips differ by up to 0.5.
            let exact = checkerboard::filtered(texel, level);
            assert!(
                (f64::from(color) - exact).abs() < 0.5 / 16.0,
                "{}, pixel {pixel}: {color}, not {exact}",
                backend.name
            );
            is_level_used[level as usize] = true;
        }
        assert_eq!(is_level_used[..5], [true; 5], "the floor must run from sharp to grey");
    });
}

#[test]
fn anisotropic_filtering_picks_the_minor_axis_mip_and_keeps_distant_contrast() {
    let (scene, mut settings) = checkerboard::scene();
    each_shading_backend(|backend| {
        let contrast = |colors: &[f32]| {
            let far = checkerboard::footprints().filter(|(_, _, [_, y])| (8.0..12.0).contains(y));
            far.map(|(pixel, ..)| (colors[pixel * 3] - 0.5).abs()).sum::<f32>()
        };
        settings.anisotropy = 1;
        let blurred = contrast(&backend.floats(&scene, &settings, Aov::BaseColor));
        settings.anisotropy = 4;
        let [mips, colors] = backend.render(&scene, &settings, [Aov::Mip, Aov::BaseColor]);
        for (pixel, _, [x, y]) in checkerboard::footprints() {
            let level = (x.max(y) / 4.0).max(x.min(y)).log2().clamp(0.0, 8.0);
            assert!(
                (f64::from(mips.floats().unwrap()[pixel]) - level).abs() < 0.002,
                "pixel {pixel}"
            );
        }
        let sharp = contrast(colors.floats().unwrap());
        assert!(sharp > 1.2 * blurred, "{sharp} with anisotropy, {blurred} without");
    });
}

#[test]
fn repeat_mirror_and_clamp_wrap_modes_are_applied() {
    let cases =
        [(10497, [0, 1, 0, 1, 0, 1]), (33648, [1, 0, 0, 1, 1, 0]), (33071, [0, 0, 0, 1, 1, 1])];
    each_shading_backend(|backend| {
        for (mode, expected) in cases {
            let mut model = Model::new();
            let map = model.texture(
                [2, 1],
                json!({ "wrapS": mode, "magFilter": 9728, "minFilter": 9728 }),
                |x, _| [x as u8 * 255; 4],
            );
            let strip = Geometry::rectangle([0.0; 2], [6.0, 1.0])
                .with("TEXCOORD_0", vec![-1.0, 1.0, 2.0, 1.0, 2.0, 0.0, -1.0, 0.0]);
            model.place(&strip, json!({ "pbrMetallicRoughness": { "baseColorTexture": map } }));
            let colors = backend.floats(&model.scene(), &pixel_grid([6, 1]), Aov::BaseColor);
            assert_eq!(
                colors.chunks(3).map(|color| color[0].round() as i32).collect::<Vec<_>>(),
                expected,
                "mode {mode}"
            );
        }
    });
}

#[test]
fn base_colour_is_factor_times_texture_times_vertex_colour_from_the_second_uv_set() {
    let mut model = Model::new();
    let mut map =
        model.texture([2, 1], json!({}), |x, _| if x == 0 { [0; 4] } else { [200, 128, 60, 255] });
    map["texCoord"] = json!(1);
    let square = Geometry::rectangle([0.0; 2], [4.0; 2])
        .with("TEXCOORD_1", [0.75, 0.5].repeat(4))
        .with("COLOR_0", [0.9, 0.5, 1.0].repeat(4));
    let pbr = json!({ "baseColorFactor": [0.5, 1.0, 0.25, 1.0], "baseColorTexture": map });
    model.place(&square, json!({ "pbrMetallicRoughness": pbr }));
    each_shading_backend(|backend| {
        let expected =
            [0.5 * 0.9 * srgb_to_linear(200), 0.5 * srgb_to_linear(128), 0.25 * srgb_to_linear(60)];
        for color in backend.floats(&model.scene(), &pixel_grid([4, 4]), Aov::BaseColor).chunks(3) {
            assert!(
                color.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.002),
                "{color:?}, not {expected:?}"
            );
        }
    });
}

#[test]
fn alpha_test_compares_factor_times_vertex_alpha_with_the_cutoff() {
    // Alpha runs from 0 to 0.8 across 80 pixels, and so reaches 0.3 at x = 30.
    let colors =
        [0.0, 1.0, 1.0, 0.0].into_iter().flat_map(|alpha| [1.0, 1.0, 1.0, alpha]).collect();
    let strip = Geometry::rectangle([0.0; 2], [80.0, 8.0]).with("COLOR_0", colors);
    let material = json!({ "alphaMode": "MASK", "alphaCutoff": 0.3, "pbrMetallicRoughness": { "baseColorFactor": [1, 1, 1, 0.8] } });
    let scene = Model::of(&strip, material).scene();
    each_backend(|backend| {
        let expected = (0..80 * 8).map(|pixel| if pixel % 80 < 30 { -1 } else { 0 });
        assert!(
            backend.ids(&scene, &pixel_grid([80, 8]), Aov::Instance).into_iter().eq(expected),
            "{}",
            backend.name
        );
    });
}

#[test]
fn normal_map_follows_the_gltf_tangent_space_convention_even_when_mirrored() {
    each_shading_backend(|backend| {
        for mirror in [1.0, -1.0] {
            let mut model = Model::new();
            let map = model.texture([1, 1], json!({}), |_, _| [204, 166, 222, 255]);
            let square =
                Geometry::rectangle([-2.0; 2], [2.0; 2]).with("NORMAL", [0.0, 0.0, 1.0].repeat(4));
            let mesh = model.mesh(&square, json!({ "normalTexture": map }));
            model.add(
                "nodes",
                json!({ "mesh": mesh, "translation": [2, -2, 0], "scale": [mirror, 1, 3] }),
            );
            let expected = ((DVec3::new(204.0, 166.0, 222.0) / 127.5 - 1.0)
                * DVec3::new(mirror, 1.0, 1.0))
            .normalize();
            for normal in backend.floats(&model.scene(), &pixel_grid([4, 4]), Aov::Normal).chunks(3)
            {
                assert!(
                    glam::Vec3::from_slice(normal).as_dvec3().distance(expected) < 1e-3,
                    "{normal:?}, not {expected}"
                );
            }
        }
    });
}

#[test]
fn normals_stay_perpendicular_under_non_uniform_scale() {
    let mut model = Model::new();
    let square = Geometry::rectangle([-2.0; 2], [2.0; 2]).with("NORMAL", [0.6, 0.0, 0.8].repeat(4));
    let mesh = model.mesh(&square, json!({}));
    model.add("nodes", json!({ "mesh": mesh, "translation": [2, -2, 0], "scale": [3, 1, 1] }));
    each_shading_backend(|backend| {
        let normal = glam::Vec3::from_slice(&backend.floats(
            &model.scene(),
            &pixel_grid([4, 4]),
            Aov::Normal,
        ));
        assert!(normal.distance(glam::Vec3::new(0.2, 0.0, 0.8).normalize()) < 1e-5, "{normal}");
    });
}
