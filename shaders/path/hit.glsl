// The point of a triangle that a ray has hit, or that has been picked on a light.
#ifndef PATH_HIT_GLSL
#define PATH_HIT_GLSL

#include "lib/surface.glsl"

// Its position is in scene space.
struct RayHit {
    Hit hit;
    mat2x3 edges;
    float error;                // How far off the triangle a ray must start, so as not to hit it again.
    float object_area_per_area;
};

// `later` holds the weights of the second and third corners. `face` must follow.
RayHit point_on(SceneTables scene, uvec2 ids, vec2 later) {
    Hit hit;
    hit.instance = load_instance(scene, ids.x);
    hit.chunk = load_chunk(scene, hit.instance, ids.y);
    hit.corners = load_corners(hit.chunk, ids.y);
    hit.weights = vec3(1 - later.x - later.y, later);

    mat3 basis = basis_of(hit.instance);
    vec3 first = load_position(hit.chunk, hit.corners.x), origin = origin_of(hit.instance);
    mat2x3 local = mat2x3(load_position(hit.chunk, hit.corners.y) - first, load_position(hit.chunk, hit.corners.z) - first);
    mat2x3 edges = basis * local;
    hit.position = basis * (first + local * later) + origin;
    vec3 area = cross(edges[0], edges[1]), object_area = cross(local[0], local[1]);
    vec3 normal = unit_or(area, vec3(0, 1, 0));
    hit.face_normal = (hit.instance.flags & FLAG_MIRRORED) != 0 ? -normal : normal;

    // Rounding grows with each term of the position, and with the size of the triangle that is
    // tested (van Antwerpen, "Solving Self-Intersection Artifacts in DirectX Raytracing", 2023).
    vec3 terms = mat3(abs(basis[0]), abs(basis[1]), abs(basis[2])) * abs(first) + abs(origin);
    float error = (dot(abs(normal), terms) + length(edges[0]) + length(edges[1])) / (1 << 20);
    return RayHit(hit, edges, error, dot(unit_or(object_area, vec3(0)), object_area) / max(dot(normal, area), 1e-30));
}

// Sets where the point is seen from. `aside` leads to two neighbouring rays, for the mip level.
void face(inout RayHit at, vec3 to_eye, mat2x3 aside) {
    at.hit.to_eye = to_eye;
    at.hit.is_behind = dot(at.hit.face_normal, to_eye) < 0;
    // Where those rays meet the triangle's plane, by Cramer's rule.
    mat2x3 normals = mat2x3(cross(at.edges[1], to_eye), cross(to_eye, at.edges[0]));
    float volume = dot(at.edges[0], normals[0]);
    mat2 later = transpose(normals) * aside * (abs(volume) > 1e-30 ? 1 / volume : 0);
    mat2x3 steps = mat2x3(-later[0].x - later[0].y, later[0], -later[1].x - later[1].y, later[1]);
    at.hit.footprints[0] = footprint_of(at.hit, 0, steps);
    at.hit.footprints[1] = footprint_of(at.hit, 1, steps);
}

// Just off the surface, on the side that `direction` leaves by.
vec3 leave(RayHit at, vec3 direction) {
    return at.hit.position + at.hit.face_normal * (dot(at.hit.face_normal, direction) > 0 ? at.error : -at.error);
}

#endif
