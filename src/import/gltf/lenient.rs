//! Numbers as scripts write them into JSON, respelled so that the parser takes them.

/// `NaN` and `Infinity`, which turn up in accessors' bounds, become `null`. A fraction of zeros goes,
/// since glTF allows `3.0` for an index. Lines are kept, for the sake of errors' places.
pub(super) fn respell(text: &str) -> String {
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

/// With both quotes.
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

    use crate::import::tests::{Model, scene_of};

    #[test]
    fn nan_bounds_and_whole_fractions_are_read_and_strings_left_alone() {
        let (mut model, name) = (Model::triangle(), r#"NaN \" 1.0"#);
        model.roots(json!([{"mesh": 0.0, "name": name, "scale": [1.05, 1, 1]}]));
        model.json["accessors"][0]["count"] = json!(3.0);
        model.json["accessors"][0]["min"] = json!("bounds");
        let text = String::from_utf8(model.text()).unwrap();
        let scene = scene_of(text.replace("\"bounds\"", "[NaN, -Infinity, 0]").as_bytes());
        assert_eq!((&*scene.placements[0].name, scene.bounds.max.x), (name, 1.05));
    }
}
