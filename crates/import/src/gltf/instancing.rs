//! Per-instance transforms of a node's mesh: `EXT_mesh_gpu_instancing`.

use anyhow::{Context, Result, ensure};
use glam::{DAffine3, DQuat, Vec3, Vec4};

use super::Source;
use super::accessor::Accessor;
use super::schema::Instancing;

/// A node's `EXT_mesh_gpu_instancing` attributes, validated and counted but not yet read.
pub(super) struct Instances<'a> {
    pub count: usize,
    translations: Option<Accessor<'a>>,
    rotations: Option<Accessor<'a>>,
    scales: Option<Accessor<'a>>,
}

impl<'a> Instances<'a> {
    /// Validates a node's `EXT_mesh_gpu_instancing` attributes. If `json` is `None`, there is one
    /// instance, at the node's transform.
    pub fn open(source: &'a Source, json: Option<&Instancing>) -> Result<Self> {
        let mut count = None;
        let mut open = |name: &'static str, width: usize| {
            let Some(&index) = json.and_then(|json| json.attributes.get(name)) else {
                return Ok(None);
            };
            let accessor = Accessor::open(source, index, width..=width).context(name)?;
            accessor.ensure_stored().context(name)?;
            let (length, expected) = (accessor.count, *count.get_or_insert(accessor.count));
            ensure!(
                length == expected,
                "{name}: accessor {index} has {length} elements for {expected} instances"
            );
            Ok(Some(accessor))
        };
        let (translations, rotations, scales) =
            (open("TRANSLATION", 3)?, open("ROTATION", 4)?, open("SCALE", 3)?);
        Ok(Self { count: count.unwrap_or(1), translations, rotations, scales })
    }

    /// The transform from each instance's space to its node's.
    pub fn transforms(&self) -> impl Iterator<Item = DAffine3> + use<> {
        let indices = Vec::from_iter(0..self.count as u32);
        let vectors = |accessor: &Option<Accessor>| {
            accessor.as_ref().map(|accessor| accessor.floats::<3, Vec3>(&indices))
        };
        let (translations, scales) = (vectors(&self.translations), vectors(&self.scales));
        let rotations =
            self.rotations.as_ref().map(|accessor| accessor.floats::<4, Vec4>(&indices));
        (0..self.count).map(move |index| {
            let rotation = rotations
                .as_ref()
                .and_then(|rotations| rotations[index].as_dvec4().try_normalize());
            DAffine3::from_scale_rotation_translation(
                scales.as_ref().map_or(Vec3::ONE, |scales| scales[index]).as_dvec3(),
                rotation.map_or(DQuat::IDENTITY, DQuat::from_vec4),
                translations
                    .as_ref()
                    .map_or(Vec3::ZERO, |translations| translations[index])
                    .as_dvec3(),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::cast_slice;
    use glam::{DVec3, dvec3};
    use serde_json::{Value, json};

    use crate::tests::GltfBuilder;

    fn instanced(mut model: GltfBuilder, attributes: Value) -> GltfBuilder {
        let extensions = json!({"EXT_mesh_gpu_instancing": {"attributes": attributes}});
        model.roots(json!([{"mesh": 0, "scale": [10, 10, 10], "extensions": extensions}]));
        model
    }

    #[test]
    fn an_instance_is_scaled_turned_and_moved_within_its_node() {
        let mut model = GltfBuilder::triangle();
        let translations =
            model.accessor(5126, "VEC3", 2, cast_slice(&[0f32, 0.0, 1.0, 0.0, 0.0, 2.0]));
        let scales = model.accessor(5126, "VEC3", 2, cast_slice(&[1f32, 1.0, 1.0, 3.0, 1.0, 1.0]));
        let rotations = model.accessor(5120, "VEC4", 2, &[0, 0, 0, 127, 0, 0, 90, 90]);
        model.json["accessors"][rotations]["normalized"] = json!(true);
        let model = instanced(
            model,
            json!({"TRANSLATION": translations, "ROTATION": rotations, "SCALE": scales}),
        );
        let scene = model.scene();
        let tip = |index: usize| scene.placements[index].transform.transform_point3(DVec3::X);
        assert_eq!((scene.placements.len(), scene.primitives.len()), (2, 1));
        assert!(tip(0).abs_diff_eq(dvec3(10.0, 0.0, 10.0), 1e-9), "{}", tip(0));
        assert!(tip(1).abs_diff_eq(dvec3(0.0, 30.0, 20.0), 1e-9), "{}", tip(1));
    }

    #[test]
    fn counts_that_differ_or_pass_the_limit_are_refused() {
        let mut model = GltfBuilder::triangle();
        let many = json!({"componentType": 5126, "type": "VEC3", "count": 1_000_000});
        let many = model.push("accessors", many);
        instanced(model.clone(), json!({"TRANSLATION": many, "SCALE": 0}))
            .assert_refused("node 0: EXT_mesh_gpu_instancing: SCALE: accessor 0 has 3 elements");
        let mut model = instanced(model, json!({"TRANSLATION": many}));
        model.roots(json!(vec![model.json["nodes"][0].clone(); 100]));
        model.assert_refused("100000000 instances, over the limit");
    }
}
