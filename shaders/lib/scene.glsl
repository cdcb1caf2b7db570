// The static scene: instances, their geometry and their materials.
//
// Scene space is the world moved and scaled so that the scene's bounds fit the unit sphere.
#ifndef LIB_SCENE_GLSL
#define LIB_SCENE_GLSL

#include "lib/bindless.glsl"
#include "shared/geometry.glsl"
#include "shared/shading.glsl"

SHARED struct SceneTables {
    BufferIndex instances;
    BufferIndex chunks;
    BufferIndex clusters;
    BufferIndex materials;
    BufferIndex layers; // By material.
};

// A chunk's arrays: where each starts in the page, in its own elements; NONE for a missing
// attribute.
SHARED struct Chunk {
    BufferIndex page;
    uint triangles;
    uint positions;
    uint normals;
    uint tangents;
    uint uvs[2];
    uint colors;
};

// std430 would pad an array of vec3 to 16 bytes.
struct Floats3 { float x, y, z; };
struct Uints3 { uint x, y, z; };

READS(Instance, instances);
READS(Chunk, chunks);
READS(Cluster, clusters);
READS(Material, materials);
READS(Uints3, uvec3s);
READS(vec2, vec2s);
READS(Floats3, vec3s);
READS(vec4, vec4s);

Instance load_instance(SceneTables scene, uint instance) {
    return AT(instances, scene.instances, instance);
}

Material load_material(SceneTables scene, Instance instance) {
    return AT(materials, scene.materials, instance.material);
}

Cluster load_cluster(SceneTables scene, Instance instance, uint cluster) {
    return AT(clusters, scene.clusters, instance.first_cluster + cluster);
}

Chunk load_chunk(SceneTables scene, Instance instance, uint triangle) {
    return AT(chunks, scene.chunks, instance.first_chunk + (triangle >> CHUNK_BITS));
}

// The triangle's vertices, in the file's corner order.
uvec3 load_corners(Chunk chunk, uint triangle) {
    Uints3 v = AT(uvec3s, chunk.page, chunk.triangles + (triangle & (CHUNK_TRIANGLES - 1)));
    return uvec3(v.x, v.y, v.z);
}

// Orders the corners counter-clockwise from the front, for a rasterizer. The first stays first.
uvec3 wind(Instance instance, uvec3 corners) {
    return (instance.flags & FLAG_MIRRORED) != 0 ? corners.xzy : corners;
}

vec3 load_vec3(Chunk chunk, uint element) {
    Floats3 v = AT(vec3s, chunk.page, element);
    return vec3(v.x, v.y, v.z);
}

vec3 load_position(Chunk chunk, uint vertex) {
    return load_vec3(chunk, chunk.positions + vertex);
}

vec2 load_uv(Chunk chunk, uint uv_set, uint vertex) {
    uint first = uv_set == 0 ? chunk.uvs[0] : chunk.uvs[1];
    return first == NONE ? vec2(0) : AT(vec2s, chunk.page, first + vertex);
}

mat2 uv_basis_of(Map map) {
    return mat2(map.uv_axes[0], map.uv_axes[1]);
}

vec4 load_color(Chunk chunk, uint vertex) {
    return chunk.colors == NONE ? vec4(1) : AT(vec4s, chunk.page, chunk.colors + vertex);
}

// The transform without its translation.
mat3 basis_of(Instance instance) {
    return transpose(mat3(instance.rows[0].xyz, instance.rows[1].xyz, instance.rows[2].xyz));
}

vec3 origin_of(Instance instance) {
    return vec3(instance.rows[0].w, instance.rows[1].w, instance.rows[2].w);
}

#endif
