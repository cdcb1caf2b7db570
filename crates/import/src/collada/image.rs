//! An `<image>`, which names a file or holds one in hexadecimal digits.

use anyhow::{Context, Result};

use super::document::Tag;

pub(super) enum Location<'a> {
    File(&'a str),
    Embedded(Tag<'a>),
}

impl<'a> Location<'a> {
    pub fn of(image: Tag<'a>) -> Result<Self> {
        if let Some(digits) = image.child("data").or_else(|| image.path(&["init_from", "hex"])) {
            return Ok(Self::Embedded(digits));
        }
        let path = image.path(&["init_from", "ref"]).or_else(|| image.child("init_from"));
        let path = path.map(Tag::text).filter(|path| !path.is_empty());
        path.map(Self::File).context("its image names no file")
    }
}

pub(super) fn decode_hex(digits: Tag) -> Result<Vec<u8>> {
    let _reservation = triptych_base::memory::reserve(digits.text().len() as u64, "decoding it")?;
    let mut values = digits.words().flatten().map(|&digit| char::from(digit).to_digit(16));
    let bytes = std::iter::from_fn(|| Some(values.next()?.zip(values.next()?)));
    let bytes = bytes.map(|pair| pair.map(|(high, low)| (high << 4 | low) as u8));
    bytes.collect::<Option<_>>().context("its data is not hexadecimal")
}
