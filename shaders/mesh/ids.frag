#version 460
// Writes the IDs of whatever the alpha mask leaves.

#include "mesh/draw.glsl"

layout(location = 0) perprimitiveEXT flat in uvec2 ids;
layout(location = 1) in vec3 mask_point;
layout(location = 0) out uvec2 visibility;

void main() {
    if (MASKED) {
        Material material = load_material(push.scene, load_instance(push.scene, ids.x));
        if (!(GATHERS ? hides(push.gather, material, mask_point, uvec2(gl_FragCoord.xy), ids) : is_solid(material, mask_point))) discard;
    }
    visibility = ids;
}
