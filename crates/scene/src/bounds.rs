//! Axis-aligned bounding boxes in `f64`.

use glam::{DAffine3, DVec3};

/// An axis-aligned bounding box (AABB). The default is empty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: DVec3,
    pub max: DVec3,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY }
    }
}

impl Bounds {
    pub fn of(points: impl IntoIterator<Item = DVec3>) -> Self {
        let grow = |bounds: Self, point| bounds.union(Self { min: point, max: point });
        points.into_iter().fold(Self::default(), grow)
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The bounds of this box after a transform.
    pub fn transformed(&self, transform: &DAffine3) -> Self {
        Self::of(self.corners().map(|corner| transform.transform_point3(corner)))
    }

    /// This box, or if it is empty the cube from -1 to 1, which a camera can frame.
    pub fn or_unit_cube(self) -> Self {
        if self.is_empty() { Self { min: DVec3::NEG_ONE, max: DVec3::ONE } } else { self }
    }

    pub fn is_empty(&self) -> bool {
        self.min.cmpgt(self.max).any()
    }

    /// The centre of the box, or the origin if the box is empty.
    pub fn centre(&self) -> DVec3 {
        if self.is_empty() { DVec3::ZERO } else { self.min.midpoint(self.max) }
    }

    /// Half the diagonal; 1 for an empty box or a point, so that it is always safe to divide by.
    pub fn radius(&self) -> f64 {
        let radius = self.min.distance(self.max) / 2.0;
        if radius.is_normal() { radius } else { 1.0 }
    }

    pub fn corners(&self) -> [DVec3; 8] {
        let pick = |corner: usize, axis: usize| {
            if corner >> axis & 1 == 0 { self.min[axis] } else { self.max[axis] }
        };
        std::array::from_fn(|corner| DVec3::new(pick(corner, 0), pick(corner, 1), pick(corner, 2)))
    }
}
