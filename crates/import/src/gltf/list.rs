//! A top-level glTF array, in which one malformed object does not invalidate the others.

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::Warnings;

pub(super) struct List<T>(Vec<Item<T>>);

/// A parsed object, or its parse error.
struct Item<T>(Result<T, String>);

/// Returns `list[index]`, or an error in which `kind`, such as "node", names the element.
pub(super) fn lookup<'a, T>(list: &'a [T], index: usize, kind: &str) -> Result<&'a T> {
    list.get(index)
        .with_context(|| format!("{kind} index {index} is out of range: there are {}", list.len()))
}

impl<T> List<T> {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns the object, or `None` if the index is out of range or the object is malformed.
    pub fn get(&self, index: usize) -> Option<&T> {
        self.0.get(index)?.0.as_ref().ok()
    }

    /// Returns the object at `index`, or an error if it is missing or malformed. `kind`, such as
    /// "accessor", names the object in the error.
    pub fn lookup(&self, index: usize, kind: &str) -> Result<&T> {
        let item = lookup(&self.0, index, kind)?;
        item.0.as_ref().map_err(|error| anyhow!("{kind} {index} is malformed: {error}"))
    }

    /// Iterates over the objects in index order, with `None` for a malformed one.
    pub fn iter(&self) -> impl Iterator<Item = Option<&T>> {
        self.0.iter().map(|item| item.0.as_ref().ok())
    }

    pub fn warn_of_malformed(&self, kind: &str, warnings: &Warnings) {
        for (index, error) in self
            .0
            .iter()
            .enumerate()
            .filter_map(|(index, item)| Some((index, item.0.as_ref().err()?)))
        {
            warnings.add(format!("{kind} {index} is malformed, and is left out: {error}"));
        }
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Item<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut value = Value::deserialize(deserializer)?;
        normalize(&mut value);
        Ok(Self(match value {
            Value::Object(_) => serde_json::from_value(value).map_err(|error| error.to_string()),
            _ => Err("it is not an object".into()),
        }))
    }
}

/// Repairs glTF JSON that the `gltf` crate would refuse although its meaning is plain. It removes
/// `extras`, the fraction of an integer such as `3.0`, a name that is not text, an empty list for
/// `extensions`, and the -1 that C++ exporters write for an absent index.
pub(super) fn normalize(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(normalize),
        Value::Object(members) => {
            members.retain(|key, member| match key.as_str() {
                "extras" => false,
                "name" => member.is_string(),
                "extensions" => member.is_object(),
                "bufferView" | "camera" | "indices" | "magFilter" | "material" | "mesh"
                | "minFilter" | "sampler" | "scene" | "skin" | "source" => *member != -1,
                _ => member.get("index").is_none_or(|index| *index != -1),
            });
            members.values_mut().for_each(normalize);
        }
        Value::Number(number) if number.is_f64() => {
            let float = number.as_f64().unwrap_or_default();
            if f64::from(float as u32) == float {
                *value = (float as u32).into();
            }
        }
        _ => {}
    }
}
