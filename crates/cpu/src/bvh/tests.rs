//! Checks the BVH against a brute-force search in `f64`, and its triangle test for leaks.

use fearless_simd::Level;
use glam::{DAffine3, DQuat, DVec3, Vec3, Vec3A};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use triptych_scene::{
    Bounds, FlatScene, Material, Mesh, MeshIndex, Model, Placement, Primitive, PrimitiveIndex,
};

use super::{Intersection, Ray};
use crate::CpuScene;

/// A scene that places one mesh with each of the transforms. Its scene space is world space.
fn scene_of(positions: Vec<Vec3>, triangles: Vec<[u32; 3]>, transforms: &[DAffine3]) -> FlatScene {
    let place =
        |&transform| Placement { name: String::new(), mesh: MeshIndex(0), transform, anchor: None };
    FlatScene::from(Model {
        primitive_bounds: vec![Bounds { min: -DVec3::ONE, max: DVec3::ONE }],
        primitives: vec![Primitive { positions, triangles, ..Default::default() }],
        meshes: vec![Mesh { primitives: vec![PrimitiveIndex(0)], ..Default::default() }],
        placements: transforms.iter().map(place).collect(),
        materials: vec![Material::default()],
        bounds: Bounds { min: -DVec3::X, max: DVec3::X },
        ..Model::empty()
    })
}

/// Each ray's closest hit. Shadow rays and every instruction set must agree with it.
fn closest_hits(scene: &FlatScene, rays: &[Ray]) -> Vec<Intersection> {
    let mut cpu_scene = CpuScene::default();
    cpu_scene.sync_rays(scene).unwrap();
    let [fast, baseline] = [Level::new(), Level::baseline()].map(|level| {
        cpu_scene.level = level;
        let (mut traverser, mut hits) =
            (cpu_scene.rays().traverser(&cpu_scene.context(scene)), [vec![], vec![]]);
        traverser.closest_hits(rays, &mut hits[0], &mut |_, _| true);
        traverser.any_hits(rays, &mut hits[1], &mut |_, _| true);
        let [closest, first] = hits;
        assert!(
            closest.iter().map(Intersection::is_miss).eq(first.iter().map(Intersection::is_miss))
        );
        closest
    });
    assert_eq!(fast, baseline);
    fast
}

/// The distance to the nearest triangle that a ray hits, if each is grown by `margin` of its size.
fn brute_force(scene: &FlatScene, ray: &Ray, margin: f64) -> f64 {
    let (origin, direction) = (ray.origin.as_dvec3(), ray.direction.as_dvec3());
    let distances = scene.instances().flat_map(|instance| {
        instance.primitive.triangles.iter().filter_map(move |corners| {
            let place = |corner: u32| {
                instance
                    .transform
                    .transform_point3(instance.primitive.positions[corner as usize].into())
            };
            let [a, b, c] = corners.map(|corner| place(corner) - origin);
            let weights =
                DVec3::from([b.cross(c), c.cross(a), a.cross(b)].map(|plane| plane.dot(direction)));
            let distance = a.dot(b.cross(c)) / weights.element_sum();
            let is_inside = (weights / weights.element_sum()).min_element() > -margin;
            (is_inside && distance > -margin && distance < f64::from(ray.t_max) + margin)
                .then_some(distance)
        })
    });
    distances.fold(f64::INFINITY, f64::min)
}

fn point(radius: f32) -> impl Strategy<Value = Vec3> {
    prop::array::uniform3(-radius..radius).prop_map(Vec3::from)
}

fn transform() -> impl Strategy<Value = DAffine3> {
    (point(1.0), point(3.0), point(0.3)).prop_map(|(scale, axis, offset)| {
        let scale = scale + scale.signum() * 0.2;
        DAffine3::from_scale_rotation_translation(
            scale.into(),
            DQuat::from_scaled_axis(axis.into()),
            offset.into(),
        )
    })
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(15), failure_persistence: None, max_shrink_iters: 100, ..Config::default() })]

    #[test]
    fn a_ray_hits_the_triangle_that_brute_force_finds(
        triangles in prop::collection::vec((point(0.4), prop::array::uniform3(point(0.15))), 1..300),
        transforms in prop::collection::vec(transform(), 1..12),
        segments in prop::collection::vec((point(0.8), point(0.4), 0..6_usize), 100),
    ) {
        let positions = Vec::from_iter(triangles.iter().flat_map(|(centre, corners)| corners.map(|corner| centre + corner)));
        let indices = (0..triangles.len() as u32).map(|triangle| [0, 1, 2].map(|corner| 3 * triangle + corner)).collect();
        let scene = scene_of(positions, indices, &transforms);
        // Half of the rays run along an axis.
        let rays = Vec::from_iter(segments.into_iter().map(|(from, to, axis)| Ray {
            origin: from.into(),
            direction: Vec3::AXES.get(axis).map_or((to - from).normalize(), |axis| -axis * from).normalize().into(),
            t_max: 1.0,
        }));
        for (ray, hit) in rays.iter().zip(closest_hits(&scene, &rays)) {
            let found = if hit.is_miss() { f64::INFINITY } else { hit.distance.into() };
            let [nearest, farthest] = [1e-3, -1e-3].map(|margin| brute_force(&scene, ray, margin));
            prop_assert!(nearest - 1e-4 <= found && found <= farthest + 1e-4, "{found}, not {nearest} to {farthest}");
        }
    }
}

#[test]
fn no_ray_leaks_through_an_edge_or_a_vertex() {
    const SIDE: u32 = 41;
    let vertex = |index: u32| {
        let [x, z] = [index % SIDE, index / SIDE].map(|step| step as f32 / 53.0 - 0.37);
        Vec3::new(x, 0.01 * (40.0 * x * z).sin(), z)
    };
    let inner = (0..SIDE * (SIDE - 1)).filter(|index| index % SIDE != SIDE - 1);
    let triangles = inner.clone().flat_map(|index| {
        [[index, index + SIDE, index + 1], [index + 1, index + SIDE, index + SIDE + 1]]
    });
    let scene = scene_of(
        (0..SIDE * SIDE).map(vertex).collect(),
        triangles.collect(),
        &[DAffine3::IDENTITY],
    );
    let targets = inner.filter(|index| index % SIDE > 0 && index / SIDE > 0).flat_map(|index| {
        [index, index + 1, index + SIDE, index + SIDE - 1]
            .map(|other| Vec3A::from(vertex(index).lerp(vertex(other), 0.3)))
    });
    let rays = Vec::from_iter(targets.flat_map(|target| {
        let origins =
            [Vec3A::new(0.11, 0.7, -0.23), Vec3A::new(-0.3, -0.9, 0.2), target + Vec3A::Y];
        origins.map(|origin| Ray { origin, direction: target - origin, t_max: 2.0 })
    }));
    assert_eq!(closest_hits(&scene, &rays).iter().filter(|hit| hit.is_miss()).count(), 0);
}

#[test]
fn instances_share_one_blas_and_coincident_triangles_do_not_overflow_the_stack() {
    let positions =
        vec![Vec3::new(-0.5, -0.5, 0.0), Vec3::new(0.5, -0.5, 0.0), Vec3::new(0.0, 0.5, 0.0)];
    let scene = scene_of(positions, vec![[0, 1, 2]; 3000], &[DAffine3::IDENTITY; 100]);
    let hits = closest_hits(&scene, &[Ray { origin: Vec3A::Z, direction: -Vec3A::Z, t_max: 2.0 }]);
    assert_eq!((hits[0].ids, hits[0].distance), ([0, 0], 1.0));

    let (mut cpu_scene, mut tlas) = (CpuScene::default(), super::Tlas::default());
    cpu_scene.sync(&scene).unwrap();
    tlas.sync(&scene, &cpu_scene.instances.table).unwrap();
    assert_eq!(std::sync::Arc::strong_count(&tlas.placed[0].blas), 1 + 100);
}
