//! Tests of FBX, on files in its text form.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use glam::{DVec3, Vec2, Vec3, Vec4};
use triptych_scene::AlphaMode;
use triptych_scene::rig::Clip;

use super::{
    assert_corners, assert_refused, corners, import_with, png, posed, scene_of, scene_with_warning,
};

const TRIANGLE: [[f64; 3]; 3] = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
/// FBX's unit of time.
const TICKS_PER_SECOND: u64 = 46_186_158_000;

fn properties(list: &[(&str, &str)]) -> String {
    let line = |(name, value): &(&str, &str)| format!("P: \"{name}\", \"\", \"\", \"A\",{value}\n");
    format!("Properties70: {{\n{}}}\n", String::from_iter(list.iter().map(line)))
}

fn array(name: &str, values: &str) -> String {
    format!("{name}: *{} {{\na: {values}\n}}\n", values.split(',').count())
}

fn object(class: &str, id: u32, kind: &str, content: &str) -> String {
    format!("{class}: {id}, \"{class}::n{id}\", \"{kind}\" {{\n{content}}}\n")
}

/// A file in metres whose node 2, with the properties `node`, holds a triangle. Each connection is
/// from a child to a parent, and to a property if one is named.
fn file(node: &[(&str, &str)], objects: &str, connections: &[(u32, u32, &str)]) -> String {
    let uvs = format!(
        "LayerElementUV: 0 {{\nMappingInformationType: \"AllSame\"\nReferenceInformationType: \"Direct\"\n{}}}\n",
        array("UV", "0.5,0.25")
    );
    let mesh =
        array("Vertices", "0,0,0,1,0,0,0,1,0") + &array("PolygonVertexIndex", "0,1,-3") + &uvs;
    let connection = |&(child, parent, property): &(u32, u32, &str)| match property {
        "" => format!("C: \"OO\",{child},{parent}\n"),
        _ => format!("C: \"OP\",{child},{parent}, \"{property}\"\n"),
    };
    format!(
        "; FBX 7.4.0 project file\nFBXHeaderExtension: {{\nFBXVersion: 7400\n}}\nGlobalSettings: {{\n{}}}\n\
         Objects: {{\n{}{}{objects}}}\nConnections: {{\n{}}}\n",
        properties(&[
            ("UpAxis", "1"),
            ("FrontAxis", "2"),
            ("FrontAxisSign", "1"),
            ("CoordAxis", "0"),
            ("UnitScaleFactor", "100")
        ]),
        object("Geometry", 1, "Mesh", &mesh),
        object("Model", 2, "Mesh", &properties(node)),
        String::from_iter([(1, 2, ""), (2, 0, "")].iter().chain(connections).map(connection)),
    )
}

/// A file whose material has a diffuse texture, with `video` as the content of its image.
pub(super) fn textured(video: &str) -> String {
    let material = properties(&[
        ("DiffuseColor", "1,0.5,0"),
        ("EmissiveColor", "0,1,0"),
        ("EmissiveFactor", "2"),
        ("SpecularColor", "1,1,1"),
        ("Shininess", "30"),
    ]);
    let name = "RelativeFilename: \"maps\\a.png\"\n";
    let objects = object("Material", 3, "", &format!("ShadingModel: \"phong\"\n{material}"))
        + &object("Texture", 4, "", &(properties(&[("Scaling", "1,3,1")]) + name))
        + &object("Video", 5, "Clip", &format!("{name}{video}"));
    file(&[], &objects, &[(3, 2, ""), (4, 3, "DiffuseColor"), (5, 4, "")])
}

pub(super) fn embedded_png() -> String {
    format!("Content: ,\n\"{}\"\n", STANDARD.encode(png([9, 9, 9, 99])))
}

/// From its second to its third second, a bone takes the triangle's second corner from 3 to 5 along
/// Y, and a blend shape takes the third from 0 to 1 along Z.
pub(super) fn animated() -> String {
    let inverse_bind = array("Transform", "1,0,0,0,0,1,0,0,0,0,1,0,-1,0,0,1");
    let bind = array("TransformLink", "1,0,0,0,0,1,0,0,0,0,1,0,1,0,0,1");
    let cluster = array("Indexes", "1") + &array("Weights", "1") + &inverse_bind + &bind;
    let [start, end] = [2, 3].map(|seconds| (seconds * TICKS_PER_SECOND).to_string());
    let curve = |id, values| {
        let linear = array("KeyAttrFlags", "4")
            + &array("KeyAttrDataFloat", "0,0,0,0")
            + &array("KeyAttrRefCount", "2");
        object(
            "AnimationCurve",
            id,
            "",
            &(array("KeyTime", &format!("{start},{end}"))
                + &array("KeyValueFloat", values)
                + &linear),
        )
    };
    let objects = [
        object("Model", 3, "LimbNode", &properties(&[("Lcl Translation", "1,2,0")])),
        object("Deformer", 4, "Skin", ""),
        object("Deformer", 5, "Cluster", &cluster),
        object("Deformer", 6, "BlendShape", ""),
        object(
            "Deformer",
            7,
            "BlendShapeChannel",
            &(properties(&[("DeformPercent", "25")]) + &array("FullWeights", "100")),
        ),
        object("Geometry", 8, "Shape", &(array("Indexes", "2") + &array("Vertices", "0,0,1"))),
        object(
            "AnimationStack",
            9,
            "",
            &properties(&[("LocalStart", &start), ("LocalStop", &end)]),
        ),
        object("AnimationLayer", 10, "", ""),
        object(
            "AnimationCurveNode",
            11,
            "",
            &properties(&[("d|X", "1"), ("d|Y", "2"), ("d|Z", "0")]),
        ),
        curve(12, "3,5"),
        object("AnimationCurveNode", 13, "", &properties(&[("d|DeformPercent", "0")])),
        curve(14, "0,100"),
    ];
    let owners =
        [(3, 0), (4, 1), (5, 4), (3, 5), (6, 1), (7, 6), (8, 7), (10, 9), (11, 10), (13, 10)];
    let curves = [
        (11, 3, "Lcl Translation"),
        (12, 11, "d|Y"),
        (13, 7, "DeformPercent"),
        (14, 13, "d|DeformPercent"),
    ];
    let connections =
        Vec::from_iter(owners.map(|(child, parent)| (child, parent, "")).into_iter().chain(curves));
    file(&[], &objects.concat(), &connections)
}

#[test]
fn a_model_stands_upright_in_metres_unless_its_own_axes_are_asked_for() {
    let mut text = file(&[], "", &[]);
    assert_corners(&scene_of(text.as_bytes()), &[TRIANGLE]);
    for (name, from, to) in [
        ("UpAxis", 1, 2),
        ("FrontAxis", 2, 1),
        ("FrontAxisSign", 1, -1),
        ("UnitScaleFactor", 100, 50),
    ] {
        let line = |value| format!("\"{name}\", \"\", \"\", \"A\",{value}");
        text = text.replace(&line(from), &line(to));
    }
    assert_corners(&scene_of(text.as_bytes()), &[[[0.0; 3], [0.5, 0.0, 0.0], [0.0, 0.0, -0.5]]]);
    let options = crate::LoadOptions { z_up: true, ..Default::default() };
    let scene = crate::from_bytes("", text.as_bytes(), None, &options).unwrap();
    assert_corners(&scene, &[[[0.0; 3], [0.5, 0.0, 0.0], [0.0, 0.5, 0.0]]]);
}

#[test]
fn each_line_ending_is_read() {
    for ending in ["\r\n", "\r"] {
        assert_corners(&scene_of(file(&[], "", &[]).replace('\n', ending).as_bytes()), &[TRIANGLE]);
    }
}

#[test]
fn a_node_turns_about_its_pivot_and_keeps_its_geometric_transform_from_its_children() {
    let node =
        [("RotationPivot", "1,0,0"), ("Lcl Rotation", "0,0,90"), ("GeometricTranslation", "0,0,7")];
    let scene = scene_of(
        file(&node, &object("Model", 3, "Mesh", ""), &[(3, 2, ""), (1, 3, "")]).as_bytes(),
    );
    let turned = |z| [[1.0, -1.0, z], [1.0, 0.0, z], [0.0, -1.0, z]];
    assert_corners(&scene, &[turned(7.0), turned(0.0)]);
    assert_eq!((scene.primitives.len(), &*scene.placements[1].name), (1, "n3"));
}

#[test]
fn a_child_may_leave_out_its_parents_scale() {
    let child = object(
        "Model",
        3,
        "Mesh",
        &properties(&[("InheritType", "2"), ("Lcl Translation", "0,0,1")]),
    );
    let scene =
        scene_of(file(&[("Lcl Scaling", "2,2,2")], &child, &[(3, 2, ""), (1, 3, "")]).as_bytes());
    let mut tips = Vec::from_iter(
        scene
            .placements
            .iter()
            .zip(corners(&scene))
            .map(|(placement, triangle)| (&*placement.name, triangle[1])),
    );
    tips.sort_by_key(|&(name, _)| name);
    assert_eq!(tips, [("n2", DVec3::X * 2.0), ("n3", DVec3::new(1.0, 0.0, 2.0))]);
}

#[test]
fn a_texture_is_embedded_or_a_file_and_without_it_the_color_shows() {
    let beside =
        import_with(textured("").as_bytes(), &[("maps/a.png", &png([9, 9, 9, 99]))]).unwrap().0;
    for scene in [beside, scene_of(textured(&embedded_png()).as_bytes())] {
        let material = &scene.materials[0];
        assert_eq!((material.base_color, material.alpha), (Vec4::ONE, AlphaMode::Blend));
        assert_eq!((material.emissive, material.roughness), (Vec3::Y * 2.0, 0.5));
        let uv = material
            .base_color_map
            .unwrap()
            .transform
            .transform_point2(scene.primitives[0].uvs[0][0]);
        assert_eq!(uv, Vec2::new(0.5, 0.25));
    }
    let material = &scene_with_warning(textured("").as_bytes(), "a.png\" is left out").materials[0];
    assert_eq!(
        (material.base_color, material.alpha),
        (Vec4::new(1.0, 0.5, 0.0, 1.0), AlphaMode::Opaque)
    );
}

#[test]
fn transparency_is_the_product_of_its_color_and_its_factor() {
    for (color, factor, opacity) in
        [("0,0,0", "1", 1.0), ("0.5,0.5,0.5", "0.5", 0.75), ("1,1,1", "1", 1.0)]
    {
        let material = object(
            "Material",
            3,
            "",
            &properties(&[("TransparentColor", color), ("TransparencyFactor", factor)]),
        );
        let scene = scene_of(file(&[], &material, &[(3, 2, "")]).as_bytes());
        assert_eq!(scene.materials[0].base_color.w, opacity, "{color}");
    }
}

#[test]
fn textures_are_listed_as_references() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.fbx"), textured("")).unwrap();
    assert_eq!(crate::references(&folder.path().join("a.fbx")), [folder.path().join("maps/a.png")]);
}

#[test]
fn skins_and_blend_shapes_are_posed_at_rest_and_from_the_start_of_their_stack() {
    let scene = scene_of(animated().as_bytes());
    assert_corners(&scene, &[[[0.0; 3], [1.0, 2.0, 0.0], [0.0, 1.0, 0.25]]]);
    assert_eq!((&*scene.animations()[0].name, scene.duration(Clip::One(0))), ("n9", 1.0));
    assert_corners(&posed(scene, 0.5), &[[[0.0; 3], [1.0, 4.0, 0.0], [0.0, 1.0, 0.5]]]);
}

#[test]
fn a_camera_looks_down_its_nodes_x_axis() {
    let objects = object("Model", 3, "Camera", "")
        + &object(
            "NodeAttribute",
            4,
            "Camera",
            &properties(&[
                ("FocalLength", "35"),
                ("FilmHeight", "1"),
                ("FilmWidth", "1"),
                ("ApertureMode", "3"),
            ]),
        );
    let camera = &scene_of(file(&[], &objects, &[(3, 0, ""), (4, 3, "")]).as_bytes()).cameras[0];
    assert!(
        camera.forward.abs_diff_eq(DVec3::X, 1e-9) && camera.up.abs_diff_eq(DVec3::Y, 1e-9),
        "{camera:?}"
    );
}

#[test]
fn what_is_left_out_is_warned_of() {
    let hidden = object("Model", 3, "Mesh", &properties(&[("Visibility", "0")]));
    let light = object("Model", 3, "Light", "") + &object("NodeAttribute", 4, "Light", "");
    for (objects, attribute, warning) in [(hidden, 1, "hidden meshes"), (light, 4, "lights")] {
        let text = file(&[], &objects, &[(3, 0, ""), (attribute, 3, "")]);
        assert_corners(&scene_with_warning(text.as_bytes(), warning), &[TRIANGLE]);
    }
    let with_edge = file(&[], "", &[]).replace("*3 {\na: 0,1,-3", "*5 {\na: 0,1,-3,0,-2");
    assert_eq!(
        super::import(with_edge.as_bytes()).unwrap().0.count(triptych_scene::Topology::Lines),
        1
    );
}

#[test]
fn a_broken_file_is_refused() {
    let text = file(&[], "", &[]);
    assert_refused(text.replace("0,1,-3", "0,1,-4").as_bytes(), "a bad index");
    assert_refused(&text.as_bytes()[..text.len() - 3], "truncated");
    assert_refused(b"Kaydara FBX Binary  \0\x1a\0\xe8\x1c\0\0\x99", "truncated");
    assert_refused(b"Kaydara FBX Binary   \x1a \xe8\x1c  ", "zero bytes have become spaces");
    let cycle = file(&[], &object("Model", 3, "Null", ""), &[(3, 2, ""), (2, 3, "")]);
    assert_refused(cycle.replace("C: \"OO\",2,0\n", "").as_bytes(), "a cycle");
}

#[test]
fn a_very_deep_tree_is_walked() {
    let link = |id| object("Model", id, "Null", &properties(&[("Lcl Translation", "0,0,1")]));
    let connections = Vec::from_iter((2..5002).map(|id| (id, id + 1, "")));
    let text = file(&[], &String::from_iter((3..5003).map(link)), &connections)
        .replace("C: \"OO\",2,0", "C: \"OO\",5002,0");
    assert_eq!(scene_of(text.as_bytes()).bounds.min.z, 5000.0);
}

/// A binary file whose mesh has one array: `count` zeros, compressed.
pub(super) fn binary(count: u32) -> Vec<u8> {
    let mut packed = Vec::new();
    let zeros = std::io::Read::take(std::io::repeat(0), 8 * u64::from(count.min(9)));
    std::io::copy(&mut flate2::read::ZlibEncoder::new(zeros, Default::default()), &mut packed)
        .unwrap();
    let array =
        [&b"d"[..], &[count, 1, packed.len() as u32].map(u32::to_le_bytes).concat(), &packed]
            .concat();
    let geometry =
        [&b"L\x01\0\0\0\0\0\0\0"[..], b"S\x0b\0\0\0a\0\x01Geometry", b"S\x04\0\0\0Mesh"].concat();
    let mut bytes = b"Kaydara FBX Binary  \0\x1a\0\xe8\x1c\0\0".to_vec();
    // Each record is the only child of the one before, so all end together.
    let records = [("Objects", 0, &[][..]), ("Geometry", 3, &geometry), ("Vertices", 1, &array)];
    let end = bytes.len()
        + records.iter().map(|(name, _, values)| 13 + name.len() + values.len()).sum::<usize>();
    for (name, value_count, values) in records {
        bytes.extend([end as u32, value_count, values.len() as u32].map(u32::to_le_bytes).concat());
        bytes.extend([&[name.len() as u8], name.as_bytes(), values].concat());
    }
    [bytes, vec![0; 176]].concat()
}

#[test]
fn an_array_cannot_unpack_past_the_limit() {
    assert_refused(&binary(9), "no triangles");
    assert_refused(&binary(300_000_000), "the limit for its size");
}

#[test]
fn a_pbr_material_has_its_roughness_or_the_inverse_of_its_glossiness() {
    for (is_glossiness, roughness) in [("0", 0.25), ("1", 0.75)] {
        // The class is 3ds Max's Physical Material.
        let material = properties(&[
            ("3dsMax|ClassIDa", "1030429932"),
            ("3dsMax|ClassIDb", "-559038463"),
            ("3dsMax|Parameters|roughness", "0.25"),
            ("3dsMax|Parameters|roughness_inv", is_glossiness),
        ]);
        let text = file(&[], &object("Material", 3, "", &material), &[(3, 2, "")]);
        assert_eq!(scene_of(text.as_bytes()).materials[0].roughness, roughness);
    }
}
