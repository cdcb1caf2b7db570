//! The denoiser: an edge-avoiding à-trous filter over traced light, guided by albedo, normal and
//! depth.

use std::sync::Arc;

use anyhow::Result;
use glam::UVec2;

use crate::gpu::{self, Device, Format, Shader, Shaders};
use crate::graph::{Graph, Image, Pass, Persistent, Readback};
use crate::shared::{self, DENOISE_ITERATIONS, Denoise};

/// The effect that denoises pictures of one size. It keeps their guides from sample to sample.
pub struct Denoiser {
    prepare: Arc<Shader>,
    filter: Arc<Shader>,
    guides: [Persistent<gpu::Image>; 5],
}

/// The images that the path tracer accumulates for the denoiser; `shaders/path/film.glsl` says
/// what each holds.
pub struct Guides {
    emission: Image,
    direct: Image,
    indirect: Image,
    albedo: Image,
    normal_depth: Image,
}

impl Denoiser {
    pub fn new(device: &Arc<Device>, shaders: &Shaders, size: UVec2) -> Result<Self> {
        let [a, b, c, d, e] =
            ["emission", "direct light", "indirect light", "albedo", "normal and depth"]
                .map(|name| Persistent::image(device, name, size, Format::Rgba32Float));
        let (prepare, filter) = (shaders.denoise_prepare.clone(), shaders.denoise_filter.clone());
        Ok(Self { prepare, filter, guides: [a?, b?, c?, d?, e?] })
    }

    /// Imports the guides, for the path tracer to accumulate.
    pub fn guides<'a>(&'a self, graph: &mut Graph<'a>) -> Guides {
        let [emission, direct, indirect, albedo, normal_depth] =
            self.guides.each_ref().map(|image| graph.import_image(image));
        Guides { emission, direct, indirect, albedo, normal_depth }
    }

    /// Denoises the guides, which hold the means of `samples` samples, into `radiance`.
    pub fn denoise(&self, graph: &mut Graph, guides: &Guides, samples: u32, radiance: &mut Image) {
        let mut partial_sum =
            graph.image("emission and direct light", radiance.size, radiance.format);
        self.add_filtered(
            graph,
            guides,
            samples,
            [&guides.emission, &guides.direct],
            &mut partial_sum,
        );
        self.add_filtered(graph, guides, samples, [&partial_sum, &guides.indirect], radiance);
    }

    fn add_filtered(
        &self,
        graph: &mut Graph,
        guides: &Guides,
        samples: u32,
        [onto, noisy]: [&Image; 2],
        sum: &mut Image,
    ) {
        let size = sum.size;
        let declare = |pass: &mut Pass, from: &Image, to: &mut Image| Denoise {
            size,
            from: pass.read(from),
            to: pass.write(to),
            albedo: pass.read(&guides.albedo),
            normal_depth: pass.read(&guides.normal_depth),
            samples,
            ..Default::default()
        };
        let mut light = graph.image("demodulated light", size, Format::Rgba32Float);
        let mut pass = graph.compute("estimate variance");
        let push = declare(&mut pass, noisy, &mut light);
        pass.dispatch_pixels(&self.prepare, size, push);

        let last = 1 << (DENOISE_ITERATIONS - 1);
        for stride in (0..DENOISE_ITERATIONS - 1).map(|iteration| 1 << iteration) {
            let mut filtered =
                graph.image(&format!("light filtered by {stride}"), size, light.format);
            let mut pass = graph.compute("filter noise");
            let push = Denoise { stride, ..declare(&mut pass, &light, &mut filtered) };
            pass.dispatch_pixels(&self.filter, size, push);
            light = filtered;
        }
        let mut pass = graph.compute("filter noise");
        let push =
            Denoise { stride: last, onto: pass.read(onto), ..declare(&mut pass, &light, sum) };
        pass.dispatch_pixels(&self.filter, size, push);
    }
}

impl Guides {
    /// Reads each image back to the host, in the order of the fields.
    pub fn read_back(&self, graph: &mut Graph) -> [Readback; 5] {
        [&self.emission, &self.direct, &self.indirect, &self.albedo, &self.normal_depth]
            .map(|image| graph.read_back_image(image))
    }

    pub(super) fn read_write(&mut self, pass: &mut Pass) -> shared::Guides {
        shared::Guides {
            emission: pass.read_write(&mut self.emission),
            direct: pass.read_write(&mut self.direct),
            indirect: pass.read_write(&mut self.indirect),
            albedo: pass.read_write(&mut self.albedo),
            normal_depth: pass.read_write(&mut self.normal_depth),
        }
    }
}
