#version 460
// Writes the depth of each pixel's surface, which hides the splats behind it.

#include "lib/pixels.glsl"
#include "lib/surface.glsl"
#include "shared/splats.glsl"

SHARED struct SurfaceDepths {
    SceneTables scene;
    BufferIndex view;
    StorageIndex visibility;
    StorageIndex depths;
};

PUSH(SurfaceDepths);

void main() {
    View view = load_view(push.view);
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, view.size))) return;
    uvec2 ids = load_rg32ui(push.visibility, pixel);
    store_r32f(push.depths, pixel, ids.x == NONE ? NO_SURFACE : dot(reconstruct_hit(push.scene, view, pixel, ids).position, view.forward));
}
