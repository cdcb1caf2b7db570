//! Passes that use the fixed-function rasterizer.

use glam::UVec2;

use super::model::Usage;
use super::record::RecordContext;
use super::{Buffer, Image, Pass};
use crate::gpu::{Attachment, Program, RasterState, RasterStyle};

/// An attachment's load operation.
#[derive(Clone, Copy)]
pub enum Load {
    /// Clears every channel to these bits.
    Clear(u32),
    Keep,
}

/// A depth-tested, indirect draw.
pub struct Draw<'b> {
    pub program: Program,
    pub culls_back_faces: bool,
    pub push: Vec<u8>,
    pub call: Call<'b>,
    pub arguments: &'b Buffer,
    /// The byte offset of the indirect command in `arguments`.
    pub offset: usize,
}

/// The kind of an indirect draw: indexed, with its index buffer, or mesh tasks.
#[derive(Clone, Copy)]
pub enum Call<'b> {
    Indexed(&'b Buffer),
    MeshTasks,
}

impl Load {
    pub(super) fn clear_bits(self) -> Option<u32> {
        if let Self::Clear(clear_bits) = self { Some(clear_bits) } else { None }
    }
}

impl Pass<'_, '_> {
    /// Draws into a colour and a depth attachment, in the render area from `area[0]` up to
    /// `area[1]`.
    pub fn draw(mut self, targets: [(&mut Image, Load); 2], area: [UVec2; 2], draws: Vec<Draw>) {
        let color = targets[0].0.format;
        let targets = targets.map(|(image, load)| (image.id, load));
        self.declare(targets[0].0, Usage::ColorAttachment);
        self.declare(targets[1].0, Usage::DepthAttachment);
        let draws: Vec<_> = (draws.into_iter())
            .map(|Draw { program, culls_back_faces, push, call, arguments, offset }| {
                let indices =
                    if let Call::Indexed(indices) = call { Some(indices.id) } else { None };
                indices.into_iter().for_each(|id| self.declare(id, Usage::Indices));
                self.declare(arguments.id, Usage::IndirectArguments);
                let style =
                    if culls_back_faces { RasterStyle::OneSided } else { RasterStyle::TwoSided };
                (program, RasterState { color, style }, push, indices, arguments.id, offset as u64)
            })
            .collect();

        self.record(move |RecordContext { commands, pipelines, resources }| {
            let [color, depth] = targets.map(|(id, load)| Attachment {
                image: resources.image(id),
                clear: load.clear_bits(),
            });
            commands.render(color, Some(depth), area, |commands| {
                for (program, state, push, indices, arguments, offset) in draws {
                    commands.bind(pipelines.get(program, Some(state))?, &push);
                    let arguments = resources.buffer(arguments);
                    match indices {
                        Some(id) => {
                            commands.draw_indexed_indirect(resources.buffer(id), arguments, offset)
                        }
                        None => commands.draw_mesh_tasks_indirect(arguments, offset),
                    }
                }
                Ok(())
            })
        });
    }
}
