//! Scenes and images that overflow a GPU list or a descriptor's range still render completely.

use serde_json::json;
use triptych::{Aov, Pipeline};

use crate::support::{Geometry, Model, each_backend, pixel_grid};

#[test]
fn cluster_list_overflow_loses_no_cluster() {
    let (side, mut model) = (260, Model::new());
    let mesh = model.mesh(&Geometry::rectangle([0.1, 0.2], [0.8, 0.8]), json!({}));
    for pixel in 0..side * side {
        model.add(
            "nodes",
            json!({ "mesh": mesh, "translation": [pixel % side, -(pixel / side), 0] }),
        );
    }
    let scene = model.scene();
    each_backend(|backend| {
        let instances = backend.ids(&scene, &pixel_grid([side as u32; 2]), Aov::Instance);
        assert!(instances.into_iter().eq(0..side * side), "{}", backend.name);
    });
}

#[test]
fn large_triangle_and_tile_list_overflow_loses_no_triangle() {
    // The slivers run from top to bottom. Of the 400 over each column of pixels, one is in front.
    let (columns, per_column) = (200, 400);
    let slivers = (0..columns * per_column).flat_map(|i| {
        let column = (i / per_column) as f32;
        let (left, z) = (column + 0.2, if i % per_column == column as u32 { 0.0 } else { -0.05 });
        [[left, 1.0, z], [left, -400.0, z], [left + 0.7, 1.0, z]]
    });
    let triangles = (0..columns * per_column).map(|i| [i * 3, i * 3 + 1, i * 3 + 2]).collect();
    let scene = Model::of(
        &Geometry { positions: slivers.collect(), triangles, attributes: Vec::new() },
        json!({}),
    )
    .scene();
    let mut settings = pixel_grid([columns, 64]);
    settings.camera.ortho = true;
    each_backend(|backend| {
        if backend.pipeline == Pipeline::Compute {
            let expected =
                (0..columns * 64).map(|pixel| (pixel % columns * (per_column + 1)) as i32);
            assert!(
                backend.ids(&scene, &settings, Aov::Triangle).into_iter().eq(expected),
                "{}",
                backend.name
            );
        }
    });
}

#[test]
fn visibility_keys_that_span_two_descriptors_leave_no_seam() {
    // At 8 bytes a pixel, 128 MiB end on row 1024.
    let size = [16384, 1040];
    let mut model = Model::of(&Geometry::rectangle([8000.0, 900.0], [8100.0, 1030.0]), json!({}));
    model.place(&Geometry::rectangle([8200.0, 1021.0], [8204.0, 1027.0]), json!({}));
    let scene = model.scene();
    each_backend(|backend| {
        if backend.pipeline == Pipeline::Compute {
            let expected =
                (0..size[0] * size[1]).map(|pixel| match (pixel % size[0], pixel / size[0]) {
                    (8000..8100, 900..1030) => 0,
                    (8200..8204, 1021..1027) => 1,
                    _ => -1,
                });
            assert!(
                backend.ids(&scene, &pixel_grid(size), Aov::Instance).into_iter().eq(expected),
                "{}",
                backend.name
            );
        }
    });
}

#[test]
fn a_primitive_that_spans_several_pages_is_drawn_and_shaded_from_each() {
    // Unshared vertices with every attribute take 180 bytes a triangle: 72 MB in all.
    let size = [800, 500];
    let cells = || (0..size[0] * size[1]).map(|i| ((i % size[0]) as f32, (i / size[0]) as f32));
    let corners = |(x, y): (f32, f32)| {
        [[x + 0.2, -y - 0.2, 0.0], [x + 0.2, -y - 1.0, 0.0], [x + 1.0, -y - 0.2, 0.0]]
    };
    let count = cells().count() * 3;
    let geometry = Geometry {
        positions: cells().flat_map(corners).collect(),
        triangles: (0..size[0] * size[1]).map(|i| [i * 3, i * 3 + 1, i * 3 + 2]).collect(),
        attributes: vec![
            ("TEXCOORD_0", cells().flat_map(|(x, y)| [x, y, x, y, x, y]).collect()),
            ("TEXCOORD_1", vec![0.0; count * 2]),
            ("NORMAL", [0.0, 0.0, 1.0].repeat(count)),
            ("COLOR_0", vec![1.0; count * 4]),
        ],
    };
    let mut model = Model::new();
    let mut texture = model.texture([1, 1], json!({}), |_, _| [255; 4]);
    texture["texCoord"] = json!(1);
    model.place(&geometry, json!({ "occlusionTexture": texture }));
    let scene = model.scene();
    each_backend(|backend| {
        let uvs = backend.floats(&scene, &pixel_grid(size), Aov::Uv);
        assert!(uvs.into_iter().eq(cells().flat_map(|(x, y)| [x, y])), "{}", backend.name);
    });
}
