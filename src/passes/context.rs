//! A scene and a view of it, as one frame's graph knows them.

use std::ops::Range;

use glam::UVec2;

use super::hi_z::HiZHistory;
use super::upload::GpuScene;
use crate::graph::{Buffer, Graph, Static};
use crate::shared::{BufferIndex, SceneTables, View};

/// A scene and a view of it, as one frame's graph knows them.
pub struct ViewContext<'a> {
    pub scene: &'a GpuScene,
    pub view: View,
    /// Whether back-facing clusters are cone culled. The picture is the same either way.
    pub culls_cones: bool,
    pub history: Option<&'a HiZHistory>,
    /// The view that culls and chooses levels of detail, if that is not the one that is drawn.
    pub frozen: Option<Buffer>,
    pub tables: Static<SceneTables>,
    /// The LOD groups and their members.
    pub levels: Static<(BufferIndex, BufferIndex)>,
    pub view_buffer: Buffer,
}

impl<'a> ViewContext<'a> {
    pub fn new(graph: &mut Graph, scene: &'a GpuScene, view: View, culls_cones: bool) -> Self {
        let (tables, view_buffer) =
            (graph.import_static("scene", scene.tables()), graph.upload("view", &view));
        let levels = (scene.geometry.groups.index(), scene.geometry.members.index());
        let levels = graph.import_static("levels of detail", levels);
        Self { scene, view, culls_cones, history: None, frozen: None, tables, levels, view_buffer }
    }

    /// Adds Hi-Z occlusion culling from earlier frames, and perhaps a frozen view to cull from.
    pub fn after(
        self,
        graph: &mut Graph,
        history: Option<&'a HiZHistory>,
        frozen: Option<View>,
    ) -> Self {
        Self { history, frozen: frozen.map(|view| graph.upload("frozen view", &view)), ..self }
    }

    /// The Hi-Z history, unless the view is cropped: a pyramid covers a whole picture.
    pub fn history(&self) -> Option<&'a HiZHistory> {
        self.history.filter(|_| self.scissor_size() == self.view.size)
    }

    /// The same view, cropped to these columns of the picture.
    pub fn cropped(&self, graph: &mut Graph, columns: Range<u32>) -> Self {
        let view = View {
            scissor_min: self.view.scissor_min.with_x(columns.start),
            scissor_end: self.view.scissor_end.with_x(columns.end),
            ..self.view
        };
        Self::new(graph, self.scene, view, self.culls_cones)
    }

    pub fn scissor_size(&self) -> UVec2 {
        self.view.scissor_end - self.view.scissor_min
    }
}
