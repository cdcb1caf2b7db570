// The one bindless descriptor set, and the only way that shaders reach it.
//
// Any index may differ between neighbouring invocations. Each accessor therefore puts
// nonuniformEXT on the very operand that the access consumes: the qualifier does not survive a
// temporary or a function call, and without it the picture is wrong on some devices only.
#ifndef LIB_BINDLESS_GLSL
#define LIB_BINDLESS_GLSL

#extension GL_EXT_nonuniform_qualifier : require

#include "shared/indices.glsl"

SHARED const uint BINDING_SAMPLED = 0;
SHARED const uint BINDING_SAMPLERS = 1;
SHARED const uint BINDING_STORAGE = 2;
SHARED const uint BINDING_BUFFERS = 3;
SHARED const uint BINDING_ACCELS = 4;

// Declares the pass's push constants, as `push`.
#define PUSH(Type) layout(push_constant, std430) uniform Push { Type push; }

// Textures

layout(set = 0, binding = BINDING_SAMPLED) uniform texture2D sampled_images[];
layout(set = 0, binding = BINDING_SAMPLERS) uniform sampler samplers[];

#define COMBINED(image, with) \
    nonuniformEXT(sampler2D(sampled_images[nonuniformEXT(image)], samplers[nonuniformEXT(with)]))

vec4 sample_level(SampledIndex image, SamplerIndex with, vec2 uv, float level) {
    return textureLod(COMBINED(image, with), uv, level);
}

// Storage images: one view of the binding for each format.

layout(set = 0, binding = BINDING_STORAGE, r32f) uniform image2D r32f_images[];
// Metal cannot read and write an image of two channels in one shader.
layout(set = 0, binding = BINDING_STORAGE, rg32ui) readonly uniform uimage2D rg32ui_sources[];
layout(set = 0, binding = BINDING_STORAGE, rg32ui) writeonly uniform uimage2D rg32ui_images[];
layout(set = 0, binding = BINDING_STORAGE, rgba32ui) uniform uimage2D rgba32ui_images[];
layout(set = 0, binding = BINDING_STORAGE, rgba32f) uniform image2D rgba32f_images[];
layout(set = 0, binding = BINDING_STORAGE, rgba8) uniform image2D rgba8_images[];
// The baseline lets a fragment shader see only images that are marked read-only.
layout(set = 0, binding = BINDING_STORAGE, rgba8) readonly uniform image2D rgba8_sources[];

float load_r32f(StorageIndex image, uvec2 pixel) {
    return imageLoad(r32f_images[nonuniformEXT(image)], ivec2(pixel)).x;
}

void store_r32f(StorageIndex image, uvec2 pixel, float value) {
    imageStore(r32f_images[nonuniformEXT(image)], ivec2(pixel), vec4(value));
}

uvec2 load_rg32ui(StorageIndex image, uvec2 pixel) {
    return imageLoad(rg32ui_sources[nonuniformEXT(image)], ivec2(pixel)).xy;
}

void store_rg32ui(StorageIndex image, uvec2 pixel, uvec2 value) {
    imageStore(rg32ui_images[nonuniformEXT(image)], ivec2(pixel), uvec4(value, 0, 0));
}

uvec4 load_rgba32ui(StorageIndex image, uvec2 pixel) {
    return imageLoad(rgba32ui_images[nonuniformEXT(image)], ivec2(pixel));
}

void store_rgba32ui(StorageIndex image, uvec2 pixel, uvec4 value) {
    imageStore(rgba32ui_images[nonuniformEXT(image)], ivec2(pixel), value);
}

vec4 load_rgba32f(StorageIndex image, uvec2 pixel) {
    return imageLoad(rgba32f_images[nonuniformEXT(image)], ivec2(pixel));
}

void store_rgba32f(StorageIndex image, uvec2 pixel, vec4 value) {
    imageStore(rgba32f_images[nonuniformEXT(image)], ivec2(pixel), value);
}

vec4 load_rgba8(StorageIndex image, uvec2 pixel) {
    return imageLoad(rgba8_sources[nonuniformEXT(image)], ivec2(pixel));
}

void store_rgba8(StorageIndex image, uvec2 pixel, vec4 value) {
    imageStore(rgba8_images[nonuniformEXT(image)], ivec2(pixel), value);
}

// SwiftShader reads a buffer's descriptor for inactive invocations too, whose index may be anything. There, the host
// sets this limit, which other drivers compile away.
SHARED const uint MAX_BUFFER_INDEX_ID = 99;
layout(constant_id = MAX_BUFFER_INDEX_ID) const uint MAX_BUFFER_INDEX = 0xffffffff;

// Buffers: READS(Light, lights) views every buffer as an array of Light, and
// AT(lights, index, 3) is then the fourth in the buffer at that index.

#define WRITES(Type, view) \
    layout(set = 0, binding = BINDING_BUFFERS, std430) buffer view##_block { Type items[]; } view[]
#define READS(Type, view) readonly WRITES(Type, view)
#define AT(view, index, item) view[nonuniformEXT(min(index, MAX_BUFFER_INDEX))].items[item]

READS(uint, uints);

// Acceleration structures, for shaders that define TRACES_RAYS.

#ifdef TRACES_RAYS
layout(set = 0, binding = BINDING_ACCELS) uniform accelerationStructureEXT accels[];
#define ACCEL(index) accels[nonuniformEXT(index)]
#endif

#endif
