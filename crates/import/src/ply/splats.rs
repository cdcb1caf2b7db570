//! Gaussian splats in PLY: as the 3DGS paper's code saves them, and as SuperSplat compresses them.

use std::f32::consts::SQRT_2;

use anyhow::{Context, Result, ensure};
use glam::{Quat, Vec3};
use triptych_scene::{Model, Up};

use super::colors::ColorColumns;
use super::header::Element;
use super::records::{Record, Records};
use crate::Warnings;
use crate::splats::{self, COEFFICIENTS, Splat, Splats};

/// The number of consecutive splats that a compressed file quantises within one set of ranges.
const CHUNK_SPLATS: usize = 256;

pub(super) fn recognises(vertex: &Element) -> bool {
    let has = |name| vertex.find(&[name], false).is_some();
    has("packed_position") || has("scale_0") && has("rot_0")
}

pub(super) fn read(
    elements: &[Element],
    vertex: &Element,
    mut records: Records,
    warnings: &Warnings,
) -> Result<Model> {
    let is_compressed = vertex.find(&["packed_position"], false).is_some();
    let sh =
        elements.iter().find(|element| is_compressed && element.name == "sh").unwrap_or(vertex);
    ensure!(
        sh.count == vertex.count,
        "it has harmonics for {} of its {} splats",
        sh.count,
        vertex.count
    );
    let harmonics = harmonic_columns(sh, warnings)?;
    ensure!(
        !is_compressed || harmonics.is_empty() || sh.name == "sh",
        "its compressed harmonics are not in an element \"sh\""
    );
    let (mut splats, mut chunks) =
        (Splats::new(vertex.count as usize, harmonics.len())?, Vec::new());
    for element in elements {
        if std::ptr::eq(element, vertex) && is_compressed {
            read_packed(vertex, &chunks, &mut records, &mut splats)?;
        } else if std::ptr::eq(element, vertex) {
            read_plain(vertex, &harmonics, &mut records, &mut splats)?;
        } else if std::ptr::eq(element, sh) {
            records.for_each_record(sh, |record| {
                // A byte is the floor of 256 (value / 8 + 0.5).
                splats
                    .harmonics
                    .extend(harmonics.iter().map(|&rgb| (vector(record, rgb) + 0.5) / 32.0 - 4.0));
                Ok(())
            })?;
        } else if element.name == "chunk" && is_compressed {
            chunks = read_chunks(element, &mut records)?;
        } else {
            records.for_each_record(element, |_| Ok(()))?;
        }
    }
    Ok(splats.into_model(Up::NegativeY, warnings))
}

fn columns<const N: usize>(element: &Element, names: [impl AsRef<str>; N]) -> Result<[usize; N]> {
    let mut found = [0; N];
    for (column, name) in found.iter_mut().zip(&names) {
        let name = name.as_ref();
        *column = element
            .find(&[name], false)
            .with_context(|| format!("the header gives a {} no {name}", element.name))?;
    }
    Ok(found)
}

fn vector(record: &Record, columns: [usize; 3]) -> Vec3 {
    record.vector(columns).as_vec3()
}

/// The red, green and blue columns of each harmonic above the constant one. The file has all reds first.
fn harmonic_columns(element: &Element, warnings: &Warnings) -> Result<Vec<[usize; 3]>> {
    let count =
        element.properties.iter().filter(|property| property.name.starts_with("f_rest_")).count();
    let stored = count / 3;
    ensure!(
        count % 3 == 0 && (stored + 1).isqrt().pow(2) == stored + 1,
        "its {count} f_rest properties make no whole degree of spherical harmonics"
    );
    if stored > COEFFICIENTS[3] {
        warnings.add("spherical harmonics above degree 3 are left out");
    }
    let names =
        |index: usize| [0, 1, 2].map(|channel| format!("f_rest_{}", channel * stored + index));
    (0..stored.min(COEFFICIENTS[3])).map(|index| columns(element, names(index))).collect()
}

/// Reads splats as they are trained: with logarithms of scales, and logits of opacities.
fn read_plain(
    vertex: &Element,
    harmonics: &[[usize; 3]],
    records: &mut Records,
    splats: &mut Splats,
) -> Result<()> {
    let position = columns(vertex, ["x", "y", "z"])?;
    let rotation = columns(vertex, ["rot_1", "rot_2", "rot_3", "rot_0"])?;
    let [opacity] = columns(vertex, ["opacity"])?;
    // 2D Gaussian splatting's discs have no third scale.
    let scale = ["scale_0", "scale_1", "scale_2"].map(|name| vertex.find(&[name], false));
    let constant = columns(vertex, ["f_dc_0", "f_dc_1", "f_dc_2"]);
    let (constant, color) = match ColorColumns::of(vertex) {
        Some(color) if constant.is_err() => ([0; 3], Some(color)),
        _ => (constant?, None),
    };
    records.for_each_record(vertex, |record| {
        let value = |column: usize| record.scalar(column) as f32;
        splats.push(Splat {
            position: vector(record, position),
            scale: scale.map(|column| column.map_or(0.0, |column| value(column).exp())).into(),
            rotation: Quat::from_array(rotation.map(value)),
            color: color.as_ref().map_or_else(
                || splats::color_of(vector(record, constant)),
                |color| color.read(record, 0, 1),
            ),
            opacity: (1.0 + (-value(opacity)).exp()).recip(),
        });
        splats.harmonics.extend(harmonics.iter().map(|&rgb| vector(record, rgb)));
        Ok(())
    })
}

/// The minimum and maximum of a chunk's positions, logarithms of scales, and colours.
type Chunk = [[Vec3; 2]; 3];

fn read_chunks(element: &Element, records: &mut Records) -> Result<Vec<Chunk>> {
    let range = |names: [&str; 3]| {
        let end = |end: &str| columns(element, names.map(|name| format!("{end}_{name}")));
        anyhow::Ok([end("min")?, end("max")?])
    };
    let (position, scale) = (range(["x", "y", "z"])?, range(["scale_x", "scale_y", "scale_z"])?);
    // The first version of the format has no ranges of colour.
    let (color, mut chunks) = (range(["r", "g", "b"]).ok(), Vec::new());
    records.for_each_record(element, |record| {
        let read = |range: [[usize; 3]; 2]| range.map(|end| vector(record, end));
        let chunk = [read(position), read(scale), color.map_or([Vec3::ZERO, Vec3::ONE], read)];
        Ok(triptych_base::memory::push(&mut chunks, chunk, "chunks")?)
    })?;
    Ok(chunks)
}

fn read_packed(
    vertex: &Element,
    chunks: &[Chunk],
    records: &mut Records,
    splats: &mut Splats,
) -> Result<()> {
    let packed =
        columns(vertex, ["packed_position", "packed_scale", "packed_color", "packed_rotation"])?;
    let unorm = |word: u32, (shift, bits): (u32, u32)| {
        (word >> shift & ((1 << bits) - 1)) as f32 / ((1 << bits) - 1) as f32
    };
    let within = |[min, max]: [Vec3; 2], word: u32, fields: [(u32, u32); 3]| {
        min + (max - min) * Vec3::from(fields.map(|field| unorm(word, field)))
    };
    const BITS_11_10_11: [(u32, u32); 3] = [(21, 11), (11, 10), (0, 11)];
    let mut ranges = chunks.iter().flat_map(|chunk| std::iter::repeat_n(chunk, CHUNK_SPLATS));
    records.for_each_record(vertex, |record| {
        let &[positions, scales, colors] = ranges.next().context("its chunk is missing")?;
        let [position, scale, color, rotation] = packed.map(|column| record.scalar(column) as u32);
        let smallest = [20, 10, 0].map(|shift| (unorm(rotation, (shift, 10)) - 0.5) * SQRT_2);
        let [w, x, y, z] = splats::from_smallest_three(smallest, rotation as usize >> 30);
        splats.push(Splat {
            position: within(positions, position, BITS_11_10_11),
            scale: within(scales, scale, BITS_11_10_11).exp(),
            rotation: Quat::from_xyzw(x, y, z, w),
            color: within(colors, color, [(24, 8), (16, 8), (8, 8)]),
            opacity: unorm(color, (0, 8)),
        });
        Ok(())
    })
}
