//! A choice among sets of materials: `KHR_materials_variants`.

use ::gltf::json::mesh::Primitive;
use anyhow::{Result, bail};
use serde::Deserialize;

use super::document::extension;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Variants {
    variants: Vec<Variant>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Variant {
    name: String,
}

impl Variants {
    pub fn names(&self) -> Vec<String> {
        self.variants.iter().map(|variant| variant.name.clone()).collect()
    }

    /// By name, or else by number.
    pub fn find(&self, wanted: &str) -> Result<usize> {
        let names = self.names();
        let numbered = wanted.parse().ok().filter(|&index| index < names.len());
        match names.iter().position(|name| name == wanted).or(numbered) {
            Some(index) => Ok(index),
            None if names.is_empty() => bail!("--variant {wanted}: the model has no variants"),
            None => bail!("--variant {wanted}: the model's variants are {names:?}"),
        }
    }
}

/// The primitive's material in `variant`, which is its own unless the variant names another.
pub(super) fn material(primitive: &Primitive, variant: Option<usize>) -> Result<Option<usize>> {
    #[derive(Deserialize)]
    struct Mappings {
        mappings: Vec<Mapping>,
    }
    #[derive(Deserialize)]
    struct Mapping {
        material: usize,
        variants: Vec<usize>,
    }

    let own = primitive.material.map(|index| index.value());
    let Some(variant) = variant else { return Ok(own) };
    let extensions = primitive.extensions.as_ref().map(|it| &it.others);
    let listed: Option<Mappings> = extension(extensions, "KHR_materials_variants")?;
    let mut mappings = listed.into_iter().flat_map(|it| it.mappings);
    Ok(mappings.find(|it| it.variants.contains(&variant)).map(|it| it.material).or(own))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::import::tests::{Model, import_variant};

    #[test]
    fn a_variant_replaces_only_the_materials_that_it_maps() {
        let mut model = Model::triangle();
        model.material(json!({"name": "suede"}));
        model.material(json!({"name": "canvas"}));
        let variants = json!([{"name": "beach"}, {"name": "0"}, {"name": "street"}]);
        model.json["extensions"]["KHR_materials_variants"]["variants"] = variants;
        model.primitive()["extensions"]["KHR_materials_variants"]["mappings"] =
            json!([{"material": 0, "variants": [1, 2]}]);
        let worn =
            |variant| import_variant(&model.glb(), variant).map(|it| it.materials[0].name.clone());
        assert_eq!(model.scene().materials[0].name, "canvas");
        assert_eq!(model.scene().variants, ["beach", "0", "street"]);
        let names = ["beach", "0", "street", "2"].map(|variant| worn(variant).unwrap());
        assert_eq!(names, ["canvas", "suede", "suede", "suede"]);
        let error = worn("city").unwrap_err().to_string();
        assert_eq!(error, r#"--variant city: the model's variants are ["beach", "0", "street"]"#);
    }
}
