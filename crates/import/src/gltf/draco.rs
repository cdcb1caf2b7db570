//! Primitives that are compressed with Draco: `KHR_draco_mesh_compression`.
//!
//! A stream is decoded into packed arrays, which are then read as any accessor's elements are.

use std::collections::{BTreeMap, HashMap};

use ::gltf::json::accessor::ComponentType;
use ::gltf::json::mesh::{Mode, Primitive};
use anyhow::{Context, Result, anyhow, ensure};
use draco_core::{DataType, DecodeLimits, DecoderBuffer, MeshDecoder, PointAttribute, PointIndex};
use rayon::prelude::*;
use serde::Deserialize;

use super::buffers::Buffers;
use super::document::{Document, extension, known};
use super::nodes::PlacedNode;
use crate::limits;

pub(super) const NAME: &str = "KHR_draco_mesh_compression";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Reference {
    pub buffer_view: usize,
    /// The Draco attribute ID for each glTF attribute semantic.
    pub attributes: HashMap<String, u32>,
}

impl Reference {
    pub fn of(primitive: &Primitive) -> Result<Option<Self>> {
        let extensions = primitive.extensions.as_ref().map(|extensions| &extensions.others);
        let reference = extension(extensions, NAME)?;
        let has_points = known(primitive.mode) == Some(Mode::Points);
        ensure!(
            reference.is_none() || !has_points,
            "points that are compressed with Draco are not read"
        );
        Ok(reference)
    }
}

/// A decoded Draco attribute or index buffer, tightly packed: one element of `width` components for
/// each vertex, or for each triangle corner.
pub(super) struct Array {
    pub bytes: Vec<u8>,
    pub component: ComponentType,
    pub width: usize,
}

pub(super) struct Decoded {
    pub indices: Array,
    attributes: HashMap<u32, Array>,
}

impl Decoded {
    pub fn attribute(&self, id: u32) -> Result<&Array> {
        self.attributes.get(&id).with_context(|| format!("the Draco data has no attribute {id}"))
    }
}

/// The decoded Draco streams, by buffer view index.
pub(super) struct Streams(HashMap<usize, Result<Decoded>>);

impl Streams {
    /// Decodes the Draco streams of the nodes' meshes in parallel. A stream's error is kept for
    /// [`Self::get`] to report.
    pub fn decode(document: &Document, buffers: &Buffers, nodes: &[PlacedNode]) -> Result<Self> {
        let meshes: BTreeMap<_, _> = (nodes.iter().filter_map(|node| node.mesh()))
            .filter_map(|index| Some((index, document.meshes.get(index)?)))
            .collect();
        let declared = |primitive: &Primitive| {
            let view = Reference::of(primitive).ok()??.buffer_view;
            let indices = primitive.indices.and_then(|index| document.accessors.get(index.value()));
            Some((view, indices.map_or(0, |accessor| accessor.count.0 / 3)))
        };
        let views: HashMap<_, _> =
            meshes.values().flat_map(|mesh| &mesh.primitives).filter_map(declared).collect();
        let total = views.values().fold(0_u64, |sum, &faces| sum.saturating_add(faces));
        let limit = limits::TRIANGLES;
        ensure!(total <= limit, "the meshes have {total} triangles, over the limit of {limit}");
        /// The bytes per triangle of the Draco decoder's tables and attributes, and of our copy.
        const BYTES_PER_FACE: u64 = 200;
        let _reservation =
            triptych_base::memory::reserve(total * BYTES_PER_FACE, "decoding its Draco data")?;
        let stream =
            |(view, faces)| (view, buffers.view(view).and_then(|data| decode(data.bytes, faces)));
        Ok(Self(views.into_par_iter().map(stream).collect()))
    }

    pub fn get(&self, view: usize) -> Result<&Decoded> {
        let stream = self.0.get(&view).expect("every placed primitive's stream was decoded");
        stream.as_ref().map_err(|error| anyhow!("the Draco data in buffer view {view}: {error:#}"))
    }
}

/// Decodes one Draco stream. A few bytes can encode any number of faces, so the decoder is limited
/// to about `declared_faces`, the count in the glTF JSON.
fn decode(bytes: &[u8], declared_faces: u64) -> Result<Decoded> {
    /// The limit on decoded bytes per triangle: three vertices, each with every attribute.
    const MAX_BYTES_PER_FACE: u64 = 3 * 256;
    let faces = declared_faces + limits::IMPLIED_ELEMENTS as u64;
    let limits = (DecodeLimits::default().with_max_faces(faces).with_max_points(3 * faces))
        .with_max_decoded_bytes(faces * MAX_BYTES_PER_FACE);
    let mut mesh = draco_core::Mesh::new();
    (MeshDecoder::new().decode(&mut DecoderBuffer::new(bytes).with_limits(limits), &mut mesh))
        .context("it is damaged or truncated")?;
    ensure!(mesh.num_points() as u64 <= 3 * faces, "it has more points than its faces can use");

    let corners = mesh.faces().iter().flatten().flat_map(|point| point.0.to_le_bytes());
    let indices = Array { bytes: corners.collect(), component: ComponentType::U32, width: 1 };
    let attributes = (0..mesh.num_attributes()).map(|number| mesh.attribute(number));
    let attributes = attributes.filter_map(|attribute| {
        Some((attribute.unique_id(), expand_attribute(attribute, mesh.num_points())?))
    });
    Ok(Decoded { indices, attributes: attributes.collect() })
}

/// Expands an attribute to one value a point, since Draco's points share values and glTF's vertices
/// do not. Returns `None` for a type that glTF lacks.
fn expand_attribute(attribute: &PointAttribute, points: usize) -> Option<Array> {
    let component = match attribute.data_type() {
        DataType::Int8 => ComponentType::I8,
        DataType::Uint8 => ComponentType::U8,
        DataType::Int16 => ComponentType::I16,
        DataType::Uint16 => ComponentType::U16,
        DataType::Uint32 => ComponentType::U32,
        DataType::Float32 => ComponentType::F32,
        _ => return None,
    };
    let width = Some(attribute.num_components().into()).filter(|width| (1..=4).contains(width))?;
    let (size, stride) = (width * component.size(), usize::try_from(attribute.byte_stride()).ok()?);
    let mut bytes = Vec::with_capacity(points * size);
    for point in 0..points as u32 {
        let start = (attribute.mapped_index(PointIndex(point)).0 as usize).checked_mul(stride)?;
        bytes.extend_from_slice(attribute.buffer().data().get(start..)?.get(..size)?);
    }
    Some(Array { bytes, component, width })
}
