//! The inputs of the rasterizer.

use fearless_simd::Level;
use triptych_scene::FlatScene;
use triptych_scene::shared::View;

use super::rect::Rect;
use crate::Instances;

/// The inputs for rasterizing one view of a scene.
#[derive(Clone, Copy)]
pub struct ViewContext<'a> {
    pub scene: &'a FlatScene,
    pub instances: &'a Instances,
    pub view: &'a View,
    pub frozen: Option<&'a View>,
    pub scissor: Rect,
    /// Whether to cull back-facing and occluded clusters. The picture is the same either way.
    pub culls: bool,
    /// The `MATERIAL_` flags of the materials that go through OIT.
    pub oit_flags: u32,
    pub level: Level,
}
