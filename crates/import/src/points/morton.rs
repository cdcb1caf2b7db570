//! Sorts points along a Z-order curve (Morton 1966), so that a batch of consecutive ones has small bounds.

use glam::U64Vec3;
use rayon::prelude::*;
use triptych_scene::{Bounds, Primitive};

use crate::vertices;

const BITS_PER_AXIS: u32 = 21;

/// Reorders the vertices. The points keep their numbers, since their indices follow.
pub(super) fn sort(primitive: &mut Primitive) {
    let positions = &primitive.positions;
    let Bounds { min, max } = Bounds::of(positions.iter().map(|position| position.as_dvec3()));
    let scale = f64::from((1 << BITS_PER_AXIS) - 1) / (max - min).max_element();
    let key = |(index, position): (usize, &glam::Vec3)| {
        let U64Vec3 { x, y, z } = ((position.as_dvec3() - min) * scale).as_u64vec3();
        (spread(x) | spread(y) << 1 | spread(z) << 2, index as u32)
    };
    let mut keys: Vec<_> = positions.par_iter().enumerate().map(key).collect();
    keys.par_sort_unstable();
    let sources = Vec::from_iter(keys.iter().map(|&(_, index)| index));
    drop(keys);
    let mut places = vec![0; sources.len()];
    (0..).zip(&sources).for_each(|(place, &source)| places[source as usize] = place);
    primitive.triangles.par_iter_mut().for_each(|point| *point = [places[point[0] as usize]; 3]);
    vertices::gather(primitive, &sources);
}

/// Puts two zero bits between those of a coordinate.
fn spread(coordinate: u64) -> u64 {
    const STEPS: [(u32, u64); 5] = [
        (32, 0x001f_0000_0000_ffff),
        (16, 0x001f_0000_ff00_00ff),
        (8, 0x100f_00f0_0f00_f00f),
        (4, 0x10c3_0c30_c30c_30c3),
        (2, 0x1249_2492_4924_9249),
    ];
    STEPS.iter().fold(coordinate, |bits, (shift, mask)| (bits | bits << shift) & mask)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bit_goes_to_three_times_its_place() {
        (0..BITS_PER_AXIS).for_each(|bit| assert_eq!(spread(1 << bit), 1 << (3 * bit)));
    }
}
