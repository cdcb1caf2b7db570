// The spatiotemporal denoiser of real-time lighting: Schied et al., "Spatiotemporal Variance-Guided
// Filtering" (SVGF, 2017), with diffuse and specular light apart as in Kozlowski and Cheblokov, "ReLAX: A
// Denoiser Tailored to Work with the ReSTIR Algorithm" (2021).
#ifndef SVGF_SHARED_GLSL
#define SVGF_SHARED_GLSL

#include "lib/pixels.glsl"
#include "realtime/frame.glsl"

// Changes of light are looked for in square tiles of this many pixels a side.
SHARED const uint CHANGE_TILE = 4;

// The running means of the signals.
SHARED struct SignalHistory {
    StorageIndex signals[SIGNALS]; // Each has its second moment in alpha.
    StorageIndex frames;           // How many frames each mean is worth.
};

// The second moment is that of the colours, and not of their mean: resampling among coloured lights evens out
// the brightness, and leaves its noise in the hue.
vec4 with_second_moment(vec3 light) {
    return vec4(light, brightness(light * light));
}

#endif
