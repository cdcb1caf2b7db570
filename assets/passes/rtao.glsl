/* triptych
reads = ["color"]
uses = ["rays"]
params.radius = { default = 0.1, min = 0.005, max = 1.0 }  # In scene radii.
params.rays = { default = 8, min = 1, max = 64 }
*/
// Ambient occlusion by ray queries.

vec4 pass_main(ivec2 pixel) {
    Surface surface = load_surface(pixel);
    if (!surface.is_hit) return load_color(pixel);
    // Interleaved gradient noise (Jimenez 2014) turns each pixel's spiral.
    float noise = fract(52.9829 * fract(dot(pixel, vec2(0.0671106, 0.0058372)))), open = 0;
    for (int ray = 0; ray < params.rays; ray++) {
        // A point on the unit sphere, plus the normal, has a cosine-weighted direction.
        float z = 1 - 2 * (ray + 0.5) / params.rays, angle = 6.2832 * noise + 2.4 * ray;
        vec3 direction = surface.geometric_normal + 0.99 * vec3(sqrt(1 - z * z) * vec2(cos(angle), sin(angle)), z);
        open += float(!is_occluded(surface.position, direction, params.radius * frame.scene_radius));
    }
    return load_color(pixel) * vec4(vec3(open / params.rays), 1);
}
