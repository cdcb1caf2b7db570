//! What both backends need to deliver AOVs.

use std::collections::HashMap;

use anyhow::Result;
use triptych_base::memory::{self, Reservation};
use triptych_picture::Aov;
use triptych_scene::{FlatInstance, FlatScene, MemoryFootprint};

pub use crate::passes::aov::shader_code;
use crate::shared::{CHUNK_BITS, NONE};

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
    visibility.iter().map(index_of(aov, scene)).collect()
}

/// The table in which a shader looks up an AOV's indices. It starts with a word for each instance: its index, or
/// for any other AOV where its list of chunks starts. That list has where each chunk's triangles' indices do.
pub fn index_table(aov: Aov, scene: &FlatScene) -> Vec<u32> {
    let (index, mut starts) = (index_of(aov, scene), HashMap::new());
    let mut table = vec![0; scene.instance_count()];
    for (instance, FlatInstance { primitive_index, .. }) in (0..).zip(scene.instances()) {
        let mut append = || {
            let (start, geometry) = (table.len(), scene.geometry(primitive_index).1);
            table.resize(start + geometry.chunks().count(), 0);
            for (at, chunk) in geometry.chunks().enumerate() {
                table[start + at] = table.len() as u32;
                let triangles = ((at as u32) << CHUNK_BITS..).take(chunk.triangles.len());
                table.extend(triangles.map(|triangle| index(&[instance, triangle]) as u32));
            }
            start as u32
        };
        table[instance as usize] = match aov {
            Aov::Instance | Aov::Object => index(&[instance, 0]) as u32,
            _ => *starts.entry(primitive_index.0).or_insert_with(&mut append),
        };
    }
    table
}

fn index_of(aov: Aov, scene: &FlatScene) -> impl Fn(&[u32; 2]) -> i32 {
    let primitives: Vec<_> = scene.instances().map(|instance| instance.primitive_index).collect();
    let numbers: Vec<_> = match aov {
        Aov::Object => scene.instance_objects().collect(),
        _ => scene.instance_numbers().collect(),
    };
    move |&[instance, triangle]: &[u32; 2]| {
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
    }
}
