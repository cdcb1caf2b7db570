#version 460
// Temporal anti-aliasing (TAA): blends a jittered frame into the reprojected mean of those before.
// After Karis, "High Quality Temporal Supersampling" (2014), with the variance clipping of Salvi, "An
// Excursion in Temporal Supersampling" (2016).
//
// Each reprojection blurs the history, so it has 2×2 texels for each pixel, and a frame's sample goes to the
// one that it lies in. The pixel is their mean in linear radiance: the box filter that samples converge to.
// crates/cpu/src/taa.rs is the same filter in Rust.

#include "lib/history.glsl"
#include "lib/pixels.glsl"
#include "shared/motion.glsl"

SHARED struct TaaImages {
    StorageIndex color;
    StorageIndex state; // How many samples each texel's colour is worth, and its motion vector.
};

SHARED struct ResolveTaa {
    vec4 sample_weights; // How much of a sample each of a pixel's texels gets.
    uvec2 size;
    uvec2 history_size;  // In texels.
    TaaImages history;   // NONE if there is none.
    TaaImages to;
    StorageIndex radiance;
    StorageIndex motion;
    StorageIndex resolved;
    uint is_changing;    // Whether the scene or its light has changed in the last frames.
};

PUSH(ResolveTaa);

// What this frame has in the 3×3 pixels around one.
struct Neighbourhood {
    vec4 mean;
    vec4 deviation;
    vec4 floor;  // The least that the pixel may show, against the dark ring that interpolation leaves around a lamp.
    vec2 motion; // That of the nearest surface, so that an edge moves with its object.
};

Neighbourhood neighbourhood_of(ivec2 pixel) {
    vec4 sum = vec4(0), squares = vec4(0), low = vec4(1e18), high = vec4(1e-20);
    vec3 nearest = load_rgba32f(push.motion, pixel).xyz;
    for (int tap = 0; tap < 9; tap++) {
        uvec2 other = clamp_pixel(pixel + ivec2(tap % 3, tap / 3) - 1, push.size);
        vec4 color = min(load_rgba32f(push.radiance, other), 1e18);
        sum += color;
        squares += color * color;
        low = min(low, color);
        high = max(high, color);
        vec3 motion = load_rgba32f(push.motion, other).xyz;
        if (motion.z < 0.98 * nearest.z) nearest = motion;
    }
    return Neighbourhood(sum / 9, sqrt(max(squares / 9 - sum * sum / 81, 0)), low * (1 - low / high), nearest.xy);
}

// The weights of the six texels around a position, for quintic Lagrange interpolation. Applied frame after
// frame, a lower order would blur edges and shift them.
float[6] quintic_weights(float t) {
    float weights[6];
    for (int i = 0; i < 6; i++) {
        weights[i] = 1;
        for (int j = 0; j < 6; j++) weights[i] *= i == j ? 1 : (t + 2 - j) / (i - j);
    }
    return weights;
}

// The history of the 2×2 texels from a position on, and its moments over the 7×7 around them.
mat4 sample_history(vec2 position, out vec4 mean, out vec4 deviation) {
    ivec2 corner = ivec2(floor(position)) - 2;
    float across[6] = quintic_weights(fract(position.x)), down[6] = quintic_weights(fract(position.y));
    mat4 colors = mat4(0);
    vec4 sum = vec4(0), squares = vec4(0);
    for (int y = 0; y < 7; y++) {
        vec4 left = vec4(0), right = vec4(0);
        for (int x = 0; x < 7; x++) {
            vec4 texel = load_rgba32f(push.history.color, clamp_pixel(corner + ivec2(x, y), push.history_size));
            if (x < 6) left += across[x] * texel;
            if (x > 0) right += across[x - 1] * texel;
            sum += texel;
            squares += texel * texel;
        }
        if (y < 6) colors += down[y] * mat4(left, right, vec4(0), vec4(0));
        if (y > 0) colors += down[y - 1] * mat4(vec4(0), vec4(0), left, right);
    }
    mean = sum / 49;
    deviation = sqrt(max(squares / 49 - mean * mean, 0));
    return colors;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (!is_inside(pixel, push.size)) return;

    vec4 color = min(load_rgba32f(push.radiance, pixel), 1e18), samples = vec4(0);
    Neighbourhood near = neighbourhood_of(pixel);
    vec2 centre = history_position(2 * (vec2(pixel) + 0.5 + near.motion), 2 * push.size, push.history_size);
    mat4 history = mat4(color, color, color, color);
    float min_samples = 0.1;
    if (push.history.color != NONE && covers(centre, push.history_size)) {
        vec4 mean, deviation;
        history = sample_history(centre - 0.5, mean, deviation);
        float motion_change = 0;
        for (int texel = 0; texel < 4; texel++) {
            uvec2 state = load_rg32ui(push.history.state, clamp_pixel(ivec2(floor(centre)) + ivec2(texel & 1, texel >> 1), push.history_size));
            samples[texel] = uintBitsToFloat(state.x);
            motion_change += distance(near.motion, unpackHalf2x16(state.y)) / 4;
        }
        float speed = length(near.motion) + (2 * push.size == push.history_size ? 0 : 1);
        float frames = 1 / mix(1 / TAA_STILL_FRAMES, 1 / TAA_MOVING_FRAMES, min(8 * speed, 1));
        // A point that moved otherwise a frame ago was another surface.
        frames = min(frames, 1 + TAA_MOTION_TOLERANCE / (motion_change * motion_change + 1e-3));
        if (push.is_changing != 0) {
            float change = brightness(abs(mean - near.mean).rgb) / brightness(near.deviation.rgb + 0.02 * near.mean.rgb + 1e-20);
            frames = min(frames, TAA_CHANGING_FRAMES / (1 + 16 * change * change * change * change));
            min_samples += min(change * change, 1);
        }
        samples = min(samples, frames / 4);
        if (push.is_changing != 0 || speed > 1e-3) {
            // Nine samples can miss a thin line, so where nothing speaks against the history, its own contrast
            // widens the range. Downwards, a lamp's contrast does not, or it would get a dark ring.
            vec4 trusted = max(deviation - 0.1 * mean, 0)
                * (push.is_changing != 0 ? 0 : TAA_TRUSTED_SIGMAS / (1 + motion_change * motion_change / TAA_TRUSTED_MOTION));
            vec4 low = near.mean - TAA_CLIP_SIGMAS * near.deviation - trusted * max(1 - deviation / (near.mean + 1e-20), 0);
            vec4 high = near.mean + TAA_CLIP_SIGMAS * near.deviation + trusted;
            for (int texel = 0; texel < 4; texel++) history[texel] = clamp(history[texel], low, high);
        }
    }

    vec4 resolved = vec4(0);
    for (int texel = 0; texel < 4; texel++) {
        // A texel that has no history, or whose light has changed, borrows the sample of another.
        float weight = max(push.sample_weights[texel], min_samples - samples[texel]);
        samples[texel] += weight;
        vec4 blended = mix(history[texel], color, weight / samples[texel]);
        uvec2 at = 2 * pixel + ivec2(texel & 1, texel >> 1);
        store_rgba32f(push.to.color, at, blended);
        store_rg32ui(push.to.state, at, uvec2(floatBitsToUint(samples[texel]), packHalf2x16(clamp(near.motion, -6e4, 6e4))));
        resolved += blended / 4;
    }
    resolved = max(resolved, near.floor);
    store_rgba32f(push.resolved, pixel, vec4(resolved.rgb, min(resolved.a, 1)));
}
