//! Triangle meshes from grids of points: surfaces of revolution, sweeps and parametric surfaces.

use std::f32::consts::TAU;

use glam::{Affine3A, Vec2, Vec3};

#[derive(Clone, Default)]
pub struct Geometry {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    /// Lightmap UVs, which cover the unit square at most once. They are empty unless `uvs` repeat.
    pub lightmap_uvs: Vec<Vec2>,
    pub triangles: Vec<[u16; 3]>,
}

impl Geometry {
    /// A mesh through rows of points. Seen from the front, rows run from top to bottom and their
    /// points from left to right. u is uniform along a row, and v is arc length down the first
    /// column.
    pub fn grid(rows: &[Vec<Vec3>]) -> Self {
        let (width, height) = (rows[0].len(), rows.len());
        assert!(width * height < usize::from(u16::MAX), "indices have 16 bits");
        let lengths = lengths(&rows.iter().map(|row| row[0]).collect::<Vec<_>>());
        let mut grid = Self::default();
        for (y, row) in rows.iter().enumerate() {
            // A row that is one point, as at a pole, borrows its neighbour's direction.
            let is_point = row[0].distance(row[width / 2]) < 1e-5;
            let ring = if is_point { &rows[if y == 0 { 1 } else { y - 1 }] } else { row };
            for (x, &point) in row.iter().enumerate() {
                let down = tangent(|y| rows[y][x], y, height);
                grid.positions.push(point);
                grid.normals.push(down.cross(tangent(|x| ring[x], x, width)).normalize());
                let u = x as f32 / (width - 1) as f32;
                grid.uvs.push(Vec2::new(u, lengths[y] / lengths[height - 1]));
            }
        }
        for corner in (0..width * (height - 1)).filter(|corner| corner % width != width - 1) {
            let [a, b, c, d] = [corner, corner + width, corner + width + 1, corner + 1];
            for triangle in [[a, b, c], [a, c, d]] {
                let [p, q, r] = triangle.map(|index| grid.positions[index]);
                if p.distance(q).min(q.distance(r)).min(r.distance(p)) > 1e-5 {
                    grid.triangles.push(triangle.map(|index| index as u16));
                }
            }
        }
        grid
    }

    /// Tessellates a parametric surface over the unit square, with this many cells across and down.
    pub fn surface(across: usize, down: usize, point: impl Fn(f32, f32) -> Vec3) -> Self {
        let row = |v| steps(across).map(|u| point(u, v)).collect();
        Self::grid(&steps(down).map(row).collect::<Vec<_>>())
    }

    /// Revolves a profile of (radius, height), given from the top down, about Y. The seam is at -Z.
    pub fn lathe(profile: &[Vec2], sides: usize) -> Self {
        Self::carved(profile, sides, |_, _| 1.0)
    }

    /// A lathe whose radius is multiplied by `relief` of the angle and the height.
    pub fn carved(profile: &[Vec2], sides: usize, relief: impl Fn(f32, f32) -> f32) -> Self {
        let point = |p: &Vec2, angle: f32| around(angle) * p.x * relief(angle, p.y) + Vec3::Y * p.y;
        let ring = |p| steps(sides).map(|u| point(p, (u - 0.5) * TAU)).collect();
        Self::grid(&profile.iter().map(ring).collect::<Vec<_>>())
    }

    /// Runs a moulding of (offset outwards, height) along a level path that turns anticlockwise.
    pub fn sweep(profile: &[Vec2], path: &[Vec3]) -> Self {
        let point = |p: &Vec2, x: usize| {
            let outwards = tangent(|x| path[x], x, path.len()).cross(Vec3::Y);
            path[x] + outwards * p.x + Vec3::Y * p.y
        };
        let row = |p| (0..path.len()).map(|x| point(p, x)).collect();
        Self::grid(&profile.iter().map(row).collect::<Vec<_>>())
    }

    /// A tube around a curve over 0..1, which must never head along Z.
    pub fn tube(
        [sides, rings]: [usize; 2],
        curve: impl Fn(f32) -> Vec3,
        radius: impl Fn(f32) -> f32,
    ) -> Self {
        Self::surface(sides, rings, |u, v| {
            let tangent = (curve(v + 1e-3) - curve(v - 1e-3)).normalize();
            let side = Vec3::Z.cross(tangent).normalize();
            let (sin, cos) = (u * TAU).sin_cos();
            curve(v) + (side * sin + tangent.cross(side) * cos) * radius(v)
        })
    }

    pub fn sphere(sides: usize) -> Self {
        let point = |v: f32| Vec2::new((v * TAU / 2.0).sin(), (v * TAU / 2.0).cos());
        Self::lathe(&steps(sides / 2).map(point).collect::<Vec<_>>(), sides)
    }

    /// A square from -1 to 1 in x and y, facing +Z.
    pub fn square() -> Self {
        let uvs = vec![Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
        Self {
            positions: uvs.iter().map(|uv| (uv * 2.0 - 1.0).extend(0.0)).collect(),
            normals: vec![Vec3::Z; 4],
            triangles: vec![[0, 1, 2], [0, 2, 3]],
            lightmap_uvs: Vec::new(),
            uvs,
        }
    }

    /// Tiles the textures, and keeps the untiled UVs as the lightmap UVs.
    pub fn repeat(mut self, across: f32, down: f32) -> Self {
        self.lightmap_uvs = self.uvs.clone();
        self.uvs.iter_mut().for_each(|uv| *uv *= Vec2::new(across, down));
        self
    }

    /// Projects UVs through `plane`: textures repeat every `period`, and lightmap UVs fit the
    /// shape.
    pub fn project(mut self, plane: impl Fn(Vec3) -> Vec2, period: f32) -> Self {
        let flat: Vec<Vec2> = self.positions.iter().map(|&p| plane(p)).collect();
        let min = flat.iter().fold(Vec2::MAX, |min, &p| min.min(p));
        let max = flat.iter().fold(Vec2::MIN, |max, &p| max.max(p));
        self.uvs = flat.iter().map(|&p| p / period).collect();
        self.lightmap_uvs = flat.iter().map(|&p| (p - min) / (max - min)).collect();
        self
    }

    /// Adds another mesh, moved rigidly.
    pub fn join(mut self, other: &Self, transform: Affine3A) -> Self {
        let base = self.positions.len() as u16;
        self.positions.extend(other.positions.iter().map(|&p| transform.transform_point3(p)));
        self.normals.extend(other.normals.iter().map(|&n| transform.transform_vector3(n)));
        self.uvs.extend(&other.uvs);
        self.triangles.extend(other.triangles.iter().map(|t| t.map(|index| base + index)));
        self
    }
}

/// Values from 0 to 1, both included, in `count` steps.
pub fn steps(count: usize) -> impl DoubleEndedIterator<Item = f32> + Clone {
    (0..=count).map(move |index| index as f32 / count as f32)
}

/// The horizontal direction at an angle from +Z towards +X.
pub fn around(angle: f32) -> Vec3 {
    Vec3::new(angle.sin(), 0.0, angle.cos())
}

/// A polyline with each corner cut, up to `radius` back, by a parabola of `count` steps. With an
/// infinite radius this is the quadratic B-spline of the points.
pub fn rounded(points: &[[f32; 2]], radius: f32, count: usize) -> Vec<Vec2> {
    let mut line = vec![Vec2::from(points[0])];
    for corner in points.array_windows::<3>() {
        let [before, at, after] = corner.map(Vec2::from);
        let [from, to] = [before, after].map(|p| at + (0.5 * (p - at)).clamp_length_max(radius));
        line.extend(steps(count).map(|t| from.lerp(at, t).lerp(at.lerp(to, t), t)));
    }
    line.push(points[points.len() - 1].into());
    line.dedup_by(|a, b| a.distance(*b) < 1e-4);
    line
}

/// A level rectangle with round corners, as a closed path for [`Geometry::sweep`].
pub fn outline(half: Vec2, radius: f32, count: usize) -> Vec<Vec3> {
    let Vec2 { x, y: z } = half;
    let corners = [[0.0, -z], [-x, -z], [-x, z], [x, z], [x, -z], [0.0, -z]];
    rounded(&corners, radius, count).iter().map(|p| Vec3::new(p.x, 0.0, p.y)).collect()
}

/// Resamples a path into `count` steps of equal arc length.
pub fn resample(path: &[Vec3], count: usize) -> Vec<Vec3> {
    let lengths = lengths(path);
    let point = |t: f32| {
        let length = t * lengths[path.len() - 1];
        let end = lengths.partition_point(|&l| l < length).clamp(1, path.len() - 1);
        path[end - 1]
            .lerp(path[end], (length - lengths[end - 1]) / (lengths[end] - lengths[end - 1]))
    };
    steps(count).map(point).collect()
}

/// The distance along a polyline to each of its points.
pub fn lengths(line: &[Vec3]) -> Vec<f32> {
    let mut lengths = vec![0.0];
    for [a, b] in line.array_windows() {
        lengths.push(lengths[lengths.len() - 1] + a.distance(*b));
    }
    lengths
}

/// The direction of a polyline, open or closed. Long edges outweigh short ones, so a flat face
/// stays flat up to its bevel.
fn tangent(point: impl Fn(usize) -> Vec3, index: usize, count: usize) -> Vec3 {
    let at_an_end = index == 0 || index == count - 1;
    let (before, after) = if at_an_end && point(0).distance(point(count - 1)) < 1e-4 {
        (count - 2, 1)
    } else {
        (index.saturating_sub(1), (index + 1).min(count - 1))
    };
    (point(after) - point(before)).normalize()
}
