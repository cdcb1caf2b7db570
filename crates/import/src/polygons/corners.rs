//! Polygon corners, and the distinct vertices that they make.

use glam::{Vec2, Vec3};

use crate::vertices;

#[derive(Clone, Copy, PartialEq)]
pub struct Corner {
    /// A valid index into [`super::Polygons::points`].
    pub point: u32,
    /// The normal, or zero where the file gives none.
    pub normal: Vec3,
    pub uv: Vec2,
    /// The colour in sRGB, from 0 to 1.
    pub color: Vec3,
    /// The OBJ smoothing group. Corners without a normal share a generated one with the others of
    /// their position and group. Group 0 is flat-shaded.
    pub smoothing_group: u32,
}

impl Corner {
    pub fn at(point: u32) -> Self {
        Self { point, normal: Vec3::ZERO, uv: Vec2::ZERO, color: Vec3::ONE, smoothing_group: 0 }
    }
}

/// The segments of a polyline.
pub fn segments(corners: &[Corner]) -> impl Iterator<Item = [Corner; 2]> {
    corners.array_windows().copied()
}

/// The welded vertices: one for each distinct polygon corner. Those that share a position form a
/// linked list, newest first.
#[derive(Default)]
pub struct Vertices {
    pub corners: Vec<Corner>,
    pub newest: Vec<u32>,
    pub older: Vec<u32>,
}

impl Vertices {
    pub const END: u32 = u32::MAX;

    pub fn of_point(&self, point: usize) -> impl Iterator<Item = u32> {
        let link = |vertex: u32| (vertex != Self::END).then_some(vertex);
        std::iter::successors(link(self.newest[point]), move |&vertex| {
            link(self.older[vertex as usize])
        })
    }

    pub fn index_of(&mut self, corner: &Corner) -> u32 {
        let point = corner.point as usize;
        let mut copies = self.of_point(point).take(vertices::MAX_COPIES_SEARCHED);
        let same = copies.find(|&vertex| self.corners[vertex as usize] == *corner);
        drop(copies);
        same.unwrap_or_else(|| {
            let vertex = self.corners.len() as u32;
            self.corners.push(*corner);
            self.older.push(std::mem::replace(&mut self.newest[point], vertex));
            vertex
        })
    }
}
