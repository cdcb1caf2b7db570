//! Finds a glTF file's images: in buffer views, data URIs or external files.

use std::borrow::Cow;

use anyhow::{Result, bail};

use super::{Source, uri};
use crate::textures::Images;

impl Images for Source<'_> {
    fn bytes(&self, image: usize) -> Result<Cow<'_, [u8]>> {
        let json = self.document.images.lookup(image, "image")?;
        match (json.buffer_view, &json.uri) {
            (Some(view), _) => Ok(self.buffers.view(view.value())?.bytes.into()),
            (None, Some(uri)) => Ok(uri::read(uri, self.folder)?.into()),
            (None, None) => bail!("it has neither a uri nor a buffer view"),
        }
    }

    fn label(&self, image: usize) -> String {
        uri::label(
            "image",
            image,
            self.document.images.get(image).and_then(|json| json.uri.as_deref()),
        )
    }

    fn name(&self, image: usize) -> String {
        let json = self.document.images.get(image);
        let name =
            json.and_then(|json| json.name.as_deref().or(uri::file_name(json.uri.as_deref())));
        name.map_or_else(|| self.label(image), str::to_owned)
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3;
    use serde_json::json;
    use triptych_scene::ColorSpace;

    use crate::tests::{GltfBuilder, jpeg_claiming};

    #[test]
    fn there_is_one_texture_for_each_image_and_colour_space_in_use() {
        let mut model = GltfBuilder::triangle();
        model.texture(b"never read");
        let first = model.png([9, 9, 9]);
        let second = model.push("textures", json!({"source": first}));
        model.material(json!({
            "pbrMetallicRoughness": {"baseColorTexture": {"index": first}},
            "emissiveTexture": {"index": second},
            "occlusionTexture": {"index": first},
        }));
        let spaces: Vec<_> =
            model.scene().textures.iter().map(|texture| texture.color_space).collect();
        assert_eq!(spaces, [ColorSpace::Srgb, ColorSpace::Linear]);
    }

    #[test]
    fn an_unreadable_image_costs_only_its_own_maps() {
        let mut model = GltfBuilder::triangle();
        let (bad, good) = (model.texture(b"garbled"), model.png([1, 2, 3]));
        model.material(json!({
            "emissiveTexture": {"index": bad}, "emissiveFactor": [1, 1, 1],
            "occlusionTexture": {"index": good},
        }));
        let scene = model.scene_with_warning("image 0 is left out: it is not PNG, JPEG");
        let material = &scene.materials[0];
        assert_eq!((material.emissive_map, material.emissive), (None, Vec3::ZERO));
        let texture = &scene.textures[material.occlusion_map.unwrap().texture.0];
        assert_eq!(texture.texels[0].to_ne_bytes(), [1, 2, 3, 255]);
        model.json["images"][bad] = json!({"uri": "gone.png"});
        model.scene_with_warning("image 0 (\"gone.png\") is left out");
    }

    #[test]
    fn an_absurd_image_is_left_out() {
        let mut model = GltfBuilder::triangle();
        let texture = model.texture(&jpeg_claiming(65_000));
        model.material(json!({"emissiveTexture": {"index": texture}}));
        model.scene_with_warning("image 0 is left out: its size of 65000x65000 is over the limit");
    }

    #[test]
    fn too_many_texels_in_all_refuse_the_model_before_any_is_decoded() {
        let mut model = GltfBuilder::triangle();
        let padded = [jpeg_claiming(16_384), vec![0; 1 << 19]].concat();
        let first = model.texture(&padded);
        let mut primitives = Vec::new();
        for _ in 0..17 {
            let image = model.push("images", model.json["images"][first].clone());
            let texture = model.push("textures", json!({"source": image}));
            model.material(json!({"emissiveTexture": {"index": texture}}));
            primitives.push(model.primitive().clone());
        }
        model.json["meshes"][0]["primitives"] = json!(primitives);
        model.assert_refused("its textures have 4563402752 texels, over the limit");
    }
}
