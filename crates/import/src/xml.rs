//! Reads XML element by element, with no recursion and no tree in memory.
//!
//! Namespace prefixes are ignored. Entities that a DTD declares are never expanded, so no document
//! grows as it is read.

use std::borrow::Cow;

use anyhow::{Context, Error, Result, anyhow, bail};
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::file;
use super::text::{Lines, Words};

pub(super) struct Reader<'a> {
    source: &'a str,
    events: quick_xml::Reader<&'a [u8]>,
    /// The number of elements that are open.
    depth: usize,
    /// The byte offset of the last tag or text that was read.
    offset: usize,
}

/// An element's start tag.
pub(super) struct Element<'a> {
    tag: BytesStart<'a>,
    /// The number of its ancestors.
    depth: usize,
    has_content: bool,
    /// The byte offset of the tag in the document.
    pub offset: usize,
}

/// A piece of an element's content.
pub(super) enum Content<'a> {
    Child(Element<'a>),
    Text(Cow<'a, str>),
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut events = quick_xml::Reader::from_str(source);
        // Exporters write file names as they are, ampersands included.
        events.config_mut().allow_dangling_amp = true;
        Self { source, events, depth: 0, offset: 0 }
    }

    /// Reads up to the root element.
    pub fn root(&mut self) -> Result<Element<'a>> {
        loop {
            if let Some(Content::Child(root)) = self.next()? {
                return Ok(root);
            }
        }
    }

    /// The next child of `parent`. Whatever is left of the child before is skipped.
    pub fn child(&mut self, parent: &Element) -> Result<Option<Element<'a>>> {
        while let Some(content) = self.content(parent)? {
            if let Content::Child(child) = content {
                return Ok(Some(child));
            }
        }
        Ok(None)
    }

    /// The next child or text of `parent`. Whatever is left of the child before is skipped.
    pub fn content(&mut self, parent: &Element) -> Result<Option<Content<'a>>> {
        while parent.has_content && self.depth > parent.depth {
            let is_in_parent = self.depth == parent.depth + 1;
            if let Some(content) = self.next()?.filter(|_| is_in_parent) {
                return Ok(Some(content));
            }
        }
        Ok(None)
    }

    /// Adds the line that was read last to an error.
    pub fn with_line_number(&self, error: Error) -> Error {
        let mut lines =
            Lines::new(&self.source.as_bytes()[..self.source.len().min(self.offset + 1)]);
        lines.by_ref().for_each(drop);
        error.context(format!("line {}", lines.number))
    }

    fn next(&mut self) -> Result<Option<Content<'a>>> {
        self.offset = self.events.buffer_position() as usize;
        let (depth, offset) = (self.depth, self.offset);
        let child = |tag, has_content| Content::Child(Element { tag, depth, has_content, offset });
        let event = self.events.read_event().map_err(|error| {
            // The parser's message may quote any amount of the document.
            let cause = String::from_iter(error.to_string().chars().take(200));
            anyhow!("the XML is malformed: {}", cause.replace(char::is_control, " "))
        });
        Ok(match event? {
            Event::Start(tag) => {
                self.depth += 1;
                Some(child(tag, true))
            }
            Event::End(_) => {
                self.depth -= 1;
                None
            }
            Event::Empty(tag) => Some(child(tag, false)),
            Event::Text(text) => Some(Content::Text(text.into_inner())),
            Event::CData(text) => Some(Content::Text(text.into_inner())),
            Event::GeneralRef(name) => {
                Some(Content::Text(unescaped(format!("&{};", &*name).into())))
            }
            Event::Eof => bail!("the XML is truncated"),
            Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::DocType(_) => None,
        })
    }
}

impl Element<'_> {
    pub fn name(&self) -> &str {
        self.tag.local_name().into_inner()
    }

    /// The attributes, by their names without a prefix. Their values are not yet unescaped.
    pub fn attributes(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        let mut attributes = self.tag.attributes();
        attributes.with_checks(false);
        attributes.flatten().map(|found| (found.key.local_name().into_inner(), found.value))
    }

    pub fn attribute(&self, name: &str) -> Option<Cow<'_, str>> {
        self.attributes().find(|(key, _)| *key == name).map(|(_, value)| unescaped(value))
    }

    pub fn required(&self, name: &str) -> Result<Cow<'_, str>> {
        self.attribute(name).with_context(|| format!("<{}> has no `{name}`", self.name()))
    }

    /// An attribute that holds a count or an index.
    pub fn integer(&self, name: &str) -> Result<Option<u32>> {
        self.attribute(name).map(|value| integer(value.as_bytes())).transpose()
    }

    pub fn required_integer(&self, name: &str) -> Result<u32> {
        integer(self.required(name)?.as_bytes())
    }

    /// The values of the attributes `names`, from one pass over the tag.
    pub fn values<const N: usize>(&self, names: [&str; N]) -> [Option<Cow<'_, str>>; N] {
        let mut values = [const { None }; N];
        for (key, value) in self.attributes() {
            if let Some(slot) = names.iter().position(|&name| name == key) {
                values[slot] = Some(value);
            }
        }
        values
    }

    /// The attributes `names`, each of which has to be a number.
    pub fn numbers<const N: usize>(&self, names: [&str; N]) -> Result<[f64; N]> {
        let mut numbers = [0.0; N];
        for ((number, value), name) in numbers.iter_mut().zip(self.values(names)).zip(names) {
            let value = value.with_context(|| format!("<{}> has no `{name}`", self.name()))?;
            *number = Words(value.as_bytes()).number()?;
        }
        Ok(numbers)
    }
}

/// Parses a count or an index.
pub(super) fn integer(word: &[u8]) -> Result<u32> {
    let parsed = str::from_utf8(word.trim_ascii()).ok().and_then(|word| word.parse().ok());
    parsed.with_context(|| format!("\"{}\" is not a count or an index", file::preview(word)))
}

/// Replaces character references and XML's own entities. Text with any other is left as it is.
fn unescaped(text: Cow<'_, str>) -> Cow<'_, str> {
    match unescape(&text) {
        Ok(Cow::Owned(changed)) => changed.into(),
        _ => text,
    }
}
