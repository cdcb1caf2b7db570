// glTF's metallic-roughness material: a GGX lobe over a Lambertian base.
//
// The base gets the light that the lobe's directional albedo leaves over. The spec's sample
// weights it by Fresnel at the half vector instead, which gains energy at grazing angles.
#ifndef LIB_BRDF_GLSL
#define LIB_BRDF_GLSL

#include "lib/surface.glsl"

const float PI = 3.14159265359;

// What a dielectric with an index of refraction of 1.5 reflects head-on.
SHARED const float DIELECTRIC_F0 = 0.04;
// A perfect mirror would show a point light in no pixel at all.
SHARED const float LEAST_ALPHA = 0.002;
// A shading normal may lean away from the eye.
SHARED const float LEAST_FACING = 1e-4;

// The material as seen from one direction.
struct Brdf {
    vec3 normal;
    vec3 to_eye;
    float n_dot_v;
    float alpha;
    vec3 f0;
    vec3 specular_albedo;
    vec3 diffuse_albedo;
};

float facing(Surface surface, vec3 to_eye) {
    return clamp(dot(surface.normal, to_eye), LEAST_FACING, 1);
}

// The lobe's directional albedo is split.x * f0 + split.y.
Brdf brdf_of(Surface surface, vec3 to_eye, vec2 split) {
    vec3 f0 = mix(vec3(DIELECTRIC_F0), surface.base_color, surface.metallic);
    float transmitted = (1 - surface.metallic) * (1 - (split.x * DIELECTRIC_F0 + split.y));
    return Brdf(surface.normal, to_eye, facing(surface, to_eye),
                max(surface.roughness * surface.roughness, LEAST_ALPHA),
                f0, split.x * f0 + split.y, surface.base_color * transmitted);
}

// The BRDF times the cosine: GGX, height-correlated Smith and Schlick (glTF 2.0, appendix B).
vec3 reflected(Brdf brdf, vec3 to_light) {
    float n_dot_l = dot(brdf.normal, to_light), n_dot_v = brdf.n_dot_v;
    if (n_dot_l <= 0) return vec3(0);
    vec3 halfway = unit_or(to_light + brdf.to_eye, brdf.normal);
    float a2 = brdf.alpha * brdf.alpha;

    // The cross product gives 1 - cos² without cancelling at the peak of a sharp lobe.
    vec3 sine = cross(brdf.normal, halfway);
    float cosine = dot(brdf.normal, halfway);
    float spread = dot(sine, sine) + a2 * cosine * cosine;
    float distribution = a2 / (PI * spread * spread);
    float visibility = 0.5 / (n_dot_l * sqrt(mix(n_dot_v * n_dot_v, 1, a2)) + n_dot_v * sqrt(mix(n_dot_l * n_dot_l, 1, a2)));
    float grazing = 1 - clamp(dot(halfway, brdf.to_eye), 0, 1);
    vec3 fresnel = mix(brdf.f0, vec3(1), grazing * grazing * grazing * grazing * grazing);
    return (brdf.diffuse_albedo / PI + fresnel * distribution * visibility) * n_dot_l;
}

#endif
