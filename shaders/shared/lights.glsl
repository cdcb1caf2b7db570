// The sun, the ground, and the path tracer's tables and constants.
#ifndef SHARED_LIGHTS_GLSL
#define SHARED_LIGHTS_GLSL

#include "shared/indices.glsl"

// The angular radius of the sun's disc, in radians.
SHARED const float SUN_RADIUS = 0.00465;

SHARED struct Sun {
    vec3 direction;   // The unit vector towards it.
    float irradiance; // 0 if there is no sun.
};

// The plane of the shadow catcher. Its shadow map covers all of it: along each axis, the point at
// distance x from the centre is at 0.5 + 0.5 x / sqrt(x² + reach²).
SHARED struct GroundPlane {
    vec3 centre;
    float reach;
};

// A node of a light BVH: bounds on where its lights are, and on where they shine.
SHARED struct LightNode {
    vec3 centre;
    float radius;
    vec3 cone_axis;      // As in `Light`.
    float cone_offset;
    float intensity;
    float inverse_range;
    uint first;          // The first child, or in a leaf the light.
    uint child_count;    // 0 in a leaf.
    uint parent;         // NONE in the root.
    uint padding[3];
};

// The cosine at a receiver is estimated as that towards a node's centre, plus this share of what the
// node's size could add, plus a bias for specular lobes and shading normals.
SHARED const float LIGHT_SLACK_WEIGHT = 0.25;
SHARED const float LIGHT_COSINE_BIAS = 0.1;

// An area light: a run of an emissive instance's triangles, which is one leaf of their light BVH.
SHARED struct Emitter {
    uint instance;
    uint first_triangle;
    uint triangle_count;
    uint first_cdf;     // The start of the CDF that picks one of the triangles by area.
    float inverse_area; // In object space.
    uint leaf;
};

// Where an instance's emitters are: triangle t belongs to emitter `first + t / run_length`.
SHARED struct InstanceEmitters {
    uint first;
    uint run_length;
};

// A ray length that crosses the whole scene, whose radius is 1.
SHARED const float FAR = 4.0;
// Russian roulette applies to a path whose throughput is below this fraction of what its first
// bounce left. A dark surface then gets indirect light with as little relative noise as a bright one.
SHARED const float ROULETTE_THRESHOLD = 0.4;
// The least throughput that Russian roulette takes a first bounce to have left.
SHARED const float MIN_ROULETTE_REFERENCE = 0.02;
// From this many bounces on, Russian roulette applies to every path, so that one between perfect mirrors ends too.
SHARED const uint LONG_PATH = 64;
// How many BSDF samples a path chooses among at the boundary of a rough volume.
SHARED const uint GLASS_CANDIDATES = 8;
// How much a ray cone widens at a bounce, in radians for an alpha of 1.
SHARED const float SPREAD_PER_ALPHA = 0.1;
// Hybrid lighting's ambient occlusion: the fraction of the environment's light that is taken to
// reach an occluding surface.
SHARED const float AMBIENT_FRACTION = 0.5;
// The distance within which a surface occludes ambient light, in bounding radii of the scene.
SHARED const float AO_RADIUS = 0.25;
// The shadow rays of punctual lights and the sun go straight through a thin wall up to this roughness.
SHARED const float MAX_CLEAR_ROUGHNESS = 0.2;

#endif
