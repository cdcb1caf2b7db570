//! The inputs of shading.

use fearless_simd::Level;
use triptych_scene::shared::View;
use triptych_scene::{Backdrop, FlatScene};

use super::sky::Sky;
use super::tables::ShadingTables;
use crate::{Instances, VisibilityBuffer};

/// The inputs for shading one view: a scene and its visibility buffer.
pub struct ViewContext<'a> {
    pub scene: &'a FlatScene,
    pub instances: &'a Instances,
    pub tables: &'a ShadingTables,
    pub view: &'a View,
    pub vis_buffer: &'a VisibilityBuffer,
    pub anisotropy: f32,
    /// The instruction set, which changes nothing but the speed.
    pub level: Level,
}

pub struct Lighting<'a> {
    pub sky: &'a Sky,
    /// Whether the environment map's up axis is +Z, not +Y.
    pub z_up: bool,
    pub backdrop: Backdrop,
}
