// A path between two bounces, and how it starts and gathers light.
#ifndef PATH_STATE_GLSL
#define PATH_STATE_GLSL

#include "path/media.glsl"

// One sample of one pixel.
struct PathRadiance {
    vec4 emission; // Radiance that reaches the eye unscattered, and coverage.
    vec3 direct;
    vec3 indirect;
    vec3 albedo;
    vec3 normal;
    float depth;
};

// The albedo starts white, so that demodulation leaves alone a path that never scatters.
const PathRadiance NO_RADIANCE = PathRadiance(vec4(0), vec3(0), vec3(0), vec3(1), vec3(0), 0);

struct Path {
    Sampler rng;
    vec3 direction;     // The ray that led to the hit.
    float distance;
    uvec2 ids;
    vec2 barycentrics;
    mat2x3 ray_offsets; // To neighbouring pixels' rays, or the cone's edges, for the mip level.
    float spread;       // The ray cone's angle, in radians.
    vec3 throughput;
    float eta_scale;    // Refraction's scaling of the throughput, which Russian roulette ignores.
    float first_throughput;  // The throughput after the first bounce, against which Russian roulette judges.
    float pdf;          // The pdf of the last BSDF sample, for MIS.
    vec3 receiver_normal; // The normal that the light BVH was given at the last vertex, for MIS.
    uvec4 media;        // The volumes that the ray is in; see path/media.glsl.
    float wavelength;   // In nanometres.
    bool is_dispersed;  // Whether the path's course depends on its wavelength.
    float clarity;      // How much of a transparent background shows, if the ray leaves the scene.
    bool has_scattered; // Whether it has sampled a lobe that is not a mirror.
    uint bounces;
    bool is_last_hit;   // The hit adds its emission, and the path ends.
    PathRadiance result;
};

// What radiance that reaches the eye after `bounces` bounces adds to the sample. Indirect light is
// clamped against fireflies.
vec3 contribution(Tracing tracing, Path path, uint bounces, vec3 radiance) {
    if (LAYERED && path.is_dispersed) radiance *= spectral_weight(path.wavelength);
    if (bounces > 1) radiance *= min(tracing.max_radiance / max(max_component(radiance), 1e-30), 1);
    return radiance;
}

// Adds radiance to the sample's emission, direct light or indirect light, by its number of bounces.
void add_radiance(Tracing tracing, inout Path path, uint bounces, vec3 radiance) {
    radiance = contribution(tracing, path, bounces, radiance);
    path.result.emission.rgb += bounces == 0 ? radiance : vec3(0);
    path.result.direct += bounces == 1 ? radiance : vec3(0);
    path.result.indirect += bounces > 1 ? radiance : vec3(0);
}

// Starts a path at the pixel's primary hit, and returns whether there is one. Among blended
// fragments it picks one at random, in proportion to how much each shows.
bool begin_path(Tracing tracing, View view, uvec2 pixel, Sampler rng, out Path path) {
    Ray ray = camera_ray(view, pixel);
    path = Path(rng, normalize(ray.direction), 0,
                load_rg32ui(push.visibility, pixel), vec2(0), mat2x3(0), 0, vec3(1), 1, 1, 0, vec3(0), uvec4(NONE), 0,
                false, float(tracing.environment.is_transparent), false, 0, false, NO_RADIANCE);
    vec2 random = next_2d(path.rng);
    path.wavelength = sample_wavelength(random.y);
    float transmittance = 1, choice = random.x;
    for (uint link = first_fragment(push.fragments, pixel); link != NONE;) {
        Fragment fragment = AT(fragments, push.fragments.fragments, link);
        transmittance *= 1 - fragment.alpha;
        if (choice >= transmittance) path.ids = uvec2(fragment.instance, fragment.triangle);
        link = choice >= transmittance ? NONE : fragment.next;
    }
    if (path.ids.x == NONE) {
        path.result.emission = backdrop_along(tracing.environment, tracing.sky, ray);
        return false;
    }
    Hit hit = reconstruct_hit(push.scene, view, pixel, path.ids);
    float depth = dot(hit.position, view.forward);
    path.barycentrics = hit.weights.yz;
    path.ray_offsets = mat2x3(view.pixel_right, view.pixel_down) * (view.orthographic != 0 ? 1 : depth);
    path.spread = view.orthographic != 0 ? 0 : length(view.pixel_right);
    path.result.emission.a = 1;
    path.result.depth = depth;
    return true;
}

#endif
