#version 460
// Writes the indirect arguments of a raster pass's draw of the scene.

#include "lib/cull.glsl"

SHARED struct WriteDrawArguments {
    BufferIndex ranges;     // Of the list's triangles, or for a mesh shader of its clusters.
    uint triangle_vertices; // 0 for a mesh shader.
    uint row;               // The mesh workgroups in each row of the draw.
    BufferIndex arguments;
};

PUSH(WriteDrawArguments);
WRITES(uvec4, arguments);
layout(local_size_x = 1) in;

void main() {
    uint count = class_start(push.ranges, CLASS_COUNT);
    // These are a VkDrawMeshTasksIndirectCommandEXT, and a VkDrawIndirectCommand.
    AT(arguments, push.arguments, 0) = push.triangle_vertices == 0
        ? uvec4(min(count, push.row), (count + push.row - 1) / push.row, 1, 0) : uvec4(count * push.triangle_vertices, 1, 0, 0);
}
