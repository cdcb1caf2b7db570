//! Converts egui's output to the shapes that the overlay pass draws.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use egui::epaint::{ImageData, ImageDelta, Primitive};
use egui::{ColorImage, Context, FullOutput, TextureId};
use glam::{UVec2, Vec2};
use triptych_scene::{self as scene, Wrap};

use crate::gpu::{Device, Format, ImageShape, Sampler, StaticImage, Uploader};
use crate::passes::overlay::{Run, Shapes};
use crate::shared::ShapeVertex;

pub struct Painter {
    uploader: Uploader,
    sampler: Sampler,
    /// Each texture's host copy and image. A change uploads a new image, since frames in flight
    /// read the old one.
    textures: HashMap<TextureId, (ColorImage, StaticImage)>,
    /// The textures that egui has freed, but that the last `paint`'s shapes may still sample.
    stale: Vec<TextureId>,
}

/// An egui context with the viewer's style.
pub fn context() -> Context {
    let context = Context::default();
    context.set_theme(egui::Theme::Dark);
    context.options_mut(|options| options.zoom_with_keyboard = false);
    context.all_styles_mut(|style| {
        // Each step of an animation would cost a frame.
        style.animation_time = 0.0;
        style.interaction.selectable_labels = false;
        style.spacing.scroll = egui::style::ScrollStyle::solid();
        style.visuals.widgets.noninteractive.fg_stroke.color = egui::Color32::from_gray(190);
    });
    context
}

impl Painter {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let sampler_desc = scene::Sampler { wrap: [Wrap::Clamp; 2], ..Default::default() };
        let (sampler, uploader) = (Sampler::new(device, sampler_desc)?, Uploader::new(device));
        Ok(Self { uploader, sampler, textures: HashMap::new(), stale: Vec::new() })
    }

    /// Uploads changed textures and tessellates the UI. The shapes are valid until the next call.
    pub fn paint(&mut self, context: &Context, output: &mut FullOutput) -> Result<Shapes> {
        let freed = output.textures_delta.free.drain().collect();
        for id in std::mem::replace(&mut self.stale, freed) {
            self.textures.remove(&id);
        }
        for (id, deltas) in output.textures_delta.set.drain() {
            self.update(id, &deltas)?;
        }

        let (scale, mut shapes) = (output.pixels_per_point, Shapes::default());
        let pixels = |point: egui::Pos2| Vec2::new(point.x, point.y) * scale;
        for clipped in context.tessellate(std::mem::take(&mut output.shapes), scale) {
            let Primitive::Mesh(mesh) = clipped.primitive else { continue };
            let Some((_, image)) = self.textures.get(&mesh.texture_id) else { continue };
            let (first_vertex, first) = (shapes.vertices.len() as u32, shapes.indices.len() as u32);
            shapes.indices.extend(mesh.indices.iter().map(|index| first_vertex + index));
            shapes.vertices.extend(mesh.vertices.iter().map(|vertex| ShapeVertex {
                position: pixels(vertex.pos),
                uv: Vec2::new(vertex.uv.x, vertex.uv.y),
                color: u32::from_le_bytes(vertex.color.to_array()),
                padding: 0,
            }));
            let clip = [clipped.clip_rect.min, clipped.clip_rect.max];
            shapes.runs.push(Run {
                indices: first..shapes.indices.len() as u32,
                texture: (image.index(), self.sampler.index()),
                clip: clip.map(|corner| pixels(corner).round().as_uvec2()),
            });
        }
        Ok(shapes)
    }

    fn update(&mut self, id: TextureId, deltas: &[ImageDelta]) -> Result<()> {
        let mut host_copy =
            self.textures.remove(&id).map(|(host_copy, _)| host_copy).unwrap_or_default();
        for ImageDelta { image: ImageData::Color(patch), pos, .. } in deltas {
            let Some([left, top]) = *pos else {
                host_copy = ColorImage::clone(patch);
                continue;
            };
            let width = host_copy.width();
            for (y, row) in (top..).zip(patch.pixels().chunks(patch.width().max(1))) {
                host_copy.pixels_mut()[y * width + left..][..row.len()].copy_from_slice(row);
            }
        }
        let size = UVec2::from(host_copy.resolution().map(|side| side as u32));
        let shape = ImageShape::flat(size, Format::Rgba8);
        let image = self.uploader.image("glyphs", shape, &[host_copy.as_raw()])?;
        self.textures.insert(id, (host_copy, image));
        Ok(())
    }
}
