// The point of a triangle that a ray has hit, or that has been picked on a light.
#ifndef PATH_HIT_GLSL
#define PATH_HIT_GLSL

#include "lib/surface.glsl"

// A `Hit` whose position is in scene space, with what is needed to spawn rays from it.
struct RayHit {
    Hit hit;
    mat2x3 edges;
    float error;                // How far off the triangle a ray must start, so as not to hit it again.
    float object_area_per_area;
};

// Loads a point of a triangle. `barycentrics` holds the weights of the second and third corners.
// Call `set_wo` before shading it.
RayHit load_ray_hit(SceneTables scene, uvec2 ids, vec2 barycentrics) {
    Hit hit;
    hit.instance = load_instance(scene, ids.x);
    hit.chunk = load_chunk(scene, hit.instance, ids.y);
    hit.corners = load_corners(hit.chunk, ids.y);
    hit.weights = vec3(1 - barycentrics.x - barycentrics.y, barycentrics);

    mat3 basis = basis_of(hit.instance);
    vec3 first = load_position(hit.chunk, hit.corners.x), origin = origin_of(hit.instance);
    mat2x3 local = mat2x3(load_position(hit.chunk, hit.corners.y) - first, load_position(hit.chunk, hit.corners.z) - first);
    mat2x3 edges = basis * local;
    hit.position = basis * (first + local * barycentrics) + origin;
    vec3 area = cross(edges[0], edges[1]), object_area = cross(local[0], local[1]);
    vec3 normal = normalize_or(area, vec3(0, 1, 0));
    hit.face_normal = (hit.instance.flags & FLAG_MIRRORED) != 0 ? -normal : normal;

    // Rounding grows with each term of the position, and with the size of the triangle that is
    // tested (van Antwerpen, "Solving Self-Intersection Artifacts in DirectX Raytracing", 2023).
    vec3 terms = mat3(abs(basis[0]), abs(basis[1]), abs(basis[2])) * abs(first) + abs(origin);
    float error = (dot(abs(normal), terms) + length(edges[0]) + length(edges[1])) / (1 << 20);
    return RayHit(hit, edges, error,
                  dot(normalize_or(object_area, vec3(0)), object_area) / max(dot(normal, area), 1e-30));
}

// Sets the outgoing direction and the texture footprints. `ray_offsets` holds the offsets to two
// neighbouring rays.
void set_wo(inout RayHit ray_hit, vec3 wo, mat2x3 ray_offsets) {
    ray_hit.hit.wo = wo;
    if (!is_triangle(ray_hit.hit.instance)) ray_hit.hit.face_normal = vertex_normal_or(ray_hit.hit, wo);
    ray_hit.hit.is_back_face = dot(ray_hit.hit.face_normal, wo) < 0;
    // Where those rays meet the triangle's plane, by Cramer's rule.
    mat2x3 normals = mat2x3(cross(ray_hit.edges[1], wo), cross(wo, ray_hit.edges[0]));
    float triple_product = dot(ray_hit.edges[0], normals[0]);
    mat2 barycentric_steps = transpose(normals) * ray_offsets * (abs(triple_product) > 1e-30 ? 1 / triple_product : 0);
    mat2x3 steps = mat2x3(vec3(-barycentric_steps[0].x - barycentric_steps[0].y, barycentric_steps[0]),
                          vec3(-barycentric_steps[1].x - barycentric_steps[1].y, barycentric_steps[1]));
    ray_hit.hit.footprints[0] = footprint_of(ray_hit.hit, 0, steps);
    ray_hit.hit.footprints[1] = footprint_of(ray_hit.hit, 1, steps);
}

// A ray origin just off the surface, on the side that `direction` leaves by, against
// self-intersection.
vec3 offset_ray_origin(RayHit ray_hit, vec3 direction) {
    return ray_hit.hit.position + ray_hit.hit.face_normal
        * (dot(ray_hit.hit.face_normal, direction) > 0 ? ray_hit.error : -ray_hit.error);
}

#endif
