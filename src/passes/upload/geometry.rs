//! A scene's vertices, triangles and clusters on the device, kept in step with its models and their poses.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use bytemuck::Pod;
use glam::Vec3;
use triptych_scene::{
    self as scene, FlatScene, GeometryChanges, GeometryKey, JointMatrices, PrimitiveIndex,
};

use super::pages::{PAGE_BYTES, StoredChunk, StoredModel, device_skin, upload_pages};
use crate::gpu::{StaticBuffer, Triangles, Uploader};
use crate::shared::{Chunk, Cluster, Group, Member, NONE, SkinnedChunk};

/// How many more geometry pages than a fresh upload would take are allowed before all geometry is
/// repacked. Scene edits leave small and partly unused pages behind.
const MAX_SPARE_PAGES: usize = 256;

pub struct Geometry {
    pub chunks: StaticBuffer,
    pub clusters: StaticBuffer,
    pub groups: StaticBuffer,
    pub members: StaticBuffer,
    /// Whether the skinning pass has run since the last pose or upload.
    pub is_skinned: bool,
    /// The stored chunks of each of the scene's models.
    models: Vec<(GeometryKey, StoredModel)>,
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
            is_skinned: false,
            models: keys.iter().copied().zip(stored).collect(),
        })
    }

    /// Uploads the new cluster bounds of one model's deformed primitives, and the vertices of those that the host deforms.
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
        (self.models[index].0, self.is_skinned) = (key, false);

        let (model, mut pages, mut bounds) = (&scene.models()[index], HashMap::new(), Vec::new());
        for ((primitive, geometry), stored) in
            model.primitives.iter().zip(model.geometries(key.has_lods)).zip(&self.models[index].1)
        {
            if primitive.deformer.is_some() {
                for (chunk, at) in
                    geometry.exact.chunks.iter().zip(stored).filter(|(_, at)| at.skin.is_none())
                {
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

    /// The chunks that the device skins, each with its joints.
    pub fn skinned_chunks<'a>(
        &'a self,
        scene: &'a FlatScene,
    ) -> impl Iterator<Item = (&'a JointMatrices, SkinnedChunk)> {
        let primitives =
            scene.models().iter().zip(&self.models).flat_map(|(model, (_, stored))| {
                stored
                    .iter()
                    .enumerate()
                    .filter_map(|(index, chunks)| Some((device_skin(model, index)?.1, chunks)))
            });
        primitives.flat_map(|(joints, chunks)| {
            chunks.iter().filter_map(move |StoredChunk { page, skin, .. }| {
                let mut skin = (*skin)?;
                (skin.posed.page, skin.rest.page) = (page.index(), page.index());
                Some((joints, skin))
            })
        })
    }

    /// The uploaded chunks of one primitive of a model.
    pub(super) fn stored(&self, model: usize, primitive: usize) -> &[StoredChunk] {
        &self.models[model].1[primitive]
    }

    /// The BLAS geometries of one primitive of a model, one for each full-detail chunk of triangles. `opaque`
    /// flags them to skip any-hit tests.
    pub fn triangles_of<'a>(
        &'a self,
        scene: &'a FlatScene,
        model: usize,
        primitive: PrimitiveIndex,
        opaque: bool,
    ) -> impl Iterator<Item = Triangles> {
        let is_triangles =
            scene.models()[model].primitives[primitive.0].topology == scene::Topology::Triangles;
        let chunks = scene.models()[model].clustered()[primitive.0]
            .chunks
            .iter()
            .filter(move |_| is_triangles);
        chunks.zip(self.stored(model, primitive.0)).map(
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
