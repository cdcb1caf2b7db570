//! A camera as the shaders see it, and where in the pixel each sample lies.

use anyhow::Result;
use glam::{DMat4, DVec2, DVec3, UVec2};

use super::Settings;
use super::camera::Pose;
use crate::picture::Aov;
use crate::scene::{Bounds, Lens, Scene};
use crate::shared::View;

/// In scene space, where the scene's radius is 1.
const NEAR: f64 = 1e-5;
/// How far from the scene's centre a surface can be, with room for rounding.
const REACH: f64 = 1.01;

/// The view whose samples lie `jitter` pixels right of and below the pixels' centres.
pub fn view_of(pose: &Pose, bounds: &Bounds, size: UVec2, jitter: DVec2) -> View {
    let eye = (pose.eye - bounds.centre()) / bounds.radius();
    let (forward, right, down) = (pose.forward, pose.forward.cross(pose.up), -pose.up);
    let centre_depth = -eye.dot(forward);
    let far = (centre_depth + REACH).max(2.0 * NEAR);

    // The rows that give clip z and w.
    let (half_height, near, z, w) = match pose.lens {
        Lens::Perspective { fov } => {
            ((fov / 2.0).tan(), NEAR, DVec3::ZERO.extend(NEAR), forward.extend(0.0))
        }
        Lens::Orthographic { half_height } => {
            let near = (centre_depth - REACH).max(NEAR);
            (
                half_height / bounds.radius(),
                near,
                (-forward).extend(far) / (far - near),
                DVec3::ZERO.extend(1.0),
            )
        }
    };
    let half_size = size.as_dvec2() / 2.0;
    let pixel = half_height / half_size.y;
    let x = ((right / pixel).extend(0.0) - w * jitter.x) / half_size.x;
    let y = ((down / pixel).extend(0.0) - w * jitter.y) / half_size.y;
    View {
        clip_from_eye: DMat4::from_cols(x, y, z, w).transpose().as_mat4(),
        eye: eye.as_vec3(),
        near: near as f32,
        far: (far * (1.0 + 1e-5)) as f32,
        forward: forward.as_vec3(),
        orthographic: matches!(pose.lens, Lens::Orthographic { .. }).into(),
        pixel_right: (right * pixel).as_vec3(),
        pixel_down: (down * pixel).as_vec3(),
        axis_pixel: (half_size - jitter).as_vec2(),
        size,
        scissor_min: UVec2::ZERO,
        scissor_end: size,
        ..Default::default()
    }
}

impl Settings {
    /// Builds the scene's levels of detail, if they are going to be drawn.
    pub(super) fn prepare_levels(&self, scene: &Scene) {
        if self.drawn_error() > 0.0 {
            scene.build_levels();
        }
    }

    pub(super) fn view(&self, pose: &Pose, scene: &Scene, jitter: DVec2) -> View {
        View {
            lod_error: self.drawn_error(),
            ..view_of(pose, &scene.bounds, self.size.into(), jitter)
        }
    }

    pub(super) fn frozen_view(&self, scene: &Scene) -> Result<Option<View>> {
        let camera = self.frozen.as_ref().filter(|_| self.triptych.is_none());
        let pose = camera.map(|it| it.pose(scene, self.aspect())).transpose()?;
        Ok(pose.map(|pose| self.view(&pose, scene, DVec2::ZERO)))
    }
}

/// The frames that some outputs take: each one's jitter and, if it is a sample of the colour, how
/// many come before it. The other outputs are read from the last, which is therefore at `offset`,
/// and is no sample of a scene that `blends`.
pub fn frames(
    settings: &Settings,
    aovs: &[Aov],
    offset: DVec2,
    blends: bool,
) -> Vec<(DVec2, Option<u32>)> {
    let samples = if aovs.contains(&Aov::Color) { settings.sample_count() } else { 0 };
    let mut frames: Vec<_> =
        jitters(samples, settings.seed).into_iter().zip((0..).map(Some)).collect();
    let is_there = frames.last().is_some_and(|&(jitter, _)| jitter == offset);
    if (blends || !is_there) && aovs.iter().any(|&aov| aov != Aov::Color) {
        frames.push((offset, None));
    }
    frames
}

/// Each sample's offset from the pixel's centre.
///
/// A Hammersley set with its digits scrambled, so every row and column of a `count`² grid has one
/// sample, and their mean is the centre. Seed 0 flips every other digit (Halton and Zaremba 1969),
/// which makes four samples the rotated grid.
pub fn jitters(count: u32, seed: u32) -> Vec<DVec2> {
    let scramble = 0x5555_5555 ^ seed.wrapping_mul(0x9e37_79b9);
    let mut columns: Vec<u32> = (0..count).collect();
    columns.sort_by_key(|column| column.reverse_bits() ^ scramble);
    let offset =
        |(row, column)| (UVec2::new(column, row).as_dvec2() + 0.5) / f64::from(count) - 0.5;
    (0..count).zip(columns).map(offset).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_are_centred_and_share_no_row_or_column() {
        for (count, seed) in [(1, 0), (1, 9), (4, 0), (7, 0), (64, 3)] {
            let samples = jitters(count, seed);
            assert!(samples.iter().sum::<DVec2>().length() < 1e-12);
            for axis in 0..2 {
                let mut cells: Vec<_> =
                    samples.iter().map(|s| ((s[axis] + 0.5) * f64::from(count)) as u32).collect();
                cells.sort();
                assert!(cells.into_iter().eq(0..count));
            }
        }
    }

    #[test]
    fn four_samples_are_the_rotated_grid_and_a_seed_changes_them() {
        let eighths: Vec<_> =
            jitters(4, 0).iter().map(|s| (s * 8.0).as_ivec2().to_array()).collect();
        assert_eq!(eighths, [[1, -3], [-3, -1], [3, 1], [-1, 3]]);
        assert_ne!(jitters(16, 0), jitters(16, 1));
    }
}
