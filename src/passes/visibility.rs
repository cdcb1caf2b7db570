//! The visibility buffer that every pipeline draws into.

use glam::UVec2;

use super::blend::OitLists;
use crate::gpu::Format;
use crate::graph::{Graph, Image, Pass};
use crate::shared::{FragmentLists, OitWriter};

/// The visibility buffer that a pipeline draws into, with its OIT fragments.
pub struct VisibilityBuffer {
    /// The instance and triangle IDs of each pixel's nearest opaque surface.
    pub image: Image,
    /// The OIT fragments in front of the opaque surfaces. With `None`, blended and transmissive
    /// surfaces are drawn as opaque.
    pub fragments: Option<OitLists>,
}

impl VisibilityBuffer {
    pub fn new(graph: &mut Graph, name: &str, size: UVec2) -> Self {
        Self { image: graph.image(name, size, Format::Rg32Uint), fragments: None }
    }

    /// Declares that the pass appends to the OIT lists, if there are any.
    pub fn oit_writer(&mut self, pass: &mut Pass) -> OitWriter {
        self.fragments.as_mut().map(|fragments| fragments.oit_writer(pass)).unwrap_or_default()
    }

    pub fn read_fragments(&self, pass: &mut Pass) -> FragmentLists {
        self.fragments.as_ref().map(|fragments| fragments.read(pass)).unwrap_or_default()
    }
}
