//! Primitive assembly: from a list of vertex indices to triangles, lines or points.

use ::gltf::json::mesh::Mode;
use triptych_scene::Topology;

pub(super) fn topology(mode: Mode) -> Topology {
    match mode {
        Mode::Points => Topology::Points,
        Mode::Lines | Mode::LineLoop | Mode::LineStrip => Topology::Lines,
        Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan => Topology::Triangles,
    }
}

/// The number of triangles, lines or points that `corners` indices make.
pub(super) fn count(mode: Mode, corners: usize) -> usize {
    match mode {
        Mode::LineLoop if corners < 2 => 0,
        Mode::Points | Mode::LineLoop => corners,
        Mode::Lines => corners / 2,
        Mode::LineStrip => corners.saturating_sub(1),
        Mode::Triangles => corners / 3,
        Mode::TriangleStrip | Mode::TriangleFan => corners.saturating_sub(2),
    }
}

/// Assembles them as [`Topology`] stores them, in the vertex order that the specification gives for each mode.
pub(super) fn assemble(mode: Mode, v: Vec<u32>) -> Vec<[u32; 3]> {
    let (numbers, line) = (0..count(mode, v.len()), |a: usize, b: usize| [v[a], v[b], v[b]]);
    match mode {
        Mode::Points => numbers.map(|i| [v[i]; 3]).collect(),
        Mode::Lines => numbers.map(|i| line(2 * i, 2 * i + 1)).collect(),
        Mode::LineLoop | Mode::LineStrip => numbers.map(|i| line(i, (i + 1) % v.len())).collect(),
        Mode::Triangles => v.as_chunks().0.to_vec(),
        Mode::TriangleStrip => {
            numbers.map(|i| [v[i], v[i + 1 + i % 2], v[i + 2 - i % 2]]).collect()
        }
        Mode::TriangleFan => numbers.map(|i| [v[i + 1], v[i + 2], v[0]]).collect(),
    }
}
