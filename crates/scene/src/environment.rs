//! What surrounds a scene in one picture: the placement of the environment map, and the ground.

use std::f32::consts::TAU;

use glam::{Quat, Vec3};

use crate::shared::{GroundPlane, Light, Sun};

/// How an environment map is turned and scaled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SkyPlacement {
    /// Whether the top of the map is +Z, not +Y.
    pub z_up: bool,
    /// The rotation about the up axis, in turns from 0 to 1.
    pub rotation: f32,
    pub intensity: f32,
}

impl SkyPlacement {
    /// Takes a direction from the map's own frame to scene space.
    pub fn to_scene(&self, direction: Vec3) -> Vec3 {
        let Vec3 { x, y, z } = Quat::from_rotation_y(self.rotation * TAU) * direction;
        if self.z_up { Vec3::new(x, -z, y) } else { Vec3::new(x, y, z) }
    }
}

/// The shadow catcher's map: the fraction of its light that each point of the ground loses.
pub struct GroundShadow {
    pub plane: GroundPlane,
    pub side: usize,
    pub texels: Vec<f32>,
}

impl Sun {
    /// The directional light at the centre of the sun's disc.
    pub fn as_light(&self) -> Light {
        let intensity = Vec3::splat(self.irradiance);
        Light { position: self.direction, intensity, cone_offset: 1.0, ..Default::default() }
    }
}
