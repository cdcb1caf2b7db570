//! The denoiser: an edge-aware filter over traced light, guided by albedo, normal and depth.

use crate::gpu::{Format, shaders};
use crate::graph::{Graph, Image, Pass};
use crate::shared::{self, Denoise};

/// Each round's taps lie this many pixels apart.
const STRIDES: [u32; 4] = [1, 2, 4, 8];

/// The means that the path tracer keeps for it; `shaders/path/shared.glsl` says what each holds.
pub struct Guides {
    seen: Image,
    direct: Image,
    indirect: Image,
    albedo: Image,
    shape: Image,
}

impl Guides {
    pub const NAMES: [&str; 5] =
        ["light seen", "direct light", "indirect light", "albedo", "normal and depth"];

    /// In the order of [`Self::NAMES`].
    pub fn new([seen, direct, indirect, albedo, shape]: [Image; 5]) -> Self {
        Self { seen, direct, indirect, albedo, shape }
    }

    pub(super) fn change(&mut self, pass: &mut Pass) -> shared::Guides {
        shared::Guides {
            seen: pass.read_write(&mut self.seen),
            direct: pass.read_write(&mut self.direct),
            indirect: pass.read_write(&mut self.indirect),
            albedo: pass.read_write(&mut self.albedo),
            shape: pass.read_write(&mut self.shape),
        }
    }
}

/// Writes the picture that the guides' `samples` make.
pub fn denoise(graph: &mut Graph, guides: &Guides, samples: u32, radiance: &mut Image) {
    let mut half = graph.image("light seen and direct", radiance.size, radiance.format);
    add_filtered(graph, guides, samples, [&guides.seen, &guides.direct], &mut half);
    add_filtered(graph, guides, samples, [&half, &guides.indirect], radiance);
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
        shape: pass.read(&guides.shape),
        samples,
        ..Default::default()
    };
    let mut light = graph.image("light over albedo", size, Format::Rgba32Float);
    let mut pass = graph.compute("estimate noise");
    let push = declare(&mut pass, noisy, &mut light);
    pass.dispatch_pixels(&shaders::DENOISE_PREPARE, size, push);

    let [early @ .., last] = STRIDES;
    for stride in early {
        let mut smoother = graph.image(&format!("light filtered by {stride}"), size, light.format);
        let mut pass = graph.compute("filter noise");
        let push = Denoise { stride, ..declare(&mut pass, &light, &mut smoother) };
        pass.dispatch_pixels(&shaders::DENOISE_FILTER, size, push);
        light = smoother;
    }
    let mut pass = graph.compute("filter noise");
    let push = Denoise { stride: last, onto: pass.read(onto), ..declare(&mut pass, &light, sum) };
    pass.dispatch_pixels(&shaders::DENOISE_FILTER, size, push);
}
