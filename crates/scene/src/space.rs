//! Scene space: world space, moved and scaled so that the scene fits in the unit sphere.

use glam::{DAffine3, DVec3, Vec4};

use super::Bounds;

/// The largest ratio of the scene's radius to that of its snapped bounding sphere. Snapping moves
/// the centre by at most √3 / 8 of the latter, and the two fractions add up to less than 1.
const MAX_SNAPPED_FILL: f64 = 0.78;

/// The sphere in world space that is the unit sphere of scene space. All that is rounded to `f32`
/// is in scene space, so a model far from the origin, or of any size, keeps its precision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SceneSpace {
    pub centre: DVec3,
    pub radius: f64,
}

impl SceneSpace {
    /// The scene space whose unit sphere is the bounding sphere of a box.
    pub fn around(bounds: &Bounds) -> Self {
        Self { centre: bounds.centre(), radius: bounds.radius() }
    }

    /// A scene space around a box, snapped so that most small changes of the box leave it as it is:
    /// its radius is a power of two, and its centre lies on a grid.
    pub fn snapped_around(bounds: &Bounds) -> Self {
        let radius = (bounds.radius() / MAX_SNAPPED_FILL).log2().ceil().exp2();
        let cell = radius / 4.0;
        Self { centre: (bounds.centre() / cell).round() * cell, radius }
    }

    pub fn point(&self, world: DVec3) -> DVec3 {
        (world - self.centre) / self.radius
    }

    /// The rows of the object-to-scene-space matrix, recentred in `f64` before rounding to `f32`.
    pub fn rows_of(&self, object_to_world: &DAffine3) -> [Vec4; 3] {
        let (basis, origin) = (object_to_world.matrix3, object_to_world.translation - self.centre);
        std::array::from_fn(|row| (basis.row(row).extend(origin[row]) / self.radius).as_vec4())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapped_space_holds_its_box_and_seldom_changes_as_the_box_grows() {
        let spaces = (0..1000).map(|step| {
            let min = DVec3::new(1e6 + 0.3, -7.1, 2.9);
            let bounds = Bounds { min, max: min + 1.003_f64.powi(step) };
            let space = SceneSpace::snapped_around(&bounds);
            assert!(bounds.corners().iter().all(|&corner| space.point(corner).length() < 1.0));
            assert!(space.radius < 2.6 * bounds.radius());
            space
        });
        let mut spaces: Vec<_> = spaces.collect();
        spaces.dedup();
        assert!(spaces.len() < 25, "{}", spaces.len());
    }
}
