// Instances, clusters (meshlets) and their LOD groups.
#ifndef SHARED_GEOMETRY_GLSL
#define SHARED_GEOMETRY_GLSL

#include "shared/indices.glsl"

// A cluster is a meshlet, of at most this many triangles and vertices.
SHARED const uint CLUSTER_BITS = 7;
SHARED const uint CLUSTER_TRIANGLES = 1 << CLUSTER_BITS;
SHARED const uint CLUSTER_VERTICES = 128;

// A primitive's triangles are stored in chunks of this many, each wholly within one buffer.
SHARED const uint CHUNK_BITS = 16;
SHARED const uint CHUNK_TRIANGLES = 1 << CHUNK_BITS;

// An instance's class is what a rasterizer must know before it draws it.
SHARED const uint CLASS_DOUBLE_SIDED = 1;
SHARED const uint CLASS_MASKED = 2; // Masked, blended or transmissive: each fragment is tested.
SHARED const uint CLASS_COUNT = 4;
// Set beside the class in Instance.flags when the transform reverses the winding.
SHARED const uint FLAG_MIRRORED = 4;
// Set there for a primitive whose triangles are degenerate, and stand for something else.
SHARED const uint FLAG_POINTS = 8;
SHARED const uint FLAG_LINES = 16;
SHARED const uint FLAG_SPLATS = 32;
SHARED const uint TOPOLOGY_FLAGS = 56;

// The largest coordinate of a deformed vertex. Beyond it, a squared distance would overflow.
SHARED const float MAX_COORDINATE = 1e18;

// A placed primitive.
SHARED struct Instance {
    vec4 rows[3];        // Object space to scene space.
    vec4 sphere;         // In object space.
    uint first_chunk;
    uint first_cluster;
    uint cluster_count;  // Zero for points, lines and splats, which the rasterizers of triangles skip.
    uint material;
    uint flags;
    uint first_group;    // See lib/levels.glsl. Coarser clusters follow the `cluster_count` exact ones.
    uint group_count;
    float groups_radius; // A sphere of this radius at `sphere`'s centre bounds all the groups.
};

// A meshlet: neighbouring triangles, and the run of vertices that is theirs alone.
SHARED struct Cluster {
    vec4 sphere;
    vec3 cone_axis;
    float cone_cutoff;   // Points have no cone, and keep their spacing here; zero if they have none.
    uint first_triangle; // Within the primitive.
    uint triangle_count;
    uint first_vertex;   // Within the chunk.
    uint vertex_count;
};

// Clusters are culled this many at a time, one bit each in a uint. No LOD group has more.
SHARED const uint BATCH_CLUSTERS = 32;

// A group of clusters. A primitive's groups are in order of falling error, which is a distance in
// object space.
SHARED struct Group {
    vec4 sphere;
    float error;     // The error of its simplification; the largest float if it has none.
    float min_error; // The least error among its members, and those of every group before it.
    uint first_member;
    uint member_count;
};

// A cluster in a group, with the sphere and the error of the group that it was made from.
SHARED struct Member {
    vec4 sphere;
    float error;  // Zero for the exact geometry.
    uint cluster; // Within the primitive.
    uint padding[2];
};

// The error that is allowed at each point of object space. It grows with depth.
SHARED struct Tolerance {
    vec3 gradient;
    float at_origin;
    float steepness; // The gradient's length.
    uint padding[3];
};

#endif
