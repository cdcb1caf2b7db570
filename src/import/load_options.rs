//! What a command asks of a model, beyond its file.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use glam::DVec3;

use super::{file, from_bytes, limits};
use crate::memory;
use crate::scene::{AlphaMode, Material, Placement, Scene};

/// From one copy of a grid to the next, in widths of the model.
const GRID_STEP: f64 = 1.2;

/// A grid is there to be drawn, so one that no pipeline has the memory for is refused before it is
/// built. This is more than finding its bounds takes.
const MIN_DRAWING_BYTES_PER_INSTANCE: u64 = 150;

#[derive(Clone, Debug, Default)]
pub(crate) struct LoadOptions {
    /// One of the model's sets of materials, by name or by number.
    pub variant: Option<String>,
    /// How many copies of the model stand along each side of a square.
    pub grid: Option<u32>,
    /// Whether that square lies across +Z, not +Y.
    pub z_up: bool,
    /// Present when nothing is going to be lit.
    pub only: Option<NeededMaps>,
}

/// The maps that are read for outputs other than colour. A mask is kept in any case.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NeededMaps {
    pub base_color: bool,
    pub normal: bool,
}

impl LoadOptions {
    /// A file, or else the built-in scene.
    pub fn load(&self, path: Option<&Path>) -> Result<Scene> {
        let mut scene = match (path, &self.variant) {
            (None, None) => Scene::built_in(),
            (None, Some(name)) => bail!("--variant {name}: the built-in scene has no variants"),
            (Some(path), _) => {
                let name = path.display().to_string();
                let bytes = file::read(path).with_context(|| format!("cannot load {name}"))?;
                from_bytes(&name, &bytes, path.parent(), self)?
            }
        };
        if let Some(side) = self.grid.filter(|&side| side > 1) {
            let repeated = self.repeat(&mut scene, side);
            repeated.with_context(|| format!("cannot load {}", scene.label()))?;
        }
        Ok(scene)
    }

    /// Takes away the maps that nothing will read, so that they are never decoded.
    pub(super) fn thin_out(&self, material: &mut Material) {
        let Some(only) = self.only else { return };
        let shows_base_color = only.base_color || material.alpha != AlphaMode::Opaque;
        let base_color = material.base_color_map.filter(|_| shows_base_color);
        let normal = material.normal_map.filter(|_| only.normal);
        material.maps_mut().for_each(|map| *map = None);
        (material.base_color_map, material.normal_map) = (base_color, normal);
    }

    /// The copies share their meshes, and are centred on where the model was.
    fn repeat(&self, scene: &mut Scene, side: u32) -> Result<()> {
        let (copies, limit) = (u64::from(side).pow(2), limits::INSTANCES);
        let instances = u128::from(copies) * scene.instances().count() as u128;
        ensure!(
            instances <= limit.into(),
            "--grid {side}: that makes {instances} instances, over the limit of {limit}"
        );
        let step = GRID_STEP * (scene.bounds.max - scene.bounds.min).max_element();
        let along = |at: u64| (at as f64 - f64::from(side - 1) / 2.0) * step;
        let one_copy =
            scene.placements.iter().map(|it| Placement::bytes(&it.name, it.anchor.is_some()));
        let bytes =
            copies * one_copy.sum::<u64>() + instances as u64 * MIN_DRAWING_BYTES_PER_INSTANCE;
        let _room =
            memory::reserve(bytes, format_args!("--grid {side}, with {instances} instances,"))?;
        let model = std::mem::take(&mut scene.placements);
        scene.placements.reserve_exact(copies as usize * model.len());
        for copy in 0..copies {
            let (column, row) = (along(copy % u64::from(side)), along(copy / u64::from(side)));
            let shift = DVec3::X * column + if self.z_up { -DVec3::Y } else { DVec3::Z } * row;
            scene.placements.extend(model.iter().cloned().map(|mut placement| {
                placement.transform.translation += shift;
                placement.anchor.iter_mut().for_each(|anchor| anchor.shift += shift);
                placement
            }));
        }
        // The file's own opening view is of one copy.
        scene.opening_camera = None;
        scene.apply_pose(None);
        Ok(())
    }
}
