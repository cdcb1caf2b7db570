//! A model part: its resources, and its build.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use glam::DAffine3;
use triptych_base::memory;

use super::mesh;
use super::properties::Properties;
use crate::image_list::ImageList;
use crate::scene_graph::{Materials, MeshInstance, Meshes, Node, SceneGraph};
use crate::text::Words;
use crate::xml::{Element, Reader};
use crate::zip::{self, Archive};
use crate::{Warnings, text};

/// The extensions that a part may require, by a piece of their namespaces. A slice stack or a set
/// of triangles comes with a mesh that shows the object, and a beam lattice gets a warning.
const ACCEPTED_EXTENSIONS: [&str; 6] =
    ["/core/", "/material/", "/production/", "/slice/", "/trianglesets/", "/beamlattice/"];

/// What all the parts of a package add to.
pub(super) struct Builder<'a> {
    pub archive: &'a Archive<'a>,
    pub graph: SceneGraph,
    pub meshes: Meshes,
    pub materials: Materials,
    pub images: ImageList<'a>,
    pub warnings: &'a Warnings,
}

#[derive(Default)]
pub(super) struct Part {
    name: String,
    /// The scale that takes the part's meshes and translations to metres.
    metres_per_unit: f64,
    /// Each object's node, by its ID.
    pub objects: HashMap<u32, usize>,
    pub components: Vec<Reference>,
    pub items: Vec<Reference>,
}

/// A build item or a component, whose node does not have its object yet.
pub(super) struct Reference {
    pub node: usize,
    /// The name of the part that has the object.
    pub part: String,
    pub object: u32,
}

impl Part {
    pub fn read(name: &str, builder: &mut Builder) -> Result<Self> {
        let mut part = Self { name: name.to_owned(), ..Self::default() };
        let mut read = || {
            let bytes = builder.archive.read(name)?;
            let bytes = text::strip_bom(&bytes)?;
            let source = text::decode(&bytes)?;
            let mut reader = Reader::new(&source);
            part.read_model(&mut reader, builder).map_err(|error| reader.with_line_number(error))
        };
        read().with_context(|| format!("part {name:?}"))?;
        Ok(part)
    }

    fn read_model(&mut self, reader: &mut Reader, builder: &mut Builder) -> Result<()> {
        let model = reader.root()?;
        ensure!(model.name() == "model", "its root element is not <model>");
        self.metres_per_unit = match model.attribute("unit").as_deref() {
            Some("micron") => 1e-6,
            Some("millimeter") | None => 1e-3,
            Some("centimeter") => 1e-2,
            Some("inch") => 0.0254,
            Some("foot") => 0.3048,
            Some("meter") => 1.0,
            Some(other) => bail!("the unit {other:?} is unknown"),
        };
        let namespaces = HashMap::<_, _>::from_iter(model.attributes());
        for prefix in model.attribute("requiredextensions").unwrap_or_default().split_whitespace() {
            let namespace = namespaces.get(prefix).map_or(prefix, |namespace| namespace);
            ensure!(
                ACCEPTED_EXTENSIONS.iter().any(|known| namespace.contains(known)),
                "it requires the extension {namespace:?}, which is not supported"
            );
        }
        let mut properties = Properties::default();
        while let Some(section) = reader.child(&model)? {
            while let Some(element) = reader.child(&section)? {
                match (section.name(), element.name()) {
                    ("resources", "object") => {
                        self.read_object(&element, reader, &mut properties, builder)?
                    }
                    ("resources", _) => properties.read(&element, reader, builder.warnings)?,
                    ("build", "item") => {
                        let item = self.read_reference(&element, builder)?;
                        memory::push(&mut self.items, item, "build items")?;
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn read_object(
        &mut self,
        object: &Element,
        reader: &mut Reader,
        properties: &mut Properties,
        builder: &mut Builder,
    ) -> Result<()> {
        let id = object.required_integer("id")?;
        let name = object.attribute("name").map_or_else(|| format!("object {id}"), String::from);
        let mut node = Node::new(&name, DAffine3::IDENTITY);
        while let Some(shape) = reader.child(object)? {
            match shape.name() {
                "mesh" => {
                    let Builder { archive, meshes, materials, images, warnings, .. } = builder;
                    let mut palette = properties.palette(archive, materials, images, warnings);
                    let mesh = mesh::read(&name, object, &shape, reader, &mut palette)?;
                    let offset = DAffine3::from_scale([self.metres_per_unit; 3].into());
                    let stored = meshes.add(mesh, None, &materials.list, warnings)?;
                    node.meshes.extend(
                        stored.map(|mesh| MeshInstance { offset, ..MeshInstance::of(mesh) }),
                    );
                }
                "components" => {
                    while let Some(component) = reader.child(&shape)? {
                        if component.name() == "component" {
                            let component = self.read_reference(&component, builder)?;
                            node.children.push(component.node);
                            memory::push(&mut self.components, component, "components")?;
                        }
                    }
                }
                "metadatagroup" | "alternatives" => {}
                other => builder.warnings.add(format!("shapes of the kind <{other}> are left out")),
            }
        }
        let earlier = self.objects.insert(id, builder.graph.add(node)?);
        ensure!(earlier.is_none(), "two objects have the ID {id}");
        Ok(())
    }

    fn read_reference(&self, element: &Element, builder: &mut Builder) -> Result<Reference> {
        let mut transform = match element.attribute("transform").filter(|text| !text.is_empty()) {
            // The rows of 3MF's matrix, which multiplies row vectors, are the columns of ours.
            Some(text) => {
                DAffine3::from_cols_array(&Words(text.as_bytes()).numbers().context("`transform`")?)
            }
            None => DAffine3::IDENTITY,
        };
        transform.translation *= self.metres_per_unit;
        let path = element.attribute("path").filter(|path| !path.is_empty());
        Ok(Reference {
            node: builder.graph.add(Node::new("", transform))?,
            part: path.map_or_else(|| self.name.clone(), |path| zip::canonical(path.as_bytes())),
            object: element.required_integer("objectid")?,
        })
    }
}
