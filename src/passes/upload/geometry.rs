//! Vertices and triangles, in pages: one descriptor may cover as little as 128 MiB.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use bytemuck::Pod;
use glam::{Vec2, Vec3, Vec4};
use triptych_scene::{
    FlatScene, GeometryChanges, GeometryKey, Model, Primitive, PrimitiveIndex, {self as scene},
};

use crate::gpu::{StaticBuffer, Triangles, Uploader};
use crate::shared::{Chunk, Cluster, Group, Member, NONE};

/// The size of a page, a storage buffer of geometry chunks. It is well within what any device
/// allows, and no chunk is larger.
const PAGE_BYTES: u64 = 64 << 20;

/// How many more geometry pages than a fresh upload would take are allowed before all geometry is
/// repacked. Scene edits leave small and partly unused pages behind.
const MAX_SPARE_PAGES: usize = 256;

pub struct Geometry {
    pub chunks: StaticBuffer,
    pub clusters: StaticBuffer,
    pub groups: StaticBuffer,
    pub members: StaticBuffer,
    /// The stored chunks of each of the scene's models.
    models: Vec<(GeometryKey, StoredModel)>,
}

/// The uploaded chunks of each of a model's primitives: full detail first, and then the LODs.
type StoredModel = Vec<Vec<StoredChunk>>;

/// An uploaded chunk of clusters: its page (a storage buffer), and where its arrays start in it. A
/// page lives as long as any of its chunks.
struct StoredChunk {
    page: Arc<StaticBuffer>,
    starts: Chunk,
    bytes: u64,
}

impl Geometry {
    /// Uploads the models that `previous` lacks, and the vertices that a pose has moved.
    pub(super) fn sync(
        previous: Option<Self>,
        uploader: &mut Uploader,
        scene: &FlatScene,
        keys: &[GeometryKey],
        changes: &GeometryChanges,
    ) -> Result<Self> {
        let mut kept: HashMap<_, _> = match (previous, changes) {
            (Some(mut geometry), GeometryChanges::Posed(models)) => {
                models
                    .iter()
                    .try_for_each(|&index| geometry.pose(uploader, scene, index, keys[index]))?;
                return Ok(geometry);
            }
            (previous, _) => previous.into_iter().flat_map(|geometry| geometry.models).collect(),
        };
        let mut stored: Vec<_> = keys.iter().map(|key| kept.remove(key)).collect();
        drop(kept);
        if is_fragmented(stored.iter().flatten().flatten().flatten()) {
            stored.fill_with(|| None);
        }
        let models = || scene.models().iter().zip(keys);
        let missing = models().zip(&stored).filter(|(_, stored)| stored.is_none());
        let mut new =
            upload_pages(uploader, missing.map(|((model, key), _)| (&**model, key.has_lods)))?
                .into_iter();
        let stored: Vec<_> =
            stored.into_iter().filter_map(|stored| stored.or_else(|| new.next())).collect();

        let (mut clusters, mut groups, mut members) =
            (Vec::<Cluster>::new(), Vec::new(), Vec::<Member>::new());
        for geometry in models().flat_map(|(model, key)| model.geometries(key.has_lods)) {
            clusters.extend(geometry.clusters());
            let rebased = |group: &Group| Group {
                first_member: group.first_member + members.len() as u32,
                ..*group
            };
            groups.extend(geometry.levels.groups.iter().map(rebased));
            members.extend(&geometry.levels.members);
        }
        let chunks = stored
            .iter()
            .flatten()
            .flatten()
            .map(|at| Chunk { page: at.page.index(), ..at.starts });
        Ok(Self {
            chunks: uploader.table("chunks", &Vec::from_iter(chunks))?,
            clusters: uploader.table("clusters", &clusters)?,
            groups: uploader.table("groups", &groups)?,
            members: uploader.table("members", &members)?,
            models: keys.iter().copied().zip(stored).collect(),
        })
    }

    /// Uploads the new vertices and cluster bounds of the primitives of one model that a pose deforms.
    fn pose(
        &mut self,
        uploader: &mut Uploader,
        scene: &FlatScene,
        index: usize,
        key: GeometryKey,
    ) -> Result<()> {
        fn patch<T: Pod>(first: u32, values: &[T], vertices: &[u32]) -> Option<(u64, Vec<u8>)> {
            let bytes = |&vertex: &u32| bytemuck::bytes_of(&values[vertex as usize]);
            let gathered = || vertices.iter().map(bytes).collect::<Vec<_>>().concat();
            (first != NONE).then(|| (u64::from(first) * size_of::<T>() as u64, gathered()))
        }
        let cluster_count = |geometry: scene::Geometry| {
            geometry.chunks().map(|chunk| chunk.clusters.len()).sum::<usize>()
        };
        let before = scene.models().iter().zip(&self.models).take(index);
        let mut next_cluster: usize = before
            .flat_map(|(model, (key, _))| model.geometries(key.has_lods))
            .map(cluster_count)
            .sum();
        self.models[index].0 = key;

        let (model, mut pages, mut bounds) = (&scene.models()[index], HashMap::new(), Vec::new());
        for ((primitive, geometry), stored) in
            model.primitives.iter().zip(model.geometries(key.has_lods)).zip(&self.models[index].1)
        {
            if primitive.deformer.is_some() {
                for (chunk, at) in geometry.exact.chunks.iter().zip(stored) {
                    let patches = [
                        patch(at.starts.positions, &primitive.positions, &chunk.vertices),
                        patch(at.starts.normals, &primitive.normals, &chunk.vertices),
                        patch(at.starts.tangents, &primitive.tangents, &chunk.vertices),
                    ];
                    let (_, in_page) =
                        pages.entry(Arc::as_ptr(&at.page)).or_insert((&at.page, Vec::new()));
                    in_page.extend(patches.into_iter().flatten());
                }
                bounds.push((next_cluster, Vec::from_iter(geometry.exact.clusters().copied())));
            }
            next_cluster += cluster_count(geometry);
        }
        pages.into_values().try_for_each(|(page, patches)| uploader.patch(page, &patches))?;
        uploader.patch_items(&self.clusters, bounds)
    }

    /// The BLAS geometries of one primitive of a model, one for each full-detail chunk. `opaque`
    /// flags them to skip any-hit tests.
    pub fn triangles_of<'a>(
        &'a self,
        scene: &'a FlatScene,
        model: usize,
        primitive: PrimitiveIndex,
        opaque: bool,
    ) -> impl Iterator<Item = Triangles> {
        let chunks = scene.models()[model].clustered()[primitive.0].chunks.iter();
        chunks.zip(&self.models[model].1[primitive.0]).map(
            move |(chunk, StoredChunk { page, starts, .. })| {
                let page = page.buffer.address();
                Triangles {
                    positions: page + u64::from(starts.positions) * size_of::<Vec3>() as u64,
                    vertex_count: chunk.vertices.len() as u32,
                    indices: page + u64::from(starts.triangles) * size_of::<[u32; 3]>() as u64,
                    count: chunk.triangles.len() as u32,
                    opaque,
                }
            },
        )
    }
}

/// Whether these chunks keep too many geometry pages alive, or pages that are mostly unused.
fn is_fragmented<'a>(chunks: impl Iterator<Item = &'a StoredChunk>) -> bool {
    let (mut pages, mut used) = (HashMap::new(), 0);
    for chunk in chunks {
        pages.insert(Arc::as_ptr(&chunk.page), chunk.page.buffer.size);
        used += chunk.bytes;
    }
    pages.len() > (used / PAGE_BYTES) as usize + MAX_SPARE_PAGES
        || pages.values().sum::<u64>() > 2 * used + PAGE_BYTES
}

/// Uploads models into shared geometry pages. Each model's `bool` says whether to include its LODs.
fn upload_pages<'a>(
    uploader: &mut Uploader,
    models: impl Iterator<Item = (&'a Model, bool)> + Clone,
) -> Result<Vec<StoredModel>> {
    let primitives = |(model, with_lods): (&'a Model, bool)| {
        model.primitives.iter().zip(model.geometries(with_lods))
    };
    let mut pages: Vec<(u64, Vec<_>)> = Vec::new();
    for (primitive, geometry) in models.clone().flat_map(primitives) {
        for chunk in geometry.chunks() {
            if pages.last().is_none_or(|(end, _)| lay_out(primitive, chunk, *end).1 > PAGE_BYTES) {
                pages.push(Default::default());
            }
            if let Some((end, contents)) = pages.last_mut() {
                let (starts, new_end) = lay_out(primitive, chunk, *end);
                contents.push((
                    starts,
                    new_end - std::mem::replace(end, new_end),
                    primitive,
                    chunk,
                ));
            }
        }
    }
    let mut stored = Vec::new();
    for (number, (size, contents)) in pages.into_iter().enumerate() {
        let page =
            Arc::new(uploader.buffer(&format!("geometry page {number}"), size, |bytes| {
                contents.iter().for_each(|(starts, _, primitive, chunk)| {
                    write(bytes, starts, primitive, chunk)
                });
            })?);
        stored.extend(contents.into_iter().map(|(starts, bytes, ..)| StoredChunk {
            page: page.clone(),
            starts,
            bytes,
        }));
    }
    let mut stored = stored.into_iter();
    let mut take = |(_, geometry): (_, scene::Geometry)| {
        Vec::from_iter(stored.by_ref().take(geometry.chunks().count()))
    };
    Ok(models.map(|model| primitives(model).map(&mut take).collect()).collect())
}

/// Lays out a chunk's index and vertex arrays in a page, from byte `end` on. Returns where each
/// starts, and the new end.
fn lay_out(primitive: &Primitive, chunk: &scene::Chunk, mut end: u64) -> (Chunk, u64) {
    let mut array = |element: usize, count: usize, is_missing: bool| {
        if is_missing {
            return NONE;
        }
        let first = end.div_ceil(element as u64);
        end = (first + count as u64) * element as u64;
        first as u32
    };
    let vertices = chunk.vertices.len();
    let starts = Chunk {
        triangles: array(size_of::<[u32; 3]>(), chunk.triangles.len(), false),
        positions: array(size_of::<Vec3>(), vertices, false),
        normals: array(size_of::<Vec3>(), vertices, primitive.normals.is_empty()),
        tangents: array(size_of::<Vec4>(), vertices, primitive.tangents.is_empty()),
        uvs: primitive.uvs.each_ref().map(|uvs| array(size_of::<Vec2>(), vertices, uvs.is_empty())),
        colors: array(size_of::<Vec4>(), vertices, primitive.colors.is_empty()),
        ..Default::default()
    };
    (starts, end)
}

fn write(page: &mut [u8], starts: &Chunk, primitive: &Primitive, chunk: &scene::Chunk) {
    fn gather<T: Pod>(page: &mut [u8], first: u32, values: &[T], vertices: &[u32]) {
        if first != NONE {
            let places = page[first as usize * size_of::<T>()..].chunks_exact_mut(size_of::<T>());
            for (place, &vertex) in places.zip(vertices) {
                place.copy_from_slice(bytemuck::bytes_of(&values[vertex as usize]));
            }
        }
    }
    let triangles: &[u8] = bytemuck::cast_slice(&chunk.triangles);
    page[starts.triangles as usize * size_of::<[u32; 3]>()..][..triangles.len()]
        .copy_from_slice(triangles);
    gather(page, starts.positions, &primitive.positions, &chunk.vertices);
    gather(page, starts.normals, &primitive.normals, &chunk.vertices);
    gather(page, starts.tangents, &primitive.tangents, &chunk.vertices);
    gather(page, starts.uvs[0], &primitive.uvs[0], &chunk.vertices);
    gather(page, starts.uvs[1], &primitive.uvs[1], &chunk.vertices);
    gather(page, starts.colors, &primitive.colors, &chunk.vertices);
}
