//! Test models with meshopt-compressed buffers.

use glam::Vec3;
use serde_json::json;

use super::GltfBuilder;

impl GltfBuilder {
    /// A square with normals and colours, and a triangle, using every meshopt compression mode.
    pub fn meshopt(extension: &str) -> Self {
        let points = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, -0.25]];
        let points = meshopt::encode_filter_exp(&points, 16, meshopt::EncodeExpMode::Separate);
        let normals = meshopt::encode_filter_oct::<i8>(&[[0.6, 0.0, -0.8, 0.0]; 4], 8);
        let colors = meshopt::encode_filter_color::<u16>(&[[0.2, 0.4, 0.6, 1.0]; 4], 12);
        let mut model = Self::with_positions(&[Vec3::ZERO]);
        (model.json["accessors"], model.json["bufferViews"]) = (json!([]), json!([]));
        model.json["extensionsRequired"] = json!([extension]);
        model.push(
            "buffers",
            json!({"byteLength": 999, "extensions": {extension: {"fallback": true}}}),
        );
        let mut add =
            |data: meshopt::Result<Vec<u8>>, (mode, filter, stride), (component, shape, count)| {
                let index = model.accessor(component, shape, count, &data.unwrap());
                let mut stream = model.json["bufferViews"][index].take();
                (stream["mode"], stream["filter"]) = (json!(mode), json!(filter));
                (stream["byteStride"], stream["count"]) = (json!(stride), json!(count));
                model.json["bufferViews"][index] = json!({
                    "buffer": 1, "byteLength": count * stride, "byteStride": stride,
                    "extensions": {extension: stream},
                });
                model.json["accessors"][index]["normalized"] = json!(filter != "NONE");
            };
        add(
            meshopt::encode_vertex_buffer(&points),
            ("ATTRIBUTES", "EXPONENTIAL", 12),
            (5126, "VEC3", 4),
        );
        add(
            meshopt::encode_vertex_buffer(&normals),
            ("ATTRIBUTES", "OCTAHEDRAL", 4),
            (5120, "VEC3", 4),
        );
        add(meshopt::encode_vertex_buffer(&colors), ("ATTRIBUTES", "COLOR", 8), (5123, "VEC4", 4));
        add(
            meshopt::encode_index_buffer(&[0, 1, 2, 2, 1, 3], 4),
            ("TRIANGLES", "NONE", 2),
            (5123, "SCALAR", 6),
        );
        add(
            meshopt::encode_index_sequence(&[3, 2, 1], 4),
            ("INDICES", "NONE", 4),
            (5125, "SCALAR", 3),
        );
        let attributes = json!({"POSITION": 0, "NORMAL": 1, "COLOR_0": 2});
        model.json["meshes"][0]["primitives"] = json!([{"attributes": attributes, "indices": 3}, {"attributes": attributes, "indices": 4}]);
        model
    }
}
