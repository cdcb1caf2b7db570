//! Selects among a model's material variants: `KHR_materials_variants`.

use ::gltf::json::mesh::Primitive;
use anyhow::Result;
use serde::Deserialize;

use super::document::extension;
use super::schema::Variants;
use crate::load_options::no_such_variant;

impl Variants {
    pub fn names(&self) -> Vec<String> {
        self.variants.iter().map(|variant| variant.name.clone()).collect()
    }

    /// Finds a variant by name, or else by index.
    pub fn find(&self, wanted: &str) -> Result<usize> {
        let names = self.names();
        let numbered = wanted.parse().ok().filter(|&index| index < names.len());
        let found = names.iter().position(|name| name == wanted).or(numbered);
        found.ok_or_else(|| no_such_variant(wanted, &names))
    }
}

/// The index of the material that `variant` maps the primitive to, or else of the primitive's own
/// material. `None` if it has neither.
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

    let default = primitive.material.map(|index| index.value());
    let Some(variant) = variant else { return Ok(default) };
    let extensions = primitive.extensions.as_ref().map(|extensions| &extensions.others);
    let listed: Option<Mappings> = extension(extensions, "KHR_materials_variants")?;
    let mut mappings = listed.into_iter().flat_map(|extension| extension.mappings);
    Ok(mappings
        .find(|mapping| mapping.variants.contains(&variant))
        .map(|mapping| mapping.material)
        .or(default))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::tests::{GltfBuilder, import_variant};

    #[test]
    fn a_variant_replaces_only_the_materials_that_it_maps() {
        let mut model = GltfBuilder::triangle();
        model.material(json!({"name": "suede"}));
        model.material(json!({"name": "canvas"}));
        let variants = json!([{"name": "beach"}, {"name": "0"}, {"name": "street"}]);
        model.json["extensions"]["KHR_materials_variants"]["variants"] = variants;
        model.primitive()["extensions"]["KHR_materials_variants"]["mappings"] =
            json!([{"material": 0, "variants": [1, 2]}]);
        let material_name = |variant| {
            import_variant(&model.glb(), variant).map(|scene| scene.materials[0].name.clone())
        };
        assert_eq!(model.scene().materials[0].name, "canvas");
        assert_eq!(model.scene().variants, ["beach", "0", "street"]);
        let names = ["beach", "0", "street", "2"].map(|variant| material_name(variant).unwrap());
        assert_eq!(names, ["canvas", "suede", "suede", "suede"]);
        let error = material_name("city").unwrap_err().to_string();
        assert_eq!(
            error,
            r#"`LoadOptions::variant` city: the model's variants are ["beach", "0", "street"]"#
        );
    }
}
