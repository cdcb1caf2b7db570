//! Builds a model from a graph of nodes: the part that 3MF, COLLADA and FBX have in common.
//!
//! A reader describes its file's materials, meshes and nodes. They then become a model in metres.

mod deformation;

mod materials;
mod meshes;
mod nodes;

pub(super) use deformation::{Deformation, MorphOffset};

pub(super) use materials::{ImageMap, Materials, Surface, common_uv_set, phong_roughness};
pub(super) use meshes::{MeshBuilder, Meshes, StoredMesh};
pub(super) use nodes::{MeshInstance, Node, SceneGraph, UpAxis};
