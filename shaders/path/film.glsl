// The film: accumulates each path's result into the running means of its pixel.
#ifndef PATH_FILM_GLSL
#define PATH_FILM_GLSL

#include "path/state.glsl"

// The accumulation images that the denoiser needs. `emission` is NONE when it is off.
SHARED struct Guides {
    StorageIndex emission;     // Radiance that reaches the eye unscattered, and coverage.
    StorageIndex direct;       // Radiance that has scattered once, and the square of its brightness.
    StorageIndex indirect;     // All other radiance, and the square of its brightness.
    StorageIndex albedo;       // The albedo, and the square of the depth.
    StorageIndex normal_depth; // The normal, and depth.
};

SHARED struct Film {
    StorageIndex accumulation;
    Guides guides;
};

READS(Film, films);

// Updates a running mean with one sample, and returns it.
vec4 accumulate(StorageIndex image, uvec2 pixel, vec4 value, uint sample_index) {
    if (sample_index > 0) {
        vec4 mean = load_rgba32f(image, pixel);
        value = mean + (value - mean) / float(sample_index + 1);
    }
    store_rgba32f(image, pixel, value);
    return value;
}

vec4 with_second_moment(vec3 light) {
    float brightness = min(dot(light, vec3(1.0 / 3)), 1e18);
    return vec4(light, brightness * brightness);
}

void add_sample(uvec2 pixel, PathRadiance result, uint sample_index) {
    Film film = AT(films, push.outputs, 0);
    Guides guides = film.guides;
    if (guides.emission == NONE) {
        accumulate(film.accumulation, pixel, result.emission + vec4(result.direct + result.indirect, 0), sample_index);
        return;
    }
    vec4 accumulation = accumulate(guides.emission, pixel, result.emission, sample_index);
    accumulation.rgb += accumulate(guides.direct, pixel, with_second_moment(result.direct), sample_index).rgb;
    accumulation.rgb += accumulate(guides.indirect, pixel, with_second_moment(result.indirect), sample_index).rgb;
    accumulate(guides.albedo, pixel, vec4(result.albedo * float(result.depth > 0), result.depth * result.depth), sample_index);
    accumulate(guides.normal_depth, pixel, vec4(result.normal, result.depth), sample_index);
    store_rgba32f(film.accumulation, pixel, accumulation);
}

#endif
