//! Reads the members of a material's JSON by their paths. A malformed one counts as absent, with a
//! warning.

use std::fmt::Display;

use serde::Deserialize;
use serde_json::Value;
use triptych_scene::rig::Parameters;

use crate::Warnings;

/// A numeric member of a material: its path, and its default.
pub(super) type Member = (&'static str, &'static [f32]);

#[derive(Clone, Copy)]
pub(super) struct MaterialJson<'a> {
    /// The material's index in the file.
    pub index: usize,
    pub value: &'a Value,
    pub warnings: &'a Warnings,
}

/// Spells out a path within a material, in which `@` stands for `extensions/KHR_materials_`.
pub(super) fn expand(path: &str) -> String {
    path.replace('@', "extensions/KHR_materials_")
}

impl<'a> MaterialJson<'a> {
    fn at(self, path: &str) -> &'a Value {
        expand(path).split('/').fold(self.value, |parent, key| &parent[key])
    }

    pub fn has(self, path: &str) -> bool {
        !self.at(path).is_null()
    }

    pub fn get<T: Deserialize<'a>>(self, path: &str) -> Option<T> {
        Option::deserialize(self.at(path)).map_err(|error| self.warn(path, error)).ok()?
    }

    /// The numbers of `members` in turn, as the file has them or else as their defaults. Each
    /// member's path is appended to `prefix`.
    pub fn parameters(self, prefix: &str, members: &[Member]) -> Parameters {
        let mut numbers = members.iter().flat_map(|&(path, default)| {
            let given = self.numbers(&format!("{prefix}{path}"), default.len()).unwrap_or_default();
            (0..default.len()).map(move |n| *given.get(n).unwrap_or(&default[n]))
        });
        // A number too large for `f32` has become infinite.
        std::array::from_fn(|_| numbers.next().unwrap_or(0.0).clamp(f32::MIN, f32::MAX))
    }

    fn numbers(self, path: &str, count: usize) -> Option<Vec<f32>> {
        let given = if count == 1 { vec![self.get(path)?] } else { self.get(path)? };
        match (given.len(), count) {
            // Exporters confuse RGB and RGBA colours.
            (3, 4) | (4, 3) => {}
            (length, _) if length == count => {}
            (length, _) => {
                self.warn(path, format_args!("it has {length} numbers, and needs {count}"));
                return None;
            }
        }
        Some(given)
    }

    /// Warns that the member at `path` is ignored.
    pub fn warn(self, path: &str, reason: impl Display) {
        let (index, key) = (self.index, path.rsplit('/').next().unwrap_or(path));
        self.warnings.add(format!("material {index}: its {key} is ignored: {reason}"));
    }
}
