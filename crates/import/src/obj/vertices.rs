//! The vertex data of an OBJ file, which its faces refer to by index.

use anyhow::Result;
use glam::{DVec3, Vec2, Vec3};
use triptych_base::memory;

use super::polypaint::{self, Polypaint};
use crate::appearance;
use crate::text::Words;

#[derive(Default)]
pub struct Vertices {
    pub points: Vec<DVec3>,
    /// The vertex colours, up to the last point that has one.
    pub colors: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    pub normals: Vec<Vec3>,
    pub polypaint: Polypaint,
    pub has_unreadable_attributes: bool,
}

impl Vertices {
    pub fn statement(&mut self, keyword: &[u8], words: Words, is_unterminated: bool) -> Result<()> {
        match keyword {
            b"v" => {
                let mut words = words.without_comment();
                self.polypaint.note_vertex(self.points.len());
                memory::push(&mut self.points, words.numbers()?.into(), "vertices")?;
                // One more number would be a weight, which only curves use.
                if let [Some(r), Some(g), Some(b)] = [(); 3].map(|()| words.optional_number()) {
                    self.colors.resize(self.points.len() - 1, Vec3::ONE);
                    memory::push(&mut self.colors, DVec3::new(r, g, b).as_vec3(), "colours")?;
                }
            }
            b"vt" => {
                let mut words = words.without_comment();
                let u = words.number();
                let v = if words.rest().is_empty() { Ok(0.0) } else { words.number() };
                let [u, v] = self.or_zeros(u.and_then(|u| Ok([u, v?])), is_unterminated)?;
                memory::push(&mut self.uvs, appearance::uv(u, v), "texture coordinates")?;
            }
            b"vn" => {
                let normal = self.or_zeros(words.without_comment().numbers(), is_unterminated)?;
                memory::push(&mut self.normals, DVec3::from(normal).as_vec3(), "normals")?;
            }
            b"f" => self.polypaint.note_face(),
            polypaint::KEYWORD => self.polypaint.read(words),
            _ => {}
        }
        Ok(())
    }

    /// Replaces an unreadable normal or UV with zeros, so that later indices stay valid. The error
    /// is kept if `is_unterminated`, which says that the file ends within this line.
    fn or_zeros<const N: usize>(
        &mut self,
        read: Result<[f64; N]>,
        is_unterminated: bool,
    ) -> Result<[f64; N]> {
        self.has_unreadable_attributes |= read.is_err();
        if is_unterminated { read } else { Ok(read.unwrap_or([0.0; N])) }
    }
}
