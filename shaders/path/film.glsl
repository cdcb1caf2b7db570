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

vec4 fold(StorageIndex image, uvec2 pixel, vec4 value, uint sample_index) {
    if (sample_index > 0) {
        vec4 accumulation = load_rgba32f(image, pixel);
        value = accumulation + (value - accumulation) / float(sample_index + 1);
    }
    store_rgba32f(image, pixel, value);
    return value;
}

vec4 with_square(vec3 light) {
    float brightness = min(dot(light, vec3(1.0 / 3)), 1e18);
    return vec4(light, brightness * brightness);
}

void expose(uvec2 pixel, Exposure exposure, uint sample_index) {
    Guides guides = push.guides;
    if (guides.seen == NONE) {
        fold(push.accumulation, pixel, exposure.seen + vec4(exposure.direct + exposure.indirect, 0), sample_index);
        return;
    }
    vec4 accumulation = fold(guides.seen, pixel, exposure.seen, sample_index);
    accumulation.rgb += fold(guides.direct, pixel, with_square(exposure.direct), sample_index).rgb;
    accumulation.rgb += fold(guides.indirect, pixel, with_square(exposure.indirect), sample_index).rgb;
    fold(guides.albedo, pixel, vec4(exposure.albedo * exposure.seen.a, 0), sample_index);
    fold(guides.shape, pixel, vec4(exposure.normal, exposure.depth), sample_index);
    store_rgba32f(push.accumulation, pixel, accumulation);
}

#endif
