//! The images of a model that may embed some and name others by their paths.

use std::borrow::Cow;
use std::collections::HashMap;

use anyhow::Result;

use crate::Folder;
use crate::textures::Images;

pub(super) struct ImageList<'a> {
    folder: &'a Folder<'a>,
    /// Each image's name or path, and its content if it is embedded.
    images: Vec<(String, Option<Cow<'a, [u8]>>)>,
    by_name: HashMap<String, usize>,
}

impl<'a> ImageList<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self { folder, images: Vec::new(), by_name: HashMap::new() }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// Returns the index of the image called `name`. Without `content`, the name is a file's path.
    pub fn add(&mut self, name: &str, content: Option<Cow<'a, [u8]>>) -> usize {
        let index = *self.by_name.entry(name.to_owned()).or_insert_with(|| {
            self.images.push((name.to_owned(), None));
            self.images.len() - 1
        });
        let stored = &mut self.images[index].1;
        *stored = stored.take().or(content);
        index
    }
}

impl Images for ImageList<'_> {
    fn bytes(&self, image: usize) -> Result<Cow<'_, [u8]>> {
        match &self.images[image] {
            (_, Some(content)) => Ok(Cow::Borrowed(content)),
            (path, None) => self.folder.read(path).map(Cow::from),
        }
    }

    fn label(&self, image: usize) -> String {
        format!("texture {:?}", self.images[image].0)
    }

    fn name(&self, image: usize) -> String {
        self.images[image].0.clone()
    }
}
