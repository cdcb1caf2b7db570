//! What is selected in the scene, and the user's edit of its transform.

use glam::{DAffine3, DQuat, DVec3, EulerRot};

use crate::{LightId, MaterialId, Result, Scene};

pub enum Selection {
    Instance(SelectedInstance),
    Light(LightId),
}

pub struct SelectedInstance {
    /// The instance's number in the `instance` AOV, and the index of the placement that it belongs to.
    pub instance: u32,
    pub node: usize,
    pub material: MaterialId,
    /// The point that the node is turned and scaled about: its origin when it was selected.
    pub pivot: DVec3,
    pub edit: TransformEdit,
}

/// How a node has been moved, in world space, since it was selected.
#[derive(Clone, Copy, PartialEq)]
pub struct TransformEdit {
    pub translation: [f64; 3],
    pub degrees: [f64; 3],
    pub scale: [f64; 3],
}

impl TransformEdit {
    pub const NONE: Self = Self { translation: [0.0; 3], degrees: [0.0; 3], scale: [1.0; 3] };

    fn about(self, pivot: DVec3) -> DAffine3 {
        let [x, y, z] = self.degrees.map(f64::to_radians);
        let rotation = DQuat::from_euler(EulerRot::XYZ, x, y, z);
        DAffine3::from_scale_rotation_translation(
            self.scale.into(),
            rotation,
            pivot + DVec3::from(self.translation),
        ) * DAffine3::from_translation(-pivot)
    }
}

impl SelectedInstance {
    /// Moves the node by as much as the edit differs from what it was `before`. If that fails, the edit is undone.
    pub fn apply(&mut self, before: TransformEdit, scene: &mut Scene) -> Result<()> {
        if self.edit == before {
            return Ok(());
        }
        let change = self.edit.about(self.pivot) * before.about(self.pivot).inverse();
        scene.move_placement(self.node, change).inspect_err(|_| self.edit = before)
    }
}

/// A material's name, or else its index in its model.
pub fn material_name(scene: &Scene, id: MaterialId) -> String {
    let name = scene
        .material(id)
        .ok()
        .map(|material| material.name.clone())
        .filter(|name| !name.is_empty());
    name.unwrap_or_else(|| {
        format!(
            "material {}",
            scene.materials().position(|(other, _)| other == id).unwrap_or_default()
        )
    })
}
