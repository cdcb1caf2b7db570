//! The inputs of shading.

use fearless_simd::Level;
use triptych_scene::FlatScene;
use triptych_scene::shared::{LayerTable, Material, View};

use super::tables::ShadingTables;
use crate::{Instances, VisibilityBuffer};

/// A scene, with the tables that have been derived from it.
#[derive(Clone, Copy)]
pub struct SceneContext<'a> {
    pub scene: &'a FlatScene,
    pub instances: &'a Instances,
    pub tables: &'a ShadingTables,
    /// The instruction set, which changes nothing but the speed.
    pub level: Level,
}

/// The inputs for shading one view: a scene and its visibility buffer.
#[derive(Clone, Copy)]
pub struct ViewContext<'a> {
    pub of_scene: SceneContext<'a>,
    pub view: &'a View,
    pub vis_buffer: &'a VisibilityBuffer,
    pub anisotropy: f32,
}

impl<'a> std::ops::Deref for ViewContext<'a> {
    type Target = SceneContext<'a>;

    fn deref(&self) -> &Self::Target {
        &self.of_scene
    }
}

impl<'a> SceneContext<'a> {
    pub(crate) fn material(&self, index: u32) -> &'a Material {
        &self.tables.materials[index as usize]
    }

    /// A material's layers, unless it has none that change how it looks.
    pub(crate) fn layers(&self, material: u32) -> Option<&'a LayerTable> {
        self.tables.layers[material as usize].as_deref()
    }
}
