#version 460
// Reports the nearest triangle, and where it was hit.
#extension GL_EXT_ray_tracing : require

#include "path/shared.glsl"

layout(location = 0) rayPayloadInEXT Probe probe;
hitAttributeEXT vec2 later;

void main() {
    probe.ids = ids_of_hit(push.rays, gl_InstanceCustomIndexEXT, gl_GeometryIndexEXT, gl_PrimitiveID);
    probe.later = later;
    probe.distance = gl_HitTEXT;
}
