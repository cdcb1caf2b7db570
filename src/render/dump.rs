//! An image of the render graph that has been read back, and its conversion to a picture.

use glam::UVec2;
use rayon::prelude::*;
use triptych_picture::{Aov, Picture, Values, from_parts};

use crate::gpu::Format;

pub struct Dump {
    pub size: UVec2,
    pub format: Format,
    pub bytes: Vec<u8>,
    /// The corners of each level, if the image holds a Hi-Z pyramid.
    pub levels: Vec<[UVec2; 2]>,
}

/// How a [`Dump`] is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DumpView {
    /// The channel to show in grey. `None` shows the first three as colour.
    pub channel: Option<usize>,
    /// The values that are shown as black and as white. `None` fits them to the image.
    pub range: Option<[f64; 2]>,
    pub level: usize,
}

impl Dump {
    pub fn channels(&self) -> usize {
        self.format.channels()
    }

    pub fn level_size(&self, level: usize) -> UVec2 {
        let [min, max] = self.corners(level);
        max - min
    }

    /// The value of a texel of a level. The unsigned integer with every bit set, which names nothing, is -1.
    pub fn value(&self, level: usize, texel: UVec2) -> [f64; 4] {
        let (at, stride) = (self.corners(level)[0] + texel, self.format.bytes_per_texel() as usize);
        let value = self.format.decode(
            &self.bytes[(at.y as usize * self.size.x as usize + at.x as usize) * stride..]
                [..stride],
        );
        value.map(
            |part| {
                if self.format.is_integer() && part == f64::from(u32::MAX) { -1.0 } else { part }
            },
        )
    }

    /// The range that a view shows: its own, 0 to 1 for 8-bit colours, or else that of the finite values in it. Of
    /// colours it leaves out the brightest hundredth, since a lamp would make the rest black.
    pub fn range(&self, view: DumpView) -> [f64; 2] {
        view.range.or((self.format == Format::Rgba8).then_some([0.0, 1.0])).unwrap_or_else(|| {
            let shown = self.values(view.level).flat_map_iter(|value| self.shown(view, value));
            let mut shown =
                Vec::from_par_iter(shown.map(|part| part as f32).filter(|part| part.is_finite()));
            let Some(min) = shown.iter().copied().reduce(f32::min) else { return [0.0, 1.0] };
            let is_color = view.channel.is_none() && self.channels() >= 3;
            let last = shown.len() - 1;
            let mut nth = |rank| *shown.select_nth_unstable_by(rank, f32::total_cmp).1;
            let white = Some(nth(last - last / 100)).filter(|&white| is_color && white > min);
            let [min, max] = [min, white.unwrap_or_else(|| nth(last))].map(f64::from);
            // An image of one value is shown against 0 and 1.
            if min < max { [min, max] } else { [min.min(0.0), max.max(1.0)] }
        })
    }

    /// A picture with the four channels of a level as its values, and the view as its display image.
    pub fn to_picture(&self, view: DumpView) -> Picture {
        let display = match (self.format, view.channel) {
            (Format::Rg32Uint, None) => self.id_colors(view.level),
            _ => self.levels_in_range(view),
        };
        let values = self.values(view.level).flat_map_iter(|value| value.map(|part| part as f32));
        let size = self.level_size(view.level).into();
        from_parts(size, Aov::Color, Values::Floats(values.collect()), Some(display))
    }

    /// A NaN is magenta.
    fn levels_in_range(&self, view: DumpView) -> Vec<[u8; 4]> {
        let [black, white] = self.range(view);
        let display = self.values(view.level).map(|value| {
            let shown = self.shown(view, value);
            let [red, green, blue] =
                shown.map(|part| (255.0 * (part - black) / (white - black)).round() as u8);
            if shown.iter().any(|part| part.is_nan()) {
                [255, 0, 255, 255]
            } else {
                [red, green, blue, 255]
            }
        });
        display.collect()
    }

    /// Gives each pair of instance and triangle in a visibility buffer a colour, as the AOVs of indices have.
    fn id_colors(&self, level: usize) -> Vec<[u8; 4]> {
        let id = |[instance, triangle, ..]: [f64; 4]| {
            ((instance * 65_599.0 + triangle) % f64::from(i32::MAX)) as i32
        };
        let ids = Values::Ids(self.values(level).map(id).collect());
        from_parts(self.level_size(level).into(), Aov::Triangle, ids, None).rgba8().to_vec()
    }

    fn corners(&self, level: usize) -> [UVec2; 2] {
        self.levels.get(level).or(self.levels.last()).copied().unwrap_or([UVec2::ZERO, self.size])
    }

    fn values(&self, level: usize) -> impl IndexedParallelIterator<Item = [f64; 4]> {
        let size = self.level_size(level);
        (0..size.element_product())
            .into_par_iter()
            .map(move |index| self.value(level, UVec2::new(index % size.x, index / size.x)))
    }

    fn shown(&self, view: DumpView, value: [f64; 4]) -> [f64; 3] {
        match view.channel.or((self.channels() == 1).then_some(0)) {
            Some(channel) => [value[channel]; 3],
            None => [value[0], value[1], value[2]],
        }
    }
}
