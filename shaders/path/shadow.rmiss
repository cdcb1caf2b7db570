#version 460
// Miss: the light is unoccluded. A shadow ray runs no closest-hit shader, so only this writes its
// payload.
#extension GL_EXT_ray_tracing : require

#include "path/shared.glsl"

layout(location = 0) rayPayloadInEXT RayPayload payload;

void main() {
    payload.ids.x = NONE;
}
