#version 460
// For src/render/vulkan/tests/lobes.rs: `BsdfQuery::run` of crates/cpu/src/bsdf/query.rs, in GLSL.

#define TRACED true
#include "lib/pixels.glsl"
#include "path/bounce.glsl"

struct BsdfQuery {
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
    BufferIndex queries;
    BufferIndex results;
    uint side;
};

PUSH(Lobes);
READS(BsdfQuery, queries);
WRITES(mat3x4, results);

void main() {
    uint index = gl_GlobalInvocationID.y * push.side + gl_GlobalInvocationID.x;
    BsdfQuery query = AT(queries, push.queries, index);
    Hit hit;
    hit.wo = query.wo;
    hit.face_normal = vec3(0, 0, 1);
    hit.is_back_face = query.wo.z < 0;
    Surface surface = Surface(query.base_color, query.normal, vec3(0), query.metallic, query.roughness, 1);
    Layers layers = Layers(query.factors, query.factors.thickness > 0, vec3(0, 0, sign(query.wo.z)),
                           vec3(query.factors.anisotropy_direction, 0));
    Bsdf bsdf = make_bsdf(hit, surface, layers, push.albedos);

    BsdfEval evaluated = eval_bsdf(bsdf, query.wi);
    BsdfSample sampled = sample_bsdf(bsdf, query.choice, query.random);
    AT(results, push.results, index) =
        mat3x4(evaluated.value, evaluated.pdf, sampled.direction, sampled.pdf, sampled.weight, 0);
}
