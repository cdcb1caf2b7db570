//! The colours of a PLY element: three properties, or one list.
//!
//! Alpha is not read, since scanners keep other things in it.

use glam::{DVec3, Vec3};

use super::header::{Element, Scalar};
use super::records::Record;

pub(super) struct ColorColumns {
    layout: Layout,
    /// The stored channel value that stands for 1.0, such as 255 for bytes.
    white: f64,
}

enum Layout {
    /// The indices of the red, green and blue properties. Of a list, the first value is read.
    Channels([usize; 3]),
    /// The index of a list property of RGB or RGBA values. A face's may hold a colour per corner.
    List(usize),
}

impl ColorColumns {
    pub fn of(element: &Element) -> Option<Self> {
        let find = |names: &[&str]| element.find(names, false).or(element.find(names, true));
        let channels = [
            find(&["red", "r", "diffuse_red"]),
            find(&["green", "g", "diffuse_green"]),
            find(&["blue", "b", "diffuse_blue"]),
        ];
        let (layout, first) = match channels {
            [Some(red), Some(green), Some(blue)] => (Layout::Channels([red, green, blue]), red),
            _ => {
                let is_color = |name: &str| {
                    name.contains("color") || name.contains("colour") || name.contains("rgb")
                };
                let mut properties = element.properties.iter();
                let list = properties
                    .position(|property| property.length.is_some() && is_color(&property.name))?;
                (Layout::List(list), list)
            }
        };
        let white = match element.properties[first].scalar {
            Scalar::F32 | Scalar::F64 => 1.0,
            Scalar::U16 => 65_535.0,
            _ => 255.0,
        };
        Some(Self { layout, white })
    }

    /// The colour at `corner` of a record's `corners`, from 0 to 1; white if the record has none.
    pub fn read(&self, record: &Record, corner: usize, corners: usize) -> Vec3 {
        let first = |column: usize| record.list(column).first().copied().unwrap_or(self.white);
        let color = match self.layout {
            Layout::Channels(columns) => columns.map(first),
            Layout::List(column) => {
                let list = record.list(column);
                let stride = [3, 4].into_iter().find(|stride| stride * corners == list.len());
                let values = &list[corner * stride.unwrap_or(0)..];
                values.first_chunk().copied().unwrap_or([first(column); 3])
            }
        };
        (DVec3::from(color) / self.white).as_vec3()
    }
}
