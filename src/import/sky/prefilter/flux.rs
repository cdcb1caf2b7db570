//! A sky as light per texel, a form that shrinks without gaining, losing or moving any.

use std::f64::consts::PI;

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use crate::scene::FloatImage;

/// An equirectangular grid, twice as wide as high, top row first.
pub(super) struct FluxMap {
    pub rows: Vec<Row>,
}

pub(super) struct Row {
    /// Radiance times solid angle, for each texel.
    pub flux: Vec<Vec3A>,
    /// Of each texel. It is shared out as the flux is, so a uniform sky keeps their ratio exactly.
    pub solid_angle: f32,
}

impl FluxMap {
    /// Shares each texel of the sky among its nearest new ones with linear weights. A box filter
    /// would move a sun to the centre of the texel that it falls in. `width` is a power of two.
    pub fn new(sky: &FloatImage, width: usize) -> Self {
        let (columns, rows, height) = (sky.width as usize, sky.height as usize, width / 2);
        if columns < width || rows < height {
            // A small sky is the ramps between its texels, and not their squares.
            let size = [columns * width.div_ceil(columns), rows * height.div_ceil(rows)];
            let enlarged =
                FloatImage::from_directions(size[0] as u32, size[1] as u32, |d| sky.sample(d));
            return Self::new(&enlarged, width);
        }
        let step = PI / rows as f64;
        let polar = |y: usize| (y as f64 + 0.5) * step;

        let across = shares(columns, width, |_| 0.0);
        let narrow = |(y, texels): (usize, &[Vec3])| {
            let band = (4.0 * PI * polar(y).sin() * (0.5 * step).sin()) as f32;
            let solid_angle = band / columns as f32;
            let mut flux = vec![Vec3A::ZERO; width];
            for share in &across {
                let wrapped = share.to as usize & (width - 1);
                flux[wrapped] += Vec3A::from(texels[share.from]) * (share.weight * solid_angle);
            }
            Row { flux, solid_angle: band / width as f32 }
        };
        let narrowed: Vec<Row> = sky.texels.par_chunks(columns).enumerate().map(narrow).collect();

        let empty = |_| Row { flux: vec![Vec3A::ZERO; width], solid_angle: 0.0 };
        let mut map = Self { rows: (0..height).map(empty).collect() };
        // A row widens towards the equator, so its centre of area is off its middle.
        let centroid = |y| step / (12.0 * polar(y).tan());
        for Share { from, to, weight } in shares(rows, height, centroid) {
            // Past a pole lies the same row, half a turn away.
            let inside = to.clamp(0, height as isize - 1);
            let turn = if inside == to { 0 } else { width / 2 };
            let (source, target) = (&narrowed[from], &mut map.rows[inside as usize]);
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

/// The part of an old texel that goes to a new one, which may lie one past either end of the axis.
struct Share {
    from: usize,
    to: isize,
    weight: f32,
}

/// The mean of each new texel's tent over each old texel, along one axis. An old texel is first
/// moved by `shift` of its width.
fn shares(old: usize, new: usize, shift: impl Fn(usize) -> f64) -> Vec<Share> {
    let tent_integral = |x: f64| {
        let x = x.clamp(-1.0, 1.0);
        x - 0.5 * x * x.abs()
    };
    let scale = new as f64 / old as f64;
    let of_texel = |from: usize| {
        let [start, end] = [from, from + 1].map(|edge| (edge as f64 + shift(from)) * scale - 0.5);
        (start.floor() as isize..=end.ceil() as isize).map(move |to| {
            let area = tent_integral(end - to as f64) - tent_integral(start - to as f64);
            Share { from, to, weight: (area / scale) as f32 }
        })
    };
    (0..old).flat_map(of_texel).collect()
}
