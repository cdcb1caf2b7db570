//! Passes that blend the UI's triangles into a colour attachment.

use std::ops::Range;

use glam::UVec2;

use super::model::Usage;
use super::record::RecordContext;
use super::{Image, Load, Pass};
use crate::gpu::{Attachment, Program, RasterTarget};

/// A non-indexed draw that is alpha-blended over the target.
pub struct DrawCommand {
    pub program: Program,
    pub push: Vec<u8>,
    pub vertices: Range<u32>,
    /// The scissor rectangle: its first pixel, and the one past its last. It may reach outside the
    /// target.
    pub clip: [UVec2; 2],
}

impl Pass<'_, '_> {
    /// Blends `draws` into a colour attachment, in order.
    pub fn paint(mut self, target: &mut Image, load: Load, draws: Vec<DrawCommand>) {
        let Image { id, size, format } = *target;
        self.declare(id, Usage::ColorAttachment);
        let state = RasterTarget { color: format, is_double_sided: false };
        draws.iter().for_each(|draw| self.note_program(&draw.program));
        self.record(move |RecordContext { commands, pipelines, resources }| {
            let color = Attachment { image: resources.image(id), clear: load.clear_bits() };
            commands.render(color, None, [UVec2::ZERO, size], |commands| {
                for DrawCommand { program, push, vertices, clip } in draws {
                    let [min, max] = clip.map(|corner| corner.min(size));
                    commands.bind(pipelines.get(program, Some(state))?, &push);
                    commands.scissor([min, max.max(min)]);
                    commands.draw(vertices);
                }
                Ok(())
            })
        });
    }
}
