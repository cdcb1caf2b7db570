//! A `<mesh>`: triangles, polygons, strips and fans, whose corners index each attribute apart.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use glam::{DVec3, Vec3};
use triptych_base::memory;
use triptych_scene::MaterialIndex;

use super::document::Tag;

use super::material::{Bindings, Library};
use super::source::{self, Source, Sources};
use crate::polygons::{self, Corner, Triangulator};
use crate::scene_graph::MeshBuilder;
use crate::{Warnings, appearance};

/// An attribute's source, and the place of its index among those of a corner.
type Attribute = Option<(Rc<Source>, usize)>;

/// Adds the faces of one primitive element, such as `<triangles>`, to a mesh.
struct Faces<'a> {
    mesh: &'a mut MeshBuilder,
    material: MaterialIndex,
    /// The number of indices of a corner, and the place of its point's among them.
    stride: usize,
    point_offset: usize,
    normals: Attribute,
    uvs: Attribute,
    colors: Attribute,
    /// The stored channel value that stands for 1.
    white: f32,
    warnings: &'a Warnings,
}

pub(super) fn read<'a>(
    name: &str,
    mesh: Tag<'a>,
    bindings: &Bindings,
    library: &mut Library<'a>,
    warnings: &Warnings,
) -> Result<MeshBuilder> {
    let mut sources = Sources::of(mesh);
    let vertices = mesh.child("vertices").context("it has no <vertices>")?;
    let positions = sources.open(source::input(vertices, "POSITION")?, 3)?;
    let _reservation = memory::reserve(24 * positions.count as u64, "reading its vertices")?;
    let points = (0..positions.count).filter_map(|index| positions.get(index).map(DVec3::from));
    let mut builder = MeshBuilder::new(name, points.collect());
    let shared =
        ["NORMAL", "TEXCOORD", "COLOR"].map(|semantic| source::input(vertices, semantic).ok());
    for element in mesh.children() {
        match element.name() {
            "lines" | "linestrips" | "triangles" | "polylist" | "polygons" | "tristrips"
            | "trifans" => element.locate(|| {
                let binding = library.bound(bindings, element)?;
                let point_offset = source::offset(source::input(element, "VERTEX")?)?;
                let mut attribute = |own: Option<Tag<'a>>, shared: Option<Tag<'a>>, width| {
                    let input = own.or(shared)?;
                    let mut open = || {
                        let offset = own.map_or(Ok(point_offset), source::offset)?;
                        anyhow::Ok((sources.open(input, width)?, offset))
                    };
                    let leave_out = |error| {
                        warnings.add(format!("an input of mesh {name:?} is left out: {error:#}"))
                    };
                    open().map_err(leave_out).ok()
                };
                let own = |semantic| source::input(element, semantic).ok();
                let bound_uvs = binding.and_then(|binding| uv_input(element, binding.uv_set?));
                let normals = attribute(own("NORMAL"), shared[0], 3);
                let uvs = attribute(bound_uvs.or_else(|| own("TEXCOORD")), shared[1], 2);
                let colors = attribute(own("COLOR"), shared[2], 3);
                let material = match binding {
                    Some(binding) => binding.material,
                    None => library.materials.plain(colors.is_some())?,
                };
                let white = colors.as_ref().map_or(1.0, |(colors, _)| colors.white());
                let (mesh, stride) = (&mut builder, source::indices_per_corner(element)?);
                Faces {
                    mesh,
                    material,
                    stride,
                    point_offset,
                    normals,
                    uvs,
                    colors,
                    white,
                    warnings,
                }
                .read(element)
            })?,
            _ => {}
        }
    }
    if positions.count > 0
        && mesh.children().all(|child| ["source", "vertices", "extra"].contains(&child.name()))
    {
        builder.add_all_points(library.materials.plain(false)?)?;
    }
    Ok(builder)
}

fn uv_input(element: Tag, set: u32) -> Option<Tag> {
    element.all("input").find(|input| {
        input.attribute("semantic").as_deref() == Some("TEXCOORD")
            && input.integer("set").is_ok_and(|own| own == Some(set))
    })
}

impl Faces<'_> {
    fn read(&mut self, element: Tag) -> Result<()> {
        let mut corners = Vec::new();
        let sizes = element.child("vcount").map(Tag::indices).transpose()?;
        let mut sizes = sizes.unwrap_or_default().into_iter();
        for list in element.all("p") {
            let indices = list.indices()?;

            match element.name() {
                "triangles" => {
                    ensure!(
                        indices.len().is_multiple_of(3 * self.stride),
                        "its indices end within a triangle"
                    );
                    for triangle in indices.chunks(3 * self.stride) {
                        self.add_polygon(triangle, &mut corners)?;
                    }
                }
                "polylist" => {
                    let mut rest = &indices[..];
                    while !rest.is_empty() {
                        let size =
                            sizes.next().context("it has more indices than <vcount> says")?;
                        let split =
                            rest.split_at_checked((size as usize).saturating_mul(self.stride));
                        let polygon;
                        (polygon, rest) = split.context("its indices end within a polygon")?;
                        self.add_polygon(polygon, &mut corners)?;
                    }
                }
                kind @ ("lines" | "linestrips") => {
                    corners.clear();
                    self.extend(&mut corners, &indices)?;
                    for mut ends in
                        polygons::segments(&corners).step_by(if kind == "lines" { 2 } else { 1 })
                    {
                        self.mesh.add(self.material, &mut ends)?;
                    }
                }
                "polygons" => self.add_polygon(&indices, &mut corners)?,
                kind => {
                    corners.clear();
                    self.extend(&mut corners, &indices)?;
                    for last in 2..corners.len() {
                        let triangle = match kind {
                            "trifans" => [0, last - 1, last],
                            _ if last % 2 == 0 => [last - 2, last - 1, last],
                            _ => [last - 1, last - 2, last],
                        };
                        self.add_triangle(triangle, &corners)?;
                    }
                }
            }
        }
        ensure!(sizes.all(|size| size == 0), "it has fewer indices than <vcount> says");
        element.all("ph").try_for_each(|polygon| self.add_with_holes(polygon))
    }

    fn add_polygon(&mut self, indices: &[u32], corners: &mut Vec<Corner>) -> Result<()> {
        corners.clear();
        self.extend(corners, indices)?;
        self.mesh.add(self.material, corners)
    }

    fn add_triangle(&mut self, triangle: [usize; 3], corners: &[Corner]) -> Result<()> {
        self.mesh.add(self.material, &mut triangle.map(|index| corners[index]))
    }

    fn add_with_holes(&mut self, polygon: Tag) -> Result<()> {
        let (mut corners, mut hole_starts) = (Vec::new(), Vec::new());
        self.extend(&mut corners, &polygon.child("p").context("<ph> has no <p>")?.indices()?)?;
        for hole in polygon.all("h").filter(|hole| !hole.text().is_empty()) {
            hole_starts.push(corners.len() as u32);
            self.extend(&mut corners, &hole.indices()?)?;
        }
        let points = corners.iter().map(|corner| self.mesh.point(corner));
        let mut triangulator = Triangulator::default();
        let triangles = triangulator.triangulate_with_holes(points, &hole_starts)?;
        triangles.iter().try_for_each(|triangle| {
            self.add_triangle(triangle.map(|index| index as usize), &corners)
        })
    }

    /// Appends the corners that `indices` make.
    fn extend(&self, corners: &mut Vec<Corner>, indices: &[u32]) -> Result<()> {
        ensure!(indices.len().is_multiple_of(self.stride), "its indices end within a corner");
        for indices in indices.chunks(self.stride) {
            let mut corner = self.mesh.corner(indices[self.point_offset])?;
            let vector = |value| DVec3::from(value).as_vec3();
            corner.normal = self.value(&self.normals, indices).map_or(Vec3::ZERO, vector);
            corner.uv =
                self.value(&self.uvs, indices).map_or(corner.uv, |[u, v]| appearance::uv(u, v));
            corner.color = self
                .value(&self.colors, indices)
                .map_or(Vec3::ONE, |color| vector(color) / self.white);
            memory::push(corners, corner, "corners")?;
        }
        Ok(())
    }

    fn value<const N: usize>(&self, attribute: &Attribute, indices: &[u32]) -> Option<[f64; N]> {
        let (source, offset) = attribute.as_ref()?;
        let value = source.get(indices[*offset] as usize);
        if value.is_none() {
            self.warnings.add("normal, colour and UV indices out of range are ignored");
        }
        value
    }
}
