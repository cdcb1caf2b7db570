//! Options for loading a model: its material variant, a grid of copies, and which maps to decode.

use anyhow::{Context, Result, bail};
use glam::DVec3;
use triptych_base::error::{ErrorKind, error};
use triptych_base::memory;
use triptych_scene::{AlphaMode, Material, Model, Placement};

use super::limits;

/// The distance between neighbouring copies in a grid, as a multiple of the model's largest extent.
const GRID_SPACING: f64 = 1.2;

/// A lower bound on any pipeline's memory per instance, so that a grid too large to draw is refused
/// before it is built. It also covers computing the grid's bounds.
const MIN_DRAWING_BYTES_PER_INSTANCE: u64 = 150;

#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// The `KHR_materials_variants` variant to apply, by name or by index.
    pub variant: Option<String>,
    /// The number of copies of the model along each side of a square grid.
    pub grid: Option<u32>,
    /// Whether the grid is perpendicular to +Z instead of +Y, and a file that names its up axis is
    /// not turned.
    pub z_up: bool,
    /// The only texture maps to load, for a render without lighting. `None` loads them all.
    pub only: Option<NeededMaps>,
}

/// Which texture maps to load for a render of AOVs other than colour. A base colour map whose alpha
/// is used is always loaded.
#[derive(Clone, Copy, Debug)]
pub struct NeededMaps {
    pub base_color: bool,
    pub normal: bool,
}

impl LoadOptions {
    /// Instances a model, in its rest pose, on the square grid that `grid` asks for, if any.
    pub fn apply_grid(&self, mut scene: Model) -> Result<Model> {
        if let Some(side) = self.grid.filter(|&side| side > 1) {
            let repeated = self.instance_as_grid(&mut scene, side);
            repeated.with_context(|| format!("cannot load {}", scene.label()))?;
        }
        Ok(scene)
    }

    /// Removes the material's texture maps that `only` excludes, so that they are never decoded.
    pub(super) fn remove_unneeded_maps(&self, material: &mut Material) {
        let Some(only) = self.only else { return };
        let shows_base_color = only.base_color || material.alpha != AlphaMode::Opaque;
        let base_color = material.base_color_map.filter(|_| shows_base_color);
        let normal = material.normal_map.filter(|_| only.normal);
        material.maps_mut().for_each(|map| *map = None);
        (material.base_color_map, material.normal_map) = (base_color, normal);
    }

    /// Instances the model on a `side` × `side` grid, centred on where the model was.
    fn instance_as_grid(&self, scene: &mut Model, side: u32) -> Result<()> {
        let (copies, limit) = (u64::from(side).pow(2), limits::INSTANCES);
        let instances = u128::from(copies) * scene.instance_count() as u128;
        if instances > limit.into() {
            bail!(error(
                ErrorKind::InvalidInput,
                format_args!(
                    "`LoadOptions::grid` {side}: that makes {instances} instances, over the limit of {limit}"
                )
            ));
        }
        let step = GRID_SPACING * (scene.bounds.max - scene.bounds.min).max_element();
        let grid_offset = |index: u64| (index as f64 - f64::from(side - 1) / 2.0) * step;
        let one_copy = scene
            .placements
            .iter()
            .map(|placement| Placement::bytes(&placement.name, placement.anchor.is_some()));
        let bytes =
            copies * one_copy.sum::<u64>() + instances as u64 * MIN_DRAWING_BYTES_PER_INSTANCE;
        let _reservation = memory::reserve(
            bytes,
            format_args!("`LoadOptions::grid` {side}, with {instances} instances,"),
        )?;
        let model = std::mem::take(&mut scene.placements);
        scene.placements.reserve_exact(copies as usize * model.len());
        for copy in 0..copies {
            let (column, row) =
                (grid_offset(copy % u64::from(side)), grid_offset(copy / u64::from(side)));
            let shift = DVec3::X * column + if self.z_up { -DVec3::Y } else { DVec3::Z } * row;
            scene.placements.extend(model.iter().cloned().map(|mut placement| {
                placement.transform.translation += shift;
                placement.anchor.iter_mut().for_each(|anchor| anchor.shift += shift);
                placement
            }));
        }
        // The file's opening camera frames only one copy.
        scene.default_camera = None;
        scene.apply_pose(None);
        Ok(())
    }
}

/// The error of asking for a variant that is not among a model's `names`.
pub(super) fn no_such_variant(wanted: &str, names: &[String]) -> anyhow::Error {
    let known = match names {
        [] => "the model has no variants".to_owned(),
        _ => format!("the model's variants are {names:?}"),
    };
    error(ErrorKind::InvalidInput, format_args!("`LoadOptions::variant` {wanted}: {known}")).into()
}
