//! A document's elements as a tree, in which they are found by name and by URL.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt;
use std::ops::{Deref, Range};

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use triptych_base::memory;

use crate::text::{Lines, Words};
use crate::xml::{self, Content, Element, Reader};

pub(super) struct Document<'a> {
    source: &'a str,
    /// The elements in document order.
    entries: Vec<Entry<'a>>,
    /// The first element of each name and ID. Exporters give one ID to elements of different names.
    by_id: HashMap<(String, String), usize>,
    /// The byte offset of the end of each line that is not blank, with its number. It is made for the
    /// first message that needs it.
    line_ends: OnceCell<Vec<(usize, usize)>>,
}

struct Entry<'a> {
    element: Element<'a>,
    text: Cow<'a, str>,
    /// The index that follows the element's last descendant.
    end: usize,
}

/// An element of a [`Document`].
#[derive(Clone, Copy)]
pub(super) struct Tag<'a> {
    document: &'a Document<'a>,
    /// The element's place in document order, which identifies it.
    pub index: usize,
}

/// The element that an error is about, as the error's context.
#[derive(Debug)]
struct Place(String);

impl<'a> Document<'a> {
    pub fn parse(source: &'a str) -> Result<Self> {
        let mut reader = Reader::new(source);
        let entries = read_entries(&mut reader).map_err(|error| reader.with_line_number(error))?;
        let ids = entries.iter().enumerate().rev().filter_map(|(index, Entry { element, .. })| {
            Some((element.name(), element.attribute("id")?, index))
        });
        let bytes = ids.clone().map(|(name, id, _)| 256 + name.len() + id.len()).sum::<usize>();
        let _reservation = memory::reserve(bytes as u64, "listing its IDs")?;
        let by_id = ids.map(|(name, id, index)| ((name.into(), id.into()), index)).collect();
        Ok(Self { source, entries, by_id, line_ends: OnceCell::new() })
    }

    pub fn root(&self) -> Tag<'_> {
        Tag { document: self, index: 0 }
    }

    fn line_number(&self, offset: usize) -> usize {
        let ends = self.line_ends.get_or_init(|| {
            let mut lines = Lines::new(self.source.as_bytes());
            let next =
                || lines.next().map(|_| (self.source.len() - lines.rest.len(), lines.number));
            std::iter::from_fn(next).collect()
        });
        ends[ends.partition_point(|&(end, _)| end <= offset)].1
    }
}

fn read_entries<'a>(reader: &mut Reader<'a>) -> Result<Vec<Entry<'a>>> {
    let entry = |element| Entry { element, text: Cow::Borrowed(""), end: 0 };
    let (mut entries, mut open) = (vec![entry(reader.root()?)], vec![0]);
    while let Some(&index) = open.last() {
        match reader.content(&entries[index].element)? {
            Some(Content::Child(child)) => {
                memory::push(&mut open, entries.len(), "nested elements")?;
                memory::push(&mut entries, entry(child), "elements")?;
            }
            // Only an element without children has text that means anything.
            Some(Content::Text(text)) if index + 1 == entries.len() => {
                let _copy = memory::reserve(2 * text.len() as u64, "joining its text")?;
                entries[index].text += text;
            }
            Some(Content::Text(_)) => {}
            None => {
                entries[index].end = entries.len();
                open.pop();
            }
        }
    }
    Ok(entries)
}

impl<'a> Tag<'a> {
    fn entry(self) -> &'a Entry<'a> {
        &self.document.entries[self.index]
    }

    /// The indices of the element and its descendants.
    pub fn subtree(self) -> Range<usize> {
        self.index..self.entry().end
    }

    pub fn text(self) -> &'a str {
        self.entry().text.trim()
    }

    pub fn words(self) -> Words<'a> {
        Words(self.text().as_bytes())
    }

    /// The name that the element's author sees, or else its ID.
    pub fn label(self) -> String {
        self.attribute("name").or_else(|| self.attribute("id")).unwrap_or_default().into()
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let at = move |index| Some(Self { index, ..self }).filter(|_| index < self.entry().end);
        std::iter::successors(at(self.index + 1), move |child| at(child.entry().end))
    }

    pub fn all(self, name: &'a str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    pub fn child(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.name() == name)
    }

    /// Descends through the first child of each name.
    pub fn path(self, names: &[&str]) -> Option<Self> {
        names.iter().try_fold(self, |parent, name| parent.child(name))
    }

    pub fn descendants(self, name: &'a str) -> impl Iterator<Item = Self> {
        let tags = self.subtree().skip(1).map(move |index| Self { index, ..self });
        tags.filter(move |tag| tag.name() == name)
    }

    /// The document's element called `name` that a URL or an ID refers to.
    pub fn find(self, name: &str, url: &str) -> Option<Self> {
        let id = url.trim().trim_start_matches('#');
        let get = |id: &str| self.document.by_id.get(&(name.to_owned(), id.to_owned()));
        let index = *get(id).or_else(|| get(&percent_decode_str(id).decode_utf8_lossy()))?;
        Some(Self { index, ..self })
    }

    /// The element called `name` that the URL in an attribute refers to.
    pub fn follow(self, attribute: &str, name: &str) -> Result<Self> {
        let url = self.required(attribute)?;
        self.find(name, &url).with_context(|| format!("the file has no <{name}> {url:?}"))
    }

    /// Parses each word of the text.
    pub fn list<T>(self, parse: impl Fn(&[u8]) -> Result<T>) -> Result<Vec<T>> {
        self.locate(|| {
            let mut values = Vec::new();
            for word in self.words() {
                memory::push(&mut values, parse(word)?, "numbers")?;
            }
            Ok(values)
        })
    }

    /// Parses the text as indices. A negative one, which stands for none, becomes `u32::MAX`.
    pub fn indices(self) -> Result<Vec<u32>> {
        self.list(|word| match word {
            [b'-', digits @ ..] => xml::integer(digits).map(|_| u32::MAX),
            _ => xml::integer(word),
        })
    }

    /// Adds the element's line and name to an error of `read`, unless it has another's already.
    pub fn locate<T>(self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        read().map_err(|error| {
            if error.is::<Place>() {
                return error;
            }
            let line = self.document.line_number(self.offset);
            error.context(Place(format!("line {line}, <{}>", self.name())))
        })
    }
}

impl<'a> Deref for Tag<'a> {
    type Target = Element<'a>;

    fn deref(&self) -> &Element<'a> {
        &self.entry().element
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
