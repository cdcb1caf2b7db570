//! Tests of the OBJ and MTL importer.

use glam::{DVec3, Vec2, Vec3, Vec4, vec2, vec3, vec4};
use image::{GrayImage, ImageFormat, Luma, Rgb, RgbImage, Rgba, RgbaImage};
use triptych_scene::{AlphaMode, Map, Model, Wrap};

use super::{assert_refused, corners, encode_image, import, import_with, scene_of};

const SQUARE: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n";

fn with_square(rest: &str) -> Model {
    scene_of(format!("{SQUARE}{rest}").as_bytes())
}

fn png(image: impl Into<image::DynamicImage>) -> Vec<u8> {
    encode_image(image.into(), ImageFormat::Png)
}

/// Imports a triangle with the material that `mtl` defines.
fn with_material(mtl: &str, images: &[(&str, &[u8])]) -> (Model, Vec<String>) {
    let obj = format!("mtllib a.mtl\n{SQUARE}vt 0 0\nusemtl m\nf 1/1 2/1 3/1\n");
    let mtl = format!("newmtl m\n{mtl}");
    import_with(obj.as_bytes(), &[images, &[("a.mtl", mtl.as_bytes())]].concat()).unwrap()
}

fn texels(scene: &Model, map: Option<Map>) -> &[[u8; 4]] {
    scene.textures[map.unwrap().texture.0].first_level()
}

#[test]
fn every_spelling_of_a_face_gives_the_same_triangles() {
    let expected = corners(&with_square("f 1 2 3\nf 1 3 4\n"));
    for text in [
        format!("{SQUARE}f 1 2 3 4"),
        format!("{SQUARE}f -4 -3 -2 -1 # a square\nv 9 9 9\n"),
        format!("{SQUARE}f 1/1/1 2/2/2 3// 4/\n"),
        format!("# C:\\\nf 1 2 \\\n  3 4\n{SQUARE}"),
        format!("\u{feff}{SQUARE}\n\n f 1 2 3 4 \n").replace(' ', "\t").replace('\n', "\r\n"),
        format!("o caf\u{e9}\n{SQUARE}f 1 2 3 4\n").replace('\n', "\r"),
    ] {
        assert_eq!(corners(&scene_of(text.as_bytes())), expected, "{text}");
    }
    let stray = [b"# \xa9 1998\ng caf\xe9\n", SQUARE.as_bytes(), b"f 1 2 3 4\n"].concat();
    assert_eq!(scene_of(&stray).placements[0].name, "café");
}

#[test]
fn corners_keep_their_own_uvs_and_normals_and_points_their_colours() {
    let scene = scene_of(
        b"v 0 0 0 1 0.5 0\nv 1 0 0\nv 0 1 0 1\nvt 0.25 0.75 0\nvt 0.5\nvn 0 0 2\n\
          f 1/1/1 2/1/1 3/1/1\nf 1/2 2/1/1 3/1/1\n",
    );
    let primitive = &scene.primitives[0];
    assert_eq!(primitive.triangles, [[0, 1, 2], [3, 1, 2]]);
    assert_eq!([primitive.uvs[0][0], primitive.uvs[0][3]], [vec2(0.25, 0.25), vec2(0.5, 1.0)]);
    assert_eq!(primitive.normals, [Vec3::Z, Vec3::Z, Vec3::Z, Vec3::ZERO]);
    assert!(primitive.colors[3].abs_diff_eq(vec4(1.0, 0.214, 0.0, 1.0), 1e-3));
    assert_eq!([primitive.colors[2], scene.materials[0].base_color], [Vec4::ONE; 2]);
}

#[test]
fn only_faces_of_one_smoothing_group_share_a_normal() {
    let fold = |between| with_square(&format!("v 0 0 1\ns 1\nf 1 2 4\n{between}\nf 1 4 5\n"));
    let shared = vec3(1.0, 0.0, 1.0).normalize();
    assert!(fold("").primitives[0].normals[0].abs_diff_eq(shared, 1e-6));
    assert_eq!(fold("s 2").primitives[0].normals[2..4], [Vec3::Z, Vec3::X]);
    assert_eq!(fold("s off").primitives[0].normals[2..4], [Vec3::Z, Vec3::ZERO]);
}

#[test]
fn map_coordinates_keep_their_millimetres() {
    let scene = scene_of(b"v 6378137.001 5e6 0\nv 6378137.002 5e6 0\nv 6378137 5e6 0.003\nf 1 2 3");
    let expected = DVec3::new(6_378_137.001, 5e6, 0.0);
    assert!(corners(&scene)[0][0].abs_diff_eq(expected, 1e-8));
}

#[test]
fn each_object_is_a_mesh_with_a_primitive_for_each_material() {
    let faces = "usemtl a\nf 1 2 3\nusemtl B #2\nf 1 2 4\nusemtl a\nf 2 3 4\no two\nf 1 3 4\n";
    let obj = format!("mtllib one.mtl two.mtl\n{SQUARE}o one\n{faces}");
    let files: [(_, &[u8]); 2] =
        [("one.mtl", b"newmtl a\nKd 0.5"), ("TWO.MTL", b"\xef\xbb\xbfnewmtl b #2\r\nkd 0 1 0\r\n")];
    let (scene, warnings) = import_with(obj.as_bytes(), &files).unwrap();
    let instances = Vec::from_iter(scene.instances().map(|instance| {
        (
            &*instance.placement.name,
            instance.material.base_color.y,
            instance.primitive.triangles.len(),
        )
    }));
    assert_eq!(instances, [("one", 0.5, 2), ("one", 1.0, 1), ("two", 0.5, 1)]);
    assert!(warnings.is_empty() && scene.materials.iter().all(|material| material.double_sided));
}

#[test]
fn what_is_missing_is_named_and_disturbs_nothing_else() {
    let obj =
        format!("mtllib my file.mtl\n{SQUARE}usemtl a\nf 1 2 3\nl 1 2\nf 2 3\nusemtl b\nf 1 3 4\n");
    let (scene, warnings) = import_with(obj.as_bytes(), &[]).unwrap();
    assert!(warnings[0].starts_with("material library \"my file.mtl\" is left out"));
    assert_eq!((warnings.len(), scene.count(triptych_scene::Topology::Lines)), (1, 2));

    let mtl = b"newmtl a\nKd 1 0 0\nNs lots\nmap_Kd gone.png\nnewmtl b\nmap_Kd blue.png\n";
    let blue = png(RgbImage::from_pixel(1, 1, Rgb([0, 0, 255])));
    let (scene, warnings) =
        import_with(obj.as_bytes(), &[("my file.mtl", mtl), ("blue.png", &blue)]).unwrap();
    assert_eq!(warnings[0], "line 3 of \"my file.mtl\" is left out: \"lots\" is not a number");
    assert!(warnings[1].starts_with("texture \"gone.png\" is left out"));
    let [a, b, _unlit] = &scene.materials[..] else { panic!() };
    assert_eq!((a.base_color, a.base_color_map), (vec4(1.0, 0.0, 0.0, 1.0), None));
    assert_eq!(texels(&scene, b.base_color_map), [[0, 0, 255, 255]]);
}

#[test]
fn a_lone_material_needs_no_usemtl() {
    let obj = format!("mtllib a.mtl\n{SQUARE}f 1 2 3\n");
    let (scene, _) = import_with(obj.as_bytes(), &[("a.mtl", b"newmtl scan\nKd 0 1 0")]).unwrap();
    assert_eq!(scene.materials[0].base_color, vec4(0.0, 1.0, 0.0, 1.0));
}

#[test]
fn a_maps_options_come_before_a_name_that_may_hold_spaces() {
    let image = png(RgbImage::new(1, 1));
    let line = r"Kd 0 0 0
        map_Kd -blendu off -s 2 4 1 -o 0.5 0.25 -clamp on -mm 0 1 Maps\old wood.PNG";
    let (scene, warnings) = with_material(line, &[("maps/old wood.png", &image)]);
    assert!(warnings.is_empty(), "{warnings:?}");
    let (map, factor) = (scene.materials[0].base_color_map.unwrap(), scene.materials[0].base_color);
    assert_eq!((map.sampler.wrap, factor), ([Wrap::Clamp; 2], Vec4::ONE));
    // OBJ's (1, 1) goes to its (2.5, 4.25).
    assert_eq!(map.transform.transform_point2(Vec2::X), vec2(2.5, 1.0 - 4.25));
}

#[test]
fn opacity_comes_from_d_from_tr_or_from_a_map() {
    let alpha = |mtl, images: &[(_, &[u8])]| {
        let material = with_material(mtl, images).0.materials.remove(0);
        (material.alpha, material.base_color.w)
    };
    assert_eq!(alpha("d 0.25\nTr 0", &[]), (AlphaMode::Blend, 0.25));
    assert_eq!(alpha("Tr 0.25", &[]), (AlphaMode::Blend, 0.75));
    assert_eq!(alpha("Tr 1\nmap_d gone.png", &[]), (AlphaMode::Opaque, 1.0));
    let tint = png(RgbaImage::from_pixel(1, 1, Rgba([9, 9, 9, 99])));
    assert_eq!(alpha("map_Kd a\nmap_d a", &[("a", &tint)]), (AlphaMode::Blend, 1.0));

    let mask = png(GrayImage::from_fn(2, 1, |x, _| Luma([255 * x as u8])));
    let (scene, _) = with_material("map_Kd a\nmap_d b", &[("a", &tint), ("b", &mask)]);
    assert_eq!(scene.materials[0].alpha, AlphaMode::Mask { cutoff: 0.5 });
    assert_eq!(texels(&scene, scene.materials[0].base_color_map), [[9, 9, 9, 0], [9, 9, 9, 255]]);
}

#[test]
fn finishes_and_bumps_become_gltfs_maps() {
    let grey = |level| png(GrayImage::from_pixel(1, 1, Luma([level])));
    let ramp = png(GrayImage::from_fn(3, 3, |x, y| Luma([(40 * x + 10 * y) as u8])));
    let (scene, _) = with_material(
        "map_Pr r\nmap_Pm m\nbump -bm 2 h",
        &[("r", &grey(7)), ("m", &grey(9)), ("h", &ramp)],
    );
    let material = &scene.materials[0];
    assert_eq!(texels(&scene, material.metallic_roughness_map), [[0, 7, 9, 255]]);
    // The ground rises to the right and down the image, so its normal leans left and up.
    let [x, y, z, _] = texels(&scene, material.normal_map)[4];
    assert!(x < 64 && (140..150).contains(&y) && z > 200 && material.normal_scale == 2.0);

    let normals = png(RgbImage::from_pixel(1, 1, Rgb([100, 128, 250])));
    let (scene, _) = with_material("Ns 30\nmap_Pm gone\nmap_Bump n", &[("n", &normals)]);
    let material = &scene.materials[0];
    assert_eq!(texels(&scene, material.normal_map), [[100, 128, 250, 255]]);
    assert_eq!((material.metallic, material.roughness), (0.0, 0.5));
}

#[test]
fn nan_corners_cost_their_triangles() {
    let text = format!("{SQUARE}v -1.#IND00 0 nan\ns 1\nf 1 2 3\nf 1 2 5\n");
    let (scene, warnings) = import(text.as_bytes()).unwrap();
    assert!(warnings[0].ends_with("NaN or infinite corner are left out, 1 of 2"));
    assert_eq!(scene.bounds.max, DVec3::new(1.0, 1.0, 0.0));
}

#[test]
fn a_fault_is_placed_by_its_line() {
    for (rest, cause) in [
        ("f 1 2 5\n", "line 5: vertex index 5 is out of range: there are 4"),
        ("f 0 1 2\n", "line 5: vertex index 0 is out of range"),
        ("f 1 2 -5\nv 1 1 1\n", "line 5: vertex index -5 is out of range: there are 4"),
        ("f 1 2 x\n", "line 5: \"x\" is not an index"),
        ("\nv 1 one 1\n", "line 6: \"one\" is not a number"),
        ("f 1 2", "line 5, where the file ends as if truncated: a face needs three corners"),
    ] {
        assert_refused(format!("{SQUARE}{rest}").as_bytes(), cause);
    }
}

#[test]
fn the_alpha_of_a_diffuse_map_cuts_out_or_blends_unless_it_is_unused() {
    for (alphas, expected) in [
        ([0, 255], AlphaMode::Mask { cutoff: 0.5 }),
        ([100, 255], AlphaMode::Blend),
        ([255, 255], AlphaMode::Opaque),
        ([0, 0], AlphaMode::Opaque),
    ] {
        let image = png(RgbaImage::from_fn(2, 1, |x, _| Rgba([9, 9, 9, alphas[x as usize]])));
        assert_eq!(
            with_material("map_Kd a.png", &[("a.png", &image)]).0.materials[0].alpha,
            expected
        );
    }
}

#[test]
fn normals_are_turned_to_agree_with_the_winding_of_each_face() {
    let scene = with_square(
        "vn 0 .6 -.8\nvn 0 1 0\nf 1//1 2//1 3//1\nf 4//1 3//1 1//1\nf 1//2 2//2 4//2\n",
    );
    let primitive = &scene.primitives[0];
    let normals =
        primitive.triangles.iter().map(|triangle| primitive.normals[triangle[0] as usize]);
    for (normal, expected) in normals.zip([vec3(0.0, -0.6, 0.8), vec3(0.0, 0.6, -0.8), Vec3::Y]) {
        assert!(normal.abs_diff_eq(expected, 1e-6), "{normal}");
    }
}

#[test]
fn a_normal_that_is_opposed_at_one_corner_is_turned_by_itself() {
    let scene = with_square("vn 0 0 1\nvn 0 0 -1\nf 1//1 2//2 3//1 4//2\n");
    assert_eq!(scene.primitives[0].normals, [Vec3::Z; 4]);
}

#[test]
fn polypaint_belongs_to_the_subtool_that_it_follows() {
    let scene = with_square(&format!(
        "f 1 2 3\no painted\n{SQUARE}# The next block is polypaint.\n#MRGB 00ff00000000ff00\n\
         #MRGB ff0000ffffffffff\nf 5 6 7\n"
    ));
    assert!(scene.primitives[0].colors.is_empty());
    assert_eq!(scene.primitives[1].colors, Vec3::AXES.map(|color| color.extend(1.0)));
}

#[test]
fn a_stray_or_unreadable_attribute_costs_only_itself() {
    for rest in ["vn 0 0 1\nf 1//1 2//-7 3//2\n", "vn 0 0\nvt x\nf 1/1/1 2/1/1 3/1/1\n"] {
        let (scene, warnings) = import(format!("{SQUARE}{rest}").as_bytes()).unwrap();
        assert!(
            scene.triangle_count() == 1 && warnings[0].ends_with("are ignored"),
            "{warnings:?}"
        );
    }
}

#[test]
fn an_oversized_texture_is_scaled_down_with_a_warning() {
    let image = png(GrayImage::from_fn(4, 40_000, |_, y| Luma([if y % 2 == 0 { 0 } else { 255 }])));
    let (scene, warnings) = with_material("map_Kd tall.png", &[("tall.png", &image)]);
    assert_eq!([scene.textures[0].width, scene.textures[0].height], [1, 10_000]);
    assert_eq!(scene.textures[0].first_level()[7], [188, 188, 188, 255]);
    assert!(warnings[0].contains("4x40000, and is scaled down"), "{warnings:?}");
}

#[test]
fn a_closed_tetrahedron_is_not_taken_for_two_faces_of_a_sheet() {
    let scene =
        scene_of(b"v 0 0 0 1 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 4 2\nf 1 3 4\nf 2 4 3\n");
    assert!(scene.primitives.iter().all(|primitive| !primitive.has_opposite_faces));
}
