//! XYZ, PTS and CSV: a point in each row of a table of text, perhaps with its colour and its normal.

mod columns;
mod rows;

use anyhow::{Context, Result, ensure};
use columns::Columns;
use glam::DVec3;
use rows::Separator;
use triptych_base::memory;
use triptych_scene::Model;

use super::cloud::Cloud;
use super::text::{self, Lines, Words};
use super::{Warnings, file};

/// The extensions that tables of points have. The format has no signature.
pub(super) const EXTENSIONS: [&str; 7] = ["xyz", "xyzn", "xyzrgb", "pts", "asc", "csv", "txt"];

pub(super) fn read(text: &[u8], extension: &str, warnings: &Warnings) -> Result<Model> {
    let mut lines = Lines::new(text);
    let (separator, columns) = find_table(&mut lines, warnings)?;
    let (mut points, mut others, mut fields) = (Vec::new(), Vec::new(), Vec::new());
    while let Some(Words(line)) = lines.next() {
        let mut read_row = || {
            separator.split(line, &mut fields);
            // A PTS file has the number of points before each scan.
            let is_count = fields.len() == 1
                && !lines.is_unterminated
                && fields[0].iter().all(u8::is_ascii_digit);
            if is_count || rows::is_comment(line) || fields.iter().all(|field| field.is_empty()) {
                return Ok(());
            }
            let (found, wanted) = (fields.len(), columns.count);
            ensure!(found == wanted, "it has {found} columns, and the first row has {wanted}");
            let [x, y, z] = columns.position.map(|column| {
                text::number(fields[column]).with_context(|| {
                    format!("\"{}\" is not a number", file::preview(fields[column]))
                })
            });
            memory::push(&mut points, DVec3::new(x?, y?, z?), "points")?;
            for &column in &columns.others {
                memory::push(
                    &mut others,
                    text::number(fields[column]).unwrap_or(f64::NAN) as f32,
                    "values",
                )?;
            }
            Ok(())
        };
        read_row().map_err(|error| lines.with_line_number(error))?;
    }
    let _reservation =
        memory::reserve(24 * points.len() as u64, "reading its colours and normals")?;
    let (normals, colors) = columns.interpret(&others, extension, warnings);
    Cloud { points, normals, colors }.finish(warnings)
}

/// Skips the lines before the first row of numbers. The last of them may name the columns.
fn find_table(lines: &mut Lines, warnings: &Warnings) -> Result<(Separator, Columns)> {
    const MAX_HEADER_LINES: usize = 1000;
    let (mut ahead, mut header, mut fields) = (lines.clone(), &b""[..], Vec::new());
    while let Some(Words(line)) = ahead.next().filter(|_| lines.number < MAX_HEADER_LINES) {
        let separator = Separator::of(line);
        separator.split(rows::without_comment_mark(header), &mut fields);
        let names = Vec::from_iter(fields.iter().map(|name| text::string(name).to_lowercase()));
        separator.split(line, &mut fields);
        let columns = Columns::new(&names, fields.len());
        let is_number = |field: &&[u8]| text::number(field).is_some();
        let numbers = fields.iter().filter(|field| is_number(field)).count();
        // A row with a flaw must not pass for a title, and a molecule's row starts with an element's symbol.
        let is_atom =
            fields.len() == 4 && matches!(fields[0], [b'A'..=b'Z'] | [b'A'..=b'Z', b'a'..=b'z']);
        let is_row = match columns.has_names() {
            true => numbers > 0,
            false => {
                fields.len() >= 3
                    && (2 * numbers > fields.len() && !is_atom || fields[..3].iter().all(is_number))
            }
        };
        // A table without names that pandas has saved starts with the numbers of its columns.
        let is_numbering = lines.number == 0
            && separator == Separator::Comma
            && (0..).zip(&fields).all(|(n, field)| *field == n.to_string().as_bytes());
        if is_numbering {
            warnings
                .add("the first line counts from 0, and is taken for the numbers of the columns");
        } else if is_row && !rows::is_comment(line) {
            return Ok((separator, columns));
        }
        (header, *lines) = (line, ahead.clone());
    }
    anyhow::bail!(
        "no line starts with three numbers, as a point does; a molecule's XYZ file is not read"
    )
}
