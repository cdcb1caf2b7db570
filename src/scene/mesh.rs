//! Meshes that are built in code.

use anyhow::{Result, bail, ensure};
use glam::{DAffine3, Vec2, Vec3};
use triptych_scene::{ColorSpace, Map, Material, Model, Primitive, TextureIndex, Topology};

use super::Texture;

/// Indexed triangles, lines or points with one material. Space is right-handed, with +Y up.
///
/// Lines and points without normals are unlit, except that a cloud without colours gets estimated normals.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mesh {
    /// The position of each vertex, in model space.
    pub positions: Vec<[f32; 3]>,
    /// Indices into `positions`, counter-clockwise from the front.
    pub triangles: Vec<[u32; 3]>,
    /// The two ends of each line, in place of `triangles`.
    pub lines: Vec<[u32; 2]>,
    /// The vertex of each point, in place of `triangles`.
    pub points: Vec<u32>,
    /// A normal for each vertex, or none for flat shading.
    pub normals: Vec<[f32; 3]>,
    /// Linear RGB from 0 to 1, which multiplies `base_color`: one for each vertex, or none.
    pub colors: Vec<[f32; 3]>,
    /// Texture coordinates: one pair for each vertex, or none. As in glTF, (0, 0) is the top left
    /// corner of a texture, which repeats.
    pub uvs: Vec<[f32; 2]>,
    /// The base colour, in linear RGB from 0 to 1. The default is white.
    pub base_color: [f32; 3],
    /// A texture that multiplies `base_color`. It needs `uvs`.
    pub base_color_texture: Option<Texture>,
    /// A linear, tangent-space normal map. It needs `uvs`, from which MikkTSpace tangents are made.
    pub normal_texture: Option<Texture>,
    /// The metalness, from 0, the default, to 1.
    pub metallic: f32,
    /// The perceptual roughness, from 0 to 1. The default is 0.6.
    pub roughness: f32,
    /// Whether back faces are drawn, as they are by default.
    pub double_sided: bool,
}

impl Mesh {
    /// A mesh of rough, white plastic.
    pub fn new(positions: impl Into<Vec<[f32; 3]>>, triangles: impl Into<Vec<[u32; 3]>>) -> Self {
        let Material { base_color, metallic, roughness, double_sided, .. } =
            triptych_import::plain_material();
        Self {
            positions: positions.into(),
            triangles: triangles.into(),
            lines: Vec::new(),
            points: Vec::new(),
            normals: Vec::new(),
            colors: Vec::new(),
            uvs: Vec::new(),
            base_color: base_color.truncate().into(),
            base_color_texture: None,
            normal_texture: None,
            metallic,
            roughness,
            double_sided,
        }
    }

    /// White lines between pairs of the positions.
    pub fn from_lines(
        positions: impl Into<Vec<[f32; 3]>>,
        lines: impl Into<Vec<[u32; 2]>>,
    ) -> Self {
        Self { lines: lines.into(), ..Self::new(positions, []) }
    }

    /// A white point at each position.
    pub fn from_points(positions: impl Into<Vec<[f32; 3]>>) -> Self {
        let mesh = Self::new(positions, []);
        Self { points: (0..mesh.positions.len() as u32).collect(), ..mesh }
    }

    fn check(&self) -> Result<()> {
        let count = self.positions.len();
        let lists = [
            ("triangle", self.triangles.as_flattened()),
            ("line", self.lines.as_flattened()),
            ("point", &self.points),
        ];
        let mut lists = lists.into_iter().filter(|(_, indices)| !indices.is_empty());
        let Some((element, indices)) = lists.next() else { bail!("it has no triangles") };
        if let Some((other, _)) = lists.next() {
            bail!("it has both {element}s and {other}s, which need a mesh each");
        }
        if let Some(index) = indices.iter().find(|&&index| index as usize >= count) {
            bail!("a {element} names vertex {index}, and there are {count} positions");
        }
        for (name, values, width) in [
            ("positions", self.positions.as_flattened(), 3),
            ("normals", self.normals.as_flattened(), 3),
            ("colors", self.colors.as_flattened(), 3),
            ("uvs", self.uvs.as_flattened(), 2),
        ] {
            let found = values.len() / width;
            ensure!(found == 0 || found == count, "it has {found} {name} for {count} positions");
            if let Some(index) = values.iter().position(|value| !value.is_finite()) {
                bail!("{name}[{}] is not finite", index / width);
            }
        }
        for (name, values) in [
            ("colors", self.colors.as_flattened()),
            ("base_color", &self.base_color),
            ("metallic", &[self.metallic]),
            ("roughness", &[self.roughness]),
        ] {
            ensure!(
                values.iter().all(|value| (0.0..=1.0).contains(value)),
                "{name} must be from 0 to 1"
            );
        }
        let has_texture = self.base_color_texture.is_some() || self.normal_texture.is_some();
        ensure!(!has_texture || !self.uvs.is_empty(), "it has a texture, but no uvs");
        let is_linear = |texture: &Texture| texture.color_space() == ColorSpace::Linear;
        ensure!(
            self.normal_texture.iter().all(is_linear),
            "normal_texture must be linear, not sRGB"
        );
        Ok(())
    }

    /// Adds the mesh to a model, once for each transform.
    pub(super) fn add_to(self, model: &mut Model, transforms: &[DAffine3]) -> Result<()> {
        self.check()?;
        let Self { triangles, lines, points, metallic, roughness, double_sided, .. } = self;
        let (topology, triangles) = match (lines.is_empty(), points.is_empty()) {
            (false, _) => (Topology::Lines, lines.into_iter().map(|[a, b]| [a, b, b]).collect()),
            (_, false) => (Topology::Points, points.into_iter().map(|point| [point; 3]).collect()),
            _ => (Topology::Triangles, triangles),
        };
        let primitive = Primitive {
            topology,
            triangles,
            positions: self.positions.into_iter().map(Vec3::from).collect(),
            normals: self.normals.into_iter().map(Vec3::from).collect(),
            colors: self.colors.into_iter().map(|color| Vec3::from(color).extend(1.0)).collect(),
            uvs: [self.uvs.into_iter().map(Vec2::from).collect(), Vec::new()],
            ..Primitive::default()
        };
        let textures = &mut model.textures;
        let mut map = |texture: Option<Texture>| {
            textures.push(texture?.0);
            Some(Map::of(TextureIndex(textures.len() - 1)))
        };
        let material = Material {
            base_color: Vec3::from(self.base_color).extend(1.0),
            base_color_map: map(self.base_color_texture),
            normal_map: map(self.normal_texture),
            metallic,
            roughness,
            double_sided,
            ..Material::default()
        };
        triptych_import::add_primitive(model, primitive, material, transforms)
    }
}
