//! The denoiser: an edge-avoiding à-trous filter over traced light, guided by albedo, normal and
//! depth.

use crate::gpu::{Format, shaders};
use crate::graph::{Graph, Image, Pass};
use crate::shared::{
    Denoise, {self},
};

/// The distance between taps in each iteration, in pixels.
const STRIDES: [u32; 4] = [1, 2, 4, 8];

/// The images that the path tracer accumulates for the denoiser; `shaders/path/shared.glsl` says
/// what each holds.
pub struct Guides {
    emission: Image,
    direct: Image,
    indirect: Image,
    albedo: Image,
    normal_depth: Image,
}

impl Guides {
    pub const NAMES: [&str; 5] =
        ["light seen", "direct light", "indirect light", "albedo", "normal and depth"];

    /// Takes the images in the order of [`Self::NAMES`].
    pub fn new([emission, direct, indirect, albedo, normal_depth]: [Image; 5]) -> Self {
        Self { emission, direct, indirect, albedo, normal_depth }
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

/// Denoises the guides, which hold the means of `samples` samples, into `radiance`.
pub fn denoise(graph: &mut Graph, guides: &Guides, samples: u32, radiance: &mut Image) {
    let mut partial_sum = graph.image("light seen and direct", radiance.size, radiance.format);
    add_filtered(graph, guides, samples, [&guides.emission, &guides.direct], &mut partial_sum);
    add_filtered(graph, guides, samples, [&partial_sum, &guides.indirect], radiance);
}

fn add_filtered(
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
    let mut light = graph.image("light over albedo", size, Format::Rgba32Float);
    let mut pass = graph.compute("estimate noise");
    let push = declare(&mut pass, noisy, &mut light);
    pass.dispatch_pixels(&shaders::DENOISE_PREPARE, size, push);

    let [early @ .., last] = STRIDES;
    for stride in early {
        let mut filtered = graph.image(&format!("light filtered by {stride}"), size, light.format);
        let mut pass = graph.compute("filter noise");
        let push = Denoise { stride, ..declare(&mut pass, &light, &mut filtered) };
        pass.dispatch_pixels(&shaders::DENOISE_FILTER, size, push);
        light = filtered;
    }
    let mut pass = graph.compute("filter noise");
    let push = Denoise { stride: last, onto: pass.read(onto), ..declare(&mut pass, &light, sum) };
    pass.dispatch_pixels(&shaders::DENOISE_FILTER, size, push);
}
