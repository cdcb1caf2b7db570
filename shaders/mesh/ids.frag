#version 460
/* triptych
cull = "back"          # The host turns this off for a double-sided material.
depth_test = "greater" # Depth is reversed, and the first of equal fragments wins.
depth_write = true
*/
// Writes the IDs of each fragment that passes the alpha test to the visibility buffer.

#include "mesh/draw.glsl"

layout(location = 0) perprimitiveEXT flat in uvec2 ids;
layout(location = 1) in vec3 mask_point;
layout(location = 0) out uvec2 visibility;

void main() {
    if (MASKED) {
        Material material = load_material(push.scene, load_instance(push.scene, ids.x));
        if (!(USES_OIT ? resolve_alpha(push.oit, material, mask_point, uvec2(gl_FragCoord.xy), ids)
              : passes_alpha_test(material, mask_point))) discard;
    }
    visibility = ids;
}
