#version 460
// Sums, over each tile, how this frame's samples differ from their running means.

#include "svgf/shared.glsl"

SHARED struct CompareSignals {
    uvec2 size;
    StorageIndex samples[SIGNALS];
    SignalHistory history;
    StorageIndex sums[SIGNALS]; // Of the difference in brightness, of the variance, and of the two brightnesses.
};

PUSH(CompareSignals);

void main() {
    uvec2 tile = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(tile * CHANGE_TILE, push.size))) return;
    for (uint signal = 0; signal < SIGNALS; signal++) {
        vec4 sums = vec4(0);
        for (uint tap = 0; tap < CHANGE_TILE * CHANGE_TILE; tap++) {
            uvec2 pixel = clamp_pixel(ivec2(tile * CHANGE_TILE + uvec2(tap % CHANGE_TILE, tap / CHANGE_TILE)), push.size);
            float sampled = brightness(load_rgba32f(push.samples[signal], pixel).rgb);
            vec4 mean = load_rgba32f(push.history.signals[signal], pixel);
            float expected = brightness(mean.rgb), difference = sampled - expected;
            sums += vec4(difference, max(mean.a - brightness(mean.rgb * mean.rgb), 0), sampled, expected);
        }
        store_rgba32f(push.sums[signal], tile, sums);
    }
}
