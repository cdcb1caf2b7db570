/* triptych
at = "linear"
reads = ["color", "depth"]
params.density = { default = 0.1, min = 0.0, max = 1.0 }
*/
float4 pass_main(int2 pixel) {
    float4 color = load_color(pixel);
    return float4(color.rgb * exp(-params.density * load_depth(pixel)), color.a);
}
