//! Geomview's Object File Format (OFF): a list of vertices, and then polygons with their colours.

use anyhow::{Context, Result, bail, ensure};
use glam::{DVec3, Vec3};
use triptych_base::memory;
use triptych_scene::{MaterialIndex, Model};

use super::polygons::{Corner, Polygons};
use super::text::{Lines, Words};
use super::{Warnings, appearance, file};

/// What the prefixes of the keyword `[ST][C][N][4][n]OFF` say that a vertex holds.
#[derive(Default)]
struct Layout {
    has_uv: bool,
    has_color: bool,
    has_normal: bool,
    is_homogeneous: bool,
    /// Whether the number of dimensions comes before the counts.
    has_dimension: bool,
}

impl Layout {
    /// Parses the keyword at the start of a line. Returns the rest of the line too, which in
    /// ModelNet's files has the counts with no space before them.
    fn parse(Words(mut line): Words) -> Option<(Self, Words)> {
        let mut layout = Self::default();
        loop {
            let flag;
            (flag, line) = match line {
                [b'O', b'F', b'F', rest @ ..] | [b'o', b'f', b'f', rest @ ..] => {
                    let ends_here = !rest.first().is_some_and(u8::is_ascii_alphabetic);
                    return ends_here.then_some((layout, Words(rest)));
                }
                [b'S', b'T', rest @ ..] => (&mut layout.has_uv, rest),
                [b'C', rest @ ..] => (&mut layout.has_color, rest),
                [b'N', rest @ ..] => (&mut layout.has_normal, rest),
                [b'4', rest @ ..] => (&mut layout.is_homogeneous, rest),
                [b'n', rest @ ..] => (&mut layout.has_dimension, rest),
                _ => return None,
            };
            *flag = true;
        }
    }
}

pub(super) fn recognises(text: &[u8]) -> bool {
    next_line(&mut Lines::new(text)).is_ok_and(|words| Layout::parse(words).is_some())
}

pub(super) fn read(text: &[u8], warnings: &Warnings) -> Result<Model> {
    let (mut lines, mut polygons) = (Lines::new(text), Polygons::default());
    let has_colors = read_lists(&mut lines, &mut polygons, warnings)
        .map_err(|error| lines.with_line_number(error))?;
    polygons.finish(vec![appearance::default_material(has_colors)], warnings)
}

/// Reads the whole file into `polygons`, and returns whether it has colours.
fn read_lists(lines: &mut Lines, polygons: &mut Polygons, warnings: &Warnings) -> Result<bool> {
    let (layout, [vertex_count, face_count]) = read_header(lines)?;
    let (mut vertices, mut colors) = (Vec::new(), Vec::new());
    for index in 0..vertex_count {
        let vertex = read_vertex(lines, &layout, index, warnings);
        let (point, corner) =
            vertex.with_context(|| format!("vertex {index} of {vertex_count}"))?;
        memory::push(&mut polygons.points, point, "vertices")?;
        memory::push(&mut vertices, corner, "vertices")?;
        if layout.has_color {
            memory::push(&mut colors, corner.color, "colours")?;
        }
    }
    appearance::rescale_colors(&mut colors);
    vertices.iter_mut().zip(colors).for_each(|(vertex, color)| vertex.color = color);
    polygons.select("", MaterialIndex(0));
    if face_count == 0 {
        vertices.chunks_mut(1).try_for_each(|point| polygons.add(point))?;
    }

    // Whether colours run to 1 or to 255 is known only after the last face.
    let (mut corners, mut faces, mut colors) = (Vec::new(), lines.clone(), Vec::new());
    let place = |index| format!("face {index} of {face_count}");
    for index in 0..face_count {
        let rest = read_face(lines, &vertices, &mut corners).with_context(|| place(index))?;
        if let Some(color) = read_color(rest, 0, warnings).with_context(|| place(index))? {
            memory::push(&mut colors, color, "colours")?;
        }
    }
    if next_line(lines).is_ok_and(|mut words| words.optional_number().is_some()) {
        warnings.add(format!("the lines after the last of its {face_count} faces are left out"));
    }
    appearance::rescale_colors(&mut colors);
    let has_colors = layout.has_color || !colors.is_empty();
    let mut colors = colors.into_iter();
    std::mem::swap(lines, &mut faces);
    for index in 0..face_count {
        let rest = read_face(lines, &vertices, &mut corners)?;
        if let Some(color) = read_color(rest, 0, warnings)?.and_then(|_| colors.next()) {
            corners.iter_mut().for_each(|corner| corner.color = color);
        }
        polygons.add(&mut corners).with_context(|| place(index))?;
    }
    Ok(has_colors)
}

/// Reads the keyword, which is optional, and the numbers of vertices and faces.
fn read_header(lines: &mut Lines) -> Result<(Layout, [u32; 2])> {
    let first = next_line(lines)?;
    let (layout, mut words) = Layout::parse(first.clone()).unwrap_or((Layout::default(), first));
    ensure!(!words.rest().starts_with(b"BINARY"), "binary OFF is not read; export it as text");
    if layout.has_dimension {
        let dimension = next_integer(&mut words, lines)?;
        ensure!(dimension == 3, "its vertices have {dimension} dimensions, and not 3");
    }
    Ok((layout, [next_integer(&mut words, lines)?, next_integer(&mut words, lines)?]))
}

fn read_vertex(
    lines: &mut Lines,
    layout: &Layout,
    index: u32,
    warnings: &Warnings,
) -> Result<(DVec3, Corner)> {
    let (mut words, mut corner) = (next_line(lines)?, Corner::at(index));
    let mut point = DVec3::from(words.numbers()?);
    if layout.is_homogeneous {
        point /= words.number()?;
    }
    if layout.has_normal {
        corner.normal = DVec3::from(words.numbers()?).as_vec3();
    }
    let uv_words = if layout.has_uv { 2 } else { 0 };
    if layout.has_color {
        corner.color = read_color(words.clone(), uv_words, warnings)?.unwrap_or(corner.color);
    }
    if layout.has_uv {
        for _ in uv_words..words.clone().count() {
            words.next();
        }
        corner.uv = appearance::uv(words.number()?, words.number()?);
    }
    Ok((point, corner))
}

/// Reads a face's corners, which may go on over several lines. Returns the rest of its last line.
fn read_face<'a>(
    lines: &mut Lines<'a>,
    vertices: &[Corner],
    corners: &mut Vec<Corner>,
) -> Result<Words<'a>> {
    let mut words = Words(b"");
    corners.clear();
    for _ in 0..next_integer(&mut words, lines)? {
        let (index, count) = (next_integer(&mut words, lines)?, vertices.len());
        let vertex = vertices.get(index as usize).with_context(|| {
            format!("index {index} is out of range: there are {count} vertices")
        })?;
        memory::push(corners, *vertex, "corners")?;
    }
    Ok(words)
}

/// Reads the colour, if any, that `words` hold before their last `following` words.
fn read_color(mut words: Words, following: usize, warnings: &Warnings) -> Result<Option<Vec3>> {
    match words.clone().count().saturating_sub(following) {
        0 => Ok(None),
        1 => {
            warnings.add("colours that are indices into a colour map are left out");
            Ok(None)
        }
        count => {
            let color = DVec3::from(words.numbers()?).as_vec3();
            if count > 3 && ![0.0, 1.0, 255.0].contains(&words.number()?) {
                warnings.add("the alpha of colours is left out");
            }
            Ok(Some(color))
        }
    }
}

/// The next line that has more than a comment, without its comment.
fn next_line<'a>(lines: &mut Lines<'a>) -> Result<Words<'a>> {
    let mut statements = lines.map(|words| words.without_comment());
    statements.find(|words| !words.0.is_empty()).context("the file is truncated")
}

/// Takes a count or an index from `words`, or from the next line if none are left.
fn next_integer<'a>(words: &mut Words<'a>, lines: &mut Lines<'a>) -> Result<u32> {
    if words.rest().is_empty() {
        *words = next_line(lines)?;
    }
    let word = words.clone().next().unwrap_or_default();
    match words.number()? {
        number if f64::from(number as u32) == number => Ok(number as u32),
        _ => bail!("\"{}\" is not a count or an index", file::preview(word)),
    }
}
