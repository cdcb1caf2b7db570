//! Tests of OFF.

use glam::{DVec3, Vec2, Vec3, Vec4};

use super::{assert_refused, corners, scene_of, scene_with_warning};

pub(super) const COLORED: &str = "# A square.\nOFF\n4 2 0\n0 0 0\n1 0 0 # here\n1 1 0\n0 1 0\n\
                                  3 0 1 2 255 0 0\n3 0 2 3 0 0 1 255\n";

#[test]
fn each_spelling_of_the_header_gives_the_same_triangle() {
    for header in ["OFF\n3 1 3", "OFF 3 1 0", "OFF3 1 0", "OFF\n\n# none\n3 1", "nOFF\n3\n3 1 0"] {
        let scene = scene_of(format!("{header}\n0 0 0\n1 0 0\n0 1 0\n3 0 1\n2\n").as_bytes());
        assert_eq!(corners(&scene), [[DVec3::ZERO, DVec3::X, DVec3::Y]], "{header}");
    }
}

#[test]
fn a_vertex_has_its_weight_normal_color_and_uv_in_that_order() {
    let rest = "2  0 0 1  0 1 0 1  0.25 1\n";
    let text = format!("STCN4OFF\n3 1 0\n0 0 0 {rest}2 0 0 {rest}0 2 0 {rest}3 0 1 2\n");
    let triangle = &scene_of(text.as_bytes()).primitives[0];
    assert_eq!((triangle.positions[1], triangle.normals[1]), (Vec3::X, Vec3::Z));
    assert_eq!(triangle.colors[1], Vec4::new(0.0, 1.0, 0.0, 1.0));
    assert_eq!(triangle.uvs[0][1], Vec2::new(0.25, 0.0));
}

#[test]
fn face_colors_share_one_scale() {
    let square = &scene_of(COLORED.as_bytes()).primitives[0];
    let [red, dark] = [0, 1].map(|face| square.colors[square.triangles[face][0] as usize]);
    assert_eq!(red, Vec4::new(1.0, 0.0, 0.0, 1.0));
    assert!(0.0 < dark.z && dark.z < 0.001, "{dark}");
}

#[test]
fn what_is_left_out_is_warned_of() {
    for (from, to, warning) in [
        ("0 0 1 255", "7", "colour map"),
        ("0 0 1 255", "0 0 1 128", "alpha"),
        ("4 2 0", "4 1 0", "after the last"),
    ] {
        scene_with_warning(COLORED.replace(from, to).as_bytes(), warning);
    }
}

#[test]
fn a_broken_file_is_refused_with_its_line() {
    for (from, to, cause) in [
        ("3 0 2 3", "3 0 2 4", "line 9: face 1 of 2: index 4 is out of range"),
        ("4 2 0", "4 4000000000 0", "face 2 of 4000000000: the file is truncated"),
        ("1 1 0", "1 x 0", "line 6: vertex 2 of 4: \"x\" is not a number"),
        ("4 2 0", "-4 2 0", "\"-4\" is not a count"),
        ("OFF", "OFF BINARY", "binary OFF"),
    ] {
        assert_refused(COLORED.replace(from, to).as_bytes(), cause);
    }
}
