#version 460
// Fetches a corner of one of the UI's triangles.

#include "overlay/shapes.glsl"

READS(ShapeVertex, shape_vertices);

layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 tint;

void main() {
    ShapeVertex vertex = AT(shape_vertices, push.vertices, AT(uints, push.indices, gl_VertexIndex));
    gl_Position = vec4(vertex.position * 2 / push.target_size - 1, 0, 1);
    uv = vertex.uv;
    tint = unpackUnorm4x8(vertex.color);
}
