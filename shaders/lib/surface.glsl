// Reconstructs a surface from the visibility buffer's IDs, whichever pipeline wrote them.
#ifndef LIB_SURFACE_GLSL
#define LIB_SURFACE_GLSL

#include "lib/barycentrics.glsl"
#include "lib/scene.glsl"
#include "lib/view.glsl"

// Texture coordinates, and their screen-space derivatives.
struct Footprint {
    vec2 uv;
    mat2 steps;
};

// The point of a triangle that a pixel sees.
struct Hit {
    Instance instance;
    Chunk chunk;
    uvec3 corners;
    vec3 weights;
    vec3 position;     // In eye space.
    vec3 wo;
    vec3 face_normal;  // Out of the triangle's front.
    bool is_back_face; // Whether the eye sees its back.
    Footprint footprints[2];
};

// Normalises `v`, or returns `fallback` if it is zero. It scales first, as a squared length can
// leave a float's range.
vec3 normalize_or(vec3 v, vec3 fallback) {
    float size = max(abs(v.x), max(abs(v.y), abs(v.z)));
    return size > 1e-30 ? normalize(v / size) : fallback;
}

Footprint footprint_of(Hit hit, uint uv_set, mat2x3 weight_steps) {
    vec2 first = load_uv(hit.chunk, uv_set, hit.corners.x);
    mat3x2 uv_edges = mat3x2(vec2(0), load_uv(hit.chunk, uv_set, hit.corners.y) - first,
                                  load_uv(hit.chunk, uv_set, hit.corners.z) - first);
    return Footprint(first + uv_edges * hit.weights, uv_edges * weight_steps);
}

// The matrix that transforms an instance's normals: the cofactor matrix, which is the inverse transpose but for
// the determinant, with that determinant's sign.
mat3 normal_matrix(Instance instance) {
    mat3 basis = basis_of(instance);
    float handedness = (instance.flags & FLAG_MIRRORED) != 0 ? -1 : 1;
    return mat3(cross(basis[1], basis[2]), cross(basis[2], basis[0]), cross(basis[0], basis[1])) * handedness;
}

bool is_triangle(Instance instance) {
    return (instance.flags & TOPOLOGY_FLAGS) == 0;
}

// A point or a line has no face. Its first vertex's normal stands in for one, or else `fallback`.
vec3 vertex_normal_or(Hit hit, vec3 fallback) {
    if (hit.chunk.normals == NONE) return fallback;
    return normalize_or(normal_matrix(hit.instance) * load_vec3(hit.chunk, hit.chunk.normals + hit.corners.x), fallback);
}

Hit reconstruct_hit(SceneTables scene, View view, uvec2 pixel, uvec2 ids) {
    Hit hit;
    hit.instance = load_instance(scene, ids.x);
    hit.chunk = load_chunk(scene, hit.instance, ids.y);
    hit.corners = load_corners(hit.chunk, ids.y);

    mat3 basis = basis_of(hit.instance);
    vec3 first = load_position(hit.chunk, hit.corners.x);
    vec3 a = basis * first + (origin_of(hit.instance) - view.eye);
    vec3 ab = basis * (load_position(hit.chunk, hit.corners.y) - first);
    vec3 ac = basis * (load_position(hit.chunk, hit.corners.z) - first);

    mat4 project = view.clip_from_eye;
    Barycentrics planes = barycentrics_along(project * vec4(a, 1), project * vec4(ab, 0), project * vec4(ac, 0));
    if (!is_triangle(hit.instance)) planes = barycentrics_of_segment(project * vec4(a, 1), project * vec4(ab, 0), vec2(view.size));
    vec2 ndc = ndc_of(view, vec2(pixel) + 0.5);
    hit.weights = weights_at(planes, ndc);
    hit.position = a + ab * hit.weights.y + ac * hit.weights.z;
    hit.wo = -normalize(camera_ray(view, pixel).direction);
    bool mirrored = (hit.instance.flags & FLAG_MIRRORED) != 0;
    hit.face_normal = normalize_or(mirrored ? cross(ac, ab) : cross(ab, ac), hit.wo);
    if (!is_triangle(hit.instance)) hit.face_normal = vertex_normal_or(hit, view.orthographic != 0 ? hit.wo : -normalize(a));
    hit.is_back_face = (hit.instance.flags & CLASS_DOUBLE_SIDED) != 0 && dot(hit.face_normal, hit.wo) < 0;

    mat2x3 steps = weight_steps(planes, ndc, hit.weights, 2 / vec2(view.size));
    hit.footprints[0] = footprint_of(hit, 0, steps);
    hit.footprints[1] = footprint_of(hit, 1, steps);
    return hit;
}

Footprint footprint_for(Hit hit, Map map) {
    Footprint set = map.uv_set == 0 ? hit.footprints[0] : hit.footprints[1];
    return Footprint(uv_basis_of(map) * set.uv + map.uv_offset, uv_basis_of(map) * set.steps);
}

// The texture LOD as the Vulkan spec defines it ("Scale Factor Operation"), before clamping.
float texture_lod(Hit hit, Map map, float anisotropy) {
    mat2 steps = footprint_for(hit, map).steps;
    vec2 x = steps[0] * map.size, y = steps[1] * map.size;
    float longer = max(dot(x, x), dot(y, y)), shorter = min(dot(x, x), dot(y, y));
    return 0.5 * log2(clamp(max(longer / (anisotropy * anisotropy), shorter), 1e-8, 1e30));
}

// Samples a map, or returns white if there is none. Devices approximate LOD and anisotropic
// filtering, each in its own way, and lavapipe mixes in the neighbouring lanes' gradients. So both
// are done here.
vec4 sample_map(Hit hit, Map map, float anisotropy) {
    if (map.image == NONE) return vec4(1);
    Footprint at = footprint_for(hit, map);
    if (anisotropy == 1 || map.is_smooth == 0) {
        return sample_level(map.image, map.with, at.uv, texture_lod(hit, map, 1));
    }

    // The taps lie evenly along the major axis, at most one texel of the level apart.
    vec2 lengths = vec2(length(at.steps[0] * map.size), length(at.steps[1] * map.size));
    vec2 axis = lengths.x > lengths.y ? at.steps[0] : at.steps[1];
    float level = texture_lod(hit, map, anisotropy);
    float taps = clamp(ceil(max(lengths.x, lengths.y) / exp2(max(level, 0))), 1, anisotropy);
    vec4 sum = vec4(0);
    for (float tap = 0.5; tap < taps; tap++) {
        sum += sample_level(map.image, map.with, at.uv + axis * (tap / taps - 0.5), level);
    }
    return sum / taps;
}

vec3 base_color_at(Hit hit, Material material, float anisotropy) {
    vec3 color = material.base_color.rgb * sample_map(hit, material.base_color_map, anisotropy).rgb;
    if (hit.chunk.colors == NONE) return color;
    return color * (mat3(load_color(hit.chunk, hit.corners.x).rgb, load_color(hit.chunk, hit.corners.y).rgb,
                         load_color(hit.chunk, hit.corners.z).rgb) * hit.weights);
}

// The TBN matrix, on the triangle's front. The tangent and bitangent are zero unless they are
// wanted and the mesh has them.
mat3 tangent_frame(Hit hit, bool wants_tangents) {
    Chunk chunk = hit.chunk;
    mat3 basis = basis_of(hit.instance);
    float handedness = (hit.instance.flags & FLAG_MIRRORED) != 0 ? -1 : 1;
    vec3 normal = hit.face_normal;
    if (chunk.normals != NONE) {
        uvec3 at = chunk.normals + hit.corners;
        vec3 local = mat3(load_vec3(chunk, at.x), load_vec3(chunk, at.y), load_vec3(chunk, at.z)) * hit.weights;
        normal = normalize_or(normal_matrix(hit.instance) * local, normal);
    }
    if (!wants_tangents || chunk.tangents == NONE) return mat3(vec3(0), vec3(0), normal);
    uvec3 at = chunk.tangents + hit.corners;
    vec4 local = mat3x4(AT(vec4s, chunk.page, at.x), AT(vec4s, chunk.page, at.y), AT(vec4s, chunk.page, at.z)) * hit.weights;
    vec3 tangent = normalize_or(basis * local.xyz, vec3(0));
    return mat3(tangent, cross(normal, tangent) * (local.w < 0 ? -handedness : handedness), normal);
}

// Takes a tangent-space normal to scene space, and flips it if the back face is seen.
vec3 shading_normal(Hit hit, mat3 frame, vec3 tangent_normal) {
    vec3 normal = normalize_or(frame * tangent_normal, frame[2]);
    return hit.is_back_face ? -normal : normal;
}

// The shading normal, with the normal map applied.
vec3 normal_at(Hit hit, Material material, float anisotropy) {
    bool is_mapped = material.normal_map.image != NONE && hit.chunk.tangents != NONE;
    mat3 frame = tangent_frame(hit, is_mapped);
    if (!is_mapped) return hit.is_back_face ? -frame[2] : frame[2];
    vec3 tangent_normal = sample_map(hit, material.normal_map, anisotropy).xyz * 2 - 1;
    return shading_normal(hit, frame, vec3(tangent_normal.xy * material.normal_scale, tangent_normal.z));
}

// The material at one point, with every map applied.
struct Surface {
    vec3 base_color;
    vec3 normal;
    vec3 emissive;
    float metallic;
    float roughness;
    float occlusion;
};

Surface surface_at(Hit hit, Material material, float anisotropy) {
    vec4 packed = sample_map(hit, material.metallic_roughness_map, anisotropy);
    return Surface(
        base_color_at(hit, material, anisotropy),
        normal_at(hit, material, anisotropy),
        material.emissive * sample_map(hit, material.emissive_map, anisotropy).rgb,
        material.metallic * packed.b,
        material.roughness * packed.g,
        mix(1, sample_map(hit, material.occlusion_map, anisotropy).r, material.occlusion_strength));
}

#endif
