#version 460
// The ray met nothing.
#extension GL_EXT_ray_tracing : require

#include "lib/bindless.glsl"

layout(location = 0) rayPayloadInEXT uvec2 ids;

void main() {
    ids = uvec2(NONE);
}
