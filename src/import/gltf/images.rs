//! The images that materials ask for, decoded in parallel and each only once.

use std::collections::BTreeMap;

use ::gltf::json::Image;
use anyhow::{Result, bail};
use rayon::prelude::*;

use super::{Source, uri};
use crate::import::texture::{self, TooLarge};
use crate::scene::{ColorSpace, Texture};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Request {
    /// In range of the file's images.
    pub image: usize,
    pub color_space: ColorSpace,
}

/// A texture for each request, or `None`, with a warning, where its image cannot be read.
pub(super) fn load(source: &Source, requests: &[Request]) -> Result<Vec<Option<Texture>>> {
    let mut by_image = BTreeMap::<_, Vec<_>>::new();
    for (slot, request) in requests.iter().enumerate() {
        by_image.entry(request.image).or_default().push((slot, request.color_space));
    }
    // Images differ widely in cost, so each is a task of its own.
    let tasks = Vec::from_iter(by_image).into_par_iter().with_max_len(1);
    let loaded: Vec<_> = tasks.map(|(image, uses)| load_image(source, image, &uses)).collect();
    let mut textures = vec![None; requests.len()];
    for image in loaded {
        for (slot, texture) in image? {
            textures[slot] = Some(texture);
        }
    }
    Ok(textures)
}

fn load_image(
    source: &Source,
    index: usize,
    uses: &[(usize, ColorSpace)],
) -> Result<Vec<(usize, Texture)>> {
    let json = &source.document.images[index];
    let label = uri::label("image", index, json.uri.as_deref());
    let name = json.name.as_deref().or(uri::file_name(json.uri.as_deref())).unwrap_or(&label);
    let (&(slot, space), others) = uses.split_first().expect("an image is loaded for a use");
    let texture = match decode(source, json, name, space) {
        Ok(texture) => texture,
        Err(error) if error.is::<TooLarge>() => return Err(error.context(label)),
        Err(error) => {
            source.warnings.add(format!("{label} is left out: {error:#}"));
            return Ok(Vec::new());
        }
    };
    let again = |&(slot, space)| (slot, texture::in_space(texture.clone(), space));
    let mut textures: Vec<_> = others.iter().map(again).collect();
    textures.push((slot, texture));
    Ok(textures)
}

fn decode(source: &Source, json: &Image, name: &str, space: ColorSpace) -> Result<Texture> {
    let decode = |bytes: &[u8]| texture::decode(bytes, name, space);
    match (json.buffer_view, &json.uri) {
        (Some(view), _) => decode(source.buffers.view(view.value())?.bytes),
        (None, Some(uri)) => decode(&uri::read(uri, source.folder)?),
        (None, None) => bail!("it has neither a uri nor a buffer view"),
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3;
    use serde_json::json;

    use super::*;
    use crate::import::tests::{Model, jpeg_claiming};

    #[test]
    fn there_is_one_texture_for_each_image_and_colour_space_in_use() {
        let mut model = Model::triangle();
        model.texture(b"never read");
        let first = model.png([9, 9, 9]);
        let second = model.push("textures", json!({"source": first}));
        model.material(json!({
            "pbrMetallicRoughness": {"baseColorTexture": {"index": first}},
            "emissiveTexture": {"index": second},
            "occlusionTexture": {"index": first},
        }));
        let spaces: Vec<_> = model.scene().textures.iter().map(|it| it.color_space).collect();
        assert_eq!(spaces, [ColorSpace::Srgb, ColorSpace::Linear]);
    }

    #[test]
    fn an_unreadable_image_costs_only_its_own_maps() {
        let mut model = Model::triangle();
        let (bad, good) = (model.texture(b"garbled"), model.png([1, 2, 3]));
        model.material(json!({
            "emissiveTexture": {"index": bad}, "emissiveFactor": [1, 1, 1],
            "occlusionTexture": {"index": good},
        }));
        let scene = model.scene_with_warning("image 0 is left out: it is neither PNG nor JPEG");
        let material = &scene.materials[0];
        assert_eq!((material.emissive_map, material.emissive), (None, Vec3::ZERO));
        let texture = &scene.textures[material.occlusion_map.unwrap().texture.0];
        assert_eq!(texture.texels[0].to_ne_bytes(), [1, 2, 3, 255]);
        model.json["images"][bad] = json!({"uri": "gone.png"});
        model.scene_with_warning("image 0 (\"gone.png\") is left out");
    }

    #[test]
    fn an_absurd_image_refuses_the_model() {
        let mut model = Model::triangle();
        let texture = model.texture(&jpeg_claiming(65_000));
        model.material(json!({"emissiveTexture": {"index": texture}}));
        model.assert_refused("image 0: its size of 65000x65000 is over the limit");
    }
}
