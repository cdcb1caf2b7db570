//! Draws a window's contents: the picture, and the UI's triangles over it.

use std::ops::Range;
use std::sync::Arc;

use glam::UVec2;

use crate::gpu::{Program, Shader, Shaders};
use crate::graph::{DrawCommand, Graph, Image, Load};
use crate::shared::{DrawShapes, SampledIndex, SamplerIndex, ShapeVertex, ShowPicture};

/// The UI's textured triangles, from back to front.
#[derive(Default)]
pub struct Shapes {
    pub vertices: Vec<ShapeVertex>,
    pub indices: Vec<u32>,
    pub runs: Vec<Run>,
}

/// Triangles that share a texture and a clipping rectangle.
pub struct Run {
    pub indices: Range<u32>,
    pub texture: (SampledIndex, SamplerIndex),
    /// The scissor: its first pixel, and the one past its last.
    pub clip: [UVec2; 2],
}

/// The effect that draws a picture and the UI into a window.
pub struct Overlay {
    cover: Arc<Shader>,
    picture: Arc<Shader>,
    shapes: Arc<Shader>,
    tint: Arc<Shader>,
}

impl Overlay {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            cover: shaders.overlay_cover.clone(),
            picture: shaders.overlay_picture.clone(),
            shapes: shaders.overlay_shapes.clone(),
            tint: shaders.overlay_tint.clone(),
        }
    }

    /// Stretches the picture over an area of the target, and clears the rest.
    pub fn show_picture(
        &self,
        graph: &mut Graph,
        picture: &Image,
        area: [UVec2; 2],
        target: &mut Image,
    ) {
        let size = area[1] - area[0];
        let mut pass = graph.vertex_draw("show picture");
        let push = ShowPicture {
            corner: area[0].as_vec2(),
            scale: picture.size.as_vec2() / size.as_vec2(),
            last_pixel: picture.size - 1,
            picture: pass.read(picture),
            padding: 0,
        };
        let constants = vec![(picture.size != size).into()];
        let program = Program { constants, ..Program::of([&self.cover, &self.picture]) };
        let push = bytemuck::bytes_of(&push).into();
        pass.paint(
            target,
            Load::Clear(0),
            vec![DrawCommand { program, push, vertices: 0..3, clip: area }],
        );
    }

    pub fn draw_shapes(&self, graph: &mut Graph, shapes: &Shapes, target: &mut Image, load: Load) {
        let vertices = graph.upload_all("interface vertices", &shapes.vertices);
        let indices = graph.upload_all("interface indices", &shapes.indices);
        let textures: Vec<_> =
            shapes.runs.iter().map(|run| graph.import_static("glyphs", run.texture)).collect();

        let mut pass = graph.vertex_draw("draw interface");
        let (vertices, indices) = (pass.read(&vertices), pass.read(&indices));
        let draws = shapes.runs.iter().zip(&textures).map(|(run, texture)| {
            let (image, with) = pass.read(texture);
            let push =
                DrawShapes { target_size: target.size.as_vec2(), vertices, indices, image, with };
            DrawCommand {
                program: Program::of([&self.shapes, &self.tint]),
                push: bytemuck::bytes_of(&push).into(),
                vertices: run.indices.clone(),
                clip: run.clip,
            }
        });
        let draws = draws.collect();
        pass.paint(target, load, draws);
    }
}
