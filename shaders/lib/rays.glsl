// What every shader that traces rays shares: turning a hit into IDs. Include it first.
#ifndef LIB_RAYS_GLSL
#define LIB_RAYS_GLSL

#define TRACES_RAYS
#include "lib/mask.glsl"

// One geometry of one placed BLAS: a chunk of an instance. A TLAS instance's custom index is the
// first of its geometries in this table.
SHARED struct RayGeometry {
    uint instance;
    uint first_triangle;
};

SHARED struct RayTables {
    AccelIndex tlas;
    BufferIndex geometries;
};

READS(RayGeometry, geometries);

uvec2 ids_of_hit(RayTables rays, uint custom_index, uint geometry_index, uint primitive) {
    RayGeometry geometry = AT(geometries, rays.geometries, custom_index + geometry_index);
    return uvec2(geometry.instance, geometry.first_triangle + primitive);
}

// The IDs of a ray query's hit. `committed` must be a constant, so this cannot be a function.
#define IDS_OF(rays, query, committed) ids_of_hit(rays,              \
    rayQueryGetIntersectionInstanceCustomIndexEXT(query, committed), \
    rayQueryGetIntersectionGeometryIndexEXT(query, committed),       \
    rayQueryGetIntersectionPrimitiveIndexEXT(query, committed))

// The point to alpha-test at a hit. `barycentrics` holds the weights of the second and third
// corners.
vec3 mask_point_of(SceneTables scene, Instance instance, Material material, uint triangle, vec2 barycentrics) {
    Chunk chunk = load_chunk(scene, instance, triangle);
    return mask_triangle(material, chunk, load_corners(chunk, triangle))
        * vec3(1 - barycentrics.x - barycentrics.y, barycentrics);
}

#endif
