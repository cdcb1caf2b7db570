//! A tolerant tokeniser for text formats: lines, words and numbers.
//!
//! Text stays in bytes: only names need a character set, and a stray byte in one harms nothing
//! else.

use std::borrow::Cow;

use anyhow::{Context, Error, Result, anyhow};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::file;

/// Strips the byte-order mark (BOM), and converts to UTF-8 if it says UTF-16.
pub(super) fn strip_bom(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let (encoding, length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    if encoding == UTF_8 {
        return Ok(bytes[length..].into());
    }
    let _reservation = triptych_base::memory::reserve(3 * bytes.len() as u64, "decoding its text")?;
    Ok(encoding.decode(bytes).0.into_owned().into_bytes().into())
}

/// Decodes UTF-8. Invalid bytes count as Windows-1252, in which older programs wrote file names.
pub(super) fn string(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::from).unwrap_or_else(|_| {
        let legacy = |bytes| WINDOWS_1252.decode_without_bom_handling(bytes).0;
        let parts =
            bytes.utf8_chunks().flat_map(|chunk| [chunk.valid().into(), legacy(chunk.invalid())]);
        String::from_iter(parts).into()
    })
}

/// Decodes a whole document as [`string`] does, if there is memory for the copy that it may need.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    str::from_utf8(bytes).map(Cow::from).or_else(|_| {
        let _copy = triptych_base::memory::reserve(6 * bytes.len() as u64, "decoding its text")?;
        Ok(string(bytes))
    })
}

/// Iterates over the lines that are not blank, whether they end in LF, CRLF or CR.
#[derive(Clone)]
pub(super) struct Lines<'a> {
    pub rest: &'a [u8],
    /// The line number, counted from 1, of the line that `next` last returned.
    pub number: usize,
    /// Whether the last line that was taken had no line ending, as in a truncated file.
    pub is_unterminated: bool,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text, number: 0, is_unterminated: false }
    }

    /// Adds the current line number to an error.
    pub fn with_line_number(&self, error: Error) -> Error {
        error.context(match self.is_unterminated {
            true => format!("line {}, where the file ends as if truncated", self.number),
            false => format!("line {}", self.number),
        })
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Words<'a>;

    fn next(&mut self) -> Option<Words<'a>> {
        while !self.rest.is_empty() {
            let end = self.rest.iter().position(|&byte| byte == b'\n' || byte == b'\r');
            let (line, ending) = self.rest.split_at(end.unwrap_or(self.rest.len()));
            self.rest = match ending {
                [b'\r', b'\n', rest @ ..] | [_, rest @ ..] => rest,
                [] => ending,
            };
            self.number += 1;
            self.is_unterminated = end.is_none();
            let words = Words(Words(line).rest());
            if !words.0.is_empty() {
                return Some(words);
            }
        }
        None
    }
}

/// Iterates over the words left in a line. Control characters separate words, as spaces do.
#[derive(Clone)]
pub(super) struct Words<'a>(pub &'a [u8]);

impl<'a> Words<'a> {
    /// The rest of the line, trimmed, for a name that may hold spaces.
    pub fn rest(&self) -> &'a [u8] {
        let start = self.0.iter().position(|&byte| byte > b' ').unwrap_or(0);
        let end = self.0.iter().rposition(|&byte| byte > b' ').map_or(0, |last| last + 1);
        &self.0[start..end]
    }

    /// The rest of the line as a name, without the quotes that some exporters add.
    pub fn name(&self) -> String {
        match self.rest() {
            [b'"', name @ .., b'"'] if !name.contains(&b'"') => string(name).into_owned(),
            name => string(name).into_owned(),
        }
    }

    /// The words before a `#` comment. It is only for numeric statements: in a name, such as 3ds Max's
    /// "Material #25", the sign is an ordinary character.
    pub fn without_comment(&self) -> Self {
        let line = self.0;
        // Windows prints NaN as `1.#IND`.
        let starts_comment = |&at: &usize| line[at] == b'#' && !line[..at].ends_with(b"1.");
        Self(&line[..(0..line.len()).find(starts_comment).unwrap_or(line.len())])
    }

    pub fn number(&mut self) -> Result<f64> {
        let word = self.next().context("a number is missing")?;
        number(word).ok_or_else(|| anyhow!("\"{}\" is not a number", file::preview(word)))
    }

    pub fn numbers<const N: usize>(&mut self) -> Result<[f64; N]> {
        let mut values = [0.0; N];
        for value in &mut values {
            *value = self.number()?;
        }
        Ok(values)
    }

    /// Takes the next word only if it is a number.
    pub fn optional_number(&mut self) -> Option<f64> {
        let mut after = self.clone();
        let value = number(after.next()?)?;
        *self = after;
        Some(value)
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = &self.0[self.0.iter().position(|&byte| byte > b' ')?..];
        let word;
        (word, self.0) =
            rest.split_at(rest.iter().position(|&byte| byte <= b' ').unwrap_or(rest.len()));
        Some(word)
    }
}

/// Parses a float, also as C's `printf` writes it: with a decimal comma in other locales, and in
/// Windows' spellings of infinity and NaN.
pub(super) fn number(word: &[u8]) -> Option<f64> {
    let word = str::from_utf8(word).ok()?;
    word.parse().ok().or_else(|| match word.trim_start_matches(['-', '+']) {
        unsigned if unsigned.starts_with("1.#") || unsigned.starts_with("nan(") => Some(f64::NAN),
        _ => word.replace(',', ".").parse().ok(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_counted_alike_under_every_ending() {
        for ending in ["\n", "\r\n", "\r"] {
            let text = ["a\tb ", "", " \t", " c", "\x1a"].join(ending);
            let mut lines = Lines::new(text.as_bytes());
            assert_eq!(Vec::from_iter(lines.next().unwrap()), [b"a", b"b"]);
            assert_eq!((lines.next().unwrap().name(), lines.number), ("c".to_owned(), 4));
            assert!(lines.next().is_none());
        }
    }

    #[test]
    fn numbers_are_read_in_each_spelling() {
        let mut words = Words(b"+1. .5 -2E+003 1,25 -1.#IND00 -nan(ind) 1.2.3");
        assert_eq!(words.numbers().unwrap(), [1.0, 0.5, -2000.0, 1.25]);
        assert!(words.numbers::<2>().unwrap().iter().all(|value| value.is_nan()));
        assert_eq!(words.number().unwrap_err().to_string(), "\"1.2.3\" is not a number");
    }

    #[test]
    fn marks_and_stray_bytes_leave_the_text_as_it_was_meant() {
        for bytes in [&b"\xef\xbb\xbf\xc3\xa9"[..], b"\xff\xfe\xe9\0", b"\xfe\xff\0\xe9", b"\xe9"] {
            assert_eq!(string(&strip_bom(bytes).unwrap()), "é");
        }
    }
}
