//! Helpers for this module's tests.

use std::path::Path;

use super::{Aov, Picture, Values};

/// A 64-bit linear congruential generator with Knuth's multiplier. Only its high bits are used.
pub(super) struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (((self.0 >> 32) * limit as u64) >> 32) as usize
    }

    /// A uniform random number from 0 to 1.
    pub fn unit(&mut self) -> f32 {
        self.below(1 << 24) as f32 / (1 << 24) as f32
    }
}

pub(super) fn floats(width: u32, height: u32, aov: Aov, values: Vec<f32>) -> Picture {
    assert_eq!(values.len(), (width * height) as usize * aov.channels());
    Picture { width, height, aov, values: Values::Floats(values), display: None, depth_scale: None }
}

pub(super) fn ids(width: u32, height: u32, aov: Aov, values: Vec<i32>) -> Picture {
    assert_eq!(values.len(), (width * height) as usize);
    Picture { width, height, aov, values: Values::Ids(values), display: None, depth_scale: None }
}

/// The names in a folder, hidden ones too, in order.
pub(super) fn listing(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}
