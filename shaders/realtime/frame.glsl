// What the passes of real-time lighting share: the frame's parameters, and the G-buffer.
#ifndef REALTIME_FRAME_GLSL
#define REALTIME_FRAME_GLSL

#include "lib/history.glsl"
#include "lib/motion.glsl"

// The signals that the denoiser filters apart, each demodulated by its albedo.
const uint SIGNAL_DIRECT = 0;   // Diffuse light that comes straight from a light.
const uint SIGNAL_INDIRECT = 1; // All other diffuse light.
const uint SIGNAL_SPECULAR = 2;
SHARED const uint SIGNALS = 3;

// How this frame relates to the one before.
SHARED struct Reprojection {
    vec4 previous_from_scene; // The offset and the scale that take a point to that frame's scene space.
    PreviousFrame previous;
    uvec2 history_size;
    vec2 jitter_change;       // That frame's jitter, less this frame's.
};

// What one path a pixel has found.
SHARED struct PathImages {
    StorageIndex g_buffer;         // See `GBufferSample`.
    StorageIndex albedos;          // See `SignalAlbedos`.
    StorageIndex unfiltered;       // Emission, the background and sunlight, and coverage.
    StorageIndex signals[SIGNALS]; // The specular one has its ray's length in alpha.
    StorageIndex motion;           // The first surface's motion vector and depth, and the way from there to `GBufferSample`.
    StorageIndex previous_points;  // `GBufferSample.position` in the frame before.
};

// The surface that a pixel shows, past any mirrors and clear glass.
struct GBufferSample {
    vec3 position;    // In scene space. Where the ray leaves the scene, it is far along that ray.
    vec3 normal;
    float roughness;
    bool has_diffuse;
    bool is_lit;      // False for the background and for unlit surfaces, which have only a position.
};

uvec4 pack_g_buffer(GBufferSample texel) {
    uint bits = packUnorm4x8(vec4(0.5 + 0.5 * texel.normal, texel.roughness)) & ~(1 << 24) | uint(texel.has_diffuse) << 24;
    return uvec4(floatBitsToUint(texel.position), texel.is_lit ? bits : 0);
}

GBufferSample load_g_buffer(StorageIndex g_buffer, uvec2 pixel) {
    uvec4 bits = load_rgba32ui(g_buffer, pixel);
    vec4 unpacked = unpackUnorm4x8(bits.w);
    return GBufferSample(uintBitsToFloat(bits.xyz), 2 * unpacked.xyz - 1, unpacked.w, (bits.w & 1 << 24) != 0, bits.w != 0);
}

// What the signals are multiplied by to give radiance, and the width of the pixel on its surface.
struct SignalAlbedos {
    vec3 diffuse;
    vec3 specular;
    float footprint;
};

uvec4 pack_albedos(SignalAlbedos albedos) {
    return uvec4(packHalf2x16(albedos.diffuse.rg), packHalf2x16(vec2(albedos.diffuse.b, albedos.specular.r)),
                 packHalf2x16(albedos.specular.gb), floatBitsToUint(albedos.footprint));
}

SignalAlbedos load_albedos(StorageIndex albedos, uvec2 pixel) {
    uvec4 bits = load_rgba32ui(albedos, pixel);
    vec2 middle = unpackHalf2x16(bits.y);
    return SignalAlbedos(vec3(unpackHalf2x16(bits.x), middle.x), vec3(middle.y, unpackHalf2x16(bits.z)), uintBitsToFloat(bits.w));
}

// How nearly another texel lies on a texel's surface, from 0 to 1. The two are `pixels` apart.
float surface_weight(GBufferSample texel, float footprint, GBufferSample other, float pixels) {
    vec3 offset = other.position - texel.position;
    float height = abs(dot(offset, texel.normal + other.normal)) / (footprint * (2 + pixels) + 0.1 * length(offset));
    float alignment = max(dot(texel.normal, other.normal), 0);
    return other.is_lit ? clamp(1.5 - height, 0, 1) * min(alignment * alignment, 1) : 0;
}

#endif
