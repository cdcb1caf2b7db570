#version 460
// Nothing stands before the light. A shadow ray runs no closest-hit shader, so only this answers it.
#extension GL_EXT_ray_tracing : require

#include "path/shared.glsl"

layout(location = 0) rayPayloadInEXT Probe probe;

void main() {
    probe.ids.x = NONE;
}
