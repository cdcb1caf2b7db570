/* triptych
params.radius = { default = 0.06, min = 0.005, max = 0.3 }  # In scene radii.
params.strength = { default = 1.0, min = 0.0, max = 3.0 }
images.ao = { format = "r16f" }

[[pass]]
name = "occlusion"
reads = ["depth", "normal"]
writes = ["ao"]

[[pass]]
name = "blur"
reads = ["color", "depth", "ao"]
*/
// Screen-space ambient occlusion: McGuire et al., "The Alchemy Screen-Space Ambient Obscurance Algorithm" (2011).

const int TAPS = 12;

vec4 occlusion(ivec2 pixel) {
    float depth = load_depth(pixel), radius = params.radius * frame.scene_radius, sum = 0;
    if (depth == 0) return vec4(1);
    vec3 point = world_from_uv(pixel_uv(pixel), depth), normal = load_normal(pixel);
    float reach = distance(uv_from_world(point + radius * normalize(camera.up)), pixel_uv(pixel)) * frame.size.y;
    // Each pixel of a 4×4 tile turns the spiral by another angle, and the blur averages the tile.
    float turn = (pixel.x % 4 * 4 + pixel.y % 4) / 16.0;
    for (int tap = 0; tap < TAPS; tap++) {
        float angle = 6.2832 * turn + 2.4 * tap;
        ivec2 other = pixel + ivec2(round(reach * (tap + 0.5) / TAPS * vec2(cos(angle), sin(angle))));
        vec3 offset = world_from_uv(pixel_uv(other), load_depth(other)) - point;
        float range = length(offset) + 1e-9;
        if (load_depth(other) > 0 && range < radius) sum += max(dot(offset, normal) / range - 0.1, 0);
    }
    return vec4(max(1 - 3 * params.strength * sum / TAPS, 0));
}

// A box blur that does not cross edges in depth.
vec4 blur(ivec2 pixel) {
    vec2 sum = vec2(0);
    for (int tap = 0; tap < 16; tap++) {
        ivec2 other = pixel + ivec2(tap % 4, tap / 4) - 2;
        if (abs(load_depth(other) - load_depth(pixel)) <= 0.02 * load_depth(pixel)) sum += vec2(load_ao(other).r, 1);
    }
    return load_color(pixel) * vec4(vec3(sum.x / sum.y), 1);
}
