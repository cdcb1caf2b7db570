//! Tests of the PLY importer.

use glam::{DVec3, Vec3, vec2, vec4};
use image::{ImageFormat, Rgb, RgbImage};

use super::{assert_refused, corners, encode_image, import_with, scene_of};

const POINTS: &str = "element vertex 4\nproperty float x\nproperty float y\nproperty float z\n";
const FACES: &str = "element face 1\nproperty list uchar int vertex_indices\n";
const SQUARE: &str = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n";

fn text(header: &str, data: &str) -> Vec<u8> {
    format!("ply\nformat ascii 1.0\n{header}end_header\n{data}").into_bytes()
}

/// A binary PLY of a red square far from the origin, among properties and elements to be ignored.
pub(super) fn binary(big_endian: bool, ending: &str) -> Vec<u8> {
    let order = if big_endian { "big" } else { "little" };
    let header = format!(
        "ply\nformat binary_{order}_endian 1.0\nelement note 1\nproperty list uint8 short n\n\
         element vertex 4\nproperty double y\nproperty double x\nproperty int16 z\n\
         property ushort red\nproperty ushort green\nproperty ushort blue\n\
         element face 1\nproperty float quality\nproperty list int uint vertex_index\nend_header\n"
    );
    let mut bytes = header.replace('\n', ending).into_bytes();
    bytes.extend([10].iter().chain(&[0; 20]));
    let mut push = |little: &[u8]| match big_endian {
        true => bytes.extend(little.iter().rev()),
        false => bytes.extend(little),
    };
    for [x, y] in [[0.0, 0.0], [0.01, 0.0], [0.01, 0.01], [0.0, 0.01_f64]] {
        [y, x + 6e6].iter().for_each(|value| push(&value.to_le_bytes()));
        [-2_i16, -1, 0, 0].iter().for_each(|value| push(&value.to_le_bytes()));
    }
    [0, 4, 0, 1, 2, 3_u32].iter().for_each(|value| push(&value.to_le_bytes()));
    bytes
}

#[test]
fn binary_files_are_read_in_either_order_under_any_line_ending() {
    for (big_endian, ending) in [(false, "\n"), (true, "\r\n"), (false, "\r")] {
        let scene = scene_of(&binary(big_endian, ending));
        assert!(corners(&scene)[1][1].abs_diff_eq(DVec3::new(6e6 + 0.01, 0.01, -2.0), 1e-8));
        assert_eq!(scene.primitives[0].colors, [vec4(1.0, 0.0, 0.0, 1.0); 4]);
    }
}

#[test]
fn polygons_strips_and_faces_that_come_first_agree() {
    let expected =
        corners(&scene_of(&text(&format!("{POINTS}{FACES}"), &format!("{SQUARE}4 0 1 2 3"))));
    assert_eq!(expected.len(), 2);
    let first =
        text(&format!("By caf\u{e9}\n{FACES}{POINTS}"), &format!("4\t0 1 2 3 \r\n\n{SQUARE}"));
    assert_eq!(corners(&scene_of(&[b"\xef\xbb\xbf", &first[..]].concat())), expected);
    let header = format!("{POINTS}element tristrips 1\nproperty list int int vertex_indices\n");
    let strips = scene_of(&text(&header, &format!("{SQUARE}8 0 1 3 2 -1 0 1 2\n")));
    assert_eq!(strips.primitives[0].triangles, [[0, 1, 2], [1, 3, 2], [0, 1, 3]]);
}

#[test]
fn normals_uvs_and_colours_are_read_under_their_several_names() {
    for (names, values) in [
        (
            "float nx,float ny,float nz,float s,float t,uchar red,uchar green,uchar blue",
            "255 188 0",
        ),
        ("float nx,float ny,float nz,float u,float v,float r,float g,float b", "1 0.737 0"),
        (
            "float nx,float ny,float nz,float u,float v,float Red,float Green,float Blue",
            "255 188 0",
        ),
    ] {
        let more: String =
            names.split(',').map(|property| format!("property {property}\n")).collect();
        let points = SQUARE.replace('\n', &format!(" 0 3 0 0.5 0.25 {values}\n"));
        let scene = scene_of(&text(&format!("{POINTS}{more}{FACES}"), &format!("{points}3 0 1 2")));
        let primitive = &scene.primitives[0];
        assert_eq!((primitive.normals[0], primitive.uvs[0][0]), (Vec3::Y, vec2(0.5, 0.75)));
        assert!(primitive.colors[0].abs_diff_eq(vec4(1.0, 0.503, 0.0, 1.0), 1e-3), "{names}");
    }
}

#[test]
fn faces_may_have_colours_uvs_and_textures_of_their_own() {
    let header = format!(
        "comment TextureFile gone.png\ncomment TextureFile my wall.png\n{POINTS}element face 2\n\
         property list uchar int vertex_indices\nproperty list uchar float texcoord\n\
         property int texnumber\nproperty uchar red\nproperty uchar green\nproperty uchar blue\n"
    );
    let faces = "3 0 1 2 6 0 0 1 0 1 1 0 0 255 0\n3 0 2 3 6 0.5 1 0 0 0 0 1 255 0 0\n";
    let wall = encode_image(RgbImage::from_pixel(1, 1, Rgb([7; 3])).into(), ImageFormat::Png);
    let (scene, warnings) =
        import_with(&text(&header, &format!("{SQUARE}{faces}")), &[("my wall.png", &wall)])
            .unwrap();
    assert!(matches!(&warnings[..], [only] if only.contains("gone.png")));
    let [bare, textured] = &scene.primitives[..] else { panic!() };
    assert_eq!(bare.colors, [vec4(0.0, 1.0, 0.0, 1.0); 3]);
    assert_eq!((textured.uvs[0][0], textured.colors.len()), (vec2(0.5, 0.0), 0));
    assert!(scene.materials[textured.material.0].base_color_map.is_some());
}

#[test]
fn a_fault_is_placed_by_its_record() {
    let both = format!("{POINTS}{FACES}");
    let refused = |header: &str, rest, cause| {
        assert_refused(&text(header, &format!("{SQUARE}{rest}")), cause)
    };
    refused(&both, "3 0 1 4\n", "line 14: face 0 of 1: index 4 is out of range: there are 4");
    refused(&both, "3 0 1 -1\n", "index -1 is out of range");
    refused(&both, "4000000000 0 1 2\n", "line 14: face 0 of 1: a number is missing");
    refused(&both, "", "face 0 of 1: the file is truncated");
    refused(&both.replace("x 4", "x 4000000000"), "", "count of 4000000000 for element \"vertex\"");
    refused(&both.replace("float z", "real z"), "", "line 6: \"real\" is not a type");
    refused(&both.replace("float z", "float w"), "", "no x, y and z");
}

#[test]
fn a_binary_file_cut_anywhere_is_called_truncated() {
    let bytes = binary(true, "\n");
    for length in 1..bytes.len() {
        assert_refused(&bytes[..length], "truncated");
    }
}

#[test]
fn colours_may_be_lists_on_vertices_on_faces_or_on_corners() {
    let [red, blue] = [vec4(1.0, 0.0, 0.0, 1.0), vec4(0.0, 0.0, 1.0, 1.0)];
    let on_vertices = format!("{POINTS}property list uchar float rgba\n{FACES}");
    let points = "0 0 0 4 1 0 0 1\n1 0 0 3 0 0 1\n1 1 0 4 1 0 0 0\n0 1 0 0\n";
    let on_faces = format!("{POINTS}{FACES}property list uchar uchar color\n");
    for (header, data, expected) in [
        (&on_vertices, format!("{points}3 0 1 2\n"), [red, blue, red]),
        (&on_faces, format!("{SQUARE}3 0 1 2 4 0 0 255 255\n"), [blue; 3]),
        (&on_faces, format!("{SQUARE}3 0 1 2 9 255 0 0 255 0 0 0 0 255\n"), [red, red, blue]),
    ] {
        assert_eq!(scene_of(&text(header, &data)).primitives[0].colors, expected);
    }
}

#[test]
fn an_edge_s_float_colour_may_run_to_255() {
    let text = "ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\n\
        property float z\nelement edge 1\nproperty int vertex1\nproperty int vertex2\n\
        property float red\nproperty float green\nproperty float blue\nend_header\n\
        0 0 0\n1 0 0\n0 1 255 128 0\n";
    let color = scene_of(text.as_bytes()).primitives[0].colors[0];
    assert!(color.abs_diff_eq([1.0, 0.216, 0.0, 1.0].into(), 1e-3), "{color}");
}
