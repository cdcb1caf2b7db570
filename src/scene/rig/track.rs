//! One property of one node over time (glTF 2.0, appendix C).

use std::sync::Arc;

use glam::{DQuat, DVec3, DVec4};

use super::{Local, Node};

#[derive(Debug)]
pub struct Track {
    pub node: usize,
    pub property: Property,
    pub interpolation: Interpolation,
    /// In seconds; finite, never falling, and at least one.
    pub times: Arc<[f32]>,
    /// Finite. For each key a value, or for a spline the slope in, the value and the slope out.
    pub values: Arc<[f32]>,
    /// How many numbers make a value.
    pub width: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Property {
    Translation,
    Rotation,
    Scale,
    Weights,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interpolation {
    Step,
    Linear,
    CubicSpline,
}

impl Track {
    pub(super) fn apply(&self, seconds: f64, node: &mut Node) {
        let value = self.sample(seconds);
        match (self.property, &mut node.local) {
            (Property::Weights, _) => node.weights = value.iter().map(|&it| it as f32).collect(),
            (_, Local::Fixed(_)) => {}
            (Property::Translation, Local::Parts { translation: to, .. })
            | (Property::Scale, Local::Parts { scale: to, .. }) => *to = DVec3::from_slice(&value),
            (Property::Rotation, Local::Parts { rotation, .. }) => {
                *rotation = DVec4::from_slice(&value)
            }
        }
    }

    /// Before the first key and after the last, it holds still.
    fn sample(&self, seconds: f64) -> Vec<f64> {
        // Keys are rounded, and a step at 0.1 s has to be taken by the frame at 0.1 s.
        let passed = self.times.partition_point(|&time| time <= seconds as f32);
        let key = passed.saturating_sub(1);
        if passed == 0 || passed == self.times.len() || self.interpolation == Interpolation::Step {
            return self.value(key);
        }
        let [start, end] = [key, key + 1].map(|key| f64::from(self.times[key]));
        let (span, [from, to]) = (end - start, [key, key + 1].map(|key| self.value(key)));
        let t = ((seconds - start) / span).clamp(0.0, 1.0);
        match (self.interpolation, self.property) {
            (Interpolation::CubicSpline, _) => {
                let (leaving, arriving) = (self.element(3 * key + 2), self.element(3 * key + 3));
                let rise = t * t * (3.0 - 2.0 * t);
                let bend =
                    |i: usize| span * t * (1.0 - t) * ((1.0 - t) * leaving[i] - t * arriving[i]);
                (0..self.width).map(|i| from[i] + (to[i] - from[i]) * rise + bend(i)).collect()
            }
            (_, Property::Rotation) => {
                let unit = |it: Vec<f64>| DVec4::from_slice(&it).normalize_or(DVec4::W);
                let [from, to] = [from, to].map(unit).map(DQuat::from_vec4);
                from.slerp(to, t).to_array().into()
            }
            _ => from.iter().zip(to).map(|(from, to)| from + (to - from) * t).collect(),
        }
    }

    fn value(&self, key: usize) -> Vec<f64> {
        self.element(if self.interpolation == Interpolation::CubicSpline {
            3 * key + 1
        } else {
            key
        })
    }

    fn element(&self, index: usize) -> Vec<f64> {
        self.values[index * self.width..][..self.width].iter().map(|&it| it.into()).collect()
    }
}
