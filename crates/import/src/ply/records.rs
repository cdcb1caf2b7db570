//! The records of a PLY file, in any of its encodings.

use anyhow::{Context, Result, ensure};
use triptych_base::memory;

use super::header::{Element, Encoding, Scalar};
use crate::text::Lines;

/// A cursor over the records that follow a PLY file's header.
#[derive(Clone)]
pub(super) struct Records<'a> {
    pub encoding: Encoding,
    /// The read position. `lines.rest` is the unread data, even in a binary file.
    pub lines: Lines<'a>,
    pub file_length: usize,
}

/// The values of one record, by the index of their property in the element.
#[derive(Default)]
pub(super) struct Record {
    values: Vec<f64>,
    starts: Vec<usize>,
}

impl Record {
    pub fn scalar(&self, property: usize) -> f64 {
        self.values[self.starts[property]]
    }

    pub fn vector(&self, properties: [usize; 3]) -> glam::DVec3 {
        properties.map(|property| self.scalar(property)).into()
    }

    pub fn list(&self, property: usize) -> &[f64] {
        &self.values[self.starts[property]..self.starts[property + 1]]
    }

    /// Reads one record of `element`, taking each value from `next`. A list grows only as its
    /// values arrive, so a false length allocates nothing.
    fn fill(
        &mut self,
        element: &Element,
        mut next: impl FnMut(Scalar) -> Result<f64>,
    ) -> Result<()> {
        self.values.clear();
        self.starts.clear();
        for property in &element.properties {
            self.starts.push(self.values.len());
            let length = property.length.map_or(Ok(1.0), &mut next)?;
            ensure!(length >= 0.0 && length == f64::from(length as u32), "{length} is no length");
            for _ in 0..length as u32 {
                memory::push(&mut self.values, next(property.scalar)?, "values")?;
            }
        }
        self.starts.push(self.values.len());
        Ok(())
    }
}

impl Records<'_> {
    /// Visits each of an element's records. Any error, the visitor's too, gets the record's
    /// location.
    pub fn for_each_record(
        &mut self,
        element: &Element,
        mut visit: impl FnMut(&Record) -> Result<()>,
    ) -> Result<()> {
        let mut record = Record::default();
        let count = if element.properties.is_empty() { 0 } else { element.count };
        for number in 0..count {
            let byte = self.file_length - self.lines.rest.len();
            if let Err(error) = self.read(element, &mut record).and_then(|()| visit(&record)) {
                let error = error.context(format!("{} {number} of {count}", element.name));
                return Err(match self.encoding {
                    Encoding::Text => self.lines.with_line_number(error),
                    _ => error.context(format!("byte {byte}")),
                });
            }
        }
        Ok(())
    }

    fn read(&mut self, element: &Element, record: &mut Record) -> Result<()> {
        const TRUNCATED: &str = "the file is truncated";
        let rest = &mut self.lines.rest;
        match self.encoding {
            Encoding::LittleEndian => {
                record.fill(element, |scalar| take::<false>(rest, scalar).context(TRUNCATED))
            }
            Encoding::BigEndian => {
                record.fill(element, |scalar| take::<true>(rest, scalar).context(TRUNCATED))
            }
            Encoding::Text => {
                let mut words = self.lines.next().context(TRUNCATED)?;
                record.fill(element, |_| words.number())
            }
        }
    }
}

fn take<const BIG_ENDIAN: bool>(rest: &mut &[u8], scalar: Scalar) -> Option<f64> {
    macro_rules! take {
        ($type:ty) => {{
            let (&bytes, after) = rest.split_first_chunk()?;
            *rest = after;
            if BIG_ENDIAN { <$type>::from_be_bytes(bytes) } else { <$type>::from_le_bytes(bytes) }
        }};
    }
    Some(match scalar {
        Scalar::I8 => take!(i8).into(),
        Scalar::U8 => take!(u8).into(),
        Scalar::I16 => take!(i16).into(),
        Scalar::U16 => take!(u16).into(),
        Scalar::I32 => take!(i32).into(),
        Scalar::U32 => take!(u32).into(),
        Scalar::I64 => take!(i64) as f64,
        Scalar::U64 => take!(u64) as f64,
        Scalar::F32 => take!(f32).into(),
        Scalar::F64 => take!(f64),
    })
}
