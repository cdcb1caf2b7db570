#version 460
// Writes the motion image that TAA reprojects by: each pixel's motion vector, and its depth.

#include "lib/history.glsl"
#include "lib/motion.glsl"
#include "lib/pixels.glsl"

SHARED struct WriteMotion {
    SceneTables scene;
    BufferIndex view;
    PreviousFrame previous;
    StorageIndex visibility;
    StorageIndex motion;
};

PUSH(WriteMotion);

void main() {
    View view = load_view(push.view);
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, view.size))) return;

    uvec2 ids = load_rg32ui(push.visibility, pixel);
    vec3 motion = vec3(background_motion(push.previous, view, pixel), BACKGROUND_DEPTH);
    if (ids.x != NONE) {
        Hit hit = reconstruct_hit(push.scene, view, pixel, ids);
        motion = vec3(motion_vector(push.previous, view, ids, hit), dot(hit.position, view.forward));
    }
    store_rgba32f(push.motion, pixel, vec4(motion, 0));
}
