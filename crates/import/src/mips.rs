//! Mip chain generation, with a box filter in linear space.
//!
//! Each level is made from a 16-bit linear copy of the one before, so rounding to 8 bits does not
//! build up along the chain. Alpha is averaged like the other channels and does not weight them,
//! since an opaque material shows the colour under an alpha of zero.

use std::array;
use std::sync::LazyLock;

use glam::{U16Vec4, Vec4};
use rayon::prelude::*;
use triptych_base::pages::zeroed_image;
use triptych_base::srgb;
use triptych_scene::{ColorSpace, Texture};

type Texel = [u8; 4];
/// Linear RGBA, with 65,535 for 1.
type LinearTexel = [u16; 4];

/// About how many texels one parallel task writes.
const TASK_TEXELS: usize = 1 << 15;

/// Generates every mip level of a texture from level 0.
pub(super) fn fill(texture: &mut Texture) {
    static SRGB: LazyLock<SrgbLut> = LazyLock::new(SrgbLut::new);
    // These are the same for every channel, and so are vectorised.
    let widen = |code: u8| u16::from(code) * 257;
    let narrow = |linear: u16| ((u32::from(linear) + 128) / 257) as u8;
    match texture.color_space {
        ColorSpace::Linear => {
            fill_with(texture, |texel| texel.map(widen), |linear| linear.map(narrow))
        }
        ColorSpace::Srgb => {
            let lut = &*SRGB;
            fill_with(
                texture,
                |[r, g, b, a]| [lut.decode(r), lut.decode(g), lut.decode(b), widen(a)],
                |[r, g, b, a]| [lut.encode(r), lut.encode(g), lut.encode(b), narrow(a)],
            )
        }
    }
}

fn fill_with(
    texture: &mut Texture,
    decode: impl Fn(Texel) -> LinearTexel + Sync,
    encode: impl Fn(LinearTexel) -> Texel + Sync,
) {
    let (mut size, mut linear) = ([texture.width as usize, texture.height as usize], Vec::new());
    let ranges = texture.level_ranges();
    let texels: &mut [Texel] = bytemuck::cast_slice_mut(&mut texture.texels);
    for (level, range) in ranges.enumerate().skip(1) {
        linear = match level {
            1 => downsample(texels, size, &decode),
            _ => downsample(&linear, size, |linear| linear),
        };
        size = size.map(next_mip_size);
        let tasks = texels[range].par_chunks_mut(TASK_TEXELS).zip(linear.par_chunks(TASK_TEXELS));
        tasks.for_each(|(texels, linear)| {
            texels.iter_mut().zip(linear).for_each(|(texel, &linear)| *texel = encode(linear))
        });
    }
}

fn next_mip_size(side: usize) -> usize {
    (side / 2).max(1)
}

fn downsample<T: Copy + Sync>(
    source: &[T],
    [width, height]: [usize; 2],
    decode: impl Fn(T) -> LinearTexel + Sync,
) -> Vec<LinearTexel> {
    let source_row = |y: usize| &source[y * width..][..width];
    let mut result = zeroed_image::<LinearTexel>(next_mip_size(width) * next_mip_size(height));
    let rows = result
        .par_chunks_mut(next_mip_size(width))
        .with_min_len(TASK_TEXELS.div_ceil(next_mip_size(width)));
    if width.is_multiple_of(2) && height.is_multiple_of(2) {
        rows.enumerate().for_each(|(y, row)| {
            let [upper, lower] = [2 * y, 2 * y + 1].map(|y| source_row(y).as_chunks().0);
            for ((texel, &[a, b]), &[c, d]) in row.iter_mut().zip(upper).zip(lower) {
                let (a, b, c, d) = (decode(a), decode(b), decode(c), decode(d));
                for i in 0..4 {
                    let sum = u32::from(a[i]) + u32::from(b[i]) + u32::from(c[i]) + u32::from(d[i]);
                    texel[i] = ((sum + 2) / 4) as u16;
                }
            }
        });
    } else {
        let columns: Vec<_> = (0..next_mip_size(width)).map(|x| footprint(x, width)).collect();
        rows.enumerate().for_each(|(y, row)| {
            let mut filtered_row = vec![Vec4::ZERO; width];
            for (y, weight) in footprint(y, height) {
                for (sum, &texel) in filtered_row.iter_mut().zip(source_row(y)) {
                    *sum += U16Vec4::from(decode(texel)).as_vec4() * weight;
                }
            }
            for (texel, column) in row.iter_mut().zip(&columns) {
                let sum: Vec4 = column.iter().map(|&(x, weight)| filtered_row[x] * weight).sum();
                *texel = (sum + 0.5).as_u16vec4().to_array();
            }
        });
    }
    result
}

/// The box filter's taps along one axis: the source texels under texel `index` of the next level,
/// each with its weight.
fn footprint(index: usize, side: usize) -> [(usize, f32); 3] {
    let halved = side / 2;
    let weights = match side {
        1 => [1.0, 0.0, 0.0],
        _ if side.is_multiple_of(2) => [0.5, 0.5, 0.0],
        _ => [halved - index, halved, index + 1].map(|part| part as f32 / side as f32),
    };
    array::from_fn(|tap| ((2 * index + tap).min(side - 1), weights[tap]))
}

/// The sRGB transfer function as lookup tables between 8-bit codes and 16-bit linear values.
struct SrgbLut {
    decode_table: [u16; 256],
    encode_table: [u8; 65536],
}

impl SrgbLut {
    fn new() -> Self {
        let linear = |code: f64| srgb::decode(code / 255.0) * 65535.0;
        let decode_table = array::from_fn(|code| linear(code as f64).round() as u16);
        let mut encode_table = [u8::MAX; 65536];
        let mut start = 0;
        for code in 0..u8::MAX {
            let end = linear(f64::from(code) + 0.5).ceil() as usize;
            encode_table[start..end].fill(code);
            start = end;
        }
        Self { decode_table, encode_table }
    }

    #[inline]
    fn decode(&self, code: u8) -> u16 {
        self.decode_table[usize::from(code)]
    }

    #[inline]
    fn encode(&self, linear: u16) -> u8 {
        self.encode_table[usize::from(linear)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(top: Vec<Texel>, size: [usize; 2], space: ColorSpace) -> Vec<Vec<Texel>> {
        let mut texture = Texture::blank(String::new(), size.map(|side| side as u32), space);
        bytemuck::cast_slice_mut(&mut texture.texels[..top.len()]).copy_from_slice(&top);
        fill(&mut texture);
        texture.levels().map(<[_]>::to_vec).collect()
    }

    #[test]
    fn colour_is_averaged_in_linear_light_and_alpha_as_it_is() {
        let checkerboard = vec![[0; 4], [255; 4], [255; 4], [0; 4]];
        assert_eq!(
            chain(checkerboard.clone(), [2, 2], ColorSpace::Srgb)[1],
            [[188, 188, 188, 128]]
        );
        assert_eq!(chain(checkerboard, [2, 2], ColorSpace::Linear)[1], [[128; 4]]);
    }

    #[test]
    fn a_plain_colour_is_the_same_on_every_level() {
        for space in [ColorSpace::Srgb, ColorSpace::Linear] {
            for code in 0..=255 {
                let levels = chain(vec![[code; 4]; 14 * 6], [14, 6], space);
                assert_eq!(levels.iter().map(Vec::len).collect::<Vec<_>>(), [84, 21, 3, 1]);
                assert!(levels.concat().iter().all(|&texel| texel == [code; 4]), "{code}");
            }
        }
    }

    #[test]
    fn an_odd_side_shares_its_middle_texel_and_keeps_its_last() {
        let line = [0, 0, 100, 0, 250].map(|code| [code; 4]).to_vec();
        for size in [[5, 1], [1, 5]] {
            let levels = chain(line.clone(), size, ColorSpace::Linear);
            assert_eq!(levels[1..], [vec![[20; 4], [120; 4]], vec![[70; 4]]]);
        }
    }

    #[test]
    fn the_last_level_is_the_mean_at_any_size() {
        for size in [[1, 1], [3, 3], [7, 12], [64, 2], [211, 211], [600, 301]] {
            let codes = (0..size[0] * size[1]).map(|at| (at * at % 251) as u8);
            let to_linear = |code: f64| srgb::decode(code / 255.0);
            let sum: f64 = codes.clone().map(|code| to_linear(code.into())).sum();
            let mean = sum / codes.len() as f64;
            let levels = chain(codes.map(|code| [code; 4]).collect(), size, ColorSpace::Srgb);
            let last = f64::from(levels.last().unwrap()[0][0]);
            assert!((to_linear(last - 0.51)..to_linear(last + 0.51)).contains(&mean), "{size:?}");
        }
    }
}
