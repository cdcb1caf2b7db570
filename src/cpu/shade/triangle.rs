//! What shading needs of a triangle, worked out once for all of a tile's pixels that see it.

use glam::{Mat3A, Vec2, Vec3A, Vec4, Vec4Swizzles};

use super::ViewContext;
use super::tile::{Run, TILE_PIXELS};
use crate::cpu::eye_from_object;
use crate::shared::{CLASS_DOUBLE_SIDED, FLAG_MIRRORED, NONE};

/// Which attributes are interpolated.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    pub weights: bool,
    pub position: bool,
    pub normal: bool,
    pub tangent: bool,
    pub color: bool,
    pub uvs: [bool; 2],
}

/// A value at the first corner, and how much greater it is at the second and at the third.
pub type Slopes<T> = [T; 3];

fn slopes<T: Copy + std::ops::Sub<Output = T>>([a, b, c]: [T; 3]) -> Slopes<T> {
    [a, b - a, c - a]
}

/// An attribute that was not wanted holds anything.
#[derive(Clone, Default)]
pub struct Triangle {
    /// `total`, `second` and `third` of `shaders/lib/barycentrics.glsl`.
    pub planes: [Vec3A; 3],
    /// In scene space, on the side that the eye is on, and of any length.
    pub normal: Slopes<Vec3A>,
    /// Likewise; the bitangent is `cross(normal, tangent)` times the sign of w.
    pub tangent: Slopes<Vec4>,
    pub uvs: [Slopes<Vec2>; 2],
    /// In eye space.
    pub position: Slopes<Vec3A>,
    pub color: Slopes<Vec4>,
}

/// The triangles that some runs see, each of them once.
pub struct Triangles {
    list: Vec<Triangle>,
    ids: [[u32; 2]; TILE_PIXELS],
    /// For each run, a place in the two above.
    of_run: [u16; TILE_PIXELS],
    /// By a hash of its IDs, where a triangle may be. A wrong guess only repeats its set-up.
    guesses: [u16; 1024],
    placed: Placed,
}

impl Default for Triangles {
    fn default() -> Self {
        let placed = Placed { instance: NONE, ..Default::default() };
        Self { list: Vec::new(), ids: [[NONE; 2]; _], of_run: [0; _], guesses: [0; _], placed }
    }
}

impl Triangles {
    pub fn set_up(&mut self, context: &ViewContext, runs: &[Run], wanted: Wanted) {
        let mut count = 0;
        for (&Run { ids, .. }, place) in runs.iter().zip(&mut self.of_run) {
            let hash = ids[0].wrapping_mul(0x9e37_79b9).wrapping_add(ids[1]) as usize;
            let guess = &mut self.guesses[hash % 1024];
            let is_known = (*guess < count) & (self.ids[usize::from(*guess)] == ids);
            *guess = std::hint::select_unpredictable(is_known, *guess, count);
            *place = *guess;
            self.ids[usize::from(count)] = ids;
            count += u16::from(!is_known);
        }
        if self.list.len() < count.into() {
            self.list.resize(count.into(), Triangle::default());
        }
        // In a loop of its own, the processor fetches several triangles' vertices at once.
        for (triangle, &ids) in self.list.iter_mut().zip(&self.ids[..count.into()]) {
            if self.placed.instance != ids[0] {
                self.placed = Placed::new(context, ids[0]);
            }
            self.placed.set_up(context, ids, wanted, triangle);
        }
    }

    #[inline(always)]
    pub fn of_run(&self, run: usize) -> &Triangle {
        &self.list[usize::from(self.of_run[run])]
    }
}

/// An instance's transforms.
#[derive(Default)]
struct Placed {
    instance: u32,
    basis: Mat3A,
    /// In eye space.
    origin: Vec3A,
    /// From eye space to clip x, y and w.
    project: Mat3A,
    project_origin: Vec3A,
    /// For tangents and for normals. Only directions matter, so both are scaled to about 1.
    along: Mat3A,
    across: Mat3A,
    handedness: f32,
    double_sided: bool,
}

impl Placed {
    fn new(context: &ViewContext, index: u32) -> Self {
        let instance = &context.instances.table[index as usize];
        let (to_eye, clip) = (eye_from_object(instance, context.view), context.view.clip_from_eye);
        let handedness = if instance.flags & FLAG_MIRRORED != 0 { -1.0 } else { 1.0 };
        let scaled = |m: Mat3A| {
            m * m.x_axis.abs().max(m.y_axis.abs()).max(m.z_axis.abs()).max_element().recip()
        };
        let basis = Mat3A::from_mat4(to_eye);
        let along = scaled(basis);
        let Mat3A { x_axis: x, y_axis: y, z_axis: z } = along;
        let xyw = |column: Vec4| Vec3A::from(column.xyw());
        Self {
            instance: index,
            basis,
            origin: Vec3A::from_vec4(to_eye.w_axis),
            project: Mat3A::from_cols(xyw(clip.x_axis), xyw(clip.y_axis), xyw(clip.z_axis)),
            project_origin: xyw(clip.w_axis),
            along,
            // The cofactor matrix is the inverse transpose, but for the determinant.
            across: Mat3A::from_cols(y.cross(z), z.cross(x), x.cross(y)) * handedness,
            handedness,
            double_sided: instance.flags & CLASS_DOUBLE_SIDED != 0,
        }
    }

    #[inline]
    fn set_up(
        &self,
        context: &ViewContext,
        ids: [u32; 2],
        wanted: Wanted,
        triangle: &mut Triangle,
    ) {
        let (primitive, corners) = context.instances.corners(context.scene, ids);
        let [first, to_second, to_third]: Slopes<Vec3A> =
            slopes(at_corners(&primitive.positions, corners).unwrap_or_default());
        let (a, ab, ac) =
            (self.basis * first + self.origin, self.basis * to_second, self.basis * to_third);
        triangle.position = [a, ab, ac];
        let [p, pq, pr] =
            [self.project * a + self.project_origin, self.project * ab, self.project * ac];
        triangle.planes = [pq.cross(pr), pr.cross(p), p.cross(pq)];

        for set in 0..2 {
            if wanted.uvs[set] {
                let uvs = at_corners(&primitive.uvs[set], corners);
                triangle.uvs[set] = slopes(uvs.unwrap_or_default());
            }
        }
        if wanted.color {
            triangle.color =
                slopes(at_corners(&primitive.colors, corners).unwrap_or([Vec4::ONE; 3]));
        }
        if !wanted.normal {
            return;
        }

        let face = || ab.cross(ac) * self.handedness;
        let sight = if context.view.orthographic != 0 { context.view.forward.into() } else { a };
        let side = if self.double_sided && face().dot(sight) > 0.0 { -1.0 } else { 1.0 };
        let normals: [Vec3A; 3] = at_corners(&primitive.normals, corners).unwrap_or_default();
        triangle.normal = if normals == [Vec3A::ZERO; 3] {
            [face() * side, Vec3A::ZERO, Vec3A::ZERO]
        } else {
            slopes(normals.map(|normal| self.across * normal * side))
        };
        if wanted.tangent {
            let tangents = at_corners(&primitive.tangents, corners).unwrap_or_default();
            triangle.tangent = slopes(tangents.map(|tangent: Vec4| {
                (self.along * Vec3A::from_vec4(tangent)).extend(tangent.w * self.handedness) * side
            }));
        }
    }
}

/// `None` for an attribute that the primitive lacks.
#[inline(always)]
fn at_corners<T: Copy + Into<U>, U>(values: &[T], [a, b, c]: [u32; 3]) -> Option<[U; 3]> {
    let at = |corner: u32| values.get(corner as usize).map(|&value| value.into());
    Some([at(a)?, at(b)?, at(c)?])
}
