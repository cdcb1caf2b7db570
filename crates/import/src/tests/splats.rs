//! Damaged and oversized files of splats. `python/tests/test_splats.py` checks what each format's values mean.

use std::io::Write;

use flate2::write::GzEncoder;
use glam::DVec3;

use super::{assert_refused, scene_of, scene_with_warning};

fn ply(rows: &[[f32; 3]]) -> String {
    let names =
        "x y z f_dc_0 f_dc_1 f_dc_2 opacity scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3";
    let header = String::from_iter(names.split(' ').map(|name| format!("property float {name}\n")));
    let body = String::from_iter(
        rows.iter().map(|[x, y, z]| format!("{x} {y} {z} 0 0 0 inf -1 -1 -1 0 0 0 0\n")),
    );
    format!("ply\nformat ascii 1.0\nelement vertex {}\n{header}end_header\n{body}", rows.len())
}

fn spz(version: u8, count: u32, degree: u8, body: usize) -> Vec<u8> {
    spz_with_flags(version, count, degree, 0, body)
}

fn spz_with_flags(version: u8, count: u32, degree: u8, flags: u8, body: usize) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Default::default());
    let header = [*b"NGSP", [version, 0, 0, 0], count.to_le_bytes(), [degree, 12, flags, 0]];
    gzip.write_all(&[header.as_flattened(), &vec![100; body]].concat()).unwrap();
    gzip.finish().unwrap()
}

#[test]
fn floaters_and_lost_splats_are_outside_the_bounds() {
    let mut rows = Vec::from_iter((0..100).map(|index| [index as f32 / 99.0; 3]));
    rows.extend([[500.0, 0.0, 0.0], [f32::NAN; 3]]);
    let model = scene_with_warning(ply(&rows).as_bytes(), "left out, 1 of 102");
    assert_eq!([model.bounds.min, model.bounds.max], [DVec3::ZERO, DVec3::ONE]);
    let splats = &model.primitives[0].gaussians.as_ref().unwrap().splats;
    assert_eq!([100, 101].map(|index| splats[index].opacity), [1.0, 0.0]);
}

#[test]
fn a_broken_file_is_refused_with_its_cause() {
    let text = ply(&[[0.0; 3]]);
    assert_refused(text.replace("opacity", "alpha").as_bytes(), "gives a vertex no opacity");
    assert_refused(
        text.replace("f_dc_0", "f_rest_0").as_bytes(),
        "1 f_rest properties make no whole degree",
    );
    let rest = String::from_iter((0..9).map(|index| format!("property uchar f_rest_{index}\n")));
    let packed =
        text.replace("end_header", &format!("property uint packed_position\n{rest}end_header"));
    assert_refused(packed.as_bytes(), "not in an element \"sh\"");
    assert_refused(&spz(9, 1, 0, 20), "version 9 of SPZ");
    assert_refused(&spz(3, 1, 5, 20), "degree 5");
    assert_refused(&spz(3, 2, 0, 20), "truncated or damaged");
    assert_refused(&spz(3, 60_000_000, 3, 20), "would unpack to");
    let error = crate::from_bytes("a.splat", &[1; 33], None, &Default::default()).err().unwrap();
    assert!(format!("{error:#}").contains("no multiple of 32"));
    scene_with_warning(&spz(3, 1, 4, 92), "above degree 3");
    scene_with_warning(&spz_with_flags(3, 1, 0, 2, 32), "extensions are left out");
}

#[test]
fn no_damage_breaks_an_invariant() {
    let (whole, text) = (spz(2, 2, 1, 56), ply(&[[0.0; 3], [1.0; 3]]).into_bytes());
    assert_eq!(scene_of(&whole).primitives[0].positions.len(), 2);
    let record = [bytemuck::bytes_of(&[1.0_f32; 6]), &[200; 8]].concat();
    let table = b"2\n//X,Y,Z,R,G,B\n1,2,3,4,5,6\n\"7\",8,9,1,2,3\n".to_vec();
    for (name, bytes) in [("a.spz", whole), ("a.ply", text), ("a.splat", record), ("a.xyz", table)]
    {
        let check = |bytes: &[u8]| {
            crate::from_bytes(name, bytes, None, &Default::default())
                .map(|model| model.assert_invariants())
        };
        check(&bytes).expect(name);
        for at in 0..bytes.len() {
            _ = check(&bytes[..at]);
            for value in [0, b'9', b',', b'\n', 0x7f, 255] {
                _ = check(&[&bytes[..at], &[value], &bytes[at + 1..]].concat());
            }
        }
    }
}
