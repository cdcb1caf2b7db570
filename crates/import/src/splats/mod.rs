//! Gaussian splats: what their formats have in common.

pub(super) mod raw;
pub(super) mod spz;

use anyhow::{Result, ensure};
use glam::{DAffine3, Mat3, Quat, Vec3};
use triptych_base::memory::{self, Reservation};
use triptych_scene::shared::Gaussian;
use triptych_scene::{Gaussians, Material, Model, Primitive, Topology, Up};

use crate::{Warnings, appearance, limits};

/// The number of spherical harmonics above the constant one, by degree.
pub(super) const COEFFICIENTS: [usize; 4] = [0, 3, 8, 15];

/// The value of the constant spherical harmonic, 1 / (2 √π).
const SH_CONSTANT: f32 = 0.282_094_8;

/// One splat, with every activation function applied.
pub(super) struct Splat {
    pub position: Vec3,
    /// The standard deviations along the splat's own axes.
    pub scale: Vec3,
    /// It need not have unit length.
    pub rotation: Quat,
    /// The display value that the splat has from every direction alike.
    pub color: Vec3,
    pub opacity: f32,
}

/// The display value that a coefficient of the constant spherical harmonic stands for.
pub(super) fn color_of(coefficient: Vec3) -> Vec3 {
    0.5 + SH_CONSTANT * coefficient
}

/// A quaternion from its three smallest components, in order, and the index of the largest.
pub(super) fn from_smallest_three(smallest: [f32; 3], largest: usize) -> [f32; 4] {
    let rest = (1.0 - Vec3::from(smallest).length_squared()).max(0.0).sqrt();
    std::array::from_fn(|index| {
        if index == largest { rest } else { smallest[index - usize::from(index > largest)] }
    })
}

/// The splats of a file or of a glTF primitive, as they are read.
pub(super) struct Splats {
    positions: Vec<Vec3>,
    splats: Vec<Gaussian>,
    /// Each splat's harmonics above the constant one, in turn.
    pub harmonics: Vec<Vec3>,
    pub is_antialiased: bool,
    coefficients: usize,
    _reservation: Reservation,
}

impl Splats {
    /// Makes room for `count` splats, each with `coefficients` harmonics above the constant one.
    pub fn new(count: usize, coefficients: usize) -> Result<Self> {
        let limit = limits::SPLATS;
        ensure!(count as u64 <= limit, "its {count} splats pass the limit of {limit}");
        let bytes = count * (12 + 12 + 16 + size_of::<Gaussian>() + 12 * coefficients);
        Ok(Self {
            _reservation: memory::reserve(bytes as u64, format_args!("reading {count} splats"))?,
            positions: Vec::with_capacity(count),
            splats: Vec::with_capacity(count),
            harmonics: Vec::with_capacity(count * coefficients),
            is_antialiased: false,
            coefficients,
        })
    }

    pub fn push(&mut self, Splat { position, scale, rotation, color, opacity }: Splat) {
        // The covariance is R S Sᵀ Rᵀ (Kerbl et al. 2023, equation 6).
        let rotation = Quat::from_vec4(glam::Vec4::from(rotation).normalize_or(glam::Vec4::W));
        let axes = Mat3::from_quat(rotation) * Mat3::from_diagonal(scale);
        let [xx, xy, xz, _, yy, yz, _, _, zz] = (axes * axes.transpose()).to_cols_array();
        self.positions.push(position);
        self.splats.push(Gaussian {
            color: color.into(),
            opacity: opacity.clamp(0.0, 1.0),
            covariance: [xx, xy, xz, yy, yz, zz],
        });
    }

    /// Returns `None` if no splat is finite. The others become invisible, and so keep their numbers. `place` names the
    /// splats in warnings.
    pub fn into_primitive(self, place: &str, warnings: &Warnings) -> Option<Primitive> {
        let Self { mut positions, mut splats, mut harmonics, is_antialiased, coefficients, .. } =
            self;
        let count = positions.len();
        assert_eq!(harmonics.len(), count * coefficients);
        let is_lost = Vec::from_iter(positions.iter().zip(&splats).map(|(position, splat)| {
            let mut values = splat.color.iter().chain(&splat.covariance).chain([&splat.opacity]);
            !(position.is_finite() && values.all(|value| value.is_finite()))
        }));
        let lost = Vec::from_iter((0..count).filter(|&index| is_lost[index]));
        if !lost.is_empty() {
            warnings.add(format!(
                "{place}: splats with a NaN or infinite value are left out, {} of {count}",
                lost.len()
            ));
        }
        let kept = positions[is_lost.iter().position(|is_lost| !is_lost)?];
        for index in lost {
            (positions[index], splats[index]) = (kept, bytemuck::Zeroable::zeroed());
        }
        harmonics
            .iter_mut()
            .filter(|value| !value.is_finite())
            .for_each(|value| *value = Vec3::ZERO);
        let base_color = |splat: &Gaussian| {
            appearance::to_linear(Vec3::from(splat.color).clamp(Vec3::ZERO, Vec3::ONE))
        };
        let (colors, core) =
            (splats.iter().map(base_color).collect(), Gaussians::core_of(&positions));
        Some(Primitive {
            topology: Topology::Splats,
            triangles: (0..count as u32).map(|splat| [splat; 3]).collect(),
            positions,
            colors,
            gaussians: Some(Gaussians { splats, harmonics, is_antialiased, core }.into()),
            ..Primitive::default()
        })
    }

    /// The model of a file that holds nothing else.
    pub fn into_model(self, up: Up, warnings: &Warnings) -> Model {
        let mut model = Model { up, ..Model::empty() };
        if let Some(primitive) = self.into_primitive("the scene", warnings) {
            model.place(primitive, Material::default(), &[DAffine3::IDENTITY]);
        }
        model
    }
}
