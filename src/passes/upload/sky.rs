//! A prefiltered environment map on the device, for IBL and the path tracer.

use std::sync::Arc;

use anyhow::{Result, ensure};
use glam::{UVec2, Vec3};
use half::f16;
use triptych_scene::{
    FloatImage, PrefilteredEnvironment, Wrap, {self as scene},
};

use super::importance::SkyDistribution;
use crate::gpu::{self, Device, Format, ImageShape, StaticImage, Uploader};
use crate::shared::{Albedos, Sky};

pub struct GpuEnvironment {
    pub distribution: SkyDistribution,
    radiance: StaticImage,
    glossy: StaticImage,
    diffuse: StaticImage,
    table: StaticImage,
    wrapping: gpu::Sampler,
    clamped: gpu::Sampler,
    scale: f32,
}

impl GpuEnvironment {
    /// Uploads `sky`, and the `table` of directional albedos that `shaders/lib/bsdf.glsl` reads.
    pub fn new(
        device: &Arc<Device>,
        sky: &PrefilteredEnvironment,
        table: &FloatImage,
    ) -> Result<Self> {
        let (FloatImage { width, height, texels }, max_side) =
            (&sky.radiance, device.limits().max_image_dimension);
        ensure!(
            *width.max(height) <= max_side,
            "it is {width}x{height}, and the device allows {max_side} a side"
        );
        // Half floats are the widest that every device can filter, and a sun overflows them.
        let peak = texels.iter().fold(0.0, |peak, texel| texel.max_element().max(peak));
        let scale = (peak / f16::MAX.to_f32()).max(1.0);

        let uploader = &mut Uploader::new(device);
        let sampler =
            |wrap| gpu::Sampler::new(device, scene::Sampler { wrap, ..Default::default() });
        Ok(Self {
            distribution: SkyDistribution::new(uploader, &sky.radiance)?,
            radiance: upload(
                uploader,
                "environment map",
                std::slice::from_ref(&sky.radiance),
                scale,
            )?,
            glossy: upload(uploader, "specular environment", &sky.glossy, scale)?,
            diffuse: upload(uploader, "irradiance map", std::slice::from_ref(&sky.diffuse), scale)?,
            table: upload(uploader, "directional albedos", std::slice::from_ref(table), 1.0)?,
            wrapping: sampler([Wrap::Repeat, Wrap::Clamp])?,
            clamped: sampler([Wrap::Clamp; 2])?,
            scale,
        })
    }

    pub fn indices(&self, z_up: bool) -> Sky {
        Sky {
            radiance: self.radiance.index(),
            glossy: self.glossy.index(),
            diffuse: self.diffuse.index(),
            with: self.wrapping.index(),
            glossy_levels: self.glossy.image.shape.levels as f32,
            scale: self.scale,
            z_up: z_up.into(),
            albedos: Albedos {
                image: self.table.index(),
                with: self.clamped.index(),
                size: self.table.image.shape.size.x as f32,
            },
        }
    }
}

fn upload(
    uploader: &mut Uploader,
    name: &str,
    levels: &[FloatImage],
    scale: f32,
) -> Result<StaticImage> {
    let to_half = |texel: &Vec3| {
        (*texel / scale)
            .min(Vec3::splat(f16::MAX.to_f32()))
            .extend(1.0)
            .to_array()
            .map(f16::from_f32)
    };
    let halves: Vec<Vec<[f16; 4]>> =
        levels.iter().map(|level| level.texels.iter().map(to_half).collect()).collect();
    let bytes: Vec<&[u8]> = halves.iter().map(|level| bytemuck::cast_slice(level)).collect();
    let size = UVec2::new(levels[0].width, levels[0].height);
    uploader.image(
        name,
        ImageShape { size, format: Format::Rgba16Float, levels: levels.len() as u32 },
        &bytes,
    )
}
