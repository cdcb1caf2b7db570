//! Raster passes, and the state that their blocks declare.

use serde_json::json;
use triptych::{Aov, Pipeline, Scene};

use super::{pass, render, small};
use crate::support::{Geometry, Model, pixel_grid, with_renderer};

const VERTEX: &str = "#ifdef VERTEX
    layout(location = 0) out vec4 value;
    void main() { Vertex v = scene_vertex(gl_VertexIndex); gl_Position = v.clip; gl_PointSize = 1; value = vec4(v.position, 1); }
#endif\n";
const MESH: &str = "#ifdef MESH
    layout(local_size_x = 32) in;
    layout(triangles, max_vertices = 128, max_primitives = 128) out;
    layout(location = 0) out vec4 value[];
    void main() {
        Meshlet meshlet = scene_meshlet(gl_WorkGroupID);
        SetMeshOutputsEXT(meshlet.vertex_count, meshlet.triangle_count);
        for (uint i = gl_LocalInvocationID.x; i < meshlet.vertex_count; i += 32) {
            Vertex v = meshlet_vertex(meshlet, i);
            gl_MeshVerticesEXT[i].gl_Position = v.clip;
            value[i] = vec4(v.position, 1);
        }
        for (uint i = gl_LocalInvocationID.x; i < meshlet.triangle_count; i += 32) gl_PrimitiveTriangleIndicesEXT[i] = meshlet_triangle(meshlet, i);
    }
#endif\n";
const FRAGMENT: &str = "#ifdef FRAGMENT
    layout(location = 0) in vec4 value;
    layout(location = 0) out vec4 color;
    void main() { color = vec4(dot(value.xyz - camera.eye, camera.forward), 0, 0, 1); }
#endif\n";
const SLANG: &str = "struct Varyings { float4 clip: SV_Position; float3 point: POINT; };
    Varyings vertex_main(uint index: SV_VertexID) { Vertex v = scene_vertex(index); return { v.clip, v.position }; }
    float4 fragment_main(Varyings input): SV_Target { return float4(dot(input.point - camera.eye, camera.forward), 0, 0, 1); }";

#[test]
fn vertex_and_mesh_passes_draw_the_depths_of_the_vertex_pipeline() {
    let mut model = Model::of(&Geometry::sphere(), json!({}));
    let mesh = model.mesh(&Geometry::cube(0.5), json!({}));
    model.add("nodes", json!({ "mesh": mesh, "translation": [1, 0, 0.5], "scale": [-1, 1, 1] }));
    let (scene, mut settings) = (model.scene(), small());
    (settings.pipeline, settings.background) =
        (Pipeline::Vertex, triptych::Background::Transparent);
    let state =
        "cull = \"back\"\ndepth_test = \"greater\"\ndepth_write = true\ndepth_load = \"clear\"";
    with_renderer(&[], |renderer| {
        let depth = renderer.render_aovs(&scene, &settings, &[Aov::Depth]).unwrap().remove(0);
        for (name, first, code) in [
            ("a.glsl", "vertex", VERTEX.to_owned() + FRAGMENT),
            ("a.glsl", "mesh", MESH.to_owned() + FRAGMENT),
            ("a.slang", "vertex", SLANG.into()),
        ] {
            let found = render(
                renderer,
                &scene,
                &settings,
                [pass(name, &format!("stages = [\"{first}\", \"fragment\"]\n{state}"), &code)],
            );
            assert!(found.iter().filter(|pixel| pixel[3] == 1.0).count() > 200);
            // The AOV is of the true triangle, and the rasterizer interpolates over the snapped one.
            assert!(
                found
                    .iter()
                    .zip(depth.floats().unwrap())
                    .all(|(pixel, depth)| (pixel[0] - depth).abs() <= 2e-3 * depth),
                "{name}, {first}"
            );
        }
    });
}

/// Two squares that face the camera of `pixel_grid`, of which the far one covers the whole picture.
fn two_layers() -> Scene {
    let mut model = Model::of(&Geometry::rectangle([4.5, 4.5], [11.5, 11.5]), json!({}));
    model.place(
        &Geometry::rectangle([-99.0; 2], [99.0; 2]).transformed(|[x, y, _]| [x, y, -8.0]),
        json!({}),
    );
    model.scene()
}

#[test]
fn each_key_of_the_pipeline_state_has_its_effect() {
    let (scene, mut settings) = (two_layers(), pixel_grid([16, 16]));
    settings.dump = Some("drawn".into());
    // The near square is at a depth of 8, and the far one at 16. These are the sums at its centre, and beside it.
    let cases = [
        ("", [24.0, 16.0]),
        ("cull = \"front\"", [0.0, 0.0]),
        ("depth_test = \"greater\"\ndepth_bias = { constant = 1000.0 }", [8.0, 16.0]),
        ("depth_test = \"greater\"\ndepth_bias = { constant = -1000.0 }", [0.0, 0.0]),
        ("depth_test = \"less\"\ndepth_bias = { constant = 1000.0 }", [16.0, 0.0]),
    ];
    with_renderer(&[], |renderer| {
        let mut draw = |keys: &str| {
            let block = format!(
                "stages = [\"vertex\", \"fragment\"]\nimages.drawn = {{ format = \"rgba16f\" }}\nwrites = [\"drawn\"]\n{keys}"
            );
            render(
                renderer,
                &scene,
                &settings,
                [pass("a.glsl", &block, &(VERTEX.to_owned() + FRAGMENT))],
            )
        };
        for (keys, expected) in cases {
            let found = draw(&format!("blend = \"add\"\n{keys}"));
            assert!(
                (found[7 * 16 + 9][0] - expected[0]).abs()
                    + (found[7 * 16 + 1][0] - expected[1]).abs()
                    < 0.05,
                "{keys}: {:?}",
                found[7 * 16 + 9]
            );
        }
        assert!((draw("blend = \"max\"")[7 * 16 + 9][0] - 16.0).abs() < 0.02);
        let is_near = |pixel: &[f32; 4]| (pixel[0] - 8.0).abs() < 0.01;
        assert_eq!(draw("topology = \"points\"").iter().filter(|pixel| is_near(pixel)).count(), 4);
        let lines = draw("topology = \"lines\"");
        assert!(
            [4 * 16 + 6, 11 * 16 + 6, 6 * 16 + 4, 6 * 16 + 11]
                .iter()
                .all(|&at| is_near(&lines[at]))
                && lines[6 * 16 + 7][3] == 0.0
        );
    });
}

#[test]
fn a_pass_may_draw_vertices_of_its_own() {
    let code = "#ifdef VERTEX\nvoid main() { gl_Position = vec4(gl_VertexIndex == 1 ? -9 : 0, gl_VertexIndex == 2 ? 9 : -1, 0, 1); }\n\
        #else\nlayout(location = 0) out vec4 color;\nvoid main() { color = vec4(7); }\n#endif";
    let pass = pass("a.glsl", "stages = [\"vertex\", \"fragment\"]\nvertices = 3", code);
    with_renderer(&[], |renderer| {
        let found = render(renderer, &two_layers(), &pixel_grid([16, 16]), [pass]);
        assert!(found.iter().enumerate().all(|(at, pixel)| (pixel[0] == 7.0) == (at % 16 < 8)));
    });
}
