//! What a user's raster pass draws, and the depth buffer that it draws against.

use std::sync::Arc;

use glam::{UVec3, UVec4};
use triptych_pass::{Cull, DepthLoad, DepthTest, Raster, Topology};

use crate::gpu::{Format, Shader, Shaders};
use crate::graph::{Buffer, Graph, Image, Load, Pass};
use crate::passes::cull::{Culler, VisibleList};
use crate::passes::occlusion::Occluders;
use crate::passes::vertex::VertexRasterizer;
use crate::passes::{Budget, ViewContext};
use crate::shared::{MESHLET_ROW, PassScene, WriteDepths, WriteDrawArguments};

pub struct SceneDrawer {
    culler: Culler,
    vertex: VertexRasterizer,
    arguments: Arc<Shader>,
    depths: Arc<Shader>,
}

/// The inputs of one raster pass's draw.
pub struct DrawInputs {
    pub arguments: Buffer,
    pub depth: Option<(Image, Load)>,
    /// The clusters in view, the triangles before each, and the vertices of a triangle. `None` if the pass does
    /// not draw the scene.
    geometry: Option<(VisibleList, Option<Buffer>, u32)>,
}

impl SceneDrawer {
    pub fn new(shaders: &Shaders) -> Self {
        let (arguments, depths) = (shaders.user_arguments.clone(), shaders.user_depths.clone());
        Self {
            culler: Culler::new(shaders),
            vertex: VertexRasterizer::new(shaders),
            arguments,
            depths,
        }
    }

    pub fn prepare(
        &self,
        graph: &mut Graph,
        budget: &mut Budget,
        context: &ViewContext,
        visibility: &Image,
        raster: Raster,
        target: &Image,
    ) -> DrawInputs {
        let depth = (raster.state.depth_test != DepthTest::None).then(|| {
            let mut depth = graph.image("pass's depth buffer", target.size, Format::Depth);
            if raster.depth_load == DepthLoad::Clear {
                return (depth, Load::Clear(0));
            }
            self.write_depths(graph, context, visibility, &mut depth);
            (depth, Load::Keep)
        });
        if let Some(count) = raster.count {
            let arguments =
                graph.upload("draw", &UVec4::new(count, 1, raster.has_mesh_shader.into(), 0));
            return DrawInputs { arguments, depth, geometry: None };
        }

        // A pass may show back faces and what is hidden, so only what it would cull anyway is culled.
        let context = context.without_occlusion(graph, raster.state.cull == Cull::Back);
        let mut occluders = Occluders::none();
        let list = self.culler.clusters(graph, &context, &mut occluders, None, budget);
        let (firsts, triangles) =
            (!raster.has_mesh_shader).then(|| self.vertex.place_triangles(graph, &list)).unzip();
        let triangle_vertices = if raster.state.topology == Topology::Lines { 6 } else { 3 };
        let mut arguments = graph.buffer::<UVec4>("draw", 1);
        let mut pass = graph.compute("write draw");
        let push = WriteDrawArguments {
            ranges: pass.read(triangles.as_ref().unwrap_or(&list.ranges)),
            triangle_vertices: if raster.has_mesh_shader { 0 } else { triangle_vertices },
            row: MESHLET_ROW,
            arguments: pass.write(&mut arguments),
        };
        pass.dispatch(&self.arguments, UVec3::ONE, push);
        DrawInputs { arguments, depth, geometry: Some((list, firsts, triangle_vertices)) }
    }

    fn write_depths(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        visibility: &Image,
        depth: &mut Image,
    ) {
        let mut depths = graph.buffer::<f32>("depths", depth.size.element_product());
        let mut pass = graph.compute("write depths");
        let push = WriteDepths {
            size: depth.size,
            scene: pass.read(&context.tables),
            view: pass.read(&context.view_buffer),
            visibility: pass.read(visibility),
            depths: pass.write(&mut depths),
        };
        pass.dispatch_pixels(&self.depths, depth.size, push);
        graph.copy_to_image(&depths, depth);
    }
}

impl DrawInputs {
    /// Declares that `pass` reads the geometry, and adds that to `scene`.
    pub fn read(&self, pass: &mut Pass, scene: PassScene) -> PassScene {
        let Some((list, firsts, triangle_vertices)) = &self.geometry else { return scene };
        let list = list.read(pass);
        PassScene {
            cluster_views: list.instance_views,
            cluster_list: list.clusters,
            cluster_ranges: list.ranges,
            first_triangles: pass.read_optional(firsts.as_ref()),
            triangle_vertices: *triangle_vertices,
            ..scene
        }
    }
}
