/* triptych
at = "display"
reads = ["color", "depth", "normal", "instance"]
params.ink = { default = [0.02, 0.02, 0.05], min = 0.0, max = 1.0 }
params.crease = { default = 0.5, min = -1.0, max = 1.0 }  # The cosine of the shallowest crease that is inked.
*/
// Inks silhouettes and creases: Saito and Takahashi, "Comprehensible Rendering of 3-D Shapes" (1990).

bool is_edge(ivec2 pixel, ivec2 step) {
    if (load_instance(pixel) != load_instance(pixel + step)) return true;
    if (load_instance(pixel) < 0) return false;
    // The second difference of depth is zero on a plane, however steep.
    float bend = load_depth(pixel + step) + load_depth(pixel - step) - 2 * load_depth(pixel);
    return bend > 0.02 * load_depth(pixel) || dot(load_normal(pixel), load_normal(pixel + step)) < params.crease;
}

vec4 pass_main(ivec2 pixel) {
    return is_edge(pixel, ivec2(1, 0)) || is_edge(pixel, ivec2(0, 1)) ? vec4(params.ink, 1) : load_color(pixel);
}
