#version 460
// Writes the IDs of whatever the alpha mask leaves.

#include "vertex/draw.glsl"

PUSH(DrawVertices);
layout(constant_id = 0) const bool MASKED = false;

layout(location = 0) flat in uvec2 ids;
layout(location = 1) in vec3 mask_point;
layout(location = 0) out uvec2 visibility;

void main() {
    if (MASKED && !is_solid(load_material(push.scene, load_instance(push.scene, ids.x)), mask_point)) discard;
    visibility = ids;
}
