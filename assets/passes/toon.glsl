/* triptych
reads = ["color"]
uses = ["surface", "lights"]
params.bands = { default = 3, min = 1, max = 8 }
params.key = { default = [0.5, 0.8, 0.4], min = -1.0, max = 1.0 }  # Towards the light of a scene that has none.
*/
// Toon shading: Lambert's cosine in a few flat bands, and a rim light.

float banded(float cosine) {
    return ceil(max(cosine, 0) * params.bands) / params.bands;
}

vec4 pass_main(ivec2 pixel) {
    Surface surface = load_surface(pixel);
    if (!surface.is_hit) return load_color(pixel);
    vec3 light = vec3(count_lights() == 0 ? banded(dot(surface.normal, normalize(params.key))) : 0);
    for (int index = 0; index < count_lights(); index++) {
        IncidentLight incident = light_at(index, surface.position);
        light += incident.irradiance / 3.14159 * banded(dot(surface.normal, incident.direction));
    }
    float rim = step(dot(surface.normal, normalize(camera.eye - surface.position)), 0.15);
    return vec4(surface.base_color * (0.2 + light + 0.3 * rim) + surface.emissive, 1);
}
