//! Passes that use the fixed-function rasterizer.

use glam::UVec2;

use super::model::Usage;
use super::record::RecordContext;
use super::{Buffer, Image, Pass};
use crate::gpu::{Attachment, Program, RasterTarget};

/// An attachment's load operation.
#[derive(Clone, Copy)]
pub enum Load {
    /// Clears the colour channels or the depth to these bits, and alpha to 1.
    Clear(u32),
    Keep,
}

/// An indirect draw.
pub struct Draw<'b> {
    pub program: Program,
    /// Whether face culling is off, whatever the program's block says.
    pub is_double_sided: bool,
    pub push: Vec<u8>,
    pub call: Call<'b>,
    pub arguments: &'b Buffer,
    /// The byte offset of the indirect command in `arguments`.
    pub offset: usize,
}

/// The kind of an indirect draw: of vertices, indexed with its index buffer, or of mesh tasks.
#[derive(Clone, Copy)]
pub enum Call<'b> {
    Vertices,
    Indexed(&'b Buffer),
    MeshTasks,
}

impl Load {
    pub(super) fn clear_bits(self) -> Option<u32> {
        if let Self::Clear(clear_bits) = self { Some(clear_bits) } else { None }
    }
}

impl Pass<'_, '_> {
    /// Draws into a colour attachment and perhaps a depth attachment, in the render area from `area[0]` up to
    /// `area[1]`.
    pub fn draw(
        mut self,
        color: (&mut Image, Load),
        depth: Option<(&mut Image, Load)>,
        area: [UVec2; 2],
        draws: Vec<Draw>,
    ) {
        let (format, color, depth) =
            (color.0.format, (color.0.id, color.1), depth.map(|(image, load)| (image.id, load)));
        self.declare(color.0, Usage::ColorAttachment);
        depth.into_iter().for_each(|(id, _)| self.declare(id, Usage::DepthAttachment));
        let draws: Vec<_> = (draws.into_iter())
            .map(|Draw { program, is_double_sided, push, call, arguments, offset }| {
                let indices =
                    if let Call::Indexed(indices) = call { Some(indices.id) } else { None };
                indices.into_iter().for_each(|id| self.declare(id, Usage::Indices));
                self.declare(arguments.id, Usage::IndirectArguments);
                self.note_program(&program);
                let (target, is_mesh) = (
                    RasterTarget { color: format, is_double_sided },
                    matches!(call, Call::MeshTasks),
                );
                (program, target, push, (indices, is_mesh), arguments.id, offset as u64)
            })
            .collect();

        self.record(move |RecordContext { commands, pipelines, resources }| {
            let attachment = |(id, load): (_, Load)| Attachment {
                image: resources.image(id),
                clear: load.clear_bits(),
            };
            commands.render(attachment(color), depth.map(attachment), area, |commands| {
                for (program, target, push, call, arguments, offset) in draws {
                    commands.bind(pipelines.get(program, Some(target))?, &push);
                    let arguments = resources.buffer(arguments);
                    match call {
                        (Some(id), _) => {
                            commands.draw_indexed_indirect(resources.buffer(id), arguments, offset)
                        }
                        (None, true) => commands.draw_mesh_tasks_indirect(arguments, offset),
                        (None, false) => commands.draw_indirect(arguments, offset),
                    }
                }
                Ok(())
            })
        });
    }
}
