//! An instance that passed frustum culling, and the LOD clusters that it selects.

use std::ops::Range;

use glam::{Mat4, Vec4};
use triptych_scene::shared::{CLASS_DOUBLE_SIDED, FLAG_MIRRORED, Tolerance, View};
use triptych_scene::{LodHierarchy, shared};

use super::packed::{PackedCluster, PackedPrimitive};
use super::{Rect, ViewContext};

/// An instance that passed frustum culling, with its transforms for this view.
pub struct VisibleInstance<'a> {
    pub index: u32,
    pub flags: u32,
    pub clip_from_object: Mat4,
    /// A bound on the pixels that the instance covers. `nearest` bounds its depth, as in a
    /// [`VisibleCluster`].
    pub rect: Rect,
    pub nearest: f32,
    /// The eye in object space. When orthographic, w is 0 and xyz points at the viewer.
    pub eye: Vec4,
    /// A bound on the rounding error of the instance's points in clip space.
    pub max_error: f32,
    pub primitive: &'a PackedPrimitive,
    /// The object-to-clip matrix of the frozen culling view, if there is one. `eye` is then that
    /// view's too.
    pub frozen: Option<Box<Mat4>>,
    pub selection: LodSelection<'a>,
}

/// An instance's candidate clusters: a range at full detail, or a cut through its LOD groups.
#[derive(Clone)]
pub enum LodSelection<'a> {
    Exact(Range<usize>),
    Cut(&'a LodHierarchy, &'a [shared::Group], Tolerance),
}

impl VisibleInstance<'_> {
    pub fn is_double_sided(&self) -> bool {
        self.flags & CLASS_DOUBLE_SIDED != 0
    }

    /// An estimate of the instance's number of clusters before cluster culling, less one.
    pub fn extra_clusters(&self) -> usize {
        match &self.selection {
            LodSelection::Exact(range) => range.len().saturating_sub(1),
            LodSelection::Cut(_, groups, _) => groups.len().saturating_sub(1),
        }
    }

    /// Orders a triangle's vertices counter-clockwise from the front. The first stays first.
    #[inline(always)]
    pub fn fix_winding<T>(&self, [a, b, c]: [T; 3]) -> [T; 3] {
        if self.flags & FLAG_MIRRORED == 0 { [a, b, c] } else { [a, c, b] }
    }

    /// Whether the eye sees only the backs of the cluster's triangles: meshoptimizer's cone test.
    #[inline(always)]
    pub fn is_backfacing(&self, cluster: &PackedCluster) -> bool {
        let view_vector = cluster.sphere.truncate() * self.eye.w - self.eye.truncate();
        view_vector.dot(cluster.cone_axis)
            > cluster.cone_cutoff * view_vector.length() + cluster.sphere.w * self.eye.w
    }
}

impl<'a> LodSelection<'a> {
    /// Selects an instance's LOD, as `shaders/cull/instances.comp` does.
    pub fn new(context: &ViewContext<'a>, index: u32, view: &View, to_clip: &Mat4) -> Self {
        let instance = &context.instances.table[index as usize];
        if view.lod_error == 0.0 || instance.group_count == 0 {
            return Self::Exact(0..instance.cluster_count as usize);
        }
        let error_scale = view.lod_error * view.pixel_right.length().min(view.pixel_down.length())
            / context.instances.max_scales[index as usize];
        let tolerance = Tolerance::new(to_clip.row(3) * error_scale);
        let levels = context.scene.geometry(context.instances.primitives[index as usize]).1.levels;
        Self::Cut(levels, levels.candidates(instance.sphere.truncate(), tolerance), tolerance)
    }

    /// The part of the LOD selection that one parallel task culls; `None` past the last part.
    pub fn part(&self, part_index: usize) -> Option<Self> {
        match *self {
            Self::Exact(Range { end, .. }) => {
                let start = part_index * BATCH;
                (start < end).then(|| Self::Exact(start..end.min(start + BATCH)))
            }
            Self::Cut(levels, groups, tolerance) => groups
                .chunks(BATCH_GROUPS)
                .nth(part_index)
                .map(|chunk| Self::Cut(levels, chunk, tolerance)),
        }
    }
}

/// The instances or clusters in one parallel task. `BATCH_GROUPS` is the same for LOD groups.
pub const BATCH: usize = 256;

pub const BATCH_GROUPS: usize = 16;
