// Perspective-correct barycentrics anywhere on the screen, straight from clip coordinates.
//
// After Olano and Greer, "Triangle Scan Conversion using 2D Homogeneous Coordinates" (1997).
// Nothing is divided by w, so corners may lie behind the eye.
#ifndef LIB_BARYCENTRICS_GLSL
#define LIB_BARYCENTRICS_GLSL

// Planes over normalised device coordinates: second / total is the second corner's weight.
struct Barycentrics {
    vec3 total;
    vec3 second;
    vec3 third;
};

// Builds the planes from a corner and its two edges, which keeps small, distant triangles from
// cancelling to noise.
Barycentrics barycentrics_along(vec4 a, vec4 ab, vec4 ac) {
    return Barycentrics(cross(ab.xyw, ac.xyw), cross(ac.xyw, a.xyw), cross(a.xyw, ab.xyw));
}

// The planes of a segment, for a picture of `size`. They weight its ends by the nearest point of it in the picture.
Barycentrics barycentrics_of_segment(vec4 a, vec4 ab, vec2 size) {
    vec2 along = (ab.xy * a.w - a.xy * ab.w) * size * size;
    along /= max(max(abs(along.x), abs(along.y)), 1e-30);
    return Barycentrics(vec3(-along * ab.w, dot(along, ab.xy)), vec3(along * a.w, -dot(along, a.xy)), vec3(0));
}

Barycentrics barycentrics_of(vec4 a, vec4 b, vec4 c) {
    return barycentrics_along(a, b - a, c - a);
}

// The barycentrics at a point, clamped to the triangle: snapping lets a rasterizer name a triangle
// that the pixel's centre just misses, even one seen edge-on.
vec3 weights_at(Barycentrics planes, vec2 ndc) {
    vec3 at = vec3(ndc, 1);
    float total = dot(planes.total, at);
    vec2 edge_weights = vec2(dot(planes.second, at), dot(planes.third, at));
    vec3 weights = max(vec3(total - edge_weights.x - edge_weights.y, edge_weights) * sign(total), 0);
    float sum = weights.x + weights.y + weights.z;
    return sum > 1e-36 ? weights / sum : vec3(1.0 / 3);
}

// The barycentrics' derivatives for a step along x (first column) and y, by the quotient rule.
mat2x3 weight_steps(Barycentrics planes, vec2 ndc, vec3 weights, vec2 stride) {
    float total = dot(planes.total, vec3(ndc, 1));
    vec2 scale = abs(total) > 1e-30 ? stride / total : vec2(0);
    vec2 second = (planes.second.xy - weights.y * planes.total.xy) * scale;
    vec2 third = (planes.third.xy - weights.z * planes.total.xy) * scale;
    return transpose(mat3x2(-second - third, second, third));
}

#endif
