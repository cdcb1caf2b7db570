use super::*;
use crate::testing::{Random, floats, ids};

/// An 8-bit picture that is being drawn.
#[derive(Clone)]
struct Canvas {
    width: usize,
    pixels: Vec<[u8; 4]>,
}

impl Canvas {
    fn new(width: usize, height: usize, mut color: impl FnMut(usize, usize) -> [u8; 3]) -> Self {
        let colors = (0..width * height).map(|i| color(i % width, i / width));
        Self { width, pixels: colors.map(|[r, g, b]| [r, g, b, 255]).collect() }
    }

    /// Slanted tiles of many colours. Those in the right half have a grain of ±24 levels.
    fn scene(width: usize, height: usize) -> Self {
        let mut random = Random(4);
        Self::new(width, height, |x, y| {
            let mut tile = Random(((x + y / 3) / 53 * 1009 + (y + x / 5) / 41) as u64 * 7919);
            let grain = if x < width / 2 { 24 } else { random.below(49) };
            [0; 3].map(|_| (45 + tile.below(130) + grain) as u8)
        })
    }

    fn map(&self, mut change: impl FnMut(u8) -> u8) -> Self {
        let pixel = |&[r, g, b, a]: &[u8; 4]| [change(r), change(g), change(b), a];
        Self { width: self.width, pixels: self.pixels.iter().map(pixel).collect() }
    }

    fn with_block(&self, [x, y]: [usize; 2], change: impl Fn([u8; 4]) -> [u8; 4]) -> Self {
        let mut changed = self.clone();
        for i in (0..64).map(|i| (y + i / 8) * self.width + x + i % 8) {
            changed.pixels[i] = change(self.pixels[i]);
        }
        changed
    }

    fn picture(&self) -> Picture {
        let height = self.pixels.len() / self.width;
        crate::from_rgba8(self.width as u32, height as u32, self.pixels.clone())
    }

    fn fault(&self, other: &Self) -> Option<Fault> {
        fault(&self.picture(), &other.picture())
    }
}

fn fault(a: &Picture, b: &Picture) -> Option<Fault> {
    a.diff(b).unwrap().fault
}

/// 128×96 pixels whose values rise smoothly from `scale` to twice that, and then are edited.
fn ramp(aov: Aov, scale: f32, edit: impl Fn(usize, usize, f32) -> f32) -> Picture {
    let values = (0..128 * 96 * aov.channels()).map(|i| {
        let (x, y) = (i / aov.channels() % 128, i / aov.channels() / 128);
        let is_alpha = i % aov.channels() == 3;
        if is_alpha { 1.0 } else { edit(x, y, scale * (1.0 + (x + y) as f32 / 224.0)) }
    });
    floats(128, 96, aov, values.collect())
}

fn in_block(x: usize, y: usize) -> bool {
    (50..58).contains(&x) && (21..29).contains(&y)
}

const BLOCK_FAULT: Option<Fault> = Some(Fault::Patch { pixels: 64, corner: [50, 21] });

#[test]
fn noise_of_one_level_passes() {
    let mut random = Random(5);
    let flat = |level| Canvas::new(131, 67, |_, _| [level; 3]);
    for a in [Canvas::scene(640, 360), flat(0), flat(3), flat(255), Canvas::scene(1, 1)] {
        let b = a.map(|level| level.saturating_add_signed([-1, 1][random.below(2)]));
        assert_eq!(a.fault(&b), None);
        assert_eq!(a.fault(&a.map(|level| level.saturating_add(1))), None);
    }
}

#[test]
fn one_wrong_block_fails_at_any_size_and_is_located() {
    for (width, height) in [(160, 120), (1280, 720), (3840, 2160)] {
        let a = Canvas::scene(width, height);
        // The contrast is half the grain's, and the block straddles tiles of any size.
        let corner = [width - 29, height / 2 + 1];
        let b = a.with_block(corner, |[r, g, b, a]| [r, g + 12, b, a]);
        assert_eq!(a.fault(&b), Some(Fault::Patch { pixels: 64, corner }));
    }
}

#[test]
fn twenty_pinholes_fail_on_flat_and_on_textured_areas() {
    let (a, mut random) = (Canvas::scene(1280, 720), Random(6));
    for (left, color) in [(0, [0, 0, 0, 255]), (640, [0, 0, 0, 255]), (640, [255; 4]), (0, [0; 4])]
    {
        let mut b = a.clone();
        (0..20).for_each(|_| b.pixels[random.below(720) * 1280 + left + random.below(640)] = color);
        for fault in [a.fault(&b), b.fault(&a)] {
            assert!(matches!(fault, Some(Fault::Pinholes { .. })), "{color:?}: {fault:?}");
        }
    }
}

#[test]
fn twenty_pinholes_fail_in_a_coarse_grain() {
    let mut random = Random(8);
    let a = Canvas::new(1280, 720, |_, _| [40 + random.below(176) as u8; 3]);
    let mut b = a.clone();
    (0..20).for_each(|_| b.pixels[random.below(1280 * 720)] = [0, 0, 0, 255]);
    assert!(matches!(a.fault(&b), Some(Fault::Pinholes { count: 20, .. })));
}

#[test]
fn a_fifth_darker_fails_however_dim() {
    for divisor in [1, 4, 16] {
        let a = Canvas::scene(160, 120).map(|level| level / divisor);
        assert!(a.fault(&a.map(|level| (f32::from(level) * 0.8).round() as u8)).is_some());
        let light = display::to_linear(&a.pixels).into_iter().map(|light| light * 0.8).collect();
        let darker = floats(160, 120, Aov::Color, light);
        assert!(fault(&a.picture(), &darker).is_some(), "divided by {divisor}");
    }
    for scale in [1e-6, 0.3, 1e4] {
        let [a, b] = [1.0, 0.8].map(|gain| ramp(Aov::Color, scale * gain, |_, _, value| value));
        assert!(fault(&a, &b).is_some(), "radiance {scale}");
    }
}

#[test]
fn alpha_alone_fails_and_shows_but_hidden_colour_passes() {
    let a = Canvas::new(128, 96, |_, _| [128; 3]);
    let b = a.with_block([50, 21], |[r, g, b, _]| [r, g, b, 200]);
    let difference = a.picture().diff(&b.picture()).unwrap();
    assert_eq!(difference.fault, BLOCK_FAULT);
    let (heatmap, scale) = (difference.heatmap(), flip::color_scale());
    assert_eq!([heatmap.rgba8()[21 * 128 + 50], heatmap.rgba8()[0]], [scale[128], scale[0]]);

    let [red, blue] = [[255, 0, 0, 0], [0, 0, 255, 0]].map(|p| a.with_block([9, 9], |_| p));
    assert_eq!(red.fault(&blue), None);
}

#[test]
fn unequal_sizes_are_a_difference() {
    let difference = Canvas::scene(4, 6).picture().diff(&Canvas::scene(6, 4).picture()).unwrap();
    assert_eq!(difference.to_string(), "different: the sizes are 4×6 and 6×4");
    assert_eq!((difference.mean_flip(), difference.heatmap().rgba8().len()), (1.0, 24));
}

#[test]
fn tiny_pictures_that_differ_fail() {
    for (width, height) in [(1, 1), (1, 9), (9, 1), (3, 3)] {
        let a = Canvas::scene(width, height);
        let mut b = a.clone();
        b.pixels[0][0] += 30;
        assert!(a.fault(&b).is_some(), "{width}×{height}");
    }
}

#[test]
fn moved_edges_and_a_few_specks_pass_but_hide_no_pinholes() {
    let (a, mut random) = (Canvas::scene(1280, 720), Random(7));
    let mut b = a.clone();
    let mut moved = 0;
    while moved < a.pixels.len() / 500 {
        let pixel = random.below(1280 * 719);
        let neighbour = a.pixels[pixel + [1, 1280][random.below(2)]];
        if pixel % 1280 < 1279 && a.pixels[pixel][0].abs_diff(neighbour[0]) > 48 {
            moved += usize::from(b.pixels[pixel] == a.pixels[pixel]);
            b.pixels[pixel] = neighbour;
        }
    }
    (0..5).for_each(|_| b.pixels[random.below(1280 * 720)] = [255; 4]);
    let difference = a.picture().diff(&b.picture()).unwrap();
    assert!(difference.is_same() && difference.differing > 1800, "{difference}");
    assert_eq!(b.fault(&a), None);

    (0..15).for_each(|_| b.pixels[random.below(1280 * 720)] = [0, 0, 0, 255]);
    assert!(matches!(a.fault(&b), Some(Fault::Pinholes { .. })));
}

#[test]
fn a_shift_of_one_pixel_fails_however_plain_the_picture() {
    let a = Canvas::scene(320, 180);
    let mut b = a.clone();
    b.pixels.rotate_right(320);
    assert_eq!(a.fault(&b), Some(Fault::Shift([0, 1])));

    let disc = |centre: usize| {
        let distance_squared =
            move |x: usize, y: usize| x.abs_diff(centre).pow(2) + y.abs_diff(99).pow(2);
        Canvas::new(640, 360, |x, y| [if distance_squared(x, y) < 400 { 200 } else { 20 }; 3])
    };
    assert_eq!(disc(300).fault(&disc(299)), Some(Fault::Shift([-1, 0])));
}

#[test]
fn floats_are_judged_unclamped_and_unnormalised() {
    for (aov, scale, error) in [
        (Aov::Color, 50.0, 1.1),
        (Aov::Color, -1.0, 1.1),
        (Aov::Depth, 1e-4, 1.002),
        (Aov::Depth, 1e6, 1.002),
        (Aov::Depth, 1.0, -1.0),
        (Aov::Normal, 0.3, 1.1),
        (Aov::Uv, 1.0, 2.0),
        (Aov::Mip, 20.0, 1.01),
    ] {
        let a = ramp(aov, scale, |_, _, value| value);
        let block = ramp(aov, scale, |x, y, v| if in_block(x, y) { v * error } else { v });
        assert_eq!(fault(&a, &block), BLOCK_FAULT, "{aov:?} at {scale}");
        assert!(fault(&a, &ramp(aov, scale, |_, _, v| v * error)).is_some(), "{aov:?} at {scale}");
        assert_eq!(fault(&a, &ramp(aov, scale, |_, _, v| v * 1.00001)), None, "{aov:?} at {scale}");
    }
}

#[test]
fn holes_in_depth_fail() {
    let a = ramp(Aov::Depth, 1.0, |_, _, depth| depth);
    let b = ramp(Aov::Depth, 1.0, |x, y, depth| if x == y && x % 9 == 4 { 0.0 } else { depth });
    assert!(matches!(fault(&a, &b), Some(Fault::Pinholes { count: 11, first: [4, 4], .. })));
}

#[test]
fn one_nan_or_infinity_fails_unless_both_have_it() {
    let with = |special| {
        ramp(Aov::Color, 0.0, |x, y, value| if (x, y) == (7, 3) { special } else { value })
    };
    let expected = Some(Fault::NonFinite { count: 1, first: [7, 3] });
    let black = Canvas::new(128, 96, |_, _| [0; 3]).picture();
    assert_eq!(fault(&with(0.0), &with(f32::NAN)), expected);
    assert_eq!(fault(&with(f32::INFINITY), &with(f32::NAN)), expected);
    assert_eq!(fault(&with(f32::NAN), &black), expected);
    assert_eq!(fault(&with(f32::NAN), &with(-f32::NAN)), None);
}

#[test]
fn indices_are_exact_but_edges_may_move() {
    let cells = |edit: &dyn Fn(usize, usize, i32) -> i32| {
        let id = |x: usize, y: usize| edit(x, y, (1 << 30) + (x / 8 + y / 8 * 16) as i32);
        ids(128, 96, Aov::Triangle, (0..128 * 96).map(|i| id(i % 128, i / 128)).collect())
    };
    let a = cells(&|_, _, id| id);
    assert_eq!(fault(&a, &cells(&|x, y, id| id + i32::from(in_block(x, y)))), BLOCK_FAULT);
    assert_eq!(fault(&a, &cells(&|x, y, id| id + i32::from(x == 15 && y % 4 == 0))), None);
    let holes = cells(&|x, y, id| if x == 15 && y % 8 == 0 { -1 } else { id });
    assert!(matches!(fault(&a, &holes), Some(Fault::Pinholes { count: 12, .. })));
}

#[test]
fn renders_must_agree_in_values_and_in_tone_mapping() {
    let render = |scale, level| Picture {
        display: Some(vec![[level, level, level, 255]; 128 * 96]),
        ..ramp(Aov::Color, scale, |_, _, value| value)
    };
    assert!(fault(&render(9.0, 255), &render(20.0, 255)).is_some());
    assert!(fault(&render(9.0, 255), &render(9.0, 200)).is_some());
    let golden = Canvas::new(128, 96, |_, _| [200; 3]).picture();
    assert_eq!(fault(&render(9.0, 200), &golden), None);
}

#[test]
fn depth_cannot_be_compared_with_colour() {
    let [a, b] = [Aov::Depth, Aov::Color].map(|aov| ramp(aov, 1.0, |_, _, value| value));
    assert!(a.diff(&b).unwrap_err().to_string().starts_with("cannot compare depth with color"));
}

#[test]
fn a_difference_gives_the_verdict_the_figures_and_the_place() {
    let a = Canvas::scene(128, 96);
    let same = a.picture().diff(&a.picture()).unwrap();
    assert_eq!(same.to_string(), "same: mean FLIP 0.000000, 0 of 12288 pixels differ visibly");

    let block = a.picture().diff(&a.with_block([50, 21], |_| [255; 4]).picture()).unwrap();
    let reason = "64 pixels are changed in the 8×8 block at (50, 21)";
    assert!(block.to_string().starts_with(&format!("different: {reason}; mean FLIP 0.0")));
    assert_eq!((block.is_same(), block.reason()), (false, Some(reason.into())));
    assert_eq!((block.position(), block.differing_pixels()), (Some([50, 21]), 64));
    assert!((0.003..0.03).contains(&block.mean_flip()), "{block}");
}
