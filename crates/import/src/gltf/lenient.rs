//! Repairs the invalid JSON that exporters and scripts commonly write, so that it parses.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Warnings;

/// Removes the `null` properties of a glTF document. A vector that holds a `null`, which is how
/// JavaScript writes NaN, falls back to its default with a warning.
pub(super) fn without_nulls(mut root: Value, warnings: &Warnings) -> Value {
    for (name, member) in root.as_object_mut().into_iter().flatten() {
        match member {
            Value::Array(objects) => {
                for (index, object) in objects.iter_mut().enumerate() {
                    remove_nulls(object, &|key| {
                        warnings.add(format!(
                            "{name}[{index}]: its {key} holds null or NaN, and is ignored"
                        ));
                    });
                }
            }
            _ => remove_nulls(member, &|key| {
                warnings.add(format!("{name}: a {key} holds null or NaN, and is ignored"));
            }),
        }
    }
    root.as_object_mut()
        .into_iter()
        .for_each(|members| members.retain(|_, member| !member.is_null()));
    root
}

fn remove_nulls(value: &mut Value, warn: &impl Fn(&str)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| remove_nulls(item, warn)),
        Value::Object(members) => members.retain(|key, member| match (key.as_str(), member) {
            // Nothing reads `extras`, nor an accessor's bounds.
            (_, Value::Null) | ("extras" | "min" | "max", _) => false,
            ("children" | "nodes", Value::Array(indices)) => {
                indices.retain(|index| !index.is_null());
                true
            }
            (_, Value::Array(items))
                if items.contains(&Value::Null) && !items.iter().any(Value::is_object) =>
            {
                warn(&key.escape_debug().to_string());
                false
            }
            (_, member) => {
                remove_nulls(member, warn);
                true
            }
        }),
        _ => {}
    }
}

/// Drops, with a warning, each property of a node that fails to deserialize as part of a `Node`.
/// Properties that lead to geometry stay, and fail the import if they are malformed.
pub(super) fn drop_malformed_members<Node: DeserializeOwned>(
    root: &mut Value,
    warnings: &Warnings,
) {
    let nodes = root.get_mut("nodes").and_then(Value::as_array_mut).into_iter().flatten();
    for (index, node) in nodes.enumerate() {
        if node.is_null() {
            *node = json!({});
        }
        if Node::deserialize(&*node).is_ok() {
            continue;
        }
        let Some(members) = node.as_object_mut() else { continue };
        members.retain(|key, member| {
            let error = serde_json::from_value::<Node>(json!({ key: member })).err();
            let error =
                error.filter(|_| !matches!(key.as_str(), "mesh" | "children" | "extensions"));
            error
                .inspect(|error| {
                    warnings.add(format!("node {index}: its {key} is ignored: {error}"))
                })
                .is_none()
        });
    }
}

/// Rewrites `NaN` and `Infinity`, which turn up in accessors' bounds, as `null`, and `3.0` as `3`,
/// since glTF allows that for an index. Line numbers are preserved for error messages.
pub(super) fn normalize_numbers(text: &str) -> String {
    let (mut result, mut rest) = (String::with_capacity(text.len()), text);
    while !rest.is_empty() {
        let is_word = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
        let length = match rest.chars().next() {
            Some('"') => string_length(rest),
            Some(first) if !is_word(first) => first.len_utf8(),
            _ => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
        };
        let token;
        (token, rest) = rest.split_at(length);
        result += match (token, token.split_once('.')) {
            ("NaN" | "Infinity" | "-Infinity", _) => "null",
            (_, Some((whole, fraction))) if fraction.bytes().all(|digit| digit == b'0') => whole,
            _ => token,
        };
    }
    result
}

/// The length of the JSON string that `text` starts with, including both quotes.
fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let is_end = |byte: u8| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    };
    text.bytes().position(is_end).map_or(text.len(), |end| end + 1)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::tests::{GltfBuilder, scene_of};

    #[test]
    fn a_null_is_absent_and_a_vector_that_holds_one_takes_its_default() {
        let mut model = GltfBuilder::triangle();
        model.material(json!({"name": null, "pbrMetallicRoughness": {"metallicFactor": null}}));
        model.json["accessors"][0]["max"] = json!([null, 1, 0]);
        model.json["images"] = json!(null);
        model.roots(json!([{"mesh": 0, "skin": null, "children": [null]}]));
        assert_eq!(model.scene().materials[0].metallic, 1.0);
        model.json["nodes"][0]["scale"] = json!([2, null, 2]);
        assert_eq!(model.scene_with_warning("nodes[0]: its scale holds null").bounds.max.x, 1.0);
    }

    #[test]
    fn a_malformed_member_of_a_node_is_ignored_unless_it_leads_to_geometry() {
        let mut model = GltfBuilder::triangle();
        model.roots(json!([{"mesh": 0}, {"rotation": [0, 0, 0]}]));
        assert_eq!(model.scene_with_warning("node 1: its rotation is ignored").triangle_count(), 1);
        model.roots(json!([{"mesh": 0}, {"mesh": "first"}]));
        model.assert_refused("the JSON is invalid");
    }

    #[test]
    fn nan_bounds_and_whole_fractions_are_read_and_strings_left_alone() {
        let (mut model, name) = (GltfBuilder::triangle(), r#"NaN \" 1.0"#);
        model.roots(json!([{"mesh": 0.0, "name": name, "scale": [1.05, 1, 1]}]));
        model.json["accessors"][0]["count"] = json!(3.0);
        model.json["accessors"][0]["min"] = json!("bounds");
        let text = String::from_utf8(model.text()).unwrap();
        let scene = scene_of(text.replace("\"bounds\"", "[NaN, -Infinity, 0]").as_bytes());
        assert_eq!((&*scene.placements[0].name, scene.bounds.max.x), (name, 1.05));
    }
}
