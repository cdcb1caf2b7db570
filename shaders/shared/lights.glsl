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

// An instance's entry in the table of area lights.
SHARED struct Emitter {
    float pdf; // The instance's probability, over its primitive's area in object space.
    uint first_cdf;
    uint triangle_count;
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
