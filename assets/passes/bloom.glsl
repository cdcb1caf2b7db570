/* triptych
params.threshold = { default = 0.8, min = 0.0, max = 4.0 }
params.strength = { default = 0.6, min = 0.0, max = 4.0 }
images.glow = { format = "rgba16f", scale = 0.25 }

[[pass]]
name = "bright"
reads = ["color"]
writes = ["glow"]

[[pass]]
name = "across"
reads = ["glow"]
writes = ["glow"]

[[pass]]
name = "down"
reads = ["glow"]
writes = ["glow"]

[[pass]]
name = "combine"
reads = ["color", "glow"]
*/
// Bloom: what is brighter than a threshold, at a quarter of the size, under a separable Gaussian blur.

vec4 bright(ivec2 pixel) {
    vec4 sum = vec4(0);
    for (int tap = 0; tap < 16; tap++) sum += clamp(load_color(4 * pixel + ivec2(tap % 4, tap / 4)) - params.threshold, 0, 100);
    return sum / 16;
}

vec4 gaussian(ivec2 pixel, ivec2 axis) {
    vec4 sum = vec4(0);
    for (int tap = -9; tap <= 9; tap++) sum += exp(-tap * tap / 18.0) * vec4(load_glow(pixel + tap * axis).rgb, 1);
    return sum / sum.a;
}

vec4 across(ivec2 pixel) { return gaussian(pixel, ivec2(1, 0)); }
vec4 down(ivec2 pixel) { return gaussian(pixel, ivec2(0, 1)); }

vec4 combine(ivec2 pixel) {
    return load_color(pixel) + vec4(params.strength * sample_glow(pixel_uv(pixel)).rgb, 0);
}
