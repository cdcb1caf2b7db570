//! Properties of materials, lights and cameras that animations change: `KHR_animation_pointer`.

use std::sync::Arc;

use glam::{Affine2, Vec2};

use crate::{Lens, Light, Material, MaterialIndex};

/// The numbers of a file from which one property is derived, such as a light's colour and its
/// intensity. Each is finite, and those that the property does not need are 0.
pub type Parameters = [f32; 5];

/// A property, with the parameters that it has where no track sets them.
#[derive(Debug)]
pub struct Binding {
    pub target: BindingTarget,
    pub rest: Parameters,
}

/// What a binding changes. Its function clamps the parameters, and sets the property from them.
#[derive(Debug)]
pub enum BindingTarget {
    Material(MaterialIndex, MaterialProperty),
    /// The model's lights at these indices, which are instances of one light of the file.
    Lights(Arc<[usize]>, fn(&mut Light, Parameters)),
    /// The model's cameras at these indices, which are instances of one camera of the file.
    Cameras(Arc<[usize]>, fn(&mut Lens, Parameters)),
}

#[derive(Clone, Copy, Debug)]
pub enum MaterialProperty {
    Factor(fn(&mut Material, Parameters)),
    /// The UV transform of the map at this place in [`Material::maps_mut`], from the offset, rotation
    /// and scale of `KHR_texture_transform`.
    MapTransform(usize),
}

impl MaterialProperty {
    pub fn set(self, material: &mut Material, parameters: Parameters) {
        match self {
            Self::Factor(set) => set(material, parameters),
            Self::MapTransform(slot) => {
                let [x, y, rotation, width, height] = parameters;
                let (scale, offset) = (Vec2::new(width, height), Vec2::new(x, y));
                if let Some(Some(map)) = material.maps_mut().nth(slot) {
                    map.transform = Affine2::from_scale_angle_translation(scale, -rotation, offset);
                }
            }
        }
    }
}
