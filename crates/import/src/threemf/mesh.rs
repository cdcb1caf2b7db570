//! An object's mesh: its vertices, and its triangles with their properties.

use anyhow::{Context, Result};
use triptych_base::memory;

use super::properties::Palette;
use crate::scene_graph::MeshBuilder;
use crate::xml::{self, Element, Reader};

pub(super) fn read(
    name: &str,
    object: &Element,
    mesh: &Element,
    reader: &mut Reader,
    palette: &mut Palette,
) -> Result<MeshBuilder> {
    let mut builder = MeshBuilder::new(name, Vec::new());
    let (group, index) = (object.integer("pid")?, object.integer("pindex")?);
    let default = group.map(|group| (group, [index.unwrap_or(0); 3]));
    while let Some(list) = reader.child(mesh)? {
        match list.name() {
            "vertices" => {
                let mut points = Vec::new();
                while let Some(vertex) = reader.child(&list)? {
                    if vertex.name() == "vertex" {
                        memory::push(
                            &mut points,
                            vertex.numbers(["x", "y", "z"])?.into(),
                            "vertices",
                        )?;
                    }
                }
                builder = MeshBuilder::new(name, points);
            }
            "triangles" => {
                while let Some(triangle) = reader.child(&list)? {
                    if triangle.name() == "triangle" {
                        add_triangle(&triangle, default, &mut builder, palette)?;
                    }
                }
            }
            "beamlattice" => palette.warnings.add("beam lattices are left out"),
            _ => {}
        }
    }
    Ok(builder)
}

/// Adds a triangle. `default` is the object's property group, and its index for each corner.
fn add_triangle(
    triangle: &Element,
    default: Option<(u32, [u32; 3])>,
    builder: &mut MeshBuilder,
    palette: &mut Palette,
) -> Result<()> {
    let [v1, v2, v3, properties @ ..] =
        triangle.values(["v1", "v2", "v3", "pid", "p1", "p2", "p3"]);
    let [a, b, c] = [v1, v2, v3].map(|vertex| {
        builder.corner(xml::integer(vertex.context("<triangle> lacks a vertex")?.as_bytes())?)
    });
    let mut corners = [a?, b?, c?];
    // Some exporters write -1 for no property.
    let [group, p1, p2, p3] = properties.map(|value| xml::integer(value?.as_bytes()).ok());
    let own = group.or(default.map(|(group, _)| group)).zip(p1);
    let own = own.map(|(group, p1)| (group, p2.zip(p3).map_or([p1; 3], |(p2, p3)| [p1, p2, p3])));
    let material = palette.paint(own.or(default), &mut corners)?;
    builder.add(material, &mut corners)
}
