// The alpha mask. Every pipeline tests it here, on mip 0, so that rays and rasterizers agree.
#ifndef LIB_MASK_GLSL
#define LIB_MASK_GLSL

#include "lib/scene.glsl"

// The attributes that the alpha test interpolates: UV in xy, and the vertex colour's alpha in z.
vec3 mask_vertex(Material material, Chunk chunk, uint vertex) {
    Map map = material.base_color_map;
    return vec3(uv_basis_of(map) * load_uv(chunk, map.uv_set, vertex) + map.uv_offset, load_color(chunk, vertex).a);
}

// A triangle's alpha-test attributes. Multiplied by barycentrics, it gives the point to test.
mat3 mask_triangle(Material material, Chunk chunk, uvec3 corners) {
    return mat3(mask_vertex(material, chunk, corners.x),
                mask_vertex(material, chunk, corners.y),
                mask_vertex(material, chunk, corners.z));
}

// The opacity at a point: 0 or 1 by the alpha cutoff, unless the material blends.
float opacity_at(Material material, vec3 point, bool blends) {
    float alpha = material.base_color.a * point.z;
    if (material.base_color_map.image != NONE) {
        alpha *= sample_level(material.base_color_map.image, material.base_color_map.with, point.xy, 0).a;
    }
    return blends ? alpha : float(alpha >= material.alpha_cutoff);
}

bool passes_alpha_test(Material material, vec3 point) {
    return opacity_at(material, point, false) > 0;
}

#endif
