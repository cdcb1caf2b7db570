//! Per-triangle shading setup, done once for all of a tile's pixels that see the triangle.

use glam::{Mat3A, Vec2, Vec3A, Vec4, Vec4Swizzles};
use triptych_scene::Topology;
use triptych_scene::shared::{CLASS_DOUBLE_SIDED, FLAG_MIRRORED, NONE, TOPOLOGY_FLAGS};

use super::ViewContext;
use super::tile::Run;
use crate::element::planes_of_segment;
use crate::eye_from_object;
use crate::lanes::TILE_PIXELS;

/// The set of attributes to interpolate.
#[derive(Clone, Copy, Default)]
pub struct AttributeSet {
    pub barycentrics: bool,
    pub position: bool,
    pub normal: bool,
    pub tangent: bool,
    pub color: bool,
    pub volume_scale: bool,
    pub uvs: [bool; 2],
}

/// An attribute's value at the first vertex, and the deltas from it to the second and the third.
pub type Deltas<T> = [T; 3];

fn deltas<T: Copy + std::ops::Sub<Output = T>>([a, b, c]: [T; 3]) -> Deltas<T> {
    [a, b - a, c - a]
}

/// A triangle's interpolation constants. An attribute that was not requested holds anything.
#[derive(Clone, Default)]
pub struct Triangle {
    /// The barycentric planes: `total`, `second` and `third` of `shaders/lib/barycentrics.glsl`.
    pub planes: [Vec3A; 3],
    /// The normal in scene space, flipped to the eye's side, and not normalised.
    pub normal: Deltas<Vec3A>,
    /// The tangent, in the normal's form. The bitangent is `cross(normal, tangent) * sign(w)`.
    pub tangent: Deltas<Vec4>,
    pub uvs: [Deltas<Vec2>; 2],
    /// The position in eye space.
    pub position: Deltas<Vec3A>,
    pub color: Deltas<Vec4>,
    /// The model's length of one unit of the mesh, negated if the back face is seen.
    pub volume_scale: f32,
}

/// The distinct triangles that a group's runs see.
pub struct Triangles {
    list: Vec<Triangle>,
    ids: [[u32; 2]; TILE_PIXELS],
    /// The vertex indices of each triangle of `list`.
    corners: [[u32; 3]; TILE_PIXELS],
    /// Each run's index into `list` and `ids`.
    of_run: [u16; TILE_PIXELS],
    /// A direct-mapped cache from a hash of IDs to an index in `list`. A miss only repeats a setup.
    cache: [u16; 1024],
    transforms: InstanceTransforms,
}

impl Default for Triangles {
    fn default() -> Self {
        let transforms = InstanceTransforms { instance: NONE, ..Default::default() };
        Self {
            list: Vec::new(),
            ids: [[NONE; 2]; _],
            corners: [[0; 3]; _],
            of_run: [0; _],
            cache: [0; _],
            transforms,
        }
    }
}

impl Triangles {
    pub fn set_up(&mut self, context: &ViewContext, runs: &[Run], attributes: AttributeSet) {
        let mut count = 0;
        for (&Run { ids, .. }, slot) in runs.iter().zip(&mut self.of_run) {
            let hash = ids[0].wrapping_mul(0x9e37_79b9).wrapping_add(ids[1]) as usize;
            let cached = &mut self.cache[hash % 1024];
            let is_cached = (*cached < count) & (self.ids[usize::from(*cached)] == ids);
            *cached = std::hint::select_unpredictable(is_cached, *cached, count);
            *slot = *cached;
            self.ids[usize::from(count)] = ids;
            count += u16::from(!is_cached);
        }
        if self.list.len() < count.into() {
            self.list.resize(count.into(), Triangle::default());
        }
        // The lookup has a short loop of its own, so that the processor overlaps its cache misses.
        for (corners, &ids) in self.corners.iter_mut().zip(&self.ids[..count.into()]) {
            let primitive;
            (primitive, *corners) = context.instances.corners(context.scene, ids);
            // Neighbouring pixels of a dense cloud share no cache line, so their attributes are fetched here too.
            if primitive.topology == Topology::Points {
                let vertex = corners[0] as usize;
                std::hint::black_box((
                    primitive.positions[vertex].x,
                    primitive.colors.get(vertex).map(|color| color.x),
                ));
            }
        }
        let distinct = self.ids[..count.into()].iter().zip(&self.corners);
        for (triangle, (ids, &corners)) in self.list.iter_mut().zip(distinct) {
            if self.transforms.instance != ids[0] {
                self.transforms = InstanceTransforms::new(context, ids[0]);
            }
            self.transforms.set_up(context, corners, attributes, triangle);
        }
    }

    #[inline(always)]
    pub fn of_run(&self, run: usize) -> &Triangle {
        &self.list[usize::from(self.of_run[run])]
    }
}

#[derive(Default)]
struct InstanceTransforms {
    instance: u32,
    basis: Mat3A,
    /// The instance's origin in eye space.
    origin: Vec3A,
    /// The projection from eye space to clip x, y and w.
    project: Mat3A,
    project_origin: Vec3A,
    /// Only directions matter, so the tangent and normal matrices are both scaled to about 1.
    tangent_matrix: Mat3A,
    normal_matrix: Mat3A,
    handedness: f32,
    /// The model's length of one unit of the mesh.
    scale: f32,
    double_sided: bool,
    is_triangle: bool,
}

impl InstanceTransforms {
    fn new(context: &ViewContext, index: u32) -> Self {
        let instance = &context.instances.table[index as usize];
        let (eye_from_local, clip) =
            (eye_from_object(instance, context.view), context.view.clip_from_eye);
        let handedness = if instance.flags & FLAG_MIRRORED != 0 { -1.0 } else { 1.0 };
        let scaled = |m: Mat3A| {
            m * m.x_axis.abs().max(m.y_axis.abs()).max(m.z_axis.abs()).max_element().recip()
        };
        let basis = Mat3A::from_mat4(eye_from_local);
        let tangent_matrix = scaled(basis);
        let Mat3A { x_axis: x, y_axis: y, z_axis: z } = tangent_matrix;
        let xyw = |column: Vec4| Vec3A::from(column.xyw());
        Self {
            instance: index,
            basis,
            origin: Vec3A::from_vec4(eye_from_local.w_axis),
            project: Mat3A::from_cols(xyw(clip.x_axis), xyw(clip.y_axis), xyw(clip.z_axis)),
            project_origin: xyw(clip.w_axis),
            tangent_matrix,
            // The cofactor matrix is the inverse transpose, but for the determinant.
            normal_matrix: Mat3A::from_cols(y.cross(z), z.cross(x), x.cross(y)) * handedness,
            handedness,
            scale: (basis.x_axis.length() + basis.y_axis.length() + basis.z_axis.length()) / 3.0
                * context.tables.scene_radius,
            double_sided: instance.flags & CLASS_DOUBLE_SIDED != 0,
            is_triangle: instance.flags & TOPOLOGY_FLAGS == 0,
        }
    }

    #[inline]
    fn set_up(
        &self,
        context: &ViewContext,
        corners: [u32; 3],
        attributes: AttributeSet,
        triangle: &mut Triangle,
    ) {
        let (primitive, _) =
            context.scene.geometry(context.instances.primitives[self.instance as usize]);
        let [first, to_second, to_third]: Deltas<Vec3A> =
            deltas(at_corners(&primitive.positions, corners).unwrap_or_default());
        let (a, ab, ac) =
            (self.basis * first + self.origin, self.basis * to_second, self.basis * to_third);
        triangle.position = [a, ab, ac];
        let [p, pq, pr] =
            [self.project * a + self.project_origin, self.project * ab, self.project * ac];
        triangle.planes = match self.is_triangle {
            true => [pq.cross(pr), pr.cross(p), p.cross(pq)],
            false => planes_of_segment(p, pq, context.view.size.as_vec2()),
        };

        for set in 0..2 {
            if attributes.uvs[set] {
                let uvs = at_corners(&primitive.uvs[set], corners);
                triangle.uvs[set] = deltas(uvs.unwrap_or_default());
            }
        }
        if attributes.color {
            triangle.color =
                deltas(at_corners(&primitive.colors, corners).unwrap_or([Vec4::ONE; 3]));
        }
        if !attributes.normal {
            return;
        }

        let view_direction =
            if context.view.orthographic != 0 { context.view.forward.into() } else { a };
        let normals: [Vec3A; 3] = at_corners(&primitive.normals, corners).unwrap_or_default();
        // A point or a line has no face. Its first vertex's normal stands in for one, or else the way to the eye.
        let geometric_normal = || match self.is_triangle {
            true => ab.cross(ac) * self.handedness,
            false if normals[0] == Vec3A::ZERO => -view_direction,
            false => self.normal_matrix * normals[0],
        };
        let facing_sign = if self.double_sided && geometric_normal().dot(view_direction) > 0.0 {
            -1.0
        } else {
            1.0
        };
        triangle.volume_scale = self.scale * facing_sign;
        triangle.normal = if normals == [Vec3A::ZERO; 3] {
            [geometric_normal() * facing_sign, Vec3A::ZERO, Vec3A::ZERO]
        } else {
            deltas(normals.map(|normal| self.normal_matrix * normal * facing_sign))
        };
        if attributes.tangent {
            let tangents = at_corners(&primitive.tangents, corners).unwrap_or_default();
            triangle.tangent = deltas(tangents.map(|tangent: Vec4| {
                (self.tangent_matrix * Vec3A::from_vec4(tangent))
                    .extend(tangent.w * self.handedness)
                    * facing_sign
            }));
        }
    }
}

/// An attribute's values at a triangle's vertices, or `None` if the primitive lacks it.
#[inline(always)]
pub fn at_corners<T: Copy + Into<U>, U>(values: &[T], [a, b, c]: [u32; 3]) -> Option<[U; 3]> {
    let fetch = |corner: u32| values.get(corner as usize).map(|&value| value.into());
    Some([fetch(a)?, fetch(b)?, fetch(c)?])
}
