//! The hits of paths on one material, with their surfaces laid out for SIMD shading.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{Vec3, Vec3A};
use triptych_scene::shared::CLASS_DOUBLE_SIDED;

use super::hit::PlacedTriangles;
use super::lights::solid_angle_pdf;
use super::point::Point;
use super::state::Path;
use super::tracer::Tracer;
use crate::bsdf::Frame;
use crate::element::Element;
use crate::lanes::{Column, LANES, Vec3x8};
use crate::shade::surface::MaterialGroup;
use crate::shade::triangle::AttributeSet;

#[derive(Default)]
pub struct HitGroup<'a> {
    pub surfaces: MaterialGroup,
    pub wo: [Column; 3],
    /// The triangle's normal, on the side of `wo`.
    pub geometric_normal: [Column; 3],
    /// How far off the triangle a ray must start, negated if the back face is hit.
    pub error: Column,
    /// The pdf with which NEE would have picked the point, negative if it emits nothing that way.
    pub emitter_pdf: Column,
    points: Vec<Point<'a>>,
    /// For each point, the vertex list of its chunk.
    vertices: Vec<&'a [u32]>,
}

/// One value of each of eight paths.
macro_rules! gather {
    ($paths:expr, $ids:expr, |$path:ident| $value:expr) => {{
        let mut lanes = [Default::default(); LANES];
        for lane in 0..LANES {
            let $path = &$paths[$ids[lane] as usize];
            lanes[lane] = $value;
        }
        lanes
    }};
}

pub(super) use gather;

/// The eight IDs from `first`. A packet that is not full repeats the last.
#[inline(always)]
pub fn packet_of(ids: &[u32], first: usize) -> [u32; LANES] {
    match ids[first..].first_chunk() {
        Some(&whole) => whole,
        None => std::array::from_fn(|lane| ids[(first + lane).min(ids.len() - 1)]),
    }
}

/// Reconstructs the hits of these paths. Those of camera rays lack their barycentrics and depths.
#[simd]
pub fn load_hits<'a, S: Simd>(
    simd: S,
    tracer: &Tracer<'a>,
    (material, all_ids): (u32, &[u32]),
    group: &mut HitGroup<'a>,
    paths: &mut [Path],
) {
    let (context, view, hits) = (tracer.context, tracer.context.view, &mut group.surfaces.hits);
    (hits.attributes, hits.count) = (AttributeSet::of_material(context, material), all_ids.len());
    group.points.clear();
    group.vertices.clear();
    for &id in all_ids {
        let hit = &paths[id as usize].hit;
        let (point, vertices) = Point::in_chunk(context, hit.ids, hit.barycentrics);
        group.points.push(point);
        group.vertices.push(vertices);
    }
    for (point, vertices) in group.points.iter_mut().zip(&group.vertices) {
        *point = point.in_primitive(vertices);
    }
    group.points.resize(all_ids.len().next_multiple_of(LANES), group.points[all_ids.len() - 1]);

    let is_primary = paths[all_ids[0] as usize].bounces == 0;
    for (index, points) in (0..).step_by(LANES).zip(group.points.as_chunks().0) {
        let (ids, mut triangles) = (packet_of(all_ids, index), PlacedTriangles::new(simd, points));
        let direction = Vec3x8::from_lanes(simd, gather!(paths, ids, |path| path.direction));
        let (ray_offsets, widths) = if is_primary {
            let origins: [Vec3A; LANES] = gather!(paths, ids, |path| view.camera_ray(path.pixel).0);
            let origin = Vec3x8::from_lanes(simd, origins);
            triangles.intersect(origin, direction);
            if !context.instances.point_runs.is_empty() {
                for (lane, path) in ids.map(|id| &paths[id as usize]).into_iter().enumerate() {
                    let weight = || {
                        Element::new(context.scene, context.instances, view, path.hit.ids)
                            .weight_of_end(path.pixel)
                    };
                    triangles.place_on_line(lane, weight, -path.direction);
                }
            }
            let depth = (triangles.position() - origin).dot(Vec3x8::splat(simd, view.forward));
            for (id, depth) in ids.into_iter().zip(*depth) {
                paths[id as usize].result.depth = depth;
            }
            let scale = if view.orthographic != 0 { f32x8::splat(simd, 1.0) } else { depth };
            let steps = [
                Vec3x8::splat(simd, view.pixel_right) * scale,
                Vec3x8::splat(simd, view.pixel_down) * scale,
            ];
            (steps, scale * view.pixel_right.length())
        } else {
            // Ray cones (Akenine-Möller et al. 2019), with no regard for curvature.
            let widths =
                gather!(paths, ids, |path| path.cone_width + path.spread * path.hit.distance);
            let (widths, Frame([tangent, bitangent, _])) =
                (f32x8::load_array(simd, widths), Frame::orthonormal_basis(direction));
            ([tangent * widths, bitangent * widths], widths)
        };
        for (id, width) in ids.into_iter().zip(*widths) {
            paths[id as usize].cone_width = width;
        }
        let (wo, one) = (-direction, f32x8::splat(simd, 1.0));
        let facing = triangles.face_normal.dot(wo).simd_lt(0.0).select(-one, one);
        triangles.store_attributes((wo, facing, ray_offsets), hits, index);
        triangles.position().store(&mut hits.position, index);
        wo.store(&mut group.wo, index);
        (triangles.face_normal * facing).store(&mut group.geometric_normal, index);
        group.error.store(index, triangles.error * facing);
        if context.material(material).emissive != Vec3::ZERO {
            let distance = f32x8::load_array(simd, gather!(paths, ids, |path| path.hit.distance));
            let (emitters, origin) = (&tracer.rays.emitters, triangles.position() + wo * distance);
            let mut area_pdf = [0.0; LANES];
            for (lane, path) in ids.map(|id| &paths[id as usize]).into_iter().enumerate() {
                if path.pdf > 0.0 {
                    let emitter = emitters.of_triangle(path.hit.ids);
                    area_pdf[lane] = emitter.inverse_area
                        * emitters.bvh.probability(
                            origin.lane(lane),
                            path.receiver_normal,
                            emitter.leaf,
                        );
                }
            }
            let mut pdf = solid_angle_pdf(area_pdf.simd_into(simd), &triangles, wo, distance);
            for (lane, point) in points.iter().enumerate() {
                if facing[lane] < 0.0 && point.instance.flags & CLASS_DOUBLE_SIDED == 0 {
                    pdf[lane] = -1.0;
                }
            }
            group.emitter_pdf.store(index, pdf);
        }
    }
}
