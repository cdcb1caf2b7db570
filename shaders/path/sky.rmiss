#version 460
// Miss: the path has left the scene.
#extension GL_EXT_ray_tracing : require

#include "path/shared.glsl"

layout(location = 0) rayPayloadInEXT RayPayload payload;

void main() {
    payload.ids = uvec2(NONE);
}
