#version 460
// Miss: the camera ray hit nothing.
#extension GL_EXT_ray_tracing : require

#include "lib/bindless.glsl"

layout(location = 0) rayPayloadInEXT uvec2 ids;

void main() {
    ids = uvec2(NONE);
}
