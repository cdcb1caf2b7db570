#version 460
// The path has left the scene.
#extension GL_EXT_ray_tracing : require

#include "path/shared.glsl"

layout(location = 0) rayPayloadInEXT Probe probe;

void main() {
    probe.ids = uvec2(NONE);
}
