/* triptych
reads = ["color"]
params.aberration = { default = 0.006, min = 0.0, max = 0.05 }
params.vignette = { default = 1.0, min = 0.0, max = 3.0 }
*/
// The faults of a cheap lens, in Slang: lateral chromatic aberration, and the cos⁴ law of vignetting.

float4 pass_main(int2 pixel) {
    float2 uv = pixel_uv(pixel), outwards = uv - 0.5;
    float4 color = load_color(pixel);
    color.r = sample_color(uv - params.aberration * outwards).r;
    color.b = sample_color(uv + params.aberration * outwards).b;
    float cosine = dot(normalize(world_from_uv(uv, 1) - camera.eye), camera.forward);
    return float4(color.rgb * pow(cosine, 4 * params.vignette), color.a);
}
