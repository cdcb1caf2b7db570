//! Tone mapping: from radiance to an 8-bit sRGB picture.

use triptych_scene::Backdrop;

use crate::gpu::{Format, shaders};
use crate::graph::{Graph, Image};
use crate::shared::Tonemap;

/// Tone maps `radiance`. `curve` is one of the `CURVE_` constants, and `exposure` is in stops.
pub fn tonemap(
    graph: &mut Graph,
    radiance: &Image,
    backdrop: Backdrop,
    curve: u32,
    exposure: f32,
) -> Image {
    let mut output = graph.image("output", radiance.size, Format::Rgba8);
    let mut pass = graph.compute("tonemap");
    let push = Tonemap {
        background: backdrop.rgba(),
        size: radiance.size,
        shows_sky: matches!(backdrop, Backdrop::Sky).into(),
        gain: exposure.exp2(),
        from: pass.read(radiance),
        to: pass.write(&mut output),
        ..Default::default()
    };
    pass.dispatch_pixels(shaders::TONEMAP.with([curve]), radiance.size, push);
    output
}
