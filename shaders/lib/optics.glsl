// The BSDF's building blocks: GGX microfacets, Fresnel terms, sheen and thin-film iridescence.
#ifndef LIB_OPTICS_GLSL
#define LIB_OPTICS_GLSL

#include "lib/surface.glsl"

const float PI = 3.14159265359;

float max_component(vec3 v) {
    return max(v.x, max(v.y, v.z));
}

float min_component(vec3 v) {
    return min(v.x, min(v.y, v.z));
}

// An orthonormal basis whose third column is `normal` (Duff et al. 2017).
mat3 orthonormal_basis(vec3 normal) {
    float z_sign = normal.z < 0 ? -1 : 1, scale = -1 / (z_sign + normal.z), xy = normal.x * normal.y * scale;
    return mat3(vec3(1 + z_sign * normal.x * normal.x * scale, z_sign * xy, -z_sign * normal.x),
                vec3(xy, z_sign + normal.y * normal.y * scale, -normal.y), normal);
}

// The GGX microfacet distribution with height-correlated Smith masking-shadowing, for one `wo`.
struct Ggx {
    mat3 frame;
    vec3 wo; // In `frame`, and above the horizon.
    vec2 alpha;
    bool is_mirror;
};

Ggx make_ggx(mat3 frame, vec2 alpha, vec3 wo) {
    vec3 wo_local = wo * frame;
    if (wo_local.z < MIN_COSINE) wo_local = vec3(normalize_or(vec3(wo_local.xy, 0), vec3(1, 0, 0)).xy, MIN_COSINE);
    return Ggx(frame, wo_local, max(alpha, MIN_ALPHA), max(alpha.x, alpha.y) < MIN_ALPHA);
}

// Evaluates reflection about the microfacet normal `wm` towards `wi`, both in the lobe's frame.
// Returns D V cos, without Fresnel, and the pdf of `wi` under VNDF sampling.
vec2 eval_ggx(Ggx ggx, vec3 wm, vec3 wi) {
    vec3 stretch = vec3(ggx.alpha, 1), slope = wm / stretch;
    float slope_squared = dot(slope, slope);
    float distribution = 1 / (PI * ggx.alpha.x * ggx.alpha.y * slope_squared * slope_squared);
    float wo_length = length(ggx.wo * stretch), n_dot_l = abs(wi.z);
    return 0.5 * distribution * vec2(n_dot_l / (n_dot_l * wo_length + ggx.wo.z * length(wi * stretch)),
                                     1 / (ggx.wo.z + wo_length));
}

// Samples a microfacet normal from the distribution of visible normals (VNDF): Dupuy and Benyoub,
// "Sampling Visible GGX Normals with Spherical Caps" (2023).
vec3 sample_ggx_vndf(Ggx ggx, vec2 random) {
    vec3 stretch = vec3(ggx.alpha, 1), wo_stretched = normalize(ggx.wo * stretch);
    float z = (1 - random.y) * (1 + wo_stretched.z) - wo_stretched.z, phi = 2 * PI * random.x;
    vec3 on_cap = vec3(vec2(cos(phi), sin(phi)) * sqrt(max(1 - z * z, 0)), z);
    return normalize_or((on_cap + wo_stretched) * stretch, vec3(0, 0, 1));
}

// The weight in Schlick's Fresnel approximation: F = mix(f0, f90, weight).
float schlick_weight(float cosine) {
    float x = 1 - clamp(cosine, 0, 1);
    return x * x * x * x * x;
}

// The Fresnel reflectance at normal incidence. `eta` is the relative index of refraction: the
// transmitted side's over the incident side's.
float fresnel_f0(float eta) {
    return (eta - 1) * (eta - 1) / ((eta + 1) * (eta + 1));
}

// The exact Fresnel term of a dielectric, for unpolarised light; 1 under total internal reflection.
float fresnel_dielectric(float cos_theta_i, float eta) {
    float cos2_theta_t = 1 - (1 - cos_theta_i * cos_theta_i) / (eta * eta);
    if (cos2_theta_t <= 0) return 1;
    float cos_theta_t = sqrt(cos2_theta_t);
    vec2 amplitudes = vec2(cos_theta_i - eta * cos_theta_t, eta * cos_theta_i - cos_theta_t)
        / vec2(cos_theta_i + eta * cos_theta_t, eta * cos_theta_i + cos_theta_t);
    return 0.5 * dot(amplitudes, amplitudes);
}

// The Smith lambda of sheen, as fitted by Estevez and Kulla, "Production Friendly Microfacet Sheen
// BRDF" (2017).
float sheen_lambda(float cosine, float alpha) {
    float rough = 1 - (1 - alpha) * (1 - alpha);
    vec4 fit = mix(vec4(25.3245, 3.32435, 0.16801, -1.27393), vec4(21.5473, 3.82987, 0.19823, -1.97760), rough);
    vec2 at = vec2(max(min(cosine, 1 - cosine), 1e-9), 0.5);
    vec2 curve = fit.x / (1 + fit.y * pow(at, fit.zz)) + fit.w * at + mix(-4.85967, -4.32054, rough);
    return exp(cosine < 0.5 ? curve.x : 2 * curve.y - curve.x);
}

// Estevez and Kulla's sheen BRDF (the "Charlie" distribution), times the cosine.
float sheen_brdf(float alpha, float n_dot_v, float n_dot_l, float n_dot_h) {
    float distribution = (2 + 1 / alpha) * pow(max(1 - n_dot_h * n_dot_h, 1e-9), 0.5 / alpha) / (2 * PI);
    return distribution / ((1 + sheen_lambda(n_dot_v, alpha) + sheen_lambda(n_dot_l, alpha)) * 4 * n_dot_v);
}

// The colour of cos(2π opd / λ + shift) over the spectrum, from Gaussian fits of the
// colour-matching functions. `opd` is the optical path difference, in nanometres.
vec3 eval_sensitivity(float opd, vec3 shift) {
    const vec4 HEIGHT = vec4(5.4856e-13, 4.4201e-13, 5.2481e-13, 9.7470e-14) / 1.0685e-7;
    const vec4 CENTRE = vec4(1.6810e6, 1.7953e6, 2.2084e6, 2.2399e6);
    const vec4 VARIANCE = vec4(4.3278e9, 9.3046e9, 6.6121e9, 4.5282e9);
    const mat3 RGB_FROM_XYZ = mat3(3.2404542, -0.9692660, 0.0556434, -1.5371385, 1.8760108, -0.2040259,
                                   -0.4985314, 0.0415560, 1.0572252);
    float phase = 2e-9 * PI * opd;
    vec4 lobes = HEIGHT * sqrt(2 * PI * VARIANCE) * cos(CENTRE * phase + shift.xyzx) * exp(-VARIANCE * phase * phase);
    return RGB_FROM_XYZ * vec3(lobes.x + lobes.w, lobes.yz);
}

// The Fresnel term of a thin film over a base: two orders of the Airy summation, as in Belcour and
// Barla, "A Practical Extension to Microfacet Theory for the Modeling of Varying Iridescence"
// (2017).
vec3 fresnel_iridescence(float cos_theta_i, float film_ior, float thickness, vec3 base_f0) {
    float cos_theta_t = sqrt(max(1 - (1 - cos_theta_i * cos_theta_i) / (film_ior * film_ior), 0));
    vec3 root = sqrt(clamp(base_f0, 0, 0.9999)), base_ior = (1 + root) / (1 - root);
    vec3 contrast = (base_ior - film_ior) / (base_ior + film_ior);
    float r12 = mix(fresnel_f0(film_ior), 1, schlick_weight(cos_theta_i));
    vec3 r23 = mix(contrast * contrast, vec3(1), schlick_weight(cos_theta_t));
    vec3 shift = PI * (1 + vec3(lessThan(base_ior, vec3(film_ior))));

    vec3 r123 = clamp(r12 * r23, 1e-5, 0.9999);
    vec3 returned = (1 - r12) * (1 - r12) * r23 / (1 - r123);
    vec3 reflectance = r12 + returned, amplitude = returned - (1 - r12);
    for (int order = 1; order <= 2; order++) {
        amplitude *= sqrt(r123);
        reflectance += 2 * amplitude * eval_sensitivity(order * 2 * film_ior * thickness * cos_theta_t, order * shift);
    }
    return clamp(reflectance, 0, 1);
}

#endif
