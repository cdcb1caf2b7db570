//! A scene's material and light tables: the shaders' own, with list indices for descriptor indices.

use std::convert::Infallible;

use glam::UVec2;
use triptych_scene::shared::{
    DescriptorIndex, LayerTable, Light, Map, Material, SampledIndex, SamplerIndex,
};
use triptych_scene::{Changes, FlatScene, InstanceChanges, Sampler, Texture, shading};

#[derive(Default)]
pub struct ShadingTables {
    pub(super) materials: Vec<Material>,
    pub(super) layers: Vec<Option<Box<LayerTable>>>,
    /// For each material, whether any of its primitives has vertex colours.
    pub(super) has_vertex_colors: Vec<bool>,
    pub(crate) lights: Vec<Light>,
    /// The length in world space of one unit of scene space.
    pub(crate) scene_radius: f32,
    samplers: Vec<Sampler>,
}

impl ShadingTables {
    pub fn sync(&mut self, scene: &FlatScene, changes: &Changes) {
        if changes.materials {
            self.bind_materials(scene);
        }
        if let InstanceChanges::All = changes.instances {
            self.has_vertex_colors = vec![false; scene.materials.len()];
            for object in scene.objects() {
                for primitive in &object.model.primitives {
                    self.has_vertex_colors[object.materials[primitive.material.0].0] |=
                        !primitive.colors.is_empty();
                }
            }
        }
        self.scene_radius = scene.space().radius as f32;
        if changes.lights {
            self.lights = shading::light_table(scene);
        }
    }

    fn bind_materials(&mut self, scene: &FlatScene) {
        let mut samplers = Vec::new();
        let mut bind = |map: triptych_scene::Map| {
            let texture = &scene.textures[map.texture.0];
            samplers.push(map.sampler);
            Ok(shading::TextureBinding {
                image: SampledIndex::of_slot(map.texture.0 as u32),
                with: SamplerIndex::of_slot(samplers.len() as u32 - 1),
                size: UVec2::new(texture.width, texture.height),
            })
        };
        let Ok(materials) = shading::material_table::<Infallible>(scene, &mut bind);
        let layers = scene.materials.iter().map(|material| {
            let Ok(entry) = shading::layer_entry(&material.layers, &mut bind);
            material.layers.has_effect().then(|| entry.into())
        });
        self.layers = layers.collect();
        (self.materials, self.samplers) = (materials, samplers);
    }

    /// The texture and sampler of a map, if it is present.
    pub(super) fn binding<'a>(
        &self,
        scene: &'a FlatScene,
        map: &Map,
    ) -> Option<(&'a Texture, Sampler)> {
        let (image, sampler) = (map.image.slot() as usize, map.with.slot() as usize);
        map.is_present().then(|| (&*scene.textures[image], self.samplers[sampler]))
    }
}
