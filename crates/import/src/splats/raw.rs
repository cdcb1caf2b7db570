//! The `.splat` files of web viewers: records of 32 bytes, with no header and no harmonics.

use anyhow::{Result, ensure};
use glam::{Quat, Vec3};
use triptych_scene::{Model, Up};

use super::{Splat, Splats};
use crate::Warnings;

const RECORD_BYTES: usize = 32;

pub(crate) fn read(bytes: &[u8], warnings: &Warnings) -> Result<Model> {
    let (records, rest) = bytes.as_chunks::<RECORD_BYTES>();
    ensure!(
        rest.is_empty(),
        "the file is truncated, or is no .splat: its {} bytes are no multiple of {RECORD_BYTES}",
        bytes.len()
    );
    let mut splats = Splats::new(records.len(), 0)?;
    for record in records {
        let [x, y, z, scale @ .., color, rotation]: [[u8; 4]; 8] = bytemuck::cast(*record);
        let [r, g, b, opacity] = color.map(|level| f32::from(level) / 255.0);
        let [qw, qx, qy, qz] = rotation.map(|level| f32::from(level) - 128.0);
        splats.push(Splat {
            position: [x, y, z].map(f32::from_le_bytes).into(),
            scale: scale.map(f32::from_le_bytes).into(),
            rotation: Quat::from_xyzw(qx, qy, qz, qw),
            color: Vec3::new(r, g, b),
            opacity,
        });
    }
    Ok(splats.into_model(Up::NegativeY, warnings))
}
