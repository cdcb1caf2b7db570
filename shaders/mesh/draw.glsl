// What the task, mesh and fragment shaders share.
#ifndef MESH_DRAW_GLSL
#define MESH_DRAW_GLSL

#extension GL_EXT_mesh_shader : require

#include "lib/blend.glsl"
#include "lib/cull.glsl"

SHARED struct DrawMeshes {
    SceneTables scene;
    Batches batches;
    BufferIndex drawn_views; // The batches' own instance views, unless culling is frozen.
    uint which_class;
    Gather gather;
};

PUSH(DrawMeshes);
layout(constant_id = 0) const bool MASKED = false;
layout(constant_id = 1) const bool GATHERS = false;

// From a task workgroup to the mesh workgroups that it starts, one for each cluster.
struct Payload {
    uint instance;
    uint clusters[BATCH_CLUSTERS];
};

#endif
