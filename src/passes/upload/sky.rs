//! A prefiltered environment map on the device, for IBL and the path tracer, and the
//! shadow that it casts on the ground.

use std::sync::Arc;

use anyhow::{Result, ensure};
use glam::{UVec2, Vec3};
use half::f16;
use triptych_scene::sampling::{GroundLight, SkyDistribution};
use triptych_scene::{
    AlbedoTables, FloatImage, GroundShadow, PrefilteredEnvironment, SkyPlacement, Wrap,
    {self as scene},
};

use crate::gpu::{self, Device, Format, ImageShape, StaticBuffer, StaticImage, Uploader};
use crate::shared::{self, Albedos, GroundPlane, Sky};

pub struct GpuEnvironment {
    pub ground_light: GroundLight,
    /// The CDFs and the pdfs for importance sampling, and the number of cells across and down.
    distribution: (StaticBuffer, UVec2),
    radiance: StaticImage,
    glossy: StaticImage,
    diffuse: StaticImage,
    albedos: StaticImage,
    glass_albedos: StaticImage,
    wrapping: gpu::Sampler,
    clamped: gpu::Sampler,
    scale: f32,
}

impl GpuEnvironment {
    /// Uploads `sky`, and the `tables` of directional albedos that `shaders/lib/bsdf.glsl` reads.
    pub fn new(
        device: &Arc<Device>,
        sky: &PrefilteredEnvironment,
        tables: &AlbedoTables,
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
        let distribution = || {
            SkyDistribution::new(UVec2::new(*width, *height), |x, y| {
                texels[y * *width as usize + x]
            })
        };
        let (table, cells) = match device.features.traces_rays().then(distribution).flatten() {
            Some(SkyDistribution { size, cdfs, pdfs }) => {
                ([cdfs, bytemuck::cast_vec(pdfs)].concat(), size)
            }
            None => Default::default(),
        };
        Ok(Self {
            ground_light: GroundLight::new(&sky.radiance),
            distribution: (uploader.table("environment CDFs", &table)?, cells),
            radiance: upload(
                uploader,
                "environment map",
                std::slice::from_ref(&sky.radiance),
                scale,
            )?,
            glossy: upload(uploader, "specular environment", &sky.glossy, scale)?,
            diffuse: upload(uploader, "irradiance map", std::slice::from_ref(&sky.diffuse), scale)?,
            albedos: upload(
                uploader,
                "directional albedos",
                std::slice::from_ref(&tables.opaque),
                1.0,
            )?,
            glass_albedos: upload(
                uploader,
                "directional albedos of glass",
                std::slice::from_ref(&tables.glass),
                1.0,
            )?,
            wrapping: sampler([Wrap::Repeat, Wrap::Clamp])?,
            clamped: sampler([Wrap::Clamp; 2])?,
            scale,
        })
    }

    pub fn distribution(&self) -> shared::SkyDistribution {
        let (table, cells) = &self.distribution;
        shared::SkyDistribution { table: table.index(), width: cells.x, height: cells.y }
    }

    pub fn indices(&self, SkyPlacement { z_up, rotation, intensity }: SkyPlacement) -> Sky {
        Sky {
            radiance: self.radiance.index(),
            glossy: self.glossy.index(),
            diffuse: self.diffuse.index(),
            with: self.wrapping.index(),
            glossy_levels: self.glossy.image.shape.levels as f32,
            scale: self.scale * intensity,
            rotation,
            z_up: z_up.into(),
            albedos: Albedos {
                image: self.albedos.index(),
                glass: self.glass_albedos.index(),
                with: self.clamped.index(),
                size: self.albedos.image.shape.size.x as f32,
            },
        }
    }
}

/// The shadow catcher's plane and shadow map.
pub struct GpuGround {
    pub plane: GroundPlane,
    pub shadow: StaticImage,
}

impl GpuGround {
    pub fn new(
        device: &Arc<Device>,
        GroundShadow { plane, side, texels }: GroundShadow,
    ) -> Result<Self> {
        let (side, texels) = (side as u32, texels.into_iter().map(Vec3::splat).collect());
        let image = FloatImage { width: side, height: side, texels };
        Ok(Self {
            plane,
            shadow: upload(&mut Uploader::new(device), "ground shadow", &[image], 1.0)?,
        })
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
