#version 460
/* triptych
at = "display"
stages = ["vertex", "fragment"]
images.overdraw = { format = "rgba16f" }
writes = ["overdraw"]
blend = "add"
*/
// Counts the fragments in each pixel that a rasterizer without occlusion culling would make.

layout(location = 0) flat in uint is_double_sided;
layout(location = 0) out vec4 count;

void main() {
    count = vec4(gl_FrontFacing || is_double_sided != 0);
}
