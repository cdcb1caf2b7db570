//! Accessors: typed, strided and perhaps sparse arrays in a buffer.
//!
//! Opening one checks that all its elements lie within their buffer views, so no read can fail.

use std::ops::RangeInclusive;

use ::gltf::json::accessor::{ComponentType, Type, sparse};
use ::gltf::json::{self, Index};
use anyhow::{Context, Result, bail, ensure};

use super::buffers::{self, View};
use super::document::known;
use super::{Source, draco};
use crate::limits;

pub(super) struct Accessor<'a> {
    index: usize,
    /// The number of elements, at most `u32::MAX`.
    pub count: usize,
    component: ComponentType,
    pub normalized: bool,
    /// The elements in the accessor's buffer view, or `None` if it has no view and they are zero.
    dense: Option<Elements<'a>>,
    /// The sparse indices, and the values that replace the dense elements at them.
    sparse: Option<(Vec<u32>, Elements<'a>)>,
    element_size: usize,
}

impl<'a> Accessor<'a> {
    /// Validates the accessor at `index`. `widths` are the component counts to accept.
    pub fn open(
        source: &'a Source,
        index: Index<json::Accessor>,
        widths: RangeInclusive<usize>,
    ) -> Result<Self> {
        let index = index.value();
        let json = source.document.accessors.lookup(index, "accessor")?;
        Self::from_json(source, index, json, widths).with_context(|| format!("accessor {index}"))
    }

    fn from_json(
        source: &'a Source,
        index: usize,
        json: &json::Accessor,
        widths: RangeInclusive<usize>,
    ) -> Result<Self> {
        let component = known(json.component_type).context("its componentType is unknown")?.0;
        let element_type = known(json.type_).context("its type is unknown")?;
        let is_accepted =
            widths.contains(&element_type.multiplicity()) && element_type != Type::Mat2;
        ensure!(
            is_accepted,
            "its type, {}, is wrong for this use",
            format!("{element_type:?}").to_uppercase()
        );
        let element_size = element_type.multiplicity() * component.size();
        let count = json.count.0;
        let offset = json.byte_offset.unwrap_or_default().0;
        let dense = (json.buffer_view)
            .map(|view| Elements::new(source, view, offset, count, element_size))
            .transpose()?;
        ensure!(count <= u32::MAX.into(), "its count of {count} is beyond 32-bit indices");
        let sparse = (json.sparse.as_ref())
            .map(|sparse| open_sparse(source, sparse, count, element_size).context("sparse"))
            .transpose()?;
        let (count, normalized) = (count as usize, json.normalized);
        Ok(Self { index, count, component, normalized, dense, sparse, element_size })
    }

    /// Wraps a decoded Draco array as an accessor. The array supplies the count and the component
    /// type; the JSON accessor at `index`, if any, supplies only `normalized`.
    pub fn decoded(
        source: &Source,
        index: Option<Index<json::Accessor>>,
        array: &'a draco::Array,
        widths: RangeInclusive<usize>,
    ) -> Result<Self> {
        let draco::Array { ref bytes, component, width } = *array;
        let json = index.map(|index| source.document.accessors.lookup(index.value(), "accessor"));
        let normalized = json.transpose()?.is_some_and(|json| json.normalized);
        ensure!(
            widths.contains(&width),
            "the Draco data has {width} components, wrong for this use"
        );
        let (index, size) = (index.map_or(0, |index| index.value()), width * component.size());
        let count = bytes.len() / size;
        let dense = Some(Elements { bytes, count, stride: size, size });
        Ok(Self { index, count, component, normalized, dense, sparse: None, element_size: size })
    }

    /// Fails if the accessor declares far more elements than the file stores, as one without a
    /// buffer view can, before memory is spent on them.
    pub fn ensure_stored(&self) -> Result<()> {
        let Self { index, count, .. } = self;
        let stored = self.sparse.as_ref().map_or(0, |(sparse_indices, _)| sparse_indices.len());
        ensure!(
            self.dense.is_some() || *count <= stored + limits::IMPLIED_ELEMENTS,
            "accessor {index} declares {count} elements, and the file holds {stored} of them"
        );
        Ok(())
    }

    /// Reads every element as an unsigned index.
    pub fn indices(&self) -> Result<Vec<u32>> {
        let mut indices = match &self.dense {
            Some(dense) => dense.unsigned(self.component),
            None => Ok(vec![0; self.count]),
        }
        .with_context(|| format!("accessor {}", self.index))?;
        if let Some((sparse_indices, values)) = &self.sparse {
            for (&index, value) in sparse_indices.iter().zip(values.unsigned(self.component)?) {
                indices[index as usize] = value;
            }
        }
        Ok(indices)
    }

    /// Reads the elements at `indices`, which must ascend and be below the count. Components that
    /// the accessor lacks are 1, as the alpha of an RGB colour is.
    pub fn floats<const N: usize, T: From<[f32; N]>>(&self, indices: &[u32]) -> Vec<T> {
        // A normalized integer is divided by its type's maximum, and clamped at -1.
        let scaled = |value: f32, maximum: f32| match self.normalized {
            true => (value / maximum).max(-1.0),
            false => value,
        };
        match self.component {
            ComponentType::I8 => {
                self.gather(indices, |b| scaled(i8::from_le_bytes(b).into(), 127.0))
            }
            ComponentType::U8 => {
                self.gather(indices, |b| scaled(u8::from_le_bytes(b).into(), 255.0))
            }
            ComponentType::I16 => {
                self.gather(indices, |b| scaled(i16::from_le_bytes(b).into(), 32767.0))
            }
            ComponentType::U16 => {
                self.gather(indices, |b| scaled(u16::from_le_bytes(b).into(), 65535.0))
            }
            ComponentType::U32 => {
                self.gather(indices, |b| scaled(u32::from_le_bytes(b) as f32, u32::MAX as f32))
            }
            ComponentType::F32 => self.gather(indices, f32::from_le_bytes),
        }
    }

    fn gather<const N: usize, const SIZE: usize, T: From<[f32; N]>>(
        &self,
        indices: &[u32],
        convert: impl Fn([u8; SIZE]) -> f32,
    ) -> Vec<T> {
        let element = |bytes: &[u8]| {
            let mut values = [1.0; N];
            for (value, &component) in values.iter_mut().zip(bytes.as_chunks().0) {
                *value = convert(component);
            }
            T::from(values)
        };
        let mut result: Vec<T> = match &self.dense {
            Some(dense) => {
                indices.iter().map(|&index| element(dense.get(index as usize))).collect()
            }
            None => indices.iter().map(|_| element(&[0; 64][..self.element_size])).collect(),
        };
        if let Some((sparse_indices, values)) = &self.sparse {
            for (i, index) in sparse_indices.iter().enumerate() {
                if let Ok(slot) = indices.binary_search(index) {
                    result[slot] = element(values.get(i));
                }
            }
        }
        result
    }
}

fn open_sparse<'a>(
    source: &'a Source,
    sparse::Sparse { count, indices, values, .. }: &sparse::Sparse,
    accessor_count: u64,
    element_size: usize,
) -> Result<(Vec<u32>, Elements<'a>)> {
    let component = known(indices.component_type).context("its componentType is unknown")?.0;
    let elements = |view, offset, size| Elements::new(source, view, offset, count.0, size);
    let values = elements(values.buffer_view, values.byte_offset.0, element_size)?;
    let sparse_indices = elements(indices.buffer_view, indices.byte_offset.0, component.size())?;
    let sparse_indices = sparse_indices.unsigned(component)?;
    if let Some(index) = sparse_indices.iter().find(|&&index| u64::from(index) >= accessor_count) {
        bail!("index {index} is out of range: there are {accessor_count} elements");
    }
    Ok((sparse_indices, values))
}

/// A strided array of `count` elements of `size` bytes, all within `bytes`.
struct Elements<'a> {
    bytes: &'a [u8],
    count: usize,
    stride: usize,
    size: usize,
}

impl<'a> Elements<'a> {
    fn new(
        source: &'a Source,
        view: Index<json::buffer::View>,
        offset: u64,
        count: u64,
        size: usize,
    ) -> Result<Self> {
        let view = view.value();
        let View { bytes, stride } = source.buffers.view(view)?;
        let stride = stride.unwrap_or(size);
        ensure!(
            stride >= size,
            "buffer view {view} has a stride of {stride} for {size}-byte elements"
        );
        let span = |last: u64| last.saturating_mul(stride as u64).saturating_add(size as u64);
        let length = count.checked_sub(1).map_or(0, span);
        let bytes = buffers::slice(bytes, offset, length).with_context(|| {
            format!(
                "{count} elements from byte {offset} do not fit in the {} bytes of buffer view {view}",
                bytes.len()
            )
        })?;
        Ok(Self { bytes, count: count as usize, stride, size })
    }

    #[inline]
    fn get(&self, index: usize) -> &'a [u8] {
        &self.bytes[index * self.stride..][..self.size]
    }

    fn unsigned(&self, component: ComponentType) -> Result<Vec<u32>> {
        let all = (0..self.count).map(|index| self.get(index));
        Ok(match component {
            ComponentType::U8 => all.map(|b| b[0].into()).collect(),
            ComponentType::U16 => all.map(|b| u16::from_le_bytes([b[0], b[1]]).into()).collect(),
            ComponentType::U32 => {
                all.map(|b| u32::from_le_bytes([b[0], b[1], b[2], b[3]])).collect()
            }
            _ => bail!("indices have to be unsigned integers, and these are {component:?}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::cast_slice;
    use glam::{Vec3, vec2, vec3};
    use serde_json::json;

    use crate::tests::GltfBuilder;

    #[test]
    fn every_component_type_is_read_normalized_or_not() {
        let cases: [(_, &[u8], _, _); 5] = [
            (5120, cast_slice(&[-128i8, 127]), [-128.0, 127.0], [-1.0, 1.0]),
            (5121, &[51, 255], [51.0, 255.0], [0.2, 1.0]),
            (5122, cast_slice(&[-32768i16, 32767]), [-32768.0, 32767.0], [-1.0, 1.0]),
            (5123, cast_slice(&[13107u16, 65535]), [13107.0, 65535.0], [0.2, 1.0]),
            (5125, cast_slice(&[0u32, 1 << 31]), [0.0, 2_147_483_648.0], [0.0, 0.5]),
        ];
        for (component, bytes, plain, normalized) in cases {
            for (flag, [u, v]) in [(false, plain), (true, normalized)] {
                let mut model = GltfBuilder::triangle();
                let uvs = model.accessor(component, "VEC2", 3, &bytes.repeat(3));
                model.json["accessors"][uvs]["normalized"] = json!(flag);
                model.primitive()["attributes"]["TEXCOORD_0"] = json!(uvs);
                assert_eq!(model.scene().primitives[0].uvs[0], [vec2(u, v); 3], "{component}");
            }
        }
    }

    #[test]
    fn strides_and_offsets_need_no_alignment_or_final_padding() {
        let mut model = GltfBuilder::triangle();
        let positions =
            model.accessor(5121, "VEC3", 3, &[9, 1, 2, 3, 9, 9, 4, 5, 6, 9, 9, 7, 8, 0]);
        model.json["accessors"][positions]["byteOffset"] = json!(1);
        model.json["bufferViews"][positions]["byteStride"] = json!(5);
        model.primitive()["attributes"]["POSITION"] = json!(positions);
        let expected = [vec3(1.0, 2.0, 3.0), vec3(4.0, 5.0, 6.0), vec3(7.0, 8.0, 0.0)];
        assert_eq!(model.scene().primitives[0].positions, expected);
    }

    #[test]
    fn sparse_elements_replace_stored_ones_or_zeros() {
        let mut model = GltfBuilder::triangle();
        model.make_sparse(0, &[2], cast_slice(&[5f32, 6.0, 7.0]));
        let moved = vec3(5.0, 6.0, 7.0);
        assert_eq!(model.scene().primitives[0].positions, [Vec3::ZERO, Vec3::X, moved]);
        model.json["accessors"][0]["bufferView"].take();
        assert_eq!(model.scene().primitives[0].positions, [Vec3::ZERO, Vec3::ZERO, moved]);
    }

    #[test]
    fn indices_may_be_sparse() {
        let mut model = GltfBuilder::triangle();
        let indices = model.indices(&[0, 1, 2]);
        model.make_sparse(indices, &[0, 2], cast_slice(&[2u16, 0]));
        assert_eq!(model.scene().primitives[0].triangles, [[2, 1, 0]]);
    }

    #[test]
    fn a_count_that_the_file_cannot_hold_is_refused() {
        let mut model = GltfBuilder::triangle();
        for count in [4, 4_000_000_000, u64::MAX] {
            model.json["accessors"][0]["count"] = json!(count);
            model.assert_refused(&format!("POSITION: accessor 0: {count} elements from byte 0 do"));
        }
        model.json["accessors"][0]["count"] = json!(30_000_000);
        model.json["accessors"][0]["bufferView"].take();
        model.assert_refused("accessor 0 declares 30000000 elements");
    }

    #[test]
    fn a_misshapen_accessor_is_refused_with_its_cause() {
        let changed = |list: &str, key: &str, value| {
            let mut model = GltfBuilder::triangle();
            model.json[list][0][key] = value;
            model
        };
        changed("accessors", "type", json!("VEC2")).assert_refused("VEC2, is wrong");
        changed("accessors", "componentType", json!(5124)).assert_refused("componentType");
        changed("bufferViews", "byteStride", json!(4)).assert_refused("stride of 4");
        changed("bufferViews", "byteOffset", json!(u64::MAX)).assert_refused("buffer 0 ends at");
        let mut model = GltfBuilder::triangle();
        model.make_sparse(0, &[3], &[0; 12]);
        model.assert_refused("accessor 0: sparse: index 3 is out of range");
    }
}
