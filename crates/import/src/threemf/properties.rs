//! Property groups, from which each corner of a triangle takes its material, colour or UV.

use std::collections::HashMap;

use anyhow::{Context, Result};
use glam::{Vec2, Vec3, Vec4};
use triptych_base::memory::{self, OutOfMemory};
use triptych_base::srgb;
use triptych_scene::{Filter, MaterialIndex, Sampler, Wrap};

use crate::image_list::ImageList;
use crate::polygons::Corner;
use crate::scene_graph::{ImageMap, Materials, Surface};
use crate::text::Words;
use crate::xml::{self, Element, Reader};
use crate::zip::{self, Archive};
use crate::{Warnings, appearance};

/// The property groups and textures of one part, by their resource IDs.
#[derive(Default)]
pub(super) struct Properties {
    groups: HashMap<u32, Group>,
    textures: HashMap<u32, (String, Sampler)>,
    /// The materials so far: of a base material by its group and index, and of a texture by its ID.
    materials: HashMap<(u32, u32), MaterialIndex>,
}

/// A property group. Its colours are sRGB.
enum Group {
    BaseMaterials(Vec<(String, Vec4)>),
    Colors(Vec<Vec3>),
    Uvs {
        texture: u32,
        uvs: Vec<Vec2>,
    },
    /// A stack of other groups, as the ID of the one that is shown and an index into it for each
    /// property.
    Layered {
        group: u32,
        indices: Vec<u32>,
    },
}

/// A part's properties, with the lists to which they add materials and images as they are used.
pub(super) struct Palette<'a, 'b> {
    properties: &'a mut Properties,
    archive: &'a Archive<'b>,
    materials: &'a mut Materials,
    images: &'a mut ImageList<'b>,
    pub warnings: &'a Warnings,
}

impl Properties {
    /// Reads a resource, if it is a property group or a texture.
    pub fn read(
        &mut self,
        resource: &Element,
        reader: &mut Reader,
        warnings: &Warnings,
    ) -> Result<()> {
        let color = |element: &Element, name| {
            parse_color(&element.attribute(name).unwrap_or_default()).unwrap_or_else(|| {
                warnings.add("colours that are not #RRGGBB or #RRGGBBAA are left grey");
                Vec4::new(0.7, 0.7, 0.7, 1.0)
            })
        };
        let group = match resource.name() {
            "basematerials" => Group::BaseMaterials(list(resource, reader, |base| {
                Ok((base.attribute("name").unwrap_or_default().into(), color(base, "displaycolor")))
            })?),
            "colorgroup" => {
                Group::Colors(list(resource, reader, |entry| Ok(color(entry, "color").truncate()))?)
            }
            "texture2dgroup" => Group::Uvs {
                texture: resource.required_integer("texid")?,
                uvs: list(resource, reader, |entry| {
                    entry.numbers(["u", "v"]).map(|[u, v]| appearance::uv(u, v))
                })?,
            },
            "compositematerials" => self.read_composites(resource, reader)?,
            "multiproperties" => self.read_layers(resource, reader, warnings)?,
            "texture2d" => {
                let path = zip::canonical(resource.required("path")?.as_bytes());
                self.textures.insert(resource.required_integer("id")?, (path, sampler(resource)));
                return Ok(());
            }
            name if name.ends_with("displayproperties") => {
                warnings
                    .add("display properties, such as metalness and translucency, are left out");
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.groups.insert(resource.required_integer("id")?, group);
        Ok(())
    }

    /// Reads mixtures of base materials, as the mixtures of their colours.
    fn read_composites(&self, resource: &Element, reader: &mut Reader) -> Result<Group> {
        let Some(Group::BaseMaterials(bases)) =
            self.groups.get(&resource.required_integer("matid")?)
        else {
            return Ok(Group::Colors(Vec::new()));
        };
        let indices = integers(&resource.required("matindices")?)?;
        let colors = list(resource, reader, |composite| {
            let values = composite.required("values")?;
            let mut values = Words(values.as_bytes());
            let shares = indices.iter().zip(std::iter::from_fn(|| values.optional_number()));
            let weighted = shares.filter_map(|(&index, share)| {
                Some(bases.get(index as usize)?.1.with_w(1.0) * share as f32)
            });
            // Values that sum to zero mean equal shares.
            let equal =
                indices.iter().filter_map(|&index| Some(bases.get(index as usize)?.1.with_w(1.0)));
            let sum = Some(weighted.sum::<Vec4>())
                .filter(|sum| sum.w > 0.0)
                .unwrap_or_else(|| equal.sum());
            Ok(sum.truncate() / sum.w)
        });
        colors.map(Group::Colors)
    }

    /// Reads a stack of layers, of which the top texture is shown, or else the top layer.
    fn read_layers(
        &self,
        resource: &Element,
        reader: &mut Reader,
        warnings: &Warnings,
    ) -> Result<Group> {
        let groups = integers(&resource.required("pids")?)?;
        let is_texture = |id| matches!(self.groups.get(id), Some(Group::Uvs { .. }));
        let top = groups.len().checked_sub(1).context("<multiproperties> has no layers")?;
        let shown = groups.iter().rposition(is_texture).unwrap_or(top);
        if top > 0 {
            warnings
                .add("layers of properties are not blended: the top texture or colour is shown");
        }
        let indices = list(resource, reader, |multi| {
            Ok(integers(&multi.required("pindices")?)?.get(shown).copied().unwrap_or(0))
        })?;
        Ok(Group::Layered { group: groups[shown], indices })
    }

    pub fn palette<'a, 'b>(
        &'a mut self,
        archive: &'a Archive<'b>,
        materials: &'a mut Materials,
        images: &'a mut ImageList<'b>,
        warnings: &'a Warnings,
    ) -> Palette<'a, 'b> {
        Palette { properties: self, archive, materials, images, warnings }
    }
}

impl Palette<'_, '_> {
    /// Gives a triangle's corners their colours or UVs, and returns its material. `properties` are
    /// a group's ID, and an index into it for each corner.
    pub fn paint(
        &mut self,
        properties: Option<(u32, [u32; 3])>,
        corners: &mut [Corner; 3],
    ) -> Result<MaterialIndex> {
        let Some((group, indices)) = properties else { return self.materials.plain(false) };
        self.paint_from(group, indices, corners).unwrap_or_else(|| {
            self.warnings.add("triangles whose property does not exist are left plain");
            self.materials.plain(false)
        })
    }

    /// Does the work of [`Self::paint`], or returns `None` if a property does not exist.
    fn paint_from(
        &mut self,
        mut id: u32,
        mut indices: [u32; 3],
        corners: &mut [Corner; 3],
    ) -> Option<Result<MaterialIndex>> {
        fn pick<T: Copy>(list: &[T], indices: [u32; 3]) -> Option<[T; 3]> {
            let [a, b, c] = indices.map(|index| list.get(index as usize).copied());
            Some([a?, b?, c?])
        }
        let Properties { groups, textures, materials: known } = &mut *self.properties;
        if let Group::Layered { group, indices: inner } = groups.get(&id)? {
            (id, indices) = (*group, pick(inner, indices)?);
        }
        let group = groups.get(&id)?;
        let key = match group {
            Group::Colors(colors) => {
                corners
                    .iter_mut()
                    .zip(pick(colors, indices)?)
                    .for_each(|(corner, color)| corner.color = color);
                return Some(self.materials.plain(true));
            }
            Group::Uvs { texture, uvs } => {
                corners.iter_mut().zip(pick(uvs, indices)?).for_each(|(corner, uv)| corner.uv = uv);
                (*texture, u32::MAX)
            }
            Group::BaseMaterials(_) => (id, indices[0]),
            Group::Layered { .. } => return None,
        };
        if let Some(&material) = known.get(&key) {
            return Some(Ok(material));
        }
        let surface = if let Group::BaseMaterials(bases) = group {
            let (name, color) = bases.get(key.1 as usize)?.clone();
            let linear = color.truncate().map(|level| srgb::decode(level.into()) as f32);
            Ok(Surface { name, color: linear, opacity: color.w, ..Surface::plain(false) })
        } else {
            let (path, sampler) = textures.get(&key.0)?;
            unpack_image(path, self.archive, self.images, self.warnings).map(|image| Surface {
                color_map: image.map(|image| ImageMap { sampler: *sampler, ..ImageMap::of(image) }),
                ..Surface::plain(false)
            })
        };
        let material = surface.and_then(|surface| self.materials.add(surface));
        Some(material.inspect(|&material| _ = known.insert(key, material)))
    }
}

/// Adds an image of the package to `images`, once. One that cannot be unpacked gets a warning.
fn unpack_image(
    path: &str,
    archive: &Archive,
    images: &mut ImageList,
    warnings: &Warnings,
) -> Result<Option<usize>> {
    if let Some(known) = images.find(path) {
        return Ok(Some(known));
    }
    match archive.read(path) {
        Ok(bytes) => Ok(Some(images.add(path, Some(bytes.into())))),
        Err(error) if error.is::<OutOfMemory>() => Err(error),
        Err(error) => {
            warnings.add(format!("texture {path:?} is left out: {error:#}"));
            Ok(None)
        }
    }
}

/// Reads each child of a group.
fn list<T>(
    group: &Element,
    reader: &mut Reader,
    read: impl Fn(&Element) -> Result<T>,
) -> Result<Vec<T>> {
    let mut entries = Vec::new();
    while let Some(entry) = reader.child(group)? {
        memory::push(&mut entries, read(&entry)?, "properties")?;
    }
    Ok(entries)
}

fn integers(text: &str) -> Result<Vec<u32>> {
    let _reservation = memory::reserve(4 * text.len() as u64, "reading a list of indices")?;
    Words(text.as_bytes()).map(xml::integer).collect()
}

fn parse_color(text: &str) -> Option<Vec4> {
    let digits = text.trim().strip_prefix('#')?;
    let value = u32::from_str_radix(digits, 16).ok()?;
    let rgba = match digits.len() {
        6 => value << 8 | 0xff,
        8 => value,
        _ => return None,
    };
    Some(Vec4::from(rgba.to_be_bytes().map(f32::from)) / 255.0)
}

fn sampler(texture: &Element) -> Sampler {
    let wrap = ["tilestyleu", "tilestylev"].map(|name| match texture.attribute(name).as_deref() {
        Some("mirror") => Wrap::Mirror,
        Some("clamp" | "none") => Wrap::Clamp,
        _ => Wrap::Repeat,
    });
    let is_nearest = texture.attribute("filter").as_deref() == Some("nearest");
    let mag_filter = if is_nearest { Filter::Nearest } else { Filter::Linear };
    Sampler { wrap, mag_filter, ..Sampler::default() }
}
