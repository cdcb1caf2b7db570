#version 460
// Draws the scene's triangles for the overdraw view.

#include "user/geometry.glsl"

layout(location = 0) flat out uint is_double_sided;

void main() {
    api_Vertex vertex = api_scene_vertex(gl_VertexIndex);
    gl_Position = vertex.clip;
    is_double_sided = uint(vertex.is_double_sided);
}
