// Reading the images that the frame before has left. They may have another size than this frame's.
#ifndef LIB_HISTORY_GLSL
#define LIB_HISTORY_GLSL

#include "lib/bindless.glsl"

// The depth that the motion image gives to the background.
const float BACKGROUND_DEPTH = 1e30;

float brightness(vec3 color) {
    return dot(color, vec3(1.0 / 3));
}

bool is_inside(ivec2 pixel, uvec2 size) {
    return all(lessThan(uvec2(pixel), size));
}

uvec2 clamp_pixel(ivec2 pixel, uvec2 size) {
    return uvec2(clamp(pixel, ivec2(0), ivec2(size) - 1));
}

// Takes a position in this frame's picture to one in a history image, with texel centres at whole
// numbers. Both pictures show the same vertical field of view.
vec2 history_position(vec2 position, uvec2 size, uvec2 history_size) {
    vec2 scaled = (position - 0.5 * vec2(size)) * (float(history_size.y) / size.y) + 0.5 * vec2(history_size);
    return clamp(scaled - 0.5, -4, 1e6);
}

bool covers(vec2 position, uvec2 size) {
    return all(greaterThan(position, vec2(-0.5))) && all(lessThan(position, vec2(size) - 0.5));
}

#endif
