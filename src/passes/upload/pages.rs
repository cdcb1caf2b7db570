//! The layout of chunks in geometry pages: one descriptor may cover as little as 128 MiB.

use std::sync::Arc;

use anyhow::Result;
use bytemuck::Pod;
use glam::{UVec2, Vec2, Vec3, Vec4};
use triptych_scene::{self as scene, Deformer, JointMatrices, Model, Primitive};

use crate::gpu::{StaticBuffer, Uploader};
use crate::shared::{Chunk, Gaussian, NONE, SkinnedChunk};

/// The size of a page, a storage buffer of geometry chunks. It is well within what any device
/// allows, and no chunk is larger.
pub const PAGE_BYTES: u64 = 64 << 20;

/// The most sets of four joints for each vertex with which a chunk still fits a page.
const MAX_INFLUENCE_SETS: usize = 4;

/// The uploaded chunks of each of a model's primitives: full detail first, and then the LODs.
pub type StoredModel = Vec<Vec<StoredChunk>>;

/// An uploaded chunk of clusters: its page (a storage buffer), and where its arrays start in it. A
/// page lives as long as any of its chunks.
pub struct StoredChunk {
    pub page: Arc<StaticBuffer>,
    pub starts: Chunk,
    /// Where its rest vertices and their influences start, if the device skins it.
    pub skin: Option<SkinnedChunk>,
    /// Where its Gaussians and their spherical harmonics start, if it is of splats.
    pub gaussians: [u32; 2],
    pub bytes: u64,
}

/// A chunk with its place in a page.
struct Layout<'a> {
    primitive: &'a Primitive,
    chunk: &'a scene::Chunk,
    starts: Chunk,
    skin: Option<(SkinnedChunk, &'a Deformer)>,
    gaussians: [u32; 2],
    bytes: std::ops::Range<u64>,
}

/// A primitive's rest vertices and joints, if the device skins it. The host deforms one with morph targets, which are
/// sparse and of no bounded size, and one that is never posed again.
pub fn device_skin(model: &Model, primitive: usize) -> Option<(&Deformer, &JointMatrices)> {
    let deformer = model.primitives[primitive].deformer.as_deref()?;
    let is_simple = deformer.targets.is_empty() && deformer.influences.len() <= MAX_INFLUENCE_SETS;
    let joints = model.joints.get(primitive)?.as_deref()?;
    (is_simple && !model.animations().is_empty()).then_some((deformer, joints))
}

/// Uploads models into shared geometry pages. Each model's `bool` says whether to include its LODs.
pub fn upload_pages<'a>(
    uploader: &mut Uploader,
    models: impl Iterator<Item = (&'a Model, bool)> + Clone,
) -> Result<Vec<StoredModel>> {
    let mut pages: Vec<Vec<Layout>> = Vec::new();
    for (model, with_lods) in models.clone() {
        for (index, geometry) in model.geometries(with_lods).enumerate() {
            let deformer = device_skin(model, index).map(|(deformer, _)| deformer);
            for chunk in geometry.chunks() {
                let from = |start| Layout::new(&model.primitives[index], deformer, chunk, start);
                let next =
                    pages.last().and_then(|page| page.last()).map(|last| from(last.bytes.end));
                match pages.last_mut().zip(next.filter(|next| next.bytes.end <= PAGE_BYTES)) {
                    Some((page, next)) => page.push(next),
                    None => pages.push(vec![from(0)]),
                }
            }
        }
    }
    let mut stored = Vec::new();
    for (number, layouts) in pages.into_iter().enumerate() {
        let size = layouts.last().map_or(0, |last| last.bytes.end);
        let fill = |bytes: &mut [u8]| layouts.iter().for_each(|layout| layout.write(bytes));
        let page = Arc::new(uploader.buffer(&format!("geometry page {number}"), size, fill)?);
        stored.extend(layouts.into_iter().map(
            |Layout { starts, skin, gaussians, bytes, .. }| StoredChunk {
                page: page.clone(),
                starts,
                skin: skin.map(|(skin, _)| skin),
                gaussians,
                bytes: bytes.end - bytes.start,
            },
        ));
    }
    let mut stored = stored.into_iter();
    let mut take =
        |geometry: scene::Geometry| Vec::from_iter(stored.by_ref().take(geometry.chunks().count()));
    Ok(models
        .map(|(model, with_lods)| model.geometries(with_lods).map(&mut take).collect())
        .collect())
}

impl<'a> Layout<'a> {
    /// Lays out a chunk's index and vertex arrays, from byte `start` on.
    fn new(
        primitive: &'a Primitive,
        deformer: Option<&'a Deformer>,
        chunk: &'a scene::Chunk,
        start: u64,
    ) -> Self {
        let (mut end, vertices) = (start, chunk.vertices.len());
        let mut array = |element: usize, count: usize, is_missing: bool| {
            if is_missing {
                return NONE;
            }
            let first = end.div_ceil(element as u64);
            end = (first + count as u64) * element as u64;
            first as u32
        };
        let mut deformable = || Chunk {
            positions: array(size_of::<Vec3>(), vertices, false),
            normals: array(size_of::<Vec3>(), vertices, primitive.normals.is_empty()),
            tangents: array(size_of::<Vec4>(), vertices, primitive.tangents.is_empty()),
            ..Default::default()
        };
        let (posed, rest) = (deformable(), deformer.map(|_| deformable()));
        let starts = Chunk {
            triangles: array(size_of::<[u32; 3]>(), chunk.triangles.len(), false),
            uvs: primitive
                .uvs
                .each_ref()
                .map(|uvs| array(size_of::<Vec2>(), vertices, uvs.is_empty())),
            colors: array(size_of::<Vec4>(), vertices, primitive.colors.is_empty()),
            ..posed
        };
        let skin = rest.zip(deformer).map(|(rest, deformer)| {
            let count = 4 * deformer.influences.len();
            let influences = array(size_of::<UVec2>(), vertices * count, false);
            let (influence_count, vertex_count) = (count as u32, vertices as u32);
            (
                SkinnedChunk {
                    posed,
                    rest,
                    influences,
                    influence_count,
                    vertex_count,
                    first_joint: 0,
                },
                deformer,
            )
        });
        let gaussians = primitive.gaussians.as_ref().map_or([NONE; 2], |gaussians| {
            [
                array(size_of::<Gaussian>(), vertices, false),
                array(size_of::<Vec3>(), vertices * gaussians.coefficients(), false),
            ]
        });
        Self { primitive, chunk, starts, skin, gaussians, bytes: start..end }
    }

    fn write(&self, page: &mut [u8]) {
        fn put<T: Pod>(page: &mut [u8], first: u32, values: impl Iterator<Item = T>) {
            if first != NONE {
                let places =
                    page[first as usize * size_of::<T>()..].chunks_exact_mut(size_of::<T>());
                places
                    .zip(values)
                    .for_each(|(place, value)| place.copy_from_slice(bytemuck::bytes_of(&value)));
            }
        }
        let Self { primitive, chunk, starts, .. } = self;
        let vertices = || chunk.vertices.iter().map(|&vertex| vertex as usize);
        put(page, starts.triangles, chunk.triangles.iter().copied());
        put(page, starts.positions, vertices().map(|vertex| primitive.positions[vertex]));
        put(page, starts.normals, vertices().map(|vertex| primitive.normals[vertex]));
        put(page, starts.tangents, vertices().map(|vertex| primitive.tangents[vertex]));
        put(page, starts.uvs[0], vertices().map(|vertex| primitive.uvs[0][vertex]));
        put(page, starts.uvs[1], vertices().map(|vertex| primitive.uvs[1][vertex]));
        put(page, starts.colors, vertices().map(|vertex| primitive.colors[vertex]));
        if let Some(gaussians) = &primitive.gaussians {
            let harmonics = |vertex: usize| {
                &gaussians.harmonics[vertex * gaussians.coefficients()..]
                    [..gaussians.coefficients()]
            };
            put(page, self.gaussians[0], vertices().map(|vertex| gaussians.splats[vertex]));
            put(page, self.gaussians[1], vertices().flat_map(harmonics).copied());
        }
        if let Some((SkinnedChunk { rest, influences, .. }, deformer)) = self.skin {
            put(page, rest.positions, vertices().map(|vertex| deformer.positions[vertex]));
            put(page, rest.normals, vertices().map(|vertex| deformer.normals[vertex]));
            put(page, rest.tangents, vertices().map(|vertex| deformer.tangents[vertex]));
            let pairs = vertices()
                .flat_map(|vertex| deformer.influences.iter().flat_map(move |set| set[vertex]));
            put(page, influences, pairs.map(|(joint, weight)| UVec2::new(joint, weight.to_bits())));
        }
    }
}
