//! The triangles that eight rays have hit, or that have been picked on lights:
//! `shaders/path/hit.glsl`.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use glam::{Vec2, Vec3, Vec3A, Vec4};
use triptych_scene::Primitive;
use triptych_scene::shared::FLAG_MIRRORED;

use super::point::Point;
use crate::lanes::{LANES, Vec3x8, transposed};
use crate::math::or_zero;
use crate::shade::hits::Hits;
use crate::shade::triangle::at_corners;

/// Eight triangles in scene space, with a point in each.
pub struct PlacedTriangles<'a, S: Simd> {
    points: &'a [Point<'a>; LANES],
    /// The weights of the second and third corners.
    pub barycentrics: [f32x8<S>; 2],
    /// The rows of the instances' matrices, and their translations.
    basis: [Vec3x8<S>; 3],
    origin: Vec3x8<S>,
    /// -1 for an instance that is mirrored, and else 1.
    handedness: f32x8<S>,
    /// The first corner and the edges from it, in object space.
    local: [Vec3x8<S>; 3],
    edges: [Vec3x8<S>; 2],
    /// The unit normal out of the triangle's front.
    pub face_normal: Vec3x8<S>,
    /// How far off the triangle a ray must start, so as not to hit it again.
    pub error: f32x8<S>,
}

/// Four numbers of each point, as four vectors.
#[inline(always)]
fn gather<S: Simd>(
    simd: S,
    points: &[Point; LANES],
    value: impl Fn(&Point) -> Vec4,
) -> [f32x8<S>; 4] {
    let mut lanes = [Vec4::ZERO; LANES];
    for lane in 0..LANES {
        lanes[lane] = value(&points[lane]);
    }
    transposed(simd, &lanes)
}

/// An attribute at each triangle's three corners, or zero for a primitive that lacks it.
#[inline(always)]
fn gather_corners<S: Simd, T: Copy>(
    simd: S,
    points: &[Point; LANES],
    attribute: impl Fn(&Primitive) -> &[T],
    widen: impl Fn(T) -> Vec4,
) -> [[f32x8<S>; 4]; 3] {
    let mut corners = [[Vec4::ZERO; LANES]; 3];
    for (lane, point) in points.iter().enumerate() {
        if let Some([a, b, c]) = at_corners(attribute(point.primitive), point.corners) {
            (corners[0][lane], corners[1][lane], corners[2][lane]) = (widen(a), widen(b), widen(c));
        }
    }
    [transposed(simd, &corners[0]), transposed(simd, &corners[1]), transposed(simd, &corners[2])]
}

#[inline(always)]
fn xyz<S: Simd>([x, y, z, _]: [f32x8<S>; 4]) -> Vec3x8<S> {
    Vec3x8([x, y, z])
}

/// A matrix that is given by its rows, times a vector.
#[inline(always)]
fn times<S: Simd>(rows: &[Vec3x8<S>; 3], vector: Vec3x8<S>) -> Vec3x8<S> {
    Vec3x8([rows[0].dot(vector), rows[1].dot(vector), rows[2].dot(vector)])
}

impl<'a, S: Simd> PlacedTriangles<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, points: &'a [Point<'a>; LANES]) -> Self {
        let x = gather(simd, points, |point| point.instance.rows[0]);
        let y = gather(simd, points, |point| point.instance.rows[1]);
        let z = gather(simd, points, |point| point.instance.rows[2]);
        let [second, third, handedness, _] = gather(simd, points, |point| {
            let handedness = if point.instance.flags & FLAG_MIRRORED != 0 { -1.0 } else { 1.0 };
            point.barycentrics.extend(handedness).extend(0.0)
        });
        let (basis, origin) = ([xyz(x), xyz(y), xyz(z)], Vec3x8([x[3], y[3], z[3]]));
        let [a, b, c] = gather_corners(
            simd,
            points,
            |primitive| &primitive.positions,
            |position| position.extend(0.0),
        );
        let local = [xyz(a), xyz(b) - xyz(a), xyz(c) - xyz(a)];
        let edges = [times(&basis, local[1]), times(&basis, local[2])];
        let normal = edges[0].cross(edges[1]).normalize_or(Vec3x8::splat(simd, Vec3::Y));
        // Rounding grows with each term of the position, and with the size of the triangle (van
        // Antwerpen 2023).
        let terms =
            times(&[basis[0].abs(), basis[1].abs(), basis[2].abs()], local[0].abs()) + origin.abs();
        let error =
            (normal.abs().dot(terms) + edges[0].length() + edges[1].length()) / (1 << 20) as f32;
        let (barycentrics, face_normal) = ([second, third], normal * handedness);
        Self { points, barycentrics, basis, origin, handedness, local, edges, face_normal, error }
    }

    #[inline(always)]
    pub fn position(&self) -> Vec3x8<S> {
        let ([first, second, third], [u, v]) = (self.local, self.barycentrics);
        times(&self.basis, first + second * u + third * v) + self.origin
    }

    /// Moves the points to where camera rays meet the triangles' planes. They are clamped to the
    /// triangles, since a rasterizer may name one that the pixel's centre just misses.
    #[inline(always)]
    pub fn intersect(&mut self, origin: Vec3x8<S>, direction: Vec3x8<S>) {
        let ([ab, ac], a) =
            (self.edges, times(&self.basis, self.local[0]) + (self.origin - origin));
        let total = ab.cross(ac).dot(direction);
        let sign = f32x8::splat(total.simd, 1.0).copysign(total);
        let (second, third) =
            (ac.cross(a).dot(direction) * sign, a.cross(ab).dot(direction) * sign);
        let sum = (total.abs() - second - third).max(0.0) + second.max(0.0) + third.max(0.0);
        for (weight, area) in self.barycentrics.iter_mut().zip([second, third]) {
            *weight =
                sum.simd_gt(1e-36).select(area.max(0.0) / sum, f32x8::splat(sum.simd, 1.0 / 3.0));
        }
    }

    /// If a lane has a point or a line, puts it at `weight` along that. Its first vertex's normal stands in for a
    /// face's, or else `wo`.
    pub fn place_on_line(&mut self, lane: usize, weight: impl FnOnce() -> f32, wo: glam::Vec3A) {
        let Point { instance, primitive, corners, .. } = self.points[lane];
        if primitive.topology == triptych_scene::Topology::Triangles {
            return;
        }
        (self.barycentrics[0][lane], self.barycentrics[1][lane]) = (weight(), 0.0);
        let [x, y, z] = instance.rows.map(|row| row.truncate().as_dvec3());
        let local =
            primitive.normals.get(corners[0] as usize).copied().unwrap_or_default().as_dvec3();
        let placed =
            triptych_scene::transform::cofactors(glam::DMat3::from_cols(x, y, z).transpose())
                * local;
        let normal = (placed * f64::from(self.handedness[lane])).normalize_or(wo.as_dvec3());
        (0..3).for_each(|axis| self.face_normal.0[axis][lane] = normal[axis] as f32);
    }

    /// The triangles' areas in object space, over those in scene space.
    #[inline(always)]
    pub fn object_area_per_area(&self) -> f32x8<S> {
        let object_area = self.local[1].cross(self.local[2]);
        let area = self.face_normal.dot(self.edges[0].cross(self.edges[1])).abs();
        object_area.normalize_or(Vec3x8::zero(area.simd)).dot(object_area) / area.max(1e-30)
    }

    #[inline(always)]
    fn interpolate(&self, [mut a, b, c]: [[f32x8<S>; 4]; 3]) -> [f32x8<S>; 4] {
        for (index, a) in a.iter_mut().enumerate() {
            *a = *a
                + (b[index] - *a) * self.barycentrics[0]
                + (c[index] - *a) * self.barycentrics[1];
        }
        a
    }

    /// Stores the attributes that `hits` asks for, from its hit `index`. `ray_offsets` holds the
    /// offsets to two neighbouring rays, and `facing` is -1 where they meet the back face.
    #[inline(always)]
    pub fn store_attributes(
        &self,
        (wo, facing, ray_offsets): (Vec3x8<S>, f32x8<S>, [Vec3x8<S>; 2]),
        hits: &mut Hits,
        index: usize,
    ) {
        let (simd, attributes, points, [x, y, z]) =
            (facing.simd, hits.attributes, self.points, self.basis);
        let scale = x
            .abs()
            .max_component()
            .max(y.abs().max_component())
            .max(z.abs().max_component())
            .recip();
        let basis @ [x, y, z] = [x * scale, y * scale, z * scale];
        let normal = xyz(self.interpolate(gather_corners(
            simd,
            points,
            |primitive| &primitive.normals,
            |normal| normal.extend(0.0),
        )));
        // The cofactor matrix is the inverse transpose, but for the determinant.
        let placed = times(&[y.cross(z), z.cross(x), x.cross(y)], normal) * self.handedness;
        let has_normal = normal.abs().max_component().simd_gt(0.0);
        (Vec3x8::select(has_normal, placed, self.face_normal) * facing)
            .store(&mut hits.normal, index);
        if attributes.tangent {
            let tangent = self.interpolate(gather_corners(
                simd,
                points,
                |primitive| &primitive.tangents,
                |tangent| tangent,
            ));
            (times(&basis, xyz(tangent)) * facing).store(&mut hits.tangent, index);
            hits.tangent[3].store(index, tangent[3] * self.handedness * facing);
        }
        if attributes.color {
            let mut colors = [Vec3A::ZERO; LANES];
            for (lane, color) in colors.iter_mut().enumerate() {
                let barycentrics =
                    Vec2::new(self.barycentrics[0][lane], self.barycentrics[1][lane]);
                *color = Vec3A::from_vec4(Point { barycentrics, ..points[lane] }.color());
            }
            Vec3x8::from_lanes(simd, colors).store(&mut hits.color, index);
        }
        if attributes.uvs == [false; 2] {
            return;
        }
        // Where the neighbouring rays meet the triangle's plane, by Cramer's rule.
        let normals = [self.edges[1].cross(wo), wo.cross(self.edges[0])];
        let triple_product = self.edges[0].dot(normals[0]);
        let scale = or_zero(triple_product.abs().simd_gt(1e-30), triple_product.recip());
        for (set, footprints) in hits.footprints.iter_mut().enumerate() {
            if !attributes.uvs[set] {
                continue;
            }
            let uvs @ [a, b, c] = gather_corners(
                simd,
                points,
                |primitive| &primitive.uvs[set],
                |uv| uv.extend(0.0).extend(0.0),
            );
            let [u, v, ..] = self.interpolate(uvs);
            footprints.uv[0].store(index, u);
            footprints.uv[1].store(index, v);
            for (columns, offset) in
                [(&mut footprints.ddx, ray_offsets[0]), (&mut footprints.ddy, ray_offsets[1])]
            {
                let (second, third) =
                    (normals[0].dot(offset) * scale, normals[1].dot(offset) * scale);
                columns[0].store(index, (b[0] - a[0]) * second + (c[0] - a[0]) * third);
                columns[1].store(index, (b[1] - a[1]) * second + (c[1] - a[1]) * third);
            }
        }
    }
}
