use std::collections::HashMap;
use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};

use super::*;

/// A lumpy ball with a UV seam. It is open at one pole if `rows` is below 72.
fn ball(rows: u32) -> Primitive {
    const SIDE: u32 = 72;
    let uv = |i: u32| Vec2::new((i % (SIDE + 1)) as f32, (i / (SIDE + 1)) as f32) / SIDE as f32;
    let point = |uv: Vec2| {
        let (azimuth, ring) =
            (uv.x.fract() * TAU, if uv.y == 1.0 { 0.0 } else { (uv.y * PI).sin() });
        let unit = Vec3::new(ring * azimuth.cos(), (uv.y * PI).cos(), ring * azimuth.sin()) + 0.0;
        unit * (1.0 + 0.1 * (5.0 * unit.x).sin() * (4.0 * unit.y).cos())
    };
    let quads = (0..(SIDE + 1) * rows).filter(|i| i % (SIDE + 1) != SIDE);
    let uvs: Vec<_> = (0..(SIDE + 1) * (SIDE + 1)).map(uv).collect();
    Primitive {
        triangles: quads
            .flat_map(|i| [[i, i + 1, i + SIDE + 1], [i + 1, i + SIDE + 2, i + SIDE + 1]])
            .collect(),
        positions: uvs.iter().copied().map(point).collect(),
        uvs: [uvs, Vec::new()],
        ..Default::default()
    }
}

fn cut(geometry: Geometry, tolerance: Tolerance) -> Vec<[u32; 3]> {
    let (levels, clusters) = (geometry.levels, geometry.clusters().collect::<Vec<_>>());
    let chosen = |groups: &[Group]| -> Vec<u32> {
        groups.iter().flat_map(|group| levels.chosen(group, tolerance)).collect()
    };
    let found = chosen(levels.candidates(geometry.exact.sphere.truncate(), tolerance));
    assert_eq!(found, chosen(&levels.groups), "the search skips no group that matters");
    let triangles = found.into_iter().map(|index| clusters[index as usize]);
    let triangles = triangles.flat_map(|cluster| {
        cluster.first_triangle..cluster.first_triangle + cluster.triangle_count
    });
    triangles.map(|triangle| geometry.corners(triangle)).collect()
}

/// The border edges: those whose half-edges do not cancel.
fn border(primitive: &Primitive, triangles: &[[u32; 3]]) -> Vec<[[u32; 3]; 2]> {
    let mut balance = HashMap::<_, i32>::new();
    for corners in triangles {
        let [a, b, c] =
            corners.map(|vertex| primitive.positions[vertex as usize].to_array().map(f32::to_bits));
        for (from, to) in [(a, b), (b, c), (c, a)] {
            *balance.entry([from.min(to), from.max(to)]).or_default() += from.cmp(&to) as i32;
        }
    }
    let mut open: Vec<_> =
        balance.into_iter().filter(|&(_, count)| count != 0).map(|(edge, _)| edge).collect();
    open.sort();
    open
}

#[test]
fn every_cut_keeps_the_border_and_the_seam_and_opens_no_crack() {
    for (rows, border_edges) in [(72, 0), (60, 72)] {
        let primitive = ball(rows);
        let exact = Clustered::new(&primitive);
        let geometry = Geometry { exact: &exact, levels: &LodHierarchy::new(&primitive, &exact) };
        let (open, mut counts) = (border(&primitive, &primitive.triangles), Vec::new());
        assert_eq!(open.len(), border_edges);
        for step in 0..24 {
            // The eye is close by, so the two sides of the ball are many levels apart.
            let (rate, direction) = (1e-5 * 1.8_f32.powi(step), Vec2::from_angle(step as f32));
            let triangles =
                cut(geometry, Tolerance::new(Vec4::new(direction.x, 0.0, direction.y, 2.2) * rate));
            assert!(border(&primitive, &triangles) == open, "{rows} rows, step {step}");
            for corners in triangles.iter().filter(|_| rate < 0.05) {
                let u = Vec3::from(corners.map(|vertex| primitive.uvs[0][vertex as usize].x));
                assert!(u.max_element() - u.min_element() < 0.9, "a triangle spans the seam");
            }
            counts.push(triangles.len());
        }
        assert!(counts[0] > 8000 && counts[23] < 250, "{counts:?}");
    }
}
