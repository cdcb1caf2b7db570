// The denoiser: an edge-avoiding à-trous filter (Dammertz et al. 2010), steered by each pixel's
// variance as in SVGF (Schied et al. 2017).
//
// It filters scattered light demodulated by albedo, so that textures, emitters and the environment
// stay sharp. Direct light is filtered apart from indirect, whose greater noise would blur its
// shadows.
#ifndef DENOISE_SHARED_GLSL
#define DENOISE_SHARED_GLSL

#include "lib/history.glsl"
#include "lib/pixels.glsl"
#include "shared/denoise.glsl"

SHARED struct Denoise {
    uvec2 size;
    StorageIndex from;         // Light, and in alpha its variance, or at first its brightness's mean square.
    StorageIndex to;
    StorageIndex albedo;       // The albedo, and the mean square of the depth.
    StorageIndex normal_depth; // The normal, and depth.
    StorageIndex onto;         // Given to the last pass, which adds its light to this.
    uint stride;
    uint samples;
    uint padding;
};

PUSH(Denoise);

// The albedo, biased away from zero so that it can be divided by.
vec3 albedo_at(uvec2 pixel) {
    return load_rgba32f(push.albedo, pixel).rgb + 0.01;
}

#endif
