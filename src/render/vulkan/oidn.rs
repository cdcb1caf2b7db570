//! Open Image Denoise for a picture on the device. The library runs on the host.

use std::sync::Arc;

use anyhow::{Context, Result};
use glam::{UVec2, Vec4};
use triptych_base::memory;
use triptych_cpu::oidn::Oidn;
use triptych_cpu::path::Guides;

use super::resources::FrameResources;
use crate::gpu::Device;
use crate::graph::{Executor, Graph};

/// Reads the denoiser's guides back, denoises them, and writes the result over the accumulation image.
pub fn denoise<'a>(
    device: &'a Arc<Device>,
    executor: &mut Executor,
    resources: &FrameResources<'a>,
    size: UVec2,
) -> Result<()> {
    let count = size.element_product() as usize;
    let _reservation = memory::reserve((2 * count * size_of::<Guides>()) as u64, "denoising")?;
    let mut graph = Graph::new(device);
    let images = resources.denoiser.context("the plan does not denoise")?.guides(&mut graph);
    let readbacks = images.read_back(&mut graph);
    let finished = executor.submit(graph)?.wait()?;
    let [emission, direct, indirect, albedo, normal_depth] =
        readbacks.map(|image| finished.read::<Vec4>(image));
    let guides = Vec::from_iter((0..count).map(|pixel| Guides {
        emission: emission[pixel],
        direct: direct[pixel],
        indirect: indirect[pixel],
        albedo: albedo[pixel],
        normal_depth: normal_depth[pixel],
    }));
    let mut radiance = vec![[0.0; 4]; count];
    Oidn::get()?.denoise(size.x as usize, &guides, &mut radiance)?;

    let mut graph = Graph::new(device);
    let mut accumulation = graph.import_image(resources.accumulation);
    graph.write_pixels(&mut accumulation, [UVec2::ZERO, size], &radiance);
    executor.submit(graph)?.wait().map(drop)
}
