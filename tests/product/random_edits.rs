//! A property test: after random edits, a renderer that has followed them gives the picture of the
//! same scene built afresh.

use glam::{DMat4, DQuat, DVec3};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use triptych::{
    AlphaMode, Aov, ColorSpace, Light, LightId, Lighting, Material, MaterialId, Mesh, Model,
    ObjectId, Picture, Pipeline, Renderer, Scene, Settings, Texture, TextureId,
};

use crate::support::{self, look_at, noise, with_renderer};

/// An edit. The first number picks its target, and the second seeds its new value.
#[derive(Clone, Copy, Debug)]
enum Edit {
    Add(usize),
    Remove(usize),
    Move(usize, u32),
    Nudge(usize, u32),
    ToggleVisible(usize),
    Pose(usize, u32),
    Assign(usize, u32),
    SetMaterial(usize, u32),
    SetTexture(usize, u32),
    AddLight(u32),
    SetLight(usize, u32),
    RemoveLight(usize),
}

/// A scene as plain values, from which one can be built without any edit in between.
#[derive(Default)]
struct Description {
    objects: Vec<Object>,
    /// The seeds of the two added materials, of the two added textures, and of the added lights.
    materials: [u32; 2],
    textures: [u32; 2],
    lights: Vec<u32>,
    /// The number of objects that edits have added, which keeps any two from coinciding.
    added: u32,
}

#[derive(Clone, Copy)]
struct Object {
    model: usize,
    transform: DMat4,
    is_visible: bool,
    seconds: Option<f64>,
    /// The added material in the first slot, if it does not have its model's.
    material: Option<usize>,
}

/// A scene, with the handles of what its description lists.
struct Built {
    scene: Scene,
    objects: Vec<ObjectId>,
    materials: [MaterialId; 2],
    textures: [TextureId; 2],
    lights: Vec<LightId>,
}

fn edits() -> impl Strategy<Value = Vec<Vec<Edit>>> {
    let (target, seed) = (|| 0..12_usize, || 0..1000_u32);
    let with_both = |edit: fn(usize, u32) -> Edit| {
        (target(), seed()).prop_map(move |(target, seed)| edit(target, seed))
    };
    let edit = prop_oneof![
        3 => target().prop_map(Edit::Add),
        1 => target().prop_map(Edit::Remove),
        3 => with_both(Edit::Move),
        6 => with_both(Edit::Nudge),
        2 => target().prop_map(Edit::ToggleVisible),
        3 => with_both(Edit::Pose),
        3 => with_both(Edit::Assign),
        3 => with_both(Edit::SetMaterial),
        2 => with_both(Edit::SetTexture),
        1 => seed().prop_map(Edit::AddLight),
        1 => with_both(Edit::SetLight),
        1 => target().prop_map(Edit::RemoveLight),
    ];
    // A picture is taken after each batch, so a backend meets single edits and mixtures.
    prop::collection::vec(prop::collection::vec(edit, 1..3), 16)
}

fn transform(seed: u32) -> DMat4 {
    let [x, y, z, angle, scale, mirror] =
        std::array::from_fn(|index| f64::from(noise(seed * 6 + index as u32)));
    let scale = DVec3::new(if mirror < 0.3 { -1.0 } else { 1.0 }, 1.0, 0.7) * (0.5 + scale);
    let rotation = DQuat::from_axis_angle(DVec3::new(x, 1.0, z).normalize(), 2.0 * angle - 1.0);
    DMat4::from_scale_rotation_translation(scale, rotation, (DVec3::new(x, y, z) - 0.5) * 4.0)
}

fn texture(seed: u32) -> Texture {
    let size = [2 + seed % 7, 3];
    let texel =
        |index: u32| [0, 1, 2, 3].map(|channel| (255.0 * noise(seed + 4 * index + channel)) as u8);
    Texture::from_rgba8(size, &Vec::from_iter((0..size[0] * 3).map(texel)), ColorSpace::Srgb)
        .unwrap()
}

fn material(seed: u32, textures: [TextureId; 2]) -> Material {
    let mut material = Material::default();
    material.base_color = [noise(seed), noise(seed + 1), noise(seed + 2), 0.8];
    material.base_color_texture = textures.get(seed as usize % 3).copied();
    material.emissive = [if seed.is_multiple_of(4) { 2.0 } else { 0.0 }; 3];
    material.alpha = [AlphaMode::Opaque, AlphaMode::Mask { cutoff: 0.4 }, AlphaMode::Blend]
        [seed as usize / 3 % 3];
    material.double_sided = !seed.is_multiple_of(5);
    material
}

fn light(seed: u32) -> Light {
    let position = transform(seed).w_axis.truncate() + DVec3::Z * 3.0;
    Light::point(position.into(), [9.0 * noise(seed), 5.0, 3.0])
}

/// A textured grid of many clusters, a single-sided triangle, a skinned arm, and a lamp with a light.
fn models() -> Vec<Model> {
    let at = |index: u32| [index % 41, index / 41].map(|step| step as f32 / 40.0);
    let quads = (0..41 * 40).filter(|index| index % 41 != 40);
    let mut grid = Mesh::new(
        Vec::from_iter(
            (0..41 * 41)
                .map(at)
                .map(|[u, v]| [2.0 * u - 1.0, 2.0 * v - 1.0, 0.2 * (9.0 * u).sin()]),
        ),
        Vec::from_iter(quads.flat_map(|index| {
            [[index, index + 1, index + 41], [index + 41, index + 1, index + 42]]
        })),
    );
    (grid.uvs, grid.base_color_texture) = ((0..41 * 41).map(at).collect(), Some(texture(77)));
    let mut triangle =
        Mesh::new([[-1.0, -1.0, 0.3], [1.0, -1.0, 0.4], [0.0, 1.0, 0.5]], [[0, 1, 2]]);
    (triangle.double_sided, triangle.colors) =
        (false, vec![[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);

    let folder = tempfile::tempdir().unwrap();
    let load = |model: support::Model| {
        model.save(&folder.path().join("model.glb"));
        Model::load(folder.path().join("model.glb")).unwrap()
    };
    let mut lamp = crate::animation::arm();
    lamp.light(
        serde_json::json!({ "type": "point", "intensity": 4 }),
        serde_json::json!({ "translation": [0, 1, 1] }),
    );
    vec![
        Model::from_mesh(grid).unwrap(),
        Model::from_mesh(triangle).unwrap(),
        load(crate::animation::arm()),
        load(lamp),
    ]
}

impl Description {
    fn build(&self, models: &[Model]) -> triptych::Result<Built> {
        let mut scene = Scene::default();
        let textures = self.textures.map(|seed| scene.add_texture(texture(seed)));
        let materials =
            self.materials.map(|seed| scene.add_material(material(seed, textures)).unwrap());
        let mut objects = Vec::new();
        for object in &self.objects {
            let id = scene.add(&models[object.model]);
            scene.set_transform(id, object.transform.to_cols_array_2d())?;
            scene.set_visible(id, object.is_visible)?;
            object.seconds.map_or(Ok(()), |seconds| scene.pose_object(id, None, seconds))?;
            object
                .material
                .map_or(Ok(()), |index| scene.set_object_material(id, 0, materials[index]))?;
            objects.push(id);
        }
        let lights =
            self.lights.iter().map(|&seed| scene.add_light(light(seed)).unwrap()).collect();
        Ok(Built { scene, objects, materials, textures, lights })
    }

    /// Makes one edit, both to this description and to the scene that was built from it.
    fn apply(&mut self, edit: Edit, built: &mut Built, models: &[Model]) -> triptych::Result<()> {
        let Built { scene, objects, materials, textures, lights } = built;
        match edit {
            Edit::Add(model) => {
                // The lamp is last, and is not added: its light would follow the added ones here, and precede
                // them in a fresh scene.
                let (model, transform) = (model % (models.len() - 1), transform(1000 + self.added));
                self.added += 1;
                self.objects.push(Object {
                    model,
                    transform,
                    is_visible: true,
                    seconds: None,
                    material: None,
                });
                objects.push(scene.add(&models[model]));
                scene.set_transform(objects[objects.len() - 1], transform.to_cols_array_2d())?;
            }
            Edit::SetMaterial(target, seed) => {
                self.materials[target % 2] = seed;
                scene.set_material(materials[target % 2], material(seed, *textures))?;
            }
            Edit::SetTexture(target, seed) => {
                self.textures[target % 2] = seed;
                scene.set_texture(textures[target % 2], texture(seed))?;
            }
            Edit::AddLight(seed) => {
                self.lights.push(seed);
                lights.push(scene.add_light(light(seed))?);
            }
            Edit::SetLight(..) | Edit::RemoveLight(_) if lights.is_empty() => {}
            Edit::SetLight(target, seed) => {
                self.lights[target % lights.len()] = seed;
                scene.set_light(lights[target % lights.len()], light(seed))?;
            }
            Edit::RemoveLight(target) => {
                self.lights.remove(target % lights.len());
                scene.remove_light(lights.remove(target % lights.len()))?;
            }
            _ if objects.is_empty() => {}
            Edit::Remove(target) => {
                self.objects.remove(target % objects.len());
                scene.remove(objects.remove(target % objects.len()))?;
            }
            Edit::Move(target, seed)
            | Edit::Nudge(target, seed)
            | Edit::Pose(target, seed)
            | Edit::Assign(target, seed) => {
                let (object, id) =
                    (&mut self.objects[target % objects.len()], objects[target % objects.len()]);
                match edit {
                    Edit::Pose(..) => {
                        scene.pose_object(id, None, *object.seconds.insert(noise(seed).into()))?
                    }
                    Edit::Assign(..) => scene.set_object_material(
                        id,
                        0,
                        materials[*object.material.insert(seed as usize % 2)],
                    )?,
                    _ => {
                        // A nudge mostly leaves scene space as it is, and so only patches transforms.
                        let nudged =
                            DMat4::from_rotation_z(0.2 * f64::from(noise(seed))) * object.transform;
                        object.transform =
                            if let Edit::Move(..) = edit { transform(seed) } else { nudged };
                        scene.set_transform(id, object.transform.to_cols_array_2d())?;
                    }
                }
            }
            Edit::ToggleVisible(target) => {
                let object = &mut self.objects[target % objects.len()];
                object.is_visible ^= true;
                scene.set_visible(objects[target % objects.len()], object.is_visible)?;
            }
        }
        Ok(())
    }
}

fn assert_edits_match_fresh_scenes(pipeline: Pipeline, lighting: Lighting, cases: u32) {
    let mut settings = look_at([64, 48], [0.5, 1.0, 7.0], [0.0; 3], 45.0);
    (settings.pipeline, settings.lighting, settings.samples) = (pipeline, lighting, Some(1));
    let pictures = |renderer: &mut Renderer, scene: &Scene, settings: &Settings| -> Vec<Picture> {
        renderer.render_aovs(scene, settings, &[Aov::Color, Aov::Depth, Aov::Instance]).unwrap()
    };
    let (models, mut covered) = (models(), 0);
    let config =
        Config { rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new(config);
    with_renderer(&[], |following| {
        with_renderer(&[], |fresh| {
            for case in 0..cases {
                let object = |model: usize| Object {
                    model,
                    transform: transform(case * 4 + model as u32),
                    is_visible: true,
                    seconds: None,
                    material: None,
                };
                let mut description =
                    Description { objects: (0..4).map(object).collect(), ..Description::default() };
                let mut edited = description.build(&models).unwrap();
                pictures(following, &edited.scene, &settings);
                for batch in edits().new_tree(&mut runner).unwrap().current() {
                    batch
                        .iter()
                        .for_each(|&edit| description.apply(edit, &mut edited, &models).unwrap());
                    fresh.release_scene();
                    let expected =
                        pictures(fresh, &description.build(&models).unwrap().scene, &settings);
                    let found = pictures(following, &edited.scene, &settings);
                    assert_same(&found, &expected, &format!("case {case}, after {batch:?}"));
                    covered += found[2].ids().unwrap().iter().filter(|&&id| id >= 0).count();
                }
            }
        })
    });
    assert!(
        covered > cases as usize * 16 * 64 * 48 / 10,
        "the pictures show too little: {covered}"
    );
}

/// Asserts that the colours, the depths and the instances are equal to the bit.
fn assert_same(found: &[Picture], expected: &[Picture], context: &str) {
    assert!(found[1].floats() == expected[1].floats(), "the depth differs in {context}");
    assert!(found[2].ids() == expected[2].ids(), "the instances differ in {context}");
    assert!(found[0].floats() == expected[0].floats(), "the colour differs in {context}");
}

#[test]
fn random_edits_give_the_picture_of_a_fresh_scene_on_cpu() {
    assert_edits_match_fresh_scenes(Pipeline::Cpu, Lighting::Direct, 24);
}

#[test]
fn random_edits_give_the_picture_of_a_fresh_scene_on_compute() {
    assert_edits_match_fresh_scenes(Pipeline::Compute, Lighting::Direct, 6);
}

#[test]
fn random_edits_give_the_picture_of_a_fresh_scene_on_rt() {
    assert_edits_match_fresh_scenes(Pipeline::Rt, Lighting::Direct, 6);
}

#[test]
fn random_edits_give_the_paths_of_a_fresh_scene() {
    assert_edits_match_fresh_scenes(Pipeline::Rt, Lighting::Path, 3);
}
