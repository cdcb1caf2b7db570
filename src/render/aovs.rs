//! What both backends need to deliver AOVs.

use anyhow::Result;
use triptych_base::memory::{self, Reservation};
use triptych_picture::Aov;
use triptych_scene::{FlatScene, MemoryFootprint};

use crate::shared::{self, NONE};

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
        _ => None,
    }
}

/// Reserves host memory for pictures of these AOVs, plus `extra` bytes for each pixel.
pub fn reserve(
    scene: &FlatScene,
    [width, height]: [u32; 2],
    aovs: &[Aov],
    extra: usize,
) -> Result<Reservation> {
    let pixel = aovs.iter().map(|&aov| 4 * (aov.channels() + usize::from(aov == Aov::Color)));
    let mut bytes = u64::from(width) * u64::from(height) * (pixel.sum::<usize>() + extra) as u64;
    if aovs.iter().any(|aov| aov.is_index()) {
        // A hash table maps triangles to their indices in the file.
        let triangle = if aovs.contains(&Aov::Triangle) { 48 } else { 0 };
        bytes += scene.bytes_of(
            MemoryFootprint { triangle, instance: 24, ..MemoryFootprint::default() },
            0..scene.models().len(),
        );
    }
    Ok(memory::reserve(
        bytes,
        format_args!("drawing {} at `Settings::size` {width}x{height}", scene.label()),
    )?)
}

/// Translates the visibility buffer's IDs into the indices that an AOV reports.
pub fn indices(aov: Aov, visibility: &[[u32; 2]], scene: &FlatScene) -> Vec<i32> {
    let primitives: Vec<_> = scene.instances().map(|instance| instance.primitive_index).collect();
    let numbers: Vec<_> = scene.instance_numbers().collect();
    let index = |&[instance, triangle]: &[u32; 2]| {
        if instance == NONE {
            return -1;
        }
        let (primitive, geometry) = scene.geometry(primitives[instance as usize]);
        match aov {
            Aov::Triangle => geometry.file_triangle_index(primitive, triangle) as i32,
            Aov::Cluster if primitive.has_instance_number() => geometry.cluster_of(triangle) as i32,
            Aov::Cluster => {
                let (_, first_half) = scene.geometry(primitives[instance as usize - 1]);
                let before: usize = first_half.chunks().map(|chunk| chunk.clusters.len()).sum();
                (before + geometry.cluster_of(triangle)) as i32
            }
            Aov::Level => geometry.level_of(triangle).into(),
            _ => numbers[instance as usize] as i32,
        }
    };
    visibility.iter().map(index).collect()
}
