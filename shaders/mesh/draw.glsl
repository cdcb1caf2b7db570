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
    OitWriter oit;
};

PUSH(DrawMeshes);
layout(constant_id = 0) const bool MASKED = false;
layout(constant_id = 1) const bool USES_OIT = false;

// How many batches a task workgroup tests: a power of two, up to BATCH_CLUSTERS.
layout(constant_id = 3) const uint TASK_BATCHES = 1;
const uint TASK_CLUSTERS = TASK_BATCHES * BATCH_CLUSTERS;

// The payload from a task workgroup to the mesh workgroups that it launches.
struct Payload {
    uvec2 clusters[TASK_CLUSTERS];  // The instance and the cluster of each that passed, in order.
    uint firsts[TASK_CLUSTERS + 1]; // Where each mesh workgroup starts among those.
};

#endif
