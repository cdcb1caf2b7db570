//! The interface between a session and whatever renders its frames.

use anyhow::Result;
use triptych_picture::{Aov, Picture};
use triptych_scene::{FlatScene, Revision, Topology};

use super::dump::Dump;
use super::schedule::Sample;
use super::{RenderPlan, Sky};
use crate::graph::PassTime;
use crate::passes::history::{Fade, Link, Previous, Temporal};
use crate::shared::View;

/// The name of the pass group from the first culling pass to the finished visibility buffer.
pub const VISIBILITY: &str = "visibility";

/// The name of the pass group that makes colour of the visibility buffer.
pub const SHADING: &str = "shading";

/// A processor that renders frames: a Vulkan device, or the CPU. It keeps its own representation of
/// the last scene, and the samples that it has accumulated.
pub trait Backend {
    /// Loads an environment map ahead of its use.
    fn load_environment(&mut self, sky: &Sky) -> Result<()>;

    /// Updates the backend's representation of the scene, redoing only what has changed, and makes
    /// sure that there is memory to deliver these AOVs.
    fn sync(&mut self, scene: &FlatScene, plan: &RenderPlan, aovs: &[Aov]) -> Result<()>;

    /// The most pixels that one frame should render; a larger picture is split into bands of rows.
    /// A window gives the pixels that it has time for, and gets no fewer than are worth a frame.
    fn max_band_pixels(&self, plan: &RenderPlan, affordable: Option<u32>) -> u32;

    /// Whether the backend still has the images of this frame that the plan's temporal effects need.
    fn has_history(&self, plan: &RenderPlan, frame: Revision) -> bool;

    /// Renders a frame. Returns `None` if a buffer, such as that of the OIT fragments, has
    /// overflowed: it has then been enlarged, and accumulation must restart.
    fn render(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        frame: &Frame,
    ) -> Result<Option<FrameReport>>;

    /// The image of the last [`Delivery::Display`], unless that is in device memory.
    #[cfg(feature = "viewer")]
    fn displayed(&self) -> Option<Picture>;

    /// Frees the backend's representation of the scene.
    fn release_scene(&mut self);
}

/// A request to a backend for one frame: the sample to accumulate, and the results to deliver.
#[derive(Clone)]
pub struct Frame<'a> {
    /// The jittered view, scissored to the band of rows that the frame renders.
    pub view: View,
    /// The sample to accumulate. `None` leaves the accumulated colour as it is.
    pub sample: Option<Sample>,
    pub color: Color,
    /// The picture before, if the frame delivers motion vectors.
    pub picture_before: Option<Previous>,
    /// What users' passes need, if they run in this frame.
    pub passes: Option<PassRequest>,
    pub delivery: Delivery<'a>,
    /// Whether [`FrameReport::drawn`] is wanted, which may take passes of its own.
    pub counts_drawn: bool,
    pub pacing: Pacing,
}

/// What a backend waits for before it returns from a frame. It reports an overflow in any frame that it has waited for.
#[derive(Clone, Copy, PartialEq)]
pub enum Pacing {
    /// The frame itself, and all before it.
    Blocking,
    /// The presented frame before this one, whose times the report then has.
    Presented,
    /// Nothing, unless too much is in flight.
    Queued,
}

#[derive(Clone)]
pub struct PassRequest {
    /// The view of the whole picture, as AOVs see it.
    pub view: View,
    pub link: Link,
    /// The picture before, if a pass reads motion vectors.
    pub previous: Option<Previous>,
}

/// Where a frame's colour comes from.
#[derive(Clone, Default)]
pub enum Color {
    /// The mean of the samples so far.
    #[default]
    Accumulated,
    /// The temporal effects, which blend this frame with those before.
    Temporal(Box<Temporal>),
    /// What TAA made of an earlier frame.
    Resolved(Revision),
    Faded(Fade),
}

/// What becomes of a frame's results.
#[derive(Clone, Copy, PartialEq)]
pub enum Delivery<'a> {
    Nothing,
    /// The colour is tone-mapped into an image that stays with the backend.
    Display,
    /// These AOVs are returned. For all but colour, the frame treats every surface as opaque.
    Pictures(&'a [Aov]),
}

/// What a backend returns for a frame: its AOV pictures, pass times and cull statistics.
#[derive(Default)]
pub struct FrameReport {
    pub pictures: Vec<Picture>,
    /// The time of each pass; empty on a device without timestamp queries.
    pub times: Vec<PassTime>,
    /// The number of pixels that the frame rendered in those times.
    #[cfg_attr(
        not(feature = "viewer"),
        expect(dead_code, reason = "only a window paces its frames")
    )]
    pub pixels: u32,
    /// The amount of geometry that survived culling, or `None` if it was not counted.
    pub drawn: Option<Counts>,
    /// The names of the render graph's images, and the one that the plan has asked for if it is among them.
    pub images: Vec<String>,
    pub dump: Option<Dump>,
}

/// An amount of geometry: that of a scene, or what culling leaves of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// The number of instances.
    pub instances: u64,
    /// The number of clusters (meshlets), summed over the instances.
    pub clusters: u64,
    /// The number of triangles, summed over the instances' clusters.
    pub triangles: u64,
}

impl<'a> Frame<'a> {
    /// A frame that adds no sample, and delivers nothing.
    pub fn of(view: View) -> Self {
        Self {
            view,
            sample: None,
            color: Color::Accumulated,
            picture_before: None,
            passes: None,
            delivery: Delivery::Nothing,
            counts_drawn: false,
            pacing: Pacing::Blocking,
        }
    }

    /// The number of pixels in the frame's band.
    pub fn pixels(&self) -> u32 {
        (self.view.scissor_end - self.view.scissor_min).element_product()
    }

    pub fn temporal(&self) -> Option<&Temporal> {
        if let Color::Temporal(temporal) = &self.color { Some(temporal) } else { None }
    }

    /// Whether the frame needs a visibility buffer.
    pub fn draws(&self) -> bool {
        self.sample.is_some()
            || self.temporal().is_some()
            || self.aovs().iter().any(|&aov| aov != Aov::Color)
    }

    /// The view that the frame draws Gaussian splats from, if it does: once for a picture, at the pixels' centres.
    pub fn splat_view(&self, plan: &RenderPlan) -> Option<View> {
        let has_aovs = self.aovs().iter().any(|&aov| aov != Aov::Color);
        (plan.has_splats && self.delivery != Delivery::Nothing)
            .then(|| if has_aovs { self.view } else { plan.view(&plan.pose, plan.aov_offset) })
    }

    pub fn delivers_color(&self) -> bool {
        self.delivery == Delivery::Display || self.aovs().contains(&Aov::Color)
    }

    /// The AOVs that the frame returns.
    pub fn aovs(&self) -> &'a [Aov] {
        if let Delivery::Pictures(aovs) = self.delivery { aovs } else { &[] }
    }
}

impl Counts {
    /// Counts a scene's visible geometry at full detail.
    pub(crate) fn of(scene: &FlatScene) -> Self {
        let clustered = scene.models().iter().flat_map(|model| model.clustered());
        let clusters: Vec<_> =
            clustered.map(|primitive| primitive.clusters().count() as u64).collect();
        scene.instances().fold(Self::default(), |sum, instance| Self {
            instances: sum.instances + 1,
            clusters: sum.clusters + clusters[instance.primitive_index.0],
            triangles: sum.triangles + instance.primitive.count(Topology::Triangles) as u64,
        })
    }
}
