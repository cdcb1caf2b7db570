//! From egui's output to the shapes of the overlay pass.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use egui::epaint::{ImageData, ImageDelta, Primitive};
use egui::{ColorImage, Context, FullOutput, TextureId};
use glam::{UVec2, Vec2};

use crate::gpu::{Device, Format, ImageShape, Sampler, StaticImage, Uploader};
use crate::passes::overlay::{Run, Shapes};
use crate::scene::{self, Wrap};
use crate::shared::ShapeVertex;

pub struct Painter {
    uploader: Uploader,
    sampler: Sampler,
    /// A change makes a new image from the host's copy, since frames in flight read the old one.
    textures: HashMap<TextureId, (ColorImage, StaticImage)>,
    /// Those that egui has finished with, but that the last shapes may name.
    stale: Vec<TextureId>,
}

/// A context with the viewer's look.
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
        let how = scene::Sampler { wrap: [Wrap::Clamp; 2], ..Default::default() };
        let (sampler, uploader) = (Sampler::new(device, how)?, Uploader::new(device));
        Ok(Self { uploader, sampler, textures: HashMap::new(), stale: Vec::new() })
    }

    /// The shapes hold until the next call.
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
        let mut whole = self.textures.remove(&id).map(|(whole, _)| whole).unwrap_or_default();
        for ImageDelta { image: ImageData::Color(patch), pos, .. } in deltas {
            let Some([left, top]) = *pos else {
                whole = ColorImage::clone(patch);
                continue;
            };
            let width = whole.width();
            for (y, row) in (top..).zip(patch.pixels().chunks(patch.width().max(1))) {
                whole.pixels_mut()[y * width + left..][..row.len()].copy_from_slice(row);
            }
        }
        let size = UVec2::from(whole.resolution().map(|side| side as u32));
        let shape = ImageShape::flat(size, Format::Rgba8);
        let image = self.uploader.image("glyphs", shape, &[whole.as_raw()])?;
        self.textures.insert(id, (whole, image));
        Ok(())
    }
}
