/* triptych
at = "linear"
reads = ["color", "depth"]
params.density = { default = 0.1, min = 0.0, max = 1.0 }
*/
vec4 pass_main(ivec2 pixel) {
    vec4 color = load_color(pixel);
    return vec4(color.rgb * exp(-params.density * load_depth(pixel)), color.a);
}
