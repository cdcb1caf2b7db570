//! XYZ, PTS and CSV: a point in each row of a table of text, perhaps with its colour and its normal.

mod columns;
mod header;
mod rows;

use anyhow::{Context, Result, ensure};
use glam::DVec3;
use header::Header;
use triptych_base::memory;
use triptych_scene::Model;

use super::cloud::Cloud;
use super::text::{self, Lines, Words};
use super::{Warnings, file};

/// The extensions that tables of points have. The format has no signature.
pub(super) const EXTENSIONS: [&str; 7] = ["xyz", "xyzn", "xyzrgb", "pts", "asc", "csv", "txt"];

/// A table that is wider than this, and than it is long, has its points in columns.
const MAX_COLUMNS_OF_FEW_ROWS: usize = 64;

pub(super) fn read(text: &[u8], extension: &str, warnings: &Warnings) -> Result<Model> {
    let mut lines = Lines::new(text);
    let Header { separator, columns, count: mut declared } = Header::read(&mut lines, warnings)?;
    let (mut points, mut others, mut fields) = (Vec::new(), Vec::new(), Vec::new());
    while let Some(Words(line)) = lines.next() {
        let mut read_row = || {
            separator.split(line, &mut fields);
            // A PTS file has the number of points before each scan.
            if let (Some(sum), 1, false) = (&mut declared, fields.len(), lines.is_unterminated)
                && let Some(count) = rows::count_of(line)
            {
                *sum = sum.saturating_add(count);
                return Ok(());
            }
            if rows::is_comment(line) || fields.iter().all(|field| field.is_empty()) {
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
    let (found, width) = (points.len(), columns.count);
    ensure!(
        width <= found.max(MAX_COLUMNS_OF_FEW_ROWS),
        "it has {found} rows of {width} columns or more; is it transposed?"
    );
    if let Some(declared) = declared.filter(|&declared| declared != found as u64) {
        warnings.add(format!("it declares {declared} points, and holds {found}; is it truncated?"));
    }
    let _reservation =
        memory::reserve(24 * points.len() as u64, "reading its colours and normals")?;
    let (normals, colors) = columns.interpret(&others, extension, warnings);
    Cloud { points, normals, colors }.finish(warnings)
}
