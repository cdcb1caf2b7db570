//! AOVs (arbitrary output variables), which describe the surface instead of lighting it: depth,
//! normals and the like.

use std::sync::Arc;

use triptych_picture::Aov;

use super::ViewContext;
use super::history::Previous;
use crate::gpu::{Format, Shader, Shaders, StaticBuffer};
use crate::graph::{Graph, Image};
use crate::shared::{self, WriteAov, WriteIndexAov};

/// The effect that writes an AOV, such as depth or normals, from the visibility buffer.
pub struct AovWriter {
    shader: Arc<Shader>,
    indices: Arc<Shader>,
}

/// The shaders' `AOV_` constant for an AOV, if it is a surface attribute.
pub fn shader_code(which: Aov) -> Option<u32> {
    match which {
        Aov::Depth => Some(shared::AOV_DEPTH),
        Aov::BaseColor => Some(shared::AOV_BASE_COLOR),
        Aov::Normal => Some(shared::AOV_NORMAL),
        Aov::Uv => Some(shared::AOV_UV),
        Aov::Barycentric => Some(shared::AOV_BARYCENTRIC),
        Aov::Mip => Some(shared::AOV_MIP),
        Aov::Motion => Some(shared::AOV_MOTION),
        Aov::Position => Some(shared::AOV_POSITION),
        Aov::CameraNormal => Some(shared::AOV_CAMERA_NORMAL),
        _ => None,
    }
}

impl AovWriter {
    pub fn new(shaders: &Shaders) -> Self {
        Self { shader: shaders.aov.clone(), indices: shaders.aov_indices.clone() }
    }

    /// Writes an AOV of indices to a new image, from the host's `table` of its values.
    pub fn write_indices(
        &self,
        graph: &mut Graph,
        visibility: &Image,
        aov: Aov,
        table: &StaticBuffer,
    ) -> Image {
        let mut values = graph.image(&aov.to_string(), visibility.size, Format::R32Int);
        let mut pass = graph.compute(&format!("write {aov}"));
        let push = WriteIndexAov {
            size: visibility.size,
            visibility: pass.read(visibility),
            table: pass.read_static(&format!("{aov} indices"), table.index()),
            is_by_triangle: (!matches!(aov, Aov::Instance | Aov::Object)).into(),
            values: pass.write(&mut values),
        };
        pass.dispatch_pixels(&self.indices, visibility.size, push);
        values
    }

    /// Writes a surface attribute to the first channels of a new image. Motion vectors need the `previous` frame.
    pub fn write(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        visibility: &Image,
        aov: Aov,
        previous: Option<&Previous>,
    ) -> Image {
        let (name, which) =
            (&aov.to_string(), shader_code(aov).expect("the AOV is a surface attribute"));
        let previous =
            previous.filter(|_| aov == Aov::Motion).map(|previous| previous.upload(graph));
        let mut values = graph.image(name, visibility.size, Format::Rgba32Float);
        let mut pass = graph.compute(&format!("write {name}"));
        let push = WriteAov {
            scene: pass.read(&context.tables),
            view: pass.read(&context.view_buffer),
            anisotropy: context.anisotropy,
            scene_centre: context.scene.centre,
            scene_radius: context.scene.radius,
            previous: previous.map(|previous| previous.read(&mut pass)).unwrap_or_default(),
            visibility: pass.read(visibility),
            values: pass.write(&mut values),
            ..Default::default()
        };
        pass.dispatch_pixels(self.shader.specialized([which]), visibility.size, push);
        values
    }
}
