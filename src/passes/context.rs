//! A scene and a view of it, as one frame's graph knows them.

use std::ops::Range;

use glam::UVec2;

use super::hi_z::HiZ;
use super::upload::GpuScene;
use crate::graph::{Buffer, Graph, Static};
use crate::shared::{BufferIndex, SceneTables, View};

/// The scene, the camera and the culling state that a frame's passes share.
pub struct ViewContext<'a> {
    pub scene: &'a GpuScene,
    pub view: View,
    /// Whether back-facing clusters are cone culled. The picture is the same either way.
    pub culls_cones: bool,
    /// The maximum number of taps in anisotropic texture filtering.
    pub anisotropy: f32,
    hi_z: Option<&'a HiZ>,
    /// The frozen view to cull and select LODs from; `None` uses the view that is drawn.
    pub(super) frozen: Option<Buffer>,
    pub(super) tables: Static<SceneTables>,
    /// The descriptor indices of the tables of LOD groups and of their member clusters.
    pub(super) levels: Static<(BufferIndex, BufferIndex)>,
    pub(super) view_buffer: Buffer,
}

impl<'a> ViewContext<'a> {
    pub fn new(
        graph: &mut Graph,
        scene: &'a GpuScene,
        view: View,
        culls_cones: bool,
        anisotropy: f32,
    ) -> Self {
        let (tables, view_buffer) =
            (graph.import_static("scene", scene.tables()), graph.upload("view", &view));
        let levels = (scene.geometry.groups.index(), scene.geometry.members.index());
        let levels = graph.import_static("levels of detail", levels);
        Self {
            scene,
            view,
            culls_cones,
            anisotropy,
            hi_z: None,
            frozen: None,
            tables,
            levels,
            view_buffer,
        }
    }

    /// Adds occlusion culling against `hi_z`, if given. With a `frozen` view, culling and LOD
    /// selection use that instead of the view that is drawn.
    pub fn with_history(
        self,
        graph: &mut Graph,
        hi_z: Option<&'a HiZ>,
        frozen: Option<View>,
    ) -> Self {
        Self { hi_z, frozen: frozen.map(|view| graph.upload("frozen view", &view)), ..self }
    }

    /// The Hi-Z pyramids; `None` if there are none, or the scissor is not their whole picture.
    pub(super) fn hi_z(&self) -> Option<&'a HiZ> {
        self.hi_z.filter(|hi_z| self.scissor_size() == hi_z.picture_size)
    }

    /// A copy of the context whose view is cropped to a range of the picture's columns.
    pub fn cropped(&self, graph: &mut Graph, columns: Range<u32>) -> Self {
        let view = View {
            scissor_min: self.view.scissor_min.with_x(columns.start),
            scissor_end: self.view.scissor_end.with_x(columns.end),
            ..self.view
        };
        Self::new(graph, self.scene, view, self.culls_cones, self.anisotropy)
    }

    /// A copy of the context that culls from its own view, by the frustum, and by cones only if `culls_back_faces`.
    pub(super) fn without_occlusion(&self, graph: &mut Graph, culls_back_faces: bool) -> Self {
        Self::new(
            graph,
            self.scene,
            self.view,
            self.culls_cones && culls_back_faces,
            self.anisotropy,
        )
    }

    /// The view with its scissor cut into bands of at most this many rows, from the top.
    pub(super) fn bands(&self, rows: u32) -> impl Iterator<Item = View> {
        let View { scissor_min, scissor_end, .. } = self.view;
        (scissor_min.y..scissor_end.y).step_by(rows as usize).map(move |top| View {
            scissor_min: scissor_min.with_y(top),
            scissor_end: scissor_end.with_y(scissor_end.y.min(top + rows)),
            ..self.view
        })
    }

    pub(super) fn scissor_size(&self) -> UVec2 {
        self.view.scissor_end - self.view.scissor_min
    }
}
