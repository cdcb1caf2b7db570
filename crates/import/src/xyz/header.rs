//! Finds where a table of points starts, below its titles and the names of its columns.

use anyhow::{Result, bail};

use super::columns::Columns;
use super::rows::{self, Separator};
use crate::Warnings;
use crate::text::{self, Lines, Words};

const MAX_HEADER_LINES: usize = 1000;

pub(super) struct Header {
    pub separator: Separator,
    pub columns: Columns,
    /// The number of points that the line before the first declares, as in PTS.
    pub count: Option<u64>,
}

impl Header {
    /// Leaves `lines` before the first row of numbers.
    pub fn read(lines: &mut Lines, warnings: &Warnings) -> Result<Self> {
        let (mut ahead, mut previous, mut fields) = (lines.clone(), &b""[..], Vec::new());
        while let Some(Words(line)) = ahead.next().filter(|_| lines.number < MAX_HEADER_LINES) {
            let separator = Separator::of(line);
            separator.split(rows::without_comment_mark(previous), &mut fields);
            let names = Vec::from_iter(fields.iter().map(|name| text::string(name).to_lowercase()));
            separator.split(line, &mut fields);
            let columns = Columns::new(&names, fields.len());
            // pandas numbers the columns that have no names, after an empty name for its index.
            let numbered = fields.strip_prefix(&[&b""[..]]).unwrap_or(&fields);
            let is_numbering = lines.number == 0
                && separator == Separator::Comma
                && (0..).zip(numbered).all(|(n, field)| *field == n.to_string().as_bytes());
            if is_numbering {
                warnings.add(
                    "the first line counts from 0, and is taken for the numbers of the columns",
                );
            } else if !rows::is_comment(line) && is_row(&fields, &columns)? {
                return Ok(Self { separator, columns, count: rows::count_of(previous) });
            }
            (previous, *lines) = (line, ahead.clone());
        }
        bail!("no line starts with three numbers, as a point does")
    }
}

/// Whether a line is a row of the table. One with a flaw must not pass for a title.
fn is_row(fields: &[&[u8]], columns: &Columns) -> Result<bool> {
    let is_number = |field: &&[u8]| text::number(field).is_some();
    let numbers = fields.iter().copied().filter(is_number).count();
    Ok(match fields {
        _ if columns.has_names() => numbers > 0,
        [[b'A'..=b'Z'] | [b'A'..=b'Z', b'a'..=b'z'], _, _, _] if numbers == 3 => {
            bail!("it is a molecule's XYZ file, which is not read")
        }
        [_, _, _, ..] => 2 * numbers > fields.len() || fields[..3].iter().all(is_number),
        _ => false,
    })
}
