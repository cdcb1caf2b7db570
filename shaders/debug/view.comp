#version 460
/* triptych
at = "display"
uses = ["surface"]
reads = ["color", "radiance"]
params.view = 0
params.small_size = 8
*/
// The debug views that show a property of each pixel's surface. They run as a user's pass does.

#include "debug/colors.glsl"
#include "lib/pixels.glsl"
#include "user/surface.glsl"

SHARED const uint VIEW_WIREFRAME = 0;
SHARED const uint VIEW_TRIANGLE_SIZE = 1;
SHARED const uint VIEW_ROUGHNESS = 2;
SHARED const uint VIEW_METALNESS = 3;
SHARED const uint VIEW_TANGENTS = 4;
SHARED const uint VIEW_NAN = 5;

// The clip coordinates of a hit's triangle.
mat3x4 clip_corners(View view, Hit hit) {
    mat3x4 corners;
    for (int corner = 0; corner < 3; corner++) {
        vec3 point = basis_of(hit.instance) * load_position(hit.chunk, hit.corners[corner]) + (origin_of(hit.instance) - view.eye);
        corners[corner] = view.clip_from_eye * vec4(point, 1);
    }
    return corners;
}

// The distance in pixels to the triangle's nearest edge: each barycentric coordinate over its gradient.
float edge_distance(View view, uvec2 pixel, Hit hit) {
    mat3x4 corners = clip_corners(view, hit);
    Barycentrics planes = barycentrics_of(corners[0], corners[1], corners[2]);
    mat2x3 steps = weight_steps(planes, ndc_of(view, vec2(pixel) + 0.5), hit.weights, 2 / vec2(view.size));
    vec3 distances = hit.weights * inversesqrt(steps[0] * steps[0] + steps[1] * steps[1] + 1e-30);
    return min(distances.x, min(distances.y, distances.z));
}

// The longer side of the triangle's bounding box, in pixels, by which the software rasterizer sorts it.
float triangle_size(View view, Hit hit) {
    mat3x4 corners = clip_corners(view, hit);
    if (min(corners[0].w, min(corners[1].w, corners[2].w)) <= 0) return 1e9;
    vec2 a = corners[0].xy / corners[0].w, b = corners[1].xy / corners[1].w, c = corners[2].xy / corners[2].w;
    vec2 box = (max(a, max(b, c)) - min(a, min(b, c))) * vec2(view.size) / 2;
    return max(box.x, box.y);
}

vec3 color_of(uint which, uvec2 pixel) {
    vec3 picture = load_rgba8(push.images[0], pixel).rgb;
    if (which == VIEW_NAN) {
        // The bits are tested, since a compiler may take it that no float is a NaN.
        uvec4 bits = floatBitsToUint(load_rgba32f(push.images[1], pixel));
        uvec4 magnitudes = bits & 0x7fffffffu;
        if (any(greaterThan(magnitudes, uvec4(0x7f800000u)))) return debug_color(DEBUG_MAGENTA);
        if (any(equal(magnitudes, uvec4(0x7f800000u)))) return debug_color(DEBUG_YELLOW);
        return any(greaterThan(bits, uvec4(0x80000000u))) ? debug_color(DEBUG_BLUE) : vec3(dot(picture, vec3(0.2)));
    }
    uvec2 ids = load_rg32ui(PASS_SCENE.visibility, pixel);
    if (ids.x == NONE) return debug_color(DEBUG_NOTHING);
    View view = load_view(push.view);
    Hit hit = reconstruct_hit(PASS_SCENE.tables, view, pixel, ids);
    if (which == VIEW_WIREFRAME) return mix(debug_color(DEBUG_WHITE), 0.5 * picture, smoothstep(0, 0.8, edge_distance(view, pixel, hit)));
    if (which == VIEW_TRIANGLE_SIZE) {
        float size = triangle_size(view, hit), lit = 0.6 + 0.4 * abs(dot(hit.face_normal, hit.wo));
        return lit * debug_color(size < 1 ? DEBUG_RED : size <= param_words(1).x ? DEBUG_GREEN : DEBUG_BLUE);
    }
    api_Surface surface = describe_hit(hit, ids.x, hit.position, 0);
    if (which == VIEW_TANGENTS) return surface.tangent == vec3(0) ? vec3(0) : 0.5 + 0.5 * surface.tangent;
    return vec3(which == VIEW_ROUGHNESS ? surface.roughness : surface.metallic);
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (is_in_target(ivec2(pixel))) store_rgba8(push.images[2], pixel, vec4(color_of(param_words(0).x, pixel), 1));
}
