//! ZBrush's vertex colours, which it writes in `#MRGB` comments after each subtool's vertices.

use glam::Vec3;

use crate::Warnings;
use crate::text::Words;

pub(super) const KEYWORD: &[u8] = b"#MRGB";

#[derive(Default)]
pub(super) struct Polypaint {
    /// Each `#MRGB` colour in sRGB, with the index of the first vertex of the ZBrush subtool that
    /// precedes it.
    colors: Vec<(u32, [u8; 3])>,
    subtool_start: u32,
    /// Whether a face has come since the last vertex, so that the next starts a ZBrush subtool.
    follows_face: bool,
    is_damaged: bool,
}

impl Polypaint {
    pub fn note_face(&mut self) {
        self.follows_face = true;
    }

    pub fn note_vertex(&mut self, index: usize) {
        if std::mem::take(&mut self.follows_face) {
            self.subtool_start = index as u32;
        }
    }

    /// Reads one `#MRGB` comment: eight hex digits for each vertex, of mask, red, green and blue.
    pub fn read(&mut self, words: Words) {
        for digits in words.flat_map(|word| word.chunks(8)) {
            let text = str::from_utf8(digits).ok().filter(|text| text.len() == 8);
            let value = text.and_then(|text| u32::from_str_radix(text, 16).ok());
            self.is_damaged |= value.is_none();
            let [_, red, green, blue] = value.unwrap_or(u32::MAX).to_be_bytes();
            self.colors.push((self.subtool_start, [red, green, blue]));
        }
    }

    /// Writes the `#MRGB` colours, if any, over the `colors` of the file's `count` vertices. A
    /// ZBrush subtool without polypaint stays white.
    pub fn apply(&self, count: usize, colors: &mut Vec<Vec3>, warnings: &Warnings) {
        if self.colors.is_empty() {
            return;
        }
        colors.resize(count, Vec3::ONE);
        let (mut next, covers_all) = (0, self.colors.len() == count);
        for &(subtool_start, color) in &self.colors {
            let vertex = if covers_all { next } else { next.max(subtool_start as usize) };
            if let Some(slot) = colors.get_mut(vertex) {
                *slot = Vec3::from(color.map(f32::from)) / 255.0;
            }
            next = vertex + 1;
        }
        if self.is_damaged || next > count {
            warnings.add("#MRGB colours that are damaged, or have no vertex, are left out");
        }
    }
}
