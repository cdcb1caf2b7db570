//! Vertices and triangles, in pages: one descriptor may cover as little as 128 MiB.

use std::ops::Range;

use anyhow::Result;
use bytemuck::Pod;
use glam::{Vec2, Vec3, Vec4};
use triptych_scene::{
    Primitive, PrimitiveIndex, Scene, {self as scene},
};

use crate::gpu::{StaticBuffer, Triangles, Uploader};
use crate::shared::{Chunk, Cluster, Group, Member, NONE};

/// The size of a page: well within what any device allows, and no chunk is larger.
const PAGE_BYTES: u64 = 64 << 20;

pub struct Geometry {
    pub chunks: StaticBuffer,
    pub clusters: StaticBuffer,
    pub groups: StaticBuffer,
    pub members: StaticBuffer,
    pub with_lods: bool,
    pages: Vec<StaticBuffer>,
    stored: Vec<StoredChunk>,
    /// Each primitive's range of exact (not LOD) chunks.
    ranges: Vec<Range<u32>>,
}

/// A chunk, and where it went.
struct StoredChunk {
    page: usize,
    starts: Chunk,
    vertex_count: u32,
    triangle_count: u32,
}

impl Geometry {
    pub(super) fn new(uploader: &mut Uploader, scene: &Scene, with_lods: bool) -> Result<Self> {
        let (mut sources, mut stored, mut ranges) = (Vec::new(), Vec::new(), Vec::new());
        let (mut clusters, mut page_sizes) = (Vec::<Cluster>::new(), vec![0]);
        let (mut groups, mut members) = (Vec::new(), Vec::<Member>::new());
        for (primitive, geometry) in scene.primitives.iter().zip(scene.geometries(with_lods)) {
            let first = stored.len() as u32;
            for chunk in geometry.chunks() {
                let mut laid = lay_out(primitive, chunk, page_sizes[page_sizes.len() - 1]);
                if laid.1 > PAGE_BYTES {
                    page_sizes.push(0);
                    laid = lay_out(primitive, chunk, 0);
                }
                let page = page_sizes.len() - 1;
                page_sizes[page] = laid.1;
                let (vertex_count, triangle_count) =
                    (chunk.vertices.len() as u32, chunk.triangles.len() as u32);
                stored.push(StoredChunk { page, starts: laid.0, vertex_count, triangle_count });
                sources.push((primitive, chunk));
            }
            clusters.extend(geometry.clusters());
            ranges.push(first..first + geometry.exact.chunks.len() as u32);
            let rebased = |group: &Group| Group {
                first_member: group.first_member + members.len() as u32,
                ..*group
            };
            groups.extend(geometry.levels.groups.iter().map(rebased));
            members.extend(&geometry.levels.members);
        }

        let mut pages = Vec::new();
        for (page, size) in page_sizes.into_iter().enumerate() {
            pages.push(uploader.buffer(&format!("geometry page {page}"), size, |bytes| {
                for (at, (primitive, chunk)) in
                    stored.iter().zip(&sources).filter(|(at, _)| at.page == page)
                {
                    write(bytes, &at.starts, primitive, chunk);
                }
            })?);
        }
        let chunks: Vec<_> =
            stored.iter().map(|at| Chunk { page: pages[at.page].index(), ..at.starts }).collect();
        let (chunks, clusters) =
            (uploader.table("chunks", &chunks)?, uploader.table("clusters", &clusters)?);
        let (groups, members) =
            (uploader.table("groups", &groups)?, uploader.table("members", &members)?);
        Ok(Self { chunks, clusters, groups, members, with_lods, pages, stored, ranges })
    }

    /// Uploads the new vertices and cluster bounds of the primitives that a pose deforms.
    pub(super) fn follow(&self, uploader: &mut Uploader, scene: &Scene) -> Result<()> {
        fn patch<T: Pod>(first: u32, values: &[T], vertices: &[u32]) -> Option<(u64, Vec<u8>)> {
            let bytes = |&vertex: &u32| bytemuck::bytes_of(&values[vertex as usize]);
            let gathered = || vertices.iter().map(bytes).collect::<Vec<_>>().concat();
            (first != NONE).then(|| (u64::from(first) * size_of::<T>() as u64, gathered()))
        }

        let (mut pages, mut bounds, mut offset) =
            (vec![Vec::new(); self.pages.len()], Vec::new(), 0);
        let each = scene.primitives.iter().zip(scene.geometries(self.with_lods)).zip(&self.ranges);
        for ((primitive, geometry), chunks) in each {
            let (start, clustered) = (offset, geometry.exact);
            offset +=
                geometry.chunks().map(|chunk| size_of_val(&*chunk.clusters) as u64).sum::<u64>();
            if primitive.deformer.is_none() {
                continue;
            }
            for (chunk, at) in clustered.chunks.iter().zip(&self.stored[chunks.start as usize..]) {
                let patches = [
                    patch(at.starts.positions, &primitive.positions, &chunk.vertices),
                    patch(at.starts.normals, &primitive.normals, &chunk.vertices),
                    patch(at.starts.tangents, &primitive.tangents, &chunk.vertices),
                ];
                pages[at.page].extend(patches.into_iter().flatten());
            }
            let bytes = clustered.clusters().map(bytemuck::bytes_of).collect::<Vec<_>>().concat();
            bounds.push((start, bytes));
        }
        let all = self.pages.iter().zip(pages).chain([(&self.clusters, bounds)]);
        all.filter(|(_, patches)| !patches.is_empty())
            .try_for_each(|(buffer, patches)| uploader.patch(buffer, &patches))
    }

    /// Each of a primitive's chunks, as a BLAS build reads it.
    pub fn triangles_of(
        &self,
        primitive: PrimitiveIndex,
        opaque: bool,
    ) -> impl Iterator<Item = Triangles> {
        self.ranges[primitive.0].clone().map(move |chunk| {
            let StoredChunk { page, starts, vertex_count, triangle_count } =
                self.stored[chunk as usize];
            let page = self.pages[page].buffer.address();
            Triangles {
                positions: page + u64::from(starts.positions) * size_of::<Vec3>() as u64,
                vertex_count,
                indices: page + u64::from(starts.triangles) * size_of::<[u32; 3]>() as u64,
                count: triangle_count,
                opaque,
            }
        })
    }
}

/// Places the chunk's arrays from byte `end` on, and returns them with the new end.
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
