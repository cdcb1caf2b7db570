//! A scene's material and light tables: the shaders' own, with list indices for descriptor indices.

use std::convert::Infallible;

use glam::UVec2;
use triptych_scene::shared::{DescriptorIndex, Light, Map, Material, SampledIndex, SamplerIndex};
use triptych_scene::{Changes, FlatScene, InstanceChanges, Sampler, Texture, shading};

#[derive(Default)]
pub struct ShadingTables {
    pub(super) materials: Vec<Material>,
    /// For each material, whether any of its primitives has vertex colours.
    pub(super) has_vertex_colors: Vec<bool>,
    pub(super) lights: Vec<Light>,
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
        if changes.lights {
            self.lights = shading::light_table(scene);
        }
    }

    fn bind_materials(&mut self, scene: &FlatScene) {
        let mut samplers = Vec::new();
        let Ok(materials) = shading::material_table::<Infallible>(scene, |map| {
            let texture = &scene.textures[map.texture.0];
            samplers.push(map.sampler);
            Ok(shading::TextureBinding {
                image: SampledIndex::of_slot(map.texture.0 as u32),
                with: SamplerIndex::of_slot(samplers.len() as u32 - 1),
                size: UVec2::new(texture.width, texture.height),
            })
        });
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
