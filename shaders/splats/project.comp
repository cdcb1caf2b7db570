#version 460
// Projects each Gaussian by the affine approximation of Zwicker et al., "EWA Splatting" (2002), and evaluates its colour.

#include "lib/scene.glsl"
#include "splats/shared.glsl"

SHARED struct ProjectSplats {
    SceneTables scene;
    BufferIndex view;
    BufferIndex batches;
    uint batch_count;
    BufferIndex projected;
    BufferIndex tiles;   // Each splat's rectangle of tiles.
    BufferIndex entries; // Each splat's depth as a sort key, and its number.
};

PUSH(ProjectSplats);
READS(Gaussian, gaussians);
WRITES(ProjectedSplat, projected);
layout(local_size_x = SPLAT_THREADS) in;

// The real spherical harmonics above the constant one, in the order and with the signs of the paper's code.
vec3 harmonics_along(SplatBatch batch, uint element, vec3 direction) {
    float x = direction.x, y = direction.y, z = direction.z, xx = x * x, yy = y * y, zz = z * z;
    float basis[15] = float[](
        -0.48860251 * y, 0.48860251 * z, -0.48860251 * x,
        1.09254843 * x * y, -1.09254843 * y * z, 0.31539157 * (2 * zz - xx - yy), -1.09254843 * x * z, 0.54627422 * (xx - yy),
        -0.59004359 * y * (3 * xx - yy), 2.89061144 * x * y * z, -0.45704580 * y * (4 * zz - xx - yy),
        0.37317633 * z * (2 * zz - 3 * xx - 3 * yy), -0.45704580 * x * (4 * zz - xx - yy), 1.44530572 * z * (xx - yy),
        -0.59004359 * x * (xx - 3 * yy));
    vec3 sum = vec3(0);
    for (uint i = 0; i < batch.coefficients; i++) {
        Floats3 coefficient = AT(vec3s, batch.page, batch.harmonics + element * batch.coefficients + i);
        sum += basis[i] * vec3(coefficient.x, coefficient.y, coefficient.z);
    }
    return sum;
}

// Returns the splat's packed rectangle of tiles, which is zero if it shows nowhere.
uvec2 project_splat(View view, SplatBatch batch, uint element, out ProjectedSplat splat) {
    Instance instance = load_instance(push.scene, batch.instance);
    mat3 basis = basis_of(instance);
    Floats3 local = AT(vec3s, batch.page, batch.positions + element);
    // The sums are in the CPU's order, so that both sort alike.
    precise vec3 point = basis[0] * local.x + basis[1] * local.y + basis[2] * local.z + (origin_of(instance) - view.eye);
    precise float depth = point.x * view.forward.x + point.y * view.forward.y + point.z * view.forward.z;
    splat = ProjectedSplat(vec3(0), depth, project(view, point), uvec2(0));
    if (!(depth > view.splat_near)) return uvec2(0);

    vec2 size = vec2(view.size);
    vec2 offset = clamp(splat.centre, -SPLAT_GUARD_BAND * size, (1 + SPLAT_GUARD_BAND) * size) - view.axis_pixel;
    mat2x3 jacobian = mat2x3(view.pixel_right / dot(view.pixel_right, view.pixel_right),
                             view.pixel_down / dot(view.pixel_down, view.pixel_down));
    if (view.orthographic == 0) jacobian = (jacobian - outerProduct(view.forward, offset)) / depth;
    jacobian = transpose(basis) * jacobian;
    Gaussian gaussian = AT(gaussians, batch.page, batch.gaussians + element);
    float c[6] = gaussian.covariance;
    mat2 sharp = transpose(jacobian) * mat3(c[0], c[1], c[2], c[1], c[3], c[4], c[2], c[4], c[5]) * jacobian;
    mat2 covariance = sharp + mat2(SPLAT_LOW_PASS);
    float det = determinant(covariance), opacity = gaussian.opacity;
    // Yu et al., "Mip-Splatting" (2024): the low-pass filter keeps the splat's integral.
    if (batch.is_antialiased != 0) opacity *= sqrt(max(determinant(sharp) / det, 0));
    if (!(det > 0 && det < 1e36 && opacity >= MIN_SPLAT_ALPHA)) return uvec2(0);

    // An 8-bit opacity may equal MIN_SPLAT_ALPHA, and a device's logarithm of 1 may be negative.
    vec2 extent = sqrt(max(2 * log(opacity / MIN_SPLAT_ALPHA) * vec2(covariance[0][0], covariance[1][1]), 0));
    uvec2 first = uvec2(clamp(ceil(splat.centre - extent - 0.5), vec2(0), size));
    uvec2 end = uvec2(clamp(floor(splat.centre + extent + 0.5), vec2(0), size));
    if (any(greaterThanEqual(first, end))) return uvec2(0);

    vec3 color = vec3(gaussian.color[0], gaussian.color[1], gaussian.color[2]);
    if (batch.coefficients > 0) {
        color += harmonics_along(batch, element, normalize(inverse(basis / length(basis[0])) * (view.orthographic != 0 ? view.forward : point)));
    }
    color = clamp(color, 0, 65504);
    splat.conic = vec3(covariance[1][1], -covariance[0][1], covariance[0][0]) / det;
    splat.color = uvec2(packHalf2x16(color.rg), packHalf2x16(vec2(color.b, opacity)));
    first /= SPLAT_TILE;
    end = (end + SPLAT_TILE - 1) / SPLAT_TILE;
    return uvec2(first.x | first.y << 16, end.x | end.y << 16);
}

void main() {
    View view = load_view(push.view);
    for (uint index = gl_WorkGroupID.y; index < push.batch_count; index += gl_NumWorkGroups.y) {
        SplatBatch batch = AT(splat_batches, push.batches, index);
        for (uint element = gl_GlobalInvocationID.x; element < batch.count; element += gl_NumWorkGroups.x * SPLAT_THREADS) {
            ProjectedSplat splat;
            uvec2 tiles = project_splat(view, batch, element, splat);
            uint number = batch.first_splat + element;
            AT(projected, push.projected, number) = splat;
            AT(new_uvec2s, push.tiles, number) = tiles;
            AT(new_uvec2s, push.entries, number) = uvec2(floatBitsToUint(splat.depth), number);
        }
    }
}
