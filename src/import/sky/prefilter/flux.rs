//! A sky as light per texel, a form that shrinks without gaining, losing or moving any.

use std::f32::consts::PI;

use glam::Vec3A;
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
    pub fn new(sky: &FloatImage, width: usize) -> Self {
        let (columns, rows) = (sky.width as usize, sky.height as usize);
        if columns < width || rows < width / 2 {
            // A small sky is the ramps between its texels, and not their squares.
            let size = [columns * width.div_ceil(columns), rows * (width / 2).div_ceil(rows)];
            let [columns, rows] = size.map(|texels| texels as u32);
            return Self::new(
                &FloatImage::from_directions(columns, rows, |d| sky.sample(d)),
                width,
            );
        }
        let step = PI / rows as f32;
        Self::shrunk([columns, rows], width, |y| {
            let band = 4.0 * PI * ((y as f32 + 0.5) * step).sin() * (0.5 * step).sin();
            let solid_angle = band / columns as f32;
            let texels = &sky.texels[y * columns..][..columns];
            Row {
                flux: texels.iter().map(|&t| Vec3A::from(t) * solid_angle).collect(),
                solid_angle,
            }
        })
    }

    pub fn width(&self) -> usize {
        2 * self.rows.len()
    }

    pub fn halved(&self) -> Self {
        Self::shrunk([self.width(), self.rows.len()], self.width() / 2, |y| Row {
            flux: self.rows[y].flux.clone(),
            solid_angle: self.rows[y].solid_angle,
        })
    }

    /// Shares each texel among its nearest new ones with linear weights. A box filter would move a
    /// sun to the centre of the texel that it falls in.
    fn shrunk(from: [usize; 2], width: usize, row: impl Fn(usize) -> Row + Sync) -> Self {
        let height = width / 2;
        let across = shares(from[0], width);
        let narrow = |wide: Row| {
            let mut flux = vec![Vec3A::ZERO; width];
            for share in &across {
                // The width is a power of two, so the mask wraps around the seam.
                flux[share.to as usize & (width - 1)] += wide.flux[share.from] * share.weight;
            }
            Row { flux, solid_angle: wide.solid_angle * from[0] as f32 / width as f32 }
        };
        let narrowed: Vec<Row> = (0..from[1]).into_par_iter().map(|y| narrow(row(y))).collect();

        let empty = |_| Row { flux: vec![Vec3A::ZERO; width], solid_angle: 0.0 };
        let mut rows: Vec<Row> = (0..height).map(empty).collect();
        for Share { from, to, weight } in shares(from[1], height) {
            // Past a pole lies the same row, half a turn away.
            let inside = to.clamp(0, height as isize - 1);
            let turn = if inside == to { 0 } else { width / 2 };
            let (source, target) = (&narrowed[from], &mut rows[inside as usize]);
            let turned = source.flux[turn..].iter().chain(&source.flux[..turn]);
            target.flux.iter_mut().zip(turned).for_each(|(sum, &flux)| *sum += flux * weight);
            target.solid_angle += source.solid_angle * weight;
        }
        Self { rows }
    }
}

/// The part of an old texel that goes to a new one, which may lie one past either end of the axis.
struct Share {
    from: usize,
    to: isize,
    weight: f32,
}

/// The mean of each new texel's tent over each old texel, along one axis.
fn shares(old: usize, new: usize) -> Vec<Share> {
    let tent_integral = |x: f64| {
        let x = x.clamp(-1.0, 1.0);
        x - 0.5 * x * x.abs()
    };
    let scale = new as f64 / old as f64;
    let of_texel = |from: usize| {
        let [start, end] = [from, from + 1].map(|edge| edge as f64 * scale - 0.5);
        (start.floor() as isize..=end.ceil() as isize).map(move |to| {
            let area = tent_integral(end - to as f64) - tent_integral(start - to as f64);
            Share { from, to, weight: (area / scale) as f32 }
        })
    };
    (0..old).flat_map(of_texel).collect()
}
