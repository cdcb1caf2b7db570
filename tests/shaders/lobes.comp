#version 460
// For src/render/lobes.rs. Each thread samples a material once, and evaluates it in one direction
// of a grid that cuts the sphere into equal areas.

#define TRACED true
#include "lib/pixels.glsl"
#include "path/bounce.glsl"

struct Lobes {
    LayerFactors factors;
    Albedos albedos;
    BufferIndex results;
    float roughness;
    float metallic;
    float n_dot_v; // Negative from behind.
    uint side;
};

PUSH(Lobes);
WRITES(mat2x4, results);

void main() {
    Hit hit;
    hit.wo = vec3(vec2(0.6, 0.8) * sqrt(1 - push.n_dot_v * push.n_dot_v), push.n_dot_v);
    hit.face_normal = vec3(0, 0, 1);
    hit.is_back_face = push.n_dot_v < 0;
    vec3 normal = hit.face_normal * sign(push.n_dot_v);
    Surface surface = Surface(vec3(0.7), normal, vec3(0), push.metallic, push.roughness, 1);
    Layers layers = Layers(push.factors, push.factors.thickness > 0, normal, vec3(push.factors.anisotropy_direction, 0));
    Bsdf bsdf = make_bsdf(hit, surface, layers, push.albedos);

    uint index = gl_GlobalInvocationID.y * push.side + gl_GlobalInvocationID.x;
    // A Kronecker sequence fills the cube evenly, where the path tracer's pairs would leave counting noise.
    vec3 random = vec3(index * uvec3(3518319155u, 2882110345u, 2360945575u) >> 8) / (1 << 24);
    BsdfSample sampled = sample_bsdf(bsdf, random.x, random.yz);

    vec2 cell = (vec2(gl_GlobalInvocationID.xy) + 0.5) / push.side * 2 - 1;
    BsdfEval evaluated = eval_bsdf(
        bsdf, vec3(vec2(cos(PI * cell.x), sin(PI * cell.x)) * sqrt(1 - cell.y * cell.y), cell.y));
    AT(results, push.results, index) = mat2x4(sampled.direction, sampled.weight.g, evaluated.pdf,
                                              evaluated.value.g, 0, 0);
}
