#version 460
// Shows the scene in grey, and lights up the pixels where three visibility buffers differ.

#include "lib/pixels.glsl"
#include "lib/surface.glsl"

// Depths within this relative difference are the same.
SHARED const float SAME_DEPTH = 1e-3;

const vec3 OTHER_TRIANGLE = vec3(1, 0.6, 0);
const vec3 OTHER_DEPTH = vec3(1, 0, 1);

SHARED struct ShowDifference {
    SceneTables scene;
    BufferIndex view;
    StorageIndex visibility[3];
    StorageIndex to;
};

PUSH(ShowDifference);

void main() {
    View view = load_view(push.view);
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, view.size))) return;

    uvec2 first = load_rg32ui(push.visibility[0], pixel);
    float first_depth = 0;
    vec3 color = vec3(0);
    for (uint i = 0; i < 3; i++) {
        uvec2 ids = load_rg32ui(push.visibility[i], pixel);
        if (i > 0 && (ids == first || color == OTHER_DEPTH)) continue;
        float depth = 0, facing = 0;
        if (ids.x != NONE) {
            Hit hit = reconstruct_hit(push.scene, view, pixel, ids);
            depth = dot(hit.position, view.forward);
            facing = abs(dot(hit.face_normal, hit.wo));
        }
        if (i == 0) {
            first_depth = depth;
            color = vec3(0.01 + 0.12 * facing);
        } else {
            color = abs(depth - first_depth) <= SAME_DEPTH * first_depth ? OTHER_TRIANGLE : OTHER_DEPTH;
        }
    }
    store_rgba32f(push.to, pixel, vec4(color, 1));
}
