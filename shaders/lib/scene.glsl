// The static scene: instances, their geometry and their materials.
//
// Scene space is the world moved and scaled so that the scene's bounds fit the unit sphere.
#ifndef LIB_SCENE_GLSL
#define LIB_SCENE_GLSL

#include "lib/bindless.glsl"

// A cluster is a meshlet, of at most this many triangles and vertices.
SHARED const uint CLUSTER_BITS = 7;
SHARED const uint CLUSTER_TRIANGLES = 1 << CLUSTER_BITS;
SHARED const uint CLUSTER_VERTICES = 128;

// A primitive's triangles are stored in chunks of this many, each wholly within one buffer.
SHARED const uint CHUNK_BITS = 16;
SHARED const uint CHUNK_TRIANGLES = 1 << CHUNK_BITS;

// An instance's class is what a rasterizer must know before it draws it.
SHARED const uint CLASS_DOUBLE_SIDED = 1;
SHARED const uint CLASS_MASKED = 2; // Masked, blended or transmissive: each fragment is tested.
SHARED const uint CLASS_COUNT = 4;
// Set beside the class in Instance.flags when the transform reverses the winding.
SHARED const uint FLAG_MIRRORED = 4;

SHARED struct SceneTables {
    BufferIndex instances;
    BufferIndex chunks;
    BufferIndex clusters;
    BufferIndex materials;
    BufferIndex layers; // By material.
};

// A placed primitive.
SHARED struct Instance {
    vec4 rows[3];        // Object space to scene space.
    vec4 sphere;         // In object space.
    uint first_chunk;
    uint first_cluster;
    uint cluster_count;
    uint material;
    uint flags;
    uint first_group;    // See lib/levels.glsl. Coarser clusters follow the `cluster_count` exact ones.
    uint group_count;
    float groups_radius; // A sphere of this radius at `sphere`'s centre bounds all the groups.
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

// A meshlet: neighbouring triangles, and the run of vertices that is theirs alone.
SHARED struct Cluster {
    vec4 sphere;
    vec3 cone_axis;
    float cone_cutoff;
    uint first_triangle; // Within the primitive.
    uint triangle_count;
    uint first_vertex;   // Within the chunk.
    uint vertex_count;
};

// A texture as a material reads it. The image is NONE where there is no map.
SHARED struct Map {
    SampledIndex image;
    SamplerIndex with;
    vec2 size;
    vec2 uv_axes[2]; // With `uv_offset`, the texture transform.
    vec2 uv_offset;
    float last_level;
    uint uv_set;
    uint is_smooth;  // Whether anisotropic filtering applies.
    uint padding;
};

SHARED const uint MATERIAL_BLENDED = 1;
SHARED const uint MATERIAL_TRANSMITS = 2;
SHARED const uint MATERIAL_UNLIT = 4;

SHARED struct Material {
    vec4 base_color;
    vec3 emissive;
    float alpha_cutoff;
    float metallic;
    float roughness;
    float normal_scale;
    float occlusion_strength;
    Map base_color_map;
    Map metallic_roughness_map;
    Map normal_map;
    Map occlusion_map;
    Map emissive_map;
    uint flags;
    uint padding;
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
