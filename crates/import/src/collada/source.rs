//! The `<source>` elements of a mesh or a skin: arrays of numbers, seen through accessors.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use super::document::Tag;
use crate::text::Words;

/// The sources of one mesh or skin. Each is read once, when an input first names it.
pub(super) struct Sources<'a> {
    /// The parent's own sources by ID. They come first, as some exporters repeat IDs in each mesh.
    own: HashMap<String, Tag<'a>>,
    arrays: HashMap<usize, Rc<Array>>,
    opened: HashMap<usize, Rc<Source>>,
}

pub(super) struct Source {
    array: Rc<Array>,
    /// The number of elements, all of which lie within the array.
    pub count: usize,
    offset: usize,
    stride: usize,
    /// The places of an element's components within its stride.
    components: Vec<usize>,
}

struct Array {
    numbers: Vec<f64>,
    largest: f64,
}

impl<'a> Sources<'a> {
    pub fn of(parent: Tag<'a>) -> Self {
        let own = parent
            .all("source")
            .filter_map(|source| Some((source.attribute("id")?.into(), source)));
        Self { own: own.collect(), arrays: HashMap::new(), opened: HashMap::new() }
    }

    /// The `<source>` that an `<input>` names.
    pub fn find(&self, input: Tag<'a>) -> Result<Tag<'a>> {
        let own = self.own.get(input.required("source")?.trim_start_matches('#'));
        own.map_or_else(|| input.follow("source", "source"), |&source| Ok(source))
    }

    /// Reads the source that an `<input>` names, whose elements need `width` components.
    pub fn open(&mut self, input: Tag<'a>, width: usize) -> Result<Rc<Source>> {
        let tag = self.find(input)?;
        let source = match self.opened.get(&tag.index) {
            Some(known) => known.clone(),
            None => Rc::new(self.read(tag, width)?),
        };
        self.opened.insert(tag.index, source.clone());
        let found = source.components.len();
        ensure!(
            found >= width,
            "source {:?} has {found} components, and needs {width}",
            tag.label()
        );
        Ok(source)
    }

    fn read(&mut self, source: Tag, width: usize) -> Result<Source> {
        let accessor = source.path(&["technique_common", "accessor"]);
        let own = source.child("float_array").or_else(|| source.child("int_array"));
        let array = own.or_else(|| accessor?.follow("source", "float_array").ok());
        let array = array.with_context(|| format!("source {:?} has no numbers", source.label()))?;
        let stored = match self.arrays.get(&array.index) {
            Some(known) => known.clone(),
            None => {
                let numbers = array.list(|word| Words(word).number())?;
                Rc::new(Array { largest: numbers.iter().copied().fold(0.0, f64::max), numbers })
            }
        };
        let array = self.arrays.entry(array.index).or_insert(stored).clone();
        let integer = |name, default| {
            let given = accessor.map_or(Ok(None), |accessor| accessor.integer(name))?;
            anyhow::Ok(given.map_or(default, |value| value as usize))
        };
        let (offset, stride) = (integer("offset", 0)?, integer("stride", width)?.max(1));
        // A parameter without a name is skipped, unless that leaves too few.
        let params = accessor.into_iter().flat_map(|accessor| accessor.all("param")).enumerate();
        let named = params.take(stride).filter(|(_, param)| param.attribute("name").is_some());
        let mut components = Vec::from_iter(named.map(|(place, _)| place));
        if components.len() < width {
            components = (0..stride.min(16)).collect();
        }
        let reach = offset + components.last().map_or(0, |last| last + 1);
        let stored = array.numbers.len().checked_sub(reach).map_or(0, |rest| rest / stride + 1);
        let count = integer("count", stored)?.min(stored);
        Ok(Source { array, count, offset, stride, components })
    }
}

impl Source {
    /// The value that stands for 1 in a source of colours, some of which run to 255.
    pub fn white(&self) -> f32 {
        if self.array.largest >= 2.0 { 255.0 } else { 1.0 }
    }

    /// The first `N` components of an element, where `N` is at most the width that was asked for.
    pub fn get<const N: usize>(&self, index: usize) -> Option<[f64; N]> {
        (index < self.count).then(|| {
            let element = &self.array.numbers[self.offset + index * self.stride..];
            std::array::from_fn(|component| element[self.components[component]])
        })
    }
}

/// The first of an element's `<input>` children that has a semantic.
pub(super) fn input<'a>(parent: Tag<'a>, semantic: &str) -> Result<Tag<'a>> {
    let found =
        parent.all("input").find(|input| input.attribute("semantic").as_deref() == Some(semantic));
    found.with_context(|| format!("<{}> has no {semantic} input", parent.name()))
}

/// The place of an input's index among those of a corner.
pub(super) fn offset(input: Tag) -> Result<usize> {
    Ok(input.integer("offset")?.unwrap_or(0) as usize)
}

/// The number of indices that each corner has under an element's inputs.
pub(super) fn indices_per_corner(parent: Tag) -> Result<usize> {
    parent.all("input").try_fold(1, |count, input| Ok(count.max(offset(input)? + 1)))
}
