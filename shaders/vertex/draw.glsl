// How the index buffer names vertices.
//
// Without gl_PrimitiveID, a triangle's ID must come flat from its provoking vertex, so that one
// cannot be shared; the other two are. An index holds a slot of the visible list, above a bit that
// says "shared", above either the cluster's vertex or the cluster's triangle whose first corner it
// is.
#ifndef VERTEX_DRAW_GLSL
#define VERTEX_DRAW_GLSL

#include "lib/blend.glsl"
#include "lib/cull.glsl"

const uint SHARED_BIT = 1 << CLUSTER_BITS;
const uint SLOT_SHIFT = CLUSTER_BITS + 1;

// A device need not allow indices from 2^24 on, so longer lists are drawn in runs of this many.
SHARED const uint RUN_CLUSTERS = 65535;

SHARED struct DrawVertices {
    SceneTables scene;
    VisibleList list;
    uint first_slot;
    OitWriter oit;
};

#endif
