// The pieces that the material is made of: microfacets, Fresnel terms, fibres and thin films.
#ifndef LIB_OPTICS_GLSL
#define LIB_OPTICS_GLSL

#include "lib/surface.glsl"

const float PI = 3.14159265359;

// Anything smoother is a mirror to rays. Without them it would show a point light in no pixel at
// all, so there it is this rough.
SHARED const float MIN_ALPHA = 0.002;
SHARED const float MIN_COSINE = 1e-4;

float greatest(vec3 v) {
    return max(v.x, max(v.y, v.z));
}

// An orthonormal frame whose third column is `normal` (Duff et al. 2017).
mat3 frame_around(vec3 normal) {
    float side = normal.z < 0 ? -1 : 1, scale = -1 / (side + normal.z), xy = normal.x * normal.y * scale;
    return mat3(vec3(1 + side * normal.x * normal.x * scale, side * xy, -side * normal.x),
                vec3(xy, side + normal.y * normal.y * scale, -normal.y), normal);
}

// GGX microfacets with height-correlated Smith masking, seen from one direction.
struct Ggx {
    mat3 frame;
    vec3 view; // In the frame, and above the horizon.
    vec2 alpha;
    bool is_mirror;
};

Ggx ggx_of(mat3 frame, vec2 alpha, vec3 to_eye) {
    vec3 view = to_eye * frame;
    if (view.z < MIN_COSINE) view = vec3(unit_or(vec3(view.xy, 0), vec3(1, 0, 0)).xy, MIN_COSINE);
    return Ggx(frame, view, max(alpha, MIN_ALPHA), max(alpha.x, alpha.y) < MIN_ALPHA);
}

// For a reflection about `facet` to `light`, both in the frame: D V cos, and the density with which
// `visible_facet` leads there.
vec2 ggx_lobe(Ggx ggx, vec3 facet, vec3 light) {
    vec3 stretch = vec3(ggx.alpha, 1), slope = facet / stretch;
    float spread = dot(slope, slope);
    float distribution = 1 / (PI * ggx.alpha.x * ggx.alpha.y * spread * spread);
    float view_extent = length(ggx.view * stretch), cosine = abs(light.z);
    return 0.5 * distribution * vec2(cosine / (cosine * view_extent + ggx.view.z * length(light * stretch)),
                                     1 / (ggx.view.z + view_extent));
}

// Dupuy and Benyoub, "Sampling Visible GGX Normals with Spherical Caps" (2023).
vec3 visible_facet(Ggx ggx, vec2 random) {
    vec3 stretch = vec3(ggx.alpha, 1), view = normalize(ggx.view * stretch);
    float z = (1 - random.y) * (1 + view.z) - view.z, turn = 2 * PI * random.x;
    vec3 on_cap = vec3(vec2(cos(turn), sin(turn)) * sqrt(max(1 - z * z, 0)), z);
    return unit_or((on_cap + view) * stretch, vec3(0, 0, 1));
}

// How far Schlick's Fresnel has gone from its value head-on to its value at grazing incidence.
float grazing_share(float cosine) {
    float x = 1 - clamp(cosine, 0, 1);
    return x * x * x * x * x;
}

// `eta` is the index beyond the boundary over the index before it.
float head_on_reflectance(float eta) {
    return (eta - 1) * (eta - 1) / ((eta + 1) * (eta + 1));
}

// Fresnel's equations for unpolarised light; 1 under total internal reflection.
float exact_reflectance(float cosine, float eta) {
    float beyond_squared = 1 - (1 - cosine * cosine) / (eta * eta);
    if (beyond_squared <= 0) return 1;
    float beyond = sqrt(beyond_squared);
    vec2 amplitudes = vec2(cosine - eta * beyond, eta * cosine - beyond) / vec2(cosine + eta * beyond, eta * cosine + beyond);
    return 0.5 * dot(amplitudes, amplitudes);
}

// The fibres' masking, as fitted by Estevez and Kulla, "Production Friendly Microfacet Sheen BRDF" (2017).
float fibre_masking(float cosine, float alpha) {
    float rough = 1 - (1 - alpha) * (1 - alpha);
    vec4 fit = mix(vec4(25.3245, 3.32435, 0.16801, -1.27393), vec4(21.5473, 3.82987, 0.19823, -1.97760), rough);
    vec2 at = vec2(max(min(cosine, 1 - cosine), 1e-9), 0.5);
    vec2 curve = fit.x / (1 + fit.y * pow(at, fit.zz)) + fit.w * at + mix(-4.85967, -4.32054, rough);
    return exp(cosine < 0.5 ? curve.x : 2 * curve.y - curve.x);
}

// Their sheen BRDF, times the cosine.
float fibre_lobe(float alpha, float n_dot_v, float n_dot_l, float n_dot_h) {
    float distribution = (2 + 1 / alpha) * pow(max(1 - n_dot_h * n_dot_h, 1e-9), 0.5 / alpha) / (2 * PI);
    return distribution / ((1 + fibre_masking(n_dot_v, alpha) + fibre_masking(n_dot_l, alpha)) * 4 * n_dot_v);
}

// The colour of cos(2π path / λ + shift) over the spectrum, from Gaussian fits of the colour-matching
// functions. `path` is in nanometres.
vec3 fringe(float path, vec3 shift) {
    const vec4 HEIGHT = vec4(5.4856e-13, 4.4201e-13, 5.2481e-13, 9.7470e-14) / 1.0685e-7;
    const vec4 CENTRE = vec4(1.6810e6, 1.7953e6, 2.2084e6, 2.2399e6);
    const vec4 VARIANCE = vec4(4.3278e9, 9.3046e9, 6.6121e9, 4.5282e9);
    const mat3 RGB_FROM_XYZ = mat3(3.2404542, -0.9692660, 0.0556434, -1.5371385, 1.8760108, -0.2040259,
                                   -0.4985314, 0.0415560, 1.0572252);
    float phase = 2e-9 * PI * path;
    vec4 lobes = HEIGHT * sqrt(2 * PI * VARIANCE) * cos(CENTRE * phase + shift.xyzx) * exp(-VARIANCE * phase * phase);
    return RGB_FROM_XYZ * vec3(lobes.x + lobes.w, lobes.yz);
}

// What a film reflects over a base: two orders of Airy's sum, as in Belcour and Barla, "A Practical
// Extension to Microfacet Theory for the Modeling of Varying Iridescence" (2017).
vec3 film_reflectance(float cosine, float film_ior, float thickness, vec3 base_f0) {
    float inner = sqrt(max(1 - (1 - cosine * cosine) / (film_ior * film_ior), 0));
    vec3 root = sqrt(clamp(base_f0, 0, 0.9999)), base_ior = (1 + root) / (1 - root);
    vec3 contrast = (base_ior - film_ior) / (base_ior + film_ior);
    float top = mix(head_on_reflectance(film_ior), 1, grazing_share(cosine));
    vec3 bottom = mix(contrast * contrast, vec3(1), grazing_share(inner));
    vec3 shift = PI * (1 + vec3(lessThan(base_ior, vec3(film_ior))));

    vec3 round_trip = clamp(top * bottom, 1e-5, 0.9999);
    vec3 returned = (1 - top) * (1 - top) * bottom / (1 - round_trip);
    vec3 reflectance = top + returned, amplitude = returned - (1 - top);
    for (int order = 1; order <= 2; order++) {
        amplitude *= sqrt(round_trip);
        reflectance += 2 * amplitude * fringe(order * 2 * film_ior * thickness * inner, order * shift);
    }
    return clamp(reflectance, 0, 1);
}

#endif
