//! The stages of a frame. Each module declares its passes, and `shaders/` has a folder of the
//! same name.
//!
//! [`compute`], [`mesh`], [`rt`], [`query`] and [`vertex`] each fill a visibility buffer: for every
//! pixel of the view's scissor, an instance and a triangle of its clustered order, or `NONE`.

pub mod accel;
pub mod aov;
pub mod blend;
mod budget;
pub mod compute;
pub mod cull;
pub mod denoise;
pub mod difference;
mod hardware;
pub mod mesh;
pub mod occlusion;
pub mod overlay;
pub mod path;
pub mod query;
pub mod rt;
pub mod shade;
pub mod tonemap;
pub mod upload;
pub mod vertex;

use std::ops::Range;

use blend::OitLists;
pub use budget::{Budget, Reports};
use glam::UVec2;
use occlusion::HiZHistory;
use upload::GpuScene;

use crate::gpu::Format;
use crate::graph::{Buffer, Graph, Image, Pass, Static};
use crate::shared::{BufferIndex, FragmentLists, OitWriter, SceneTables, View};

/// The visibility buffer that a pipeline draws into, with its OIT fragments.
pub struct VisibilityBuffer {
    /// The instance and triangle IDs of each pixel's nearest opaque surface.
    pub image: Image,
    /// The OIT fragments in front of it. Without them, blended and transmissive surfaces are
    /// opaque.
    pub fragments: Option<OitLists>,
}

impl VisibilityBuffer {
    pub fn new(graph: &mut Graph, name: &str, size: UVec2) -> Self {
        Self { image: graph.image(name, size, Format::Rg32Uint), fragments: None }
    }

    /// Declares that the pass appends to the OIT lists, if there are any.
    fn oit_writer(&mut self, pass: &mut Pass) -> OitWriter {
        self.fragments.as_mut().map(|fragments| fragments.oit_writer(pass)).unwrap_or_default()
    }

    fn read_fragments(&self, pass: &mut Pass) -> FragmentLists {
        self.fragments.as_ref().map(|fragments| fragments.read(pass)).unwrap_or_default()
    }
}

/// A scene and a view of it, as one frame's graph knows them.
pub struct ViewContext<'a> {
    pub scene: &'a GpuScene,
    pub view: View,
    /// Whether back-facing clusters are cone culled. The picture is the same either way.
    pub culls_cones: bool,
    history: Option<&'a HiZHistory>,
    /// The view that culls and chooses levels of detail, if that is not the one that is drawn.
    frozen: Option<Buffer>,
    tables: Static<SceneTables>,
    /// The LOD groups and their members.
    levels: Static<(BufferIndex, BufferIndex)>,
    view_buffer: Buffer,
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
    fn history(&self) -> Option<&'a HiZHistory> {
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

    fn scissor_size(&self) -> UVec2 {
        self.view.scissor_end - self.view.scissor_min
    }
}
