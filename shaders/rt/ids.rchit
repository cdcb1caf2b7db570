#version 460
// Reports the nearest triangle.
#extension GL_EXT_ray_tracing : require

#include "lib/rays.glsl"

layout(location = 0) rayPayloadInEXT uvec2 ids;

void main() {
    ids = ids_of_hit(gl_InstanceCustomIndexEXT, gl_GeometryIndexEXT, gl_PrimitiveID);
}
