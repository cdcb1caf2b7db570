#version 460
// For src/render/vulkan/tests/lobes.rs: `Probe::run` of crates/cpu/src/bsdf/probe.rs, in GLSL.

#define TRACED true
#include "lib/pixels.glsl"
#include "path/bounce.glsl"

struct Probe {
    LayerFactors factors;
    vec3 base_color;
    float metallic;
    vec3 normal;
    float roughness;
    vec3 wo;
    float choice;
    vec3 wi;
    vec2 random;
};

struct Lobes {
    Albedos albedos;
    BufferIndex probes;
    BufferIndex results;
    uint side;
};

PUSH(Lobes);
READS(Probe, probes);
WRITES(mat3x4, results);

void main() {
    uint index = gl_GlobalInvocationID.y * push.side + gl_GlobalInvocationID.x;
    Probe probe = AT(probes, push.probes, index);
    Hit hit;
    hit.wo = probe.wo;
    hit.face_normal = vec3(0, 0, 1);
    hit.is_back_face = probe.wo.z < 0;
    Surface surface = Surface(probe.base_color, probe.normal, vec3(0), probe.metallic, probe.roughness, 1);
    Layers layers = Layers(probe.factors, probe.factors.thickness > 0, vec3(0, 0, sign(probe.wo.z)),
                           vec3(probe.factors.anisotropy_direction, 0));
    Bsdf bsdf = make_bsdf(hit, surface, layers, push.albedos);

    BsdfEval evaluated = eval_bsdf(bsdf, probe.wi);
    BsdfSample sampled = sample_bsdf(bsdf, probe.choice, probe.random);
    AT(results, push.results, index) =
        mat3x4(evaluated.value, evaluated.pdf, sampled.direction, sampled.pdf, sampled.weight, 0);
}
