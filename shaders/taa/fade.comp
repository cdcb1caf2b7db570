#version 460
// Fades from the last moving picture to the samples that a resting camera accumulates.

#include "lib/history.glsl"
#include "lib/pixels.glsl"

SHARED struct Fade {
    uvec2 size;
    uvec2 history_size;
    vec2 weights;   // Those of the accumulation image above `split_row`, and from there on.
    uint split_row;
    StorageIndex history;
    StorageIndex accumulation;
    StorageIndex to;
};

PUSH(Fade);

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, push.size))) return;

    vec2 position = history_position(vec2(pixel) + 0.5, push.size, push.history_size);
    vec4 color = vec4(0);
    for (int tap = 0; tap < 4; tap++) {
        ivec2 texel = ivec2(floor(position)) + ivec2(tap & 1, tap >> 1);
        vec2 weights = 1 - abs(vec2(texel) - position);
        color += weights.x * weights.y * load_rgba32f(push.history, clamp_pixel(texel, push.history_size));
    }
    // Rows that have no sample yet hold anything.
    float weight = pixel.y < push.split_row ? push.weights.x : push.weights.y;
    if (weight > 0) color = mix(color, load_rgba32f(push.accumulation, pixel), weight);
    store_rgba32f(push.to, pixel, color);
}
