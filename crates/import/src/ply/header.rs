//! The PLY header: the text that declares the file's elements and their properties.

use anyhow::{Context, Result, bail, ensure};

use crate::file;
use crate::text::{self, Lines, Words};

#[derive(Default)]
pub(super) struct Header {
    pub encoding: Option<Encoding>,
    pub elements: Vec<Element>,
    /// The paths in MeshLab's `comment TextureFile` lines.
    pub texture_files: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

/// A PLY element, such as `vertex` or `face`: a table of `count` records with these properties.
pub(super) struct Element {
    pub name: String,
    pub count: u64,
    pub properties: Vec<Property>,
}

pub(super) struct Property {
    pub name: String,
    pub scalar: Scalar,
    /// The type of the property's length prefix, if it is a list.
    pub length: Option<Scalar>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Scalar {
    fn named(word: Option<&[u8]>) -> Result<Self> {
        Ok(match &word.context("the property has no type")?.to_ascii_lowercase()[..] {
            b"char" | b"int8" => Self::I8,
            b"uchar" | b"uint8" => Self::U8,
            b"short" | b"int16" => Self::I16,
            b"ushort" | b"uint16" => Self::U16,
            b"int" | b"int32" => Self::I32,
            b"uint" | b"uint32" => Self::U32,
            b"int64" => Self::I64,
            b"uint64" => Self::U64,
            b"float" | b"float32" => Self::F32,
            b"double" | b"float64" => Self::F64,
            other => bail!("\"{}\" is not a type", file::preview(other)),
        })
    }

    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }
}

impl Element {
    /// The index of the first property that has one of `names`: among the list properties if
    /// `is_list`, and otherwise among the scalar ones.
    pub fn find(&self, names: &[&str], is_list: bool) -> Option<usize> {
        (self.properties.iter()).position(|property| {
            names.contains(&&*property.name) && property.length.is_some() == is_list
        })
    }

    /// The minimum number of bytes that the element's records can take.
    pub fn min_size(&self, encoding: Encoding) -> u64 {
        let size = |property: &Property| match encoding {
            Encoding::Text => 1,
            _ => property.length.unwrap_or(property.scalar).size() as u64,
        };
        self.count.saturating_mul(self.properties.iter().map(size).sum())
    }
}

impl Header {
    /// Parses the header, and leaves `lines` at the first byte of the data.
    pub fn read(lines: &mut Lines) -> Result<Self> {
        let whole = lines.rest;
        let mut header = Self::default();
        lines.next();
        let ends_in_cr = |lines: &Lines| whole[..whole.len() - lines.rest.len()].ends_with(b"\r");
        let has_bare_crs = ends_in_cr(lines);
        loop {
            let line = lines.number;
            let words = lines.next().with_context(|| {
                format!("the file is truncated: it ends at line {line}, before \"end_header\"")
            })?;
            if words.rest().eq_ignore_ascii_case(b"end_header") {
                break;
            }
            header.parse_line(words).map_err(|error| lines.with_line_number(error))?;
        }
        // Where lines end in CR alone, a line feed after the last is the first byte of data.
        let taken = &whole[..whole.len() - lines.rest.len()];
        if has_bare_crs && taken.ends_with(b"\r\n") {
            lines.rest = &whole[taken.len() - 1..];
        }
        Ok(header)
    }

    fn parse_line(&mut self, mut words: Words) -> Result<()> {
        let lower = |word: Option<&[u8]>| text::string(word.unwrap_or_default()).to_lowercase();
        match &*lower(words.next()) {
            "format" => {
                self.encoding = Some(match &*lower(words.next()) {
                    "ascii" => Encoding::Text,
                    "binary_little_endian" => Encoding::LittleEndian,
                    "binary_big_endian" => Encoding::BigEndian,
                    other => bail!("\"{}\" is not a format", file::preview(other.as_bytes())),
                });
            }
            "element" => {
                let (name, count) = (lower(words.next()), words.number()?);
                ensure!(count >= 0.0 && count.fract() == 0.0, "{count} is not a count");
                self.elements.push(Element { name, count: count as u64, properties: Vec::new() });
            }
            "property" => {
                let element = self.elements.last_mut().context("the property has no element")?;
                let (mut word, mut length) = (words.next(), None);
                if lower(word) == "list" {
                    length = Some(Scalar::named(words.next())?);
                    word = words.next();
                }
                let (scalar, name) = (Scalar::named(word)?, lower(words.next()));
                element.properties.push(Property { name, scalar, length });
            }
            "comment" if lower(words.next()) == "texturefile" => {
                self.texture_files.push(words.name());
            }
            // Some exporters write comments without the "comment" keyword.
            _ => {}
        }
        Ok(())
    }
}
