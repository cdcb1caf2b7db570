//! Converts one glTF primitive to an indexed list of triangles, lines, points or splats.

use std::ops::RangeInclusive;

use ::gltf::json;
use ::gltf::json::mesh::{self, Mode, Semantic};
use ::gltf::json::validation::Checked;
use anyhow::{Context, Result, bail, ensure};
use triptych_scene::{Map, MaterialIndex, Primitive, Topology};

use super::accessor::Accessor;
use super::deform::Deformation;
use super::document::known;
use super::material::Materials;
use super::splats::SplatPlan;
use super::{Source, assembly, draco, variants};
use crate::{points, repair, tangents, vertices};

/// A primitive whose accessors are validated and whose size is known, but which is not yet read.
pub(super) struct PrimitivePlan<'a> {
    /// The primitive's name in messages, as in "mesh 2, primitive 0".
    pub location: String,
    mode: Mode,
    material: MaterialIndex,
    /// The material's map that needs tangents, if it has one.
    normal_map: Option<Map>,
    indices: Option<Accessor<'a>>,
    positions: Accessor<'a>,
    normals: Option<Accessor<'a>>,
    tangents: Option<Accessor<'a>>,
    uvs: [Option<Accessor<'a>>; 2],
    colors: Option<Accessor<'a>>,
    deformation: Option<Deformation<'a>>,
    splats: Option<SplatPlan<'a>>,
}

impl<'a> PrimitivePlan<'a> {
    /// Validates a primitive. Returns `None` if it is empty.
    pub fn new(
        source: &'a Source,
        json: &mesh::Primitive,
        location: String,
        materials: &mut Materials,
    ) -> Result<Option<Self>> {
        let mut mode = known(json.mode).context("its mode is unknown")?;
        let draco = draco::Reference::of(json)?;
        let draco = draco
            .map(|reference| source.draco.get(reference.buffer_view).map(|data| (reference, data)));
        let draco = draco.transpose()?;
        let open = |semantic: Semantic, widths, min_count: usize| {
            let Some(&index) = json.attributes.get(&Checked::Valid(semantic.clone())) else {
                return Ok(None);
            };
            let name = semantic.to_string();
            let decoded = |(reference, data): &(draco::Reference, &'a draco::Decoded)| {
                Some(data.attribute(*reference.attributes.get(&name)?))
            };
            let array = draco.as_ref().and_then(decoded).transpose();
            let opened =
                array.and_then(|array| open_attribute(source, index, array, widths, min_count));
            opened.map(Some).context(name)
        };
        let Some(positions) = open(Semantic::Positions, 3..=3, 0)? else {
            source.warnings.add(format!("{location} is left out: it has no positions"));
            return Ok(None);
        };
        let indices = match &draco {
            Some((_, data)) => {
                mode = Mode::Triangles;
                Some(Accessor::decoded(source, None, &data.indices, 1..=1))
            }
            None => json.indices.map(|index| Accessor::open(source, index, 1..=1)),
        };
        let indices = indices.transpose().context("indices")?;
        let corners = indices.as_ref().unwrap_or(&positions);
        corners.ensure_stored()?;
        for (list, width, element) in [(Mode::Triangles, 3, "triangle"), (Mode::Lines, 2, "line")] {
            if mode == list && !corners.count.is_multiple_of(width) {
                source
                    .warnings
                    .add(format!("{location}: an incomplete last {element} is left out"));
            }
        }
        if assembly::count(mode, corners.count) == 0 {
            return Ok(None);
        }

        let material = materials.get(source, variants::material(json, source.variant)?)?;
        let normal_map = materials
            .tangent_map(material)
            .filter(|_| assembly::topology(mode) == Topology::Triangles);
        let uv_sets = materials.uv_sets(material);
        let count = positions.count;
        // The geometry is still right without these attributes, so a bad one only warns.
        let optional = |semantic, widths| {
            open(semantic, widths, count).unwrap_or_else(|error| {
                source.warnings.add(format!("{location}: an attribute is left out: {error:#}"));
                None
            })
        };
        let uvs = uv_sets.map(|set| optional(Semantic::TexCoords(set), 2..=2));
        let normals = optional(Semantic::Normals, 3..=3);
        let tangents = match normal_map {
            Some(_) => optional(Semantic::Tangents, 3..=4),
            None => None,
        };
        let has_attribute = [true, normals.is_some(), normals.is_some() && tangents.is_some()];
        let splats = if mode == Mode::Points { SplatPlan::new(source, json, count)? } else { None };
        let mut deformation = Deformation::plan(source, json, count, has_attribute, |semantic| {
            open(semantic, 4..=4, count)
        })?;
        if deformation.take_if(|_| splats.is_some()).is_some() {
            source
                .warnings
                .add(format!("{location}: the skin and morph targets of splats are left out"));
        }
        Ok(Some(Self {
            deformation,
            splats,
            normals,
            tangents,
            uvs,
            // Integer colours are normalized, whether or not the file says so.
            colors: open(Semantic::Colors(0), 3..=4, count)?.map(|mut colors| {
                colors.normalized = true;
                colors
            }),
            location,
            mode,
            material,
            normal_map,
            indices,
            positions,
        }))
    }

    pub fn triangle_count(&self) -> usize {
        assembly::count(self.mode, self.indices.as_ref().unwrap_or(&self.positions).count)
    }

    /// An upper bound on the number of vertices that the triangles use.
    fn vertex_count(&self) -> u64 {
        self.positions.count.min(3 * self.triangle_count()) as u64
    }

    pub fn deforming_elements(&self) -> u64 {
        self.deformation
            .as_ref()
            .map_or(0, |deformation| deformation.width() as u64 * self.vertex_count())
    }

    /// An upper bound on the memory of the finished primitive.
    pub fn bytes(&self) -> u64 {
        let size =
            |attribute: &Option<Accessor>, bytes: u64| attribute.as_ref().map_or(0, |_| bytes);
        let mut vertex =
            12 + size(&self.colors, 16) + size(&self.uvs[0], 8) + size(&self.uvs[1], 8);
        vertex += if self.normal_map.is_some() { 12 + 16 } else { size(&self.normals, 12) };
        // The flat normals that tangents need give every corner a vertex of its own.
        let is_unwelded = self.normal_map.is_some() && self.normals.is_none();
        let triangles = self.triangle_count() as u64;
        let vertices = if is_unwelded { 3 * triangles } else { self.vertex_count() };
        let deformer = self
            .deformation
            .as_ref()
            .map_or(0, |deformation| (40 + 16 * deformation.width() as u64) * vertices);
        2 * size_of::<Primitive>() as u64 + 12 * triangles + vertex * vertices + deformer
    }

    /// An upper bound on the temporary memory of [`Self::build`].
    pub fn scratch_bytes(&self) -> u64 {
        let generates_tangents =
            self.normal_map.is_some() && (self.tangents.is_none() || self.normals.is_none());
        let tangents = if generates_tangents { tangents::SCRATCH_PER_TRIANGLE } else { 0 };
        let sorting = if self.mode == Mode::Points { points::SCRATCH_PER_POINT } else { 0 };
        self.triangle_count() as u64 * (12 + tangents + sorting) + 4 * self.vertex_count()
    }

    /// Reads the triangles and the vertices that they use. Returns `None` if no triangle is finite.
    pub fn build(&self, source: &Source) -> Result<Option<Primitive>> {
        fn read<const N: usize, T: From<[f32; N]>>(
            attribute: &Option<Accessor>,
            indices: &[u32],
        ) -> Vec<T> {
            attribute.as_ref().map_or_else(Vec::new, |accessor| accessor.floats(indices))
        }

        let mut triangles = self.triangles()?;
        let used = vertices::compact(&mut triangles, self.positions.count);
        let primitive = Primitive {
            material: self.material,
            topology: assembly::topology(self.mode),
            triangles,
            positions: self.positions.floats(&used),
            normals: read(&self.normals, &used),
            tangents: read(&self.tangents, &used),
            uvs: self.uvs.each_ref().map(|set| read(set, &used)),
            colors: read(&self.colors, &used),
            origins: self.deformation.iter().flat_map(|_| 0..used.len() as u32).collect(),
            ..Primitive::default()
        };
        if let Some(splats) = &self.splats {
            let finished =
                splats.build(&primitive, &used)?.into_primitive(&self.location, source.warnings);
            return Ok(finished.map(|finished| Primitive { material: self.material, ..finished }));
        }
        let finished = repair::finish(primitive, self.normal_map, &self.location, source.warnings);
        Ok(finished.map(|mut primitive| {
            // Flat normals that were generated for the tangents would be wrong once deformed.
            if self.normals.is_none() && self.deformation.is_some() {
                primitive.normals.clear();
            }
            let deformer = self
                .deformation
                .as_ref()
                .map(|deformation| deformation.read(&used, &primitive).into());
            Primitive { deformer, origins: Vec::new(), ..primitive }
        }))
    }

    fn triangles(&self) -> Result<Vec<[u32; 3]>> {
        let count = self.positions.count as u32;
        let corners = match &self.indices {
            Some(indices) => indices.indices()?,
            None => (0..count).collect(),
        };
        if let Some(element) = corners.iter().position(|&vertex| vertex >= count) {
            let vertex = corners[element];
            bail!("element {element} of its indices is {vertex}, but there are {count} vertices");
        }
        Ok(assembly::assemble(self.mode, corners))
    }
}

fn open_attribute<'a>(
    source: &'a Source,
    index: json::Index<json::Accessor>,
    decoded: Option<&'a draco::Array>,
    widths: RangeInclusive<usize>,
    vertices: usize,
) -> Result<Accessor<'a>> {
    let accessor = match decoded {
        Some(array) => Accessor::decoded(source, Some(index), array, widths)?,
        None => Accessor::open(source, index, widths)?,
    };
    let count = accessor.count;
    ensure!(count >= vertices, "accessor {index} has {count} elements for {vertices} vertices");
    Ok(accessor)
}

#[cfg(test)]
mod tests {
    use glam::{DVec3, Vec2, Vec3, Vec4, vec4};
    use serde_json::json;
    use triptych_scene::Topology;

    use crate::tests::GltfBuilder;

    fn five_points() -> GltfBuilder {
        GltfBuilder::with_positions(&[Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::ONE, Vec3::Z * 9.0])
    }

    #[test]
    fn strips_and_fans_keep_their_winding() {
        let mut model = five_points();
        model.primitive()["mode"] = json!(5);
        assert_eq!(model.scene().primitives[0].triangles, [[0, 1, 2], [1, 3, 2], [2, 3, 4]]);
        model.primitive()["mode"] = json!(6);
        model.indices(&[4, 3, 2, 1, 0]);
        assert_eq!(model.scene().primitives[0].triangles, [[3, 2, 4], [2, 1, 4], [1, 0, 4]]);
    }

    #[test]
    fn vertices_outside_any_triangle_are_neither_kept_nor_bounded() {
        let scene = five_points().scene_with_warning("incomplete last triangle");
        assert_eq!(scene.primitives[0].positions, [Vec3::ZERO, Vec3::X, Vec3::Y]);
        assert_eq!(scene.bounds.max, DVec3::new(1.0, 1.0, 0.0));
    }

    #[test]
    fn each_mode_of_points_and_lines_is_assembled_and_unlit() {
        let mut model = GltfBuilder::triangle();
        let in_mode = |mode| json!({"attributes": {"POSITION": 0}, "mode": mode});
        model.json["meshes"][0]["primitives"] = (0..5).map(in_mode).collect();
        let scene = model.scene_with_warning("incomplete last line");
        let of = |index: usize| {
            (scene.primitives[index].topology, &scene.primitives[index].triangles[..])
        };
        assert_eq!((of(0).0, of(0).1.len()), (Topology::Points, 3));
        assert_eq!(of(1), (Topology::Lines, &[[0, 1, 1]][..]));
        assert_eq!(of(2), (Topology::Lines, &[[0, 1, 1], [1, 2, 2], [2, 0, 0]][..]));
        assert_eq!(of(3), (Topology::Lines, &[[0, 1, 1], [1, 2, 2]][..]));
        let unlit =
            scene.primitives.iter().map(|primitive| scene.materials[primitive.material.0].unlit);
        assert_eq!(Vec::from_iter(unlit), [true, true, true, true, false]);
    }

    #[test]
    fn a_triangle_with_a_nan_corner_collapses_and_keeps_its_number() {
        let mut model =
            GltfBuilder::with_positions(&[Vec3::NAN, -Vec3::ONE, Vec3::X, Vec3::Y, Vec3::Z]);
        model.indices(&[0, 1, 2, 2, 3, 4]);
        let scene = model.scene_with_warning("mesh 0, primitive 0: triangles with a NaN");
        assert_eq!(scene.primitives[0].triangles, [[0, 0, 0], [0, 1, 2]]);
        assert_eq!(scene.primitives[0].positions, [Vec3::X, Vec3::Y, Vec3::Z]);
        GltfBuilder::with_positions(&[Vec3::INFINITY; 3]).assert_refused("no triangles");
    }

    #[test]
    fn colours_and_both_uv_sets_are_read_and_normals_not_invented() {
        let mut model = GltfBuilder::triangle();
        model.attribute("TEXCOORD_0", &[[0.25; 2]; 3]);
        model.attribute("TEXCOORD_1", &[[0.75; 2]; 3]);
        model.attribute("COLOR_0", &[[0.1, 0.2, 0.3]; 3]);
        let primitive = &model.scene().primitives[0];
        assert_eq!(primitive.uvs, [[Vec2::splat(0.25); 3], [Vec2::splat(0.75); 3]]);
        assert_eq!(primitive.colors, [vec4(0.1, 0.2, 0.3, 1.0); 3]);
        assert!(primitive.normals.is_empty() && primitive.tangents.is_empty());
        model.attribute("COLOR_0", &[[0.5; 4]; 3]);
        assert_eq!(model.scene().primitives[0].colors, [Vec4::splat(0.5); 3]);
        model.primitive()["attributes"]["COLOR_0"] =
            json!(model.accessor(5121, "VEC4", 3, &[51; 12]));
        assert_eq!(model.scene().primitives[0].colors, [Vec4::splat(0.2); 3]);
    }

    #[test]
    fn tangents_follow_the_normal_maps_uv_set() {
        let mut model = GltfBuilder::triangle();
        model.attribute("TEXCOORD_0", &[[0.0, 1.0], [1.0, 1.0], [0.0, 0.0]]);
        model.attribute("TEXCOORD_1", &[[0.0, 0.0], [0.0, 1.0], [1.0, 0.0]]);
        let texture = model.png([128, 128, 255]);
        model.material(json!({"normalTexture": {"index": texture, "texCoord": 1}}));
        assert_eq!(model.scene().primitives[0].tangents, [Vec3::Y.extend(1.0); 3]);
    }

    #[test]
    fn a_bad_index_is_refused_and_a_short_attribute_left_out() {
        let mut model = GltfBuilder::triangle();
        model.indices(&[0, 1, 3]);
        model.assert_refused("mesh 0, primitive 0: element 2 of its indices is 3");
        let mut model = GltfBuilder::triangle();
        model.attribute("NORMAL", &[[0.0, 0.0, 1.0]; 2]);
        let scene = model.scene_with_warning("NORMAL: accessor 1 has 2 elements for 3 vertices");
        assert!(scene.primitives[0].normals.is_empty());
    }

    #[test]
    fn points_in_a_draco_stream_are_refused() {
        let mut model = GltfBuilder::triangle();
        model.primitive()["mode"] = json!(0);
        model.primitive()["extensions"][super::draco::NAME] =
            json!({"bufferView": 0, "attributes": {"POSITION": 0}});
        model.assert_refused("mesh 0, primitive 0: points that are compressed with Draco");
    }
}
