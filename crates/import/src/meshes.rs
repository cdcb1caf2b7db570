//! Scenes that are built in code.

use anyhow::{Context, Result, bail, ensure};
use glam::{DAffine3, Vec3};
use triptych_scene::{
    Material, MaterialIndex, MeshIndex, Placement, Primitive, PrimitiveIndex, Scene,
};

use super::{Warnings, limits, repair, vertices};

/// Triangles of one material, for [`Scene::from_meshes`]. Space is right-handed, with +Y up.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mesh {
    /// The vertices.
    pub positions: Vec<[f32; 3]>,
    /// Indices into `positions`, counter-clockwise from the front.
    pub triangles: Vec<[u32; 3]>,
    /// A normal for each vertex, or none for flat shading.
    pub normals: Vec<[f32; 3]>,
    /// Linear RGB from 0 to 1, which multiplies `base_color`: one for each vertex, or none.
    pub colors: Vec<[f32; 3]>,
    /// The base colour, in linear RGB from 0 to 1. The default is white.
    pub base_color: [f32; 3],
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
            super::polygons::plain_material();
        Self {
            positions: positions.into(),
            triangles: triangles.into(),
            normals: Vec::new(),
            colors: Vec::new(),
            base_color: base_color.truncate().into(),
            metallic,
            roughness,
            double_sided,
        }
    }

    fn check(&self) -> Result<()> {
        let (count, limit) = (self.positions.len(), limits::TRIANGLES);
        ensure!(!self.triangles.is_empty(), "it has no triangles");
        ensure!(self.triangles.len() as u64 <= limit, "its triangles pass the limit of {limit}");
        if let Some(index) =
            self.triangles.as_flattened().iter().find(|&&index| index as usize >= count)
        {
            bail!("a triangle names vertex {index}, and there are {count} positions");
        }
        for (name, values) in
            [("positions", &self.positions), ("normals", &self.normals), ("colors", &self.colors)]
        {
            let found = values.len();
            ensure!(found == 0 || found == count, "it has {found} {name} for {count} positions");
            if let Some(index) = values.iter().position(|&value| !Vec3::from(value).is_finite()) {
                bail!("{name}[{index}] is not finite");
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
        Ok(())
    }

    fn add_to(self, scene: &mut Scene) -> Result<()> {
        self.check()?;
        let Self { mut triangles, metallic, roughness, double_sided, .. } = self;
        let (index, used) =
            (scene.meshes.len(), vertices::compact(&mut triangles, self.positions.len()));
        let mut primitive = Primitive {
            material: MaterialIndex(index),
            triangles,
            positions: self.positions.into_iter().map(Vec3::from).collect(),
            normals: self.normals.into_iter().map(Vec3::from).collect(),
            colors: self.colors.into_iter().map(|color| Vec3::from(color).extend(1.0)).collect(),
            ..Primitive::default()
        };
        vertices::gather(&mut primitive, &used);
        scene.primitives.extend(repair::finish(primitive, None, "", &Warnings::default()));

        let (name, base_color) = (format!("mesh {index}"), Vec3::from(self.base_color).extend(1.0));
        scene.materials.push(Material {
            base_color,
            metallic,
            roughness,
            double_sided,
            ..Material::default()
        });
        scene.meshes.push(triptych_scene::Mesh {
            name: name.clone(),
            primitives: vec![PrimitiveIndex(index)],
        });
        let (mesh, transform) = (MeshIndex(index), DAffine3::IDENTITY);
        scene.placements.push(Placement { name, mesh, transform, anchor: None });
        Ok(())
    }
}

pub fn from_meshes(meshes: Vec<Mesh>) -> Result<Scene> {
    ensure!(!meshes.is_empty(), "a scene needs a mesh");
    let mut scene = Scene { name: "meshes".into(), ..Scene::empty() };
    for (index, mesh) in meshes.into_iter().enumerate() {
        mesh.add_to(&mut scene).with_context(|| format!("mesh {index}"))?;
    }
    scene.apply_pose(None);
    Ok(scene)
}
