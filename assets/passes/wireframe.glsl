/* triptych
at = "display"
stages = ["vertex", "fragment"]
depth_test = "greater-or-equal"
depth_bias = { constant = 200.0, slope = 1.0 }
blend = "alpha"
params.color = { default = [0.0, 0.0, 0.0, 0.8], min = 0.0, max = 1.0 }
params.width = { default = 0.7, min = 0.1, max = 4.0 }  # In pixels.
*/
// A wireframe with hidden lines removed: Bærentzen et al., "Single-Pass Wireframe Rendering" (2006).

#ifdef VERTEX
layout(location = 0) out vec3 barycentric;

void main() {
    Vertex vertex = scene_vertex(gl_VertexIndex);
    gl_Position = vertex.clip;
    barycentric = vertex.barycentric;
}
#endif

#ifdef FRAGMENT
layout(location = 0) in vec3 barycentric;
layout(location = 0) out vec4 color;

void main() {
    vec3 pixels = barycentric / fwidth(barycentric);
    color = params.color * vec4(1, 1, 1, 1 - smoothstep(0, params.width, min(pixels.x, min(pixels.y, pixels.z))));
}
#endif
