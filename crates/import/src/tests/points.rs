//! Points and lines in OBJ, PLY, OFF and XYZ.

use glam::{DVec3, Vec3};
use triptych_base::srgb;
use triptych_scene::{Model, Topology, Up};

use super::scene_of;

fn table(extension: &str, text: &str) -> anyhow::Result<Model> {
    let model =
        crate::from_bytes(&format!("a.{extension}"), text.as_bytes(), None, &Default::default())?;
    model.assert_invariants();
    Ok(model)
}

/// Each point's position, colour in sRGB levels, and normal, in file order.
type Point = ([f64; 3], Option<[u8; 3]>, Option<[f32; 3]>);

fn points(model: &Model) -> Vec<Point> {
    let instance =
        model.instances().find(|instance| instance.primitive.topology == Topology::Points).unwrap();
    let (primitive, transform) = (instance.primitive, instance.placement.transform);
    let point = |&[vertex, ..]: &[u32; 3]| {
        let level = |linear: f32| (srgb::encode(linear) * 255.0).round() as u8;
        (
            transform.transform_point3(primitive.positions[vertex as usize].into()).into(),
            primitive
                .colors
                .get(vertex as usize)
                .map(|color| color.truncate().to_array().map(level)),
            primitive.normals.get(vertex as usize).map(|normal| normal.to_array()),
        )
    };
    primitive.triangles.iter().map(point).collect()
}

fn expected(has_colors: bool, has_normals: bool) -> Vec<Point> {
    let both = [
        ([1.5, 2.0, 3.0], [255, 51, 0], [0.0, 0.0, -1.0]),
        ([-4.0, 5.25, 0.0], [0, 102, 255], [1.0, 0.0, 0.0]),
    ];
    both.map(|(position, color, normal)| {
        (position, has_colors.then_some(color), has_normals.then_some(normal))
    })
    .into()
}

#[test]
fn a_table_is_read_however_it_was_saved() {
    for (text, has_colors, has_normals) in [
        ("1.5 2 3\n-4 5.25 0", false, false),
        ("\u{feff}1.5\t2\t3\r\n\r\n-4\t5.25\t0\r\n", false, false),
        ("1,5 2 3\n-4 5,25 0\n", false, false),
        ("1.5, 2, 3,\n-4, 5.25, 0,\n,,,\n", false, false),
        ("sep=;\nX;Y;Z\n1,5;2;3\n-4;5,25;0\n", false, false),
        ("\"1,5\",2,3\n-4,\"5,25\",0\n", false, false),
        ("0,1,2\n1.5,2,3\n-4,5.25,0\n", false, false),
        ("# a scan\n1.5 2 3 255 51 0\n// more\n-4 5.25 0 0 102 255\n", true, false),
        ("1.5 2 3 1 0.2 0\n-4 5.25 0 0 0.4 1\n", true, false),
        ("1.5 2 3 65535 13107 0\n-4 5.25 0 0 26214 65535\n", true, false),
        ("1.5 2 3 255 51 0 255\n-4 5.25 0 0 102 255 255\n", true, false),
        ("1\n1.5 2 3 -900 255 51 0\n1\n-4 5.25 0 17 0 102 255\n", true, false),
        (",0,1,2\n0,1.5,2,3\n1,-4,5.25,0\n", false, false),
        (
            "Normals:0,Normals:1,Normals:2,Points:0,Points:1,Points:2\n0,0,-1,1.5,2,3\n1,0,0,-4,5.25,0\n",
            false,
            true,
        ),
        ("1.5 2 3 0 0 -1\n-4 5.25 0 1 0 0\n", false, true),
        ("1.5 2 3 255 51 0 0 0 -1\n-4 5.25 0 0 102 255 1 0 0\n", true, true),
        ("1.5 2 3 0 0 -1 255 51 0\n-4 5.25 0 1 0 0 0 102 255\n", true, true),
        ("//X Y Z B G R\n1.5 2 3 0 51 255\n-4 5.25 0 255 102 0\n", true, false),
        (",name,z (m),x (m),y (m)\n0,\"a, b\",3,1.5,2\n1,c,0,-4,5.25\n", false, false),
    ] {
        assert_eq!(
            points(&table("xyz", text).expect(text)),
            expected(has_colors, has_normals),
            "{text}"
        );
    }
}

#[test]
fn an_intensity_is_told_from_a_colour_and_a_short_file_from_a_whole_one() {
    for (extension, text) in [
        ("xyz", "0 0 0 100 110 120 3\n1 1 1 10 20 30 250\n"),
        ("xyz", "0 0 0 3 100 110 120\n1 1 1 250 10 20 30\n"),
        ("pts", "2\n0 0 0 105 100 110 120\n1 1 1 15 10 20 30\n"),
    ] {
        let model = table(extension, text).unwrap();
        assert_eq!(points(&model)[1].1, Some([10, 20, 30]), "{text}");
        assert!(matches!(&model.warnings[..], [only] if only.contains("colours from")), "{text}");
    }
    assert!(
        table("pts", "3\n0 0 0\n1 1 1\n").unwrap().warnings[0]
            .contains("declares 3 points, and holds 2")
    );
}

#[test]
fn flattened_lines_are_drawn_flat() {
    let mut model = super::GltfBuilder::triangle();
    model.primitive()["mode"] = 3.into();
    model.roots(serde_json::json!([{"mesh": 0, "scale": [1, 0, 1]}]));
    let model = model.scene();
    assert_eq!((model.count(Topology::Lines), model.bounds.max), (2, DVec3::X));
}

#[test]
fn a_broken_table_is_refused() {
    for (text, cause) in [
        ("1 2 3\n4 five 6\n", "line 2: \"five\" is not a number"),
        (
            "1 2 3\n4 5",
            "line 2, where the file ends as if truncated: it has 2 columns, and the first row has 3",
        ),
        ("x,y,z\nn/a,2,3\n4,5,6\n", "line 2: \"n/a\" is not a number"),
        ("1 two 3\n4 5 6\n", "line 1: \"two\" is not a number"),
        ("1,2,3\n#N/A,5,6\n", "line 2: \"#N/A\" is not a number"),
        ("1,2,3\n4,,6\n", "line 2: \"\" is not a number"),
        ("2\nwater\nO 0 0 0\nH 0 0 1\n", "a molecule's XYZ file"),
        (&("1 ".repeat(100) + "\n").repeat(3), "is it transposed?"),
        ("nan nan nan\n", "no triangles, lines or points"),
    ] {
        let error = format!("{:#}", table("xyz", text).expect_err(text));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn obj_ply_and_off_hold_the_same_cloud() {
    let header = [
        "float x",
        "float y",
        "float z",
        "float nx",
        "float ny",
        "float nz",
        "uchar red",
        "uchar green",
        "uchar blue",
    ];
    let header = header.map(|property| format!("property {property}\n")).concat();
    let rows = "1.5 2 3 0 0 -1 255 51 0\n-4 5.25 0 1 0 0 0 102 255\n";
    let obj = "v 1.5 2 3 1 0.2 0\nvn 0 0 -1\nv -4 5.25 0 0 0.4 1\nvn 1 0 0\n";
    for text in [
        format!(
            "ply\nformat ascii 1.0\nelement vertex 2\n{header}element face 0\nend_header\n{rows}"
        ),
        format!("CNOFF\n2 0 0\n{rows}"),
        format!("{obj}p 1//1 2//2\n"),
        obj.to_owned(),
    ] {
        assert_eq!(points(&scene_of(text.as_bytes())), expected(true, true), "{text}");
    }
}

#[test]
fn polylines_and_edges_become_unlit_lines_beside_lit_faces() {
    let ply = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n\
        element face 1\nproperty list uchar int vertex_indices\nelement edge 2\nproperty int vertex1\nproperty int vertex2\n\
        end_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n0 1\n1 2\n";
    for text in [
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nl 1 2 3\n",
        ply,
        "OFF\n3 3 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n2 0 1\n2 1 2\n",
    ] {
        let model = scene_of(text.as_bytes());
        let [faces, lines] = &model.primitives[..] else { panic!("{text}") };
        assert_eq!(
            (lines.topology, &lines.triangles[..]),
            (Topology::Lines, &[[0, 1, 1], [1, 2, 2]][..])
        );
        assert_eq!(
            [faces, lines].map(|primitive| model.materials[primitive.material.0].unlit),
            [false, true]
        );
    }
}

#[test]
fn map_coordinates_keep_their_millimetres_and_have_z_up() {
    let model =
        table("xyz", "665187.522 5648349.895 241.767\n665187.523 5648359.896 244.857\n").unwrap();
    let error = DVec3::from(points(&model)[1].0) - DVec3::new(665187.523, 5648359.896, 244.857);
    assert!(error.length() < 1e-6 && model.up == Up::Z, "{error}");
    assert_eq!(table("xyz", "1 2 3\n4 5 6\n").unwrap().up, Up::Y);
}

#[test]
fn a_bare_cloud_gets_the_normals_of_its_surface() {
    const COUNT: u32 = 20_000;
    let on_sphere = |index: u32| {
        let (z, angle) = (1.0 - (2 * index + 1) as f32 / COUNT as f32, index as f32 * 2.399_963);
        let Vec3 { x, y, z } = (glam::Vec2::from_angle(angle) * (1.0 - z * z).sqrt()).extend(z);
        format!("{x} {y} {z}\n")
    };
    let model = table("xyz", &String::from_iter((0..COUNT).map(on_sphere))).unwrap();
    let primitive = &model.primitives[0];
    let cosines = primitive
        .positions
        .iter()
        .zip(&primitive.normals)
        .map(|(position, normal)| position.dot(*normal).abs());
    let within_five_degrees = cosines.filter(|&cosine| cosine > 0.996).count();
    assert!(within_five_degrees > 19_000 && !model.materials[0].unlit, "{within_five_degrees}");
}
