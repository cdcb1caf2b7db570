// Folds a path's result into the means of the samples so far.
#ifndef PATH_FILM_GLSL
#define PATH_FILM_GLSL

#include "path/shared.glsl"

// One sample of one pixel; see `Guides`.
struct Exposure {
    vec4 seen;
    vec3 direct;
    vec3 indirect;
    vec3 albedo;
    vec3 normal;
    float depth;
};

// What never meets a surface that scatters has nothing to be divided by.
const Exposure NO_EXPOSURE = Exposure(vec4(0), vec3(0), vec3(0), vec3(1), vec3(0), 0);

vec4 fold(StorageIndex image, uvec2 pixel, vec4 value, uint earlier_samples) {
    if (earlier_samples > 0) {
        vec4 mean = load_rgba32f(image, pixel);
        value = mean + (value - mean) / float(earlier_samples + 1);
    }
    store_rgba32f(image, pixel, value);
    return value;
}

vec4 with_square(vec3 light) {
    float brightness = min(dot(light, vec3(1.0 / 3)), 1e18);
    return vec4(light, brightness * brightness);
}

void expose(uvec2 pixel, Exposure exposure, uint earlier_samples) {
    Guides guides = push.guides;
    if (guides.seen == NONE) {
        fold(push.mean, pixel, exposure.seen + vec4(exposure.direct + exposure.indirect, 0), earlier_samples);
        return;
    }
    vec4 mean = fold(guides.seen, pixel, exposure.seen, earlier_samples);
    mean.rgb += fold(guides.direct, pixel, with_square(exposure.direct), earlier_samples).rgb;
    mean.rgb += fold(guides.indirect, pixel, with_square(exposure.indirect), earlier_samples).rgb;
    fold(guides.albedo, pixel, vec4(exposure.albedo * exposure.seen.a, 0), earlier_samples);
    fold(guides.shape, pixel, vec4(exposure.normal, exposure.depth), earlier_samples);
    store_rgba32f(push.mean, pixel, mean);
}

#endif
