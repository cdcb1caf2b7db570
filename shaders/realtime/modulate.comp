#version 460
// Puts a real-time frame together: each signal times its albedo, and the light that is not filtered.

#include "lib/pixels.glsl"
#include "realtime/frame.glsl"

SHARED struct Modulate {
    uvec2 size;
    StorageIndex albedos;
    StorageIndex unfiltered;
    StorageIndex signals[SIGNALS];
    StorageIndex radiance;
};

PUSH(Modulate);

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, push.size))) return;
    SignalAlbedos albedos = load_albedos(push.albedos, pixel);
    vec3 diffuse = load_rgba32f(push.signals[SIGNAL_DIRECT], pixel).rgb + load_rgba32f(push.signals[SIGNAL_INDIRECT], pixel).rgb;
    vec3 scattered = albedos.diffuse * diffuse + albedos.specular * load_rgba32f(push.signals[SIGNAL_SPECULAR], pixel).rgb;
    store_rgba32f(push.radiance, pixel, load_rgba32f(push.unfiltered, pixel) + vec4(scattered, 0));
}
