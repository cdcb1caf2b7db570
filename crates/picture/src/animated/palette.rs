//! The one palette of a GIF's frames. A palette for each frame, or error diffusion, would make them flicker.

use std::collections::BTreeMap;

use color_quant::NeuQuant;

/// About how many pixels of each frame are counted.
const SAMPLES_PER_FRAME: usize = 1 << 13;
/// About how many pixels the quantizer learns from.
const TRAINING_PIXELS: u64 = 1 << 18;
/// The peak-to-peak amplitude of the ordered dither, in 8-bit levels.
const DITHER_LEVELS: i16 = 8;
const BAYER_MATRIX: [[i16; 4]; 4] = [[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]];

/// How often each opaque colour occurs in a sample of the frames.
#[derive(Default)]
pub struct Histogram {
    counts: BTreeMap<[u8; 3], u64>,
    pub has_transparency: bool,
}

pub struct Palette {
    /// The quantizer's colours, the dominant one, and one for transparency.
    pub colors: Vec<[u8; 3]>,
    quantizer: NeuQuant,
}

impl Histogram {
    pub fn add(&mut self, pixels: &[[u8; 4]]) {
        self.has_transparency |= !pixels.iter().all(is_opaque);
        // An odd stride does not keep to the same few columns.
        let sample = pixels.iter().step_by((pixels.len() / SAMPLES_PER_FRAME) | 1);
        for &[r, g, b, _] in sample.filter(|pixel| is_opaque(pixel)) {
            *self.counts.entry([r, g, b]).or_default() += 1;
        }
    }
}

impl Palette {
    /// The index of the most frequent colour. It is mostly the background's, and is kept exact and undithered.
    const DOMINANT: u8 = 254;
    pub const TRANSPARENT: u8 = 255;

    /// Chooses the colours with NeuQuant (Dekker, "Kohonen Neural Networks for Optimal Colour Quantization", 1994).
    pub fn of(Histogram { counts, .. }: &Histogram) -> Self {
        let dominant =
            counts.iter().max_by_key(|(_, count)| **count).map_or([0; 3], |(color, _)| *color);
        let others = || counts.iter().filter(|(color, _)| **color != dominant);
        let total = others().map(|(_, count)| count).sum::<u64>().max(1);
        let (mut training, mut seen) = (vec![[dominant[0], dominant[1], dominant[2], u8::MAX]], 0);
        for (&[r, g, b], count) in others() {
            seen += count;
            training.resize(1 + (seen * TRAINING_PIXELS / total) as usize, [r, g, b, u8::MAX]);
        }
        // The quantizer learns from its input in order, so that is shuffled by the golden ratio.
        let mut shuffled = Vec::from_iter((0_u32..).zip(training));
        shuffled.sort_by_key(|(index, _)| index.wrapping_mul(0x9e37_79b9));
        let training = Vec::from_iter(shuffled.into_iter().flat_map(|(_, pixel)| pixel));
        let quantizer = NeuQuant::new(1, Self::DOMINANT.into(), &training);
        let mut colors = quantizer.color_map_rgb().as_chunks().0.to_vec();
        colors.extend([dominant, [0; 3]]);
        Self { colors, quantizer }
    }

    /// The palette index of each pixel of a frame.
    pub fn indices(&self, pixels: &[[u8; 4]], width: usize) -> Vec<u8> {
        let index_of = |(at, pixel): (usize, &[u8; 4])| match *pixel {
            _ if !is_opaque(pixel) => Self::TRANSPARENT,
            [r, g, b, _] if [r, g, b] == self.colors[usize::from(Self::DOMINANT)] => Self::DOMINANT,
            [r, g, b, _] => {
                let offset =
                    (2 * BAYER_MATRIX[at / width % 4][at % width % 4] - 15) * DITHER_LEVELS / 32;
                let [r, g, b] = [r, g, b].map(|level| level.saturating_add_signed(offset as i8));
                self.quantizer.index_of(&[r, g, b, u8::MAX]) as u8
            }
        };
        pixels.iter().enumerate().map(index_of).collect()
    }
}

fn is_opaque(pixel: &[u8; 4]) -> bool {
    pixel[3] >= 128
}
