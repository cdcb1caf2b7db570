#version 460
/* triptych
blend = "premultiplied"
*/
// Colours the UI's glyphs and shapes.

#include "overlay/shapes.glsl"

layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    color = tint * sample_level(push.image, push.with, uv, 0);
}
