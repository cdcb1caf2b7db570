//! Reads a frame's AOVs and cull statistics back to the host.

use glam::{DVec2, UVec2};
use triptych_picture::{Aov, Picture, Values};
use triptych_scene::FlatScene;

use super::frame::{FrameGraph, FrameImages};
use crate::graph::{Finished, NamedImage, Readback};
use crate::render::aovs;
use crate::render::backend::{Counts, Delivery, Frame, FrameReport};
use crate::render::dump::Dump;
use crate::shared::CullStats;

/// The pass group that gathers cull statistics. It is left out of a frame's reported times.
const CULL_STATS_GROUP: &str = "cull stats";

/// The readbacks that a frame has declared, to be collected once it has finished.
pub struct Readbacks {
    size: UVec2,
    pub pixels: u32,
    /// Each AOV with the readback of its values, and for colour that of its tone-mapped image.
    aovs: Vec<(Aov, Readback, Option<Readback>)>,
    cull_stats: Option<Readback>,
    /// The names of the graph's images, and the one that the plan asks for.
    pub images: Vec<String>,
    dump: Option<(NamedImage, Readback)>,
}

impl Readbacks {
    pub fn declare(frame_graph: &mut FrameGraph, frame: &Frame, images: &FrameImages) -> Self {
        let (graph, effects) = (&mut frame_graph.graph, frame_graph.resources.effects);
        let aovs = frame.aovs().iter().map(|&aov| {
            let values = match aovs::shader_code(aov) {
                Some(_) => {
                    let image = effects.aov.write(
                        graph,
                        &images.context,
                        &images.visibility,
                        aov,
                        frame.picture_before.as_ref(),
                    );
                    graph.read_back_image(&image)
                }
                None if aov.is_index() => graph.read_back_image(&images.visibility),
                None => graph.read_back_image(&images.radiance),
            };
            (aov, values, (aov == Aov::Color).then(|| graph.read_back_image(&images.output)))
        });
        let (aovs, mut all) = (aovs.collect(), Vec::from_iter(graph.images()));
        let names = Vec::from_iter(all.iter().map(|image| image.name.clone()));
        let dumped = names.iter().position(|name| {
            frame.delivery != Delivery::Nothing && frame_graph.plan.dump.as_ref() == Some(name)
        });
        let dump = dumped.map(|index| all.swap_remove(index)).map(|named| {
            let readback = graph.read_back_image(&named.image);
            (named, readback)
        });
        let cull_stats = frame.counts_drawn.then(|| {
            let plan = frame_graph.plan;
            frame_graph.graph.begin_group(CULL_STATS_GROUP);
            let context =
                frame_graph.view_context(plan.view(&plan.pose, DVec2::ZERO), plan.frozen_view());
            let cull_stats = effects.culler.count(&mut frame_graph.graph, &context);
            frame_graph.graph.read_back_buffer(&cull_stats)
        });
        Self {
            size: frame.view.size,
            pixels: frame.pixels(),
            aovs,
            cull_stats,
            images: names,
            dump,
        }
    }

    pub fn collect(self, mut finished: Finished, scene: &FlatScene) -> FrameReport {
        let pictures = self.aovs.into_iter().map(|(aov, values, display)| {
            let values = match aov {
                Aov::Color => Values::Floats(finished.read(values)),
                _ if aov.is_index() => {
                    Values::Ids(aovs::indices(aov, &finished.read(values), scene))
                }
                _ => {
                    let pixels = finished.read::<[f32; 4]>(values);
                    Values::Floats(
                        pixels.iter().flat_map(|pixel| &pixel[..aov.channels()]).copied().collect(),
                    )
                }
            };
            triptych_picture::from_parts(
                self.size.into(),
                aov,
                values,
                display.map(|readback| finished.read(readback)),
            )
        });
        let pictures: Vec<Picture> = pictures.collect();
        let drawn = self.cull_stats.map(|readback| {
            let CullStats { instances, clusters, triangles_low, triangles_high } =
                finished.read(readback)[0];
            let triangles = u64::from(triangles_high) << 32 | u64::from(triangles_low);
            Counts { instances: instances.into(), clusters: clusters.into(), triangles }
        });
        let dump = self.dump.map(|(NamedImage { image, levels, .. }, readback)| Dump {
            size: image.size,
            format: image.format,
            bytes: finished.read(readback),
            levels,
        });
        finished.times.retain(|time| ![CULL_STATS_GROUP, "host"].contains(&&*time.group));
        FrameReport {
            pictures,
            times: finished.times,
            pixels: self.pixels,
            drawn,
            images: self.images,
            dump,
        }
    }
}
