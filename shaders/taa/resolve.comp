#version 460
// Temporal anti-aliasing (TAA): blends a jittered frame into the reprojected mean of those before.
// After Karis, "High Quality Temporal Supersampling" (2014), with the variance clipping of Salvi, "An
// Excursion in Temporal Supersampling" (2016).
//
// It averages linear radiance over the pixel's square, so that a still picture converges to what as many
// samples give. crates/cpu/src/taa.rs is the same filter in Rust.

#include "lib/history.glsl"
#include "lib/pixels.glsl"
#include "shared/motion.glsl"

SHARED struct TaaImages {
    StorageIndex color;
    StorageIndex state; // How many frames each pixel's colour is worth, and its motion vector.
};

SHARED struct ResolveTaa {
    uvec2 size;
    uvec2 history_size;
    TaaImages history; // NONE if there is none.
    TaaImages to;
    StorageIndex radiance;
    StorageIndex motion;
    float first_frames; // How many frames the radiance is worth where there is no history.
    uint is_changing;   // Whether the scene or its light has changed in the last frames.
};

PUSH(ResolveTaa);

// What this frame has in the 3×3 pixels around one.
struct Neighbourhood {
    vec4 mean;
    vec4 deviation;
    vec2 motion; // That of the nearest surface, so that an edge moves with its object.
};

Neighbourhood neighbourhood_of(ivec2 pixel) {
    vec4 sum = vec4(0), squares = vec4(0);
    vec3 nearest = load_rgba32f(push.motion, pixel).xyz;
    for (int tap = 0; tap < 9; tap++) {
        uvec2 other = clamp_pixel(pixel + ivec2(tap % 3, tap / 3) - 1, push.size);
        vec4 color = min(load_rgba32f(push.radiance, other), 1e18);
        sum += color;
        squares += color * color;
        vec3 motion = load_rgba32f(push.motion, other).xyz;
        if (motion.z < 0.98 * nearest.z) nearest = motion;
    }
    return Neighbourhood(sum / 9, sqrt(max(squares / 9 - sum * sum / 81, 0)), nearest.xy);
}

// The history at a position, by the Catmull-Rom spline, and its mean over 3×3 pixels there.
vec4 sample_history(vec2 position, out vec4 mean) {
    ivec2 corner = ivec2(floor(position)) - 1;
    vec2 within = fract(position);
    vec4 across = catmull_rom(within.x), down = catmull_rom(within.y), color = vec4(0), least = vec4(1e30);
    vec4 box_across = vec4(1 - within.x, 1, 1, within.x), box_down = vec4(1 - within.y, 1, 1, within.y);
    mean = vec4(0);
    for (int y = 0; y < 4; y++) {
        for (int x = 0; x < 4; x++) {
            vec4 texel = load_rgba32f(push.history.color, clamp_pixel(corner + ivec2(x, y), push.history_size));
            color += across[x] * down[y] * texel;
            mean += box_across[x] * box_down[y] / 9 * texel;
            least = min(least, texel);
        }
    }
    // The spline's negative lobes would leave a dark ring around a lamp.
    return max(color, least);
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (!is_inside(pixel, push.size)) return;

    vec4 color = load_rgba32f(push.radiance, pixel);
    Neighbourhood near = neighbourhood_of(pixel);
    vec2 position = history_position(vec2(pixel) + 0.5 + near.motion, push.size, push.history_size);
    float frames = push.first_frames;
    if (push.history.color != NONE && covers(position, push.history_size)) {
        vec4 mean, history = sample_history(position, mean);
        uvec2 state = load_rg32ui(push.history.state, clamp_pixel(ivec2(round(position)), push.history_size));
        float speed = length(near.motion) + (push.size == push.history_size ? 0 : 1);
        float max_frames = 1 / mix(1 / TAA_STILL_FRAMES, 1 / TAA_MOVING_FRAMES, min(8 * speed, 1));
        frames = min(uintBitsToFloat(state.x), max_frames);

        // A point that moved otherwise a frame ago was another surface.
        float acceleration = length(near.motion - unpackHalf2x16(state.y));
        frames = min(frames, 1 + 8 / (acceleration * acceleration + 1e-3));
        if (push.is_changing != 0) {
            float change = brightness(abs(mean - near.mean).rgb) / brightness(near.deviation.rgb + 0.02 * near.mean.rgb + 1e-20);
            frames = min(frames, TAA_CHANGING_FRAMES / (1 + 16 * change * change * change * change));
        }
        if (push.is_changing != 0 || speed > 1e-3) {
            history = clamp(history, near.mean - TAA_CLIP_SIGMAS * near.deviation, near.mean + TAA_CLIP_SIGMAS * near.deviation);
        }
        color = mix(history, color, 1 / ++frames);
    }
    store_rgba32f(push.to.color, pixel, vec4(color.rgb, min(color.a, 1)));
    store_rg32ui(push.to.state, pixel, uvec2(floatBitsToUint(frames), packHalf2x16(clamp(near.motion, -6e4, 6e4))));
}
