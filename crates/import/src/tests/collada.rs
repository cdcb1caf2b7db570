//! Tests of COLLADA.

use glam::{DVec3, Vec2, Vec3, Vec4};
use triptych_scene::{AlphaMode, Lens, Material, Wrap};

use super::{
    assert_corners, assert_refused, corners, import_with, png, scene_of, scene_with_warning,
};

const VERTEX: &str = "<input semantic='VERTEX' source='#v' offset='0'/>";
const INSTANCE: &str = "<instance_geometry url='#g'/>";
const TRIANGLE: [[f64; 3]; 3] = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

fn source(id: &str, stride: usize, numbers: &str) -> String {
    format!(
        "<source id='{id}'><float_array>{numbers}</float_array>\
         <technique_common><accessor stride='{stride}'/></technique_common></source>"
    )
}

/// A document whose mesh has `faces` on the unit square's corners, and on a triangle within it.
fn document(libraries: &str, faces: &str, nodes: &str) -> String {
    let points = source("p", 3, "0 0 0 1 0 0 0 1 0 1 1 0  0.25 0.25 0 0.75 0.25 0 0.25 0.75 0");
    format!(
        "<?xml version='1.0'?>\n<COLLADA>{libraries}\n<library_geometries><geometry id='g'><mesh>{points}\
         <vertices id='v'><input semantic='POSITION' source='#p'/></vertices>\n{faces}</mesh>\
         </geometry></library_geometries>\n<library_visual_scenes><visual_scene id='s'>{nodes}\
         </visual_scene></library_visual_scenes></COLLADA>"
    )
}

fn triangle(libraries: &str, in_node: &str) -> String {
    let faces = format!("<triangles material='m'>{VERTEX}<p>0 1 2</p></triangles>");
    document(libraries, &faces, &format!("<node id='top'>{in_node}</node>"))
}

fn effect(parameters: &str, shader: &str) -> String {
    format!(
        "<library_effects><effect id='e'><profile_COMMON>{parameters}<technique>{shader}</technique>\
         </profile_COMMON></effect></library_effects><library_materials><material id='m'>\
         <instance_effect url='#e'/></material></library_materials>"
    )
}

fn material(shader: &str) -> Material {
    scene_of(triangle(&effect("", shader), INSTANCE).as_bytes()).materials.remove(0)
}

/// A triangle whose second corner follows a joint, and whose third has no weights.
pub(super) fn skinned() -> String {
    let inverse_binds =
        source("b", 16, "1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1  1 0 0 -2 0 1 0 0 0 0 1 0 0 0 0 1");
    let weights = source("w", 1, "1 0.5");
    let skin = format!(
        "<library_controllers><controller id='c'><skin source='#g'>\
         <bind_shape_matrix>2 0 0 0 0 2 0 0 0 0 2 0 0 0 0 1</bind_shape_matrix>\
         <source id='j'><Name_array>hip knee</Name_array></source>{inverse_binds}{weights}\
         <joints><input semantic='JOINT' source='#j'/><input semantic='INV_BIND_MATRIX' source='#b'/></joints>\
         <vertex_weights><input semantic='JOINT' source='#j' offset='0'/>\
         <input semantic='WEIGHT' source='#w' offset='1'/><vcount>2 1 0</vcount><v>0 1 -1 1 1 0</v>\
         </vertex_weights></skin></controller></library_controllers>"
    );
    let nodes = "<node sid='knee'/><node id='root' sid='hip'><translate>0 0 4</translate>\
                 <node sid='knee'><translate>2 3 0</translate></node></node>\
                 <instance_controller url='#c'><skeleton>#root</skeleton></instance_controller>";
    triangle(&skin, nodes)
}

/// A quad with normals and two UV sets, whose texture is `image`.
pub(super) fn textured(image: &str) -> String {
    let parameters = "<newparam sid='surface'><surface><init_from>i</init_from></surface></newparam>\
        <newparam sid='sampler'><sampler2D><source>surface</source><wrap_t>CLAMP</wrap_t></sampler2D></newparam>";
    let shader = "<phong><diffuse><texture texture='sampler' texcoord='uv'><extra><technique>\
        <repeatV>3</repeatV></technique></extra></texture></diffuse>\
        <transparent><texture texture='i'/></transparent></phong>";
    let libraries = format!(
        "<library_images><image id='i'>{image}</image></library_images>{}",
        effect(parameters, shader)
    );
    let faces = format!(
        "{}{}{}<polylist material='slot'>{VERTEX}<input semantic='NORMAL' source='#n' offset='1'/>\
         <input semantic='TEXCOORD' source='#t0' offset='1' set='0'/>\
         <input semantic='TEXCOORD' source='#t1' offset='1' set='1'/>\
         <vcount>4</vcount><p>0 0 1 0 3 0 2 0</p></polylist>",
        source("n", 3, "0 0 2"),
        source("t0", 2, "0 0"),
        source("t1", 3, "0.5 0.25 0"),
    );
    let node = "<node><rotate>0 1 0 30</rotate><instance_geometry url='#g'><bind_material><technique_common>\
        <instance_material symbol='slot' target='#m'><bind_vertex_input semantic='uv' input_set='1'/>\
        </instance_material></technique_common></bind_material></instance_geometry></node>";
    document(&libraries, &faces, node)
}

pub(super) fn embedded_png() -> String {
    let digits = String::from_iter(png([9, 9, 9, 99]).iter().map(|byte| format!("{byte:02X}")));
    format!("<init_from><hex>{digits}</hex></init_from>")
}

#[test]
fn a_model_stands_upright_in_metres() {
    for (axis, x, y) in [
        ("X_UP", [0.0, 0.5, 0.0], [-0.5, 0.0, 0.0]),
        ("Y_UP", [0.5, 0.0, 0.0], [0.0, 0.5, 0.0]),
        ("Z_UP", [0.5, 0.0, 0.0], [0.0, 0.0, -0.5]),
    ] {
        let asset = format!("<asset><unit meter='0,5'/><up_axis>{axis}</up_axis></asset>");
        let text = format!("\u{feff}{}", triangle(&asset, INSTANCE));
        let utf16 = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        assert_corners(&scene_of(&utf16), &[[[0.0; 3], x, y]]);
    }
}

#[test]
fn transform_elements_apply_from_the_last_to_the_first() {
    for (transforms, expected) in [
        (
            "<translate>5 0 0</translate><rotate>0 0 2 90</rotate><scale>1 3 1</scale>",
            [2.0, 0.0, 0.0],
        ),
        ("<matrix>1 2 0 3 0 1 0 4 0 0 1 5 0 0 0 1</matrix>", [5.0, 5.0, 5.0]),
        ("<lookat>1 0 0  1 5 0  0 0 1</lookat>", [1.0, 0.0, 1.0]),
        ("<skew>45 0 1 0 1 0 0</skew>", [1.0, 1.0, 0.0]),
    ] {
        let scene = scene_of(triangle("", &format!("{transforms}{INSTANCE}")).as_bytes());
        let found = corners(&scene)[0][2];
        assert!(found.abs_diff_eq(expected.into(), 1e-9), "{transforms}: {found}");
    }
}

#[test]
fn each_kind_of_face_covers_its_area_from_the_front() {
    for (kind, lists, area) in [
        ("triangles", "<p>0 1 2 <!-- and -->2 1 3</p>", 1.0),
        ("polylist", "<vcount>4 3</vcount><p>0 1 3 2 4 5 6</p>", 1.125),
        ("polygons", "<p>0 1 3 2</p><p>4 5 6</p>", 1.125),
        ("polygons", "<ph><p>0 1 3 2</p><h>4 5 6</h></ph>", 0.875),
        ("tristrips", "<p>0 1 2 3</p><p>4 5 6</p>", 1.125),
        ("trifans", "<p>0 1 3 2</p>", 1.0),
    ] {
        let faces = format!("<{kind}>{VERTEX}{lists}</{kind}>");
        let scene = scene_of(document("", &faces, &format!("<node>{INSTANCE}</node>")).as_bytes());
        let areas =
            Vec::from_iter(corners(&scene).iter().map(|[a, b, c]| (b - a).cross(c - a).z / 2.0));
        assert!(areas.iter().all(|&area| area > 0.0), "{lists}: {areas:?}");
        assert_eq!(areas.iter().sum::<f64>(), area, "{lists}");
    }
}

#[test]
fn an_accessor_skips_its_offset_and_its_unnamed_parameters() {
    let colors = "<source id='c'><float_array>9 255 9 0 0</float_array><technique_common><accessor offset='1' stride='4'>\
        <param name='R'/><param/><param name='G'/><param name='B'/></accessor></technique_common></source>";
    let faces = format!(
        "{colors}<triangles>{VERTEX}<input semantic='COLOR' source='#c' offset='1'/><p>0 0 1 0 2 0</p></triangles>"
    );
    let scene = scene_of(document("", &faces, &format!("<node>{INSTANCE}</node>")).as_bytes());
    assert_eq!(
        (scene.primitives[0].colors[2], scene.materials[0].base_color),
        (Vec4::X + Vec4::W, Vec4::ONE)
    );
}

#[test]
fn instanced_nodes_share_their_mesh() {
    let library = format!("<library_nodes><node id='a b'>{INSTANCE}</node></library_nodes>");
    let nodes = "<instance_node url='#a%20b'/><node><translate>0 0 1</translate><instance_node url='#a b'/></node>";
    let scene = scene_of(triangle(&library, nodes).as_bytes());
    assert_corners(&scene, &[TRIANGLE, TRIANGLE.map(|[x, y, _]| [x, y, 1.0])]);
    assert_eq!((scene.primitives.len(), &*scene.placements[1].name), (1, "a b"));
}

#[test]
fn shaders_become_metallic_roughness() {
    let phong = material(
        "<blinn><emission><color>0 2 0 1</color></emission><diffuse><color>1 0.5 0 1</color></diffuse>\
         <specular><color>1 1 1 1</color></specular><shininess><float>30</float></shininess></blinn>",
    );
    assert_eq!((phong.base_color, phong.emissive), (Vec4::new(1.0, 0.5, 0.0, 1.0), Vec3::Y * 2.0));
    assert_eq!(
        (phong.metallic, phong.roughness, material("<lambert/>").roughness),
        (0.0, 0.5, 1.0)
    );
    let constant = material("<constant><emission><color>0 0 1</color></emission></constant>");
    assert_eq!((constant.unlit, constant.base_color), (true, Vec4::Z + Vec4::W));
    for (mode, color, factor, opacity) in [
        ("A_ONE", "0 0 0 0.5", 0.5, 0.25),
        ("A_ZERO", "0 0 0 0.5", 0.5, 0.75),
        ("RGB_ZERO", "1 1 1 0", 0.25, 0.75),
        ("RGB_ONE", "1 1 1 0", 0.25, 0.25),
        ("A_ONE", "1 1 1 1", 0.0, 1.0),
    ] {
        let found = material(&format!(
            "<lambert><transparent opaque='{mode}'><color>{color}</color></transparent>\
             <transparency><float>{factor}</float></transparency></lambert>"
        ));
        assert!((found.base_color.w - opacity).abs() < 1e-6, "{mode}: {}", found.base_color);
        assert_eq!(found.alpha == AlphaMode::Blend, opacity < 1.0);
    }
}

#[test]
fn a_texture_is_a_file_or_embedded_and_uses_the_uv_set_that_is_bound() {
    for image in [
        "<init_from>./a%20&amp;.png</init_from>",
        "<init_from><ref>a &.png</ref></init_from>",
        &embedded_png(),
    ] {
        let (scene, warnings) =
            import_with(textured(image).as_bytes(), &[("a &.png", &png([9, 9, 9, 99]))]).unwrap();
        let (material, quad) = (&scene.materials[0], &scene.primitives[0]);
        let map = material.base_color_map.unwrap_or_else(|| panic!("{warnings:?}"));
        assert_eq!((material.base_color, material.alpha), (Vec4::ONE, AlphaMode::Blend));
        assert_eq!((map.sampler.wrap, quad.normals[0]), ([Wrap::Repeat, Wrap::Clamp], Vec3::Z));
        assert_eq!(map.transform.transform_point2(quad.uvs[0][0]), Vec2::new(0.5, 0.25));
    }
}

#[test]
fn vertex_colors_show_only_where_the_texture_is_missing() {
    let colored = |image: &str| textured(image).replace("NORMAL", "COLOR");
    assert!(scene_of(colored(&embedded_png()).as_bytes()).primitives[0].colors.is_empty());
    let scene = scene_with_warning(colored("<init_from>a</init_from>").as_bytes(), "left out");
    assert_eq!(scene.primitives[0].colors.len(), 4);
}

#[test]
fn images_are_listed_as_references() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.dae"), textured("<init_from>b.png</init_from>")).unwrap();
    assert_eq!(crate::references(&folder.path().join("a.dae")), [folder.path().join("b.png")]);
}

#[test]
fn a_skin_follows_the_joints_of_its_own_skeleton() {
    let scene = scene_of(skinned().as_bytes());
    assert_corners(&scene, &[[[0.0, 0.0, 2.0], [2.0, 3.0, 4.0], [0.0, 2.0, 0.0]]]);
    let scene = scene_with_warning(skinned().replace("hip knee", "a b").as_bytes(), "bind pose");
    assert_corners(&scene, &[TRIANGLE.map(|corner| corner.map(|value| 2.0 * value))]);
}

#[test]
fn a_camera_gets_its_vertical_field_of_view() {
    let cameras = "<library_cameras><camera id='c'><optics><technique_common><perspective><xfov>90</xfov>\
        <aspect_ratio>2</aspect_ratio></perspective></technique_common></optics></camera></library_cameras>";
    let node = format!("<rotate>0 1 0 90</rotate><instance_camera url='#c'/>{INSTANCE}");
    let camera = &scene_of(triangle(cameras, &node).as_bytes()).cameras[0];
    assert!(camera.forward.abs_diff_eq(DVec3::NEG_X, 1e-12));
    assert!(
        matches!(camera.lens, Lens::Perspective { fov } if ((fov / 2.0).tan() - 0.5).abs() < 1e-12)
    );
}

#[test]
fn what_is_left_out_is_warned_of() {
    for (from, to, warning) in [
        ("</node>", "<instance_light url='#l'/></node>", "lights"),
        ("</node>", "<instance_node url='b.dae#n'/></node>", "other documents"),
        ("</COLLADA>", "<animation><channel/></animation></COLLADA>", "animations"),
        ("target='#m'", "target='#gone'", "left plain"),
        ("source='#n'", "source='#gone'", "no <source> \"#gone\""),
        ("3 0 2 0", "3 0 2 -1", "indices out of range"),
        ("<init_from>i<", "<init_from>gone<", "image is not in the file"),
    ] {
        let scene =
            scene_with_warning(textured(&embedded_png()).replace(from, to).as_bytes(), warning);
        assert_eq!(scene.triangle_count(), 2);
    }
}

#[test]
fn a_broken_document_is_refused_with_its_line() {
    for (from, to, cause) in [
        ("0 1 2<", "0 1 7<", "line 4, <triangles>: vertex index 7 is out of range"),
        ("0 1 2<", "0 1<", "end within a triangle"),
        ("0.75 0<", "x 0<", "line 3, <float_array>: \"x\" is not a number"),
        ("url='#g'", "url='#h'", "line 5, <instance_geometry>: the file has no <geometry> \"#h\""),
        ("</COLLADA>", "", "the XML is truncated"),
        ("</node>", "<instance_node url='#top'/></node>", "\"top\" is a part of itself"),
    ] {
        assert_refused(triangle("", INSTANCE).replace(from, to).as_bytes(), cause);
    }
    assert_refused(skinned().replace("-1 1 1 0", "-1 1 2 0").as_bytes(), "names joint 2");
}

#[test]
fn deep_nesting_is_read_and_nothing_expands_without_end() {
    let nodes = format!(
        "{}{INSTANCE}{}",
        "<node><translate>0 0 1</translate>".repeat(20_000),
        "</node>".repeat(20_000)
    );
    assert_eq!(scene_of(triangle("", &nodes).as_bytes()).bounds.min.z, 20_000.0);

    let fork = |n| {
        format!("<node id='{n}'>{}</node>", format!("<instance_node url='#{}'/>", n + 1).repeat(2))
    };
    let library = format!(
        "<library_nodes>{}<node id='90'/></library_nodes>",
        String::from_iter((0..90).map(fork))
    );
    assert_refused(triangle(&library, "<instance_node url='#0'/>").as_bytes(), "pass the limit");

    let entity = |n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n + 1).repeat(9));
    let doctype = format!(
        "<!DOCTYPE COLLADA [{}<!ENTITY e30 'a'>]><COLLADA>",
        String::from_iter((0..30).map(entity))
    );
    let text =
        triangle("", INSTANCE).replace("<COLLADA>", &doctype).replace("id='top'", "id='&e0;'");
    assert_eq!(scene_of(text.as_bytes()).placements[0].name, "&e0;");
}
