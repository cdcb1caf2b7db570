#version 460
// Anti-lag: shortens the history where the light has changed, as Schied et al. do in "Gradient Estimation for
// Real-Time Adaptive Temporal Filtering" (2018). They trace old samples again. This pass takes the change from
// sums over many pixels instead, in which noise cancels, and runs only while the scene is changing.

#include "svgf/shared.glsl"

// A difference is put down to noise up to this many standard deviations.
const float NOISE_SIGMAS = 1.5;
// The history is cut until it lags by about this fraction of the light.
const float MAX_LAG = 0.02;

SHARED struct Antilag {
    uvec2 size;
    StorageIndex samples[SIGNALS];
    SignalHistory history;
    StorageIndex sums[SIGNALS];
};

PUSH(Antilag);

// The relative change of light that a sum of `compare.comp` shows beyond doubt.
float significant_change(vec4 sums) {
    return max(abs(sums.x) - NOISE_SIGMAS * sqrt(sums.y), 0) / max(max(sums.z, sums.w), 1e-30);
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, push.size))) return;
    vec4 frames = load_rgba32f(push.history.frames, pixel);
    if (frames.x == 0) return;

    uvec2 tiles = (push.size + CHANGE_TILE - 1) / CHANGE_TILE;
    ivec2 corner = ivec2(pixel + CHANGE_TILE / 2) / int(CHANGE_TILE) - 2;
    for (uint signal = 0; signal < SIGNALS; signal++) {
        // A wide window finds a faint change, and the pixel's own tile a narrow shadow.
        vec4 wide = vec4(0), own = load_rgba32f(push.sums[signal], pixel / CHANGE_TILE);
        for (int tap = 0; tap < 16; tap++) wide += load_rgba32f(push.sums[signal], clamp_pixel(corner + ivec2(tap & 3, tap >> 2), tiles));
        float change = max(significant_change(wide), significant_change(own * vec4(1, 2, 1, 1)));
        float history_length = frames[signal] - 1, kept = min(history_length, MAX_LAG / max(change, 1e-9));
        if (kept == history_length) continue;
        vec4 sampled = with_second_moment(load_rgba32f(push.samples[signal], pixel).rgb);
        float old_share = kept / (kept + 1) * (history_length + 1) / history_length;
        store_rgba32f(push.history.signals[signal], pixel, mix(sampled, load_rgba32f(push.history.signals[signal], pixel), old_share));
        frames[signal] = kept + 1;
    }
    store_rgba32f(push.history.frames, pixel, frames);
}
