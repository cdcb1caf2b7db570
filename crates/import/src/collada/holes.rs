//! Triangulates a polygon that has holes.

use anyhow::{Result, ensure};
use earcut::Earcut;
use glam::DVec3;

use crate::limits;

/// Returns triangles of indices into `points`, wound as the outline is. The outline comes first in
/// `points`, and each hole starts at one of `hole_starts`.
pub(super) fn triangulate(
    points: impl ExactSizeIterator<Item = DVec3>,
    hole_starts: &[usize],
) -> Result<Vec<[usize; 3]>> {
    let (count, limit) = (points.len(), limits::SELF_INTERSECTING_CORNERS);
    ensure!(count <= limit, "a polygon with holes has {count} corners, over the limit of {limit}");
    let mut points = Vec::from_iter(points);
    let first = points.first().copied().unwrap_or_default();
    points.iter_mut().for_each(|point| *point -= first);
    let outline = &points[..hole_starts.first().copied().unwrap_or(count)];
    let area: DVec3 = outline.windows(2).map(|pair| pair[0].cross(pair[1])).sum();
    let is_finite = points.iter().all(|point| point.as_vec3().is_finite());
    let normal = area.try_normalize().filter(|_| is_finite);
    // Without a plane there is nothing to cut the holes from, and repair sees to the outline.
    let Some(normal) = normal else {
        return Ok((2..outline.len()).map(|last| [0, last - 1, last]).collect());
    };
    let ((x, y), mut corners) = (normal.any_orthonormal_pair(), Vec::new());
    let flat = points.iter().map(|point| [point.dot(x), point.dot(y)]);
    Earcut::new().earcut(flat, hole_starts, &mut corners);
    let wind = |&[a, b, c]: &[usize; 3]| {
        let is_reversed = (points[b] - points[a]).cross(points[c] - points[a]).dot(normal) < 0.0;
        if is_reversed { [a, c, b] } else { [a, b, c] }
    };
    Ok(corners.as_chunks().0.iter().map(wind).collect())
}
