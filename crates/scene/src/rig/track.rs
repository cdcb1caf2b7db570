//! An animation channel: one property of a node or a binding over time (glTF 2.0, appendix C).

use std::sync::Arc;

use glam::{DQuat, DVec3, DVec4};

use super::{LocalTransform, Node};

#[derive(Debug)]
pub struct Track {
    /// The index of the node, or for [`Property::Parameters`] of the binding.
    pub target: usize,
    pub property: Property,
    pub interpolation: Interpolation,
    /// The keyframe times in seconds: finite, non-decreasing, and at least one.
    pub times: Arc<[f32]>,
    /// A finite value for each keyframe, or for a spline its in-tangent, value and out-tangent.
    pub values: Arc<[f32]>,
    /// The number of floats in a value.
    pub width: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Property {
    Translation,
    Rotation,
    Scale,
    Weights,
    /// A binding's parameters, from the one at index `first`.
    Parameters {
        first: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interpolation {
    Step,
    Linear,
    CubicSpline,
}

impl Track {
    /// The index of the node that the track moves or morphs, if it is not a binding's.
    pub fn node(&self) -> Option<usize> {
        (!matches!(self.property, Property::Parameters { .. })).then_some(self.target)
    }

    pub(super) fn apply(&self, seconds: f64, node: &mut Node) {
        let value = self.sample(seconds);
        match (self.property, &mut node.local) {
            (Property::Weights, _) => {
                node.weights = value.iter().map(|&weight| weight as f32).collect()
            }
            (Property::Parameters { .. }, _) | (_, LocalTransform::Matrix(_)) => {}
            (Property::Translation, LocalTransform::Trs { translation: to, .. })
            | (Property::Scale, LocalTransform::Trs { scale: to, .. }) => {
                *to = DVec3::from_slice(&value)
            }
            (Property::Rotation, LocalTransform::Trs { rotation, .. }) => {
                *rotation = DVec4::from_slice(&value)
            }
        }
    }

    /// Overwrites the first of `parameters` with the value at a time.
    pub(super) fn set_parameters(&self, seconds: f64, parameters: &mut [f32]) {
        for (parameter, value) in parameters.iter_mut().zip(self.sample(seconds)) {
            *parameter = (value as f32).clamp(f32::MIN, f32::MAX);
        }
    }

    /// Interpolates the value at a time, which is clamped to the first and last keyframes.
    fn sample(&self, seconds: f64) -> Vec<f64> {
        // Compare in `f32`, as keys are stored, so that the frame at 0.1 s takes a step at 0.1 s.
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
                let (out_tangent, in_tangent) =
                    (self.element(3 * key + 2), self.element(3 * key + 3));
                let smoothstep = t * t * (3.0 - 2.0 * t);
                let tangent_term = |i: usize| {
                    span * t * (1.0 - t) * ((1.0 - t) * out_tangent[i] - t * in_tangent[i])
                };
                (0..self.width)
                    .map(|i| from[i] + (to[i] - from[i]) * smoothstep + tangent_term(i))
                    .collect()
            }
            (_, Property::Rotation) => {
                let unit = |value: Vec<f64>| DVec4::from_slice(&value).normalize_or(DVec4::W);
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
        self.values[index * self.width..][..self.width]
            .iter()
            .map(|&component| component.into())
            .collect()
    }
}
