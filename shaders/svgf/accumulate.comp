#version 460
// Temporal accumulation: adds this frame's samples to the reprojected means of the signals. History
// from another surface, a disocclusion, is left out.

#include "svgf/reproject.glsl"

// The most frames that a mean stands for, where the picture moves or changes and where it keeps still. The
// first is short because TAA goes on to average many more, and reprojects them more sharply.
const float MOVING_FRAMES = 4, STILL_FRAMES = 256;

SHARED struct AccumulateSignals {
    Reprojection reprojection;
    PathImages paths;
    SignalHistory history; // NONE if there is none.
    SignalHistory to;
    StorageIndex previous_g_buffer;
    StorageIndex motion;   // The motion image for TAA, which follows whatever gives the pixel most of its light.
    BufferIndex view;
    uint is_changing;
};

PUSH(AccumulateSignals);

// The four texels of the history around a position, and their bilinear weights where they show the surface.
struct Taps {
    vec2 position;
    vec4 weights;
    bool are_all_valid;
};

Taps find_taps(View view, uvec2 pixel, vec2 motion, GBufferSample previous, float footprint) {
    uvec2 size = push.reprojection.history_size;
    Taps taps = Taps(history_position(vec2(pixel) + 0.5 + motion, view.size, size), vec4(0), true);
    for (int tap = 0; tap < 4; tap++) {
        ivec2 texel = ivec2(floor(taps.position)) + ivec2(tap & 1, tap >> 1);
        vec2 bilinear = 1 - abs(vec2(texel) - taps.position);
        GBufferSample other = load_g_buffer(push.previous_g_buffer, clamp_pixel(texel, size));
        bool is_valid = is_inside(texel, size) && other.has_diffuse == previous.has_diffuse
            && surface_weight(previous, footprint, other, 1) > 0.3;
        // Jitter changes which surface a pixel on an edge shows, so even a far texel is of use.
        taps.weights[tap] = is_valid ? bilinear.x * bilinear.y + 1e-5 : 0;
        taps.are_all_valid = taps.are_all_valid && is_valid;
    }
    taps.weights /= max(dot(taps.weights, vec4(1)), 1e-20);
    return taps;
}

vec4 sample_bilinear(StorageIndex image, Taps taps) {
    vec4 sum = vec4(0);
    for (int tap = 0; tap < 4; tap++) {
        ivec2 texel = ivec2(floor(taps.position)) + ivec2(tap & 1, tap >> 1);
        sum += taps.weights[tap] * load_rgba32f(image, clamp_pixel(texel, push.reprojection.history_size));
    }
    return sum;
}

// The weights of the four texels around a position, for cubic Lagrange interpolation.
vec4 cubic_weights(float t) {
    return vec4(-t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2, -(t + 1) * t * (t - 2) / 2, (t + 1) * t * (t - 1) / 6);
}

// Samples with a cubic filter, since a bilinear filter would blur shadows and reflections a little
// more in each frame. The result is held to the range of the four texels that are known to be valid.
vec4 sample_sharp(StorageIndex image, Taps taps) {
    if (!taps.are_all_valid) return sample_bilinear(image, taps);
    vec4 across = cubic_weights(fract(taps.position.x)), down = cubic_weights(fract(taps.position.y));
    vec4 sum = vec4(0), low = vec4(3e38), high = vec4(0);
    float total = 0;
    for (int tap = 0; tap < 16; tap++) {
        ivec2 offset = ivec2(tap & 3, tap >> 2);
        int outer = int(offset.x % 3 == 0) + int(offset.y % 3 == 0);
        if (outer == 2) continue;
        vec4 texel = load_rgba32f(image, clamp_pixel(ivec2(floor(taps.position)) - 1 + offset, push.reprojection.history_size));
        sum += across[offset.x] * down[offset.y] * texel;
        total += across[offset.x] * down[offset.y];
        low = outer == 0 ? min(low, texel) : low;
        high = outer == 0 ? max(high, texel) : high;
    }
    return clamp(sum / total, low, high);
}

void main() {
    View view = load_view(push.view);
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, view.size))) return;

    GBufferSample texel = load_g_buffer(push.paths.g_buffer, pixel), previous = texel;
    previous.position = load_rgba32f(push.paths.previous_points, pixel).xyz;
    SignalAlbedos albedos = load_albedos(push.paths.albedos, pixel);
    vec4 first = load_rgba32f(push.paths.motion, pixel), means[SIGNALS] = vec4[](vec4(0), vec4(0), vec4(0));
    vec2 motion = first.xy;
    vec3 frames = vec3(0);
    bool has_history = push.history.frames != NONE, is_replaced = first.w > 0;
    if (has_history && is_replaced) motion = search_motion(push.reprojection, push.previous_g_buffer, view, pixel, first, previous.position);

    if (has_history && texel.is_lit) {
        Taps taps = find_taps(view, pixel, motion, previous, albedos.footprint);
        frames = sample_bilinear(push.history.frames, taps).xyz;
        means[SIGNAL_DIRECT] = sample_sharp(push.history.signals[SIGNAL_DIRECT], taps);
        means[SIGNAL_INDIRECT] = sample_bilinear(push.history.signals[SIGNAL_INDIRECT], taps);

        float depth = is_replaced ? 0 : reflection_depth(push.paths, view.size, ivec2(pixel), texel, albedos.footprint);
        vec2 specular_motion = depth > 0 ? virtual_motion(push.reprojection, view, pixel, first, depth) : motion;
        float parallax = distance(specular_motion, motion);
        if (parallax > 0.01) {
            taps = find_taps(view, pixel, specular_motion, previous, albedos.footprint);
            frames.z = sample_bilinear(push.history.frames, taps).z;
        }
        means[SIGNAL_SPECULAR] = sample_sharp(push.history.signals[SIGNAL_SPECULAR], taps);

        float speed = length(motion) + parallax + float(view.size != push.reprojection.history_size || push.is_changing != 0);
        frames = min(frames, 1 / mix(1 / STILL_FRAMES, 1 / MOVING_FRAMES, min(8 * speed, 1)));
        if (brightness(albedos.specular) > brightness(albedos.diffuse)) motion = specular_motion;
    }

    frames += float(texel.is_lit);
    for (uint signal = 0; signal < SIGNALS; signal++) {
        vec4 sampled = with_second_moment(load_rgba32f(push.paths.signals[signal], pixel).rgb);
        store_rgba32f(push.to.signals[signal], pixel, mix(means[signal], sampled, 1 / max(frames[signal], 1)));
    }
    store_rgba32f(push.to.frames, pixel, vec4(frames, 0));
    store_rgba32f(push.motion, pixel, vec4(motion, first.z + first.w, 0));
}
