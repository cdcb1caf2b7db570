//! The point of a triangle that a ray has hit, or that has been picked on a light:
//! `shaders/path/hit.glsl`.

use glam::{Mat3A, Vec2, Vec3, Vec3A, Vec4};
use triptych_scene::Primitive;
use triptych_scene::shared::{FLAG_MIRRORED, Instance, Map};

use crate::lanes::{Column, TILE_PIXELS};
use crate::shade::SceneContext;
use crate::shade::hits::Hits;
use crate::shade::triangle::at_corners;

/// A triangle's vertices, and a point among them.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub instance: &'a Instance,
    primitive: &'a Primitive,
    corners: [u32; 3],
    /// The weights of the second and third corners.
    pub barycentrics: Vec2,
}

/// A triangle in scene space.
pub struct Placed {
    basis: Mat3A,
    origin: Vec3A,
    /// The first corner and the edges from it, in object space.
    local: [Vec3A; 3],
    edges: [Vec3A; 2],
    /// The unit normal out of the triangle's front.
    pub face_normal: Vec3A,
    /// How far off the triangle a ray must start, so as not to hit it again.
    pub error: f32,
}

/// Normalises `v`, or returns `fallback` if it is zero. A squared length can leave a float's range.
#[inline(always)]
pub fn normalize_or(v: Vec3A, fallback: Vec3A) -> Vec3A {
    let (squared, size) = (v.length_squared(), || v.abs().max_element());
    match squared > 1e-36 && squared < 1e36 {
        true => v / squared.sqrt(),
        false if size() > 1e-30 => (v / size()).normalize(),
        false => fallback,
    }
}

impl<'a> Point<'a> {
    #[inline(always)]
    pub fn new(context: &SceneContext<'a>, ids: [u32; 2], barycentrics: Vec2) -> Self {
        let (primitive, corners) = context.instances.corners(context.scene, ids);
        Self {
            instance: &context.instances.table[ids[0] as usize],
            primitive,
            corners,
            barycentrics,
        }
    }

    #[inline(always)]
    fn interpolate<T>(&self, [a, b, c]: [T; 3]) -> T
    where
        T: Copy
            + std::ops::Sub<Output = T>
            + std::ops::Add<Output = T>
            + std::ops::Mul<f32, Output = T>,
    {
        a + (b - a) * self.barycentrics.x + (c - a) * self.barycentrics.y
    }

    /// The vertex colour, which is white for a mesh that has none.
    #[inline(always)]
    pub fn color(&self) -> Vec4 {
        at_corners(&self.primitive.colors, self.corners)
            .map_or(Vec4::ONE, |colors| self.interpolate(colors))
    }

    #[inline(always)]
    fn uvs(&self, set: usize) -> [Vec2; 3] {
        at_corners(&self.primitive.uvs[set], self.corners).unwrap_or_default()
    }

    /// Samples a map on mip 0. Returns white where there is no map.
    #[inline]
    pub fn texel(&self, context: &SceneContext, map: &Map) -> Vec4 {
        context.texel_at(map, |set| self.interpolate(self.uvs(set)))
    }

    #[inline(always)]
    fn handedness(&self) -> f32 {
        if self.instance.flags & FLAG_MIRRORED != 0 { -1.0 } else { 1.0 }
    }

    #[inline(always)]
    pub fn placed(&self) -> Placed {
        let [x, y, z] = self.instance.rows;
        let basis = Mat3A::from_cols(Vec3A::from_vec4(x), Vec3A::from_vec4(y), Vec3A::from_vec4(z))
            .transpose();
        let origin = Vec3A::new(x.w, y.w, z.w);
        let [a, b, c]: [Vec3A; 3] =
            at_corners(&self.primitive.positions, self.corners).unwrap_or_default();
        let edges = [basis * (b - a), basis * (c - a)];
        let normal = normalize_or(edges[0].cross(edges[1]), Vec3A::Y);
        // Rounding grows with each term of the position, and with the size of the triangle (van
        // Antwerpen 2023).
        let terms = basis.abs() * a.abs() + origin.abs();
        let error =
            (normal.abs().dot(terms) + edges[0].length() + edges[1].length()) / (1 << 20) as f32;
        Placed {
            basis,
            origin,
            local: [a, b - a, c - a],
            edges,
            face_normal: normal * self.handedness(),
            error,
        }
    }

    /// Stores the attributes that `hits` asks for as its hit `index`. `ray_offsets` holds the offsets
    /// to two neighbouring rays, and `facing` is -1 if they meet the back face.
    #[inline(always)]
    pub fn store_attributes(
        &self,
        placed: &Placed,
        (wo, facing, ray_offsets): (Vec3A, f32, [Vec3A; 2]),
        hits: &mut Hits,
        index: usize,
    ) {
        let (attributes, Self { primitive, corners, .. }) = (hits.attributes, *self);
        let basis = placed.basis
            * placed.basis.x_axis.abs().max(placed.basis.y_axis.abs()).max_element().recip();
        let normal = at_corners(&primitive.normals, corners)
            .map(|normals| self.interpolate::<Vec3A>(normals));
        let normal = match normal.filter(|&normal| normal != Vec3A::ZERO) {
            // The cofactor matrix is the inverse transpose, but for the determinant.
            Some(normal) => {
                let Mat3A { x_axis: x, y_axis: y, z_axis: z } = basis;
                Mat3A::from_cols(y.cross(z), z.cross(x), x.cross(y)) * normal * self.handedness()
            }
            None => placed.face_normal,
        };
        store(&mut hits.normal, index, (normal * facing).to_array());
        if attributes.tangent {
            let tangent: Vec4 =
                self.interpolate(at_corners(&primitive.tangents, corners).unwrap_or_default());
            let tangent = (basis * Vec3A::from_vec4(tangent)).extend(tangent.w * self.handedness());
            store(&mut hits.tangent, index, (tangent * facing).to_array());
        }
        if attributes.color {
            store(&mut hits.color, index, Vec3::from(Vec3A::from_vec4(self.color())).to_array());
        }
        if attributes.uvs == [false; 2] {
            return;
        }
        // Where the neighbouring rays meet the triangle's plane, by Cramer's rule.
        let normals = [placed.edges[1].cross(wo), wo.cross(placed.edges[0])];
        let triple_product = placed.edges[0].dot(normals[0]);
        let scale = if triple_product.abs() > 1e-30 { triple_product.recip() } else { 0.0 };
        let steps = ray_offsets
            .map(|offset| Vec2::new(normals[0].dot(offset), normals[1].dot(offset)) * scale);
        for (set, footprints) in hits.footprints.iter_mut().enumerate() {
            if attributes.uvs[set] {
                let uvs @ [a, b, c] = self.uvs(set);
                let [ddx, ddy] = steps.map(|step| (b - a) * step.x + (c - a) * step.y);
                store(&mut footprints.uv, index, self.interpolate(uvs).to_array());
                store(&mut footprints.ddx, index, ddx.to_array());
                store(&mut footprints.ddy, index, ddy.to_array());
            }
        }
    }
}

impl Placed {
    #[inline(always)]
    pub fn position(&self, barycentrics: Vec2) -> Vec3A {
        let [first, second, third] = self.local;
        self.basis * (first + second * barycentrics.x + third * barycentrics.y) + self.origin
    }

    /// The barycentrics where a camera ray meets the triangle's plane. They are clamped to the
    /// triangle, since a rasterizer may name one that the pixel's centre just misses.
    #[inline(always)]
    pub fn barycentrics_along(&self, origin: Vec3A, direction: Vec3A) -> Vec2 {
        let ([ab, ac], a) = (self.edges, self.basis * self.local[0] + (self.origin - origin));
        let [total, second, third] =
            [ab.cross(ac), ac.cross(a), a.cross(ab)].map(|plane| plane.dot(direction));
        let weights =
            (Vec3A::new(total - second - third, second, third) * total.signum()).max(Vec3A::ZERO);
        let sum = weights.element_sum();
        if sum > 1e-36 { Vec2::new(weights.y, weights.z) / sum } else { Vec2::splat(1.0 / 3.0) }
    }

    /// The triangle's area in object space, over that in scene space.
    pub fn object_area_per_area(&self) -> f32 {
        let object_area = self.local[1].cross(self.local[2]);
        let area = self.face_normal.dot(self.edges[0].cross(self.edges[1])).abs();
        normalize_or(object_area, Vec3A::ZERO).dot(object_area) / area.max(1e-30)
    }
}

/// Stores the components of one hit's value.
#[inline(always)]
pub fn store<const N: usize>(columns: &mut [Column; N], index: usize, value: [f32; N]) {
    columns.iter_mut().zip(value).for_each(|(column, value)| column.0[index % TILE_PIXELS] = value);
}
