//! STL, as text or binary, with either convention for the colours of facets.
//!
//! The facets' normals are not read: shading is flat, and both sides are drawn.

use anyhow::{Result, bail, ensure};
use glam::{DVec3, Vec3};
use triptych_scene::{MaterialIndex, Model};

use super::polygons::{Corner, Polygons};
use super::text::{Lines, Words};
use super::{Warnings, appearance, file, limits};

/// The size in bytes of a binary STL's header: 80 bytes of free text and the facet count.
const HEADER_SIZE: usize = 84;
/// The size in bytes of a binary STL's facet: a normal, three vertices and two attribute bytes.
const FACET_SIZE: usize = 50;

fn declared_count(bytes: &[u8]) -> Option<u64> {
    Some(u32::from_le_bytes(*bytes.get(HEADER_SIZE - 4..)?.first_chunk()?).into())
}

pub(super) fn has_binary_length(bytes: &[u8]) -> bool {
    declared_count(bytes)
        .is_some_and(|count| (bytes.len() - HEADER_SIZE) as u64 == count * FACET_SIZE as u64)
}

/// Detects a binary STL of the wrong length: its first facets have unit or zero normals, and
/// vertices of plausible magnitude.
pub(super) fn recognises_binary(bytes: &[u8]) -> bool {
    let facets = bytes.get(HEADER_SIZE..).unwrap_or_default().as_chunks::<FACET_SIZE>().0;
    let is_plausible = |facet| {
        let [normal, points @ ..] = normal_and_vertices(facet);
        let has_plausible_length = |point: &Vec3| (1e-12..1e12).contains(&point.length());
        (normal == Vec3::ZERO || (normal.length() - 1.0).abs() < 0.01)
            && points.iter().filter(|point| has_plausible_length(point)).count() >= 2
    };
    !facets.is_empty() && facets.iter().take(4).all(is_plausible)
}

/// Detects an ASCII STL. Binary files may start with "solid" too, but the top byte of their count
/// is not text, and they do not go on with a facet's keywords.
pub(super) fn recognises_text(text: &[u8]) -> bool {
    let start = text.trim_ascii_start().get(..5).unwrap_or_default();
    let mut first = text.iter().take(HEADER_SIZE + FACET_SIZE);
    let head = String::from_utf8_lossy(&text[..text.len().min(512)]).to_lowercase();
    let starts_with = |keyword: &[u8]| start.eq_ignore_ascii_case(keyword);
    starts_with(b"solid") && first.all(|&byte| byte >= b'\t')
        || (starts_with(b"solid") || starts_with(b"facet")) && head.matches("vertex").count() >= 3
}

fn normal_and_vertices(facet: &[u8; FACET_SIZE]) -> [Vec3; 4] {
    let floats: &[[u8; 4]] = facet.as_chunks().0;
    std::array::from_fn(|n| std::array::from_fn(|i| f32::from_le_bytes(floats[3 * n + i])).into())
}

pub(super) fn read_binary(bytes: &[u8], warnings: &Warnings) -> Result<Model> {
    let Some(declared) = declared_count(bytes) else {
        bail!(
            "the file is truncated: it ends at byte {} of an STL header's {HEADER_SIZE}",
            bytes.len()
        );
    };
    let (header, body) = bytes.split_at(HEADER_SIZE);
    let (facets, remainder) = body.as_chunks::<FACET_SIZE>();
    // Streaming exporters cannot seek back to fill in the count.
    let count = if declared == 0 && remainder.is_empty() { facets.len() as u64 } else { declared };
    ensure!(
        count <= facets.len() as u64,
        "the file is truncated: the count at byte 80 declares {count} triangles, but it ends at \
         byte {}, after {}",
        bytes.len(),
        facets.len()
    );
    let limit = limits::TRIANGLES;
    ensure!(count <= limit, "its {count} triangles are over the limit of {limit}");
    let (facets, surplus) = facets.split_at(count as usize);
    if !surplus.is_empty() {
        let extra = surplus.len() * FACET_SIZE + remainder.len();
        warnings.add(format!("{extra} bytes after its {count} triangles are left out"));
    }

    let attribute_bits = |facet: &[u8; FACET_SIZE]| u16::from_le_bytes([facet[48], facet[49]]);
    let color_encoding = ColorEncoding::new(header, facets.iter().map(attribute_bits));
    let mut welder = Welder::new(facets.len());
    welder.polygons.select("", MaterialIndex(0));
    for facet in facets {
        let ([_, points @ ..], color) =
            (normal_and_vertices(facet), color_encoding.color(attribute_bits(facet)));
        let mut corners = points.map(|point| Corner { color, ..welder.corner(point.as_dvec3()) });
        welder.polygons.add(&mut corners)?;
    }
    let material = appearance::default_material(color_encoding != ColorEncoding::None);
    welder.polygons.finish(vec![material], warnings)
}

/// How a facet's attribute bytes hold five bits each of red, green and blue.
#[derive(PartialEq)]
enum ColorEncoding {
    None,
    /// VisCAM and SolidView: blue is in the lowest bits, and the top bit marks a valid colour.
    Viscam,
    /// Materialise Magics: red is in the lowest bits, and the top bit selects the header's colour,
    /// which this holds.
    Magics(Vec3),
    /// Every facet takes this colour, from the header's `COLOR=`.
    Uniform(Vec3),
}

impl ColorEncoding {
    fn new(header: &[u8], mut attribute_bits: impl Iterator<Item = u16>) -> Self {
        let header_color = header.windows(9).find_map(|window| window.strip_prefix(b"COLOR="));
        let header_color =
            header_color.map(|rgb| Vec3::from([0, 1, 2].map(|n| f32::from(rgb[n]) / 255.0)));
        match header_color {
            Some(color) if attribute_bits.any(|bits| bits != 0) => Self::Magics(color),
            Some(color) => Self::Uniform(color),
            None if attribute_bits.any(|bits| bits >> 15 == 1) => Self::Viscam,
            None => Self::None,
        }
    }

    fn color(&self, bits: u16) -> Vec3 {
        let unpack = |shifts: [u16; 3]| Vec3::from(shifts.map(|by| f32::from(bits >> by & 31)));
        match (self, bits >> 15) {
            (Self::Viscam, 1) => unpack([10, 5, 0]) / 31.0,
            (Self::Magics(_), 0) => unpack([0, 5, 10]) / 31.0,
            (Self::Magics(color) | Self::Uniform(color), _) => *color,
            (Self::Viscam | Self::None, _) => Vec3::ONE,
        }
    }
}

pub(super) fn read_text(text: &[u8], warnings: &Warnings) -> Result<Model> {
    /// About the fewest bytes in which a facet can be written.
    const MIN_FACET_TEXT_SIZE: usize = 100;
    let mut reader = TextReader {
        welder: Welder::new(text.len() / MIN_FACET_TEXT_SIZE),
        facet: None,
        in_solid: false,
    };
    reader.welder.polygons.select("", MaterialIndex(0));
    let mut lines = Lines::new(text);
    while let Some(words) = lines.next() {
        reader.line(words).map_err(|error| lines.with_line_number(error))?;
    }
    let line = lines.number;
    ensure!(!reader.in_solid, "the file is truncated: it ends at line {line}, before \"endsolid\"");
    reader.welder.polygons.finish(vec![appearance::default_material(false)], warnings)
}

struct TextReader {
    welder: Welder,
    /// The corners read so far of the current facet, or `None` outside "facet" … "endfacet".
    facet: Option<Vec<Corner>>,
    in_solid: bool,
}

impl TextReader {
    /// Parses one line. Exporters split keywords ("end loop"), and join them to what follows
    /// ("endsolidPart").
    fn line(&mut self, mut words: Words) -> Result<()> {
        let mut is_in_normal = false;
        while let Some(word) = words.next() {
            let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
            let starts = |keyword: &str| {
                word.get(..keyword.len())
                    .is_some_and(|prefix| prefix.eq_ignore_ascii_case(keyword.as_bytes()))
            };
            let ends_facet = is("endfacet") || is("end") && take_word(&mut words, "facet");
            match &mut self.facet {
                Some(corners) if is("vertex") => {
                    corners.push(self.welder.corner(words.numbers()?.into()));
                }
                Some(_) if ends_facet => self.end_facet()?,
                Some(_) if is("normal") => is_in_normal = true,
                Some(_) if is("end") && take_word(&mut words, "loop") => {}
                Some(_) if is("outer") || is("loop") || is("outerloop") || is("endloop") => {}
                _ if is("facet") || is("facetnormal") => {
                    self.end_facet()?;
                    (self.facet, is_in_normal) = (Some(Vec::with_capacity(3)), true);
                }
                facet if starts("endsolid") || is("end") && facet.is_none() => {
                    self.end_facet()?;
                    self.in_solid = false;
                    break;
                }
                // A facet's normal is not read, so it may be spelled in any way.
                Some(_) if is_in_normal => {}
                None if is("color") => break,
                // Outside a solid, only the start of the next one is of any concern.
                None if starts("solid") || !self.in_solid => {
                    self.in_solid = starts("solid");
                    self.welder.polygons.select(&words.name(), MaterialIndex(0));
                    break;
                }
                _ => bail!("\"{}\" does not belong here", file::preview(word)),
            }
        }
        Ok(())
    }

    fn end_facet(&mut self) -> Result<()> {
        let Some(mut corners) = self.facet.take() else { return Ok(()) };
        ensure!(corners.len() >= 3, "the facet has {} vertices", corners.len());
        self.welder.polygons.add(&mut corners)
    }
}

/// Takes the next word if it is `keyword`, in any case.
fn take_word(words: &mut Words, keyword: &str) -> bool {
    let is_next =
        words.clone().next().is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes()));
    is_next && words.next().is_some()
}

/// Welds vertices: STL repeats them for each facet, and clusters (meshlets) need them shared.
///
/// The table is a direct-mapped cache: a point is looked for in one slot, and takes it if it is
/// new. So a few points stay duplicated, which is invisible, and no file can make the search slow.
struct Welder {
    polygons: Polygons,
    /// Each hash table slot holds a point's index and hash, which saves a cache miss on a mismatch.
    slots: Vec<(u32, u32)>,
}

impl Welder {
    fn new(facets: usize) -> Self {
        let slots = vec![(0, 0); (4 * facets).next_power_of_two().min(1 << 18)];
        Self { polygons: Polygons::default(), slots }
    }

    fn corner(&mut self, point: DVec3) -> Corner {
        // Fibonacci hashing. A widened `f32`'s low bits are zero, so the high ones are rotated in.
        let mix = |hash: u64, value: f64| {
            (hash ^ value.to_bits()).rotate_left(32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let hash = (point.to_array().into_iter().fold(0, mix) >> 32) as u32;
        let slot = (u64::from(hash) * self.slots.len() as u64) >> 32;
        let ((index, tag), points) = (&mut self.slots[slot as usize], &mut self.polygons.points);
        if *tag != hash || points.get(*index as usize) != Some(&point) {
            (*index, *tag) = (points.len() as u32, hash);
            points.push(point);
        }
        Corner::at(*index)
    }
}
