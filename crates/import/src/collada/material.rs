//! Materials of the common profile (constant, Lambert, Phong and Blinn), and their binding to meshes.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use glam::{Affine2, DVec3, Vec2, Vec3, Vec4};
use triptych_scene::{MaterialIndex, Sampler, Wrap};

use super::document::Tag;
use super::image::{self, Location};
use crate::image_list::ImageList;
use crate::scene_graph::{ImageMap, Materials, Surface, common_uv_set, phong_roughness};
use crate::{Folder, Warnings};

/// What an instance of a mesh binds to each of its material symbols.
pub(super) type Bindings = BTreeMap<String, Binding>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Binding {
    pub material: MaterialIndex,
    /// The `set` of the mesh's UVs that the material's textures use.
    pub uv_set: Option<u32>,
}

/// The materials that the scene uses. Each is read once.
pub(super) struct Library<'a> {
    pub materials: Materials,
    pub images: ImageList<'a>,
    /// Each `<material>`'s index, and the symbols of the UVs that its textures use.
    known: HashMap<usize, (MaterialIndex, Vec<String>)>,
    /// Each `<effect>`'s surface, and those symbols.
    effects: HashMap<usize, (Surface, Vec<String>)>,
    warnings: &'a Warnings,
}

/// Reads one `<effect>`.
struct Effect<'a, 'b> {
    tag: Tag<'a>,
    images: &'b mut ImageList<'a>,
    /// The symbol of the UVs that each texture uses.
    uv_symbols: Vec<String>,
    warnings: &'a Warnings,
}

impl<'a> Library<'a> {
    pub fn new(folder: &'a Folder, warnings: &'a Warnings) -> Self {
        let (materials, known, effects) = Default::default();
        Self { materials, images: ImageList::new(folder), known, effects, warnings }
    }

    /// Reads the bindings of an `<instance_geometry>` or an `<instance_controller>`.
    pub fn bindings(&mut self, instance: Tag<'a>) -> Result<Bindings> {
        let mut bindings = Bindings::new();
        for bound in instance.descendants("instance_material") {
            let Ok(tag) = bound.follow("target", "material") else {
                let target = bound.attribute("target").unwrap_or_default();
                self.warnings
                    .add(format!("material {target:?} is not in the file, so it is left plain"));
                continue;
            };
            let (material, uv_symbols) = self.get(tag)?;
            let set_of = |symbol: &String| {
                let is_named = |input: &Tag| input.attribute("semantic").as_deref() == Some(symbol);
                bound.all("bind_vertex_input").find(is_named)?.integer("input_set").ok()?
            };
            let uv_set = common_uv_set(uv_symbols.iter().filter_map(set_of), self.warnings);
            bindings.insert(
                bound.attribute("symbol").unwrap_or_default().into(),
                Binding { material, uv_set },
            );
        }
        Ok(bindings)
    }

    /// The binding of a primitive element. Some exporters bind nothing, and name a material's ID.
    pub fn bound(&mut self, bindings: &Bindings, element: Tag<'a>) -> Result<Option<Binding>> {
        let Some(symbol) = element.attribute("material") else {
            return Ok(bindings.values().next().copied().filter(|_| bindings.len() == 1));
        };
        match (bindings.get(&*symbol), element.find("material", &symbol)) {
            (None, Some(tag)) => Ok(Some(Binding { material: self.get(tag)?.0, uv_set: None })),
            (bound, _) => Ok(bound.copied()),
        }
    }

    fn get(&mut self, material: Tag<'a>) -> Result<(MaterialIndex, Vec<String>)> {
        if let Some(known) = self.known.get(&material.index) {
            return Ok(known.clone());
        }
        let name = material.label();
        let (surface, uv_symbols) = self.effect_of(material).unwrap_or_else(|error| {
            self.warnings.add(format!("material {name:?} is left plain: {error:#}"));
            (Surface::plain(false), Vec::new())
        });
        let added = (self.materials.add(Surface { name, ..surface })?, uv_symbols);
        self.known.insert(material.index, added.clone());
        Ok(added)
    }

    fn effect_of(&mut self, material: Tag<'a>) -> Result<(Surface, Vec<String>)> {
        let instance = material.child("instance_effect").context("it has no effect")?;
        let tag = instance.follow("url", "effect")?;
        if !self.effects.contains_key(&tag.index) {
            let (images, warnings) = (&mut self.images, self.warnings);
            let mut effect = Effect { tag, images, uv_symbols: Vec::new(), warnings };
            self.effects.insert(tag.index, (effect.surface()?, effect.uv_symbols));
        }
        Ok(self.effects[&tag.index].clone())
    }
}

impl<'a> Effect<'a, '_> {
    fn surface(&mut self) -> Result<Surface> {
        let technique = self.tag.path(&["profile_COMMON", "technique"]);
        let is_shader = |tag: &Tag| ["constant", "lambert", "phong", "blinn"].contains(&tag.name());
        let shader = technique.and_then(|technique| technique.children().find(is_shader));
        let shader = shader.context("its effect has no shader of the common profile")?;
        let [diffuse, emission, specular, shininess] =
            ["diffuse", "emission", "specular", "shininess"].map(|name| shader.child(name));
        let rgb = |value: Option<Vec4>| value.map(Vec4::truncate);

        let mut surface = Surface::plain(true);
        // A constant shader shows its emission and nothing else.
        surface.unlit = shader.name() == "constant";
        let color = if surface.unlit { emission.or(diffuse) } else { diffuse };
        surface.color_map = self.map(color);
        let unmapped = Surface::plain(color.is_none()).color;
        surface.color = rgb(self.value(color)).unwrap_or(unmapped);
        if !surface.unlit {
            surface.emissive_map = self.map(emission);
            let emissive = surface.emissive_map.map(|_| Vec3::ONE).or(rgb(self.value(emission)));
            surface.emissive = emissive.unwrap_or_default();
        }
        let is_matte = specular.is_none() || rgb(self.value(specular)) == Some(Vec3::ZERO);
        surface.roughness = match self.value(shininess) {
            _ if is_matte => 1.0,
            Some(exponent) => phong_roughness(exponent.x),
            None => surface.roughness,
        };
        // Bump maps are in each exporter's own extension.
        surface.bump_map = self.map(self.tag.descendants("bump").next());
        self.read_transparency(shader, &mut surface);
        Ok(surface)
    }

    fn read_transparency(&mut self, shader: Tag<'a>, surface: &mut Surface) {
        const LUMINANCE: Vec3 = Vec3::new(0.212671, 0.71516, 0.072169);
        let transparent = shader.child("transparent");
        let mode = transparent.and_then(|tag| Some(tag.attribute("opaque")?.into_owned()));
        let mode = mode.as_deref().unwrap_or("A_ONE");
        let factor = self.value(shader.child("transparency")).map_or(1.0, |value| value.x);
        let color = self.value(transparent).unwrap_or(Vec4::ONE);
        let level = factor
            * if mode.starts_with("RGB") { color.truncate().dot(LUMINANCE) } else { color.w };
        let is_inverted = mode.ends_with("ZERO");
        match self.map(transparent) {
            None => surface.opacity = if is_inverted { 1.0 - level } else { level },
            Some(map) if !is_inverted => {
                (surface.opacity, surface.opacity_map) = (factor, Some(map))
            }
            // Maya and the FBX SDK write this where they mean the colour map's alpha.
            Some(map) if surface.color_map.is_some_and(|color| color.image == map.image) => {
                surface.opacity_map = Some(map);
            }
            Some(_) => self.warnings.add("transparency maps in which black is opaque are left out"),
        }
    }

    /// The colour or the number that a shader's property holds or refers to.
    fn value(&self, property: Option<Tag<'a>>) -> Option<Vec4> {
        let holder = match property?.child("param") {
            Some(param) => self.parameter(&param.attribute("ref")?)?,
            None => property?,
        };
        let value = holder
            .children()
            .find(|tag| tag.name() == "color" || tag.name().starts_with("float"))?;
        let mut words = value.words();
        let read = match value.name() {
            "float" => words.number().map(|number| Vec4::splat(number as f32)),
            _ => words.numbers().map(|rgb| {
                DVec3::from(rgb).extend(words.optional_number().unwrap_or(1.0)).as_vec4()
            }),
        };
        let name = self.tag.label();
        read.map_err(|error| {
            self.warnings.add(format!("a value of effect {name:?} is left out: {error}"))
        })
        .ok()
    }

    fn parameter(&self, sid: &str) -> Option<Tag<'a>> {
        self.tag
            .descendants("newparam")
            .find(|param| param.attribute("sid").as_deref() == Some(sid))
    }

    /// The map of a shader's property, if it has one. One whose image is missing gets a warning.
    fn map(&mut self, property: Option<Tag<'a>>) -> Option<ImageMap> {
        let texture = property?.child("texture")?;
        let name = texture.attribute("texture").unwrap_or_default();
        let sampler = self.parameter(&name).and_then(|param| param.child("sampler2D"));
        let image = self.image(texture, &name, sampler);
        let image = image
            .map_err(|error| self.warnings.add(format!("texture {name:?} is left out: {error}")))
            .ok()?;
        self.uv_symbols.extend(texture.attribute("texcoord").map(String::from));
        let wrap = ["wrap_s", "wrap_t"].map(|axis| {
            match sampler.and_then(|tag| tag.child(axis)).map(Tag::text) {
                Some("MIRROR") => Wrap::Mirror,
                Some("CLAMP" | "BORDER") => Wrap::Clamp,
                _ => Wrap::Repeat,
            }
        });
        // Maya's extension, which other exporters write too, tiles and shifts a texture.
        let placement = |names: [&'a str; 2], default| {
            let number = |name| texture.descendants(name).next()?.words().optional_number();
            Vec2::from(names.map(|name| number(name).map_or(default, |number| number as f32)))
        };
        let (scale, offset) =
            (placement(["repeatU", "repeatV"], 1.0), placement(["offsetU", "offsetV"], 0.0));
        let transform = Affine2::from_scale_angle_translation(scale, 0.0, offset);
        Some(ImageMap { image, sampler: Sampler { wrap, ..Sampler::default() }, transform })
    }

    /// Finds a texture's image: through its sampler, or else by the texture's own `name`.
    fn image(&mut self, texture: Tag<'a>, name: &str, sampler: Option<Tag<'a>>) -> Result<usize> {
        let through_surface = || {
            let source = sampler?.child("source")?.text();
            let surface =
                self.parameter(source).and_then(|param| param.path(&["surface", "init_from"]));
            texture.find("image", surface.map_or(source, Tag::text))
        };
        let instanced = || sampler?.child("instance_image")?.follow("url", "image").ok();
        let image = through_surface().or_else(instanced).or_else(|| texture.find("image", name));
        let image = image.context("its image is not in the file")?;
        Ok(match Location::of(image)? {
            Location::File(path) => self.images.add(path, None),
            Location::Embedded(digits) => {
                let name = format!("#{}", image.attribute("id").unwrap_or_default());
                match self.images.find(&name) {
                    Some(known) => known,
                    None => self.images.add(&name, Some(image::decode_hex(digits)?.into())),
                }
            }
        })
    }
}
