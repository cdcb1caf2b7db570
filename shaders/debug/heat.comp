#version 460
/* triptych
at = "display"
reads = ["overdraw"]
*/
// Colours each pixel by its count of fragments.

#include "debug/colors.glsl"
#include "lib/pixels.glsl"
#include "user/interface.glsl"

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, PASS_FRAME.size))) return;
    float count = load_rgba32f(push.images[0], pixel).x;
    uint color = count < 1 ? DEBUG_NOTHING : count < 2 ? DEBUG_BLUE : count < 3 ? DEBUG_GREEN : count < 5 ? DEBUG_YELLOW
               : count < 9 ? DEBUG_ORANGE : count < 17 ? DEBUG_RED : DEBUG_WHITE;
    store_rgba8(push.images[1], pixel, vec4(debug_color(color), 1));
}
