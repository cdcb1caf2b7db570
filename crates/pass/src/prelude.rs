//! Generates the declarations of one pass from its file's block. They are GLSL, which Slang can import too.

use std::collections::BTreeSet;

use crate::description::{Block, ImageKind, Named, PassDescription};
use crate::format::Format;
use crate::params::ParamKind;
use crate::schema::Use;

/// The descriptor set of the stand-ins for what another pass of the file declares, and this one does not. A
/// stand-in lets the other's code compile. Its name, after [`STAND_IN`], is the list's key and the image.
pub const STAND_IN_SET: u32 = 7;
pub const STAND_IN: &str = "tp_undeclared_";

pub fn prelude(block: &Block, pass: &PassDescription) -> String {
    let parts = [
        ("interface", true),
        ("surface", block.uses(Use::Surface)),
        ("lights", block.uses(Use::Lights)),
        ("rays", block.uses(Use::Rays)),
        ("geometry", block.draws_scene()),
    ];
    let mut text = String::from(if block.uses(Use::Rays) { "#define TRACES_RAYS\n" } else { "" });
    text.extend(
        parts
            .iter()
            .filter(|part| part.1)
            .map(|(part, _)| format!("#include \"user/{part}.glsl\"\n")),
    );
    text + &params(block) + &textures(block) + &images(block, pass)
}

fn params(block: &Block) -> String {
    if block.params.is_empty() {
        return String::new();
    }
    // A member is prefixed as the interface is, so that it keeps its name where the library has the same one.
    let (members, values): (String, Vec<_>) = (block.params.iter().enumerate())
        .map(|(index, param)| {
            let words = format!("param_words({index})");
            let (ty, value) = match param.kind {
                ParamKind::Bool => ("bool".into(), format!("{words}.x != 0")),
                ParamKind::Int => ("int".into(), format!("int({words}.x)")),
                ParamKind::Floats(1) => ("float".into(), format!("uintBitsToFloat({words}.x)")),
                ParamKind::Floats(count) => (
                    format!("vec{count}"),
                    format!("uintBitsToFloat({words}.{})", &"xyzw"[..count]),
                ),
            };
            (format!("    {ty} api_{};\n", param.name), value)
        })
        .unzip();
    format!(
        "struct Params {{\n{members}}};\nGLOBAL Params api_params = Params({});\n",
        values.join(", ")
    )
}

fn textures(block: &Block) -> String {
    let functions = (block.params.len()..).zip(&block.textures).map(|(index, Named { name, .. })| {
        let words = format!("param_words({index})");
        format!(
            "vec4 api_sample_{name}(vec2 uv, float level) {{ return sample_level({words}.x, {words}.y, uv, level); }}\n\
             vec4 api_sample_{name}(vec2 uv) {{ return api_sample_{name}(uv, 0); }}\n\
             ivec2 api_size_{name}() {{ return ivec2({words}.zw); }}\n"
        )
    });
    functions.collect()
}

fn images(block: &Block, pass: &PassDescription) -> String {
    let lists: [(_, _, Vec<_>); 3] = [
        ("reads", &pass.reads[..], block.reads().collect()),
        ("history", &pass.history, block.history().collect()),
        ("writes", pass.stores(), block.passes.iter().flat_map(PassDescription::stores).collect()),
    ];
    let (mut text, mut first, mut seen) = (String::new(), 0, BTreeSet::new());
    for (key, own, all) in lists {
        for image in all {
            let (name, format) = (image.name.replace('-', "_"), image.what.format(block.at));
            if !seen.insert((key, name.clone())) {
                continue;
            }
            let (array, set, slot) = match own.iter().position(|own| own.name == image.name) {
                Some(position) => (format!("tp_{key}_{name}"), 0, first + position),
                None => (format!("{STAND_IN}{key}_{name}"), STAND_IN_SET, 0),
            };
            let (prefix, element) = (format.type_prefix(), format!("{array}[push.images[{slot}]]"));
            let scalar = match (key, format) {
                ("writes", Format::R32Uint) => Some("uint"),
                ("writes", Format::R32Int) => Some("int"),
                _ => None,
            };
            let texel = scalar.map_or(format!("{prefix}vec4"), String::from);
            let declare = if key == "writes" { "WRITTEN_IMAGES" } else { "READ_IMAGES" };
            text += &format!(
                "{declare}({array}, {set}, {format}, \"{format}\", {prefix}image2D, {texel});\n"
            );
            text += &match key {
                "reads" => loads(&name, &element, image.what, prefix),
                "history" => loads(&format!("previous_{name}"), &element, image.what, prefix),
                _ => stores(&name, &element, prefix, scalar),
            };
        }
        first += own.len();
    }
    text
}

fn loads(name: &str, image: &str, kind: ImageKind, prefix: &str) -> String {
    let channels = if let ImageKind::Aov(aov) = kind { aov.channels() } else { 4 };
    let (ty, swizzle) = match (channels, prefix) {
        (1, "") => ("float".into(), "x"),
        (1, _) => ("int".into(), "x"),
        _ => (format!("{prefix}vec{channels}"), &"xyzw"[..channels]),
    };
    let mut text = format!(
        "ivec2 api_size_{name}() {{ return IMAGE_SIZE({image}); }}\n\
         {ty} api_load_{name}(ivec2 pixel) {{ return IMAGE_LOAD({image}, clamp(pixel, ivec2(0), api_size_{name}() - 1)).{swizzle}; }}\n"
    );
    if prefix.is_empty() {
        text += &format!(
            "{ty} api_sample_{name}(vec2 uv) {{ BILINEAR(api_load_{name}, api_size_{name}(), uv); }}\n"
        );
    }
    text
}

/// `scalar` is the type of an image of single integers, which also has an atomic addition.
fn stores(name: &str, image: &str, prefix: &str, scalar: Option<&str>) -> String {
    let is_inside = format!("all(lessThan(uvec2(pixel), uvec2(IMAGE_SIZE({image}))))");
    let store = if scalar.is_some() { "IMAGE_STORE_SCALAR" } else { "IMAGE_STORE" };
    let mut text = format!(
        "void api_store_{name}(ivec2 pixel, {prefix}vec4 value) {{ if ({is_inside}) {store}({image}, pixel, value); }}\n"
    );
    if let Some(ty) = scalar {
        text += &format!(
            "{ty} api_add_{name}(ivec2 pixel, {ty} value) {{ {ty} before = 0; if ({is_inside}) IMAGE_ADD({image}, pixel, value, before); return before; }}\n"
        );
    }
    text
}
