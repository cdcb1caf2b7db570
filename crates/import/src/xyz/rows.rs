//! Splits the rows of a table of text into fields.

use crate::text::Words;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    Space,
    Comma,
    Semicolon,
}

impl Separator {
    /// The separator of a row of numbers. Commas within words that spaces or semicolons separate are decimal ones.
    pub fn of(row: &[u8]) -> Self {
        let has_loose_comma = Words(row).any(|word| {
            word.starts_with(b",")
                || word.ends_with(b",")
                || word.iter().filter(|&&byte| byte == b',').count() > 1
        });
        if row.contains(&b';') {
            Self::Semicolon
        } else if has_loose_comma {
            Self::Comma
        } else {
            Self::Space
        }
    }

    /// Replaces `fields` with those of a row, without their spaces and quotes.
    pub fn split<'a>(self, row: &'a [u8], fields: &mut Vec<&'a [u8]>) {
        let unquoted = |field: &'a [u8]| match Words(field).rest() {
            [b'"', inner @ .., b'"'] => Words(inner).rest(),
            plain => plain,
        };
        let (mark, mut is_quoted) = (if self == Self::Comma { b',' } else { b';' }, false);
        let ends_field = |&byte: &u8| {
            is_quoted ^= byte == b'"';
            byte == mark && !is_quoted
        };
        // A row of more columns than this is no point, and need not be held.
        const MAX_COLUMNS: usize = 1024;
        fields.clear();
        match self {
            Self::Space => fields.extend(Words(row).map(unquoted).take(MAX_COLUMNS)),
            _ => fields.extend(row.split(ends_field).map(unquoted).take(MAX_COLUMNS)),
        }
    }
}

pub(super) fn without_comment_mark(line: &[u8]) -> &[u8] {
    [&b"#"[..], b"//", b"%"].iter().find_map(|mark| line.strip_prefix(*mark)).unwrap_or(line)
}

pub(super) fn is_comment(line: &[u8]) -> bool {
    const SPREADSHEET_ERRORS: [&[u8]; 6] =
        [b"#DIV/0!", b"#N/A", b"#NAME?", b"#NUM!", b"#REF!", b"#VALUE!"];
    without_comment_mark(line).len() < line.len()
        && !SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error))
}

/// The value of a line that is one whole number.
pub(super) fn count_of(line: &[u8]) -> Option<u64> {
    str::from_utf8(line).ok()?.parse().ok()
}
