//! Converts each AOV to a display image in 8-bit sRGB.

use std::borrow::Cow;

use rayon::prelude::*;
use triptych_base::srgb;

use super::{Aov, Picture, Values};

const BLACK: [u8; 4] = [0, 0, 0, 255];

/// The grey of the farthest pixel in a displayed depth AOV, which must stand out from the black of
/// an empty one.
const FARTHEST_GREY: f32 = 0.15;

/// A colour for every second mip level, from 0. The scale is fixed so that pictures compare.
const MIP_RAMP: [[f32; 3]; 7] = [
    [0.0, 0.0, 0.0],
    [0.15, 0.2, 0.8],
    [0.0, 0.7, 0.75],
    [0.3, 0.8, 0.2],
    [1.0, 0.85, 0.1],
    [0.95, 0.25, 0.1],
    [1.0, 1.0, 1.0],
];

/// The display image of `picture`, taken as `aov`. Depths and positions are scaled to the range of all
/// the pictures in `range_of`, so that equal values look alike in them.
pub(super) fn to_display<'a>(
    picture: &'a Picture,
    aov: Aov,
    range_of: &[&Picture],
) -> Cow<'a, [[u8; 4]]> {
    Cow::Owned(match (&picture.display, &picture.values) {
        (Some(display), _) => return Cow::Borrowed(display),
        (None, Values::Floats(floats)) => floats_to_display(aov, floats, range_of),
        (None, Values::Ids(ids)) => ids.iter().map(|&id| id_color(id)).collect(),
        (None, Values::Absent) => vec![BLACK; picture.pixel_count()],
    })
}

fn floats_to_display(aov: Aov, floats: &[f32], range_of: &[&Picture]) -> Vec<[u8; 4]> {
    let map_pixels = |color: &(dyn Fn(&[f32]) -> [u8; 4] + Sync)| {
        floats.par_chunks_exact(aov.channels()).map(color).collect()
    };
    let rgb = |p: &[f32]| [p[0], p[1], p[2]];
    match aov {
        Aov::Color if is_transparent(floats) => map_pixels(&|p| {
            let straight = rgb(p).map(|c| if p[3] > 0.0 { c / p[3] } else { 0.0 });
            let [r, g, b] = straight.map(|c| to_unorm8(srgb::encode(c)));
            [r, g, b, to_unorm8(p[3])]
        }),
        Aov::Color | Aov::BaseColor => map_pixels(&|p| opaque(rgb(p).map(srgb::encode))),
        Aov::Normal | Aov::CameraNormal => map_pixels(&|p| {
            if p == [0.0; 3] { BLACK } else { opaque(rgb(p).map(|n| 0.5 + 0.5 * n)) }
        }),
        Aov::Uv => map_pixels(&|p| opaque([wrap(p[0]), wrap(p[1]), 0.0])),
        Aov::Motion => map_pixels(&|p| opaque([motion_level(p[0]), motion_level(p[1]), 0.5])),
        Aov::Barycentric => map_pixels(&|p| opaque(rgb(p))),
        Aov::Mip => map_pixels(&|p| opaque(mip_color(p[0]))),
        Aov::Instance | Aov::Triangle | Aov::Cluster | Aov::Level | Aov::Object => {
            map_pixels(&|p| id_color(p[0] as i32))
        }
        Aov::Position => {
            let (min, extent) =
                extent_of(&Vec::from_iter(range_of.iter().filter_map(|picture| picture.floats())));
            map_pixels(&|p| {
                if p == [0.0; 3] {
                    BLACK
                } else {
                    opaque([0, 1, 2].map(|c| (p[c] - min[c]) / extent))
                }
            })
        }
        Aov::Depth => {
            // On a logarithmic scale, a far horizon leaves contrast for what is near.
            let is_hit = |depth: f32| depth > 0.0 && depth.is_finite();
            let (near, far) = (range_of.iter().filter_map(|picture| picture.floats()).flatten())
                .filter(|&&depth| is_hit(depth))
                .fold((f32::MAX, 0.0_f32), |(near, far), &d| (near.min(d), far.max(d)));
            let slope = (1.0 - FARTHEST_GREY) / (far.ln() - near.ln()).max(1e-3);
            let grey = |depth: f32| opaque([1.0 - slope * (depth.ln() - near.ln()); 3]);
            map_pixels(&|p| if is_hit(p[0]) { grey(p[0]) } else { BLACK })
        }
    }
}

/// The minimum corner and the longest side of the bounding box of the positions in some pictures.
pub(super) fn extent_of(pictures: &[&[f32]]) -> ([f32; 3], f32) {
    let points = pictures.iter().flat_map(|floats| floats.as_chunks::<3>().0);
    let points = points.filter(|point| **point != [0.0; 3] && point.iter().all(|x| x.is_finite()));
    let (min, max) = points.fold(([f32::MAX; 3], [f32::MIN; 3]), |(min, max), point| {
        ([0, 1, 2].map(|c| min[c].min(point[c])), [0, 1, 2].map(|c| max[c].max(point[c])))
    });
    (min, (0..3).map(|c| max[c] - min[c]).fold(f32::MIN_POSITIVE, f32::max))
}

/// Whether linear RGBA pixels were rendered on a transparent background: some have an alpha
/// (coverage) of 0, and all of those are black. A black background passes for transparent, and
/// looks the same over black.
fn is_transparent(rgba: &[f32]) -> bool {
    let mut empty = rgba.chunks_exact(4).filter(|p| p[3] == 0.0).peekable();
    empty.peek().is_some() && empty.all(|p| p == [0.0; 4])
}

/// Wraps a texture coordinate as `REPEAT` does, but keeps 1 at the top of the range.
fn wrap(coordinate: f32) -> f32 {
    if coordinate == 1.0 { 1.0 } else { coordinate.rem_euclid(1.0) }
}

/// Maps a motion of any size to between 0 and 1: none to 0.5, and 4 pixels halfway from there to an end.
fn motion_level(pixels: f32) -> f32 {
    0.5 + 0.5 * pixels / (pixels.abs() + 4.0)
}

fn mip_color(level: f32) -> [f32; 3] {
    let position = (level / 2.0).clamp(0.0, (MIP_RAMP.len() - 1) as f32);
    let below = (position as usize).min(MIP_RAMP.len() - 2);
    let (from, to) = (MIP_RAMP[below], MIP_RAMP[below + 1]);
    std::array::from_fn(|c| from[c] + (to[c] - from[c]) * (position - below as f32))
}

/// Hashes an index to a colour. Multiplying by an odd number and xor-shifting are both bijections
/// on 21 bits, so the first two million indices get different colours. None is near the black of
/// -1.
fn id_color(id: i32) -> [u8; 4] {
    const MASK: u32 = (1 << 21) - 1;
    let Ok(id) = u32::try_from(id) else { return BLACK };
    let hash = [0x13_c6ef, 0x0b_5ad5].into_iter().fold(id + 1, |hash, odd| {
        let hash = hash.wrapping_mul(odd) & MASK;
        hash ^ (hash >> 11)
    });
    let [r, g, b] = [0, 7, 14].map(|shift| 48 + (((hash >> shift) & 127) * 13 / 8) as u8);
    [r, g, b, 255]
}

fn opaque(rgb: [f32; 3]) -> [u8; 4] {
    let [r, g, b] = rgb.map(to_unorm8);
    [r, g, b, 255]
}

/// Quantises a value from 0 to 1 to 8-bit UNORM. Other values are clamped, and NaN becomes 0.
pub(super) fn to_unorm8(unit: f32) -> u8 {
    (unit * 255.0 + 0.5) as u8
}

/// Decodes sRGB pixels to premultiplied linear RGBA, as EXR and NPY files hold colour.
pub(super) fn to_linear(pixels: &[[u8; 4]]) -> Vec<f32> {
    let table: [f32; 256] = std::array::from_fn(|level| srgb::decode_level(level as u8));
    let premultiplied = |&[r, g, b, a]: &[u8; 4]| {
        let alpha = f32::from(a) / 255.0;
        let [r, g, b] = [r, g, b].map(|c| table[usize::from(c)] * alpha);
        [r, g, b, alpha]
    };
    pixels.iter().flat_map(premultiplied).collect()
}

/// Composites a pixel with straight alpha over an opaque grey.
pub fn over([r, g, b, a]: [u8; 4], grey: u8) -> [u8; 3] {
    let (alpha, grey) = (u32::from(a), u32::from(grey));
    [r, g, b].map(|c| ((u32::from(c) * alpha + grey * (255 - alpha) + 127) / 255) as u8)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::testing::floats;

    fn displayed(aov: Aov, values: &[f32]) -> Vec<[u8; 4]> {
        let width = (values.len() / aov.channels()) as u32;
        floats(width, 1, aov, values.to_vec()).rgba8().into_owned()
    }

    #[test]
    fn colour_over_a_background_is_clamped_encoded_and_opaque() {
        let values = [7.0, 0.5, -1.0, 1.0, 0.216, 0.216, f32::NAN, 0.0];
        assert_eq!(displayed(Aov::Color, &values), [[255, 188, 0, 255], [128, 128, 0, 255]]);
    }

    #[test]
    fn colour_over_nothing_gets_straight_alpha() {
        let values = [0.25, 0.5, 0.0, 0.5, 0.0, 0.0, 0.0, 0.0];
        assert_eq!(displayed(Aov::Color, &values), [[188, 255, 0, 128], [0; 4]]);
    }

    #[test]
    fn depth_fills_the_range_at_any_scale_and_empty_is_black() {
        for scale in [1e-6, 1.0, 1e9] {
            let depths = [1.0, 10.0, 100.0, 0.0, f32::INFINITY].map(|depth| depth * scale);
            let greys: Vec<u8> = displayed(Aov::Depth, &depths).iter().map(|p| p[0]).collect();
            assert_eq!(greys, [255, 147, 38, 0, 0]);
        }
        assert_eq!(displayed(Aov::Depth, &[3.0]), [[255; 4]]);
    }

    #[test]
    fn normals_are_shifted_into_range() {
        let normals = [0.0, -1.0, 0.0, 0.0, 0.0, 0.0];
        assert_eq!(displayed(Aov::Normal, &normals), [[128, 0, 128, 255], BLACK]);
    }

    #[test]
    fn every_mip_level_has_its_own_colour() {
        let levels: Vec<f32> = (0..=12).map(|level| level as f32).collect();
        assert_eq!(HashSet::<[u8; 4]>::from_iter(displayed(Aov::Mip, &levels)).len(), 13);
        assert_eq!(displayed(Aov::Mip, &[-3.0, 99.0]), [BLACK, [255; 4]]);
    }

    #[test]
    fn indices_get_distinct_colours() {
        assert_eq!((-1..300_000).map(id_color).collect::<HashSet<_>>().len(), 300_001);
        let contrast = |id| (0..3).map(move |c| id_color(id)[c].abs_diff(id_color(id + 1)[c]));
        assert!((0..1000).filter(|&id| contrast(id).all(|step| step < 20)).count() < 20);
    }

    #[test]
    fn every_level_survives_the_trip_through_linear_light() {
        let pixels: Vec<[u8; 4]> = (0..=255).map(|level| [level, 255 - level, 9, 255]).collect();
        assert_eq!(displayed(Aov::Color, &to_linear(&pixels)), pixels);
    }
}
