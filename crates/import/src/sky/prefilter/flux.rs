//! An environment map as flux per texel, which can be downsampled without gaining, losing or
//! shifting energy.

use std::f64::consts::PI;

use glam::{Vec3, Vec3A};
use rayon::prelude::*;
use triptych_scene::FloatImage;

/// An environment map as radiance times solid angle per texel, on an equirectangular grid that is
/// twice as wide as high, top row first.
pub(super) struct FluxMap {
    pub rows: Vec<Row>,
}

pub(super) struct Row {
    /// Radiance times solid angle, for each texel.
    pub flux: Vec<Vec3A>,
    /// The solid angle of one texel in this row. It is resampled with the same filter as `flux`, so
    /// a uniform environment keeps its radiance exactly.
    pub solid_angle: f32,
}

impl FluxMap {
    /// Resamples `environment` with a tent filter. A box filter would move a sun to the centre of
    /// the texel that it falls in. `width` is a power of two.
    pub fn new(environment: &FloatImage, width: usize) -> Self {
        let (columns, rows, height) =
            (environment.width as usize, environment.height as usize, width / 2);
        if columns < width || rows < height {
            // Upsample a small map bilinearly first, so that its texels do not show as squares.
            let size = [columns * width.div_ceil(columns), rows * height.div_ceil(rows)];
            let enlarged = FloatImage::from_directions(size[0] as u32, size[1] as u32, |d| {
                environment.sample(d)
            });
            return Self::new(&enlarged, width);
        }
        let step = PI / rows as f64;
        let polar = |y: usize| (y as f64 + 0.5) * step;

        let column_taps = tent_taps(columns, width, |_| 0.0);
        let resample_row = |(y, texels): (usize, &[Vec3])| {
            let row_solid_angle = (4.0 * PI * polar(y).sin() * (0.5 * step).sin()) as f32;
            let solid_angle = row_solid_angle / columns as f32;
            let mut flux = vec![Vec3A::ZERO; width];
            for tap in &column_taps {
                let wrapped = tap.to as usize & (width - 1);
                flux[wrapped] += Vec3A::from(texels[tap.from]) * (tap.weight * solid_angle);
            }
            Row { flux, solid_angle: row_solid_angle / width as f32 }
        };
        let resampled_rows: Vec<Row> =
            environment.texels.par_chunks(columns).enumerate().map(resample_row).collect();

        let empty = |_| Row { flux: vec![Vec3A::ZERO; width], solid_angle: 0.0 };
        let mut map = Self { rows: (0..height).map(empty).collect() };
        // A row widens towards the equator, so its centroid is off its middle.
        let centroid = |y| step / (12.0 * polar(y).tan());
        for Tap { from, to, weight } in tent_taps(rows, height, centroid) {
            // Past a pole lies the same row, half a turn away.
            let inside = to.clamp(0, height as isize - 1);
            let turn = if inside == to { 0 } else { width / 2 };
            let (source, target) = (&resampled_rows[from], &mut map.rows[inside as usize]);
            let turned = source.flux[turn..].iter().chain(&source.flux[..turn]);
            target.flux.iter_mut().zip(turned).for_each(|(sum, &flux)| *sum += flux * weight);
            target.solid_angle += source.solid_angle * weight;
        }
        map
    }

    pub fn width(&self) -> usize {
        2 * self.rows.len()
    }
}

/// The weight of a source texel in a target texel, which may lie one past either end of the axis.
struct Tap {
    from: usize,
    to: isize,
    weight: f32,
}

/// The tent filter's taps for resampling one axis from `old` to `new` texels: the mean of each new
/// texel's tent over each old texel. Old texel `i` is first moved by `shift(i)` of its width.
fn tent_taps(old: usize, new: usize, shift: impl Fn(usize) -> f64) -> Vec<Tap> {
    let tent_integral = |x: f64| {
        let x = x.clamp(-1.0, 1.0);
        x - 0.5 * x * x.abs()
    };
    let scale = new as f64 / old as f64;
    let texel_taps = |from: usize| {
        let [start, end] = [from, from + 1].map(|edge| (edge as f64 + shift(from)) * scale - 0.5);
        (start.floor() as isize..=end.ceil() as isize).map(move |to| {
            let area = tent_integral(end - to as f64) - tent_integral(start - to as f64);
            Tap { from, to, weight: (area / scale) as f32 }
        })
    };
    (0..old).flat_map(texel_taps).collect()
}
