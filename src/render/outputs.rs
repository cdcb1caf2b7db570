//! Reads a frame's AOVs back into pictures on the host.

use anyhow::Result;
use glam::UVec2;
use triptych_base::memory::{
    Reservation, {self},
};
use triptych_picture::{Aov, Picture, Values};
use triptych_scene::{MemoryFootprint, Scene};

use super::Settings;
use super::frame::Frame;
use crate::graph::{Finished, Graph, Readback};
use crate::passes::aov::aov;
use crate::shared::{
    NONE, {self},
};

/// An AOV whose readback has been declared, to be collected once the frame has finished.
pub struct Pending {
    aov: Aov,
    size: UVec2,
    values: Readback,
    display: Option<Readback>,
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
        _ => None,
    }
}

/// Reserves the host memory of these AOVs, and `extra` bytes for each pixel.
pub fn reserve(
    scene: &Scene,
    settings: &Settings,
    aovs: &[Aov],
    extra: usize,
) -> Result<Reservation> {
    let [width, height] = settings.size;
    let pixel = aovs.iter().map(|&aov| 4 * (aov.channels() + usize::from(aov == Aov::Color)));
    let mut bytes = u64::from(width) * u64::from(height) * (pixel.sum::<usize>() + extra) as u64;
    if aovs.iter().any(|aov| aov.is_index()) {
        // A hash table maps triangles to their indices in the file.
        let triangle = if aovs.contains(&Aov::Triangle) { 48 } else { 0 };
        bytes += scene.bytes_of(MemoryFootprint {
            triangle,
            instance: 24,
            ..MemoryFootprint::default()
        });
    }
    Ok(memory::reserve(
        bytes,
        format_args!("drawing {} at --size {width}x{height}", scene.label()),
    )?)
}

pub fn request(graph: &mut Graph, frame: &Frame, which: Aov) -> Pending {
    let values = match shader_code(which) {
        Some(code) => {
            let image = aov(graph, &frame.context, &frame.visibility, &which.to_string(), code);
            graph.read_back_image(&image)
        }
        None if which.is_index() => graph.read_back_image(&frame.visibility),
        None => graph.read_back_image(&frame.radiance),
    };
    let display = (which == Aov::Color).then(|| graph.read_back_image(&frame.output));
    Pending { aov: which, size: frame.visibility.size, values, display }
}

impl Pending {
    pub fn collect(self, finished: &Finished, scene: &Scene) -> Picture {
        let Self { aov, size, values, display } = self;
        let values = match aov {
            Aov::Color => Values::Floats(finished.read(values)),
            _ if aov.is_index() => Values::Ids(indices(aov, &finished.read(values), scene)),
            _ => {
                let pixels = finished.read::<[f32; 4]>(values);
                Values::Floats(
                    pixels.iter().flat_map(|pixel| &pixel[..aov.channels()]).copied().collect(),
                )
            }
        };
        triptych_picture::from_parts(
            size.into(),
            aov,
            values,
            display.map(|readback| finished.read(readback)),
        )
    }
}

/// Translates the visibility buffer's IDs into the indices that an AOV reports.
pub fn indices(aov: Aov, visibility: &[[u32; 2]], scene: &Scene) -> Vec<i32> {
    let primitives: Vec<_> = scene.instances().map(|instance| instance.index.0).collect();
    let numbers: Vec<_> = scene.instance_numbers().collect();
    let index = |&[instance, triangle]: &[u32; 2]| {
        if instance == NONE {
            return -1;
        }
        let primitive = primitives[instance as usize];
        let geometry = scene.geometry(primitive, true);
        match aov {
            Aov::Triangle => {
                geometry.file_triangle_index(&scene.primitives[primitive], triangle) as i32
            }
            Aov::Cluster if scene.primitives[primitive].has_instance_number() => {
                geometry.cluster_of(triangle) as i32
            }
            Aov::Cluster => {
                let first_half = scene.geometry(primitives[instance as usize - 1], true);
                let before: usize = first_half.chunks().map(|chunk| chunk.clusters.len()).sum();
                (before + geometry.cluster_of(triangle)) as i32
            }
            Aov::Level => geometry.level_of(triangle).into(),
            _ => numbers[instance as usize] as i32,
        }
    };
    visibility.iter().map(index).collect()
}
