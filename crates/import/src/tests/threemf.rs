//! Tests of 3MF.

use std::io::Write;

use flate2::write::DeflateEncoder;
use glam::{DVec3, Vec2, Vec4};
use rawzip::{CompressionMethod, ZipArchiveWriter};
use triptych_scene::{AlphaMode, Wrap};

use super::{assert_corners, assert_refused, png, scene_of, scene_with_warning};
use crate::LoadOptions;

const VERTICES: &str = r#"<vertices><vertex x="0" y="0" z="0"/><vertex x="1" y="0" z="0"/>
    <vertex x="0" y="0" z="2"/></vertices>"#;

pub(super) fn archive(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut archive = ZipArchiveWriter::new(&mut bytes);
    for &(name, content) in entries {
        let file = archive.new_file(name).compression_method(CompressionMethod::DEFLATE);
        let (mut entry, config) = file.start().unwrap();
        let mut writer = config.wrap(DeflateEncoder::new(&mut entry, flate2::Compression::fast()));
        writer.write_all(content).unwrap();
        let (encoder, descriptor) = writer.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap();
    bytes
}

/// A package of one model part and a texture.
pub(super) fn package(model: impl AsRef<[u8]>) -> Vec<u8> {
    archive(&[("3D/3dmodel.model", model.as_ref()), ("3D/a b.png", &png([9, 9, 9, 0]))])
}

fn model(unit: &str, resources: &str, build: &str) -> String {
    format!(
        "<model unit='{unit}'>\n<resources>{resources}</resources>\n<build>{build}</build></model>"
    )
}

/// An object with a triangle for each of `properties`.
fn object(attributes: &str, properties: &[&str]) -> String {
    let triangle = |properties| format!("<triangle v1='0' v2='1' v3='2' {properties}/>");
    let triangles = String::from_iter(properties.iter().map(triangle));
    format!(
        "<object {attributes}><mesh>{VERTICES}<triangles>{triangles}</triangles></mesh></object>"
    )
}

fn triangle() -> String {
    model("meter", &object("id='1'", &[""]), "<item objectid='1'/>")
}

/// A model with every kind of property, whose mesh is a component.
pub(super) fn painted() -> String {
    let groups = r##"<basematerials id="1"><base name="red" displaycolor="#FF000000"/>
        <base name="glass &amp; ice" displaycolor="#0000FF33"/></basematerials>
        <m:colorgroup id="2"><m:color color="#00FF00"/><m:color color="#FFFFFF80"/></m:colorgroup>
        <m:texture2d id="3" path="/3D/A%20b.png" tilestyleu="mirror" tilestylev="clamp"/>
        <m:texture2dgroup id="4" texid="3"><m:tex2coord u="0.5" v="0.25"/></m:texture2dgroup>
        <m:compositematerials id="5" matid="1" matindices="0 1"><m:composite values="0 0.5"/>
        </m:compositematerials>
        <m:multiproperties id="6" pids="2"><m:multi pindices="0"/></m:multiproperties>"##;
    let properties = [
        "",
        "p1='1'",
        "pid='2' p1='0' p2='1' p3='1'",
        "pid='4' p1='0'",
        "pid='5' p1='0'",
        "pid='6' p1='0'",
    ];
    let mesh = object("id='7' pid='1' pindex='0'", &properties);
    let whole = "<object id='8'><components><component objectid='7' transform='1 0 0 0 1 0 0 0 1 0 0 3'/></components></object>";
    model("inch", &format!("{groups}{mesh}{whole}"), "<item objectid='8'/>")
}

#[test]
fn a_model_stands_upright_in_metres_unless_its_own_axes_are_asked_for() {
    for (unit, metres) in [("meter", 1.0), ("millimeter", 0.001), ("inch", 0.0254)] {
        let bytes = package(triangle().replace("meter", unit));
        assert_corners(
            &scene_of(&bytes),
            &[[[0.0; 3], [metres, 0.0, 0.0], [0.0, 2.0 * metres, 0.0]]],
        );
        let options = LoadOptions { z_up: true, ..LoadOptions::default() };
        let bounds = crate::from_bytes("", &bytes, None, &options).unwrap().bounds;
        assert!(bounds.max.abs_diff_eq(DVec3::new(1.0, 0.0, 2.0) * metres, 1e-9), "{bounds:?}");
    }
}

#[test]
fn components_of_other_parts_share_their_mesh_and_compose_their_transforms() {
    let components = "<object id='1'><components>
        <component p:path='/3D/Objects/Leaf.model' objectid='1' transform='0 1 0 -1 0 0 0 0 1 0 0 0'/>
        <component p:path='/3D/Objects/Leaf.model' objectid='1'/></components></object>";
    let root = model(
        "centimeter",
        components,
        "<item objectid='1' transform='2 0 0 0 2 0 0 0 2 500 0 0'/>",
    )
    .replace("<model", "<model requiredextensions='p' xmlns:p='a/production/2015/06'");
    let relationships = "<Relationships><Relationship Type='a/thumbnail' Target='/a.png'/>
        <Relationship Type='a/3dmodel' Target='/root'/></Relationships>";
    let scene = scene_of(&archive(&[
        ("_rels/.rels", relationships.as_bytes()),
        ("root", root.as_bytes()),
        ("3D/Objects/leaf.model", triangle().as_bytes()),
    ]));
    let [origin, top] = [[5.0, 0.0, 0.0], [5.0, 4.0, 0.0]];
    assert_corners(&scene, &[[origin, [5.0, 0.0, -2.0], top], [origin, [7.0, 0.0, 0.0], top]]);
    assert_eq!(scene.primitives.len(), 1);
}

#[test]
fn each_kind_of_property_colors_its_triangles() {
    let scene = scene_of(&package(painted()));
    let [red, glass, colored, textured] = &Vec::from_iter(scene.instances())[..] else { panic!() };
    assert_eq!(red.material.base_color, Vec4::new(1.0, 0.0, 0.0, 1.0));
    assert_eq!((&*glass.material.name, glass.material.base_color.w), ("glass & ice", 0.2));
    assert_eq!(
        [red, glass, textured].map(|instance| instance.material.alpha),
        [AlphaMode::Opaque, AlphaMode::Blend, AlphaMode::Opaque]
    );
    let color = |triangle: usize, corner: usize| {
        colored.primitive.colors[colored.primitive.triangles[triangle][corner] as usize]
    };
    let [green, blue] = [Vec4::Y + Vec4::W, Vec4::Z + Vec4::W];
    assert_eq!(
        [color(0, 0), color(0, 1), color(1, 0), color(2, 1)],
        [green, Vec4::ONE, blue, green]
    );
    assert_eq!(textured.material.base_color_map.unwrap().sampler.wrap, [Wrap::Mirror, Wrap::Clamp]);
    assert_eq!(
        (textured.material.base_color, textured.primitive.uvs[0][0]),
        (Vec4::ONE, Vec2::new(0.5, 0.75))
    );
}

#[test]
fn what_is_left_out_is_warned_of() {
    for (from, to, warning) in [
        ("p1='1'", "p1='9'", "property does not exist"),
        ("A%20b", "gone", "\"3d/gone.png\" is left out: it is not in the archive"),
        ("#00FF00", "green", "left grey"),
        ("pids=\"2\"", "pids=\"1 2\"", "not blended"),
        ("</mesh>", "<b:beamlattice/></mesh>", "beam lattices"),
    ] {
        let scene = scene_with_warning(&package(painted().replace(from, to)), warning);
        assert_eq!(scene.triangle_count(), 6);
    }
}

#[test]
fn a_broken_model_is_refused_with_its_part_and_line() {
    for (from, to, cause) in [
        ("v3='2'", "v3='3'", "\"3d/3dmodel.model\": line 3: vertex index 3 is out of range"),
        ("z=\"2\"", "", "line 3: <vertex> has no `z`"),
        ("objectid='1'", "objectid='2'", "has no object 2"),
        ("objectid='1'", "objectid='1' p:path='/gone'", "\"gone\": it is not in the archive"),
        ("<item objectid='1'/>", "", "no items"),
        ("meter", "ell", "the unit \"ell\" is unknown"),
        ("</model>", "", "truncated"),
        ("</mesh>", "</mess>", "malformed"),
        ("<model", "<model requiredextensions='s' xmlns:s='a/securecontent/'", "securecontent"),
    ] {
        assert_refused(&package(triangle().replace(from, to)), cause);
    }
    assert_refused(&package(triangle())[..200], "ZIP archive is truncated");
    assert_refused(&archive(&[("a.obj", b"v")]), "a ZIP archive; unpack it");
}

/// A model of `levels` objects, each of which has the next as its components, `copies` times.
fn nested(levels: usize, copies: usize, last: &str) -> Vec<u8> {
    let level = |id| {
        let components = format!("<component objectid='{}'/>", id + 1).repeat(copies);
        format!("<object id='{id}'><components>{components}</components></object>")
    };
    let objects = String::from_iter((0..levels).map(level)) + last;
    package(model("meter", &objects, "<item objectid='0'/>"))
}

#[test]
fn deep_nesting_is_read_and_cycles_and_endless_instancing_are_refused() {
    assert_eq!(scene_of(&nested(20_000, 1, &object("id='20000'", &[""]))).triangle_count(), 1);
    let unknown = format!("{}{}<mesh>", "<a>".repeat(100_000), "</a>".repeat(100_000));
    scene_with_warning(&package(triangle().replace("<mesh>", &unknown)), "<a> are left out");
    assert_refused(&nested(90, 2, &object("id='90'", &[""])), "the nodes pass the limit");
    let back = "<object id='3'><components><component objectid='1'/></components></object>";
    assert_refused(&nested(3, 1, back), "\"object 1\" is a part of itself");
}

#[test]
fn an_entry_cannot_unpack_past_the_limit_or_past_its_declared_size() {
    for (size, cause) in [(2_000_000_000_u32, "over the limit of"), (9, "damaged")] {
        let mut bytes = package(triangle());
        let directory = bytes.windows(4).position(|tag| tag == b"PK\x01\x02").unwrap();
        bytes[directory + 24..][..4].copy_from_slice(&size.to_le_bytes());
        assert_refused(&bytes, cause);
    }
}

#[test]
fn missing_shares_and_corner_properties_have_the_specifications_defaults() {
    let colors = |old, new| {
        let scene = scene_of(&package(painted().replace(old, new)));
        Vec::from_iter(scene.primitives.iter().map(|primitive| primitive.colors.clone()))
    };
    assert_eq!(colors("0 0.5", "0 0"), colors("0 0.5", "1 1"));
    assert_eq!(colors(" p3='1'", ""), colors(" p2='1' p3='1'", ""));
}
