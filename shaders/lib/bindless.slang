// What users' passes need of lib/bindless.glsl, for Slang. It compiles the rest of the GLSL as it is.

#include "shared/indices.glsl"

#define PUSH(Type) [[vk::push_constant]] ConstantBuffer<Type, Std430DataLayout> push

[[vk::binding(0, 0)]] Texture2D<vec4> sampled_images[];
[[vk::binding(1, 0)]] SamplerState samplers[];

vec4 sample_level(SampledIndex image, SamplerIndex with, vec2 uv, float level) {
    return sampled_images[NonUniformResourceIndex(image)].SampleLevel(samplers[NonUniformResourceIndex(with)], uv, level);
}

[[vk::binding(2, 0)]] [format("r32f")] RWTexture2D<float> r32f_images[];
[[vk::binding(2, 0)]] [format("rg32ui")] RWTexture2D<uvec2> rg32ui_images[];

float load_r32f(StorageIndex image, uvec2 pixel) {
    return r32f_images[NonUniformResourceIndex(image)][pixel];
}

uvec2 load_rg32ui(StorageIndex image, uvec2 pixel) {
    return rg32ui_images[NonUniformResourceIndex(image)][pixel];
}

#define READS(Type, view) [[vk::binding(3, 0)]] StructuredBuffer<Type, Std430DataLayout> view[]
#define AT(view, index, item) view[NonUniformResourceIndex(index)][item]

READS(uint, uints);

#ifdef TRACES_RAYS
[[vk::binding(4, 0)]] RaytracingAccelerationStructure accels[];
#define ACCEL(index) accels[index]
#endif
