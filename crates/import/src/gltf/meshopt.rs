//! Buffer views compressed with meshoptimizer: `EXT_meshopt_compression` and its KHR successor.

use anyhow::{Result, anyhow, bail, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use serde::Deserialize;

pub(super) const NAMES: [&str; 2] = ["KHR_meshopt_compression", "EXT_meshopt_compression"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Stream {
    pub buffer: usize,
    #[serde(default)]
    pub byte_offset: u64,
    pub byte_length: u64,
    byte_stride: usize,
    count: usize,
    mode: Mode,
    #[serde(default)]
    filter: Filter,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Mode {
    Attributes,
    Triangles,
    Indices,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Filter {
    #[default]
    None,
    Octahedral,
    Quaternion,
    Exponential,
    Color,
}

impl Stream {
    /// Decodes a meshopt-compressed buffer view and applies its filter. The parameters are checked
    /// first, since meshoptimizer asserts on bad ones.
    pub fn decode(&self, data: &[u8]) -> Result<Vec<u8>> {
        let &Self { byte_stride: stride, count, mode, filter, .. } = self;
        // At best, a byte encodes one word of a block of 256 vertices, a triangle, or an index.
        let (is_valid_stride, max_count) = match mode {
            Mode::Attributes => {
                ((4..=256).contains(&stride) && stride % 4 == 0, data.len() * 1024 / stride.max(1))
            }
            Mode::Triangles => (matches!(stride, 2 | 4), data.len() * 3),
            Mode::Indices => (matches!(stride, 2 | 4), data.len()),
        };
        ensure!(is_valid_stride, "a byteStride of {stride} is wrong for its mode");
        ensure!(count <= max_count, "its {} bytes cannot hold a count of {count}", data.len());
        ensure!(mode != Mode::Triangles || count % 3 == 0, "{count} indices make no triangles");
        let _reservation =
            triptych_base::memory::reserve(2 * (count * stride.max(4)) as u64, "decoding it")?;
        let corrupt = |_| anyhow!("its data is damaged or truncated");
        let mut words = match (mode, stride) {
            (Mode::Attributes, _) => decode_vertices(data, count, stride / 4).map_err(corrupt)?,
            (Mode::Triangles, _) => meshopt::decode_index_buffer(data, count).map_err(corrupt)?,
            (Mode::Indices, _) => meshopt::decode_index_sequence(data, count).map_err(corrupt)?,
        };
        match (filter, stride) {
            (_, 2) => {
                return Ok(words.iter().flat_map(|&index| (index as u16).to_le_bytes()).collect());
            }
            (Filter::None, _) => {}
            (Filter::Octahedral, 4) => meshopt::decode_filter_oct::<i8>(cast_slice_mut(&mut words)),
            (Filter::Octahedral, 8) => {
                meshopt::decode_filter_oct::<i16>(cast_slice_mut(&mut words))
            }
            (Filter::Quaternion, 8) => meshopt::decode_filter_quat(cast_slice_mut(&mut words)),
            (Filter::Exponential, _) => meshopt::decode_filter_exp::<1>(cast_slice_mut(&mut words)),
            (Filter::Color, 4) => meshopt::decode_filter_color::<u8>(cast_slice_mut(&mut words)),
            (Filter::Color, 8) => meshopt::decode_filter_color::<u16>(cast_slice_mut(&mut words)),
            _ => bail!("a byteStride of {stride} is wrong for its filter"),
        }
        Ok(cast_slice(&words).to_vec())
    }
}

/// Decodes `count` meshopt-compressed vertices of `words` 32-bit words each. The `meshopt` crate's
/// safe decoder takes the stride from a type, so each stride has its own instantiation.
fn decode_vertices(data: &[u8], count: usize, words: usize) -> meshopt::Result<Vec<u32>> {
    #[derive(Clone)]
    #[repr(transparent)]
    struct Vertex<const N: usize>([u32; N]);

    impl<const N: usize> Default for Vertex<N> {
        fn default() -> Self {
            Self([0; N])
        }
    }

    fn decode<const N: usize>(data: &[u8], count: usize) -> meshopt::Result<Vec<u32>> {
        let vertices = meshopt::decode_vertex_buffer::<Vertex<N>>(data, count)?;
        Ok(Vec::from_iter(vertices.into_iter().map(|vertex| vertex.0)).into_flattened())
    }

    macro_rules! decoders {
        ($($eights:literal)*) => {
            [$([
                decode::<{ 8 * $eights + 1 }>, decode::<{ 8 * $eights + 2 }>,
                decode::<{ 8 * $eights + 3 }>, decode::<{ 8 * $eights + 4 }>,
                decode::<{ 8 * $eights + 5 }>, decode::<{ 8 * $eights + 6 }>,
                decode::<{ 8 * $eights + 7 }>, decode::<{ 8 * $eights + 8 }>,
            ]),*]
        };
    }
    decoders!(0 1 2 3 4 5 6 7).as_flattened()[words - 1](data, count)
}

#[cfg(test)]
mod tests {
    use glam::{Vec3, Vec4, vec3};
    use serde_json::json;

    use super::*;
    use crate::tests::GltfBuilder;

    #[test]
    fn each_mode_and_filter_is_decoded_under_both_names() {
        for name in NAMES {
            let scene = GltfBuilder::meshopt(name).scene();
            let primitive = &scene.primitives[0];
            assert_eq!(primitive.triangles, [[0, 1, 2], [2, 1, 3]]);
            assert_eq!(primitive.positions, [Vec3::ZERO, Vec3::X, Vec3::Y, vec3(1.0, 1.0, -0.25)]);
            assert!(primitive.normals[3].abs_diff_eq(vec3(0.6, 0.0, -0.8), 0.02));
            assert!(primitive.colors[3].abs_diff_eq(Vec4::new(0.2, 0.4, 0.6, 1.0), 0.01));
            assert_eq!(scene.primitives[1].triangles, [[2, 1, 0]]);
        }
    }

    #[test]
    fn the_widest_and_the_best_packed_vertices_are_decoded() {
        let stream = |stride: usize, count: usize| {
            let json = json!({"buffer": 0, "byteLength": 0, "byteStride": stride, "count": count, "mode": "ATTRIBUTES"});
            Stream::deserialize(json).unwrap()
        };
        let wide: [[u32; 64]; 3] = std::array::from_fn(|n| std::array::from_fn(|i| (n * i) as u32));
        let packed = meshopt::encode_vertex_buffer(&wide).unwrap();
        assert_eq!(
            stream(256, 3).decode(&packed).unwrap(),
            cast_slice::<_, u8>(wide.as_flattened())
        );
        let packed =
            meshopt::encode_vertex_buffer_level(&vec![7_u32; 1 << 18], 3, Some(1)).unwrap();
        assert_eq!(stream(4, 1 << 18).decode(&packed).unwrap(), [7, 0, 0, 0].repeat(1 << 18));
    }

    #[test]
    fn a_broken_stream_is_refused_with_its_view() {
        for (key, value, cause) in [
            ("count", json!(4_000_000_000_u64), "cannot hold a count of 4000000000"),
            ("byteStride", json!(6), "byteStride of 6 is wrong for its mode"),
            ("filter", json!("QUATERNION"), "byteStride of 12 is wrong for its filter"),
            ("byteLength", json!(20), "damaged or truncated"),
        ] {
            let mut model = GltfBuilder::meshopt(NAMES[0]);
            model.json["bufferViews"][0]["extensions"][NAMES[0]][key] = value;
            model.assert_refused("buffer view 0: KHR_meshopt_compression: ");
            model.assert_refused(cause);
        }
    }
}
