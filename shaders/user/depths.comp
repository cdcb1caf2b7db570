#version 460
// Writes the depth buffer that a raster pass starts with, from the visibility buffer, whichever pipeline drew it.

#include "lib/pixels.glsl"
#include "lib/surface.glsl"

SHARED struct WriteDepths {
    uvec2 size;
    SceneTables scene;
    BufferIndex view;
    StorageIndex visibility;
    BufferIndex depths;
};

PUSH(WriteDepths);
WRITES(float, depths);

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, push.size))) return;
    View view = load_view(push.view);
    uvec2 at = (2 * pixel + 1) * view.size / (2 * push.size), ids = load_rg32ui(push.visibility, at);
    float depth = 0;
    if (ids.x != NONE) {
        vec4 clip = view.clip_from_eye * vec4(reconstruct_hit(push.scene, view, at, ids).position, 1);
        depth = clip.z > 0 && clip.w > 0 ? min(clip.z / clip.w, 1) : 0;
    }
    AT(depths, push.depths, pixel.y * push.size.x + pixel.x) = depth;
}
