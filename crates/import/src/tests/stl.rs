//! Tests of the STL importer.

use bytemuck::cast_slice;
use glam::{DVec3, Vec4, vec4};

use super::{assert_refused, corners, import, scene_of};

pub(super) const TEXT: &str = "solid a part\n facet normal 0 0 1\n  outer loop\n   vertex 0 0 0\n\
    vertex 1 0 0\n   vertex 1 1 0\n  endloop\n endfacet\n facet normal 0 0 0\n  outer loop\n\
    vertex 0 0 0\n   vertex 1 1 0\n   vertex 0 1e0 0\n  endloop\n endfacet\nendsolid a part\n";

/// The square of [`TEXT`], as a binary STL.
pub(super) fn binary(header: &[u8], count: u32, attributes: [u16; 2]) -> Vec<u8> {
    let facets: [[f32; 12]; 2] = [
        [0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0, 0.0],
        [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.0],
    ];
    let mut bytes = header.to_vec();
    bytes.resize(80, b' ');
    bytes.extend(count.to_le_bytes());
    for (facet, attributes) in facets.iter().zip(attributes) {
        bytes.extend(cast_slice::<_, u8>(facet).iter().chain(&attributes.to_le_bytes()));
    }
    bytes
}

#[test]
fn text_and_binary_are_told_apart_whatever_the_header_says() {
    let square = scene_of(TEXT.as_bytes());
    assert_eq!((square.primitives[0].positions.len(), &*square.placements[0].name), (4, "a part"));
    for bytes in [
        binary(b"solid part\n facet normal", 2, [0; 2]),
        binary(b"{ exported }", 2, [0x2020; 2]),
        binary(b"", 0, [0; 2]),
        [binary(b"solid", 2, [0; 2]), b"\r\n".to_vec()].concat(),
        format!("\u{feff}\n{TEXT}").to_uppercase().replace('\n', "\r\n").replace(' ', "\t").into(),
        TEXT.replace("solid a part", "solid").replace("outer loop\n", "outer loop ").into(),
        TEXT.replace("end", "end ").into(),
        TEXT.replace("solid a part", "solid\0\0").into(),
        TEXT[TEXT.find("facet").unwrap()..].into(),
        TEXT.replace("solid a", "solida").replace("outer loop", "outerloop").into(),
        TEXT.replace("endloop", "").replace("endfacet", "").into(),
        format!("solid outer\n{TEXT}\nendsolid outer").into(),
        TEXT.replace("0 0 0\n  outer", "-1.#IND 1.#QNAN nan\n  outer").into(),
    ] {
        let scene = scene_of(&bytes);
        assert_eq!(corners(&scene), corners(&square));
        assert!(scene.primitives[0].colors.is_empty() && scene.materials[0].double_sided);
    }
}

#[test]
fn each_solid_is_a_mesh_and_text_keeps_its_digits() {
    let far =
        TEXT.replace("vertex 0", "vertex 6000000.001").replace("vertex 1", "vertex 6000000.002");
    let scene = scene_of(format!("{far}{}", far.replace("a part", "b")).as_bytes());
    assert_eq!((scene.placements.len(), scene.triangle_count()), (2, 4));
    assert!(corners(&scene)[0][1].abs_diff_eq(DVec3::X * 6_000_000.002, 1e-8));
}

#[test]
fn facets_have_colours_by_either_convention() {
    let colors = |header, attributes| {
        let colors = scene_of(&binary(header, 2, attributes)).primitives.remove(0).colors;
        [colors[0], colors[5]]
    };
    let [red, green, blue] = [0, 1, 2].map(|n| Vec4::AXES[n] + vec4(0.0, 0.0, 0.0, 1.0));
    assert_eq!(colors(b"", [0x801f, 0xfc00]), [blue, red]);
    assert_eq!(colors(b"COLOR=\0\xff\0\xff", [0x001f, 0x8000]), [red, green]);
}

#[test]
fn a_file_that_is_cut_short_or_miscounted_says_so() {
    for header in [&b"solid"[..], b"made by a scanner"] {
        assert_refused(
            &binary(header, 2, [0; 2])[..150],
            "truncated: the count at byte 80 declares 2",
        );
        assert_refused(&binary(header, u32::MAX, [0; 2]), "declares 4294967295 triangles");
    }
    let (_, warnings) = import(&binary(b"", 1, [0; 2])).unwrap();
    assert_eq!(warnings, ["50 bytes after its 1 triangles are left out"]);
    for length in 5..TEXT.find("endsolid").unwrap() {
        assert_refused(&TEXT.as_bytes()[..length], "truncated");
    }
    assert_refused(
        TEXT.replace("vertex 1 0 0\n", "").as_bytes(),
        "line 7: the facet has 2 vertices",
    );
    assert_refused(TEXT.replace("1e0", "one").as_bytes(), "line 13: \"one\" is not a number");
}
