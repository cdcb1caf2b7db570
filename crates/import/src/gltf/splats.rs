//! `KHR_gaussian_splatting`: a primitive of points whose attributes make each a 3D Gaussian.

use std::collections::BTreeMap;

use ::gltf::json::{self, Index, mesh};
use anyhow::{Context, Result, ensure};
use glam::{Quat, Vec3, Vec4};
use serde::Deserialize;
use triptych_scene::Primitive;

use super::accessor::Accessor;
use super::schema::GAUSSIAN_SPLATTING;
use super::{Source, document};
use crate::splats::{self, COEFFICIENTS, Splat, Splats};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Extension {
    /// A copy of the primitive's attributes, since the `gltf` crate keeps none whose name it does not know.
    attributes: BTreeMap<String, Index<json::Accessor>>,
    kernel: Option<String>,
    color_space: Option<String>,
}

/// A primitive's accessors of splats, validated but not yet read.
pub(super) struct SplatPlan<'a> {
    rotations: Accessor<'a>,
    scales: Accessor<'a>,
    /// The constant harmonics and the opacities. The extension's drafts have `COLOR_0` in their place.
    colors: Option<[Accessor<'a>; 2]>,
    harmonics: Vec<Accessor<'a>>,
}

impl<'a> SplatPlan<'a> {
    /// Returns `None` if the primitive, which has `count` vertices, has no splats.
    pub fn new(source: &'a Source, json: &mesh::Primitive, count: usize) -> Result<Option<Self>> {
        let extensions = json.extensions.as_ref().map(|extensions| &extensions.others);
        let Some(Extension { attributes, kernel, color_space }) =
            document::extension(extensions, GAUSSIAN_SPLATTING)?
        else {
            return Ok(None);
        };
        if let Some(kernel) = kernel.filter(|kernel| kernel != "ellipse") {
            source
                .warnings
                .add(format!("splats with the kernel {kernel:?} are drawn as Gaussians"));
        }
        if let Some(space) = color_space.filter(|space| space != "srgb_rec709_display") {
            source.warnings.add(format!("splats in the colour space {space:?} are drawn as sRGB"));
        }
        let find = |name: &str| {
            attributes
                .get(&format!("{GAUSSIAN_SPLATTING}:{name}"))
                .or(attributes.get(&format!("_{name}")))
        };
        let open = |name: &str, width: usize| {
            let &index = find(name).with_context(|| format!("its splats have no {name}"))?;
            let accessor =
                Accessor::open(source, index, width..=width).with_context(|| name.to_owned())?;
            ensure!(
                accessor.count >= count,
                "{name} has {} elements for {count} splats",
                accessor.count
            );
            Ok(accessor)
        };
        let name = |degree: usize, index: usize| format!("SH_DEGREE_{degree}_COEF_{index}");
        let degrees =
            (1..COEFFICIENTS.len()).take_while(|&degree| find(&name(degree, 0)).is_some());
        let names =
            degrees.flat_map(|degree| (0..=2 * degree).map(move |index| name(degree, index)));
        let is_draft = find(&name(0, 0)).is_none() && attributes.contains_key("COLOR_0");
        Ok(Some(Self {
            rotations: open("ROTATION", 4)?,
            scales: open("SCALE", 3)?,
            colors: if is_draft {
                None
            } else {
                Some([open(&name(0, 0), 3)?, open("OPACITY", 1)?])
            },
            harmonics: names.map(|name| open(&name, 3)).collect::<Result<_>>()?,
        }))
    }

    /// Reads the splats of the vertices `used`, whose positions and colours `points` has.
    pub fn build(&self, points: &Primitive, used: &[u32]) -> Result<Splats> {
        let coefficients = self.harmonics.len();
        let mut splats = Splats::new(used.len(), coefficients)?;
        let colors: Vec<Vec4> = match &self.colors {
            Some([constants, opacities]) => {
                let both = constants
                    .floats::<3, Vec3>(used)
                    .into_iter()
                    .zip(opacities.floats::<1, [f32; 1]>(used));
                both.map(|(constant, [opacity])| splats::color_of(constant).extend(opacity))
                    .collect()
            }
            None => points.colors.clone(),
        };
        let shapes = self
            .scales
            .floats::<3, Vec3>(used)
            .into_iter()
            .zip(self.rotations.floats::<4, Vec4>(used));
        for ((&position, color), (scale, rotation)) in
            points.positions.iter().zip(colors).zip(shapes)
        {
            let rotation = Quat::from_vec4(rotation);
            splats.push(Splat {
                position,
                scale,
                rotation,
                color: color.truncate(),
                opacity: color.w,
            });
        }
        splats.harmonics.resize(used.len() * coefficients, Vec3::ZERO);
        for (first, accessor) in self.harmonics.iter().enumerate() {
            let slots = splats.harmonics[first..].iter_mut().step_by(coefficients);
            slots.zip(accessor.floats::<3, Vec3>(used)).for_each(|(slot, value)| *slot = value);
        }
        Ok(splats)
    }
}
